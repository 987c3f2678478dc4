#include "driver/state.h"

#include <pthread.h>
#include <string.h>

#include "driver/arguments.h"
#include "driver/lock.h"
#include "driver/results.h"
#include "io/safetensors.h"
#include "ir/inputs.h"
#include "ir/types.h"

#define FORMAT_KEY "suffice.state"
#define FORMAT_VERSION "1"
/* The metadata has these before each variable's name. */
#define INITIAL_KEY "initial:"
#define NUMBER_KEY "number:"

typedef struct {
    Arena *home; /* NULL while the value is the initial one */
    /* The type at the start. A program can change it, as `total = 0` then `total += 0.5` does. */
    const char *initial_type;
    const Node *input; /* for a graph, which alone knows the type until there is a value */
} Variable;

struct State {
    Arena *arena;
    pthread_mutex_t lock;
    LIST(suffice_argument) values;
    LIST(Variable) variables;
};

static State *add_variable(Arena *arena, State *state, suffice_argument value, Variable variable) {
    if (!state) {
        state = NEW(arena, State);
        state->arena = arena;
        state->lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    }
    PUSH(arena, &state->values, value);
    PUSH(arena, &state->variables, variable);
    return state;
}

State *state_of_module(Arena *arena, const Module *module) {
    State *state = NULL;
    for (size_t i = 0; i < module_state_count(module); i++) {
        suffice_argument value = module_state_initial(arena, module, i);
        Variable variable = {.initial_type = tensor_type_name(arena, &value.tensor)};
        state = add_variable(arena, state, value, variable);
    }
    return state;
}

State *state_of_graph(Arena *arena, const Graph *graph) {
    State *state = NULL;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        suffice_argument value = {.name = input->text, .kind = SUFFICE_ARGUMENT_NONE};
        if (input_is_state(input))
            state = add_variable(arena, state, value,
                                 (Variable){NULL, type_name(arena, input->type), input});
    }
    return state;
}

int state_find(const State *state, const char *name) {
    for (size_t i = 0; state && i < state->values.count; i++)
        if (strcmp(state->values.items[i].name, name) == 0)
            return (int)i;
    return -1;
}

Arena *state_lock(Arena *parent, State *state) {
    Arena *holder = lock_hold(parent, &state->lock);
    if (!holder)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "a function with state cannot be used from inside one of its own calls");
    return holder;
}

const suffice_argument *state_values(const State *state, size_t *count) {
    *count = state->values.count;
    return state->values.items;
}

void state_replace(State *state, size_t index, Arena *home, const Tensor *value, bool is_weak) {
    Variable *variable = &state->variables.items[index];
    arena_destroy(variable->home);
    arena_move(home, state->arena);
    variable->home = home;
    state->values.items[index].tensor = *value;
    state->values.items[index].kind = is_weak ? SUFFICE_ARGUMENT_NUMBER : SUFFICE_ARGUMENT_TENSOR;
}

const suffice_argument *state_snapshot(Arena *arena, State *state, size_t *count) {
    Arena *lock = state_lock(arena, state);
    *count = state->values.count;
    suffice_argument *values = arena_copy(arena, state->values.items, *count, sizeof *values);
    for (size_t i = 0; i < *count; i++)
        if (argument_has_tensor(&values[i]))
            values[i].tensor = tensor_copy(arena, &values[i].tensor, values[i].tensor.dtype);
    arena_destroy(lock);
    return values;
}

size_t suffice_state_count(const suffice_function *function) {
    return function && function->state ? function->state->values.count : 0;
}

const char *suffice_state_name(const suffice_function *function, size_t index) {
    return index < suffice_state_count(function) ? function->state->values.items[index].name : NULL;
}

/* Also takes the lock, for as long as the arena lives. */
static size_t open_variable(Arena *arena, const suffice_function *function, const char *name) {
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(name);
    int index = state_find(function->state, name);
    if (index < 0)
        fail(SUFFICE_ERROR_NAME, NOWHERE, "%s has no state variable '%s'", function->name, name);
    state_lock(arena, function->state);
    return (size_t)index;
}

static const Tensor *present_value(const suffice_argument *value) {
    if (!argument_has_tensor(value))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the state variable '%s' has no value yet", value->name);
    return &value->tensor;
}

suffice_error *suffice_state_get(suffice_function *function, const char *name,
                                 suffice_results **value) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(value);
    *value = NULL;
    Arena *scratch = arena_create(guard_arena(&guard));
    size_t index = open_variable(scratch, function, name);
    const Tensor *present = present_value(&function->state->values.items[index]);
    suffice_results *results = results_create(&guard, 1, 0);
    results->tensors[0] = tensor_copy(results->arena, present, present->dtype);
    arena_destroy(scratch);
    return results_return(&guard, results, value);
}

static const char *present_type(Arena *arena, const State *state, size_t index) {
    const suffice_argument *value = &state->values.items[index];
    return argument_has_tensor(value) ? tensor_type_name(arena, &value->tensor)
                                      : state->variables.items[index].initial_type;
}

/* Whether the variable has had the tensor's type: now, or at the start. */
static bool type_suits(Arena *arena, const State *state, size_t index, const Tensor *tensor) {
    const Variable *variable = &state->variables.items[index];
    if (variable->input)
        return tensor->dtype == variable->input->type.dtype &&
               tensor->rank == node_rank(variable->input);
    const char *type = tensor_type_name(arena, tensor);
    return strcmp(type, present_type(arena, state, index)) == 0 ||
           strcmp(type, variable->initial_type) == 0;
}

