/* The passes. Each takes a finished graph and gives a finished one with the same inputs: a new one
 * in the context's arena or, if it has nothing to do, the one that it was given. */
#ifndef PASSES_PASS_H
#define PASSES_PASS_H

#include "ir/graph.h"

/* A rule that fired, or that matched and lacked a fact. */
typedef struct {
    const char *rule;
    Position position;
    const char *missing; /* NULL if it fired; else the assert that would let it, as source text */
} RuleNote;

typedef LIST(RuleNote) RuleNotes;

typedef struct {
    Arena *arena;
    Arena *scratch;   /* destroyed after the pass */
    RuleNotes *notes; /* NULL unless someone asked why; grows in `arena` */
    const char *const *gradients;
    size_t gradient_count;
    bool avoids_tables; /* the code is for a processor on which arithmetic beats looking up */
} PassContext;

typedef const Graph *PassFunction(const PassContext *context, const Graph *graph);

#define PASS(name, ...) PassFunction pass_##name;
#include "passes/passes.def"

#endif
