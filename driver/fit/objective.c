#include "driver/fit/objective.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "driver/arguments.h"
#include "driver/model/model.h"

enum {
    MAX_ELEMENTS = 4096, /* the Hessian is dense */
    /* With fewer, a program for the gradient alone would take longer to compile than it saves. */
    MANY_ROWS = 1 << 22,
};

size_t parameter_position(const suffice_model *model, const char *name) {
    for (size_t i = 0; i < suffice_model_parameter_count(model); i++)
        if (strcmp(suffice_model_parameter(model, i), name) == 0)
            return i;
    fail(SUFFICE_ERROR_NAME, NOWHERE, "'%s' is not a parameter of the model %s", name,
         suffice_model_name(model));
}

/* A named f64 argument in the shape that the parameter will have, with no data yet. */
static suffice_argument shape_start(Objective *objective, const suffice_argument *start,
                                    size_t index) {
    const char *name = start->name ? start->name : suffice_model_parameter(objective->model, index);
    if (!name)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "there are more starting values than parameters");
    if (!argument_has_tensor(start))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "the start of '%s' must be a number or an array", name);
    size_t position = parameter_position(objective->model, name);
    Tensor type = suffice_model_parameter_type(objective->model, position);
    for (int axis = 0; axis < type.rank; axis++) {
        int64_t labels = suffice_model_parameter_labels(objective->model, position, axis).count;
        type.shape[axis] = type.shape[axis] < 0 && labels > 0 ? labels : type.shape[axis];
    }
    if (!dtype_is_float(type.dtype))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' is %s, and only floats can be fitted", name,
             suffice_dtype_name(type.dtype));
    if (type.dtype == SUFFICE_F32)
        objective->epsilon = FLT_EPSILON;
    const Tensor *shape = start->tensor.rank > 0 ? &start->tensor : &type;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->shape[axis] < 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE,
                 "the model leaves the length of '%s' open, so its start must be an array", name);
    objective->size += tensor_bytes(SUFFICE_U8, shape->rank, shape->shape);
    if (objective->size > MAX_ELEMENTS)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "a fit varies at most %d numbers, and '%s' passes that",
             MAX_ELEMENTS, name);
    return (suffice_argument){
        .name = name,
        .kind = SUFFICE_ARGUMENT_LOOSE,
        .tensor = suffice_tensor_view(NULL, SUFFICE_F64, shape->rank, shape->shape)};
}

static void fill_start(const Tensor *parameter, Tensor start) {
    if (start.rank == 0) {
        Tensor repeated = *parameter;
        repeated.data = start.data;
        repeated.dtype = start.dtype;
        memset(repeated.strides, 0, sizeof repeated.strides);
        start = repeated;
    }
    tensor_assign(parameter, &start);
}

