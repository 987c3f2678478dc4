/* Turns work on a masked selection into work on every row, under a `where`. sum(f(x[mask])) then
 * needs no list of positions, fuses with other sums, and can separate.
 *
 * Beside each tensor with a selected axis goes its "unselected" form, which has all the rows along
 * that axis. Reducing over the axis, or putting the rows back, uses that form instead. */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/pass.h"

typedef struct {
    const Node **masks;      /* by old extent: the new mask that it counts the true elements of */
    const Node **unselected; /* by old tensor */
} Masks;

enum { NO_AXIS = -1, SEVERAL_AXES = -2 };

/* The one axis that a mask selects along. */
static int selected_axis(const Masks *masks, const Node *old) {
    int found = NO_AXIS;
    for (int axis = 0; old->type.shape && axis < node_rank(old); axis++) {
        if (masks->masks[node_extent(old, axis)->id] && found >= 0)
            return SEVERAL_AXES;
        if (masks->masks[node_extent(old, axis)->id])
            found = axis;
    }
    return found;
}

static const Node *mask_of(const Masks *masks, const Node *old) {
    return masks->masks[node_extent(old, selected_axis(masks, old))->id];
}

/* The unselected form of `old`, with `otherwise` in the rows that its mask leaves out. */
static const Node *filled(Rewrite *rewrite, const Node *old, const Node *otherwise) {
    const Masks *masks = rewrite->state;
    const Node *all = masks->unselected[old->id];
    const Node *mask = build_broadcast(rewrite->to, mask_of(masks, old), all->type.shape,
                                       1U << selected_axis(masks, old));
    return BUILD(rewrite->to, OP_WHERE, mask, all, otherwise);
}

/* Whether it is array[mask], or array[mask] = value. */
static bool indexes_by_mask(const Rewrite *rewrite, const Node *old, size_t first_index) {
    const Node *index = old->operands[old->operand_count - 1];
    return old->operand_count == first_index + 1 && index->op == OP_NONZERO &&
           node_extent(rewritten_operand(rewrite, index, 0), 0) ==
               node_extent(rewritten_operand(rewrite, old, 0), 0);
}

/* Whether each row of the result comes from that row of its operands alone. */
static bool keeps_rows_apart(const Masks *masks, const Node *old) {
    Family family = op_family(old->op);
    if (family == FAMILY_ELEMENTWISE || family == FAMILY_ANNOTATION)
        return old->op != OP_ASSUME; /* its facts hold only for the rows selected */
    if (old->op == OP_SLICE || old->op == OP_CONCATENATE)
        return old->number != selected_axis(masks, old) &&
               old->number != selected_axis(masks, old->operands[0]);
    if (family == FAMILY_REDUCTION)
        return selected_axis(masks, old->operands[0]) >= 0;
    if (old->op == OP_TAKE)
        return old->operand_count == 2 && selected_axis(masks, old->operands[0]) != 0;
    return old->op == OP_BROADCAST || old->op == OP_TRANSPOSE;
}

static const Node *unselect(Rewrite *rewrite, const Node *old, int axis) {
    const Masks *masks = rewrite->state;
    Graph *to = rewrite->to;
    if (old->op == OP_TAKE && indexes_by_mask(rewrite, old, 1))
        return rewritten_operand(rewrite, old, 0);
    if (!keeps_rows_apart(masks, old))
        return NULL;
    const Node **operands = rewrite_all(rewrite, old->operands, old->operand_count);
    for (size_t i = 0; i < old->operand_count; i++) {
        const Node *operand = old->operands[i];
        if (selected_axis(masks, operand) == NO_AXIS)
            continue;
        if (!masks->unselected[operand->id])
            return NULL;
        bool is_index = old->op == OP_TAKE && i > 0; /* a row left out may hold any number */
        operands[i] =
            is_index ? filled(rewrite, operand, build_i64(to, 0)) : masks->unselected[operand->id];
    }
    Node node = *old;
    const Shape *shape = rewrite_type(rewrite, old->type).shape;
    node.type.shape = shape_with(to, shape, axis, node_extent(mask_of(masks, old), 0));
    node.operands = operands;
    return graph_add(to, &node);
}

static const Node *put_back(Rewrite *rewrite, const Node *old) {
    const Masks *masks = rewrite->state;
    const Node *array = rewritten_operand(rewrite, old, 0), *value = old->operands[1];
    if (!node_is_scalar(value))
        return masks->unselected[value->id] ? filled(rewrite, value, array) : NULL;
    const Node *mask = rewritten_operand(rewrite, old->operands[2], 0);
    return BUILD(rewrite->to, OP_WHERE, build_broadcast(rewrite->to, mask, array->type.shape, 1),
                 rewritten(rewrite, value), array);
}

static const Node *reduce_selection(Rewrite *rewrite, const Node *old) {
    const Masks *masks = rewrite->state;
    const Node *x = old->operands[0];
    bool is_plain = old->op != OP_SUM_LOG && old->op != OP_SUM_WIDE;
    if (!is_plain || !masks->unselected[x->id] || !has_axis(old->number, selected_axis(masks, x)))
        return NULL;
    Dtype dtype = x->type.dtype;
    const Node *identity = build_scalar(rewrite->to, dtype, reduction_identity(old->op, dtype));
    return build_reduce(rewrite->to, old->op, filled(rewrite, x, identity), (unsigned)old->number);
}

static const Node *unmask(Rewrite *rewrite, const Node *old) {
    Masks *masks = rewrite->state;
    if (old->op == OP_NONZERO && node_extent(old, 0)->op == OP_SUM)
        masks->masks[node_extent(old, 0)->id] = rewritten_operand(rewrite, old, 0);
    int axis = selected_axis(masks, old);
    if (axis >= 0)
        masks->unselected[old->id] = unselect(rewrite, old, axis);

    const Node *simpler = NULL;
    if (old->op == OP_PUT && indexes_by_mask(rewrite, old, 2))
        simpler = put_back(rewrite, old);
    if (op_family(old->op) == FAMILY_REDUCTION)
        simpler = reduce_selection(rewrite, old);
    return simpler ? simpler : rewrite_copy(rewrite, old);
}

const Graph *pass_masks(const PassContext *context, const Graph *graph) {
    if (!region_has_op(graph->root, OP_NONZERO))
        return graph;
    Masks masks = {NEW_ARRAY(context->scratch, const Node *, graph->node_count),
                   NEW_ARRAY(context->scratch, const Node *, graph->node_count)};
    return graph_rewrite(context->arena, graph, unmask, &masks);
}
