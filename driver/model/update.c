/* Adding rows to a model, or the statistics of other rows. Whatever can fail comes first. */
#include <string.h>

#include "driver/arguments.h"
#include "driver/model/model.h"
#include "ir/dump.h"
#include "ir/verify.h"

static const Constant *constant_named(const Plan *plan, const char *name) {
    for (size_t i = 0; i < plan->constants.count; i++)
        if (strcmp(plan->constants.items[i].name, name) == 0)
            return &plan->constants.items[i];
    return NULL;
}

/* For each row input, its argument. The others are checked against the model's constants. */
static const suffice_argument **match_rows(Arena *arena, const Plan *plan,
                                           const suffice_request *data) {
    const Nodes *inputs = plan_rows(plan);
    const suffice_argument **matches = NEW_ARRAY(arena, const suffice_argument *, inputs->count);
    for (size_t i = 0; i < data->argument_count; i++) {
        const suffice_argument *argument = &data->arguments[i];
        if (!argument->name)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "an update takes its arguments by name");
        int input = graph_input_named(plan->separation.rows, argument->name);
        const Constant *constant = constant_named(plan, argument->name);
        if (input >= 0 && matches[input])
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' has two arguments", argument->name);
        if (input >= 0)
            matches[input] = argument;
        else if (constant && strcmp(constant->hash, hash_argument(arena, argument)) != 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE,
                 "'%s' is a constant of the model, not rows, and differs from the one that was "
                 "bound",
                 argument->name);
        else if (!constant && argument->kind != SUFFICE_ARGUMENT_TYPE)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' is not among the model's data", argument->name);
    }
    return matches;
}

Tensor rows_for(Arena *arena, const Node *input, const suffice_argument *argument) {
    if (!argument_has_tensor(argument))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' needs an array", input->text);
    const Tensor *given = &argument->tensor;
    if (given->dtype == input->type.dtype)
        return *given;
    if (input->type.dtype == SUFFICE_F32 && argument->kind == SUFFICE_ARGUMENT_TENSOR)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' was bound as f32, but is now %s", input->text,
             suffice_dtype_name(given->dtype));
    Tensor copy = tensor_allocate(arena, input->type.dtype, given->rank, given->shape);
    tensor_convert(arena, &copy, given, input->text);
    return copy;
}

/* A set of rows that an update leaves out altogether gets none. */
static Tensor *rows_of_update(Arena *arena, const suffice_model *model,
                              const suffice_argument **matches) {
    const Plan *plan = model->plan;
    Tensor *rows = NEW_ARRAY(arena, Tensor, plan_rows(plan)->count);
    bool has_any = false;
    for (size_t i = 0; i < plan->sets.count; i++) {
        const RowSet *set = &plan->sets.items[i];
        bool has_set = false;
        for (size_t k = 0; k < set->inputs.count; k++)
            has_set |= matches[set->inputs.items[k]] != NULL;
        has_any |= has_set;
        for (size_t k = 0; k < set->inputs.count; k++) {
            size_t index = set->inputs.items[k];
            const Node *input = plan_rows(plan)->items[index];
            if (has_set && !matches[index])
                fail(SUFFICE_ERROR_TYPE, NOWHERE, "the update lacks the rows of '%s'", input->text);
            rows[index] = has_set ? rows_for(arena, input, matches[index])
                                  : rows_between(&model->summary.sets[i].head.columns[k], 0, 0);
        }
    }
    if (!has_any)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "the update has no rows");
    require_fit(arena, plan_rows(plan), rows);
    return rows;
}

/* The labels of the model and the others together, in an arena of their own. */
static suffice_labels *join_labels(Arena *storage, const suffice_model *model,
                                   const suffice_labels *others, bool moves_others) {
    const Nodes *inputs = plan_rows(model->plan);
    suffice_labels *joint = NEW_ARRAY(storage, suffice_labels, inputs->count);
    for (size_t i = 0; i < inputs->count; i++) {
        const char *name = inputs->items[i]->text;
        if (!model->labels[i].items != !others[i].items)
            fail(SUFFICE_ERROR_TYPE, NOWHERE,
                 "'%s' holds labels in some rows and numbers in others", name);
        if (!others[i].items)
            continue;
        joint[i] = labels_union(storage, model->labels[i], others[i]);
        bool moves = joint[i].count > model->labels[i].count ||
                     (moves_others && joint[i].count > others[i].count);
        if (moves && !model->plan->labels_move[i])
            fail(
                SUFFICE_ERROR_VALUE, NOWHERE,
                "the labels of '%s' differ, and the model depends on their positions; bind all the "
                "rows at once",
                name);
    }
    return joint;
}

