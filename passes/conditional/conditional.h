/* How a joint log-density depends on one variable. This is separation with the roles exchanged: the
 * variable's functions are the statistics, and all else is coefficient. Only which statistics occur
 * is worked out here; their coefficients are the derivatives of the model itself. */
#ifndef PASSES_CONDITIONAL_CONDITIONAL_H
#define PASSES_CONDITIONAL_CONDITIONAL_H

#include "ir/graph.h"

/* Sets of statistics. Bit k of the first nine stands for v**((k - 4) / 2). */
enum {
    OF_INVERSE = 1 << 2,
    OF_ONE = 1 << 4,
    OF_V = 1 << 6,
    OF_SQUARE = 1 << 8,
    OF_POWERS = (1 << 9) - 1,
    OF_PRODUCTS = 1 << 9, /* of two different elements */
    OF_LOG = 1 << 10,
    OF_LOG_ONE_MINUS = 1 << 11,
    OF_LOG_FACTORIAL = 1 << 12,
    OF_OTHER = 1 << 13,
};

typedef struct {
    unsigned statistics;
    const Node *other; /* the first statistic that is none of the others */
    /* The support is decided by tests against 0 and 1 alone, unless `bound` is a test that is not.
     */
    const Node *bound;
    bool is_tested;   /* at all */
    bool tests_sum;   /* the sum of its elements is compared with something */
    bool assumes_sum; /* and the statistics are those for a sum of 1 */
    bool is_whole;    /* by its dtype, or a test */
    bool is_index;
    const Node *cut; /* a test of support that is more than a matrix's being positive definite */
    /* If set, all the above is said of this shifted or scaled variable, and not of the variable. */
    const Node *coordinate;
    bool splits_at_zero, splits_at_one; /* some test changes its answer there */
} Dependence;

/* `graph` is from the canonical stage. */
Dependence dependence_on(Arena *arena, const Graph *graph, const Node *variable);
/* Such as "p, log(p)". */
const char *statistics_in_words(Arena *arena, const Dependence *dependence, const char *variable);

#define WEIGHTS_INPUT "stats.weights"

/* For a function that is a sum of terms that each read one element of a vector, a copy with a new
 * input of the vector's shape, by which its gradient is the sum of each element's terms. NULL for
 * any other function. */
const Graph *graph_by_element(Arena *arena, const Graph *graph, const Node *variable);

#endif
