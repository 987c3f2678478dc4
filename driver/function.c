#include "driver/function.h"

#include <stdatomic.h>
#include <string.h>
#include <xxhash.h>

#include "driver/arguments.h"
#include "driver/model_programs.h"
#include "driver/specialisation.h"
#include "driver/state.h"
#include "ir/dump.h"
#include "ir/inputs.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

static suffice_function *function_create(Arena *arena) {
    suffice_function *function = NEW(arena, suffice_function);
    function->arena = arena;
    atomic_init(&function->references, 1);
    return function;
}

static void adopt_graph(suffice_function *function, const Graph *graph, const char *name) {
    function->graph = graph;
    function->name = arena_string(function->arena, name);
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!input_is_state(graph->inputs.items[i]))
            PUSH(function->arena, &function->parameters, graph->inputs.items[i]->text);
    function->state = state_of_graph(function->arena, graph);
}

static void adopt_module(suffice_function *function, const Module *module) {
    function->module = module;
    function->name = module_entry_name(module);
    for (size_t i = 0; i < module_parameter_count(module); i++)
        PUSH(function->arena, &function->parameters, module_parameter(module, i));
    function->state = state_of_module(function->arena, module);
}

/* A dump is named after its file. */
static void adopt_dump(suffice_function *function, const suffice_source *given) {
    Arena *arena = function->arena;
    Source *source = NEW(arena, Source);
    source->path = given->path ? arena_string(arena, given->path) : NULL;
    source->text = arena_string(arena, given->text);
    const char *file = given->path ? basename(given->path) : "dump";
    adopt_graph(function, dump_read(arena, source),
                arena_substring(arena, file, strcspn(file, ".")));
}

suffice_error *suffice_function_parse(const suffice_source *source, suffice_function **function) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(function);
    *function = NULL;
    REQUIRE_POINTER(source);
    REQUIRE_POINTER(source->text);
    if ((unsigned)source->kind > SUFFICE_SOURCE_DUMP)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the source is of an unknown kind");

    suffice_function *parsed = function_create(guard_arena(&guard));
    if (source->kind == SUFFICE_SOURCE_DUMP)
        adopt_dump(parsed, source);
    else
        adopt_module(parsed, module_parse(parsed->arena, source));
    guard_keep_arena(&guard);
    *function = parsed;
    return guard_leave(&guard);
}

suffice_function *function_from_module(Arena *arena, const Module *module) {
    suffice_function *function = function_create(arena);
    adopt_module(function, module);
    return function;
}

void suffice_function_free(suffice_function *function) {
    if (!function || atomic_fetch_sub(&function->references, 1) > 1)
        return;
    specialisations_free(function);
    function_free_plans(function);
    arena_destroy(function->arena);
}

static void release_function(void *function) { suffice_function_free(function); }

void function_retain(Arena *arena, suffice_function *function) {
    atomic_fetch_add(&function->references, 1);
    arena_defer(arena, release_function, function);
}

const char *suffice_function_name(const suffice_function *function) {
    return function ? function->name : NULL;
}

size_t suffice_function_parameter_count(const suffice_function *function) {
    return function ? function->parameters.count : 0;
}

const char *suffice_function_parameter(const suffice_function *function, size_t index) {
    return index < suffice_function_parameter_count(function) ? function->parameters.items[index]
                                                              : NULL;
}

void function_fingerprint(Arena *arena, const suffice_function *function, uint64_t fingerprint[2]) {
    if (function->module) {
        module_fingerprint(function->module, fingerprint);
        return;
    }
    Text dump = {.arena = arena};
    dump_write(&dump, function->graph, (DumpStyle){0});
    XXH128_hash_t hash = XXH3_128bits(dump.bytes, dump.length);
    fingerprint[0] = hash.low64;
    fingerprint[1] = hash.high64;
}

Lowered function_lower(Arena *arena, suffice_function *function, const LowerRequest *request) {
    arguments_check(request->arguments, request->argument_count);
    if (function->graph)
        return (Lowered){
            .graph = graph_rewrite(arena, function->graph, rewrite_copy, NULL),
            .input_arguments = arguments_match(arena, function->graph, request->arguments,
                                               request->argument_count),
            .is_baked = NEW_ARRAY(arena, bool, request->argument_count),
        };
    LowerRequest complete = *request;
    if (function->state && !request->state)
        complete.state = state_snapshot(arena, function->state, &complete.state_count);
    return module_lower(arena, function->module, &complete);
}

static bool is_differentiated(const suffice_function *function, const suffice_request *request,
                              size_t index) {
    const char *name = request->arguments[index].name;
    if (!name)
        name = suffice_function_parameter(function, index);
    for (size_t i = 0; name && i < request->gradient_count; i++)
        if (strcmp(request->gradients[i], name) == 0)
            return true;
    return false;
}

/* A Python int is as good a point to differentiate at as a float. */
LowerRequest function_lower_request(Arena *arena, suffice_function *function,
                                    const suffice_request *request) {
    request_check(request);
    size_t count = request->argument_count;
    suffice_argument *arguments = arena_copy(arena, request->arguments, count, sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        if (arguments[i].kind == SUFFICE_ARGUMENT_NUMBER &&
            arguments[i].tensor.dtype == SUFFICE_I64 && is_differentiated(function, request, i))
            arguments[i].tensor = tensor_copy(arena, &arguments[i].tensor, SUFFICE_F64);
    return (LowerRequest){.arguments = arguments, .argument_count = count};
}

const char *const *gradients_missing(Arena *arena, const Graph *graph,
                                     const suffice_request *request, size_t *count) {
    const char **missing = NEW_ARRAY(arena, const char *, request->gradient_count);
    *count = 0;
    for (size_t i = 0; i < request->gradient_count; i++)
        if (graph_output_named(graph, OUTPUT_GRADIENT, request->gradients[i]) < 0)
            missing[(*count)++] = request->gradients[i];
    return missing;
}

static const suffice_argument *state_argument(const LowerRequest *request, const Node *input) {
    for (size_t i = 0; input_is_state(input) && i < request->state_count; i++)
        if (strcmp(request->state[i].name, input->text) == 0 &&
            argument_has_tensor(&request->state[i]))
            return &request->state[i];
    if (input_is_state(input))
        fail(SUFFICE_ERROR_VALUE, input->position,
             "a dump does not hold the value of the state variable '%s': restore it, or give it as "
             "an argument",
             input->text);
    fail(SUFFICE_ERROR_TYPE, NOWHERE, "missing an argument for '%s'", input->text);
}

void function_bind_inputs(Arena *arena, const Graph *graph, const int *input_arguments,
                          const LowerRequest *request, Tensor *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        const suffice_argument *argument = input_arguments[i] >= 0
                                               ? &request->arguments[input_arguments[i]]
                                               : state_argument(request, input);
        inputs[i] = argument_as_input(arena, argument, input);
    }
}
