/* What the evaluator can say of a number besides its value: where a NaN or an infinity came from,
 * and how far rounding may have moved it. */
#include <float.h>
#include <math.h>

#include "ir/evaluator.h"

/* Origins. */

static InputRow source_of(const Evaluator *evaluator, const Element *operands, size_t count) {
    InputRow longest = {0};
    int64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        InputRow source = operands[i].shadow.source;
        int64_t rows = source.input ? value_of(evaluator, source.input)->tensor.shape[0] : 0;
        if (rows > most) {
            longest = source;
            most = rows;
        }
    }
    return longest;
}

static void record_birth(Evaluator *evaluator, Site site, Scalar result, const Element *operands,
                         size_t count) {
    const Tensor *array = &site.array->tensor;
    Birth *birth = &evaluator->trace->birth;
    *birth = (Birth){.node = site.node,
                     .value = result,
                     .rank = array->rank,
                     .iteration = evaluator->iteration,
                     .source = source_of(evaluator, operands, count),
                     .operand_count = count};
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        birth->index[axis] = site.position % array->shape[axis];
        site.position /= array->shape[axis];
    }
    for (size_t i = 0; i < count; i++) {
        birth->operands[i] = operands[i].value;
        if (!evaluator->trace->cause)
            evaluator->trace->cause = operands[i].shadow.origin;
    }
}

/* A NaN descends from a NaN, and an infinity from an infinity. Anything else is a birth. */
static uint64_t origin_of(Evaluator *evaluator, Site site, Scalar result, const Element *operands,
                          size_t count) {
    if (isfinite(result.real))
        return 0;
    for (size_t i = 0; i < count; i++)
        if (operands[i].shadow.origin && !isnan(operands[i].value.real) == !isnan(result.real))
            return operands[i].shadow.origin;
    if (++evaluator->trace->births == evaluator->trace->wanted)
        record_birth(evaluator, site, result, operands, count);
    return evaluator->trace->births;
}

static uint64_t first_origin(const Evaluator *evaluator, size_t *output) {
    for (size_t i = 0; i < evaluator->graph->outputs.count; i++) {
        const Value *value = value_of(evaluator, evaluator->graph->outputs.items[i].node);
        *output = i;
        for (int64_t position = 0; position < value->count; position++)
            if (value_get(value, position).shadow.origin)
                return value_get(value, position).shadow.origin;
    }
    return 0;
}

/* The first run finds the serial number of a birth, and the next stops to record that one. */
size_t graph_trace_nonfinite(Arena *arena, const Graph *graph, const Tensor *inputs,
                             const suffice_run_options *options, size_t *output,
                             Birth births[MAX_BIRTHS]) {
    Evaluator *evaluator = evaluator_run(arena, graph, inputs, options, &(Trace){0});
    uint64_t wanted = first_origin(evaluator, output);
    arena_destroy(evaluator->arena);
    size_t count = 0;
    while (wanted && count < MAX_BIRTHS) {
        Trace trace = {.wanted = wanted};
        arena_destroy(evaluator_run(arena, graph, inputs, options, &trace)->arena);
        births[count++] = trace.birth;
        wanted = trace.cause;
    }
    return count;
}

/* Radii: a running error analysis. Each operand moves to the ends of its interval in turn. */

/* In ULP: a math function's error, with room for that of the C library's, which is the reference.
 */
enum { FUNCTION_ERROR = 4 };
/* Of the sum of the terms' magnitudes. */
#define SUM_ERROR 1e-14
/* Both the reference and the code under test may be a radius away, and a rewritten or a generated
 * form rounds at other places. */
#define BOUND_PER_RADIUS 4

static bool is_inexact(Op op) {
    static const bool INEXACT[OP_COUNT] = {
        [OP_MUL_ADD] = true,
#define ELEMENTWISE(NAME, ...) [OP_##NAME] = true,
#include "ir/math_ops.def"
#undef ELEMENTWISE
    };
    return INEXACT[op];
}

static double epsilon_of(Dtype dtype) { return dtype == SUFFICE_F32 ? FLT_EPSILON : DBL_EPSILON; }

static Scalar moved(Element element, Dtype dtype, int sign) {
    if (dtype == SUFFICE_BOOL)
        return (Scalar){.integer = !element.value.integer};
    double by = sign * element.shadow.radius;
    if (dtype_is_float(dtype)) {
        double least = fabs(element.value.real) * epsilon_of(dtype);
        double end = element.value.real + (isfinite(least) ? sign * fmax(fabs(by), least) : 0);
        return scalar_cast((Scalar){.real = end}, SUFFICE_F64, dtype);
    }
    uint64_t step = (uint64_t)scalar_cast((Scalar){.real = by}, SUFFICE_F64, SUFFICE_I64).integer;
    return scalar_cast((Scalar){.integer = (int64_t)((uint64_t)element.value.integer + step)},
                       SUFFICE_I64, dtype);
}

