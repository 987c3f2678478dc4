#include "driver/fit/descent.h"

#include <math.h>
#include <nlopt.h>

/* Past these, a fresh Hessian is worth more than further steps. */
enum { MAX_EVALUATIONS = 60, MAX_INVALID_STEPS = 12, HISTORY = 20 };

/* NLopt sees (value - origin's value) / decrement, over round coordinates in which Newton's step
 * has length 1: its own tolerances are absolute, and then suit every model. */
typedef struct {
    Objective *objective;
    const Metric *metric;
    nlopt_opt optimiser;
    double decrement;
    Point origin, trial, *best;
    int invalid_steps;
    suffice_error *error;
} Descent;

/* Invalid points form a steep bowl above the origin, so the line search backs off from them. */
static double bowl(Descent *descent, unsigned size, const double *z, double *gradient) {
    if (descent->error || ++descent->invalid_steps > MAX_INVALID_STEPS)
        nlopt_force_stop(descent->optimiser);
    double height = 1;
    for (unsigned i = 0; i < size; i++) {
        height += z[i] * z[i];
        gradient[i] = 2 * z[i];
    }
    return height;
}

static double evaluate(unsigned size, const double *z, double *gradient, void *user) {
    Descent *descent = user;
    Point *trial = &descent->trial;
    double length = sqrt(descent->decrement);
    bool is_origin = true;
    for (unsigned i = 0; i < size; i++) {
        trial->x[i] = z[i] * length;
        is_origin &= z[i] == 0;
    }
    metric_plain_step(descent->metric, trial->x);
    for (unsigned i = 0; i < size; i++)
        trial->x[i] += descent->origin.x[i];
    if (is_origin)
        point_copy(descent->objective, trial, &descent->origin);
    else if (!descent->error)
        descent->error = objective_try(descent->objective, descent->best, trial);
    if (descent->error || isinf(trial->value))
        return bowl(descent, size, z, gradient);

    if (trial->value < descent->best->value)
        point_copy(descent->objective, descent->best, trial);
    for (unsigned i = 0; i < size; i++)
        gradient[i] = trial->gradient[i] / length;
    metric_round_gradient(descent->metric, gradient);
    return (trial->value - descent->origin.value) / descent->decrement;
}

bool descend(Objective *objective, const Metric *metric, double decrement, Point *point) {
    Descent descent = {.objective = objective,
                       .metric = metric,
                       .decrement = decrement,
                       .origin = point_create(objective),
                       .trial = point_create(objective),
                       .best = point};
    point_copy(objective, &descent.origin, point);
    double *z = NEW_ARRAY(objective->arena, double, objective->size);
    descent.optimiser = nlopt_create(NLOPT_LD_LBFGS, (unsigned)objective->size);
    if (!descent.optimiser)
        fail_out_of_memory();
    nlopt_set_min_objective(descent.optimiser, evaluate, &descent);
    nlopt_set_vector_storage(descent.optimiser, HISTORY);
    nlopt_set_maxeval(descent.optimiser, MAX_EVALUATIONS);
    nlopt_set_ftol_abs(descent.optimiser,
                       fmax(1e-11, 16 * objective->epsilon * fabs(point->value) / decrement));
    /* However it stops, the best point is kept, and the caller judges that point afresh. */
    double lowest = 0;
    nlopt_result result = nlopt_optimize(descent.optimiser, z, &lowest);
    nlopt_destroy(descent.optimiser);
    if (descent.error)
        fail_with(descent.error);
    if (result == NLOPT_OUT_OF_MEMORY)
        fail_out_of_memory();
    return descent.invalid_steps > 0;
}
