/* Removes every either and assume. The written side stays, bit for bit, but for the exact
 * identities and the listed forms below. Each listed form counts as one function, within 4 ULP of
 * its real-number value.
 *
 * A rule matches a node of the old graph, where assumptions still give their facts, and builds on
 * the nodes already chosen. Each node is visited once. */
#include <math.h>
#include <stdlib.h>

#include "ir/formula.h"
#include "ir/rewrite.h"
#include "passes/rules.h"

typedef struct {
    const PassContext *context;
    Rewrite *rewrite;
    bool changed;
} Chooser;

/* NULL unless it applies. */
typedef const Node *ChoiceRule(Chooser *chooser, const Node *node);

static const Node *chosen(const Chooser *chooser, const Node *old) {
    return rewritten(chooser->rewrite, old);
}

static const Node *apply(const Chooser *chooser, const char *formula, const Node *old) {
    return FORMULA(chooser->rewrite->to, formula, chosen(chooser, old));
}

static void note(const Chooser *chooser, const char *rule, const char *missing) {
    const PassContext *context = chooser->context;
    if (context->notes)
        PUSH(context->arena, context->notes,
             (RuleNote){rule, chooser->rewrite->to->position, missing});
}

/* The matchers pass NULL on, so that they compose. */
static const Node *under(Op op, const Node *node) {
    node = node ? written_form(node) : NULL;
    return node && node->op == op ? node->operands[0] : NULL;
}

/* u, in log(1 + u) or log1p(u). */
static const Node *log_one_plus(const Node *node) {
    return node->op == OP_LOG ? match_one_plus(node->operands[0]) : under(OP_LOG1P, node);
}

/* u, in log(1 - u) or log1p(-u). */
static const Node *log_one_minus(const Node *node) {
    return node->op == OP_LOG ? match_one_minus(node->operands[0])
                              : under(OP_NEG, under(OP_LOG1P, node));
}

/* The chosen u, in expit(u), 1 / (1 + exp(-u)) or exp(u) / (1 + exp(u)). */
static const Node *logit_of(const Chooser *chooser, const Node *node) {
    if (under(OP_EXPIT, node))
        return chosen(chooser, under(OP_EXPIT, node));
    const Node *above = under(OP_DIV, node);
    const Node *v = above ? under(OP_EXP, match_one_plus(written_form(node)->operands[1])) : NULL;
    if (v && node_is_constant(above, 1))
        return under(OP_NEG, v) ? chosen(chooser, under(OP_NEG, v)) : apply(chooser, "v: -v", v);
    return v && under(OP_EXP, above) == v ? chosen(chooser, v) : NULL;
}

/* The listed forms */

/* log(expit(u)) is -softplus(-u). */
static const Node *log_of_expit(Chooser *chooser, const Node *node) {
    const Node *u = logit_of(chooser, node->operands[0]);
    return u ? FORMULA(chooser->rewrite->to, "u: -softplus(-u)", u) : NULL;
}

/* log(1 - expit(u)) is -softplus(u). */
static const Node *log_of_one_minus_expit(Chooser *chooser, const Node *node) {
    const Node *u = logit_of(chooser, log_one_minus(node));
    return u ? FORMULA(chooser->rewrite->to, "u: -softplus(u)", u) : NULL;
}

/* log(1 + exp(u)) is softplus(u). */
static const Node *log_of_one_plus_exp(Chooser *chooser, const Node *node) {
    const Node *u = under(OP_EXP, log_one_plus(node));
    return u ? apply(chooser, "u: softplus(u)", u) : NULL;
}

/* log(1 - exp(u)) cancels inside near 0, and outside far from it. */
static const Node *log_of_one_minus_exp(Chooser *chooser, const Node *node) {
    const Node *u = under(OP_EXP, log_one_minus(node));
    return u ? apply(chooser, "u: where(u > -0.69, log(0 - expm1(u)), log1p(0 - exp(u)))", u)
             : NULL;
}

/* log(1 - u) is log1p(-u); subtracting from zero keeps log(1 - 0) positive. */
static const Node *log_of_one_minus(Chooser *chooser, const Node *node) {
    const Node *u = match_one_minus(node->operands[0]);
    return u ? apply(chooser, "u: log1p(0 - u)", u) : NULL;
}

/* log(1 + u) is log1p(u). */
static const Node *log_of_one_plus(Chooser *chooser, const Node *node) {
    const Node *u = match_one_plus(node->operands[0]);
    return u ? apply(chooser, "u: log1p(u)", u) : NULL;
}

/* log(exp(u)) is u. */
static const Node *log_of_exp(Chooser *chooser, const Node *node) {
    const Node *u = under(OP_EXP, node->operands[0]);
    return u ? chosen(chooser, u) : NULL;
}