double scalar_distance(Scalar a, Scalar b, Dtype dtype) {
    if (!dtype_is_float(dtype))
        return a.integer == b.integer ? 0 : fmax(1, fabs((double)a.integer - (double)b.integer));
    if (a.real == b.real || (isnan(a.real) && isnan(b.real)))
        return 0;
    return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

static double inherited_radius(Operation operation, Scalar result, const Element *operands,
                               size_t count) {
    Scalar scalars[MAX_ARITY] = {0};
    for (size_t i = 0; i < count; i++)
        scalars[i] = operands[i].value;
    double radius = 0;
    for (size_t i = 0; i < count; i++) {
        if (isinf(operands[i].shadow.radius))
            return INFINITY;
        double worst = 0;
        for (int sign = -1; sign <= 1 && operands[i].shadow.radius > 0; sign += 2) {
            scalars[i] = moved(operands[i], operation.from, sign);
            worst = fmax(
                worst, scalar_distance(operation_apply(operation, scalars), result, operation.to));
        }
        scalars[i] = operands[i].value;
        radius += worst;
    }
    return radius;
}

/* A rewrite may undo an exponential or a power, and so get past its overflow or its underflow. */
static double own_radius(Operation operation, double result) {
    bool can_be_undone = operation.op == OP_EXP || operation.op == OP_POW;
    if (!isfinite(result))
        return can_be_undone && isinf(result) ? INFINITY : 0;
    double ulp = fabs(result) * epsilon_of(operation.to);
    if (!is_inexact(operation.op))
        return ulp / 2;
    /* These are differences of larger terms, and so lose digits near their zeros, as SciPy's do. */
    if (operation.op == OP_BETALN || operation.op == OP_GAMMALN || operation.op == OP_DIGAMMA)
        ulp += epsilon_of(operation.to);
    double smallest = operation.to == SUFFICE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    return FUNCTION_ERROR * fmax(ulp, result != 0 || can_be_undone ? smallest : 0);
}

static Shadow shadow_of_selection(Operation operation, const Element *operands) {
    Shadow shadow = operands[operands[0].value.integer ? 1 : 2].shadow;
    if (operands[0].shadow.radius > 0) {
        shadow.is_free = true;
        shadow.radius = scalar_distance(operands[1].value, operands[2].value, operation.to) +
                        fmax(operands[1].shadow.radius, operands[2].shadow.radius);
    }
    return shadow;
}

/* Whether it adds to what a loop carries. Such a loop may be a sum, and so run in any order. */
static bool may_accumulate(const Evaluator *evaluator, const Node *node) {
    if (evaluator->iteration < 0 || (node->op != OP_ADD && node->op != OP_SUB))
        return false;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Node *source = node->operands[i];
        while (op_family(source->op) == FAMILY_SHAPE || op_family(source->op) == FAMILY_INDEXING)
            source = source->operands[0];
        if (source->op == OP_PARAMETER || source->op == OP_GET)
            return true;
    }
    return false;
}

Shadow shadow_of_operation(Evaluator *evaluator, Site site, Operation operation, Scalar result,
                           const Element *operands) {
    if (operation.op == OP_WHERE)
        return shadow_of_selection(operation, operands);
    size_t count = (size_t)op_info(operation.op)->fewest_operands;
    bool is_float = dtype_is_float(operation.to);
    Shadow shadow = {.origin = is_float ? origin_of(evaluator, site, result, operands, count) : 0,
                     .source = source_of(evaluator, operands, count)};
    if (!evaluator->trace->wants_radii)
        return shadow;
    shadow.is_free = is_float && (is_inexact(operation.op) || may_accumulate(evaluator, site.node));
    for (size_t i = 0; i < count; i++)
        shadow.is_free |= operands[i].shadow.is_free;
    if (is_float || shadow.is_free)
        shadow.radius = inherited_radius(operation, result, operands, count);
    if (is_float)
        shadow.radius += own_radius(operation, result.real);
    return shadow;
}

Shadow shadow_of_total(Evaluator *evaluator, Site site, Operation operation, Scalar result,
                       const Element *operands) {
    Shadow total = operands[0].shadow, term = operands[1].shadow;
    Shadow shadow = shadow_of_operation(evaluator, site, operation, result, operands);
    if (site.node->op == OP_SCATTER || has_axis(site.node->number, 0))
        shadow.source = (InputRow){0}; /* it is of many rows */
    if (!evaluator->trace->wants_radii || !dtype_is_float(operation.to))
        return shadow;
    if (operation.op == OP_MINIMUM || operation.op == OP_MAXIMUM) {
        shadow.radius = fmax(total.radius, term.radius);
        return shadow;
    }
    shadow.is_free = true;
    if (operation.op == OP_ADD) {
        double error = operation.to == SUFFICE_F32 ? FLT_EPSILON : SUM_ERROR / BOUND_PER_RADIUS;
        double size = isfinite(operands[1].value.real) ? fabs(operands[1].value.real) : 0;
        shadow.radius = total.radius + term.radius + error * size;
    }
    return shadow;
}

Shadow shadow_of_leaf(Evaluator *evaluator, Site site, Scalar value) {
    bool is_float = node_is_float(site.node);
    Shadow shadow = {.origin = is_float ? origin_of(evaluator, site, value, NULL, 0) : 0};
    const Tensor *array = &site.array->tensor;
    if (site.node->op == OP_INPUT && array->rank > 0)
        shadow.source =
            (InputRow){site.node, site.position / (site.array->count / array->shape[0])};
    return shadow;
}

bool graph_evaluate_bounds(Arena *arena, const Graph *graph, const Tensor *inputs,
                           const suffice_run_options *options, Tensor *outputs, Tensor *bounds) {
    Trace trace = {.wants_radii = true};
    Evaluator *evaluator = evaluator_run(arena, graph, inputs, options, &trace);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        const Value *value = value_of(evaluator, output->node);
        outputs[i] = tensor_copy(arena, &value->tensor, value->tensor.dtype);
        bounds[i] = tensor_allocate(arena, SUFFICE_F64, outputs[i].rank, outputs[i].shape);
        for (int64_t position = 0; position < value->count; position++) {
            Shadow shadow = value_get(value, position).shadow;
            bool is_free = shadow.is_free || output->kind == OUTPUT_GRADIENT;
            ((double *)bounds[i].data)[position] = is_free ? BOUND_PER_RADIUS * shadow.radius : 0;
        }
    }
    arena_destroy(evaluator->arena);
    return !trace.is_sensitive;
}
