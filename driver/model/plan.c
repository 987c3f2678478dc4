/* Making a model from its separation, and what callers may ask of it. */
#include <inttypes.h>
#include <string.h>

#include "driver/function.h"
#include "driver/model/model.h"
#include "driver/model_programs.h"
#include "ir/verify.h"

const char *hash_text(Arena *arena, uint64_t high, uint64_t low) {
    return arena_printf(arena, "%016" PRIx64 "%016" PRIx64, high, low);
}

const char *function_fingerprint_text(Arena *arena, const suffice_function *function) {
    uint64_t words[2];
    function_fingerprint(arena, function, words);
    return hash_text(arena, words[1], words[0]);
}

Plan *plan_create(Arena *parent) {
    Arena *arena = arena_create(parent);
    Plan *plan = NEW(arena, Plan);
    plan->arena = arena;
    plan->lock = lock_create(arena);
    atomic_init(&plan->variants, NULL);
    return plan;
}

suffice_model *model_create(Arena *arena, Plan *plan) {
    suffice_model *model = NEW(arena, suffice_model);
    *model = (suffice_model){arena,
                             plan,
                             summary_start(arena, plan),
                             NEW_ARRAY(arena, suffice_labels, plan_rows(plan)->count),
                             arena_create(arena),
                             .lock = lock_create(arena)};
    return model;
}

void suffice_model_free(suffice_model *model) {
    if (model)
        arena_destroy(model->arena);
}

void model_require_usable(const suffice_model *model) {
    if (!model)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "'model' is NULL");
    if (model->is_spoilt)
        fail(SUFFICE_ERROR_MEMORY, NOWHERE,
             "memory ran out while rows were being added to this model, so it is incomplete");
}

static size_t set_named(const Plan *plan, const char *size) {
    size_t index = 0;
    while (index < plan->sets.count && strcmp(plan->sets.items[index].size, size) != 0)
        index++;
    return index;
}

static int held_input(Arena *arena, const Plan *plan, const char *prefix, const char *name) {
    return graph_input_named(plan->separation.evaluate, arena_printf(arena, "%s%s", prefix, name));
}

static void find_sets(Arena *arena, Plan *plan) {
    for (size_t i = 0; i < plan_rows(plan)->count; i++) {
        const Node *input = plan_rows(plan)->items[i];
        if (node_rank(input) == 0 || node_extent(input, 0)->op != OP_SIZE)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "'%s' has no rows", input->text);
        size_t index = set_named(plan, node_extent(input, 0)->text);
        if (index == plan->sets.count)
            PUSH(arena, &plan->sets, (RowSet){.size = node_extent(input, 0)->text});
        PUSH(arena, &plan->sets.items[index].inputs, i);
        RowSet *set = &plan->sets.items[index];
        set->is_kept |= held_input(arena, plan, ALL_PREFIX, input->text) >= 0;
        set->is_read |= set->is_kept || held_input(arena, plan, SIZE_PREFIX, set->size) >= 0;
    }
}

static void start_part(Arena *arena, Plan *plan, const Part *part, PartCode *code) {
    code->part = part;
    code->set = set_named(plan, part->size);
    if (code->set == plan->sets.count)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "no rows have the size '%s'", part->size);
    plan->sets.items[code->set].is_read |=
        part->programs[PROGRAM_KEYS] || part->programs[PROGRAM_RESIDUAL];
    for (int i = 0; i < PROGRAM_COUNT; i++)
        step_start(arena, &code->steps[i], part->programs[i],
                   i != PROGRAM_MERGE && i != PROGRAM_REPORT);
    step_start(arena, &code->rest, part->scanning.rest, true);
    const Graph *keys = part->programs[PROGRAM_KEYS];
    code->key_count = keys ? keys->outputs.count - 1 : 0;
    const Graph *accumulate = part->programs[PROGRAM_ACCUMULATE];
    if (accumulate) {
        const bool *used = graph_uses(arena, accumulate);
        bool *accumulates = NEW_ARRAY(arena, bool, accumulate->inputs.count);
        for (size_t i = 0; i < accumulate->inputs.count; i++)
            accumulates[i] = used[accumulate->inputs.items[i]->id];
        code->accumulates = accumulates;
    }
    if (code->key_count)
        step_start(arena, &code->plain_keys,
                   graph_with_outputs(arena, keys, code->key_count, false), true);
}

