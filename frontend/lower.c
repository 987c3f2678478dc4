/* Lowering from start to end: the attempts, the module's top level, the entry, and the outputs. */
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"
#include "ir/evaluate.h"

typedef struct {
    const Module *module;
    const LowerRequest *request;
    const char *global; /* the name whose value is wanted, in place of the entry's results */
    LIST(bool) weak_outputs;
} Job;

static bool is_resource_error(const suffice_error *error) {
    return error->kind == SUFFICE_ERROR_LIMIT || error->kind == SUFFICE_ERROR_MEMORY;
}

/* What a failed statement would have bound or changed fails in its turn, but only if it is used. */
static void spoil_names(Lowering *lw, size_t statement, const suffice_error *error) {
    const Value *failure = make_poison(lw, error->kind, NULL, "%s", error->message);
    ((Poison *)failure->poison)->position = lw->graph->position;
    const Names *names = &lw->module->unit.changes[statement];
    for (size_t i = 0; i < names->count; i++) {
        Cell *cell = namespace_cell(lw, lw->main, names->items[i]);
        const Symbol *symbol = scope_find(lw->module->unit.scopes[statement], names->items[i]);
        if (cell->value && is_container(cell->value) && !(symbol && (symbol->flags & NAME_BOUND)))
            cell->value->storage->cell.value = failure;
        cell->value = failure;
    }
}

static void run_top_level_statement(Lowering *lw, size_t index) {
    Place place = lw->place;
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        if (lw->refinements->stale || is_resource_error(guard.error))
            fail_with(guard.error);
        arena_defer(lw->arena, error_release, guard.error);
        lw->place = place;
        lw->graph->current = lw->graph->root;
        spoil_names(lw, index, guard.error);
        return;
    }
    execute(lw, lw->module->unit.block->children[index]);
    guard_leave(&guard);
}

static void add_output(Lowering *lw, Job *job, OutputKind kind, const char *name,
                       const Value *value) {
    bool is_sequence = value->kind == VALUE_LIST || value->kind == VALUE_TUPLE;
    if (!is_numeric(usable(lw, value)) && !(is_sequence && kind == OUTPUT_RESULT))
        REFUSE(lw, UNSUPPORTED, "%s must be a number or an array, not a value of type %s",
               name ? arena_printf(lw->arena, "the state variable '%s'", name) : "a result",
               value_type_name(value));
    graph_add_output(lw->graph, kind, name, elements_of(lw, value));
    PUSH(lw->lasting, &job->weak_outputs, value->kind == VALUE_NODE && value->weak);
}

static void add_results(Lowering *lw, Job *job, const Value *result) {
    lw->graph->returns_tuple = result->kind == VALUE_TUPLE;
    if (result->kind == VALUE_TUPLE)
        for (size_t i = 0; i < result->count; i++)
            add_output(lw, job, OUTPUT_RESULT, NULL, result->items[i]);
    else if (result->kind != VALUE_NONE)
        add_output(lw, job, OUTPUT_RESULT, NULL, result);
}

static void add_side_effects(Lowering *lw, Job *job) {
    for (size_t i = 0; i < lw->graph->inputs.count; i++) {
        const Node *node = lw->graph->inputs.items[i];
        const Input *input = input_of(lw, node);
        const Value *last = input->storage ? input->storage->cell.value : NULL;
        if (input->is_state)
            last = variable_read(lw, input->name);
        if (last && (input->is_state ? !is_numeric(last) || elements_of(lw, last) != node
                                     : usable(lw, last)->node != node))
            add_output(lw, job, input->is_state ? OUTPUT_STATE : OUTPUT_ARGUMENT, input->name,
                       last);
    }
}

/* Between calls each state variable has memory of its own, which shows if one is changed in place.
 */