/* log(x**c) is c*log(x), or c*log(abs(x)) for even c. */
static const Node *log_of_constant_power(Chooser *chooser, const Node *node) {
    double c = 0;
    const Node *x = match_constant_power(written_form(node->operands[0]), &c);
    if (!x)
        return NULL;
    Graph *graph = chooser->rewrite->to;
    bool needs_abs = fmod(c, 2) == 0 && !facts_hold(x->facts, FACT_NONNEGATIVE);
    return FORMULA(graph, needs_abs ? "x, c: c * log(abs(x))" : "x, c: c * log(x)",
                   chosen(chooser, x), build_number(graph, x->type.dtype, c));
}

/* log(x**a) is a*log(x) likewise. Any x to the power 0, and 1 to any power, is 1. */
static const Node *log_of_variable_power(Chooser *chooser, const Node *node) {
    const Node *x = under(OP_POW, node->operands[0]);
    const Node *a = x ? written_form(node->operands[0])->operands[1] : NULL;
    if (!x || a->op == OP_CONST)
        return NULL;
    Graph *graph = chooser->rewrite->to;
    const Node *base = chosen(chooser, x);
    if (!facts_hold(x->facts, FACT_NONNEGATIVE))
        base = FORMULA(graph, "x, a: where(a == 2 * floor(0.5 * a), abs(x), x)", base,
                       chosen(chooser, a));
    return FORMULA(graph, "x, a: l = log(x); y = a * l; where(y != y & (a == 0 | l == 0), 0, y)",
                   base, chosen(chooser, a));
}

/* exp(u) - 1 is expm1(u). */
static const Node *exp_minus_one(Chooser *chooser, const Node *node) {
    const Node *u = under(OP_EXP, node->operands[0]);
    return u && node_is_constant(node->operands[1], 1) ? apply(chooser, "u: expm1(u)", u) : NULL;
}

/* 1 - exp(u) is -expm1(u). */
static const Node *one_minus_exp(Chooser *chooser, const Node *node) {
    const Node *u = under(OP_EXP, match_one_minus(node));
    return u ? apply(chooser, "u: 0 - expm1(u)", u) : NULL;
}

/* x**n is a product, for n from -1 to 4: beyond that it strays past 2 ULP. */
static const Node *small_power(Chooser *chooser, const Node *node) {
    static const char *const products[] = {
        "x: 1 / x", "x: 1", "x: x", "x: x * x", "x: x * x * x", "x: s = x * x; s * s",
    };
    for (int n = node_is_float(node) ? -1 : 1; n <= 4; n++)
        if (node_is_constant(node->operands[1], n))
            return apply(chooser, products[n + 1], node->operands[0]);
    return NULL;
}

/* The exact identities */

/* x**0.5 is sqrt(x), as in NumPy for arrays. The two differ at -0.0 and -inf. */
static const Node *square_root(Chooser *chooser, const Node *node) {
    bool applies = !node_is_scalar(node->operands[0]) && node_is_constant(node->operands[1], 0.5);
    return applies ? apply(chooser, "x: sqrt(x)", node->operands[0]) : NULL;
}

/* The other operand, if one equals `value`. Only the second may, unless the op commutes. */
static const Node *beside(const Node *node, double value) {
    if (!node_is_float(node))
        return NULL;
    if (node_is_constant(node->operands[1], value))
        return node->operands[0];
    bool commutes = node->op == OP_ADD || node->op == OP_MUL;
    return commutes && node_is_constant(node->operands[0], value) ? node->operands[1] : NULL;
}

static bool proves(const Chooser *chooser, const char *rule, const Node *x, unsigned facts,
                   unsigned asked) {
    if (!facts_hold(x->facts, facts) && chooser->context->notes)
        note(chooser, rule, assertion_for(chooser->context->arena, x, asked));
    return facts_hold(x->facts, facts);
}

/* x*1 and x/1 are x. */
static const Node *times_one(Chooser *chooser, const Node *node) {
    const Node *x = beside(node, 1);
    return x ? chosen(chooser, x) : NULL;
}

/* x + -0.0 and x - 0.0 are x. With the other zero, x must not be -0.0. */
static const Node *plus_zero(Chooser *chooser, const Node *node) {
    const Node *x = beside(node, 0);
    if (!x)
        return NULL;
    const Node *zero = node->operands[node->operands[0] == x];
    bool is_neutral = (signbit(zero->scalar.real) != 0) == (node->op == OP_ADD);
    return is_neutral || proves(chooser, "plus_zero", x, FACT_NOT_MINUS_ZERO, FACT_NONZERO)
               ? chosen(chooser, x)
               : NULL;
}

