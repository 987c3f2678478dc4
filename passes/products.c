/* Multiplies floats in order, as NumPy does. Unlike a sum, a product cannot be split over lanes or
 * threads: one part may overflow while another is zero, and the two make a NaN. */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/pass.h"

enum { MOST_UNROLLED_FACTORS = 16 };

/* `product` times the elements of `x` along `axes`, in row-major order. */
static const Node *multiply_along(Graph *graph, const Node *product, const Node *x, unsigned axes,
                                  int64_t copies) {
    if (axes == 0)
        return BUILD(graph, OP_MUL, product, x);
    int axis = __builtin_ctz(axes);
    unsigned inner = (axes & (axes - 1)) >> 1;
    const Node *count = node_extent(x, axis);
    if (count->op == OP_CONST && count->number <= MOST_UNROLLED_FACTORS / copies) {
        for (int64_t i = 0; i < count->number; i++)
            product =
                multiply_along(graph, product, build_pick(graph, x, axis, build_i64(graph, i)),
                               inner, copies * count->number);
        return product;
    }
    graph_open_region(graph);
    const Node *i = build_parameter(graph, scalar_type(SUFFICE_I64));
    const Node *carried = build_parameter(graph, product->type);
    const Node *next = multiply_along(graph, carried, build_pick(graph, x, axis, i), inner, copies);
    Region *body = graph_close_region(graph, NODES(next));
    return build_get(graph, build_loop(graph, OP_FOR, count, body, NODES(product)), 0);
}

static const Node *order_product(Rewrite *rewrite, const Node *old) {
    if (old->op != OP_PROD || !node_is_float(old))
        return rewrite_copy(rewrite, old);
    Graph *graph = rewrite->to;
    Type type = rewrite_type(rewrite, old->type);
    const Node *one = build_full(graph, build_number(graph, type.dtype, 1), type.shape);
    return multiply_along(graph, one, rewritten_operand(rewrite, old, 0), (unsigned)old->number, 1);
}

const Graph *pass_products(const PassContext *context, const Graph *graph) {
    if (!region_has_op(graph->root, OP_PROD))
        return graph;
    return graph_rewrite(context->arena, graph, order_product, NULL);
}
