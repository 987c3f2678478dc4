/* NLopt's L-BFGS, run in a metric's round coordinates, where its first step is Newton's. */
#ifndef DRIVER_FIT_DESCENT_H
#define DRIVER_FIT_DESCENT_H

#include "driver/fit/metric.h"

/* Moves `point` to the best one that it finds. `decrement` is Newton's there, and is positive.
 * Changes in value below `noise` mean nothing. Returns whether any step left the valid parameters.
 */
bool descend(Objective *objective, const Metric *metric, double decrement, double noise,
             Point *point);

#endif
