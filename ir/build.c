#include "ir/build.h"

const Node *build_with(Graph *graph, Op op, int64_t number, const Node *const *operands,
                       size_t count) {
    return graph_add(
        graph, &(Node){.op = op, .number = number, .operands = operands, .operand_count = count});
}

const Node *build_op(Graph *graph, Op op, const Node *const *operands, size_t count) {
    return build_with(graph, op, 0, operands, count);
}

const Node *build_like(Graph *graph, const Node *model, const Node *const *operands) {
    Node node = *model;
    node.operands = operands;
    return graph_add(graph, &node);
}

const Node *build_input(Graph *graph, const char *name, Type type, unsigned flags) {
    return graph_add(graph, &(Node){.op = OP_INPUT, .type = type, .text = name, .number = flags});
}

const Node *build_size(Graph *graph, const char *name) {
    return graph_add(graph, &(Node){.op = OP_SIZE, .text = name});
}

const Node *build_scalar(Graph *graph, Dtype dtype, Scalar value) {
    return graph_add(graph, &(Node){.op = OP_CONST, .type = scalar_type(dtype), .scalar = value});
}

const Node *build_number(Graph *graph, Dtype dtype, double value) {
    return build_scalar(graph, dtype, scalar_cast((Scalar){.real = value}, SUFFICE_F64, dtype));
}

const Node *build_i64(Graph *graph, int64_t value) {
    return build_scalar(graph, SUFFICE_I64, (Scalar){.integer = value});
}

const Node *build_bool(Graph *graph, bool value) {
    return build_scalar(graph, SUFFICE_BOOL, (Scalar){.integer = value});
}

const Node *build_array(Graph *graph, const Tensor *tensor) {
    Dtype dtype = tensor->dtype;
    if (tensor->rank == 0)
        return build_scalar(graph, dtype, scalar_load(tensor->data, dtype));
    const Node *extents[MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++)
        extents[axis] = build_i64(graph, tensor->shape[axis]);
    Tensor packed =
        tensor_is_row_major(tensor) ? *tensor : tensor_copy(graph->arena, tensor, dtype);
    return graph_add(graph,
                     &(Node){.op = OP_ARRAY,
                             .type = {dtype, graph_shape(graph, tensor->rank, extents)},
                             .data = packed.data,
                             .number = (int64_t)tensor_bytes(dtype, packed.rank, packed.shape)});
}

const Node *build_arange(Graph *graph, const Node *extent) {
    Type type = {SUFFICE_I64, graph_shape(graph, 1, &extent)};
    return graph_add(graph, &(Node){.op = OP_ARANGE, .type = type});
}

static const Node *build_typed(Graph *graph, Op op, const Node *x, Type type, int64_t number) {
    return graph_add(
        graph,
        &(Node){.op = op, .type = type, .number = number, .operands = &x, .operand_count = 1});
}

const Node *build_astype(Graph *graph, const Node *x, Dtype dtype) {
    return build_typed(graph, OP_ASTYPE, x, scalar_type(dtype), 0);
}

const Node *build_view(Graph *graph, const Node *x, Dtype dtype) {
    return build_typed(graph, OP_VIEW, x, scalar_type(dtype), 0);
}

const Node *build_reduce(Graph *graph, Op reduction, const Node *x, unsigned axes) {
    return build_with(graph, reduction, axes, NODES(x));
}

const Node *build_reduce_all(Graph *graph, Op reduction, const Node *x) {
    return build_reduce(graph, reduction, x, all_axes(node_rank(x)));
}

const Node *build_broadcast(Graph *graph, const Node *x, const Shape *shape, unsigned axes) {
    return build_typed(graph, OP_BROADCAST, x, (Type){x->type.dtype, shape}, axes);
}

const Node *build_full(Graph *graph, const Node *x, const Shape *shape) {
    return x->type.shape == shape ? x : build_broadcast(graph, x, shape, 0);
}

