/* The Hessian as a way to measure steps: scaled to a unit diagonal, shifted until it is positive
 * definite, and factored. In its coordinates a quadratic is round, whatever the units were. */
#ifndef DRIVER_FIT_METRIC_H
#define DRIVER_FIT_METRIC_H

#include "driver/fit/objective.h"

/* The Hessian, plus the shift, is inverse(W * transpose(W)) for W = scale * inverse(factor)'. */
typedef struct {
    size_t size;
    double *hessian;
    double *scale;  /* zero for an element that is held still */
    double *factor; /* lower triangular */
    double shift;
} Metric;

Metric metric_create(const Objective *objective);
/* Takes the Hessian at a point. No step will move an element for which `is_held`. */
void metric_update(Metric *metric, Objective *objective, const Point *point, const bool *is_held);

/* These work in place: a gradient becomes one in round coordinates, and a step in round coordinates
 * becomes one in the parameters. */
void metric_round_gradient(const Metric *metric, double *gradient);
void metric_plain_step(const Metric *metric, double *step);

/* Gives Newton's step, and returns the decrement: twice the fall in value that it promises. */
double metric_newton_step(const Metric *metric, const double *gradient, double *step);
/* One row of the inverse. */
void metric_inverse_row(const Metric *metric, size_t index, double *row);

/* False unless the matrix is that. The inverse is exactly symmetric. */
bool invert_positive_definite(Arena *arena, const double *matrix, int64_t size, double *inverse);

#endif
