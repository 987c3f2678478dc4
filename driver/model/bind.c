/* Binding data to a function. */
#include <string.h>
#include <xxhash.h>

#include "driver/arguments.h"
#include "driver/function.h"
#include "driver/labels.h"
#include "driver/model/model.h"
#include "driver/model_programs.h"
#include "ir/inputs.h"
#include "ir/verify.h"
#include "passes/pipeline.h"

/* A function lowered for some data. */
typedef struct {
    Arena *arena;
    const suffice_argument *arguments; /* all named */
    size_t argument_count;
    Arena *lowering; /* holds the call sites that positions point to */
    Lowered lowered;
    const Graph *graph; /* canonical */
    Binding *bindings;
    const char *const *data_names; /* rows that have only types */
    size_t data_count;
} Binder;

/* Checks the request, and gives a copy whose arguments all have names. */
static suffice_request with_names(Arena *arena, const suffice_function *function,
                                  const suffice_request *data) {
    REQUIRE_POINTER(function);
    request_check(data);
    suffice_request named = *data;
    suffice_argument *arguments =
        arena_copy(arena, data->arguments, data->argument_count, sizeof *arguments);
    for (size_t i = 0; i < data->argument_count; i++) {
        if (!arguments[i].name)
            arguments[i].name = suffice_function_parameter(function, i);
        if (!arguments[i].name)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "too many arguments: no parameter takes number %zu",
                 i + 1);
    }
    named.arguments = arguments;
    return named;
}