void plan_complete(Plan *plan) {
    Arena *arena = plan->arena;
    const Separation *separation = &plan->separation;
    find_sets(arena, plan);
    plan->parts = NEW_ARRAY(arena, PartCode, separation->parts.count);
    for (size_t i = 0; i < separation->parts.count; i++)
        start_part(arena, plan, &separation->parts.items[i], &plan->parts[i]);
    for (size_t i = 0; i < separation->evaluate->inputs.count; i++)
        if (!is_held_input(separation->evaluate->inputs.items[i]))
            PUSH(arena, &plan->parameters, i);
    plan->leftovers = NEW_ARRAY(arena, suffice_leftover, separation->leftovers.count);
    for (size_t i = 0; i < separation->leftovers.count; i++) {
        Leftover leftover = separation->leftovers.items[i];
        Position place = leftover.position;
        plan->leftovers[i] =
            (suffice_leftover){leftover.expression, leftover.reason,
                               place.source ? place.source->path : NULL, place.line, place.column};
    }
    plan->labels_move = NEW_ARRAY(arena, bool, plan_rows(plan)->count);
    for (size_t i = 0; i < plan_rows(plan)->count; i++)
        plan->labels_move[i] =
            plan_rows(plan)->items[i]->type.dtype == SUFFICE_I64 && labels_can_move(arena, plan, i);
}

static void hold(suffice_model *model, const char *prefix, const char *name, Tensor tensor) {
    int index = held_input(model->views, model->plan, prefix, name);
    if (index >= 0)
        model->inputs[index] = tensor;
}

static void hold_outputs(suffice_model *model, const Graph *program, const Tensor *columns) {
    for (size_t i = 0; program && i < program->outputs.count; i++)
        hold(model, "", program->outputs.items[i].name, columns[i]);
}

static void refresh_part(suffice_model *model, size_t index) {
    const PartCode *code = &model->plan->parts[index];
    const PartData *data = &model->summary.parts[index];
    const Graph *const *programs = code->part->programs;
    uint64_t bit = index < 64 ? UINT64_C(1) << index : 0;
    if (programs[PROGRAM_ACCUMULATE]) {
        const Tensor *columns = data->cells.columns;
        hold_outputs(model, programs[PROGRAM_KEYS], columns);
        hold_outputs(model, programs[PROGRAM_ACCUMULATE], columns + code->key_count + 1);
        model->one_cell |= code->key_count == 0 && data->cells.rows == 1 ? bit : 0;
        for (int64_t i = 0; i < data->cells.rows; i++)
            model->has_odd_rows |= ((const int64_t *)columns[code->key_count].data)[i] != 0;
    }
    if (programs[PROGRAM_RESIDUAL]) {
        hold_outputs(model, programs[PROGRAM_RESIDUAL], data->kept.columns);
        hold(model, "", arena_printf(model->views, REPEATS_FORMAT, index),
             data->kept.columns[data->kept.key_count]);
        bool has_columns = data->kept.key_count && data->kept.rows;
        model->no_repeats |= has_columns && data->kept_total == data->kept.rows ? bit : 0;
    }
}

void model_refresh(suffice_model *model) {
    const Plan *plan = model->plan;
    Arena *views = arena_create(model->arena);
    arena_destroy(model->views);
    model->views = views;
    model->statistics = NULL;
    model->one_cell = model->no_repeats = 0;
    model->has_odd_rows = false;
    model->inputs = NEW_ARRAY(views, Tensor, plan->separation.evaluate->inputs.count);
    for (size_t i = 0; i < plan->separation.parts.count; i++)
        refresh_part(model, i);
    for (size_t i = 0; i < plan->sets.count; i++) {
        const RowSet *set = &plan->sets.items[i];
        const SetData *data = &model->summary.sets[i];
        hold(model, SIZE_PREFIX, set->size, suffice_tensor_view(&data->rows, SUFFICE_I64, 0, NULL));
        for (size_t k = 0; k < set->inputs.count; k++) {
            const char *name = plan_rows(plan)->items[set->inputs.items[k]]->text;
            hold(model, ALL_PREFIX, name, data->all.columns[k]);
            hold(model, HEAD_PREFIX, name, data->head.columns[k]);
            hold(model, TAIL_PREFIX, name, data->tail.columns[k]);
        }
    }
}

const char *suffice_model_name(const suffice_model *model) {
    return model ? model->plan->name : NULL;
}

size_t suffice_model_parameter_count(const suffice_model *model) {
    return model ? model->plan->parameters.count : 0;
}

static const Node *parameter_at(const suffice_model *model, size_t index) {
    if (index >= suffice_model_parameter_count(model))
        return NULL;
    return model->plan->separation.evaluate->inputs.items[model->plan->parameters.items[index]];
}

const char *suffice_model_parameter(const suffice_model *model, size_t index) {
    return parameter_at(model, index) ? parameter_at(model, index)->text : NULL;
}

suffice_tensor suffice_model_parameter_type(const suffice_model *model, size_t index) {
    return parameter_at(model, index) ? tensor_like(parameter_at(model, index)) : (Tensor){0};
}