/* A value on its way to a variable. */
typedef struct {
    Arena *home;
    Tensor tensor;
    bool is_weak;
} Staged;

static Staged stage(Arena *arena, const Tensor *given, Dtype dtype, const char *name) {
    Staged staged = {.home = arena_create(arena)};
    staged.tensor = tensor_allocate(staged.home, dtype, given->rank, given->shape);
    tensor_convert(arena, &staged.tensor, given, name);
    return staged;
}

suffice_error *suffice_state_set(suffice_function *function, const suffice_argument *value) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    Arena *arena = guard_arena(&guard);
    arguments_check(value, 1);
    size_t index = open_variable(arena, function, value->name);
    if (!argument_has_tensor(value))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' needs a number or an array", value->name);

    State *state = function->state;
    const suffice_argument *present = &state->values.items[index];
    const Node *input = state->variables.items[index].input;
    Dtype own = input ? input->type.dtype : present->tensor.dtype;
    Staged staged =
        stage(arena, &value->tensor,
              value->kind == SUFFICE_ARGUMENT_TENSOR ? value->tensor.dtype : own, value->name);
    if (!type_suits(arena, state, index, &staged.tensor))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "the state variable '%s' is %s, but the value is %s",
             value->name, present_type(arena, state, index),
             tensor_type_name(arena, &value->tensor));
    state_replace(state, index, staged.home, &staged.tensor,
                  present->kind == SUFFICE_ARGUMENT_NUMBER && staged.tensor.rank == 0);
    return guard_leave(&guard);
}

static const char *key_for(Arena *arena, const char *prefix, const char *name) {
    return arena_printf(arena, "%s%s", prefix, name);
}

suffice_error *suffice_state_save(suffice_function *function, const char *path) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(path);
    Arena *arena = guard_arena(&guard);
    Archive archive = {0};
    PUSH(arena, &archive.metadata, (Metadatum){FORMAT_KEY, FORMAT_VERSION});
    if (function->state)
        state_lock(arena, function->state);
    for (size_t i = 0; function->state && i < function->state->values.count; i++) {
        const suffice_argument *value = &function->state->values.items[i];
        const Variable *variable = &function->state->variables.items[i];
        PUSH(arena, &archive.tensors, (NamedTensor){value->name, *present_value(value)});
        if (variable->input)
            continue;
        PUSH(arena, &archive.metadata,
             (Metadatum){key_for(arena, INITIAL_KEY, value->name), variable->initial_type});
        PUSH(arena, &archive.metadata,
             (Metadatum){key_for(arena, NUMBER_KEY, value->name),
                         value->kind == SUFFICE_ARGUMENT_NUMBER ? "true" : "false"});
    }
    safetensors_write(arena, path, &archive);
    return guard_leave(&guard);
}

/* A type that the variable has not had here is accepted if it grew from the same initial one. */
static Staged stage_from_file(Arena *arena, const State *state, size_t index,
                              const Archive *archive, const char *path) {
    const suffice_argument *present = &state->values.items[index];
    const Tensor *tensor = archive_tensor(archive, present->name);
    if (!tensor)
        file_fail(path, "the state variable '%s' is missing", present->name);
    const Variable *variable = &state->variables.items[index];
    const char *initial = archive_metadata(archive, key_for(arena, INITIAL_KEY, present->name));
    bool is_descendant =
        initial && !variable->input && strcmp(initial, variable->initial_type) == 0;
    if (!is_descendant && !type_suits(arena, state, index, tensor))
        file_fail(path, "the state variable '%s' is %s, but the file has %s", present->name,
                  present_type(arena, state, index), tensor_type_name(arena, tensor));

    Staged staged = stage(arena, tensor, tensor->dtype, present->name);
    const char *number = archive_metadata(archive, key_for(arena, NUMBER_KEY, present->name));
    staged.is_weak =
        tensor->rank == 0 && !variable->input &&
        (number ? strcmp(number, "true") == 0 : present->kind == SUFFICE_ARGUMENT_NUMBER);
    return staged;
}

suffice_error *suffice_state_restore(suffice_function *function, const char *path) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(path);
    Arena *arena = guard_arena(&guard);
    Archive archive = safetensors_read(arena, path);
    const char *version = archive_metadata(&archive, FORMAT_KEY);
    if (version && strcmp(version, FORMAT_VERSION) != 0)
        file_fail(path, "the state is in format %s, but this release reads format " FORMAT_VERSION,
                  version);

    State *state = function->state;
    size_t count = suffice_state_count(function);
    if (state)
        state_lock(arena, state);
    Staged *staged = NEW_ARRAY(arena, Staged, count);
    for (size_t i = 0; i < count; i++)
        staged[i] = stage_from_file(arena, state, i, &archive, path);
    for (size_t i = 0; i < archive.tensors.count; i++)
        if (state_find(state, archive.tensors.items[i].name) < 0)
            file_fail(path, "'%s' is not a state variable of %s", archive.tensors.items[i].name,
                      function->name);
    for (size_t i = 0; i < count; i++)
        state_replace(state, i, staged[i].home, &staged[i].tensor, staged[i].is_weak);
    return guard_leave(&guard);
}
