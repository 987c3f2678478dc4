/* Finds a minimum, and judges it. Each round takes the exact Hessian, and then lets the optimiser
 * descend or, near the end, polishes by Newton's method, which needs no differences of values. */
#ifndef DRIVER_FIT_SEARCH_H
#define DRIVER_FIT_SEARCH_H

#include "driver/fit/objective.h"

typedef enum {
    FOUND_MINIMUM,
    FOUND_NOTHING, /* the rounds ran out, or no step helped */
    FOUND_DRIFT,   /* the value goes on falling, ever more slowly, as the culprit moves */
    FOUND_SINGULAR,
    FOUND_SADDLE,
    FOUND_BOUNDARY,
    FOUND_KINK, /* a minimum, but the gradient jumps there in the culprit */
} Finding;

typedef struct {
    Finding finding;
    size_t culprit; /* the element most to blame, or SIZE_MAX */
} Verdict;

/* Moves `point` to the best one found. At a minimum, `covariance` is the Hessian's inverse. */
Verdict search_minimum(Objective *objective, Point *point, double *covariance);

#endif