static void arrange_arguments(Objective *objective, const suffice_fit_request *request) {
    size_t varied = request->start_count, count = varied + request->fixed_count;
    suffice_argument *arguments = NEW_ARRAY(objective->arena, suffice_argument, count);
    const char **names = NEW_ARRAY(objective->arena, const char *, varied);
    for (size_t i = 0; i < varied; i++) {
        arguments[i] = shape_start(objective, &request->start[i], i);
        names[i] = arguments[i].name;
    }
    if (objective->size == 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a fit needs a starting value for some parameter");
    double *next = objective->x = NEW_ARRAY(objective->arena, double, objective->size);
    for (size_t i = 0; i < varied; i++) {
        arguments[i].tensor.data = next;
        fill_start(&arguments[i].tensor, request->start[i].tensor);
        next += suffice_tensor_count(&arguments[i].tensor);
    }
    for (size_t i = varied; i < count; i++)
        arguments[i] = request->fixed[i - varied];
    objective->request =
        (suffice_request){arguments, count, names, varied, .options = request->options};
    objective->request.options.allocate = NULL;
}

/* Gives the position after the last element. */
static double *read_signed(const Objective *objective, double *to, const Tensor *from) {
    Tensor view = suffice_tensor_view(to, SUFFICE_F64, from->rank, from->shape);
    tensor_assign(&view, from);
    for (int64_t left = suffice_tensor_count(from); left > 0; left--)
        *to++ *= objective->sign;
    return to;
}

static suffice_error *call_model(Objective *objective, Point *point) {
    memcpy(objective->x, point->x, objective->size * sizeof(double));
    objective->evaluations++;
    suffice_results *results = NULL;
    bool has_many = !objective->is_sample && suffice_model_kept_rows(objective->model) > MANY_ROWS;
    suffice_error *error =
        model_call(objective->model, &objective->request,
                   has_many ? ORDER_FIRST : ORDER_FIRST_OF_SECOND, objective->is_careful, &results);
    if (error)
        return error;
    const Tensor *value = suffice_results_output(results, 0);
    if (value->dtype == SUFFICE_F32)
        objective->epsilon = FLT_EPSILON;
    read_signed(objective, &point->value, value);
    double *next = point->gradient;
    for (size_t i = 0; i < objective->request.gradient_count; i++)
        next = read_signed(objective, next, suffice_results_gradient(results, i));
    suffice_results_free(results);
    return NULL;
}

static bool all_finite(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static suffice_error *check_interrupt(const suffice_run_options *options) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    if (options->interrupted && options->interrupted(options->user))
        fail(SUFFICE_ERROR_INTERRUPTED, NOWHERE, "the fit was interrupted");
    return guard_leave(&guard);
}

static suffice_error *try_point(Objective *objective, Point *point) {
    point->value = INFINITY;
    suffice_error *error = check_interrupt(&objective->request.options);
    if (!error && all_finite(point->x, objective->size))
        error = call_model(objective, point);
    objective->was_hasty |= !objective->is_careful && error_is_cannot(error);
    if (!isfinite(point->value) || !all_finite(point->gradient, objective->size))
        point->value = INFINITY;
    /* The same call worked at the start, so these are about the parameters' values. */
    if (error && (error->kind == SUFFICE_ERROR_ASSERTION || error->kind == SUFFICE_ERROR_VALUE ||
                  error->kind == SUFFICE_ERROR_INDEX || error->kind == SUFFICE_ERROR_UNSUPPORTED)) {
        suffice_error_free(error);
        return NULL;
    }
    return error;
}

/* Whether the model is not finite where this element is zero, and turns the search away from there.
 * Beyond such a pole a formula is often finite again, and meaningless: gammaln of a negative shape,
 * or the square of a negative scale. A mere 0/0, as in Box and Cox's power, may be crossed. */
static suffice_error *find_pole(Objective *objective, const Point *from, size_t i, bool *is_pole) {
    Point *probe = &objective->probe;
    point_copy(objective, probe, from);
    probe->x[i] = 0;
    suffice_error *error = try_point(objective, probe);
    objective->may_be_zero[i] = isfinite(probe->value);
    if (error || objective->may_be_zero[i])
        return error;
    probe->x[i] = 1e-3 * from->x[i];
    error = try_point(objective, probe);
    *is_pole =
        isinf(probe->value) || probe->value > from->value || probe->gradient[i] * from->x[i] < 0;
    return error;
}

suffice_error *objective_try(Objective *objective, const Point *from, Point *point) {
    suffice_error *error = try_point(objective, point);
    for (size_t i = 0; i < objective->size && !error && isfinite(point->value); i++) {
        bool is_pole = false;
        objective->may_be_zero[i] |= from->x[i] == 0;
        if (!objective->may_be_zero[i] && (from->x[i] < 0) != (point->x[i] < 0))
            error = find_pole(objective, from, i, &is_pole);
        if (is_pole)
            point->value = INFINITY;
    }
    return error;
}

void objective_evaluate(Objective *objective, const Point *from, Point *point) {
    suffice_error *error = objective_try(objective, from, point);
    if (error)
        fail_with(error);
}

void objective_hessian(Objective *objective, const Point *point, double *hessian) {
    memcpy(objective->x, point->x, objective->size * sizeof(double));
    objective->hessians++;
    suffice_results *results = NULL;
    suffice_error *error =
        model_call(objective->model, &objective->request, ORDER_SECOND, true, &results);
    if (error)
        fail_with(error);
    read_signed(objective, hessian, suffice_results_output(results, 1));
    suffice_results_free(results);
}

Point point_create(const Objective *objective) {
    return (Point){NEW_ARRAY(objective->arena, double, objective->size),
                   NEW_ARRAY(objective->arena, double, objective->size), INFINITY};
}

void point_copy(const Objective *objective, Point *to, const Point *from) {
    memcpy(to->x, from->x, objective->size * sizeof(double));
    memcpy(to->gradient, from->gradient, objective->size * sizeof(double));
    to->value = from->value;
}

bool objective_sample(const Objective *objective, Objective *sample) {
    *sample = *objective;
    sample->model = model_sample(objective->arena, objective->model, objective->size);
    sample->is_sample = true;
    sample->may_be_zero = NEW_ARRAY(objective->arena, bool, objective->size);
    return sample->model != NULL;
}

Objective objective_create(Arena *arena, suffice_model *model, const suffice_fit_request *request,
                           Point *start) {
    arguments_check(request->start, request->start_count);
    arguments_check(request->fixed, request->fixed_count);
    Objective objective = {
        .arena = arena, .model = model, .sign = request->minimize ? 1 : -1, .epsilon = DBL_EPSILON};
    arrange_arguments(&objective, request);
    objective.may_be_zero = NEW_ARRAY(arena, bool, objective.size);
    objective.probe = point_create(&objective);
    *start = point_create(&objective);
    memcpy(start->x, objective.x, objective.size * sizeof(double));
    suffice_error *error = call_model(&objective, start);
    if (error_is_cannot(error)) {
        suffice_error_free(error);
        objective.is_careful = true;
        error = call_model(&objective, start);
    }
    if (error)
        fail_with(error);
    if (!isfinite(start->value))
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "the model is %s at the starting values: start where it is finite",
             isnan(start->value)                 ? "nan"
             : start->value * objective.sign > 0 ? "inf"
                                                 : "-inf");
    if (!all_finite(start->gradient, objective.size))
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "the model's gradient is not finite at the starting values: start elsewhere");
    return objective;
}
