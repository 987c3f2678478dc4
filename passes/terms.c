#include "passes/terms.h"

#include <math.h>

Product product_of_power(const Node *base, double exponent) {
    return (Product){1, 1, {{base, exponent}}};
}

Product product_of(const Node *atom) {
    if (atom->op == OP_CONST && isfinite(atom->scalar.real))
        return (Product){.coefficient = atom->scalar.real};
    return product_of_power(atom, 1);
}

static double in_dtype(const Attempt *attempt, double value) {
    return scalar_cast((Scalar){.real = value}, SUFFICE_F64, attempt->dtype).real;
}

static double checked_exponent(Attempt *attempt, double exponent, double error) {
    attempt->abandoned |= error != 0 || in_dtype(attempt, exponent) != exponent;
    return exponent;
}

double exponent_times(Attempt *attempt, double a, double b) {
    return checked_exponent(attempt, a * b, fma(a, b, -(a * b)));
}

static double checked_coefficient(Attempt *attempt, double value, bool may_be_zero) {
    double rounded = in_dtype(attempt, value);
    attempt->abandoned |= !isfinite(rounded) || (rounded == 0 && !may_be_zero);
    return value;
}

/* x**a * x**b is x**(a + b): for x >= 0 or whole a and b, and for x != 0 if their signs differ.
 * A factor that cancels must be finite. */
static double collect_powers(Attempt *attempt, const Node *x, double a, double b) {
    attempt_fire(attempt, "collect_powers");
    if (!is_whole_number(a) || !is_whole_number(b))
        attempt_require(attempt, x, FACT_NONNEGATIVE);
    if ((a < 0) != (b < 0))
        attempt_require(attempt, x, FACT_NONZERO);
    double sum = a + b;
    if (sum == 0)
        attempt_require(attempt, x, FACTS_FINITE);
    return checked_exponent(attempt, sum, fabs(a) > fabs(b) ? b - (sum - a) : a - (sum - b));
}

Product product_times(Attempt *attempt, Product a, const Product *b) {
    Product result = {checked_coefficient(attempt, a.coefficient * b->coefficient,
                                          a.coefficient == 0 || b->coefficient == 0),
                      0,
                      {{0}}};
    for (int i = 0, k = 0; i < a.count || k < b->count;) {
        bool from_a =
            k == b->count || (i < a.count && a.factors[i].base->id <= b->factors[k].base->id);
        Power next = from_a ? a.factors[i++] : b->factors[k++];
        if (from_a && k < b->count && b->factors[k].base == next.base)
            next.exponent =
                collect_powers(attempt, next.base, next.exponent, b->factors[k++].exponent);
        if (result.count == MAX_TERM_FACTORS)
            attempt->abandoned = true;
        else if (next.exponent != 0)
            result.factors[result.count++] = next;
    }
    return result;
}

/* (c * x**a)**n is c**n * x**(a*n), for whole n: for x >= 0 or whole a. */
static Product product_raised(Attempt *attempt, Product product, double n) {
    product.coefficient =
        checked_coefficient(attempt, pow(product.coefficient, n), product.coefficient == 0);
    for (int i = 0; i < product.count; i++) {
        Power *factor = &product.factors[i];
        bool was_whole = is_whole_number(factor->exponent);
        factor->exponent = exponent_times(attempt, factor->exponent, n);
        if (!was_whole && is_whole_number(factor->exponent)) {
            attempt_fire(attempt, "power_of_power");
            attempt_require(attempt, factor->base, FACT_NONNEGATIVE);
        }
    }
    return product;
}

const Node *product_build(Attempt *attempt, const Product *product) {
    Graph *graph = attempt->graph;
    const Node *node = NULL;
    if (product->coefficient != 1 || product->count == 0)
        node = build_number(graph, attempt->dtype, product->coefficient);
    for (int i = 0; i < product->count; i++) {
        const Power *power = &product->factors[i];
        const Node *factor = power->base;
        if (power->exponent != 1)
            factor =
                BUILD(graph, OP_POW, factor, build_number(graph, attempt->dtype, power->exponent));
        node = node ? BUILD(graph, OP_MUL, node, factor) : factor;
    }
    return node;
}

/* Orders terms by their factors, with the constant term last. */
static int compare_factors(const Product *a, const Product *b) {
    for (int i = 0; i < a->count && i < b->count; i++) {
        const Power *x = &a->factors[i], *y = &b->factors[i];
        if (x->base != y->base)
            return x->base->id < y->base->id ? -1 : 1;
        if (x->exponent != y->exponent)
            return x->exponent > y->exponent ? -1 : 1;
    }
    return b->count - a->count;
}

/* a*x + b*x is (a + b)*x. */
static void collect_terms(Attempt *attempt, Product *kept, const Product *like) {
    attempt_fire(attempt, "collect_terms");
    kept->coefficient = checked_coefficient(attempt, kept->coefficient + like->coefficient, true);
}

void form_add(Attempt *attempt, Form *form, const Product *term) {
    size_t place = 0;
    while (place < form->count && compare_factors(&form->items[place], term) < 0)
        place++;
    if (place < form->count && compare_factors(&form->items[place], term) == 0) {
        collect_terms(attempt, &form->items[place], term);
    } else if (form->count == MAX_FORM_TERMS) {
        attempt->abandoned = true;
    } else {
        PUSH(attempt->arena, form, *term);
        for (size_t i = form->count - 1; i > place; i--)
            form->items[i] = form->items[i - 1];
        form->items[place] = *term;
    }
}

