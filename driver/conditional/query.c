#include "driver/conditional/query.h"

#include <math.h>
#include <string.h>

#include "driver/arguments.h"
#include "ir/verify.h"

typedef struct {
    suffice_conditional conditional;
    Arena *arena;
} Owned;

void query_refuse(const Query *query, const Node *place, const char *why) {
    fail(SUFFICE_ERROR_VALUE, place ? place->position : NOWHERE,
         "the conditional of '%s' %s. Its statistics are: %s", query->name, why,
         statistics_in_words(query->arena, &query->variable->dependence, query->name));
}

double *query_give(Query *query, const char *family, const char *name, int64_t extent) {
    Tensor like = query->point;
    if (extent > 0)
        like.shape[like.rank++] = extent;
    suffice_conditional *result = query->result;
    result->family = family;
    suffice_family_parameter *given = &result->parameters[result->parameter_count++];
    *given = (suffice_family_parameter){
        name, .value = tensor_allocate(query->arena, SUFFICE_F64, like.rank, like.shape)};
    for (int axis = 0; axis < query->point.rank; axis++)
        given->labels[axis] = query->labels[axis];
    return given->value.data;
}

void query_set(Query *query, int64_t element, double value) {
    ((double *)query->point.data)[element] =
        query->slopes ? query->locs[element] + (value / query->slopes[element]) : value;
}

void query_fill(Query *query, double value) {
    for (int64_t i = 0; i < query->size; i++)
        query_set(query, i, value);
}

/* An assert, a raise or an index out of bounds marks the edge of the support. */
static bool is_refused(Query *query, suffice_error *error) {
    if (!error)
        return false;
    query->refusal = error->kind;
    bool is_edge = error->kind == SUFFICE_ERROR_ASSERTION || error->kind == SUFFICE_ERROR_INDEX ||
                   (error->kind == SUFFICE_ERROR_VALUE && !error_is_cannot(error));
    if (!is_edge)
        fail_with(error);
    arena_destroy(query->latest);
    query->latest = arena_create(query->arena);
    query->complaint = arena_string(query->latest, error->message);
    suffice_error_free(error);
    return true;
}

static double probe(Query *query, double *gradient) {
    suffice_request request = query->request;
    request.gradients = &query->name;
    request.gradient_count = gradient != NULL;
    suffice_results *results;
    query->refusal = SUFFICE_ERROR_INTERNAL;
    if (is_refused(query, suffice_model_call(query->model, &request, &results)))
        return NAN;
    double value = NAN;
    Tensor place = suffice_tensor_view(&value, SUFFICE_F64, 0, NULL);
    tensor_assign(&place, suffice_results_output(results, 0));
    place = query->point;
    place.data = gradient;
    if (gradient)
        tensor_assign(&place, suffice_results_gradient(results, 0));
    suffice_results_free(results);
    return value;
}

double query_value(Query *query) { return probe(query, NULL); }

bool query_allows(Query *query, double value) {
    query_fill(query, value);
    return isfinite(query_value(query));
}

double *query_gradient(Query *query) {
    double *gradient = NEW_ARRAY(query->arena, double, (size_t)query->size);
    bool is_finite = isfinite(probe(query, gradient));
    for (int64_t i = 0; i < query->size; i++)
        is_finite &= isfinite(gradient[i]) != 0;
    return is_finite ? gradient : NULL;
}

const Tensor *query_input(const Query *query, const Node *input) {
    int held = graph_input_named(query->model->plan->separation.evaluate, input->text);
    if (is_held_input(input))
        return &query->model->inputs[held];
    const suffice_argument *argument = argument_named(&query->request, input->text);
    if (!argument)
        return NULL;
    Tensor value = parameter_value(query->arena, argument, input);
    return arena_copy(query->arena, &value, 1, sizeof value);
}

static suffice_error *run_terms(Query *query, const Tensor *inputs, Tensor *outputs) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    program_run(query->arena, query->variable->by_element, inputs, &query->request.options,
                outputs);
    return guard_leave(&guard);
}

const double *query_terms(Query *query) {
    const Graph *graph = program_graph(query->variable->by_element);
    Tensor *inputs = NEW_ARRAY(query->arena, Tensor, graph->inputs.count);
    Tensor *outputs = NEW_ARRAY(query->arena, Tensor, graph->outputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        inputs[i] =
            strcmp(input->text, WEIGHTS_INPUT) == 0 ? query->point : *query_input(query, input);
    }
    query->refusal = SUFFICE_ERROR_INTERNAL;
    if (is_refused(query, run_terms(query, inputs, outputs)))
        return NULL;
    const double *terms = outputs[graph->outputs.count - 1].data;
    bool is_explained = isfinite(scalar_load(outputs[0].data, outputs[0].dtype).real);
    for (int64_t i = 0; i < query->size; i++)
        is_explained |= !isfinite(terms[i]);
    return is_explained ? terms : NULL;
}

static const Variable *known_variable(const Plan *plan, const Node *input) {
    const Variable *variable = plan->variables;
    while (variable && variable->input != input)
        variable = variable->next;
    return variable;
}

