/* Proves linear inequalities between the i64 scalars of a graph, from what the loops and branches
 * around them say. Everything lives in the arena given. */
#ifndef PASSES_INEQUALITIES_H
#define PASSES_INEQUALITIES_H

#include "ir/graph.h"

typedef struct {
    Arena *arena;
    Map premises; /* by region */
} Prover;

/* Whether 0 <= index < extent whenever the region runs. */
bool prove_in_bounds(Prover *prover, const Region *region, const Node *index, const Node *extent);

#endif
