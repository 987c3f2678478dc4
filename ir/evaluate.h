/* The reference evaluator: slow, plain and bounds-checked. It runs a graph from any stage. */
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/graph.h"

/* `inputs` and `outputs` follow the graph's. Outputs come from tensor_allocate_output. */
void graph_evaluate(Arena *arena, const Graph *graph, const Tensor *inputs,
                    const suffice_run_options *options, Tensor *outputs);

#endif