static void lower(Binder *binder, suffice_function *function) {
    LIST(const char *) arrays = {0};
    bool has_one_row = true;
    for (size_t i = 0; i < binder->argument_count; i++) {
        const suffice_argument *argument = &binder->arguments[i];
        if (argument_has_tensor(argument) && argument->tensor.rank > 0 &&
            argument->tensor.shape[0] == 1)
            PUSH(binder->arena, &arrays, argument->name);
        else if (argument_has_tensor(argument) && argument->tensor.rank > 0)
            has_one_row = false;
    }
    /* Beside longer arrays, one of length 1 broadcasts. Alone, it is the first row of many. */
    LowerRequest request = {binder->arguments, binder->argument_count, .infer_missing = true,
                            .row_names = arrays.items, .row_count = has_one_row ? arrays.count : 0};
    if (binder->data_count > 0) {
        request.row_names = binder->data_names;
        request.row_count = binder->data_count;
    }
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
    binder->graph = separate_find_rows(arena, binder->graph, binder->bindings);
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
    const suffice_argument *arguments = with_names(arena, function, data).arguments;
    Binder binder = {arena, arguments, data->argument_count, .data_names = data_names,
                     .data_count = data_count};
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
    *spans = separate(binder.arena, binder.graph, binder.bindings, true).spans_rows;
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

static void note_constants(Plan *plan, const Binder *binder) {
    bool reads_rows = false;
    for (size_t i = 0; i < plan->sets.count; i++)
        reads_rows |= plan->sets.items[i].is_read;
    for (size_t i = 0; i < binder->argument_count; i++) {
        const suffice_argument *argument = &binder->arguments[i];
        if (argument->kind == SUFFICE_ARGUMENT_TYPE ||
            graph_input_named(plan->separation.rows, argument->name) >= 0)
            continue;
        PUSH(plan->arena, &plan->constants,
             (Constant){arena_string(plan->arena, argument->name),
                        hash_argument(plan->arena, argument)});
        plan->holds_data |=
            !reads_rows && argument_has_tensor(argument) && argument->tensor.rank > 0;
    }
}

static void note_labelled_axes(Plan *plan, const Binder *binder, const LabelMap *map,
                               const Node *node, LabelledAxis labelled) {
    for (labelled.axis = 0; labelled.axis < node_rank(node); labelled.axis++) {
        int input = labels_of_axis(map, node, labelled.axis);
        if (input >= 0)
            input = graph_input_named(plan->separation.rows,
                                      binder->lowered.graph->inputs.items[input]->text);
        labelled.input = (size_t)input;
        if (input >= 0)
            PUSH(plan->arena, &plan->labelled_axes, labelled);
    }
}

static void note_label_pairs(Plan *plan, const Graph *graph, LabelPairs pairs) {
    for (size_t i = 0; i < pairs.count; i++) {
        const Node *const *inputs = graph->inputs.items;
        int first = graph_input_named(plan->separation.rows, inputs[pairs.items[i].first]->text);
        int second = graph_input_named(plan->separation.rows, inputs[pairs.items[i].second]->text);
        if (first >= 0 && second >= 0)
            PUSH(plan->arena, &plan->label_pairs, (LabelPair){(size_t)first, (size_t)second});
    }
}

static void trace_labels(Plan *plan, const Binder *binder) {
    const Graph *graph = binder->lowered.graph;
    bool *is_labelled = NEW_ARRAY(binder->arena, bool, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        is_labelled[i] = binder->bindings[i].value &&
                         binder->arguments[binder->lowered.input_arguments[i]].labels;
    const LabelMap *map = labels_trace(binder->arena, graph, is_labelled);
    note_label_pairs(plan, graph, labels_pairs(binder->arena, map));
    for (size_t i = 0, parameter = 0; i < graph->inputs.count; i++)
        if (binder->bindings[i].kind == BOUND_NOT)
            note_labelled_axes(plan, binder, map, graph->inputs.items[i],
                               (LabelledAxis){.index = parameter++});
    for (size_t i = 0, result = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].kind == OUTPUT_RESULT)
            note_labelled_axes(plan, binder, map, graph->outputs.items[i].node,
                               (LabelledAxis){.is_result = true, .index = result++});
}

suffice_labels labels_of(const suffice_argument *argument) {
    for (int64_t i = 1; argument->labels && i < argument->label_count; i++)
        if (strcmp(argument->labels[i - 1], argument->labels[i]) >= 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "the labels of '%s' are not distinct and sorted",
                 argument->name);
    return (suffice_labels){argument->labels, argument->labels ? argument->label_count : 0};
}

static Plan *make_plan(Arena *arena, suffice_function *function, const suffice_request *data,
                       const char *const *data_names, size_t count, bool may_presume) {
    Plan *plan = plan_create(arena);
    Binder binder = binder_start(arena_create(arena), function, data, data_names, count);
    arena_move(binder.lowering, plan->arena);
    plan->name = arena_string(plan->arena, suffice_function_name(function));
    plan->fingerprint = function_fingerprint_text(plan->arena, function);
    plan->canonical = separate_fix_constants(plan->arena, binder.graph, binder.bindings);
    plan->separation = separate(plan->arena, binder.graph, binder.bindings, may_presume);
    plan_complete(plan);
    note_constants(plan, &binder);
    trace_labels(plan, &binder);
    arena_destroy(binder.arena);
    return plan;
}

Plan *plan_from_types(Arena *arena, suffice_function *function, const suffice_request *types,
                      const char *const *data_names, size_t count) {
    Plan *plan = make_plan(arena, function, types, data_names, count, true);
    function_retain(arena, function);
    return plan;
}

/* All that lowering may depend on, but for the values and the numbers of rows. */
static const char *signature_of(Arena *arena, const suffice_request *data) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < data->argument_count; i++) {
        const suffice_argument *argument = &data->arguments[i];
        text_printf(&text, "%s %d %d ", argument->name, (int)argument->kind, argument->is_list);
        if (argument->kind == SUFFICE_ARGUMENT_TYPE)
            text_printf(&text, "%s", argument->text);
        if (argument_has_tensor(argument)) {
            Tensor type = argument->tensor;
            type.shape[0] = type.shape[0] < 2 ? type.shape[0] : 2;
            text_printf(&text, "%s %lld", tensor_type_name(arena, &type),
                        argument->labels ? (long long)argument->label_count : -1);
        }
        text_printf(&text, "\n");
    }
    return text_string(&text);
}

