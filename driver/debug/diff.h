/* What changed between two dumps. Nodes keep their numbers from one to the next, so that a change
 * shows on its own lines and not on every line after it. */
#ifndef DRIVER_DEBUG_DIFF_H
#define DRIVER_DEBUG_DIFF_H

#include "ir/dump.h"

typedef struct {
    const Graph *graph;
    const uint32_t *numbers; /* by node id */
    uint32_t unused;         /* no earlier graph has had this number, or any above it */
} Numbering;

Numbering numbering_start(Arena *arena, const Graph *graph);
Numbering numbering_follow(Arena *arena, const Numbering *old, const Graph *graph);

/* The lines that went, after "- ", and those that came, after "+ ". */
void diff_write(Text *text, const Numbering *old, const Numbering *new, DumpStyle style,
                bool colour);

#endif
