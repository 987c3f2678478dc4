/* Chooses the statistics that the driver sums with code of its own. It is quicker with many
 * columns, and where it can do everything, nothing is compiled. */
#include "ir/verify.h"
#include "passes/separate/separator.h"

typedef struct {
    const Needs *needs;
    const Graph *accumulate;
    Scanning scanning;
    Nodes arrays;
    Map scanned;
    bool has_matrix;
} Planner;

static bool is_given(const Node *data) {
    return data->op == OP_INPUT && data->type.dtype == SUFFICE_F64;
}

/* The place of a statistic that a scan is to give, or -1 if it is not wanted, or has been taken. */
static int claim(Planner *planner, const Node *input) {
    if (!input || node_map_get(&planner->scanned, input))
        return -1;
    node_map_put(&planner->scanned, input, input);
    return graph_output_named(planner->accumulate, OUTPUT_RESULT, input->text);
}

static int add_array(Planner *planner, const Node *data) {
    Separator *separator = planner->needs->separator;
    const Leaf *leaf = node_map_get(&separator->leaves, data);
    PUSH(planner->needs->arena, &planner->scanning.lows, leaf ? claim(planner, leaf->low) : -1);
    PUSH(planner->needs->arena, &planner->scanning.highs, leaf ? claim(planner, leaf->high) : -1);
    PUSH(separator->arena, &planner->arrays, data);
    return (int)planner->arrays.count - 1;
}

static void plan_block(Planner *planner, const Block *block) {
    bool can = block->degree < 2 || (block->degree == 2 && !block->weight);
    bool are_given = !block->weight || is_given(block->weight), has_matrix = false;
    for (size_t i = 0; i < block->leaves.count; i++) {
        const Leaf *leaf = block->leaves.items[i];
        can &= !leaf->is_fine_log && node_rank(leaf->data) <= 2;
        are_given &= is_given(leaf->data);
        has_matrix |= node_rank(leaf->data) > 1;
    }
    has_matrix |= block->degree == 2 && block->width > 4;
    if (!can || !(are_given || has_matrix))
        return;
    planner->has_matrix |= has_matrix;
    Scan scan = {block->degree,
                 (int)planner->arrays.count,
                 (int)block->leaves.count,
                 block->weight != NULL,
                 claim(planner, block->moments),
                 claim(planner, block->pivot),
                 claim(planner, block->unit)};
    for (size_t i = 0; i < block->leaves.count; i++)
        add_array(planner, block->leaves.items[i]->data);
    if (block->weight)
        add_array(planner, block->weight);
    PUSH(planner->needs->arena, &planner->scanning.scans, scan);
}

static void plan_ranges(Planner *planner, Leaves leaves) {
    for (size_t i = 0; i < leaves.count; i++) {
        const Leaf *leaf = leaves.items[i];
        if (is_given(leaf->data) && node_rank(leaf->data) <= 2 &&
            !node_map_get(&planner->scanned, leaf->low))
            PUSH(planner->needs->arena, &planner->scanning.scans,
                 (Scan){1, add_array(planner, leaf->data), 1, false, -1, -1, -1});
    }
}

Scanning plan_scans(const Needs *needs, const Graph *accumulate) {
    Planner planner = {needs, accumulate, .scanned = {.arena = needs->separator->arena}};
    claim(&planner, needs->span->count);
    for (size_t i = 0; i < needs->blocks.count; i++)
        plan_block(&planner, needs->blocks.items[i]);
    plan_ranges(&planner, needs->lows);
    plan_ranges(&planner, needs->highs);
    const Graph *rest = build_rest_program(needs, planner.arrays, &planner.scanned);
    if (planner.has_matrix || rest->outputs.count == planner.arrays.count)
        planner.scanning.rest = rest;
    return planner.scanning;
}
