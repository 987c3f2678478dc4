/* One of a model's graphs, compiled once that is worth it. Threads may share a step. */
#ifndef DRIVER_MODEL_STEP_H
#define DRIVER_MODEL_STEP_H

#include <stdatomic.h>

#include "driver/lock.h"
#include "driver/program.h"

typedef struct {
    const Graph *graph; /* NULL for a step that does not exist */
    Arena *arena;
    pthread_mutex_t *lock;
    const Program *_Atomic program;
    atomic_int_least64_t credit; /* how much more work on statistics may go to the evaluator */
    bool reads_rows;
} Step;

/* The arena owns it, and the graph must outlive it. */
void step_start(Arena *arena, Step *step, const Graph *graph, bool reads_rows);
/* `work` counts the elements of the whole job that this run is a part of, and so does not depend on
 * the threads. The outputs are in `arena`, or are inputs. */
Tensor *step_run(Arena *arena, Step *step, int64_t work, const Tensor *inputs, size_t input_count);

/* What loops may use, as Schedule bits. Each of those makes a loop take longer to compile. */
typedef struct {
    int over_rows;
    int over_cells; /* and over the columns of statistics */
} Schedules;

const Program *compile_with(Arena *arena, const Graph *graph, const char *const *gradients,
                            size_t gradient_count, Schedules schedules);

/* The graph with only its outputs before `count`, less those that are inputs if `computed_only`. */
Graph *graph_with_outputs(Arena *arena, const Graph *graph, size_t count, bool computed_only);
/* A tensor of the node's type with no data. An extent that is not a constant is -1. */
Tensor tensor_like(const Node *node);

#endif
