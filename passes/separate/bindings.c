/* Tells the bound arrays that are rows from those that are constants. */
#include "ir/rewrite.h"
#include "passes/separate/copy.h"
#include "passes/separate/separate.h"

typedef struct {
    Arena *arena;
    Map lengths; /* of the bound arrays, by the sizes of their first axes */
    Map same;    /* an earlier size that stands for this one */
} Joiner;

/* The one size of a bound array that a node's first extent is computed from, or NULL. */
static const Node *bound_size(const Joiner *joiner, const Node *node) {
    const Node *size = NULL;
    Nodes cone =
        node_rank(node) ? arithmetic_behind(joiner->arena, node_extent(node, 0)) : (Nodes){0};
    for (size_t i = 0; i < cone.count; i++) {
        if (size && cone.items[i]->op == OP_SIZE)
            return NULL;
        size = cone.items[i]->op == OP_SIZE ? cone.items[i] : size;
    }
    while (size && node_map_get(&joiner->same, size))
        size = node_map_get(&joiner->same, size);
    return size && node_map_get(&joiner->lengths, size) ? size : NULL;
}

/* In y[1:] - x[:-1] only the slices must agree, so the two arrays have sizes of their own. If they
 * are equally long, they are columns of one table. */
static void join_sizes(Joiner *joiner, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            join_sizes(joiner, node->regions[k]);
        const Node *a = node->op == OP_RESHAPE ? bound_size(joiner, node) : NULL;
        const Node *b = a ? bound_size(joiner, node->operands[0]) : NULL;
        if (b && a != b &&
            *(int64_t *)node_map_get(&joiner->lengths, a) ==
                *(int64_t *)node_map_get(&joiner->lengths, b))
            node_map_put(&joiner->same, a->id > b->id ? a : b, a->id > b->id ? b : a);
    }
}

static const Node *use_joined_size(Rewrite *rewrite, const Node *old) {
    const Node *earlier = node_map_get(rewrite->state, old);
    return earlier ? rewritten(rewrite, earlier) : rewrite_copy(rewrite, old);
}

/* Adds to `sizes` those that an extent is computed from. */
static void mark_sizes(Arena *arena, const Node *extent, Map *sizes) {
    if (node_map_get(sizes, extent))
        return;
    Nodes cone = arithmetic_behind(arena, extent);
    for (size_t i = 0; i < cone.count; i++)
        node_map_put(sizes, cone.items[i], extent);
}

static void mark_shape(Arena *arena, const Node *node, int64_t axes, Map *sizes) {
    for (int axis = 0; axis < node_rank(node); axis++)
        if (has_axis(axes, axis))
            mark_sizes(arena, node_extent(node, axis), sizes);
}

static void mark_summed_sizes(Arena *arena, const Region *region, Map *sizes) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (op_family(node->op) == FAMILY_REDUCTION)
            mark_shape(arena, node->operands[0], node->number, sizes);
        else if (node->op == OP_SCATTER)
            mark_shape(arena, node->operands[node->operand_count - 1], -1, sizes);
        else if (node->op == OP_FOR || node->op == OP_WHILE)
            mark_sizes(arena, node->operands[0], sizes);
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            mark_summed_sizes(arena, node->regions[k], sizes);
    }
}

static void find_constants(Arena *arena, const Graph *graph, Binding *bindings) {
    Map summed = {.arena = arena}, inner = {.arena = arena}, open = {.arena = arena};
    mark_summed_sizes(arena, graph->root, &summed);
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].kind == OUTPUT_RESULT)
            mark_shape(arena, graph->outputs.items[i].node, -1, &summed);
    const Node *const *inputs = graph->inputs.items;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        bool is_bound = bindings[i].kind != BOUND_NOT;
        mark_shape(arena, inputs[i], bindings[i].kind == BOUND_ROWS ? ~1 : -1,
                   is_bound ? &inner : &open);
    }

    /* An array as long as a parameter is a constant beside longer rows, like a prior's mean. */
    int64_t longest = -1;
    const bool *used = graph_uses(arena, graph);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        if (bindings[i].kind != BOUND_ROWS)
            continue;
        const Node *size = node_rank(inputs[i]) ? node_extent(inputs[i], 0) : NULL;
        bool is_summed = size && node_map_get(&summed, size);
        /* A column whose values go unread is rows, so that it may come in batches like the rest. */
        if (!size || size->op != OP_SIZE || (!is_summed && used[inputs[i]->id]) ||
            node_map_get(&inner, size)) {
            bindings[i].kind = BOUND_CONSTANT;
        } else if (is_summed && !node_map_get(&open, size)) {
            int64_t rows = bindings[i].value ? bindings[i].value->shape[0] : 0;
            longest = rows > longest ? rows : longest;
        }
    }
    enum { SHORT_AXIS = 256 };
    for (size_t i = 0; i < graph->inputs.count && longest >= 0; i++) {
        if (bindings[i].kind != BOUND_ROWS || !node_map_get(&open, node_extent(inputs[i], 0)))
            continue;
        int64_t length = bindings[i].value ? bindings[i].value->shape[0] : 0;
        if (length <= SHORT_AXIS || length < longest)
            bindings[i].kind = BOUND_CONSTANT;
    }
}

const Graph *separate_find_rows(Arena *arena, const Graph *graph, Binding *bindings) {
    Joiner joiner = {arena, {.arena = arena}, {.arena = arena}};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (bindings[i].kind == BOUND_ROWS && bindings[i].value && bindings[i].value->rank > 0)
            node_map_put(&joiner.lengths, node_extent(graph->inputs.items[i], 0),
                         bindings[i].value->shape);
    join_sizes(&joiner, graph->root);
    if (joiner.same.count)
        graph = graph_rewrite(arena, graph, use_joined_size, &joiner.same);
    find_constants(arena, graph, bindings);
    return graph;
}
