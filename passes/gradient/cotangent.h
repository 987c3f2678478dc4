/* A cotangent, the derivative of the result by one node, in a form that puts off work.
 *
 * What is the same for every element stays out of `values`, and multiplies a sum only after it is
 * taken. The loop over rows is then short, and does not wait for another loop's total.
 *
 * An element that the result does not depend on adds nothing, even where its partial derivative is
 * infinite or NaN. Masks say which those are for as long as shapes allow. After that they are zeros
 * in `values`, and `has_holes` makes multiplication respect them. */
#ifndef PASSES_GRADIENT_COTANGENT_H
#define PASSES_GRADIENT_COTANGENT_H

#include "ir/build.h"

/* where(gate & mask, coefficient * scale * values, 0). A NULL factor is one, and a NULL condition
 * true. All zeros is the cotangent of a node that the result does not depend on. */
typedef struct {
    double coefficient;
    const Node *scale, *gate;  /* scalars */
    const Node *values, *mask; /* `values` may be a scalar, and `mask` is not */
    bool has_holes;
} Cotangent;

static inline bool cotangent_is_zero(Cotangent cotangent) { return cotangent.coefficient == 0; }

Cotangent cotangent_of(const Node *values, bool has_holes);
Cotangent cotangent_times(Graph *graph, Cotangent cotangent, const Node *factor);
Cotangent cotangent_where(Graph *graph, Cotangent cotangent, const Node *condition);
Cotangent cotangent_add(Graph *graph, Dtype dtype, Cotangent a, Cotangent b);

/* Folds the mask into `values`, which get the type's shape, for an op that moves elements. */
Cotangent cotangent_spread(Graph *graph, Cotangent cotangent, Type type);
/* Sums the cotangent of a node of this type over some of its axes. */
Cotangent cotangent_sum(Graph *graph, Cotangent cotangent, Type type, unsigned axes);
/* One node of this type. */
const Node *cotangent_build(Graph *graph, Cotangent cotangent, Type type);

#endif
