/* What the passes pow, log, mul and add share: the walk that wraps nodes, the guard that a rule
 * builds up, the budget, and the notes that explain both. */
#ifndef PASSES_RULES_H
#define PASSES_RULES_H

#include "ir/build.h"
#include "passes/canonical.h"
#include "passes/pass.h"

/* A pass tries a fixed number of nodes and spends a fixed effort on each, so beyond that it takes
 * linear time, and the graph grows by a bounded amount. */
enum { MAX_WRAPPED = 1024, MAX_VISITS = 192, MAX_TESTS = 32 };

/* The making of one node's canonical side. */
typedef struct {
    const PassContext *context;
    Graph *graph;
    Arena *arena; /* freed once the node is wrapped */
    Dtype dtype;
    int *visits;    /* left to spend; nested attempts share them */
    bool abandoned; /* a form outgrew its budget, or lost an exponent's exactness */
    const char *rule;
    Nodes tests;
    RuleNotes notes;
} Attempt;

/* Gives the canonical side of a node of the attempt's graph. NULL, or the node, leaves it bare. */
typedef const Node *CanonicalRule(Attempt *attempt, const Node *written);

typedef struct {
    bool (*matches)(const Node *node);
    /* Whether a match takes in the matches among its operands, which then stay bare. */
    bool flattens;
    CanonicalRule *rule;
} RuleSet;

const Graph *apply_rules(const PassContext *context, const Graph *graph, const RuleSet *rules);
/* Wraps a node inside a canonical side, under a guard of its own. */
const Node *attempt_nested(Attempt *outer, CanonicalRule *rule, const Node *written);

/* Spends one visit. Once they are gone, rules take every node for an atom. */
bool attempt_visit(Attempt *attempt);
/* Records that a rule applied. The conditions that follow are its own. */
void attempt_fire(Attempt *attempt, const char *rule);
/* Adds the test for a condition to the guard, unless facts prove it, and returns whether it did.
 * `fact` is FACT_POSITIVE, FACT_NONNEGATIVE, FACT_NONZERO or FACTS_FINITE. */
bool attempt_require(Attempt *attempt, const Node *x, unsigned fact);
/* Adds each test of a conjunction. */
void attempt_add_guard(Attempt *attempt, const Node *guard);
/* For a rule that turns out to hold without its conditions. */
void attempt_drop_guard(Attempt *attempt);
const Node *attempt_guard(const Attempt *attempt);

/* The assert that would prove one of the facts above, or FACT_NOT_MINUS_ZERO, as source text. */
const char *assertion_for(Arena *arena, const Node *x, unsigned fact);

/* Each gives u if the node is written as the function's name says, and otherwise NULL. */
const Node *match_one_plus(const Node *node);  /* 1 + u, u + 1 */
const Node *match_one_minus(const Node *node); /* 1 - u, -u + 1, 1 + -u */
/* u**c, sqrt(u) or u * u, for a finite constant c other than 0, which goes to `exponent`. */
const Node *match_constant_power(const Node *node, double *exponent);

#endif
