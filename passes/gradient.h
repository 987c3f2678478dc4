/* Reverse-mode differentiation, beyond what pass_gradient does. Both functions take a graph from
 * after `inline` and before `fuse`, best after `choose`, and give a finished one in the context's
 * arena. Each keeps the graph's inputs and outputs, and appends its own. */
#ifndef PASSES_GRADIENT_H
#define PASSES_GRADIENT_H

#include "passes/pass.h"

/* The vector-Jacobian product. Each output from `first` to `first + count` gets a new input of its
 * type, the seed. Each of the context's gradients gets a new output: the derivative, by that input,
 * of the sum of those outputs times their seeds. */
const Graph *graph_pullback(const PassContext *context, const Graph *graph, size_t first,
                            size_t count);

/* The Hessian of the first output times a direction. Each of the context's gradients gets a new
 * input, its part of the direction. The new outputs are the gradients and then the products. */
const Graph *graph_hessian_product(const PassContext *context, const Graph *graph);

#endif
