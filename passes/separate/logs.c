/* log(c*x) is log(x) + log(c), which cancels when c*x is near 1. So both logs are taken in two
 * parts, and the large ones meet first. */
#include <math.h>

#include "ir/formula.h"
#include "passes/canonical.h"
#include "passes/rules.h"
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

/* A column times a function of keys and parameters. */
typedef struct {
    const Node *column, *value;
} Option;

static bool match_option(Analysis *analysis, const Node *node, Option *option) {
    node = written_form(node);
    for (size_t i = 0; node->op == OP_MUL && i < 2; i++) {
        const Node *column = node->operands[i], *value = node->operands[1 - i];
        if (!role_is_data(role_of(analysis->separator, column)))
            continue;
        bool is_over_rows = role_of(analysis->separator, value).span != NULL;
        *option = (Option){column, is_over_rows ? form_of(analysis, value)->cell : value};
        return option->value != NULL;
    }
    return false;
}

static const Node *before_casts(const Node *node) {
    node = written_form(node);
    while (node->op == OP_ASTYPE && node->operands[0]->type.dtype != SUFFICE_F64 &&
           (node->operands[0]->type.dtype != SUFFICE_F32 || node_is_float(node)))
        node = written_form(node->operands[0]);
    return node;
}

/* Whether `rest` is 1 - k, or ~k for a bool. */
static bool is_complement(const Node *rest, const Node *k) {
    rest = before_casts(rest);
    bool is_not = rest->op == OP_INVERT && rest->type.dtype == SUFFICE_BOOL;
    const Node *taken = is_not ? rest->operands[0] : match_one_minus(rest);
    return taken && before_casts(taken) == before_casts(k);
}

/* The option that is not taken is still multiplied by zero, which need not give zero. */
static Polynomial option_terms(Analysis *analysis, Option taken, Option other) {
    Separator *separator = analysis->separator;
    const Node *column = leaf_of(separator, taken.column)->data;
    const Node *log = FORMULA(separator->graph, "a, b: log(a + where(abs(b) < inf, real(0), nan))",
                              taken.value, other.value);
    return polynomial_scale(separator, polynomial_weight(separator, analysis->span, column), OP_MUL,
                            log);
}

bool log_of_choice(Analysis *analysis, const Node *log, Form *form) {
    Separator *separator = analysis->separator;
    if (log->op != OP_LOG || node_rank(log) != 1 || log->type.dtype != SUFFICE_F64)
        return false;
    const Node *sum = written_form(log->operands[0]);
    Option a, b;
    if (sum->op != OP_ADD || !match_option(analysis, sum->operands[0], &a) ||
        !match_option(analysis, sum->operands[1], &b))
        return false;
    const Node *k = is_complement(a.column, b.column) ? b.column : a.column;
    bool is_bool = before_casts(k)->type.dtype == SUFFICE_BOOL;
    if ((k != b.column && !is_complement(b.column, k)) || (!is_bool && !separator->may_presume))
        return false;
    *form = (Form){.polynomial = polynomial_add(separator, option_terms(analysis, a, b),
                                                option_terms(analysis, b, a)),
                   .holds = build_bool(separator->graph, true)};
    if (!is_bool) {
        Leaf *leaf =
            leaf_for(separator, analysis->span,
                     FORMULA(separator->data, "k: k == 0 | k == 1", leaf_of(separator, k)->data));
        leaf->is_guard = separator->presumes = true;
        form->holds = leaf_at(separator, leaf, AT_LOW);
    }
    return form->polynomial.terms.count > 0;
}