/* x*0 is that zero, for finite x whose sign bit is clear. */
static const Node *times_zero(Chooser *chooser, const Node *node) {
    const Node *x = beside(node, 0);
    if (!x || !proves(chooser, "times_zero", x, FACTS_FINITE, FACTS_FINITE) ||
        !proves(chooser, "times_zero", x, FACT_NONNEGATIVE | FACT_NOT_MINUS_ZERO, FACT_POSITIVE))
        return NULL;
    return chosen(chooser, node->operands[node->operands[0] == x]);
}

/* x/c is x * (1/c), for a power of two c whose reciprocal is a normal number. */
static const Node *exact_reciprocal(Chooser *chooser, const Node *node) {
    const Node *c = node->operands[1];
    int exponent = 0;
    if (c->op != OP_CONST || fabs(frexp(c->scalar.real, &exponent)) != 0.5 || abs(exponent) > 120)
        return NULL;
    return FORMULA(chooser->rewrite->to, "x, c: x * (1 / c)", chosen(chooser, node->operands[0]),
                   chosen(chooser, c));
}

/* -(-x) is x. */
static const Node *double_negation(Chooser *chooser, const Node *node) {
    return under(OP_NEG, chosen(chooser, node->operands[0]));
}

/* A cast of a cast that keeps every value is one cast. */
static const Node *cast_of_cast(Chooser *chooser, const Node *node) {
    const Node *middle = chosen(chooser, node->operands[0]);
    const Node *x = under(OP_ASTYPE, middle);
    if (!x)
        return NULL;
    Dtype from = x->type.dtype, to = middle->type.dtype;
    bool keeps = from == SUFFICE_BOOL || (from == SUFFICE_U8 && to != SUFFICE_BOOL) ||
                 (from == SUFFICE_I32 && (to == SUFFICE_I64 || to == SUFFICE_F64)) ||
                 (from == SUFFICE_F32 && to == SUFFICE_F64);
    return keeps ? build_astype(chooser->rewrite->to, x, node->type.dtype) : NULL;
}

#define CHOICE(op, rule) {op, #rule, rule}

/* The first that applies wins. */
static const struct {
    Op op;
    const char *name;
    ChoiceRule *rule;
} CHOICES[] = {
    CHOICE(OP_LOG, log_of_expit),
    CHOICE(OP_LOG, log_of_one_minus_expit),
    CHOICE(OP_LOG1P, log_of_one_minus_expit),
    CHOICE(OP_LOG, log_of_one_plus_exp),
    CHOICE(OP_LOG1P, log_of_one_plus_exp),
    CHOICE(OP_LOG, log_of_one_minus_exp),
    CHOICE(OP_LOG1P, log_of_one_minus_exp),
    CHOICE(OP_LOG, log_of_one_minus),
    CHOICE(OP_LOG, log_of_one_plus),
    CHOICE(OP_LOG, log_of_exp),
    CHOICE(OP_LOG, log_of_constant_power),
    CHOICE(OP_LOG, log_of_variable_power),
    CHOICE(OP_SUB, exp_minus_one),
    CHOICE(OP_SUB, one_minus_exp),
    CHOICE(OP_POW, small_power),
    CHOICE(OP_POW, square_root),
    CHOICE(OP_MUL, times_one),
    CHOICE(OP_DIV, times_one),
    CHOICE(OP_ADD, plus_zero),
    CHOICE(OP_SUB, plus_zero),
    CHOICE(OP_MUL, times_zero),
    CHOICE(OP_DIV, exact_reciprocal),
    CHOICE(OP_NEG, double_negation),
    CHOICE(OP_ASTYPE, cast_of_cast),
};

static const Node *choose(Rewrite *rewrite, const Node *old) {
    Chooser *chooser = rewrite->state;
    chooser->rewrite = rewrite;
    if (op_family(old->op) == FAMILY_ANNOTATION) {
        chooser->changed = true;
        return rewritten_operand(rewrite, old, 0);
    }
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++) {
        const Node *node = CHOICES[i].op == old->op ? CHOICES[i].rule(chooser, old) : NULL;
        if (node) {
            note(chooser, CHOICES[i].name, NULL);
            chooser->changed = true;
            return build_full(rewrite->to, node, rewrite_type(rewrite, old->type).shape);
        }
    }
    return rewrite_copy(rewrite, old);
}

static const Node *drop_canonical_side(Rewrite *rewrite, const Node *old) {
    return old->op == OP_EITHER ? rewritten_operand(rewrite, old, 0) : rewrite_copy(rewrite, old);
}

const Graph *pass_choose(const PassContext *context, const Graph *graph) {
    /* Canonical sides die by themselves, but notes about them would mislead. */
    const Graph *written =
        context->notes ? graph_rewrite(context->scratch, graph, drop_canonical_side, NULL) : graph;
    Chooser chooser = {.context = context, .changed = written->node_count != graph->node_count};
    Graph *result = graph_rewrite(context->arena, written, choose, &chooser);
    if (chooser.changed)
        return result;
    graph_destroy(result);
    return graph;
}