static void require_separate_state(Lowering *lw) {
    LIST(const Cell *) arrays = {0};
    bool changes_in_place = false;
    for (size_t i = 0; i < lw->graph->inputs.count; i++) {
        const Node *node = lw->graph->inputs.items[i];
        const Input *input = input_of(lw, node);
        const Cell *cell = input->is_state ? namespace_cell(lw, lw->main, input->name) : NULL;
        changes_in_place |= cell && input->storage && input->storage->cell.value->node != node;
        if (cell && cell->value->kind == VALUE_ARRAY)
            PUSH(lw->arena, &arrays, cell);
    }
    for (size_t i = 0; changes_in_place && i < arrays.count; i++) {
        spend(lw, i / 8);
        for (size_t k = 0; k < i; k++)
            if (storage_may_alias(arrays.items[i]->value->storage, arrays.items[k]->value->storage))
                REFUSE(lw, UNSUPPORTED,
                       "the state variables '%s' and '%s' may be left as one array, which a later "
                       "call "
                       "would change: assign a copy",
                       arrays.items[k]->name, arrays.items[i]->name);
    }
}

static void run_job(Lowering *lw, Job *job) {
    const Module *module = job->module;
    job->weak_outputs.count = 0;
    lw->main = namespace_create(lw, "model", &module->unit);
    lw->place.frame = lw->main->frame;
    bind_globals(lw, job->request);
    const bool *reached =
        job->global ? unit_reach(lw->arena, &module->unit, job->global) : module->reached;
    for (size_t i = 0; i < module->unit.block->count; i++)
        if (reached[i])
            run_top_level_statement(lw, i);
    if (job->global) {
        add_output(lw, job, OUTPUT_STATE, job->global, variable_read(lw, job->global));
        return;
    }
    lw->frozen_before = ++lw->clock;
    locate(lw, module->entry);
    const Value *entry = variable_read(lw, module->entry_name);
    lw->may_gain_labels = job->request->infer_missing;
    Arguments arguments = bind_parameters(lw, job->request);
    bind_state(lw, job->request);
    add_results(lw, job, call_with(lw, entry, &arguments));
    add_side_effects(lw, job);
    require_separate_state(lw);
}

/* NULL on success. */
static suffice_error *attempt(Lowering *lw, Job *job) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    run_job(lw, job);
    return guard_leave(&guard);
}

/* Code may fail only because a branch or a loop around it was left to run time, as where
 * `previous = None` comes before a loop. Deciding that now is worth a try. */
static bool specialise_after(Lowering *lw, const suffice_error *error) {
    if (error->kind != SUFFICE_ERROR_TYPE && error->kind != SUFFICE_ERROR_VALUE &&
        error->kind != SUFFICE_ERROR_INDEX)
        return false;
    lw->steps = 0;
    if (lw->blamed && try_fixing(lw, lw->blamed))
        return true;
    for (const Side *side = lw->place.side; side; side = side->outside.side)
        if (try_fixing(lw, side->cause))
            return true;
    return false;
}

static Lowering *start_attempt(Arena *lasting, Refinements *refinements, Map *units,
                               const Module *module) {
    Arena *arena = arena_create(refinements->arena);
    Lowering *lw = NEW(arena, Lowering);
    *lw = (Lowering){.arena = arena,
                     .lasting = lasting,
                     .graph = graph_create(lasting),
                     .module = module,
                     .refinements = refinements,
                     .units = units,
                     .modules = {.arena = arena},
                     .place = {.copies = 1}};
    refinements->attempt++;
    refinements->stale = false;
    refinements->sizes_by_name = refinements->loops_by_region = (Map){.arena = arena};
    return lw;
}

static void release_held_error(void *holder) { suffice_error_free(*(suffice_error **)holder); }

static _Noreturn void fail_with_held(suffice_error **holder) {
    suffice_error *error = *holder;
    *holder = NULL;
    fail_with(error);
}