static int row_input_named(const suffice_model *model, const char *name) {
    return model && name ? graph_input_named(model->plan->separation.rows, name) : -1;
}

suffice_labels suffice_model_labels(const suffice_model *model, const char *argument) {
    int input = row_input_named(model, argument);
    return input >= 0 ? model->labels[input] : (suffice_labels){0};
}

suffice_labels suffice_model_parameter_labels(const suffice_model *model, size_t index, int axis) {
    for (size_t i = 0; model && i < model->plan->labelled_axes.count; i++) {
        LabelledAxis labelled = model->plan->labelled_axes.items[i];
        if (!labelled.is_result && labelled.index == index && labelled.axis == axis)
            return model->labels[labelled.input];
    }
    return (suffice_labels){0};
}

suffice_labels parameter_labels_copy(Arena *arena, const suffice_model *model, size_t index,
                                     int axis, int64_t extent) {
    suffice_labels labels = suffice_model_parameter_labels(model, index, axis), none = {0};
    return labels.items && labels.count == extent ? labels_union(arena, labels, none) : none;
}

bool suffice_model_streams(const suffice_model *model, const char *argument) {
    int input = row_input_named(model, argument);
    return input >= 0 && (!model->labels[input].items || model->plan->labels_move[input]);
}

int64_t suffice_model_rows(const suffice_model *model) {
    int64_t rows = 0;
    for (size_t i = 0; model && i < model->plan->sets.count; i++)
        rows += model->plan->sets.items[i].is_read ? model->summary.sets[i].rows : 0;
    return rows;
}

bool suffice_model_reduced(const suffice_model *model) {
    bool is_reduced = model && !model->plan->holds_data;
    for (size_t i = 0; is_reduced && i < model->plan->sets.count; i++)
        is_reduced = !model->plan->sets.items[i].is_kept;
    for (size_t i = 0; is_reduced && i < model->plan->separation.parts.count; i++)
        is_reduced = !model->plan->parts[i].part->programs[PROGRAM_RESIDUAL];
    return is_reduced;
}

int64_t suffice_model_kept_rows(const suffice_model *model) {
    int64_t rows = 0;
    for (size_t i = 0; model && i < model->plan->sets.count; i++)
        rows += model->summary.sets[i].all.rows;
    for (size_t i = 0; model && i < model->plan->separation.parts.count; i++)
        rows += model->summary.parts[i].kept.rows;
    return rows;
}

size_t suffice_model_leftovers(const suffice_model *model, const suffice_leftover **leftovers) {
    if (leftovers)
        *leftovers = model ? model->plan->leftovers : NULL;
    return model ? model->plan->separation.leftovers.count : 0;
}

static size_t name_programs(Arena *arena, const Separation *separation, NamedGraph **programs) {
    static const PartProgram SHOWN[] = {PROGRAM_ACCUMULATE, PROGRAM_MERGE, PROGRAM_RESIDUAL};
    LIST(NamedGraph) named = {0};
    uint64_t one_cell = 0;
    for (size_t i = 0; i < separation->parts.count; i++) {
        const Graph *const *own = separation->parts.items[i].programs;
        bool has_keys = own[PROGRAM_KEYS] && own[PROGRAM_KEYS]->outputs.count > 1;
        one_cell |= !has_keys && i < 64 ? UINT64_C(1) << i : 0;
        for (size_t k = 0; k < COUNT_OF(SHOWN); k++) {
            const char *name = part_program_name(SHOWN[k]);
            if (separation->parts.count > 1)
                name = arena_printf(arena, "%s%zu", name, i);
            bool by_cell = SHOWN[k] == PROGRAM_ACCUMULATE && has_keys;
            if (own[SHOWN[k]])
                PUSH(arena, &named,
                     (NamedGraph){name, own[by_cell ? PROGRAM_ACCUMULATE_CELLS : SHOWN[k]]});
        }
    }
    PUSH(arena, &named,
         (NamedGraph){"evaluate",
                      evaluate_specialised(arena, separation->evaluate, false, one_cell)});
    *programs = named.items;
    return named.count;
}

size_t model_programs(Arena *arena, const suffice_model *model, NamedGraph **programs) {
    return name_programs(arena, &model->plan->separation, programs);
}

size_t model_separate_programs(Arena *arena, const Graph *canonical, const char *const *data_names,
                               size_t count, NamedGraph **programs) {
    Binding *bindings = NEW_ARRAY(arena, Binding, canonical->inputs.count);
    bind_names(canonical, bindings, data_names, count);
    canonical = separate_find_rows(arena, canonical, bindings);
    Separation separation = separate(arena, canonical, bindings, true);
    return name_programs(arena, &separation, programs);
}
