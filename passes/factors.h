/* Takes a written expression apart into powers of single factors. The pow pass multiplies them
 * together again and the log pass adds their logs, so one set of rules serves both. */
#ifndef PASSES_FACTORS_H
#define PASSES_FACTORS_H

#include "passes/terms.h"

/* What the exponents around an expression ask of it. */
typedef enum {
    ANY_SIGN,       /* they are all whole */
    NO_SIGN,        /* an even one has taken the sign away: the factors are magnitudes */
    NEEDS_POSITIVE, /* or zero, unless it is under a log */
} SignRule;

/* base**exponent or, with `is_exponential`, exp(base)**exponent. */
typedef struct {
    const Node *base;
    Product exponent;
    bool is_exponential;
} SplitFactor;

/* Start one with the attempt, and whether the expression is under a log. */
typedef struct {
    Attempt *attempt;
    bool under_log;
    LIST(SplitFactor) factors;
    int condition_count; /* that went to the guard, repeats included */
} Split;

/* Appends the factors of x**exponent, and adds their conditions to the guard. */
void split_factors(Split *split, const Node *x, Product exponent, SignRule sign);

#endif
