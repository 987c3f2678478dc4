/* The program that gives the statistics as people know them: unshifted, rounded, and for each group
 * whether or not its rows are ordinary. Each output is named by its expression. */
#include <string.h>

#include "passes/separate/separator.h"

const char *moment_name(Separator *separator, const Node *weight, Leaf *const *leaves, int count) {
    Text text = {.arena = separator->arena};
    int matrices = 0;
    for (int i = 0; i < count; i++)
        matrices += node_rank(leaves[i]->data) > 1;
    if (count == 0 && !weight)
        return "count";
    if (count + (weight != NULL) == 1) {
        const Node *alone = count ? leaves[0]->data : weight;
        return arena_printf(separator->arena, "sum(%s%s)", describe(separator, alone),
                            matrices ? ", axis=0" : "");
    }
    if (count == 2 && matrices && !weight) {
        int first = node_rank(leaves[0]->data) == 1;
        return arena_printf(separator->arena, "%s.T @ %s",
                            describe_factor(separator, leaves[first]->data, true),
                            describe_factor(separator, leaves[1 - first]->data, true));
    }
    if (count == 1 && matrices)
        return arena_printf(separator->arena, "%s.T @ %s",
                            describe_factor(separator, leaves[0]->data, true),
                            describe_factor(separator, weight, true));
    if (weight)
        text_printf(&text, "%s", describe_factor(separator, weight, false));
    for (int i = 0; i < count;) {
        int power = 1;
        while (matrices < 2 && i + power < count && leaves[i + power] == leaves[i])
            power++;
        text_printf(&text, "%s%s", text.length == 0 ? "" : (matrices > 1 ? ", " : "*"),
                    describe_factor(separator, leaves[i]->data, power > 1));
        if (power > 1)
            text_printf(&text, "**%d", power);
        i += power;
    }
    return arena_printf(separator->arena, matrices > 1 ? "sum(outer(%s)%s)" : "sum(%s%s)",
                        text_string(&text), matrices ? ", axis=0" : "");
}

/* Steps through the rising sequences of choices, where 0 is the constant and the rest are leaves.
 */
static bool next_moment(const Block *block, size_t *choices, Leaf **leaves, int *count) {
    int place = block->degree - 1;
    while (place >= 0 && choices[place] == block->leaves.count)
        place--;
    if (place < 0)
        return false;
    choices[place]++;
    *count = 0;
    for (int i = 0; i < block->degree; i++) {
        choices[i] = i > place ? choices[place] : choices[i];
        if (choices[i])
            leaves[(*count)++] = block->leaves.items[choices[i] - 1];
    }
    return true;
}

typedef struct {
    const Needs *needs;
    Graph *graph;
    Map statistics, shown;
    const Node *group, *groups;
} Reporter;

static void show(Reporter *reporter, const char *name, Op reduction, const Node *value) {
    Graph *graph = reporter->graph;
    if (map_get(&reporter->shown, name, strlen(name)))
        return;
    map_put(&reporter->shown, name, strlen(name), value);
    const char *coefficient = describe_coefficient(reporter->needs, name);
    if (coefficient)
        name = arena_printf(reporter->shown.arena, "%s" COEFFICIENT_MARK "%s", name, coefficient);
    Type type = {value->type.dtype, shape_with(graph, value->type.shape, 0, reporter->groups)};
    graph_add_output(graph, OUTPUT_RESULT, name,
                     build_scatter(graph, reduction, type, NODES(value, reporter->group)));
}

/* Keeps one leaf's columns of an axis, or drops the axis for the constant or a single column. */
static const Node *choose_columns(Graph *graph, const Node *moments, int axis, const Block *block,
                                  size_t choice) {
    int64_t first = choice > 0;
    for (size_t i = 1; i < choice; i++)
        first += leaf_width(block->leaves.items[i - 1]);
    const Leaf *leaf = choice ? block->leaves.items[choice - 1] : NULL;
    if (!leaf || node_rank(leaf->data) == 1)
        return build_pick(graph, moments, axis, build_i64(graph, first));
    return build_slice(graph, moments, axis, build_i64(graph, first), build_i64(graph, 1),
                       build_i64(graph, leaf_width(leaf)));
}

static void show_block(Reporter *reporter, const Block *block) {
    Graph *graph = reporter->graph;
    Wide wide = wide_split(graph, named_statistic(&reporter->statistics, block->moments));
    if (block->pivot) {
        Frame own = {named_statistic(&reporter->statistics, block->pivot),
                     named_statistic(&reporter->statistics, block->unit)};
        wide = moments_reframe(
            graph, wide, own,
            (Frame){build_number(graph, SUFFICE_F64, 0), build_number(graph, SUFFICE_F64, 1)});
    }
    const Node *moments = wide_rounded(graph, wide);
    size_t choices[MAX_DEGREE] = {0};
    Leaf *leaves[MAX_DEGREE];
    int count = 0;
    do {
        const Node *value = moments;
        for (int axis = block->degree; axis > 0; axis--)
            value = choose_columns(graph, value, axis, block, choices[axis - 1]);
        show(reporter, moment_name(reporter->needs->separator, block->weight, leaves, count),
             OP_SUM, value);
    } while (next_moment(block, choices, leaves, &count));
}

static void show_leaf(Reporter *reporter, const Leaf *leaf, const Node *input, Op reduction) {
    Separator *separator = reporter->needs->separator;
    if (leaf->data->type.dtype == SUFFICE_BOOL)
        reduction = reduction == OP_MIN ? OP_ALL : OP_ANY;
    const char *name =
        arena_printf(separator->arena, "%s(%s%s)", op_name(reduction),
                     describe(separator, leaf->data), node_rank(leaf->data) > 1 ? ", axis=0" : "");
    show(reporter, name, reduction, named_statistic(&reporter->statistics, input));
}

const Graph *build_report_program(const Needs *needs, const Graph *accumulate) {
    Arena *scratch = needs->separator->arena;
    Graph *graph = graph_create(needs->arena);
    Reporter reporter = {needs, graph, take_statistics(scratch, graph, accumulate, ""),
                         .shown = {.arena = scratch}};
    const Node *count = named_statistic(&reporter.statistics, needs->span->count);
    reporter.group = build_reshape(graph, take_cells(graph, &reporter.groups), count->type.shape);
    show(&reporter, moment_name(needs->separator, NULL, NULL, 0), OP_SUM, count);
    for (size_t i = 0; i < needs->blocks.count; i++)
        show_block(&reporter, needs->blocks.items[i]);
    for (size_t i = 0; i < needs->totals.count; i++)
        show_leaf(&reporter, needs->totals.items[i], needs->totals.items[i]->total, OP_SUM);
    for (size_t i = 0; i < needs->lows.count; i++)
        if (needs->lows.items[i]->shows_low)
            show_leaf(&reporter, needs->lows.items[i], needs->lows.items[i]->low, OP_MIN);
    for (size_t i = 0; i < needs->highs.count; i++)
        if (needs->highs.items[i]->shows_high)
            show_leaf(&reporter, needs->highs.items[i], needs->highs.items[i]->high, OP_MAX);
    graph->returns_tuple = true;
    graph_finish(graph);
    return graph;
}