const suffice_argument *argument_named(const suffice_request *request, const char *name) {
    for (size_t i = 0; i < request->argument_count; i++)
        if (strcmp(request->arguments[i].name, name) == 0)
            return &request->arguments[i];
    return NULL;
}

static bool plan_serves(Arena *arena, const Plan *plan, const suffice_request *data) {
    for (size_t i = 0; i < plan->sets.count; i++) {
        const RowSet *set = &plan->sets.items[i];
        int64_t rows = -1;
        for (size_t k = 0; k < set->inputs.count; k++) {
            int64_t own = argument_named(data, plan_rows(plan)->items[set->inputs.items[k]]->text)
                              ->tensor.shape[0];
            if (rows >= 0 && own != rows)
                return false;
            rows = own;
        }
    }
    for (size_t i = 0; i < plan->constants.count; i++) {
        const Constant *constant = &plan->constants.items[i];
        if (strcmp(constant->hash, hash_argument(arena, argument_named(data, constant->name))) != 0)
            return false;
    }
    return true;
}

/* A function keeps its first few plans, so that binding it again compiles nothing. */
static Plan *find_plan(Arena *arena, Arena *scratch, suffice_function *function,
                       const suffice_request *data) {
    enum { MOST_KEPT = 16 };
    const char *signature = signature_of(scratch, data);
    size_t kept = 0;
    for (Plan *plan = function->plans; plan; plan = plan->next, kept++)
        if (strcmp(plan->signature, signature) == 0 && plan_serves(scratch, plan, data))
            return plan;
    Plan *plan = make_plan(arena, function, data, NULL, 0, true);
    if (kept >= MOST_KEPT || plan->holds_data)
        return plan;
    plan->signature = arena_string(plan->arena, signature);
    arena_move(plan->arena, NULL);
    plan->next = function->plans;
    while (!atomic_compare_exchange_weak(&function->plans, &plan->next, plan))
        continue;
    return plan;
}

void function_free_plans(suffice_function *function) {
    for (Plan *plan = function->plans, *next; plan; plan = next) {
        next = plan->next;
        arena_destroy(plan->arena);
    }
}

static void add_first_rows(Arena *scratch, suffice_model *model, const suffice_request *data) {
    const Nodes *inputs = plan_rows(model->plan);
    Tensor *rows = NEW_ARRAY(scratch, Tensor, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        const suffice_argument *argument = argument_named(data, inputs->items[i]->text);
        suffice_labels labels = labels_of(argument);
        if (labels.items)
            model->labels[i] = labels_union(model->label_storage, labels, (suffice_labels){0});
        rows[i] = rows_for(scratch, inputs->items[i], argument);
    }
    arena_destroy(model->summary.arena);
    model->summary = summary_of_rows(model->arena, model->plan, rows, &data->options);
    model_refresh(model);
}

suffice_error *suffice_bind(suffice_function *function, const suffice_request *data,
                            suffice_model **model) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(model);
    *model = NULL;
    Arena *arena = guard_arena(&guard), *scratch = arena_create(arena);
    suffice_request named = with_names(scratch, function, data);
    function_retain(arena, function);
    suffice_model *made = model_create(arena, find_plan(arena, scratch, function, &named));
    add_first_rows(scratch, made, &named);
    /* The rows are still at hand, so a term whose presumption they break can be left over. */
    if (made->has_odd_rows && made->plan->separation.presumes) {
        arena_destroy(made->summary.arena);
        made = model_create(arena, make_plan(arena, function, &named, NULL, 0, false));
        add_first_rows(scratch, made, &named);
    }
    arena_destroy(scratch);
    guard_keep_arena(&guard);
    *model = made;
    return guard_leave(&guard);
}
