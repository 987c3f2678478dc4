#include "driver/model/grid.h"

#include <inttypes.h>

#include "ir/build.h"
#include "ir/formula.h"
#include "ir/verify.h"
#include "support/text.h"

enum { MOST_COMBINATIONS = 1 << 16 };

/* The least constant extent that the input indexes in the region, or `least`. */
static int64_t least_extent_indexed(const Region *region, const Node *input, int64_t least) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            least = least_extent_indexed(node->regions[k], input, least);
        for (size_t k = 1; node->op == OP_TAKE && k < node->operand_count; k++) {
            const Node *extent = node_extent(node->operands[0], (int)k - 1);
            if (node->operands[k] == input && extent->op == OP_CONST && extent->number < least)
                least = extent->number;
        }
    }
    return least;
}

/* An index runs over what it indexes, and a mask or a sign has a range of its own. */
static KeyRange range_of_key(const Part *part, const Output *key, const Graph *evaluate) {
    const Node *input = evaluate->inputs.items[graph_input_named(evaluate, key->name)];
    int64_t extent = least_extent_indexed(evaluate->root, input, INT64_MAX);
    if (extent < INT64_MAX)
        return (KeyRange){0, extent > 0 ? extent : 1};
    Facts facts = key->node->facts;
    if (facts.high - facts.low < MOST_COMBINATIONS)
        return (KeyRange){(int64_t)facts.low, (int64_t)(facts.high - facts.low) + 1};
    fail(SUFFICE_ERROR_UNSUPPORTED, NOWHERE,
         "a statistics struct needs a fixed number of groups by %s: give the parameter that is "
         "indexed a type such as f64[10]",
         part->grouping);
}

Grid grid_of_part(Arena *arena, const Part *part, const Graph *evaluate) {
    const Graph *program = part->programs[PROGRAM_KEYS];
    size_t count = program->outputs.count;
    KeyRange *ranges = NEW_ARRAY(arena, KeyRange, count);
    int64_t combinations = 1;
    for (size_t i = 0; i + 1 < count; i++) {
        ranges[i] = range_of_key(part, &program->outputs.items[i], evaluate);
        if (ranges[i].count > MOST_COMBINATIONS / combinations)
            fail(SUFFICE_ERROR_LIMIT, NOWHERE,
                 "a statistics struct holds at most %d groups, and those by %s are more",
                 MOST_COMBINATIONS, part->grouping);
        combinations *= ranges[i].count;
    }
    ranges[count - 1] = (KeyRange){0, 2};

    int64_t cells = 2 * combinations, stride = 1;
    Tensor *keys = NEW_ARRAY(arena, Tensor, count);
    for (size_t i = 0; i < count; stride *= ranges[i++].count) {
        keys[i] = tensor_allocate(arena, SUFFICE_I64, 1, &cells);
        for (int64_t cell = 0; cell < cells; cell++)
            ((int64_t *)keys[i].data)[cell] = ranges[i].low + (cell / stride % ranges[i].count);
    }
    return (Grid){count, cells, ranges, keys, part->grouping};
}

const Node *grid_cells(const Grid *grid, Graph *graph, const Node *const *keys) {
    const Node *cell = FORMULA(graph, "class: i64(class != 0)", keys[grid->key_count - 1]);
    for (size_t i = grid->key_count - 1; i-- > 0;) {
        KeyRange range = grid->ranges[i];
        const Node *place = BUILD(graph, OP_SUB, keys[i], build_i64(graph, range.low));
        const Node *count = build_i64(graph, range.count);
        const Node *is_inside = FORMULA(graph, "k, count: (k >= 0) & (k < count)", place, count);
        build_check(graph, SUFFICE_ERROR_INDEX,
                    arena_printf(graph->arena, "a row's index, among %s, is not from 0 to %" PRId64,
                                 grid->grouping, range.count - 1),
                    NODES(build_reduce_all(graph, OP_ALL, is_inside)));
        cell = FORMULA(graph, "cell, count, k: cell * count + k", cell, count, place);
    }
    return cell;
}
