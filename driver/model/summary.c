/* What is kept of the rows: cells of statistics, the columns of leftover terms, and the few rows at
 * each end through which lags reach into the next batch. */
#include "driver/model/model.h"

enum {
    KEPT_CHUNK = 1 << 14,
    FEW_ROWS = 1 << 18,
};

static Table kept_start(Arena *arena, const Graph *residual) {
    size_t count = residual->outputs.count;
    Tensor *examples = NEW_ARRAY(arena, Tensor, count + 1);
    for (size_t i = 0; i < count; i++)
        examples[i] = tensor_like(residual->outputs.items[i].node);
    examples[count] = (Tensor){.dtype = SUFFICE_I64, .rank = 1};
    return table_start(arena, examples, count + 1, count);
}

Summary summary_start(Arena *parent, const Plan *plan) {
    Arena *arena = arena_create(parent);
    Summary summary = {arena, NEW_ARRAY(arena, PartData, plan->separation.parts.count),
                       NEW_ARRAY(arena, SetData, plan->sets.count)};
    for (size_t i = 0; i < plan->separation.parts.count; i++) {
        const Graph *const *programs = plan->parts[i].part->programs;
        if (programs[PROGRAM_ACCUMULATE])
            summary.parts[i].cells = cell_table_start(arena, &plan->parts[i]);
        if (programs[PROGRAM_RESIDUAL])
            summary.parts[i].kept = kept_start(arena, programs[PROGRAM_RESIDUAL]);
    }
    for (size_t i = 0; i < plan->sets.count; i++) {
        size_t count = plan->sets.items[i].inputs.count;
        Tensor *examples = NEW_ARRAY(arena, Tensor, count);
        for (size_t k = 0; k < count; k++)
            examples[k] = tensor_like(plan_rows(plan)->items[plan->sets.items[i].inputs.items[k]]);
        summary.sets[i] = (SetData){0, table_start(arena, examples, count, 0),
                                    table_start(arena, examples, count, 0),
                                    table_start(arena, examples, count, 0)};
    }
    return summary;
}

/* Nearly all of the first rows are distinct on continuous data. Later, half must be repeats. */
static bool repeats_are_rare(const PartData *data) {
    int64_t distinct = data->kept.rows, seen = data->kept_total;
    return seen >= KEPT_CHUNK && distinct > (seen < FEW_ROWS ? seen - (seen / 16) : seen / 2);
}

/* The last column is the repeats. */
static void keep_rows(Arena *scratch, PartData *data, const Tensor *columns) {
    Table *kept = &data->kept;
    const Tensor *repeats = &columns[kept->key_count];
    int64_t count = repeats->shape[0];
    for (int64_t i = 0; i < count; i++)
        data->kept_total += ((const int64_t *)repeats->data)[i];
    if (data->is_spread || kept->key_count == 0) {
        table_append(kept, columns);
        return;
    }
    int64_t *places = arena_allocate_data(scratch, (size_t)count * sizeof(int64_t));
    table_locate(kept, columns, places);
    int64_t *totals = kept->columns[kept->key_count].data;
    for (int64_t i = 0; i < count; i++)
        totals[places[i]] += ((const int64_t *)repeats->data)[i];
    data->is_spread = repeats_are_rare(data);
}

static void keep_residual(Arena *scratch, PartCode *code, PartData *data, const Tensor *rows,
                          const suffice_run_options *options) {
    Step *step = &code->steps[PROGRAM_RESIDUAL];
    int64_t count = rows[0].shape[0] - code->part->lag;
    if (count <= 0)
        return;
    int64_t *ones = NEW_ARRAY(scratch, int64_t, (size_t)(count < KEPT_CHUNK ? count : KEPT_CHUNK));
    for (int64_t i = 0; i < count && i < KEPT_CHUNK; i++)
        ones[i] = 1;
    for (int64_t start = 0; start < count; start += KEPT_CHUNK) {
        poll_interrupt(options);
        Arena *arena = arena_create(scratch);
        int64_t length = count - start < KEPT_CHUNK ? count - start : KEPT_CHUNK;
        const Tensor *outputs =
            step_run(arena, step, count, part_rows(arena, code, rows, start, start + length),
                     step->graph->inputs.count);
        Tensor *columns = NEW_ARRAY(arena, Tensor, data->kept.column_count);
        for (size_t i = 0; i < data->kept.key_count; i++)
            columns[i] = outputs[i];
        columns[data->kept.key_count] = suffice_tensor_view(ones, SUFFICE_I64, 1, &length);
        if (data->is_spread)
            table_reserve(&data->kept, data->kept.rows + count - start);
        keep_rows(arena, data, columns);
        arena_destroy(arena);
    }
}

