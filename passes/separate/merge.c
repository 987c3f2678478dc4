/* The program that joins two sets of statistics, cell by cell. */
#include <inttypes.h>
#include <string.h>

#include "passes/separate/separator.h"

/* A width that is a named size gets a loop, where a constant one would be unrolled. */
static const Node *hide_width(Copy *copy, const Node *extent) {
    enum { WIDEST_UNROLLED = 3 };
    if (extent->op != OP_CONST || extent->number <= WIDEST_UNROLLED)
        return copy_node(copy, extent);
    return build_size(copy->to,
                      arena_printf(copy->done.arena, "stats_width%" PRId64, extent->number));
}

Map take_statistics(Arena *arena, Graph *graph, const Graph *accumulate, const char *prefix) {
    Map statistics = {.arena = arena};
    Copy copy = copy_start(arena, graph);
    copy.resize = hide_width;
    for (size_t i = 0; i < accumulate->outputs.count; i++) {
        const Output *output = &accumulate->outputs.items[i];
        const Shape *shape = copy_shape(&copy, output->node->type.shape);
        Type type = {output->node->type.dtype,
                     shape_with(graph, shape, 0, build_size(graph, "stats_cells"))};
        map_put(&statistics, output->name, strlen(output->name),
                build_input(graph, arena_printf(arena, "%s%s", prefix, output->name), type, 0));
    }
    return statistics;
}

const Node *take_cells(Graph *graph, const Node **count) {
    const Node *sources = build_size(graph, "stats_sources");
    *count = build_size(graph, "stats_groups");
    const Node *cell =
        build_input(graph, "stats.cell", (Type){SUFFICE_I64, graph_shape(graph, 1, &sources)}, 0);
    build_input(graph, "stats.cells", (Type){SUFFICE_I64, graph_shape(graph, 1, count)}, 0);
    return cell;
}

typedef struct {
    Graph *graph;
    Map sides[2], merged;
} Merger;

static void combine(Merger *merger, const Node *input, Op op) {
    name_statistic(&merger->merged, input,
                   BUILD(merger->graph, op, named_statistic(&merger->sides[0], input),
                         named_statistic(&merger->sides[1], input)));
}

/* The two sides' values of a statistic, one after the other, so that one loop can serve both. */
static const Node *both_sides(const Merger *merger, const Node *input) {
    return build_with(merger->graph, OP_CONCATENATE, 0,
                      NODES(named_statistic(&merger->sides[0], input),
                            named_statistic(&merger->sides[1], input)));
}

static Wide reframe_sides(Merger *merger, const Block *block) {
    Graph *graph = merger->graph;
    const Shape *shape = named_statistic(&merger->sides[0], block->pivot)->type.shape;
    Frame joint = block_frame(graph, block, &merger->merged, shape);
    name_statistic(&merger->merged, block->pivot, joint.pivot);
    name_statistic(&merger->merged, block->unit, joint.unit);
    Frame own = {both_sides(merger, block->pivot), both_sides(merger, block->unit)};
    joint = (Frame){build_with(graph, OP_CONCATENATE, 0, NODES(joint.pivot, joint.pivot)),
                    build_with(graph, OP_CONCATENATE, 0, NODES(joint.unit, joint.unit))};
    return moments_reframe(graph, wide_split(graph, both_sides(merger, block->moments)), own,
                           joint);
}

static void merge_block(Merger *merger, const Block *block) {
    Graph *graph = merger->graph;
    Wide both = block->pivot ? reframe_sides(merger, block) : (Wide){0}, moments[2];
    for (int side = 0; side < 2; side++) {
        const Node *own = named_statistic(&merger->sides[side], block->moments);
        const Node *cells = node_extent(own, 0), *one = build_i64(graph, 1);
        const Node *start = side ? cells : build_i64(graph, 0);
        moments[side] = both.high ? (Wide){build_slice(graph, both.high, 0, start, one, cells),
                                           build_slice(graph, both.low, 0, start, one, cells)}
                                  : wide_split(graph, own);
    }
    Wide sum = wide_sum(graph, moments[0], moments[1]);
    sum = (Wide){BUILD(graph, OP_STORED, sum.high), BUILD(graph, OP_STORED, sum.low)};
    name_statistic(&merger->merged, block->moments, wide_join(graph, sum));
}

const Graph *build_merge_program(const Needs *needs, const Graph *accumulate) {
    Arena *scratch = needs->separator->arena;
    Graph *graph = graph_create(needs->arena);
    Merger merger = {graph, .merged = {.arena = scratch}};
    merger.sides[0] = take_statistics(scratch, graph, accumulate, "first.");
    merger.sides[1] = take_statistics(scratch, graph, accumulate, "second.");
    combine(&merger, needs->span->count, OP_ADD);
    for (size_t i = 0; i < needs->lows.count; i++)
        combine(&merger, needs->lows.items[i]->low, OP_MINIMUM);
    for (size_t i = 0; i < needs->highs.count; i++)
        combine(&merger, needs->highs.items[i]->high, OP_MAXIMUM);
    for (size_t i = 0; i < needs->totals.count; i++)
        combine(&merger, needs->totals.items[i]->total, OP_ADD);
    for (size_t i = 0; i < needs->blocks.count; i++)
        merge_block(&merger, needs->blocks.items[i]);
    for (size_t i = 0; i < accumulate->outputs.count; i++) {
        const char *name = accumulate->outputs.items[i].name;
        graph_add_output(graph, OUTPUT_RESULT, name, map_get(&merger.merged, name, strlen(name)));
    }
    graph->returns_tuple = true;
    graph_finish(graph);
    return graph;
}
