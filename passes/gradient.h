/* Second derivatives, by reverse mode twice. The graph given is from after `inline` and before
 * `fuse`, best after `choose`. The one made is finished and in the context's arena; it keeps the
 * graph's inputs and outputs, and appends its own. */
#ifndef PASSES_GRADIENT_H
#define PASSES_GRADIENT_H

#include "passes/pass.h"

/* The Hessian of the first output times a direction. Each of the context's gradients gets a new
 * input, its part of the direction. The new outputs are the gradients and then the products. */
const Graph *graph_hessian_product(const PassContext *context, const Graph *graph);

#endif
