/* Which axes of a graph's outputs run over the labels of an input. */
#ifndef DRIVER_LABELS_H
#define DRIVER_LABELS_H

#include "ir/graph.h"
#include "suffice/model.h"

typedef struct LabelMap LabelMap;

/* Two inputs whose labels index one axis. */
typedef struct {
    size_t first, second;
} LabelPair;

typedef LIST(LabelPair) LabelPairs;

/* `is_labelled` says which inputs hold positions in a list of labels. The graph is not fused. */
const LabelMap *labels_trace(Arena *arena, const Graph *graph, const bool *is_labelled);

/* The input whose labels an axis of this node follows, or -1. */
int labels_of_axis(const LabelMap *map, const Node *node, int axis);

LabelPairs labels_pairs(Arena *arena, const LabelMap *map);
/* Each argument numbers its own labels, so a pair's must agree on what each position means. */
void labels_require_agreement(const char *first_name, suffice_labels first, const char *second_name,
                              suffice_labels second);

#endif
