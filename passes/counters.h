/* What the counters of loops stay below, and so which indices need no check. */
#ifndef PASSES_COUNTERS_H
#define PASSES_COUNTERS_H

#include "ir/graph.h"

/* Records in the map that 0 <= counter < count. */
void counter_add(Map *counters, const Node *counter, const Node *count);
/* NULL for a node that is no counter. */
const Node *counter_count(const Map *counters, const Node *node);

bool index_is_in_bounds(const Map *counters, const Node *index, const Node *extent);

/* Splits x + constant, where the constant may be a missing zero. */
const Node *without_constant(const Node *node, int64_t *constant);

#endif
