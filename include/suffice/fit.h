/* Fitting: maximising a model over its parameters, with standard errors from its exact Hessian. */
#ifndef SUFFICE_FIT_H
#define SUFFICE_FIT_H

#include "model.h"

typedef struct {
    /* The parameters to vary, by position or by name, at their starting values. A scalar stands for
     * every element of a parameter whose shape the model knows. */
    const suffice_argument *start;
    size_t start_count;
    const suffice_argument *fixed; /* the other parameters, by name */
    size_t fixed_count;
    bool minimize;
    suffice_run_options options; /* `allocate` is not used */
} suffice_fit_request;

typedef enum {
    SUFFICE_FIT_CONVERGED,
    SUFFICE_FIT_NOT_CONVERGED, /* the search ran out, or the value improves without end */
    SUFFICE_FIT_SINGULAR,      /* the gradient vanishes, but the Hessian is not definite */
    SUFFICE_FIT_BOUNDARY,      /* the best point lies at the edge of the valid parameters */
    SUFFICE_FIT_KINK,          /* the best point is an optimum, but the gradient jumps there */
} suffice_fit_status;

typedef struct {
    const char *name;
    suffice_tensor value, standard_error;    /* f64 and row-major */
    suffice_labels labels[SUFFICE_MAX_RANK]; /* for each axis; empty if it has none */
} suffice_estimate;

/* Read-only for callers, and independent of the model. Unless the fit converged, the estimates are
 * only the best point found, and the standard errors and the covariance are NaN. */
typedef struct {
    suffice_fit_status status;
    const char *message; /* the status, for people */
    double value;
    const suffice_estimate *estimates; /* in the order of `start` */
    size_t estimate_count;
    const char *const *elements; /* the estimates' elements in order, such as "mu[Adelie]" */
    suffice_tensor covariance;   /* over those */
    int64_t evaluations, hessians;
} suffice_fit;

/* A fit that does not converge is no error. A start where the model is not finite is one. */
SUFFICE_API suffice_error *suffice_model_fit(suffice_model *model,
                                             const suffice_fit_request *request, suffice_fit **fit);
SUFFICE_API void suffice_fit_free(suffice_fit *fit);

#endif
