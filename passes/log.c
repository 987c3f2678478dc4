/* Writes the log of a product, quotient, power or exponential as a sum of logs of single factors.
 * The rules that take its operand apart are in factors.c. */
#include <math.h>

#include "passes/factors.h"

static const Node *canonical_log(Attempt *attempt, const Node *written);

/* log(1 - u) is log1p(-u), and log(1 + u) is log1p(u), always. */
static const Node *log_of_factor(Attempt *attempt, const Node *x) {
    Graph *graph = attempt->graph;
    const Node *taken = match_one_minus(x), *added = match_one_plus(x);
    if (!taken && !added)
        return BUILD(graph, OP_LOG, x);
    attempt_fire(attempt, taken ? "log_of_one_minus" : "log_of_one_plus");
    return BUILD(graph, OP_LOG1P, taken ? BUILD(graph, OP_NEG, taken) : added);
}

/* log(x**a * y**b) is a*log(x) + b*log(y), for x > 0 and y > 0. */
static const Node *sum_of_logs(Split *split, const Node *x, Product scale) {
    Attempt *attempt = split->attempt;
    split_factors(split, x, scale, NEEDS_POSITIVE);
    Form sum = {0};
    for (size_t i = 0; i < split->factors.count; i++) {
        const SplitFactor *factor = &split->factors.items[i];
        if (!factor->is_exponential && node_is_constant(factor->base, 1))
            continue;
        const Node *logarithm =
            factor->is_exponential ? factor->base : log_of_factor(attempt, factor->base);
        Product term = product_times(attempt, product_of(logarithm), &factor->exponent);
        form_add(attempt, &sum, &term);
    }
    return form_build(attempt, &sum);
}

/* With one doubtful factor under a constant exponent, both sides leave their domain together. */
static bool holds_everywhere(const Split *split) {
    for (size_t i = 0; i < split->factors.count; i++)
        if (split->factors.items[i].exponent.count > 0)
            return false;
    return split->condition_count == 1 && split->attempt->tests.count == 1;
}

/* log(where(c, x, y)) is where(c, log(x), log(y)), always. */
static const Node *log_of_where(Attempt *attempt, const Node *where) {
    attempt_fire(attempt, "log_of_where");
    const Node *sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        sides[i] = BUILD(attempt->graph, OP_LOG, where->operands[i + 1]);
        if (sides[i]->op == OP_LOG)
            sides[i] = attempt_nested(attempt, canonical_log, sides[i]);
    }
    return BUILD(attempt->graph, OP_WHERE, where->operands[0], sides[0], sides[1]);
}

/* log(prod(x)) is sum(log(x)), for x > 0. */
static const Node *log_of_prod(Attempt *attempt, const Node *prod) {
    Graph *graph = attempt->graph;
    attempt_fire(attempt, "log_of_prod");
    const Node *x = prod->operands[0];
    Split split = {.attempt = attempt, .under_log = true};
    const Node *logs = sum_of_logs(&split, x, (Product){.coefficient = 1});
    const Node *guard = attempt_guard(attempt);
    attempt->tests.count = 0;
    if (!node_is_scalar(guard))
        guard = build_reduce(graph, OP_ALL, guard, (unsigned)prod->number);
    attempt_add_guard(attempt, guard);
    return build_reduce(graph, OP_SUM, build_full(graph, logs, x->type.shape),
                        (unsigned)prod->number);
}

/* xlogy(a, x) is a*log(x), for x > 0; and xlog1py(a, u) is xlogy(a, 1 + u). */
static const Node *xlogy_as_log(Attempt *attempt, const Node *written) {
    attempt_fire(attempt, "xlogy_as_log");
    const Node *x = written->operands[1];
    if (written->op == OP_XLOG1PY)
        x = BUILD(attempt->graph, OP_ADD, build_number(attempt->graph, attempt->dtype, 1), x);
    Split split = {.attempt = attempt, .under_log = true};
    return sum_of_logs(&split, x, product_of(written->operands[0]));
}

static const Node *canonical_log(Attempt *attempt, const Node *written) {
    if (written->op == OP_XLOGY || written->op == OP_XLOG1PY)
        return xlogy_as_log(attempt, written);
    const Node *x = written_form(written->operands[0]);
    if (written->op == OP_LOG && x->op == OP_WHERE && attempt_visit(attempt))
        return log_of_where(attempt, x);
    if (written->op == OP_LOG && x->op == OP_PROD)
        return log_of_prod(attempt, x);

    attempt->rule = "log_of_product";
    if (written->op != OP_LOG)
        attempt_fire(attempt, "change_of_base");
    double scale = written->op == OP_LOG2 ? M_LOG2E : written->op == OP_LOG10 ? M_LOG10E : 1;
    Split split = {.attempt = attempt, .under_log = true};
    const Node *sum = sum_of_logs(&split, written->operands[0], (Product){.coefficient = 1});
    if (holds_everywhere(&split))
        attempt_drop_guard(attempt);
    if (scale == 1)
        return sum;
    return BUILD(attempt->graph, OP_MUL, build_number(attempt->graph, attempt->dtype, scale), sum);
}

static bool is_log(const Node *node) {
    return node->op == OP_LOG || node->op == OP_LOG2 || node->op == OP_LOG10 ||
           node->op == OP_XLOGY || node->op == OP_XLOG1PY;
}

const Graph *pass_log(const PassContext *context, const Graph *graph) {
    return apply_rules(context, graph, &(RuleSet){is_log, false, canonical_log});
}
