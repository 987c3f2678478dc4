/* log(c*x) is log(x) + log(c), which cancels when c*x is near 1. So both logs are taken in two
 * parts, and the large ones meet first. */
#include <math.h>

#include "ir/formula.h"
#include "passes/canonical.h"
#include "passes/separate/separator.h"

typedef struct {
    const Node *base;
    double exponent;
    bool drops_sign;
} Power;

/* The node as a constant power of the innermost base that it can have. */
static Power peel_powers(const Node *node) {
    for (Power power = {written_form(node), 1, false};;) {
        double exponent = 0;
        const Node *base = power_base(power.base, &exponent);
        if (!base || !isnormal(power.exponent * exponent))
            return power;
        power = (Power){written_form(base), power.exponent * exponent,
                        power.drops_sign || fmod(exponent, 2) == 0};
    }
}

/* log(weight) + log(coefficient), as a linear form and the number that it is to be multiplied by.
 */
static const Node *log_of_product(Analysis *analysis, const Term *term, bool drops_sign,
                                  double *factor) {
    Separator *separator = analysis->separator;
    Graph *graph = separator->graph, *data = separator->data;
    Power power = peel_powers(term->weight);
    const Node *coefficient =
        drops_sign ? BUILD(graph, OP_ABS, term->coefficient) : term->coefficient;
    if ((drops_sign || power.drops_sign) && !facts_hold(power.base->facts, FACT_NONNEGATIVE))
        power.base = BUILD(data, OP_ABS, power.base);
    Leaf *leaf = leaf_for(separator, analysis->span, BUILD(data, OP_LOG, power.base));
    leaf->is_fine_log = true;

    Wide other = fine_log(graph, coefficient);
    const Node *plain = BUILD(graph, OP_LOG, coefficient);
    if (power.exponent != 1) {
        const Node *by = build_number(graph, SUFFICE_F64, power.exponent);
        other.low = FORMULA(graph, "high, low, by: (residual(high, high / by, by) + low) / by",
                            other.high, other.low, by);
        other.high = BUILD(graph, OP_DIV, other.high, by);
        plain = BUILD(graph, OP_DIV, plain, by);
    }
    node_map_put(&separator->stand_ins, other.high, plain);
    node_map_put(&separator->stand_ins, other.low, build_number(graph, SUFFICE_F64, 0));
    *factor = power.exponent;
    return FORMULA(graph, "x, high, low: (x + high) + low", leaf_at(separator, leaf, AT_UNKNOWNS),
                   other.high, other.low);
}

Polynomial fine_log_terms(Analysis *analysis, const Node *log) {
    Separator *separator = analysis->separator;
    const Node *scale = log->op == OP_XLOGY ? log->operands[0] : NULL;
    if (scale && role_of(separator, scale).span)
        scale = form_of(analysis, scale)->cell;
    if ((log->op != OP_LOG && !scale) || node_rank(log) != 1)
        return (Polynomial){0};
    Power power = peel_powers(log->operands[log->operand_count - 1]);
    if (!role_of(separator, power.base).span)
        return (Polynomial){0};
    const Form *product = form_of(analysis, power.base);
    const Term *term = product->polynomial.terms.items;
    if (!form_separates(product) || !polynomial_is_monomial(product->polynomial) || !term->weight ||
        term->weight->op == OP_EXP)
        return (Polynomial){0};
    double factor;
    Polynomial terms = polynomial_linear(separator, analysis->span,
                                         log_of_product(analysis, term, power.drops_sign, &factor));
    terms = polynomial_scale(separator, terms, OP_MUL,
                             build_number(separator->graph, SUFFICE_F64, factor * power.exponent));
    return scale ? polynomial_scale(separator, terms, OP_MUL, scale) : terms;
}
