/* An argument's labels are positions to the code, and these checks keep them from passing for data.
 */
#include "frontend/labels.h"

#include "frontend/refine.h"

/* The input whose labels the node holds, or NULL. */
static const Input *labelled_input(const Lowering *lw, const Node *node) {
    while (node->op == OP_TAKE || op_family(node->op) == FAMILY_SHAPE || node->op == OP_ASTYPE)
        node = node->operands[0];
    const Input *input = input_of(lw, node);
    return input && input->argument && input->argument->labels ? input : NULL;
}

void refuse_labels(Lowering *lw, const Node *node) {
    const Input *input = labelled_input(lw, node);
    if (input)
        REFUSE(lw, TYPE, "'%s' holds labels, which serve as indices and in one_hot, not as numbers",
               input->name);
}

void refuse_mixed_labels(Lowering *lw, const Node *first, const Node *second) {
    const Input *a = labelled_input(lw, first), *b = labelled_input(lw, second);
    if (a && b && a != b)
        REFUSE(lw, TYPE,
               "'%s' and '%s' each number their own labels, so they cannot be compared or mixed; "
               "give positions in place of labels",
               a->name, b->name);
}

const Node *cast_unless_labels(Lowering *lw, const Node *node, Dtype dtype) {
    if (dtype_is_float(dtype))
        refuse_labels(lw, node);
    return build_astype(lw->graph, node, dtype);
}

void require_label_count(Lowering *lw, const Node *node, const Node *depth) {
    const Input *input = labelled_input(lw, node);
    if (!input || depth->op != OP_CONST)
        return;
    long long count = input->argument->label_count, columns = depth->number;
    if (count > columns)
        REFUSE(lw, INDEX, "'%s' has %lld labels, but one_hot has room for only %lld", input->name,
               count, columns);
    if (count > 0 && count < columns && !lw->may_gain_labels)
        REFUSE(lw, VALUE,
               "'%s' has only %lld of one_hot's %lld labels, so their columns cannot be told; give "
               "positions in place of labels",
               input->name, count, columns);
}