/* Only a want of memory can stop this, since all the rows have been through the programs. */
static void commit(Arena *scratch, suffice_model *model, const Summary *added, Arena *storage,
                   suffice_labels *labels) {
    const Plan *plan = model->plan;
    model->is_spoilt = true;
    for (size_t i = 0; i < plan_rows(plan)->count; i++) {
        if (labels[i].count > model->labels[i].count)
            relabel_summary(scratch, plan, &model->summary, i, model->labels[i], labels[i]);
        model->labels[i] = labels[i];
    }
    arena_destroy(model->label_storage);
    arena_move(model->label_storage = storage, model->arena);
    summary_absorb(scratch, plan, &model->summary, added);
    model_refresh(model);
    model->is_spoilt = false;
}

suffice_error *suffice_model_update(suffice_model *model, const suffice_request *data) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    model_require_usable(model);
    request_check(data);
    Arena *arena = guard_arena(&guard), *storage = arena_create(arena);
    size_t count = plan_rows(model->plan)->count;
    const suffice_argument **matches = match_rows(arena, model->plan, data);
    Tensor *rows = rows_of_update(arena, model, matches);
    suffice_labels *given = NEW_ARRAY(arena, suffice_labels, count);
    for (size_t i = 0; i < count; i++)
        given[i] = matches[i] ? labels_of(matches[i]) : model->labels[i];
    suffice_labels *joint = join_labels(storage, model, given, false);
    for (size_t i = 0; i < count; i++) {
        if (joint[i].count == given[i].count)
            continue;
        rows[i] = tensor_copy(arena, &rows[i], rows[i].dtype);
        relabel_positions(arena, &rows[i], given[i], joint[i]);
    }
    Summary added = summary_of_rows(arena, model->plan, rows, &data->options);
    commit(arena, model, &added, storage, joint);
    return guard_leave(&guard);
}

static bool same_program(Arena *arena, const Graph *a, const Graph *b) {
    if (!a || !b)
        return a == b;
    Text texts[2] = {{.arena = arena}, {.arena = arena}};
    dump_write(&texts[0], a, (DumpStyle){0});
    dump_write(&texts[1], b, (DumpStyle){0});
    return strcmp(text_string(&texts[0]), text_string(&texts[1])) == 0;
}

static void require_same_constants(const Plan *own, const Plan *other) {
    for (size_t i = 0; i < own->constants.count; i++) {
        const Constant *constant = &own->constants.items[i];
        const Constant *same = constant_named(other, constant->name);
        if (!same || strcmp(same->hash, constant->hash) != 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE,
                 "cannot merge statistics of '%s' whose constant '%s' differs", own->name,
                 constant->name);
    }
}

static void require_same_model(Arena *arena, const Plan *own, const Plan *other) {
    if (own == other && !own->holds_data)
        return;
    if (strcmp(own->fingerprint, other->fingerprint) != 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "cannot merge statistics of '%s' with those of a different model, '%s'", own->name,
             other->name);
    require_same_constants(own, other);
    require_same_constants(other, own);
    if (own->holds_data)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "'%s' sums over no rows, so there are none to merge",
             own->name);
    const Separation *a = &own->separation, *b = &other->separation;
    if (!same_program(arena, a->rows, b->rows))
        fail(SUFFICE_ERROR_TYPE, NOWHERE,
             "cannot merge statistics of '%s' whose data differ in their names, dtypes or widths",
             own->name);
    /* Each model's own evaluation will do, so long as the statistics mean the same. */
    bool is_same = a->parts.count == b->parts.count && a->edge == b->edge;
    for (size_t i = 0; is_same && i < own->sets.count; i++)
        is_same = own->sets.items[i].is_kept == other->sets.items[i].is_kept;
    static const PartProgram READERS[] = {PROGRAM_KEYS, PROGRAM_ACCUMULATE, PROGRAM_RESIDUAL};
    for (size_t i = 0; is_same && i < a->parts.count * COUNT_OF(READERS); i++) {
        size_t part = i / COUNT_OF(READERS);
        PartProgram program = READERS[i % COUNT_OF(READERS)];
        is_same = same_program(arena, a->parts.items[part].programs[program],
                               b->parts.items[part].programs[program]);
    }
    if (!is_same)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "cannot merge statistics of '%s' that were found differently: for parameters of other "
             "types, or by another release. Add the rows with an update instead",
             own->name);
}

suffice_error *suffice_model_merge(suffice_model *model, const suffice_model *other) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    model_require_usable(model);
    model_require_usable(other);
    Arena *arena = guard_arena(&guard), *storage = arena_create(arena);
    const Plan *plan = model->plan;
    require_same_model(arena, plan, other->plan);
    suffice_labels *joint = join_labels(storage, model, other->labels, true);
    Summary added = other == model ? summary_copy(arena, plan, &other->summary) : other->summary;
    for (size_t i = 0; i < plan_rows(plan)->count; i++) {
        if (joint[i].count == other->labels[i].count)
            continue;
        if (added.arena == other->summary.arena)
            added = summary_copy(arena, plan, &added);
        relabel_summary(arena, plan, &added, i, other->labels[i], joint[i]);
    }
    commit(arena, model, &added, storage, joint);
    return guard_leave(&guard);
}
