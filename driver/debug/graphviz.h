/* Layout, by Graphviz's `dot` command. */
#ifndef DRIVER_DEBUG_GRAPHVIZ_H
#define DRIVER_DEBUG_GRAPHVIZ_H

#include "suffice/core.h"
#include "support/text.h"

enum { MAX_LAYOUT_NODES = 5000 };

/* An SVG document, which the arena owns. `options` can interrupt, and may be NULL. */
const char *graphviz_svg(Arena *arena, const Text *dot, const suffice_run_options *options);

#endif