const Node *build_transpose(Graph *graph, const Node *x, const int *permutation) {
    int64_t packed = 0;
    for (int axis = 0; axis < node_rank(x); axis++)
        packed |= (int64_t)(permutation[axis] & 15) << (4 * axis);
    return build_with(graph, OP_TRANSPOSE, packed, NODES(x));
}

const Node *build_reshape(Graph *graph, const Node *x, const Shape *shape) {
    return build_typed(graph, OP_RESHAPE, x, (Type){x->type.dtype, shape}, 0);
}

const Node *build_slice(Graph *graph, const Node *x, int axis, const Node *start, const Node *step,
                        const Node *extent) {
    return build_with(graph, OP_SLICE, axis, NODES(x, start, step, extent));
}

const Node *build_pick(Graph *graph, const Node *x, int axis, const Node *index) {
    int axis_first[MAX_RANK] = {axis};
    for (int place = 1; place < node_rank(x); place++)
        axis_first[place] = place <= axis ? place - 1 : place;
    return BUILD(graph, OP_TAKE, build_transpose(graph, x, axis_first), index);
}

const Node *build_stack(Graph *graph, const Node *const *items, size_t count) {
    int rank = node_rank(items[0]);
    const Node *extents[MAX_RANK + 1] = {build_i64(graph, 1)};
    for (int axis = 0; axis < rank; axis++)
        extents[axis + 1] = node_extent(items[0], axis);
    const Shape *one_item = graph_shape(graph, rank + 1, extents);
    const Node **parts = NEW_ARRAY(graph->arena, const Node *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = build_broadcast(graph, items[i], one_item, all_axes(rank) << 1);
    return build_with(graph, OP_CONCATENATE, 0, parts, count);
}

const Node *build_scatter(Graph *graph, Op reduction, Type type, const Node *const *operands,
                          size_t count) {
    return graph_add(graph, &(Node){.op = OP_SCATTER,
                                    .type = type,
                                    .number = reduction,
                                    .operands = operands,
                                    .operand_count = count});
}

const Node *build_element_count(Graph *graph, const Shape *shape) {
    const Node *count = build_i64(graph, 1);
    for (int axis = 0; axis < shape->rank; axis++)
        count = BUILD(graph, OP_MUL, count, shape->extents[axis]);
    return count;
}

const Node *build_parameter(Graph *graph, Type type) {
    return graph_add(graph, &(Node){.op = OP_PARAMETER, .type = type});
}

const Node *build_if(Graph *graph, const Node *condition, Region *then, Region *otherwise) {
    return graph_add(graph, &(Node){.op = OP_IF,
                                    .operands = &condition,
                                    .operand_count = 1,
                                    .regions = {then, otherwise}});
}

const Node *build_loop(Graph *graph, Op op, const Node *count_or_condition, Region *body,
                       const Node *const *initial, size_t count) {
    const Node **operands = NEW_ARRAY(graph->arena, const Node *, count + 1);
    operands[0] = count_or_condition;
    for (size_t i = 0; i < count; i++)
        operands[i + 1] = initial[i];
    return graph_add(
        graph,
        &(Node){.op = op, .operands = operands, .operand_count = count + 1, .regions = {body}});
}

const Node *build_kernel(Graph *graph, const Node *count, unsigned schedule, Region *body) {
    return graph_add(graph, &(Node){.op = OP_KERNEL,
                                    .number = schedule,
                                    .operands = &count,
                                    .operand_count = 1,
                                    .regions = {body}});
}

const Node *build_get(Graph *graph, const Node *owner, size_t index) {
    return build_with(graph, OP_GET, (int64_t)index, NODES(owner));
}

void build_check(Graph *graph, suffice_error_kind kind, const char *message,
                 const Node *const *operands, size_t count) {
    if (node_is_constant(operands[0], 1))
        return;
    graph_add(graph, &(Node){.op = OP_CHECK,
                             .number = kind,
                             .text = message,
                             .operands = operands,
                             .operand_count = count});
}
