/* The colours and shapes of pictures, and the legend that explains them. */
#ifndef DRIVER_DEBUG_PALETTE_H
#define DRIVER_DEBUG_PALETTE_H

#include "support/text.h"

typedef enum {
    /* Boxes. */
    PAINT_INPUT,
    PAINT_CONSTANT,
    PAINT_STATE,
    PAINT_OUTPUT,
    PAINT_UNUSED,
    PAINT_VALUE,
    /* Ellipses. */
    PAINT_ELEMENTWISE,
    PAINT_REDUCTION,
    PAINT_SHAPE,
    PAINT_INDEXING,
    PAINT_ALLOCATION,
    PAINT_BRANCH,
    PAINT_LOOP,
    PAINT_ANNOTATION,
    PAINT_EFFECT,
    /* Outlines, the first three in the order of Dependence. */
    PAINT_DATA,
    PAINT_PARAMETERS,
    PAINT_BOTH,
    PAINT_STATISTIC,
    /* Edges. */
    PAINT_VIEW,
    PAINT_IN_PLACE,
    PAINT_NEXT,
    PAINT_COUNT,
} Paint;

typedef struct {
    bool is_used[PAINT_COUNT];
} Palette;

/* Notes that the picture uses it. */
const char *paint_colour(Palette *palette, Paint paint);
static inline bool paint_is_box(Paint paint) { return paint < PAINT_ELEMENTWISE; }

/* From pale yellow at 0 to red at 1. */
const char *heat_colour(Arena *arena, double share);

/* The paints used, as an HTML-like label of DOT. */
void palette_write_legend(Text *text, const Palette *palette);

#endif
