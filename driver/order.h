/* Column-major results. Compiled code writes row-major arrays, so it is given the transpose of such
 * a result to write. */
#ifndef DRIVER_ORDER_H
#define DRIVER_ORDER_H

#include "ir/graph.h"
#include "suffice/function.h"

/* The graph with those results transposed that are to be column-major, which it marks by output in
 * `is_transposed`. A new graph lives in `arena`. */
const Graph *order_results(Arena *arena, const Graph *graph, suffice_order order,
                           bool *is_transposed);
/* The same memory, with the axes reversed. */
Tensor tensor_transposed(const Tensor *tensor);

#endif