/* x*0 is 0, for finite x. */
static void drop_zero_term(Attempt *attempt, const Product *term) {
    attempt_fire(attempt, term->count > 0 ? "times_zero" : "plus_zero");
    for (int i = 0; i < term->count; i++) {
        const Power *factor = &term->factors[i];
        attempt_require(attempt, factor->base, FACTS_FINITE);
        if (factor->exponent < 0)
            attempt_require(attempt, factor->base, FACT_NONZERO);
        if (!is_whole_number(factor->exponent))
            attempt_require(attempt, factor->base, FACT_NONNEGATIVE);
    }
}

const Node *form_build(Attempt *attempt, const Form *form) {
    const Node *sum = NULL;
    for (size_t i = 0; i < form->count; i++) {
        if (form->items[i].coefficient == 0) {
            drop_zero_term(attempt, &form->items[i]);
            continue;
        }
        const Node *term = product_build(attempt, &form->items[i]);
        sum = sum ? BUILD(attempt->graph, OP_ADD, sum, term) : term;
    }
    return sum ? sum : build_number(attempt->graph, attempt->dtype, 0);
}

static Form form_of(Attempt *attempt, Product term) {
    return (Form){arena_copy(attempt->arena, &term, 1, sizeof term), 1, 1};
}

/* x*(y + z) is x*y + x*z, within the budget of terms. */
static Form multiply_out(Attempt *attempt, Form a, Form b) {
    if (a.count > 1 || b.count > 1)
        attempt_fire(attempt, "multiply_out");
    Form result = {0};
    for (size_t i = 0; i < a.count && !attempt->abandoned; i++) {
        for (size_t k = 0; k < b.count; k++) {
            Product term = product_times(attempt, a.items[i], &b.items[k]);
            form_add(attempt, &result, &term);
        }
    }
    return result;
}

/* 1 - x, however it is spelled, is one factor: multiplied out, it would cancel near 1. */
static Form read_factor(Attempt *attempt, const Node *node, Expansion expansion) {
    const Node *x = match_one_minus(node);
    if (!x || match_one_minus(x))
        return form_read(attempt, node, expansion);
    attempt_fire(attempt, "one_minus");
    const Node *one = build_number(attempt->graph, attempt->dtype, 1);
    bool is_spelled_so = written_form(node)->op == OP_SUB;
    return form_of(attempt,
                   product_of(is_spelled_so ? node : BUILD(attempt->graph, OP_SUB, one, x)));
}

/* (x + y)**n multiplies out, for whole n > 0 and within the budget of terms. */
static Form read_power(Attempt *attempt, const Node *base, double n, Expansion expansion) {
    if (!is_whole_number(n))
        return form_of(attempt, product_of_power(base, n));
    size_t test_count = attempt->tests.count, note_count = attempt->notes.count;
    Form form = read_factor(attempt, base, expansion);
    if (form.count == 1)
        return form_of(attempt, product_raised(attempt, form.items[0], n));
    if (n < 0 || n >= MAX_FORM_TERMS || expansion == KEEP_POWERS_OF_SUMS) {
        attempt->tests.count = test_count;
        attempt->notes.count = note_count;
        return form_of(attempt, product_of_power(base, n));
    }
    Form result = form;
    for (int i = 1; i < (int)n; i++)
        result = multiply_out(attempt, result, form);
    return result;
}

/* Sums flatten: x - y is x + -1*y. */
static Form read_sum(Attempt *attempt, const Node *node, Expansion expansion) {
    Form sum = {0};
    if (node->op != OP_NEG)
        sum = form_read(attempt, node->operands[0], expansion);
    Form last = form_read(attempt, node->operands[node->operand_count - 1], expansion);
    for (size_t i = 0; i < last.count; i++) {
        last.items[i].coefficient *= node->op == OP_ADD ? 1 : -1;
        form_add(attempt, &sum, &last.items[i]);
    }
    return sum;
}

/* Products flatten: x / y is x * y**-1. */
static Form read_product(Attempt *attempt, const Node *node, Expansion expansion) {
    Form first = read_factor(attempt, node->operands[0], expansion);
    Form second = node->op == OP_DIV ? read_power(attempt, node->operands[1], -1, expansion)
                                     : read_factor(attempt, node->operands[1], expansion);
    return multiply_out(attempt, first, second);
}

static Form read_node(Attempt *attempt, const Node *node, Expansion expansion) {
    double exponent = 1;
    const Node *base = match_constant_power(node, &exponent);
    if (base)
        return read_power(attempt, base, exponent, expansion);
    if (is_sum_op(node->op))
        return read_sum(attempt, node, expansion);
    if (node->op == OP_MUL || node->op == OP_DIV)
        return read_product(attempt, node, expansion);
    if (node->op != OP_EITHER)
        return form_of(attempt, product_of(node));
    attempt_add_guard(attempt, node->operands[2]);
    return form_read(attempt, node->operands[1], expansion);
}

Form form_read(Attempt *attempt, const Node *node, Expansion expansion) {
    if (attempt->abandoned || !attempt_visit(attempt))
        return form_of(attempt, product_of(node));
    size_t test_count = attempt->tests.count, note_count = attempt->notes.count;
    Form form = read_node(attempt, node, expansion);
    if (!attempt->abandoned)
        return form;
    attempt->abandoned = false;
    attempt->tests.count = test_count;
    attempt->notes.count = note_count;
    return form_of(attempt, product_of(node));
}

const Node *expanded_form(Attempt *attempt, const Node *written) {
    attempt_fire(attempt, is_sum_op(written->op) ? "flatten_sum" : "flatten_product");
    Form form = form_read(attempt, written, EXPAND_POWERS_OF_SUMS);
    return form_build(attempt, &form);
}
