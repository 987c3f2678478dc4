/* Flattens and sorts sums, and collects like terms. The rules are in terms.c. */
#include "passes/terms.h"

/* A plain 1 - x is canonical as it stands. */
static bool is_sum(const Node *node) {
    const Node *x = node->op == OP_SUB ? match_one_minus(node) : NULL;
    return is_sum_op(node->op) && (!x || is_sum_op(written_form(x)->op));
}

/* -x + 1 is 1 - x. */
static const Node *canonical_sum(Attempt *attempt, const Node *written) {
    const Node *x = match_one_minus(written);
    if (!x || is_sum_op(written_form(x)->op))
        return expanded_form(attempt, written);
    attempt_fire(attempt, "one_minus");
    return BUILD(attempt->graph, OP_SUB, build_number(attempt->graph, attempt->dtype, 1), x);
}

const Graph *pass_add(const PassContext *context, const Graph *graph) {
    return apply_rules(context, graph, &(RuleSet){is_sum, true, canonical_sum});
}
