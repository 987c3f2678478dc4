/* Extents, shapes and broadcasting. */
#include "frontend/control.h"
#include "frontend/labels.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

static bool is_clamp(const Node *node) {
    return node->op == OP_MAXIMUM && node_is_constant(node->operands[1], 0);
}

const Node *clamp_extent(Lowering *lw, const Node *integer) {
    Graph *graph = lw->graph;
    if (integer->facts.low >= 0)
        return integer;
    /* max(max(n - 1, 0) - 1, 0) is max(n - 2, 0). */
    const Node *offset = integer->op == OP_ADD ? integer->operands[1] : NULL;
    if (offset && offset->op == OP_CONST && offset->number < 0 && is_clamp(integer->operands[0]))
        integer = BUILD(graph, OP_ADD, integer->operands[0]->operands[0], offset);
    return BUILD(graph, OP_MAXIMUM, integer, build_i64(graph, 0));
}

const Node *count_steps(Lowering *lw, const Node *start, const Node *stop, const Node *step) {
    Graph *graph = lw->graph;
    if (node_is_constant(step, 1))
        return clamp_extent(lw, BUILD(graph, OP_SUB, stop, start));
    const Node *shortfall = BUILD(graph, OP_SUB, start, stop);
    if (node_is_constant(step, -1))
        return clamp_extent(lw, shortfall);
    return clamp_extent(lw, BUILD(graph, OP_NEG, BUILD(graph, OP_FLOOR_DIVIDE, shortfall, step)));
}

static const Node *checked_extent(Lowering *lw, const Node *integer) {
    Graph *graph = lw->graph;
    if (integer->op == OP_CONST || integer->facts.low >= 0)
        return integer;
    build_check(graph, SUFFICE_ERROR_VALUE, "an array cannot have the negative extent {}",
                NODES(BUILD(graph, OP_GREATER_EQUAL, integer, build_i64(graph, 0)), integer));
    return clamp_extent(lw, integer);
}

/* What -1 stands for. Extents that both shapes have cancel, so that a plain one stays plain. */
static const Node *remaining_extent(Lowering *lw, const Shape *like, const Shape *known) {
    Graph *graph = lw->graph;
    Shape rest = *like;
    const Node *one = build_i64(graph, 1);
    const Node *divisor = one;
    for (int i = 0; i < known->rank; i++) {
        int match = 0;
        while (match < rest.rank && rest.extents[match] != known->extents[i])
            match++;
        if (match < rest.rank)
            rest.extents[match] = one;
        else
            divisor = BUILD(graph, OP_MUL, divisor, known->extents[i]);
    }
    const Node *count = build_element_count(graph, &rest);
    if (count->op == OP_MUL && count->operands[1]->op == OP_CONST && divisor->op == OP_CONST &&
        divisor->number > 0 && count->operands[1]->number % divisor->number == 0)
        return BUILD(graph, OP_MUL, count->operands[0],
                     BUILD(graph, OP_FLOOR_DIVIDE, count->operands[1], divisor));
    return clamp_extent(lw, BUILD(graph, OP_FLOOR_DIVIDE, count, divisor));
}

const Shape *shape_from(Lowering *lw, const Value *value, const Shape *like) {
    enum { MAX_ELEMENTS_LOG2 = 44 };
    Graph *graph = lw->graph;
    const Value *sizes =
        value->kind == VALUE_NODE ? make_tuple(lw, VALUES(value)) : as_tuple(lw, value);
    if (sizes->count > MAX_RANK)
        REFUSE(lw, LIMIT, "an array of rank %u is past the limit of %d", sizes->count, MAX_RANK);
    Shape shape = {.rank = (int)sizes->count};
    int open = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        const Node *integer = index_scalar(lw, sizes->items[axis], "an extent");
        if (like && open < 0 && node_is_constant(integer, -1))
            open = axis;
        shape.extents[axis] = open == axis ? build_i64(graph, 1) : checked_extent(lw, integer);
    }
    if (open >= 0)
        shape.extents[open] = remaining_extent(lw, like, &shape);
    const Shape *result = graph_shape(graph, shape.rank, shape.extents);
    if (shape_static_count(result) > (int64_t)1 << MAX_ELEMENTS_LOG2)
        REFUSE(lw, LIMIT, "an array of shape %s is past the limit of 2**%d elements",
               shape_describe(lw, result), MAX_ELEMENTS_LOG2);
    return result;
}

