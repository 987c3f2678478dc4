#include "passes/factors.h"

#include <math.h>

/* The broadcasts, takes and casts that lie between a part and the node being rewritten. */
typedef struct View {
    const Node *node;
    const struct View *outer;
} View;

/* view(node)**exponent */
typedef struct {
    const Node *node;
    const View *view;
    Product exponent;
    SignRule sign;
} Part;

static void split_part(Split *split, Part part);

/* Whether f(node(x)) is node(f(x)) for every elementwise f, as real numbers. */
static bool is_view(const Node *node) {
    if (node->op == OP_ASTYPE)
        return node->operands[0]->type.dtype == SUFFICE_F32 && node->type.dtype == SUFFICE_F64;
    return node->op == OP_TAKE ||
           (op_family(node->op) == FAMILY_SHAPE && node->op != OP_CONCATENATE);
}

static const Node *apply_view(const Split *split, const View *view, const Node *x) {
    for (; view; view = view->outer) {
        const Node *model = view->node;
        if (node_is_scalar(x) && model->op != OP_ASTYPE)
            continue;
        const Node **operands =
            (const Node **)arena_copy(split->attempt->arena, (const void *)model->operands,
                                      model->operand_count, sizeof(const Node *));
        operands[0] = x;
        x = build_like(split->attempt->graph, model, operands);
    }
    return x;
}

static Part with_operand(Part part, size_t index) {
    part.node = part.node->operands[index];
    return part;
}

static void fire(const Split *split, const char *for_log, const char *for_power) {
    attempt_fire(split->attempt, split->under_log ? for_log : for_power);
}

static void take_whole(Split *split, Part part) {
    Attempt *attempt = split->attempt;
    const Node *x = apply_view(split, part.view, part.node);
    if (part.sign == NEEDS_POSITIVE)
        split->condition_count +=
            attempt_require(attempt, x, split->under_log ? FACT_POSITIVE : FACT_NONNEGATIVE);
    if (part.sign == NO_SIGN && split->under_log)
        split->condition_count += attempt_require(attempt, x, FACT_NONZERO);
    if (part.sign == NO_SIGN && !facts_hold(x->facts, FACT_NONNEGATIVE))
        x = BUILD(attempt->graph, OP_ABS, x);
    PUSH(attempt->arena, &split->factors, (SplitFactor){x, part.exponent, false});
}

/* (x*y)**a is x**a * y**a, and (x/y)**a is x**a * y**-a: for whole a, or x and y >= 0. */
static void split_product(Split *split, Part part) {
    bool divides = part.node->op == OP_DIV;
    bool is_reciprocal = divides && node_is_constant(part.node->operands[0], 1);
    for (size_t side = 0; side < 2; side++) {
        fire(split, divides ? "log_of_quotient" : "log_of_product",
             is_reciprocal ? "as_power" : "power_of_product");
        part.exponent.coefficient *= divides && side == 1 ? -1 : 1;
        split_part(split, with_operand(part, side));
    }
}

/* (x**c)**a is x**(c*a): for x >= 0, or whole c and a. An even c gives abs(x)**(c*a). */
static void split_constant_power(Split *split, Part part, double c) {
    fire(split, "log_of_power",
         part.exponent.coefficient == 1 && part.exponent.count == 0 ? "as_power"
                                                                    : "power_of_power");
    part.exponent.coefficient = exponent_times(split->attempt, part.exponent.coefficient, c);
    if (!is_whole_number(c))
        part.sign = NEEDS_POSITIVE;
    else if (part.sign == NEEDS_POSITIVE && fmod(c, 2) == 0)
        part.sign = NO_SIGN;
    split_part(split, with_operand(part, 0));
}

/* (x**b)**a is x**(b*a): for x >= 0, or whole b and a. */
static void split_variable_power(Split *split, Part part) {
    fire(split, "log_of_power", "power_of_power");
    const Node *b = part.node->operands[1];
    Product factor = product_of(apply_view(split, part.view, b));
    part.exponent = product_times(split->attempt, part.exponent, &factor);
    if (!facts_hold(b->facts, FACT_WHOLE))
        part.sign = NEEDS_POSITIVE;
    split_part(split, with_operand(part, 0));
}

/* exp(u)**a is exp(a*u), always. */
static void split_exponential(Split *split, Part part) {
    bool is_raised = part.exponent.coefficient != 1 || part.exponent.count > 0;
    if (split->under_log || is_raised)
        fire(split, "log_of_exp", "power_of_exp");
    const Node *u = apply_view(split, part.view, part.node->operands[0]);
    PUSH(split->attempt->arena, &split->factors, (SplitFactor){u, part.exponent, true});
}

/* abs(x) is x without its sign, and so is -x where the sign does not count. */
static void split_magnitude(Split *split, Part part) {
    part.sign = NO_SIGN;
    split_part(split, with_operand(part, 0));
}

static void require_support(Split *split, const View *view, const Node *condition) {
    attempt_fire(split->attempt, "log_of_support");
    for (; view; view = view->outer)
        if (view->node->op != OP_ASTYPE)
            condition = apply_view(split, &(View){view->node, NULL}, condition);
    attempt_add_guard(split->attempt, condition);
    split->condition_count += 2;
}

/* Under a log, where(c, x, 0) is x, for true c. */
static void split_support(Split *split, Part part, size_t side) {
    const Node *condition = part.node->operands[0];
    if (side == 2)
        condition = BUILD(split->attempt->graph, OP_INVERT, condition);
    require_support(split, part.view, condition);
    split_part(split, with_operand(part, side));
}

/* A bool that is used as a factor. Under a log it is 1, for true c. A power of it is no check of
 * support, since 0**0 is 1. */
static bool is_indicator(Part part) {
    return part.node->op == OP_ASTYPE && part.node->operands[0]->type.dtype == SUFFICE_BOOL &&
           part.exponent.count == 0;
}

static bool apply_rule(Split *split, Part part) {
    const Node *x = part.node;
    double c = 0;
    if (match_constant_power(x, &c))
        split_constant_power(split, part, c);
    else if (x->op == OP_POW && x->operands[1]->op != OP_CONST)
        split_variable_power(split, part);
    else if (x->op == OP_MUL || x->op == OP_DIV)
        split_product(split, part);
    else if (x->op == OP_EXP)
        split_exponential(split, part);
    else if (x->op == OP_ABS || (x->op == OP_NEG && part.sign == NO_SIGN))
        split_magnitude(split, part);
    else if (x->op == OP_WHERE && split->under_log && node_is_constant(x->operands[2], 0))
        split_support(split, part, 1);
    else if (x->op == OP_WHERE && split->under_log && node_is_constant(x->operands[1], 0))
        split_support(split, part, 2);
    else if (split->under_log && is_indicator(part))
        require_support(split, part.view, x->operands[0]);
    else
        return false;
    return true;
}

static void split_part(Split *split, Part part) {
    Part inner = part;
    while (attempt_visit(split->attempt)) {
        inner.node = written_form(inner.node);
        if (!is_view(inner.node)) {
            if (apply_rule(split, inner))
                return;
            break;
        }
        View view = {inner.node, inner.view};
        inner.view = arena_copy(split->attempt->arena, &view, 1, sizeof view);
        inner.node = inner.node->operands[0];
    }
    take_whole(split, part);
}

void split_factors(Split *split, const Node *x, Product exponent, SignRule sign) {
    split_part(split, (Part){x, NULL, exponent, sign});
}
