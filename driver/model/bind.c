/* Binding data to a function. */
#include <string.h>
#include <xxhash.h>

#include "driver/arguments.h"
#include "driver/function.h"
#include "driver/labels.h"
#include "driver/model/model.h"
#include "ir/inputs.h"
#include "ir/verify.h"
#include "passes/pipeline.h"

/* A function lowered for some data. */
typedef struct {
    Arena *arena;
    suffice_argument *arguments; /* all named */
    size_t argument_count;
    Arena *lowering; /* holds the call sites that positions point to */
    Lowered lowered;
    const Graph *graph; /* canonical */
    Binding *bindings;
    const char *const *data_names; /* rows that have only types */
    size_t data_count;
} Binder;

static void lower(Binder *binder, suffice_function *function) {
    LIST(const char *) arrays = {0};
    bool has_one_row = true;
    for (size_t i = 0; i < binder->argument_count; i++) {
        suffice_argument *argument = &binder->arguments[i];
        if (!argument->name)
            argument->name = suffice_function_parameter(function, i);
        if (!argument->name)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "too many arguments: no parameter takes number %zu",
                 i + 1);
        if (argument_has_tensor(argument) && argument->tensor.rank > 0 &&
            argument->tensor.shape[0] == 1)
            PUSH(binder->arena, &arrays, argument->name);
        else if (argument_has_tensor(argument) && argument->tensor.rank > 0)
            has_one_row = false;
    }
    /* Beside longer arrays, one of length 1 broadcasts. Alone, it is the first row of many. */
    LowerRequest request = {binder->arguments, binder->argument_count, .infer_missing = true,
                            .row_names = arrays.items, .row_count = has_one_row ? arrays.count : 0};
    binder->lowering = arena_create(binder->arena);
    binder->lowered = function_lower(binder->lowering, function, &request);
}

void bind_names(const Graph *graph, Binding *bindings, const char *const *names, size_t count) {
    names_check(names, count, "data");
    for (size_t i = 0; i < count; i++) {
        int input = graph_input_named(graph, names[i]);
        if (input < 0)
            fail(SUFFICE_ERROR_NAME, NOWHERE, "there is no argument '%s' to take as data",
                 names[i]);
        bindings[input].kind = BOUND_ROWS;
    }
}

static void find_bindings(Binder *binder) {
    Arena *arena = binder->arena;
    const Nodes *inputs = &binder->graph->inputs;
    binder->bindings = NEW_ARRAY(arena, Binding, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        const Node *input = inputs->items[i];
        if (input->number & INPUT_STATE)
            fail(SUFFICE_ERROR_UNSUPPORTED, input->position,
                 "a function with a state variable, here '%s', cannot be bound to data",
                 input->text);
        int index = binder->lowered.input_arguments[i];
        if (index < 0 || !argument_has_tensor(&binder->arguments[index]))
            continue;
        Node any_layout = *input;
        any_layout.number = INPUT_STRIDED;
        Tensor value = argument_as_input(arena, &binder->arguments[index], &any_layout);
        binder->bindings[i] =
            (Binding){binder->lowered.is_baked[index] ? BOUND_CONSTANT : BOUND_ROWS,
                      arena_copy(arena, &value, 1, sizeof value)};
    }
    for (size_t i = 0; i < inputs->count && binder->data_count; i++)
        if (binder->bindings[i].value)
            binder->bindings[i].kind = BOUND_CONSTANT;
    bind_names(binder->graph, binder->bindings, binder->data_names, binder->data_count);
    separate_find_constants(arena, binder->graph, binder->bindings);
}

void require_fit(Arena *arena, const Nodes *inputs, const Tensor *values) {
    Graph any_layout = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        Node *input = arena_copy(arena, inputs->items[i], 1, sizeof(Node));
        input->number = INPUT_STRIDED;
        PUSH(arena, &any_layout.inputs, input);
    }
    inputs_require(arena, &any_layout, values);
}

static void require_bound_fit(const Binder *binder) {
    Nodes inputs = {0};
    LIST(Tensor) values = {0};
    for (size_t i = 0; i < binder->graph->inputs.count; i++) {
        if (!binder->bindings[i].value)
            continue;
        PUSH(binder->arena, &inputs, binder->graph->inputs.items[i]);
        PUSH(binder->arena, &values, *binder->bindings[i].value);
    }
    require_fit(binder->arena, &inputs, values.items);
}

static Binder binder_start(Arena *arena, suffice_function *function, const suffice_request *data,
                           const char *const *data_names, size_t data_count) {
    REQUIRE_POINTER(function);
    request_check(data);
    Binder binder = {
        arena, arena_copy(arena, data->arguments, data->argument_count, sizeof(suffice_argument)),
        .argument_count = data->argument_count, .data_names = data_names, .data_count = data_count};
    lower(&binder, function);
    binder.graph = pipeline_run(&(Pipeline){.arena = arena}, binder.lowered.graph, STAGE_PREPARE,
                                STAGE_CANONICAL);
    find_bindings(&binder);
    require_bound_fit(&binder);
    return binder;
}

suffice_error *suffice_spans_rows(suffice_function *function, const suffice_request *data,
                                  bool *spans) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(spans);
    Binder binder = binder_start(guard_arena(&guard), function, data, NULL, 0);
    *spans = separate(binder.arena, binder.graph, binder.bindings).spans_rows;
    return guard_leave(&guard);
}

