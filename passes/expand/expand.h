/* The parts of the `expand` pass. Each function is a formula in one of the .def files here, under
 * its op's name; C builds only what depends on a constant operand. Formulas must keep their
 * accuracy whether or not mul_add fuses. */
#ifndef PASSES_EXPAND_EXPAND_H
#define PASSES_EXPAND_EXPAND_H

#include "ir/formula.h"

#define EXPAND(graph, library, name, ...)                                                          \
    build_defined((graph), (library), (name), NODES(__VA_ARGS__))

/* NULL if the power is best left to the C library. */
const Node *expand_power(Graph *graph, const Library *library, const Node *x, const Node *y);
const Node *expand_polygamma(Graph *graph, const Library *library, const Node *order,
                             const Node *x);

#endif
