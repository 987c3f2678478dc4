/* Writes powers, roots, reciprocals and exponentials as one product of powers of single factors.
 * The rules that take products and powers apart are in factors.c. */
#include <math.h>

#include "passes/factors.h"

/* x**(-a) is (x**a)**-1, so that both spellings share a factor. */
static Product power_of(Attempt *attempt, const Node *base, Product exponent) {
    if (exponent.count == 0 && base->op != OP_CONST)
        return product_of_power(base, exponent.coefficient);
    double sign = exponent.coefficient < 0 && exponent.count > 0 ? -1 : 1;
    exponent.coefficient *= sign;
    if (node_is_constant(base, 1))
        return product_of(base);
    const Node *power = BUILD(attempt->graph, OP_POW, base, product_build(attempt, &exponent));
    if (power->op == OP_CONST)
        attempt->abandoned |= !isnormal(power->scalar.real);
    return sign < 0 ? product_of_power(power, -1) : product_of(power);
}

/* exp(a*log(x)) is x**a, for x > 0. Returns false if the term has no such log. */
static bool exp_of_log(Split *split, Product term) {
    for (int i = 0; i < term.count; i++) {
        const Node *logarithm = written_form(term.factors[i].base);
        if (logarithm->op != OP_LOG || term.factors[i].exponent != 1)
            continue;
        for (term.count--; i < term.count; i++)
            term.factors[i] = term.factors[i + 1];
        attempt_fire(split->attempt, "exp_of_log");
        split->under_log = true;
        split_factors(split, logarithm->operands[0], term, NEEDS_POSITIVE);
        return true;
    }
    return false;
}

/* exp(u + v) is exp(u) * exp(v), always. The factors of logs go back on the split's list. */
static Product exp_of_sum(Split *split, SplitFactor factor) {
    Attempt *attempt = split->attempt;
    Form form = form_read(attempt, factor.base, KEEP_POWERS_OF_SUMS);
    if (form.count > 1)
        attempt_fire(attempt, "exp_of_sum");
    Product result = {.coefficient = 1};
    for (size_t i = 0; i < form.count; i++) {
        Product term = product_times(attempt, form.items[i], &factor.exponent);
        if (term.coefficient != 0 && exp_of_log(split, term))
            continue;
        if (form.count == 1)
            term = product_times(attempt, product_of(factor.base), &factor.exponent);
        const Node *part = BUILD(attempt->graph, OP_EXP, product_build(attempt, &term));
        attempt->abandoned |= part->op == OP_CONST && !isnormal(part->scalar.real);
        Product next = product_of(part);
        result = product_times(attempt, result, &next);
    }
    return result;
}

/* Whether the mul pass would multiply it out. */
static bool is_power_of_sum(const Power *factor) {
    return factor->exponent > 1 && is_whole_number(factor->exponent) &&
           is_sum_op(written_form(factor->base)->op) && !match_one_minus(factor->base);
}

static const Node *canonical_power(Attempt *attempt, const Node *written) {
    Split split = {.attempt = attempt};
    split_factors(&split, written, (Product){.coefficient = 1}, ANY_SIGN);
    Product result = {.coefficient = 1};
    for (size_t i = 0; i < split.factors.count; i++) {
        SplitFactor factor = split.factors.items[i];
        Product next = factor.is_exponential ? exp_of_sum(&split, factor)
                                             : power_of(attempt, factor.base, factor.exponent);
        result = product_times(attempt, result, &next);
    }
    double exponent = 0;
    if (match_constant_power(written, &exponent) && is_whole_number(exponent))
        for (int i = 0; i < result.count; i++)
            if (is_power_of_sum(&result.factors[i]))
                return NULL;
    /* A root of one factor is NaN on both sides where that factor is negative. */
    const Product *only = split.factors.count == 1 ? &split.factors.items[0].exponent : NULL;
    if (only && !split.factors.items[0].is_exponential && only->count == 0 &&
        !is_whole_number(only->coefficient))
        attempt_drop_guard(attempt);
    return product_build(attempt, &result);
}

static bool is_power(const Node *node) {
    double exponent = 0;
    return node->op == OP_POW || node->op == OP_EXP || match_constant_power(node, &exponent) ||
           (node->op == OP_DIV && node_is_constant(node->operands[0], 1));
}

const Graph *pass_pow(const PassContext *context, const Graph *graph) {
    return apply_rules(context, graph, &(RuleSet){is_power, false, canonical_power});
}
