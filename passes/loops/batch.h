/* Doing one operation of a loop's body for all iterations at once. A value that varies between
 * iterations becomes a tensor with a new first axis. */
#ifndef PASSES_LOOPS_BATCH_H
#define PASSES_LOOPS_BATCH_H

#include "ir/build.h"

typedef struct {
    const Node *node; /* NULL if the value cannot be had */
    bool varies;
} Batched;

typedef struct {
    Arena *arena;
    Graph *graph;
    const Map *counters;
    const Node *counter, *count;
    Batched is_active; /* whether an iteration reaches the branch in hand */
} Batch;

/* `operands` stand for the node's, and `shape` for its shape in one iteration. */
Batched batch_node(const Batch *batch, const Node *node, const Shape *shape,
                   const Batched *operands);
Batched batch_elementwise(const Batch *batch, Op op, const Batched *operands, size_t count);
Batched batch_select(const Batch *batch, Batched condition, Batched then, Batched otherwise);

bool batch_any_varies(const Batched *values, size_t count);
/* The value for every iteration, at `shape` in each: its own, or any if it is a scalar. */
const Node *batch_spread(const Batch *batch, Batched value, const Shape *shape);
/* The shape of the first value that is not a scalar. */
const Shape *batch_joint_shape(const Batch *batch, const Batched *values, size_t count);
/* Indices for all iterations. Those that are not active get 0, whatever they would compute. */
void batch_indices(const Batch *batch, const Batched *indices, size_t count, const Node **spread);

/* A scalar: whether some iteration gets here. */
const Node *batch_is_reached(const Batch *batch);

/* Whether the index is the counter plus a constant that is not negative. */
bool batch_follows_counter(const Batch *batch, const Node *index);

#endif
