/* A model's statistics, as people know them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/arguments.h"
#include "driver/model/model.h"

typedef LIST(suffice_statistic) Statistics;

typedef struct {
    Tensor of_cells; /* each cell's group */
    Tensor firsts;   /* each group's first cell */
    const char **names;
} Groups;

static int64_t key_of(const Table *cells, size_t key, int64_t cell) {
    return ((const int64_t *)cells->columns[key].data)[cell];
}

/* By their keys, and not their classes. */
static int compare_cells(const void *a, const void *b, void *table) {
    const Table *cells = table;
    for (size_t key = 0; key + 1 < cells->key_count; key++) {
        int64_t left = key_of(cells, key, *(const int64_t *)a),
                right = key_of(cells, key, *(const int64_t *)b);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static const char *group_name(Arena *arena, const suffice_model *model, size_t part, int64_t cell) {
    const Graph *keys = model->plan->parts[part].part->programs[PROGRAM_KEYS];
    Text name = {.arena = arena};
    for (size_t key = 0; key < model->plan->parts[part].key_count; key++) {
        int64_t value = key_of(&model->summary.parts[part].cells, key, cell);
        int input = output_as_row_input(model->plan, keys, key);
        const Node *node = keys->outputs.items[key].node;
        text_printf(&name, "%s", key ? ", " : "");
        if (input >= 0 && value >= 0 && value < model->labels[input].count)
            text_printf(&name, "%s", model->labels[input].items[value]);
        else if (node->op == OP_ASTYPE && node->operands[0]->type.dtype == SUFFICE_BOOL)
            text_printf(&name, "%s", value ? "True" : "False");
        else
            text_printf(&name, "%" PRId64, value);
    }
    return text_string(&name);
}

static Groups find_groups(Arena *arena, suffice_model *model, size_t part) {
    Table *cells = &model->summary.parts[part].cells;
    size_t count = (size_t)cells->rows;
    int64_t *order = NEW_ARRAY(arena, int64_t, count), *groups = NEW_ARRAY(arena, int64_t, count);
    int64_t *firsts = NEW_ARRAY(arena, int64_t, count + 1), group_count = 0;
    const char **names = NEW_ARRAY(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        order[i] = (int64_t)i;
    qsort_r(order, count, sizeof *order, compare_cells, cells);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_cells(&order[i - 1], &order[i], cells) != 0) {
            firsts[group_count] = order[i];
            names[group_count++] = group_name(arena, model, part, order[i]);
        }
        groups[order[i]] = group_count - 1;
    }
    if (model->plan->parts[part].key_count == 0)
        group_count = 1;
    return (Groups){suffice_tensor_view(groups, SUFFICE_I64, 1, &cells->rows),
                    suffice_tensor_view(firsts, SUFFICE_I64, 1, &group_count), names};
}

static void report_part(Arena *arena, suffice_model *model, size_t part, Statistics *list) {
    PartCode *code = &model->plan->parts[part];
    const Table *cells = &model->summary.parts[part].cells;
    Groups groups = find_groups(arena, model, part);
    size_t count = cells->column_count - cells->key_count;
    Tensor *inputs = NEW_ARRAY(arena, Tensor, count + 2);
    int64_t work = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = cells->columns[cells->key_count + i];
        work += suffice_tensor_count(&inputs[i]);
    }
    inputs[count] = groups.of_cells;
    inputs[count + 1] = groups.firsts;
    Step *report = &code->steps[PROGRAM_REPORT];
    const Tensor *values = step_run(arena, report, work, inputs, count + 2);
    for (size_t i = 0; i < report->graph->outputs.count; i++) {
        const char *name = report->graph->outputs.items[i].name;
        const char *mark = strstr(name, COEFFICIENT_MARK);
        suffice_statistic statistic = {
            mark ? arena_substring(arena, name, (size_t)(mark - name)) : name, values[i],
            mark ? mark + strlen(COEFFICIENT_MARK) : NULL, code->part->grouping, groups.names};
        if (code->key_count == 0) {
            statistic.value = suffice_tensor_view(values[i].data, values[i].dtype,
                                                  values[i].rank - 1, values[i].shape + 1);
            statistic.grouping = NULL;
            statistic.groups = NULL;
        }
        PUSH(arena, list, statistic);
    }
}

suffice_error *suffice_model_statistics(suffice_model *model, const suffice_statistic **statistics,
                                        size_t *count) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    model_require_usable(model);
    REQUIRE_POINTER(statistics);
    REQUIRE_POINTER(count);
    lock_hold(guard_arena(&guard), model->lock);
    if (!model->statistics) {
        Statistics list = {0};
        for (size_t i = 0; i < model->plan->separation.parts.count; i++)
            if (model->plan->parts[i].part->programs[PROGRAM_REPORT])
                report_part(model->views, model, i, &list);
        model->statistics = list.items;
        model->statistic_count = list.count;
    }
    *statistics = model->statistics;
    *count = model->statistic_count;
    return guard_leave(&guard);
}