const char *hash_argument(Arena *arena, const suffice_argument *argument) {
    Text bytes = {.arena = arena_create(arena)};
    text_printf(&bytes, "%s", argument->kind == SUFFICE_ARGUMENT_STRING ? argument->text : "");
    if (argument_has_tensor(argument)) {
        Tensor values = tensor_copy(bytes.arena, &argument->tensor, SUFFICE_F64);
        text_printf(&bytes, "%s", tensor_type_name(bytes.arena, &values));
        text_append(&bytes, values.data, tensor_bytes(SUFFICE_F64, values.rank, values.shape));
    }
    XXH128_hash_t hash = XXH3_128bits(bytes.bytes, bytes.length);
    arena_destroy(bytes.arena);
    return hash_text(arena, hash.high64, hash.low64);
}

static void note_constants(suffice_model *model, const Binder *binder) {
    Plan *plan = &model->plan;
    for (size_t i = 0; i < binder->argument_count; i++) {
        const suffice_argument *argument = &binder->arguments[i];
        if (argument->kind == SUFFICE_ARGUMENT_TYPE ||
            graph_input_named(plan->separation.rows, argument->name) >= 0)
            continue;
        PUSH(model->arena, &plan->constants,
             (Constant){arena_string(model->arena, argument->name),
                        hash_argument(model->arena, argument)});
        plan->holds_data |= plan_rows(plan)->count == 0 && argument_has_tensor(argument) &&
                            argument->tensor.rank > 0;
    }
}

static void note_labelled_axes(suffice_model *model, const Binder *binder, const LabelMap *map,
                               const Node *node, LabelledAxis labelled) {
    for (labelled.axis = 0; labelled.axis < node_rank(node); labelled.axis++) {
        int input = labels_of_axis(map, node, labelled.axis);
        if (input >= 0)
            input = graph_input_named(model->plan.separation.rows,
                                      binder->lowered.graph->inputs.items[input]->text);
        labelled.input = (size_t)input;
        if (input >= 0)
            PUSH(model->arena, &model->plan.labelled_axes, labelled);
    }
}

static void trace_labels(suffice_model *model, const Binder *binder) {
    const Graph *graph = binder->lowered.graph;
    bool *is_labelled = NEW_ARRAY(binder->arena, bool, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        is_labelled[i] = binder->bindings[i].value &&
                         binder->arguments[binder->lowered.input_arguments[i]].labels;
    const LabelMap *map = labels_trace(binder->arena, graph, is_labelled);
    for (size_t i = 0, parameter = 0; i < graph->inputs.count; i++)
        if (binder->bindings[i].kind == BOUND_NOT)
            note_labelled_axes(model, binder, map, graph->inputs.items[i],
                               (LabelledAxis){.index = parameter++});
    for (size_t i = 0, result = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].kind == OUTPUT_RESULT)
            note_labelled_axes(model, binder, map, graph->outputs.items[i].node,
                               (LabelledAxis){.is_result = true, .index = result++});
}

suffice_labels labels_of(const suffice_argument *argument) {
    for (int64_t i = 1; argument->labels && i < argument->label_count; i++)
        if (strcmp(argument->labels[i - 1], argument->labels[i]) >= 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "the labels of '%s' are not distinct and sorted",
                 argument->name);
    return (suffice_labels){argument->labels, argument->labels ? argument->label_count : 0};
}

static void add_first_rows(suffice_model *model, const Binder *binder,
                           const suffice_run_options *options) {
    Tensor *rows = NEW_ARRAY(binder->arena, Tensor, plan_rows(&model->plan)->count);
    for (size_t i = 0, next = 0; i < binder->graph->inputs.count; i++) {
        if (binder->bindings[i].kind != BOUND_ROWS)
            continue;
        suffice_labels labels = labels_of(&binder->arguments[binder->lowered.input_arguments[i]]);
        if (labels.items)
            model->labels[next] = labels_union(model->label_storage, labels, (suffice_labels){0});
        rows[next++] = *binder->bindings[i].value;
    }
    arena_destroy(model->summary.arena);
    model->summary = summary_of_rows(model->arena, &model->plan, rows, options);
}

static void make_plan(suffice_model *model, suffice_function *function, const Binder *binder) {
    function_retain(model->arena, function);
    arena_move(binder->lowering, model->arena);
    model->plan.name = arena_string(model->arena, suffice_function_name(function));
    model->plan.fingerprint = function_fingerprint_text(model->arena, function);
    model->plan.separation = separate(model->arena, binder->graph, binder->bindings);
    note_constants(model, binder);
    trace_labels(model, binder);
    model_start(model);
}

void model_bind_types(suffice_model *model, suffice_function *function,
                      const suffice_request *types, const char *const *data_names, size_t count) {
    Binder binder = binder_start(arena_create(model->arena), function, types, data_names, count);
    make_plan(model, function, &binder);
    arena_destroy(binder.arena);
}

suffice_error *suffice_bind(suffice_function *function, const suffice_request *data,
                            suffice_model **model) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(model);
    *model = NULL;
    suffice_model *made = model_create(guard_arena(&guard));
    Binder binder = binder_start(arena_create(made->arena), function, data, NULL, 0);
    make_plan(made, function, &binder);
    add_first_rows(made, &binder, &data->options);
    model_refresh(made);
    arena_destroy(binder.arena);
    guard_keep_arena(&guard);
    *model = made;
    return guard_leave(&guard);
}