const Value *shape_tuple(Lowering *lw, const Shape *shape) {
    const Value *extents[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = make_node(lw, shape->extents[axis], true);
    return make_tuple(lw, extents, (size_t)shape->rank);
}

const char *shape_describe(Lowering *lw, const Shape *shape) {
    Text text = {.arena = lw->arena};
    text_printf(&text, "(");
    for (int axis = 0; axis < shape->rank; axis++) {
        const Node *extent = shape->extents[axis];
        int64_t example = 0;
        text_printf(&text, "%s", axis ? ", " : "");
        if (example_of(lw, extent, &example))
            text_printf(&text, "%lld", (long long)example);
        else
            text_printf(&text, "%s", extent->op == OP_SIZE ? extent->text : "?");
    }
    text_printf(&text, "%s)", shape->rank == 1 ? "," : "");
    return text_string(&text);
}

const Node *with_extent(Lowering *lw, const Node *x, int axis, const Node *extent) {
    if (node_extent(x, axis) == extent)
        return x;
    return build_reshape(lw->graph, x, shape_with(lw->graph, x->type.shape, axis, extent));
}

void require_rank(Lowering *lw, const Node *x, int rank, const char *what) {
    if (node_rank(x) >= rank)
        return;
    try_higher_rank(lw, x, rank);
    if (node_is_scalar(x))
        REFUSE(lw, TYPE, "%s needs an array, not a scalar", what);
    REFUSE(lw, INDEX, "%s needs an array of rank %d or more, not one of shape %s", what, rank,
           shape_describe(lw, x->type.shape));
}

static const Node *broadcast_extent(Lowering *lw, const Node *a, const Node *b) {
    if (extent_stretches(lw, a, b))
        return b;
    return extent_stretches(lw, b, a) ? a : extents_try_agree(lw, a, b);
}

const Shape *broadcast_shapes(Lowering *lw, const Shape *a, const Shape *b) {
    if (a == b || a->rank == 0 || b->rank == 0)
        return a->rank ? a : b;
    Shape shape = a->rank >= b->rank ? *a : *b;
    for (int back = 1; back <= a->rank && back <= b->rank; back++) {
        const Node *left = a->extents[a->rank - back];
        const Node *right = b->extents[b->rank - back];
        shape.extents[shape.rank - back] = broadcast_extent(lw, left, right);
        if (!shape.extents[shape.rank - back])
            REFUSE(lw, VALUE, "shapes %s and %s do not broadcast: %s does not agree with %s",
                   shape_describe(lw, a), shape_describe(lw, b), extent_describe(lw, left),
                   extent_describe(lw, right));
    }
    return graph_shape(lw->graph, shape.rank, shape.extents);
}

const Node *spread_axes(Lowering *lw, const Node *x, const int *places, const Shape *shape) {
    Graph *graph = lw->graph;
    Shape kept = {0};
    int kept_places[MAX_RANK];
    unsigned axes = 0;
    for (int axis = 0, rank = node_rank(x); axis < rank; axis++) {
        const Node *own = node_extent(x, axis);
        const Node *wanted = shape->extents[places[axis]];
        if (own != wanted && extent_stretches(lw, own, wanted)) {
            x = with_extent(lw, x, axis, build_i64(graph, 1));
            continue;
        }
        extents_agree(lw, wanted, own);
        x = with_extent(lw, x, axis, wanted);
        kept_places[kept.rank] = places[axis];
        kept.extents[kept.rank++] = wanted;
        axes |= 1U << places[axis];
    }
    int order[MAX_RANK];
    for (int axis = 0; axis < kept.rank; axis++)
        order[__builtin_popcount(axes & all_axes(kept_places[axis]))] = axis;
    x = build_reshape(graph, x, graph_shape(graph, kept.rank, kept.extents));
    return build_broadcast(graph, build_transpose(graph, x, order), shape, axes);
}

const Node *broadcast_to(Lowering *lw, const Node *x, const Shape *shape) {
    if (x->type.shape == shape)
        return x;
    if (node_rank(x) > shape->rank)
        REFUSE(lw, VALUE, "an array of shape %s does not fit the shape %s",
               shape_describe(lw, x->type.shape), shape_describe(lw, shape));
    int places[MAX_RANK];
    for (int axis = 0; axis < node_rank(x); axis++)
        places[axis] = axis + shape->rank - node_rank(x);
    return spread_axes(lw, x, places, shape);
}

const Shape *broadcast_together(Lowering *lw, const Node **nodes, size_t count) {
    const Shape *shape = &SCALAR_SHAPE;
    for (size_t i = 0; i < count; i++)
        shape = broadcast_shapes(lw, shape, nodes[i]->type.shape);
    for (size_t i = 0; i < count; i++)
        if (!node_is_scalar(nodes[i]))
            nodes[i] = broadcast_to(lw, nodes[i], shape);
    return shape;
}

void match_parts(Lowering *lw, const Node **parts, size_t count, int axis) {
    Promoted promoted = {parts[0]->type.dtype, false};
    Shape shape = *parts[0]->type.shape;
    for (size_t i = 1; i < count; i++) {
        promoted = promote(promoted, (Promoted){parts[i]->type.dtype, false});
        if (node_rank(parts[i]) != shape.rank) {
            try_higher_rank(lw, parts[0], node_rank(parts[i]));
            try_higher_rank(lw, parts[i], shape.rank);
            REFUSE(lw, VALUE, "arrays of shapes %s and %s cannot be joined",
                   shape_describe(lw, &shape), shape_describe(lw, parts[i]->type.shape));
        }
        for (int k = 0; k < shape.rank; k++)
            if (k != axis)
                shape.extents[k] = extents_agree(lw, shape.extents[k], node_extent(parts[i], k));
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] = cast_unless_labels(lw, parts[i], promoted.dtype);
        for (int k = 0; k < shape.rank; k++)
            if (k != axis)
                parts[i] = with_extent(lw, parts[i], k, shape.extents[k]);
    }
}

const Node *zeros_of(Lowering *lw, Type type) {
    return build_full(lw->graph, build_number(lw->graph, type.dtype, 0), type.shape);
}
