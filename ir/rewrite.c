#include "ir/rewrite.h"

#include "ir/build.h"

Rewrite rewrite_start(Arena *scratch, const Graph *from, Graph *to, RewriteRule rule, void *state) {
    return (Rewrite){from, to, rule, state, NEW_ARRAY(scratch, const Node *, from->node_count)};
}

Type rewrite_type(const Rewrite *rewrite, Type old) {
    if (!old.shape)
        return old;
    const Node *extents[MAX_RANK];
    for (int axis = 0; axis < old.shape->rank; axis++)
        extents[axis] = rewritten(rewrite, old.shape->extents[axis]);
    return (Type){old.dtype, graph_shape(rewrite->to, old.shape->rank, extents)};
}

const Node **rewrite_all(const Rewrite *rewrite, const Node *const *old, size_t count) {
    const Node **mapped = NEW_ARRAY(rewrite->to->arena, const Node *, count);
    for (size_t i = 0; i < count; i++)
        mapped[i] = rewritten(rewrite, old[i]);
    return mapped;
}

void rewrite_nodes(Rewrite *rewrite, const Region *old, const Node *const *arguments) {
    Position outer = rewrite->to->position;
    for (size_t i = 0; i < old->nodes.count; i++) {
        const Node *node = old->nodes.items[i];
        rewrite->to->position = node->position;
        bool is_given = arguments && node->op == OP_PARAMETER;
        rewrite->map[node->id] = is_given ? *arguments++ : rewrite->rule(rewrite, node);
    }
    rewrite->to->position = outer;
}

Region *rewrite_region(Rewrite *rewrite, const Region *old) {
    graph_open_region(rewrite->to);
    rewrite_nodes(rewrite, old, NULL);
    const Node **results = rewrite_all(rewrite, old->results.items, old->results.count);
    return graph_close_region(rewrite->to, results, old->results.count);
}

const Node *rewrite_copy(Rewrite *rewrite, const Node *old) {
    Node node = *old;
    node.operands = rewrite_all(rewrite, old->operands, old->operand_count);
    if (op_has(old->op, TYPED))
        node.type = rewrite_type(rewrite, old->type);
    for (size_t i = 0; i < COUNT_OF(old->regions) && old->regions[i]; i++)
        node.regions[i] = rewrite_region(rewrite, old->regions[i]);
    const Node *copy = graph_add(rewrite->to, &node);
    /* These two work out an extent, which may not be the node that the old one has become. */
    if (old->op == OP_NONZERO || old->op == OP_CONCATENATE)
        return build_reshape(rewrite->to, copy, rewrite_type(rewrite, old->type).shape);
    return copy;
}

void rewrite_outputs(Rewrite *rewrite) {
    rewrite->to->returns_tuple = rewrite->from->returns_tuple;
    for (size_t i = 0; i < rewrite->from->outputs.count; i++) {
        const Output *output = &rewrite->from->outputs.items[i];
        graph_add_output(rewrite->to, output->kind, output->name, rewritten(rewrite, output->node));
    }
}

Graph *graph_rewrite(Arena *arena, const Graph *from, RewriteRule rule, void *state) {
    Graph *to = graph_create(arena);
    Arena *scratch = arena_create(to->arena);
    Rewrite rewrite = rewrite_start(scratch, from, to, rule, state);
    rewrite_nodes(&rewrite, from->root, NULL);
    rewrite_outputs(&rewrite);
    graph_finish(to);
    arena_destroy(scratch);
    return to;
}
