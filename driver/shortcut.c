#include "driver/shortcut.h"

#include "driver/arguments.h"
#include "driver/specialisation.h"
#include "ir/verify.h"

enum { MOST_TENSORS = 24 };

typedef struct {
    int argument; /* -1 for a fixed input */
    bool is_cast; /* from i64 to f64 */
} Feed;

struct suffice_shortcut {
    Arena *arena;
    const Code *code;
    size_t input_count, output_count;
    Feed feeds[MOST_TENSORS];
    Tensor fixed[MOST_TENSORS];
};

static bool is_plain_scalar(const suffice_argument *argument) {
    const Tensor *tensor = &argument->tensor;
    return argument_has_tensor(argument) && tensor->rank == 0 && !argument->labels &&
           (tensor->dtype == SUFFICE_F64 || tensor->dtype == SUFFICE_I64);
}

/* A call that fails is made again in the usual way, so it must leave no trace. */
static bool is_repeatable_on_scalars(const Graph *graph) {
    if (graph->inputs.count > MOST_TENSORS || graph->outputs.count > MOST_TENSORS ||
        graph_find(graph, HOLDS_PRINTS))
        return false;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Node *node = graph->outputs.items[i].node;
        if (!type_equal(node->type, scalar_type(SUFFICE_F64)) || node_is_buffer(node))
            return false;
    }
    return true;
}

suffice_shortcut *shortcut_create(Arena *arena, const Program *program, const Tensor *inputs,
                                  const int *input_arguments, const suffice_request *request) {
    const Graph *graph = program_graph(program);
    if (!program_code(program) || !is_repeatable_on_scalars(graph))
        return NULL;
    for (size_t i = 0; i < request->argument_count; i++)
        if (!is_plain_scalar(&request->arguments[i]))
            return NULL;
    suffice_shortcut *shortcut = NEW(arena, suffice_shortcut);
    *shortcut = (suffice_shortcut){arena, program_code(program), graph->inputs.count,
                                   .output_count = graph->outputs.count};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        int argument = input_arguments[i];
        bool is_cast =
            argument >= 0 && request->arguments[argument].tensor.dtype != inputs[i].dtype;
        if (is_cast && inputs[i].dtype != SUFFICE_F64)
            return NULL;
        shortcut->feeds[i] = (Feed){argument, is_cast};
        shortcut->fixed[i] = inputs[i];
    }
    return shortcut;
}

suffice_error *suffice_function_shortcut(suffice_function *function, const suffice_request *request,
                                         suffice_shortcut **shortcut) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(shortcut);
    *shortcut = NULL;
    REQUIRE_POINTER(function);
    request_check(request);
    if (function->state)
        return guard_leave(&guard);
    Arena *arena = guard_arena(&guard);
    Inputs inputs;
    const Specialisation *code = specialise(arena, function, request, &inputs);
    function_retain(arena, function);
    if (code->is_direct && !code->has_baked_values)
        *shortcut =
            shortcut_create(arena, code->program, inputs.tensors, code->input_arguments, request);
    if (*shortcut)
        guard_keep_arena(&guard);
    return guard_leave(&guard);
}

/* Of a scalar's tensor, compiled code reads only the address. */
bool suffice_shortcut_run(const suffice_shortcut *shortcut, const suffice_scalar *arguments,
                          double *results, const suffice_run_options *options) {
    if (!shortcut || !arguments || !results)
        return false;
    Tensor inputs[MOST_TENSORS], outputs[MOST_TENSORS];
    suffice_scalar values[MOST_TENSORS];
    for (size_t i = 0; i < shortcut->input_count; i++) {
        Feed feed = shortcut->feeds[i];
        if (feed.argument < 0) {
            inputs[i] = shortcut->fixed[i];
            continue;
        }
        values[i] = arguments[feed.argument];
        if (feed.is_cast)
            values[i].real = (double)values[i].integer;
        inputs[i].data = &values[i];
    }
    for (size_t i = 0; i < shortcut->output_count; i++)
        outputs[i].data = &results[i];
    return code_try(shortcut->code, inputs, options, outputs);
}

void suffice_shortcut_free(suffice_shortcut *shortcut) {
    if (shortcut)
        arena_destroy(shortcut->arena);
}
