/* A minimum along one element, found from the signs of its gradient, so that it may be a kink. */
#ifndef DRIVER_FIT_KINK_H
#define DRIVER_FIT_KINK_H

#include "driver/fit/metric.h"

typedef enum {
    BEND_SMOOTH,
    BEND_KINK, /* the gradient jumps there, in this element alone */
    /* There is no minimum, or the kink runs across the elements. Then a point that no one element
     * can improve need not be a minimum. */
    BEND_OTHER,
} Bend;

/* Moves one element of `point` to that minimum. The metric gives the elements' scales. */
Bend settle_element(Objective *objective, const Metric *metric, Point *point, size_t index);

#endif
