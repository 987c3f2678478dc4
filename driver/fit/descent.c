#include "driver/fit/descent.h"

#include <math.h>
#include <nlopt.h>

/* A fresh Hessian costs a few evaluations for each element, and is then worth more than they are.
 */
enum { FEWEST_EVALUATIONS = 16, MAX_INVALID_STEPS = 12, HISTORY = 20 };

/* NLopt sees (value - origin's value) / decrement, over round coordinates in which Newton's step
 * has length 1: its own tolerances are absolute, and then suit every model. */
typedef struct {
    Objective *objective;
    const Metric *metric;
    nlopt_opt optimiser;
    double decrement, noise;
    Point origin, trial, *best;
    int invalid_steps;
    bool is_done; /* NLopt may ask for more points after it is told to stop */
    suffice_error *error;
} Descent;

static void stop(Descent *descent) {
    descent->is_done = true;
    nlopt_force_stop(descent->optimiser);
}

/* Invalid points form a steep bowl above the origin, so the line search backs off from them. */
static double bowl(Descent *descent, unsigned size, const double *z, double *gradient) {
    if (descent->error || ++descent->invalid_steps > MAX_INVALID_STEPS)
        stop(descent);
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
    if (is_origin || descent->is_done)
        point_copy(descent->objective, trial, &descent->origin);
    else
        descent->error = objective_try(descent->objective, descent->best, trial);
    if (isinf(trial->value))
        return bowl(descent, size, z, gradient);

    if (trial->value < descent->best->value)
        point_copy(descent->objective, descent->best, trial);
    for (unsigned i = 0; i < size; i++)
        gradient[i] = trial->gradient[i] / length;
    metric_round_gradient(descent->metric, gradient);
    double left = 0;
    for (unsigned i = 0; i < size; i++)
        left += gradient[i] * gradient[i] * descent->decrement;
    if (left <= descent->noise && trial->value <= descent->best->value + descent->noise) {
        point_copy(descent->objective, descent->best, trial);
        stop(descent);
    }
    return (trial->value - descent->origin.value) / descent->decrement;
}

bool descend(Objective *objective, const Metric *metric, double decrement, double noise,
             Point *point) {
    Descent descent = {.objective = objective,
                       .metric = metric,
                       .decrement = decrement,
                       .noise = noise,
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
    nlopt_set_maxeval(descent.optimiser, FEWEST_EVALUATIONS + (3 * (int)objective->size));
    nlopt_set_ftol_abs(descent.optimiser, fmax(1e-15, noise / decrement));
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
