/* Flattens and sorts products, collects their powers and multiplies them out. The rules are in
 * terms.c, since they and the rules for sums call each other. */
#include "passes/terms.h"

static bool is_product(const Node *node) {
    double exponent = 0;
    return node->op == OP_MUL || node->op == OP_DIV ||
           (match_constant_power(node, &exponent) && is_whole_number(exponent));
}

const Graph *pass_mul(const PassContext *context, const Graph *graph) {
    return apply_rules(context, graph, &(RuleSet){is_product, true, expanded_form});
}
