/* A model as a function of one flat vector, to be minimised. Its arena owns it. */
#ifndef DRIVER_FIT_OBJECTIVE_H
#define DRIVER_FIT_OBJECTIVE_H

#include "suffice/fit.h"
#include "support/error.h"

/* Its value is infinite where the model is not finite or fails a check. */
typedef struct {
    double *x, *gradient;
    double value;
} Point;

typedef struct {
    Arena *arena;
    suffice_model *model;
    suffice_request request; /* the varied parameters come first, and are views of `x` */
    double *x;
    size_t size;
    double sign;
    bool is_sample;
    double epsilon; /* of the least precise float among the value and the parameters */
    int64_t evaluations, hessians;
    /* Most points that need the model's careful way are invalid, and it takes long to compile. So
     * until `is_careful` they all count as invalid, and `was_hasty` says if there were any. */
    bool is_careful, was_hasty;
    bool *may_be_zero; /* for each element: the model has been finite there */
    Point probe;
} Objective;

/* Fails unless the model is finite at the request's start, which goes to `start`. */
Objective objective_create(Arena *arena, suffice_model *model, const suffice_fit_request *request,
                           Point *start);
/* The same on a sample of the rows. False if they are too few for that to pay. */
bool objective_sample(const Objective *objective, Objective *sample);
/* The position of the model's parameter of this name. */
size_t parameter_position(const suffice_model *model, const char *name);

Point point_create(const Objective *objective);
void point_copy(const Objective *objective, Point *to, const Point *from);

/* Fills in the value and gradient at the point's `x`, which is a step from a valid one. The first
 * form returns its errors and never unwinds, so that an optimiser may call it. */
suffice_error *objective_try(Objective *objective, const Point *from, Point *point);
void objective_evaluate(Objective *objective, const Point *from, Point *point);
/* `hessian` is a square row-major matrix. */
void objective_hessian(Objective *objective, const Point *point, double *hessian);

#endif
