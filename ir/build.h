/* Short ways to call graph_add. Nothing here promotes dtypes or broadcasts, except that a scalar
 * operand of an elementwise op stands for every element. ops.def says what each op means. */
#ifndef IR_BUILD_H
#define IR_BUILD_H

#include "ir/graph.h"

/* An array of nodes and its length, as two arguments. */
#define NODES(...)                                                                                 \
    (const Node *const[]){__VA_ARGS__}, COUNT_OF(((const Node *const[]){__VA_ARGS__}))

/* An op with no attribute whose type follows from its operands: BUILD(graph, OP_ADD, a, b). */
#define BUILD(graph, op, ...) build_op((graph), (op), NODES(__VA_ARGS__))
const Node *build_op(Graph *graph, Op op, const Node *const *operands, size_t count);
/* The same, for an op whose attribute is a number. */
const Node *build_with(Graph *graph, Op op, int64_t number, const Node *const *operands,
                       size_t count);
/* A node like `model`, of the same graph, with other operands. */
const Node *build_like(Graph *graph, const Node *model, const Node *const *operands);

const Node *build_input(Graph *graph, const char *name, Type type, unsigned flags);
const Node *build_size(Graph *graph, const char *name);
const Node *build_scalar(Graph *graph, Dtype dtype, Scalar value);
const Node *build_number(Graph *graph, Dtype dtype, double value);
const Node *build_i64(Graph *graph, int64_t value);
const Node *build_bool(Graph *graph, bool value);
/* Copies the tensor. */
const Node *build_array(Graph *graph, const Tensor *tensor);
const Node *build_arange(Graph *graph, const Node *extent);
const Node *build_astype(Graph *graph, const Node *x, Dtype dtype);
const Node *build_view(Graph *graph, const Node *x, Dtype dtype);

const Node *build_reduce(Graph *graph, Op reduction, const Node *x, unsigned axes);
const Node *build_reduce_all(Graph *graph, Op reduction, const Node *x);

const Node *build_broadcast(Graph *graph, const Node *x, const Shape *shape, unsigned axes);
/* `x` is a scalar, or has the shape already. */
const Node *build_full(Graph *graph, const Node *x, const Shape *shape);
const Node *build_transpose(Graph *graph, const Node *x, const int *permutation);
const Node *build_reshape(Graph *graph, const Node *x, const Shape *shape);
const Node *build_slice(Graph *graph, const Node *x, int axis, const Node *start, const Node *step,
                        const Node *extent);
/* x[..., index, ...] for a scalar index along one axis. */
const Node *build_pick(Graph *graph, const Node *x, int axis, const Node *index);
/* Joins values of one type along a new first axis. */
const Node *build_stack(Graph *graph, const Node *const *items, size_t count);
const Node *build_scatter(Graph *graph, Op reduction, Type type, const Node *const *operands,
                          size_t count);
const Node *build_element_count(Graph *graph, const Shape *shape);

/* The next parameter of the current region. */
const Node *build_parameter(Graph *graph, Type type);
const Node *build_if(Graph *graph, const Node *condition, Region *then, Region *otherwise);
/* OP_FOR or OP_WHILE. */
const Node *build_loop(Graph *graph, Op op, const Node *count_or_condition, Region *body,
                       const Node *const *initial, size_t count);
const Node *build_kernel(Graph *graph, const Node *count, unsigned schedule, Region *body);
const Node *build_get(Graph *graph, const Node *owner, size_t index);
/* The operands are the condition and the message's values. Does nothing if it is known to hold. */
void build_check(Graph *graph, suffice_error_kind kind, const char *message,
                 const Node *const *operands, size_t count);

#endif
