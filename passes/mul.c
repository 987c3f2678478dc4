/* Flattens and sorts products, collects their powers and multiplies them out. Those rules are in
 * terms.c, since they and the rules for sums call each other. */
#include "ir/formula.h"
#include "passes/terms.h"

/* Whether the node counts along one axis of a matrix. */
static bool counts_along(const Node *node, int axis) {
    return node->op == OP_BROADCAST && node_rank(node) == 2 && node->number == 1 << axis &&
           node->operands[0]->op == OP_ARANGE;
}

/* eye(n), which is column - row == 0. */
static bool is_identity(const Node *node) {
    if (node->op != OP_ASTYPE || node->operands[0]->op != OP_EQUAL)
        return false;
    const Node *gap = node->operands[0]->operands[0];
    return node_is_constant(node->operands[0]->operands[1], 0) && gap->op == OP_SUB &&
           counts_along(gap->operands[0], 1) && counts_along(gap->operands[1], 0) &&
           node_extent(gap, 0) == node_extent(gap, 1);
}

/* k, in one_hot(k), which is eye(n)[k]. A reshape may have equated n with another extent. */
static const Node *match_one_hot(const Node *node) {
    const Node *take = node->op == OP_RESHAPE ? node->operands[0] : node;
    if (take->op != OP_TAKE || take->operand_count != 2 || !is_identity(take->operands[0]) ||
        node_rank(take) != node_rank(node))
        return NULL;
    for (int axis = 0; axis < node_rank(node) - 1; axis++)
        if (node_extent(node, axis) != node_extent(take, axis))
            return NULL;
    return take->operands[1];
}

/* p, in sum(one_hot(k) * p) over axes that include the last, and `index` is k. */
static const Node *match_selection(const Node *sum, const Node **index) {
    const Node *product = sum->op == OP_SUM ? written_form(sum->operands[0]) : NULL;
    if (!product || product->op != OP_MUL || !has_axis(sum->number, node_rank(product) - 1))
        return NULL;
    for (size_t side = 0; side < 2; side++) {
        const Node *p = product->operands[1 - side];
        if (p->op == OP_BROADCAST && p->number == 1 << (node_rank(p) - 1))
            p = p->operands[0];
        *index = match_one_hot(product->operands[side]);
        if (*index && node_rank(p) == 1)
            return p;
    }
    return NULL;
}

/* sum(one_hot(k) * p) is p[k], for finite p. */
static const Node *one_hot_as_index(Attempt *attempt, const Node *sum, const Node *p,
                                    const Node *k) {
    Graph *graph = attempt->graph;
    attempt_fire(attempt, "one_hot_as_index");
    if (!facts_hold(p->facts, FACTS_FINITE))
        attempt_add_guard(attempt,
                          build_reduce_all(graph, OP_ALL, FORMULA(graph, "p: abs(p) < inf", p)));
    return build_reduce(graph, OP_SUM, BUILD(graph, OP_TAKE, p, k),
                        (unsigned)sum->number & all_axes(node_rank(k)));
}

static const Node *canonical_product(Attempt *attempt, const Node *written) {
    const Node *k = NULL, *p = match_selection(written, &k);
    return p ? one_hot_as_index(attempt, written, p, k) : expanded_form(attempt, written);
}

static bool is_product(const Node *node) {
    double exponent = 0;
    const Node *k = NULL;
    return node->op == OP_MUL || node->op == OP_DIV || match_selection(node, &k) ||
           (match_constant_power(node, &exponent) && is_whole_number(exponent));
}

const Graph *pass_mul(const PassContext *context, const Graph *graph) {
    return apply_rules(context, graph, &(RuleSet){is_product, true, canonical_product});
}
