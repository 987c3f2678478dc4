#include "passes/separate/structure.h"

#include <math.h>

#include "passes/canonical.h"

Linearity linearity_in(const Node *node, size_t operand) {
    Op op = node->op;
    if (op == OP_ADD || op == OP_SUB || op == OP_CONCATENATE || (op == OP_WHERE && operand > 0) ||
        (op == OP_PUT && operand <= 1))
        return LINEAR_SUMMAND;
    bool has_first = op == OP_NEG || op == OP_DIV || op == OP_SUM || op == OP_TAKE ||
                     op_family(op) == FAMILY_SHAPE || op_family(op) == FAMILY_ANNOTATION ||
                     (op == OP_SCATTER && node->number == OP_SUM);
    return op == OP_MUL || (has_first && operand == 0) ? LINEAR_FACTOR : LINEAR_NOT;
}

/* The product of the extents beside an axis, or -1 unless they are constants. */
static int64_t others_count(const Node *node, int axis) {
    Shape others = {0};
    for (int own = 0; own < node_rank(node); own++)
        if (own != axis)
            others.extents[others.rank++] = node_extent(node, own);
    return shape_static_count(&others);
}

static bool reshape_keeps(const Node *node, int axis) {
    const Node *from = node->operands[0];
    if (axis >= node_rank(node) || (axis > 0 && (node_rank(node) != 2 || node_rank(from) != 2)))
        return false;
    return node_extent(node, axis) == node_extent(from, axis) ||
           (others_count(node, axis) > 0 && others_count(node, axis) == others_count(from, axis));
}

int carried_axis(const Node *node, size_t operand, int axis) {
    Family family = op_family(node->op);
    int indices = (int)node->operand_count - (node->op == OP_PUT ? 2 : 1);
    if (family == FAMILY_ELEMENTWISE || family == FAMILY_ANNOTATION ||
        (node->op == OP_TAKE && operand > 0))
        return axis;
    if (family == FAMILY_REDUCTION)
        return has_axis(node->number, axis)
                   ? -1
                   : axis - __builtin_popcountll((uint64_t)node->number & all_axes(axis));
    if ((node->op == OP_TAKE || node->op == OP_PUT) && operand <= 1) {
        int own = axis + node_rank(node) - node_rank(node->operands[operand]);
        return (node->op == OP_TAKE ? axis : own) >= indices ? own : -1;
    }
    if (node->op == OP_SLICE || node->op == OP_CONCATENATE)
        return node->number == axis ? -1 : axis;
    if (node->op == OP_RESHAPE)
        return reshape_keeps(node, axis) ? axis : -1;
    for (int own = 0, seen = 0; family == FAMILY_SHAPE && own < node_rank(node); own++)
        if (node->op == OP_TRANSPOSE ? permuted_axis(node, own) == axis
                                     : has_axis(node->number, own) && seen++ == axis)
            return own;
    return -1;
}

const Node *power_base(const Node *node, double *exponent) {
    const Node *const *x = node->operands;
    if (node->op == OP_SQRT)
        *exponent = 0.5;
    else if (node->op == OP_POW && x[1]->op == OP_CONST && node_is_float(node))
        *exponent = x[1]->scalar.real;
    else if (node->op == OP_MUL && x[0] == x[1])
        *exponent = 2;
    else if (node->op == OP_DIV && node_is_constant(x[0], 1))
        *exponent = -1;
    else
        return NULL;
    return x[node->op == OP_DIV];
}

bool is_never_finite(const Node *node) {
    for (;;) {
        node = written_form(node);
        if (node->op == OP_BROADCAST)
            node = node->operands[0];
        else if (node->op != OP_WHERE)
            return node->op == OP_CONST && node_is_float(node) && !isfinite(node->scalar.real);
        else if (node->operands[1]->op == OP_CONST && !isfinite(node->operands[1]->scalar.real))
            node = node->operands[2];
        else
            return false;
    }
}

size_t supported_operand(const Node *node) {
    if (node->op != OP_WHERE || !node_is_float(node))
        return 0;
    if (is_never_finite(node->operands[2]))
        return 1;
    return is_never_finite(node->operands[1]) ? 2 : 0;
}
