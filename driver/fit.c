/* The fitting API: lays a search's result out by parameter, and puts its verdict into words. */
#include "suffice/fit.h"

#include <math.h>
#include <stdint.h>

#include "driver/arguments.h"
#include "driver/fit/search.h"
#include "driver/model/model.h"
#include "support/text.h"

typedef struct {
    suffice_fit fit;
    Arena *arena;
} OwnedFit;

/* Such as "beta[2]" or "mu[Adelie]", for an element in row-major order. */
static const char *element_name(Arena *arena, const suffice_estimate *estimate, int64_t position) {
    Text text = {.arena = arena};
    text_printf(&text, "%s", estimate->name);
    int64_t stride = suffice_tensor_count(&estimate->value);
    for (int axis = 0; axis < estimate->value.rank; axis++) {
        stride /= estimate->value.shape[axis];
        int64_t index = position / stride % estimate->value.shape[axis];
        text_printf(&text, axis == 0 ? "[" : ", ");
        if (estimate->labels[axis].count > 0)
            text_printf(&text, "%s", estimate->labels[axis].items[index]);
        else
            text_printf(&text, "%lld", (long long)index);
    }
    text_append(&text, "]", estimate->value.rank > 0);
    return text_string(&text);
}

static void add_estimates(OwnedFit *owned, const Objective *objective, const Point *point) {
    Arena *arena = owned->arena;
    size_t size = objective->size, count = objective->request.gradient_count;
    double *values = arena_copy(arena, point->x, size, sizeof(double));
    double *errors = NEW_ARRAY(arena, double, size);
    for (size_t i = 0; i < size; i++)
        errors[i] = sqrt(((const double *)owned->fit.covariance.data)[i * (size + 1)]);

    suffice_estimate *estimates = NEW_ARRAY(arena, suffice_estimate, count);
    const char **elements = NEW_ARRAY(arena, const char *, size);
    for (size_t i = 0; i < count; i++) {
        const suffice_argument *argument = &objective->request.arguments[i];
        suffice_estimate *estimate = &estimates[i];
        ptrdiff_t offset = (const double *)argument->tensor.data - objective->x;
        estimate->name = arena_string(arena, argument->name);
        estimate->value = estimate->standard_error = argument->tensor;
        estimate->value.data = values + offset;
        estimate->standard_error.data = errors + offset;
        size_t position = parameter_position(objective->model, argument->name);
        for (int axis = 0; axis < argument->tensor.rank; axis++)
            estimate->labels[axis] = parameter_labels_copy(arena, objective->model, position, axis,
                                                           argument->tensor.shape[axis]);
        for (int64_t k = 0; k < suffice_tensor_count(&estimate->value); k++)
            elements[offset + k] = element_name(arena, estimate, k);
    }
    owned->fit.elements = elements;
    owned->fit.estimates = estimates;
    owned->fit.estimate_count = count;
}

static void add_verdict(OwnedFit *owned, Verdict verdict, bool minimize) {
    Arena *arena = owned->arena;
    suffice_fit *fit = &owned->fit;
    const char *goal = minimize ? "minimum" : "maximum";
    const char *culprit =
        verdict.culprit == SIZE_MAX ? "a parameter" : fit->elements[verdict.culprit];
    switch (verdict.finding) {
    case FOUND_MINIMUM:
        fit->status = SUFFICE_FIT_CONVERGED;
        fit->message = "converged";
        break;
    case FOUND_NOTHING:
        fit->status = SUFFICE_FIT_NOT_CONVERGED;
        fit->message = arena_printf(
            arena, "did not converge: the model may have no %s, or not be smooth there", goal);
        break;
    case FOUND_DRIFT:
        fit->status = SUFFICE_FIT_NOT_CONVERGED;
        fit->message = arena_printf(
            arena, "did not converge: there is no %s, for the value keeps improving as %s moves on",
            goal, culprit);
        break;
    case FOUND_SINGULAR:
        fit->status = SUFFICE_FIT_SINGULAR;
        fit->message =
            arena_printf(arena, "the Hessian is singular: the data do not determine %s", culprit);
        break;
    case FOUND_SADDLE:
        fit->status = SUFFICE_FIT_SINGULAR;
        fit->message = arena_printf(
            arena, "the Hessian is not definite: the search stopped, but at no smooth %s", goal);
        break;
    case FOUND_KINK:
        fit->status = SUFFICE_FIT_KINK;
        fit->message = arena_printf(
            arena, "the %s is at a kink in %s, where the Hessian gives no standard errors", goal,
            culprit);
        break;
    case FOUND_BOUNDARY:
        fit->status = SUFFICE_FIT_BOUNDARY;
        fit->message = arena_printf(
            arena, "the best point found is on a boundary: %s is at the edge of its valid values",
            culprit);
        break;
    }
}

suffice_error *suffice_model_fit(suffice_model *model, const suffice_fit_request *request,
                                 suffice_fit **fit) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(fit);
    *fit = NULL;
    REQUIRE_POINTER(model);
    REQUIRE_POINTER(request);
    Arena *arena = guard_arena(&guard), *scratch = arena_create(arena);
    Point point;
    Objective objective = objective_create(scratch, model, request, &point);
    size_t size = objective.size;
    double *covariance = NEW_ARRAY(arena, double, size *size);
    Verdict verdict = search_minimum(&objective, &point, covariance);
    for (size_t i = 0; verdict.finding != FOUND_MINIMUM && i < size * size; i++)
        covariance[i] = NAN;

    OwnedFit *owned = NEW(arena, OwnedFit);
    owned->arena = arena;
    owned->fit =
        (suffice_fit){.value = objective.sign * point.value,
                      .covariance = suffice_tensor_view(covariance, SUFFICE_F64, 2,
                                                        (int64_t[]){(int64_t)size, (int64_t)size}),
                      .evaluations = objective.evaluations,
                      .hessians = objective.hessians};
    add_estimates(owned, &objective, &point);
    add_verdict(owned, verdict, request->minimize);
    arena_destroy(scratch);
    guard_keep_arena(&guard);
    *fit = &owned->fit;
    return guard_leave(&guard);
}

void suffice_fit_free(suffice_fit *fit) {
    if (fit)
        arena_destroy(((OwnedFit *)fit)->arena);
}
