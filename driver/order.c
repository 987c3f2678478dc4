#include "driver/order.h"

#include "ir/build.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

/* The orders of the arrays that a node maps, element for element. */
enum { BY_ROWS = 1, BY_COLUMNS = 2 };

static unsigned orders_of(const Node *node, const unsigned char *orders) {
    if (!node_is_tensor(node) || node_rank(node) < 2 || node->op == OP_BROADCAST)
        return 0;
    if (node->op == OP_INPUT)
        return node->number & INPUT_COLUMN_MAJOR ? BY_COLUMNS : BY_ROWS;
    if (node_reverses_axes(node)) {
        unsigned before = orders[node->operands[0]->id];
        return (before & BY_ROWS ? BY_COLUMNS : 0) | (before & BY_COLUMNS ? BY_ROWS : 0);
    }
    Family family = op_family(node->op);
    if (family != FAMILY_ELEMENTWISE && family != FAMILY_ANNOTATION && node->op != OP_SLICE &&
        !node_keeps_axes(node))
        return BY_ROWS;
    unsigned joint = 0;
    for (size_t i = 0; i < node->operand_count; i++)
        joint |= orders[node->operands[i]->id];
    return joint;
}

static bool mark_results(Arena *arena, const Graph *graph, suffice_order order,
                         bool *is_transposed) {
    Arena *scratch = arena_create(arena);
    unsigned char *orders = NEW_ARRAY(scratch, unsigned char, graph->node_count);
    for (size_t i = 0; i < graph->root->nodes.count; i++) {
        const Node *node = graph->root->nodes.items[i];
        orders[node->id] = (unsigned char)orders_of(node, orders);
    }
    bool any = false;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        any |= is_transposed[i] =
            output->kind == OUTPUT_RESULT && node_rank(output->node) > 1 &&
            (order == SUFFICE_COLUMN_MAJOR || orders[output->node->id] == BY_COLUMNS);
    }
    arena_destroy(scratch);
    return any;
}

const Graph *order_results(Arena *arena, const Graph *graph, suffice_order order,
                           bool *is_transposed) {
    if (order == SUFFICE_ROW_MAJOR || graph_is_fused(graph) ||
        !mark_results(arena, graph, order, is_transposed))
        return graph;
    Graph *to = graph_create(arena);
    Rewrite rewrite = rewrite_start(arena, graph, to, rewrite_copy, NULL);
    rewrite_nodes(&rewrite, graph->root, NULL);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        const Node *node = rewritten(&rewrite, output->node);
        int axes[MAX_RANK];
        for (int axis = 0; axis < node_rank(node); axis++)
            axes[axis] = node_rank(node) - 1 - axis;
        to->position = node->position;
        graph_add_output(to, output->kind, output->name,
                         is_transposed[i] ? build_transpose(to, node, axes) : node);
    }
    to->returns_tuple = graph->returns_tuple;
    graph_finish(to);
    return to;
}

Tensor tensor_transposed(const Tensor *tensor) {
    Tensor transposed = *tensor;
    for (int axis = 0; axis < tensor->rank; axis++) {
        transposed.shape[axis] = tensor->shape[tensor->rank - 1 - axis];
        transposed.strides[axis] = tensor->strides[tensor->rank - 1 - axis];
    }
    return transposed;
}
