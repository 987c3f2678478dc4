/* Which axes of a graph's outputs run over the labels of an input. */
#ifndef DRIVER_LABELS_H
#define DRIVER_LABELS_H

#include "ir/graph.h"

typedef struct LabelMap LabelMap;

/* `is_labelled` says which inputs hold positions in a list of labels. The graph is not fused. */
const LabelMap *labels_trace(Arena *arena, const Graph *graph, const bool *is_labelled);

/* The input whose labels an axis of this node follows, or -1. */
int labels_of_axis(const LabelMap *map, const Node *node, int axis);

#endif