static void add_to_part(Arena *scratch, PartCode *code, PartData *data, const Tensor *rows,
                        const suffice_run_options *options) {
    if (code->part->programs[PROGRAM_ACCUMULATE])
        cells_add_rows(scratch, code, &data->cells, rows, options);
    if (code->part->programs[PROGRAM_RESIDUAL])
        keep_residual(scratch, code, data, rows, options);
}

/* Appends at most `most` rows from one end of the columns. */
static void append_end(Arena *scratch, Table *table, const Tensor *columns, int64_t most,
                       bool from_tail) {
    int64_t rows = columns[0].shape[0], count = rows < most ? rows : most;
    Tensor *views = NEW_ARRAY(scratch, Tensor, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        views[i] =
            rows_between(&columns[i], from_tail ? rows - count : 0, from_tail ? rows : count);
    table_append(table, views);
}

static void extend_set(Arena *scratch, const Plan *plan, SetData *data, const Tensor *head,
                       const Tensor *tail) {
    int64_t edge = plan->separation.edge;
    if (edge == 0)
        return;
    append_end(scratch, &data->head, head, edge - data->head.rows, false);
    Table joined = table_start(scratch, tail, data->tail.column_count, 0);
    table_append(&joined, data->tail.columns);
    append_end(scratch, &joined, tail, edge, true);
    table_truncate(&data->tail, 0);
    append_end(scratch, &data->tail, joined.columns, edge, true);
}

Summary summary_of_rows(Arena *parent, const Plan *plan, const Tensor *rows,
                        const suffice_run_options *options) {
    Summary summary = summary_start(parent, plan);
    Arena *scratch = arena_create(summary.arena);
    for (size_t i = 0; i < plan->sets.count; i++) {
        const RowSet *set = &plan->sets.items[i];
        Tensor *own = NEW_ARRAY(scratch, Tensor, set->inputs.count);
        for (size_t k = 0; k < set->inputs.count; k++)
            own[k] = rows[set->inputs.items[k]];
        summary.sets[i].rows = own[0].shape[0];
        if (set->is_kept)
            table_append(&summary.sets[i].all, own);
        extend_set(scratch, plan, &summary.sets[i], own, own);
        for (size_t k = 0; k < plan->separation.parts.count; k++)
            if (plan->parts[k].set == i)
                add_to_part(scratch, &plan->parts[k], &summary.parts[k], own, options);
    }
    arena_destroy(scratch);
    return summary;
}

/* The terms whose lags start in one batch and end in the next. */
static void add_seam(Arena *scratch, PartCode *code, PartData *data, const SetData *before,
                     const SetData *after) {
    Table seam = table_start(scratch, before->tail.columns, before->tail.column_count, 0);
    append_end(scratch, &seam, before->tail.columns, code->part->lag, true);
    append_end(scratch, &seam, after->head.columns, code->part->lag, false);
    add_to_part(scratch, code, data, seam.columns, &(suffice_run_options){.threads = 1});
}

void summary_absorb(Arena *scratch, const Plan *plan, Summary *into, const Summary *other) {
    for (size_t i = 0; i < plan->separation.parts.count; i++) {
        PartCode *code = &plan->parts[i];
        PartData *data = &into->parts[i];
        if (code->part->lag > 0)
            add_seam(scratch, code, data, &into->sets[code->set], &other->sets[code->set]);
        if (code->part->programs[PROGRAM_ACCUMULATE])
            cells_absorb(scratch, code, &data->cells, other->parts[i].cells.columns);
        data->is_spread |= other->parts[i].is_spread;
        if (code->part->programs[PROGRAM_RESIDUAL])
            keep_rows(scratch, data, other->parts[i].kept.columns);
    }
    for (size_t i = 0; i < plan->sets.count; i++) {
        into->sets[i].rows += other->sets[i].rows;
        table_append(&into->sets[i].all, other->sets[i].all.columns);
        extend_set(scratch, plan, &into->sets[i], other->sets[i].head.columns,
                   other->sets[i].tail.columns);
    }
}

Summary summary_copy(Arena *parent, const Plan *plan, const Summary *summary) {
    Summary copy = summary_start(parent, plan);
    summary_absorb(copy.arena, plan, &copy, summary);
    return copy;
}
