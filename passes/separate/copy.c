#include "passes/separate/copy.h"

#include <stdlib.h>

static int by_id(const void *a, const void *b) {
    uint32_t left = (*(const Node *const *)a)->id, right = (*(const Node *const *)b)->id;
    return (left > right) - (left < right);
}

Nodes cone_of(Arena *arena, const Node *root, Follow *follow, void *state) {
    Map seen = {.arena = arena};
    Nodes cone = {0};
    PUSH(arena, &cone, root);
    for (size_t i = 0; i < cone.count; i++) {
        const Node *user = cone.items[i];
        for (size_t k = 0; k < user->operand_count; k++) {
            const Node *operand = user->operands[k];
            if (node_map_get(&seen, operand) || (follow && !follow(state, user, k)))
                continue;
            node_map_put(&seen, operand, operand);
            PUSH(arena, &cone, operand);
        }
    }
    qsort((void *)cone.items, cone.count, sizeof(const Node *), by_id);
    return cone;
}

static bool follow_written(void *state, const Node *user, size_t operand) {
    (void)state;
    return user->op != OP_GET && (user->op != OP_EITHER || operand == 0);
}

Nodes written_cone(Arena *arena, const Node *root) {
    return cone_of(arena, root, follow_written, NULL);
}

static bool follow_arithmetic(void *state, const Node *user, size_t operand) {
    (void)state, (void)operand;
    return is_scalar_arithmetic(user);
}

Nodes arithmetic_behind(Arena *arena, const Node *scalar) {
    return cone_of(arena, scalar, follow_arithmetic, NULL);
}

static bool is_looked_through(const Copy *copy, const Node *node) {
    return node->op == OP_ASSUME || (node->op == OP_EITHER && !copy->keeps_forms);
}

static bool is_extent_operand(const Node *node, size_t operand) {
    return node->op == OP_SLICE && operand == 3;
}

/* Whether the node has a stand-in, or else will be given one by copying. */
static bool is_settled(Copy *copy, const Node *node) {
    if (node_map_get(&copy->done, node))
        return true;
    const Node *replacement = copy->replace(copy, node);
    if (replacement)
        node_map_put(&copy->done, node, replacement);
    return replacement != NULL;
}

static bool needs_copy(void *state, const Node *user, size_t operand) {
    Copy *copy = state;
    if (is_extent_operand(user, operand) || (operand > 0 && is_looked_through(copy, user)))
        return false;
    return !is_settled(copy, user->operands[operand]);
}

const Shape *copy_shape(Copy *copy, const Shape *shape) {
    const Node *extents[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = copy->resize(copy, shape->extents[axis]);
    return graph_shape(copy->to, shape->rank, extents);
}

static const Node *copy_one(Copy *copy, const Node *old) {
    if (is_looked_through(copy, old))
        return node_map_get(&copy->done, old->operands[0]);
    const Node **operands = NEW_ARRAY(copy->done.arena, const Node *, old->operand_count);
    for (size_t i = 0; i < old->operand_count; i++)
        operands[i] = is_extent_operand(old, i) ? copy->resize(copy, old->operands[i])
                                                : node_map_get(&copy->done, old->operands[i]);
    Node node = *old;
    node.operands = operands;
    if (op_has(old->op, TYPED))
        node.type.shape = copy_shape(copy, old->type.shape);
    Position outer = copy->to->position;
    copy->to->position = old->position;
    const Node *made = graph_add(copy->to, &node);
    copy->to->position = outer;
    return made;
}

const Node *copy_node(Copy *copy, const Node *root) {
    if (!is_settled(copy, root)) {
        Nodes cone = cone_of(copy->done.arena, root, needs_copy, copy);
        for (size_t i = 0; i < cone.count; i++)
            node_map_put(&copy->done, cone.items[i], copy_one(copy, cone.items[i]));
    }
    return node_map_get(&copy->done, root);
}

static const Node *replace_nothing(Copy *copy, const Node *node) {
    (void)copy, (void)node;
    return NULL;
}

Copy copy_start(Arena *arena, Graph *to) {
    return (Copy){to, {.arena = arena}, replace_nothing, .resize = copy_node};
}

const Shape *shape_joined(Graph *graph, const Shape *front, const Shape *back, int back_start) {
    const Node *extents[2 * MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < front->rank; axis++)
        extents[rank++] = front->extents[axis];
    for (int axis = back_start; axis < back->rank; axis++)
        extents[rank++] = back->extents[axis];
    return graph_shape(graph, rank, extents);
}

const Shape *shape_appended(Graph *graph, const Shape *shape, const Node *extent) {
    return shape_joined(graph, shape, graph_shape(graph, 1, &extent), 0);
}

const Node *move_axis(Graph *graph, const Node *x, int from, int to) {
    int permutation[MAX_RANK];
    for (int axis = 0, next = 0; axis < node_rank(x); axis++) {
        next += next == from;
        permutation[axis] = axis == to ? from : next++;
    }
    return from == to ? x : build_transpose(graph, x, permutation);
}

const Node *spread(Graph *graph, const Node *x, const Shape *shape) {
    return build_broadcast(graph, x, shape, all_axes(node_rank(x)));
}

const Node *reduce_inner(Graph *graph, Op reduction, const Node *x) {
    return build_reduce(graph, reduction, x, all_axes(node_rank(x)) & ~1U);
}

const Node *as_columns(Graph *graph, const Node *x, int64_t width) {
    const Node *extents[] = {node_extent(x, 0), build_i64(graph, width)};
    return build_reshape(graph, x, graph_shape(graph, 2, extents));
}
