/* Labels are numbered in sorted order, so a new one renumbers those after it. */
#include <string.h>

#include "driver/model/model.h"
#include "ir/verify.h"

int output_as_row_input(const Plan *plan, const Graph *program, size_t output) {
    const Node *node = program->outputs.items[output].node;
    return node->op == OP_INPUT ? graph_input_named(plan->separation.rows, node->text) : -1;
}

/* Whether a program computes with the input, rather than at most passing it on. */
static bool computes_with(Arena *scratch, const Graph *program, const char *name) {
    int input = program ? graph_input_named(program, name) : -1;
    if (input < 0)
        return false;
    program = graph_with_outputs(scratch, program, program->outputs.count, true);
    return graph_uses(scratch, program)[program->inputs.items[input]->id];
}

bool labels_can_move(Arena *scratch, const Plan *plan, size_t input) {
    const char *name = plan_rows(plan)->items[input]->text;
    for (size_t i = 0; i < plan->separation.parts.count; i++) {
        const Graph *const *programs = plan->separation.parts.items[i].programs;
        if (computes_with(scratch, programs[PROGRAM_KEYS], name) ||
            computes_with(scratch, programs[PROGRAM_ACCUMULATE], name) ||
            computes_with(scratch, programs[PROGRAM_RESIDUAL], name))
            return false;
    }
    return true;
}

suffice_labels labels_union(Arena *arena, suffice_labels a, suffice_labels b) {
    const char **items = NEW_ARRAY(arena, const char *, (size_t)(a.count + b.count + 1));
    int64_t count = 0;
    for (int64_t i = 0, k = 0; i < a.count || k < b.count; count++) {
        int order = i == a.count ? 1 : -1;
        if (i < a.count && k < b.count)
            order = strcmp(a.items[i], b.items[k]);
        items[count] = arena_string(arena, order <= 0 ? a.items[i] : b.items[k]);
        i += order <= 0;
        k += order >= 0;
    }
    return (suffice_labels){items, count};
}

void relabel_positions(Arena *scratch, const Tensor *positions, suffice_labels from,
                       suffice_labels to) {
    int64_t *moved = NEW_ARRAY(scratch, int64_t, (size_t)from.count);
    for (int64_t i = 0, k = 0; i < from.count; moved[i++] = k)
        while (strcmp(from.items[i], to.items[k]) != 0)
            k++;
    int64_t *values = positions->data, count = suffice_tensor_count(positions);
    for (int64_t i = 0; i < count && positions->dtype == SUFFICE_I64; i++)
        if (values[i] >= 0 && values[i] < from.count)
            values[i] = moved[values[i]];
}

void relabel_summary(Arena *scratch, const Plan *plan, Summary *summary, size_t input,
                     suffice_labels from, suffice_labels to) {
    for (size_t i = 0; i < plan->separation.parts.count; i++) {
        const Graph *const *programs = plan->separation.parts.items[i].programs;
        const Graph *makers[] = {programs[PROGRAM_KEYS], programs[PROGRAM_RESIDUAL]};
        Table *tables[] = {&summary->parts[i].cells, &summary->parts[i].kept};
        for (size_t t = 0; t < COUNT_OF(tables); t++) {
            for (size_t k = 0; makers[t] && k < makers[t]->outputs.count; k++)
                if (output_as_row_input(plan, makers[t], k) == (int)input)
                    relabel_positions(scratch, &tables[t]->columns[k], from, to);
            table_forget_index(tables[t]);
        }
    }
    for (size_t i = 0; i < plan->sets.count; i++) {
        const SetData *data = &summary->sets[i];
        const Table *tables[] = {&data->all, &data->head, &data->tail};
        for (size_t k = 0; k < plan->sets.items[i].inputs.count; k++)
            for (size_t t = 0; t < COUNT_OF(tables) && plan->sets.items[i].inputs.items[k] == input;
                 t++)
                relabel_positions(scratch, &tables[t]->columns[k], from, to);
    }
}