/* The attempt that succeeds. It lives in `scratch`, and its graph in `arena`. */
static Lowering *lower_until_settled(Arena *arena, Arena *scratch, Job *job) {
    Refinements *refinements = NEW(scratch, Refinements);
    refinements->arena = scratch;
    refinements->inputs = refinements->declared_sizes = refinements->unrolled =
        (Map){.arena = scratch};
    Map *units = NEW(scratch, Map);
    units->arena = scratch;
    /* The latest error, and the first that led to specialising, which says more than a limit. */
    suffice_error **errors = NEW_ARRAY(scratch, suffice_error *, 2);
    arena_defer(scratch, release_held_error, (void *)&errors[0]);
    arena_defer(scratch, release_held_error, (void *)&errors[1]);

    size_t steps = 0;
    while (refinements->attempt < MAX_ATTEMPTS && steps < 8 * (size_t)MAX_STEPS) {
        Lowering *lw = start_attempt(arena, refinements, units, job->module);
        suffice_error_free(errors[0]);
        errors[0] = attempt(lw, job);
        if (!errors[0] && !refinements->stale)
            return lw;
        steps += lw->steps;
        if (errors[0] && is_resource_error(errors[0]))
            fail_with_held(errors[1] ? &errors[1] : &errors[0]);
        if (errors[0] && !refinements->stale && !specialise_after(lw, errors[0]))
            fail_with_held(&errors[0]);
        if (!refinements->stale && !errors[1]) {
            errors[1] = errors[0];
            errors[0] = NULL;
        }
        graph_destroy(lw->graph);
        arena_destroy(lw->arena);
    }
    fail(SUFFICE_ERROR_LIMIT, syntax_position(job->module->unit.source, job->module->entry),
         "too many of this function's extents and values must be known at compile time");
}

static bool was_dropped(const Node *node) {
    while (node && node->region && node->region->parent)
        node = node->region->owner;
    return !node || !node->region;
}

Lowered module_lower(Arena *arena, const Module *module, const LowerRequest *request) {
    Arena *scratch = arena_create(arena);
    Job job = {.module = module, .request = request};
    Lowering *lw = lower_until_settled(arena, scratch, &job);
    Graph *graph = lw->graph;
    int *input_arguments = NEW_ARRAY(arena, int, graph->inputs.count);
    bool *is_baked = NEW_ARRAY(arena, bool, request->argument_count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Input *input = input_of(lw, graph->inputs.items[i]);
        bool given = input->argument && !input->is_state;
        input_arguments[i] = given ? (int)(input->argument - request->arguments) : -1;
        if (given)
            is_baked[input_arguments[i]] = input->baked;
    }
    Assignments assignments = lw->assignments;
    arena_destroy(scratch);
    graph_finish(graph);
    for (size_t i = 0; i < assignments.count; i++)
        if (was_dropped(assignments.items[i].node))
            assignments.items[i].node = NULL;
    return (Lowered){graph, input_arguments, is_baked, job.weak_outputs.items, assignments};
}

static bool has_taken_too_long(void *polls) {
    return ++*(int *)polls > MAX_INITIAL_STEPS / STEPS_BETWEEN_POLLS;
}

bool module_evaluate_global(Arena *arena, const Module *module, const char *name,
                            suffice_argument *value) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        if (is_resource_error(guard.error))
            fail_with(guard.error);
        bool is_endless = guard.error->kind == SUFFICE_ERROR_INTERRUPTED;
        suffice_error_free(guard.error);
        if (is_endless)
            fail(SUFFICE_ERROR_LIMIT, (Position){.source = module->unit.source},
                 "the first value of the state variable '%s' is past the limit of %d operations",
                 name, MAX_INITIAL_STEPS);
        return false;
    }
    Arena *scratch = guard_arena(&guard);
    Job job = {.module = module, .request = &(LowerRequest){0}, .global = name};
    Graph *graph = lower_until_settled(scratch, scratch, &job)->graph;
    graph_finish(graph);
    Tensor result;
    suffice_run_options bounded = {.interrupted = has_taken_too_long, .user = &(int){0}};
    graph_evaluate(scratch, graph, NULL, &bounded, &result);
    *value = (suffice_argument){.name = name,
                                .kind = job.weak_outputs.items[0] ? SUFFICE_ARGUMENT_NUMBER
                                                                  : SUFFICE_ARGUMENT_TENSOR,
                                .tensor = tensor_copy(arena, &result, result.dtype)};
    guard_leave(&guard);
    return true;
}
