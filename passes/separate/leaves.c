/* The values of the data alone that terms are built on, and the inputs that stand for them. */
#include "passes/separate/separator.h"

const Node *span_input(Separator *separator, const Span *span, const char *name, Type type) {
    name = arena_printf(separator->arena, "stats.part%zu.%s", span->number, name);
    return build_input(separator->graph, name, type, 0);
}

Leaf *leaf_for(Separator *separator, Span *span, const Node *data) {
    Leaf *leaf = node_map_get(&separator->leaves, data);
    if (leaf)
        return leaf;
    leaf = NEW(separator->arena, Leaf);
    *leaf = (Leaf){.data = data, .span = span, .number = span->leaves.count};
    PUSH(separator->arena, &span->leaves, leaf);
    node_map_put(&separator->leaves, data, leaf);
    return leaf;
}

Leaf *leaf_of(Separator *separator, const Node *node) {
    Role role = role_of(separator, node);
    const Node *data = copy_node(&separator->mirror, node);
    return leaf_for(separator, role.span, move_axis(separator->data, data, role.axis, 0));
}

static const Node *leaf_input(Separator *separator, const Leaf *leaf, const char *name, Dtype dtype,
                              const Node *extent) {
    Graph *graph = separator->graph;
    const Node *extents[MAX_RANK] = {extent};
    for (int axis = 1; axis < node_rank(leaf->data); axis++)
        extents[axis] = build_i64(graph, node_extent(leaf->data, axis)->number);
    const Node *input = span_input(
        separator, leaf->span, arena_printf(separator->arena, "%s%zu", name, leaf->number),
        (Type){dtype, graph_shape(graph, node_rank(leaf->data), extents)});
    node_map_put(&separator->leaves, input, leaf);
    return input;
}

const Node *leaf_at(Separator *separator, Leaf *leaf, Place place) {
    Dtype dtype = leaf->data->type.dtype;
    const Node *cells = leaf->span->cells;
    switch (place) {
    case AT_KEYS:
        if (!leaf->key)
            leaf->key = leaf_input(separator, leaf, "key", SUFFICE_I64, cells);
        return build_astype(separator->graph, leaf->key, dtype);
    case AT_UNKNOWNS:
        if (!leaf->unknown) {
            leaf->unknown = leaf_input(separator, leaf, "unknown", dtype, cells);
            node_map_put(&separator->unknowns, leaf->unknown, leaf);
        }
        return leaf->unknown;
    case AT_LOW:
    case AT_HIGH:
        if (!leaf->low) {
            const char *name = leaf->is_guard ? &VALID_MARK[1] : "low";
            leaf->low = leaf_input(separator, leaf, name, dtype, cells);
            leaf->high = leaf_input(separator, leaf, "high", dtype, cells);
        }
        return place == AT_LOW ? leaf->low : leaf->high;
    case AT_KEPT_ROWS:
        if (!leaf->kept)
            leaf->kept = leaf_input(separator, leaf, "column", dtype, leaf->span->kept);
        return leaf->kept;
    }
    return NULL;
}

const Node *leaf_total(Separator *separator, Leaf *leaf) {
    if (!leaf->total)
        leaf->total =
            leaf_input(separator, leaf, "total", leaf->data->type.dtype, leaf->span->cells);
    return leaf->total;
}

const Shape *shape_over_cells(Separator *separator, const Node *node) {
    Role role = role_of(separator, node);
    return shape_with(separator->graph, node->type.shape, role.axis, role.span->cells);
}

typedef struct {
    Separator *separator;
    Place place;
    Leaves *sources; /* NULL except at a corner */
} Placing;

static bool only_rearranges(const Node *node) {
    return node->op == OP_BROADCAST || node->op == OP_TRANSPOSE ||
           op_family(node->op) == FAMILY_ANNOTATION;
}

/* Whether redoing a step on one column costs less than keeping its result as another. */
static bool is_cheap_step(const Node *node) {
    if (node->op == OP_NEG || node->op == OP_INVERT)
        return true;
    bool is_cheap = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL ||
                    op_info(node->op)->signature == COMPARISON;
    return is_cheap && (node_is_scalar(node->operands[0]) || node_is_scalar(node->operands[1]));
}

static bool follow_elementwise(void *state, const Node *user, size_t operand) {
    (void)state;
    return op_family(user->op) == FAMILY_ELEMENTWISE &&
           user->operands[operand]->type.shape == user->type.shape;
}

const Node *array_behind(Arena *arena, const Node *data) {
    Nodes cone = cone_of(arena, data, follow_elementwise, NULL);
    for (size_t i = 1; i < cone.count; i++)
        if (op_family(cone.items[i]->op) != FAMILY_ELEMENTWISE)
            return data;
    return cone.items[0];
}

static const Node *leaf_at_corner(const Placing *placing, Leaf *leaf) {
    Separator *separator = placing->separator;
    if (leaf->key)
        return leaf_at(separator, leaf, AT_KEYS);
    Leaf *source = leaf_for(separator, leaf->span, array_behind(separator->arena, leaf->data));
    if (!source->key)
        PUSH(separator->arena, placing->sources, source);
    Copy copy = copy_start(separator->arena, separator->graph);
    node_map_put(&copy.done, source->data,
                 leaf_at(separator, source, source->key ? AT_KEYS : placing->place));
    return copy_node(&copy, leaf->data);
}

static const Node *place_node(Copy *copy, const Node *node) {
    const Placing *placing = copy->state;
    Separator *separator = placing->separator;
    Role role = role_of(separator, node);
    if (!role.span)
        return node;
    if (!role_is_data(role) || only_rearranges(node) ||
        (placing->place == AT_KEPT_ROWS && is_cheap_step(node)))
        return NULL;
    Leaf *leaf = leaf_of(separator, node);
    const Node *placed;
    if (placing->sources)
        placed = leaf_at_corner(placing, leaf);
    else if (leaf->key && (placing->place == AT_LOW || placing->place == AT_HIGH))
        placed = leaf_at(separator, leaf, AT_KEYS);
    else
        placed = leaf_at(separator, leaf, placing->place);
    return move_axis(copy->to, placed, 0, role.axis);
}

static const Node *place_extent(Copy *copy, const Node *extent) {
    const Placing *placing = copy->state;
    const Span *span = span_of(placing->separator, extent);
    if (!span)
        return extent;
    return placing->place == AT_KEPT_ROWS ? span->kept : span->cells;
}

Copy *copy_to_place(Separator *separator, Place place, Leaves *sources) {
    Arena *arena = separator->arena;
    Placing placing = {separator, place, sources};
    Copy copy = {separator->graph,
                 {.arena = arena},
                 place_node,
                 place_extent,
                 .state = arena_copy(arena, &placing, 1, sizeof placing)};
    return arena_copy(arena, &copy, 1, sizeof copy);
}

const Node *node_at_corner(Separator *separator, const Node *node, Place place, Leaves *sources) {
    return copy_node(copy_to_place(separator, place, sources), node);
}

const Node *node_at(Separator *separator, const Node *node, Place place) {
    return node_at_corner(separator, node, place, NULL);
}