static const Variable *find_variable(Arena *arena, Plan *plan, const Node *input) {
    if (known_variable(plan, input))
        return known_variable(plan, input);
    int place = plan->canonical ? graph_input_named(plan->canonical, input->text) : -1;
    if (place < 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "these statistics were saved without their function's graph");
    Arena *holder = lock_hold(arena, plan->lock), *home = arena_create(holder);
    Variable *variable = NEW(home, Variable);
    *variable = (Variable){
        input, dependence_on(holder, plan->canonical, plan->canonical->inputs.items[place]),
        .next = plan->variables};
    if (variable->dependence.is_whole && node_rank(input) == 1) {
        const Graph *graph = evaluate_specialised(holder, plan->separation.evaluate, true, 0);
        graph = graph_by_element(holder, graph,
                                 graph->inputs.items[graph_input_named(graph, input->text)]);
        if (graph)
            variable->by_element = program_compile(home, graph, (const char *[]){WEIGHTS_INPUT}, 1);
    }
    if (variable->dependence.coordinate)
        variable->coordinate = coordinate_graph(home, plan, variable->dependence.coordinate);
    arena_move(home, plan->arena);
    plan->variables = variable;
    arena_destroy(holder);
    return variable;
}

/* From the variable's type, another input of the same size, or its labels; or else -1. */
static int64_t extent_of(const Query *query, size_t parameter, const Node *input, int axis) {
    const Node *extent = node_extent(input, axis);
    if (extent->op == OP_CONST)
        return extent->number;
    const Nodes *inputs = &query->model->plan->separation.evaluate->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        for (int k = 0; k < node_rank(inputs->items[i]); k++)
            if (node_extent(inputs->items[i], k) == extent && query_input(query, inputs->items[i]))
                return query_input(query, inputs->items[i])->shape[k];
    suffice_labels labels = suffice_model_parameter_labels(query->model, parameter, axis);
    if (!labels.items)
        fail(SUFFICE_ERROR_TYPE, NOWHERE,
             "the shape of '%s' is open: give its type when binding, or any value of that shape",
             query->name);
    return labels.count;
}

static void start_query(Query *query, const suffice_request *others) {
    Arena *arena = query->arena;
    Plan *plan = query->model->plan;
    const Node *result = plan->separation.evaluate->outputs.items[0].node;
    if (plan->separation.evaluate->outputs.count != 1 || !node_is_scalar(result) ||
        !node_is_float(result))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' must give one number, its log-density", plan->name);
    for (size_t i = 0; i < others->argument_count; i++)
        if (!others->arguments[i].name)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "a conditional takes the other parameters by name");
    size_t parameter = parameter_named(arena, query->model, query->name);
    const Node *input = plan->separation.evaluate->inputs.items[plan->parameters.items[parameter]];
    query->variable = find_variable(arena, plan, input);
    query->request =
        (suffice_request){others->arguments, others->argument_count, .options = others->options};
    query->request.options.allocate = NULL;
    int64_t shape[MAX_RANK];
    suffice_labels *labels = NEW_ARRAY(arena, suffice_labels, MAX_RANK);
    for (int axis = 0; axis < node_rank(input); axis++) {
        shape[axis] = extent_of(query, parameter, input, axis);
        labels[axis] = parameter_labels_copy(arena, query->model, parameter, axis, shape[axis]);
    }
    query->labels = labels;
    query->point = tensor_allocate(arena, SUFFICE_F64, node_rank(input), shape);
    query->size = suffice_tensor_count(&query->point);

    suffice_argument *arguments = NEW_ARRAY(arena, suffice_argument, others->argument_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < others->argument_count; i++)
        if (strcmp(others->arguments[i].name, query->name) != 0)
            arguments[count++] = others->arguments[i];
    arguments[count++] = (suffice_argument){
        .name = query->name, .kind = SUFFICE_ARGUMENT_LOOSE, .tensor = query->point};
    query->request.arguments = arguments;
    query->request.argument_count = count;
    for (size_t i = 0; i < plan->parameters.count; i++)
        if (!argument_named(&query->request, suffice_model_parameter(query->model, i)))
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "missing an argument for '%s'",
                 suffice_model_parameter(query->model, i));
    if (query->size == 0 || query->point.rank == MAX_RANK)
        query_refuse(query, NULL, "has no elements, or too many axes");
}

suffice_error *suffice_model_conditional(suffice_model *model, const char *variable,
                                         const suffice_request *others,
                                         suffice_conditional **conditional) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(conditional);
    *conditional = NULL;
    REQUIRE_POINTER(variable);
    model_require_usable(model);
    request_check(others);
    Owned *owned = NEW(guard_arena(&guard), Owned);
    owned->arena = guard_arena(&guard);
    Query query = {owned->arena, model, variable, .result = &owned->conditional};
    start_query(&query, others);
    (query.variable->dependence.is_whole ? find_discrete : find_continuous)(&query);
    guard_keep_arena(&guard);
    *conditional = &owned->conditional;
    return guard_leave(&guard);
}

void suffice_conditional_free(suffice_conditional *conditional) {
    if (conditional)
        arena_destroy(((Owned *)conditional)->arena);
}
