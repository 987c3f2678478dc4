/* Conditions on every row, decided from the range of a column. Rounding keeps order, so a chain of
 * monotone steps that passes a test at both ends of a range passes it, bit for bit, in between. */
#include <math.h>

#include "ir/formula.h"
#include "passes/canonical.h"
#include "passes/separate/separator.h"

bool is_fixed_in_cell(Analysis *analysis, const Node *node) {
    return !role_of(analysis->separator, node).span || form_of(analysis, node)->cell;
}

bool keeps_order(const Node *node, size_t operand) {
    static const Op MONOTONE[] = {OP_ADD,     OP_SUB,           OP_MUL,      OP_NEG,  OP_MINIMUM,
                                  OP_MAXIMUM, OP_FLOOR,         OP_CEIL,     OP_LESS, OP_LESS_EQUAL,
                                  OP_GREATER, OP_GREATER_EQUAL, OP_INVERT,   OP_AND,  OP_OR,
                                  OP_EXP,     OP_BROADCAST,     OP_TRANSPOSE};
    if (node->op == OP_DIV)
        return operand == 0;
    /* Integers wrap around. */
    bool is_integer = !node_is_float(node) && node->type.dtype != SUFFICE_BOOL;
    if (is_integer && op_family(node->op) == FAMILY_ELEMENTWISE)
        return false;
    for (size_t i = 0; i < COUNT_OF(MONOTONE); i++)
        if (node->op == MONOTONE[i])
            return true;
    return node->op == OP_ASTYPE && node_is_float(node);
}

const Node *monotone_source(Analysis *analysis, const Node *node) {
    for (;;) {
        node = written_form(node);
        bool rearranges = node->op == OP_BROADCAST || node->op == OP_TRANSPOSE;
        if (role_is_data(role_of(analysis->separator, node)) && !rearranges)
            return node;
        const Node *next = NULL;
        for (size_t i = 0; i < node->operand_count; i++) {
            if (is_fixed_in_cell(analysis, node->operands[i]))
                continue;
            if (next || !keeps_order(node, i))
                return NULL;
            next = node->operands[i];
        }
        if (!next)
            return NULL;
        node = next;
    }
}

const Node *extreme_in_cells(Analysis *analysis, const Node *node, Op pick) {
    Separator *separator = analysis->separator;
    if (is_fixed_in_cell(analysis, node))
        return form_of(analysis, node)->cell;
    const Node *source = monotone_source(analysis, node);
    if (!source)
        return NULL;
    Leaf *leaf = leaf_of(separator, source);
    bool is_itself = source == written_form(node);
    leaf->shows_low |= !is_itself || pick == OP_MINIMUM;
    leaf->shows_high |= !is_itself || pick == OP_MAXIMUM;
    if (is_itself)
        return node_at(separator, node, pick == OP_MINIMUM ? AT_LOW : AT_HIGH);
    return BUILD(separator->graph, pick, node_at(separator, node, AT_LOW),
                 node_at(separator, node, AT_HIGH));
}

/* The product in a comparison of coefficient * weight with zero or infinity, or NULL. */
static const Term *signed_product(Analysis *analysis, const Node *test) {
    if (op_info(test->op)->signature != COMPARISON || node_rank(test) != 1 ||
        test->operands[1]->op != OP_CONST || test->operands[1]->type.dtype != SUFFICE_F64)
        return NULL;
    double limit = test->operands[1]->scalar.real;
    const Form *form = form_of(analysis, test->operands[0]);
    bool is_product = form_separates(form) && node_is_constant(form->holds, 1) &&
                      polynomial_is_monomial(form->polynomial) &&
                      form->polynomial.terms.items[0].weight;
    return is_product && (limit == 0 || isinf(limit)) ? form->polynomial.terms.items : NULL;
}

static const Node *test_at(Graph *graph, const Node *test, const Term *product,
                           const Node *weight) {
    return BUILD(graph, test->op, BUILD(graph, OP_MUL, product->coefficient, weight),
                 test->operands[1]);
}

const Node *test_by_sign(Analysis *analysis, const Node *test) {
    Separator *separator = analysis->separator;
    const Term *product = signed_product(analysis, test);
    if (!product)
        return NULL;
    const Node *sign =
        FORMULA(separator->data,
                "w: i64(w > 0) + i64(w == inf) - i64(w < 0) - i64(w == -inf) + 3 * i64(w != w)",
                product->weight);
    node_map_put(&separator->descriptions, sign,
                 arena_printf(separator->arena, "sign(%s)", describe(separator, product->weight)));
    const Node *key = leaf_at(separator, leaf_for(separator, analysis->span, sign), AT_KEYS);
    const Node *weight =
        FORMULA(separator->graph, "k: where(k == 3, nan, where(abs(k) == 2, k * inf, k))",
                build_astype(separator->graph, key, SUFFICE_F64));
    return test_at(separator->graph, test, product, weight);
}

typedef struct {
    const Node *test;
    bool wanted;
} Demand;

typedef LIST(Demand) Demands;

/* Replaces a demand by simpler ones that together mean the same, if there are any. */
static bool split_demand(Analysis *analysis, Demand demand, Demands *pending) {
    Arena *arena = analysis->forms.arena;
    Graph *graph = analysis->separator->graph;
    const Node *test = demand.test, *const *operands = test->operands;
    bool wanted = demand.wanted;
    if (test->op == OP_INVERT || test->op == OP_BROADCAST || test->op == OP_TRANSPOSE ||
        test->op == (wanted ? OP_ALL : OP_ANY)) {
        PUSH(arena, pending, (Demand){operands[0], wanted != (test->op == OP_INVERT)});
        return true;
    }
    if (role_is_data(role_of(analysis->separator, test)) || test->operand_count != 2)
        return false;
    const Node *left = written_form(operands[0]);
    bool is_upper_bound = wanted ? test->op == OP_LESS || test->op == OP_LESS_EQUAL
                                 : test->op == OP_GREATER || test->op == OP_GREATER_EQUAL;
    if (test->op == (wanted ? OP_AND : OP_OR)) {
        PUSH(arena, pending, (Demand){operands[0], wanted});
        PUSH(arena, pending, (Demand){operands[1], wanted});
    } else if (is_upper_bound && left->op == OP_ABS) {
        const Node *inner = left->operands[0];
        PUSH(arena, pending, (Demand){BUILD(graph, test->op, inner, operands[1]), wanted});
        PUSH(arena, pending,
             (Demand){BUILD(graph, test->op, BUILD(graph, OP_NEG, inner), operands[1]), wanted});
    } else if (operands[0] == operands[1] && test->op == (wanted ? OP_EQUAL : OP_NOT_EQUAL)) {
        const Node *infinity = build_number(graph, left->type.dtype, INFINITY);
        PUSH(arena, pending, (Demand){BUILD(graph, OP_LESS_EQUAL, left, infinity), true});
    } else {
        return false;
    }
    return true;
}

/* A guard need not test that a polynomial is finite: if it is not, neither is its sum. */
static bool only_tests_finiteness(Analysis *analysis, Demand demand) {
    const Node *test = demand.test;
    if (!demand.wanted || test->op != OP_LESS || !node_is_constant(test->operands[1], INFINITY))
        return false;
    const Node *magnitude = written_form(test->operands[0]);
    return magnitude->op == OP_ABS && form_separates(form_of(analysis, magnitude->operands[0])) &&
           !monotone_source(analysis, magnitude->operands[0]);
}

static const Node *meets_demand(Analysis *analysis, Demand demand, bool is_guard) {
    Separator *separator = analysis->separator;
    Graph *graph = separator->graph;
    const Node *test = demand.wanted ? demand.test : BUILD(graph, OP_INVERT, demand.test);
    Role role = role_of(separator, test);
    if (!role.span)
        return build_reduce_all(graph, OP_ALL, test);
    if (is_guard && role_is_data(role)) {
        Leaf *leaf =
            leaf_of(separator, reduce_inner(graph, OP_ALL, move_axis(graph, test, role.axis, 0)));
        leaf->is_guard = true;
        return leaf_at(separator, leaf, AT_LOW);
    }
    const Node *least = role.tangle ? NULL : extreme_in_cells(analysis, test, OP_MINIMUM);
    const Term *product = least || role.tangle ? NULL : signed_product(analysis, demand.test);
    if (product && demand.test->op != OP_EQUAL && demand.test->op != OP_NOT_EQUAL) {
        Leaf *leaf = leaf_for(separator, analysis->span, product->weight);
        least = FORMULA(graph, "low, high, wanted: low == wanted & high == wanted",
                        test_at(graph, demand.test, product, leaf_at(separator, leaf, AT_LOW)),
                        test_at(graph, demand.test, product, leaf_at(separator, leaf, AT_HIGH)),
                        build_bool(graph, demand.wanted));
    }
    return least ? reduce_inner(graph, OP_ALL, move_axis(graph, least, role.axis, 0)) : NULL;
}

const Node *holds_throughout(Analysis *analysis, const Node *test, bool wanted, bool is_guard) {
    Arena *arena = analysis->forms.arena;
    Graph *graph = analysis->separator->graph;
    const Node *holds = build_bool(graph, true);
    Map seen[2] = {{.arena = arena}, {.arena = arena}};
    Demands pending = {0};
    PUSH(arena, &pending, (Demand){test, wanted});
    while (pending.count) {
        Demand demand = pending.items[--pending.count];
        demand.test = written_form(demand.test);
        if (node_map_get(&seen[demand.wanted], demand.test))
            continue;
        node_map_put(&seen[demand.wanted], demand.test, demand.test);
        if (role_of(analysis->separator, demand.test).span &&
            ((is_guard && only_tests_finiteness(analysis, demand)) ||
             split_demand(analysis, demand, &pending)))
            continue;
        const Node *met = meets_demand(analysis, demand, is_guard);
        if (!met)
            return NULL;
        holds = BUILD(graph, OP_AND, holds, met);
    }
    return holds;
}

static const Node *in_whole_cells(Analysis *analysis, const Node *test, const Node *like) {
    Graph *graph = analysis->separator->graph;
    return reduce_inner(graph, OP_ALL,
                        move_axis(graph, test, role_of(analysis->separator, like).axis, 0));
}

/* For each cell, whether the node is known to have the same sign in every row. */
static const Node *keeps_sign(Analysis *analysis, const Node *node) {
    Separator *separator = analysis->separator;
    if (!monotone_source(analysis, node))
        return build_bool(separator->graph, false);
    const Node *same = FORMULA(separator->graph, "l, h: l > 0 & h > 0 | l < 0 & h < 0 | l == h",
                               node_at(separator, node, AT_LOW), node_at(separator, node, AT_HIGH));
    return in_whole_cells(analysis, same, node);
}

/* Ranges do not say which rows break a bound, so its infinity can be multiplied only by what has
 * one sign in them all. A NaN stays one whatever it is multiplied by. */
const Node *settles_through(Analysis *analysis, const Node *node, size_t index,
                            const Node *so_far) {
    Separator *separator = analysis->separator;
    Graph *graph = separator->graph;
    const Node *operand = node->operands[index];
    const Form *form = role_of(separator, operand).span ? form_of(analysis, operand) : NULL;
    if (!form || !form->settles)
        return so_far;
    const Node *settles = so_far ? BUILD(graph, OP_AND, so_far, form->settles) : form->settles;
    bool is_xlogy = node->op == OP_XLOGY || node->op == OP_XLOG1PY;
    if (node->op != OP_MUL && node->op != OP_DIV && !is_xlogy)
        return settles;
    const Node *other = node->operands[1 - index];
    if (other == operand || is_fixed_in_cell(analysis, other))
        return settles;
    const Node *corner = node_at_corner(separator, operand, AT_LOW, &(Leaves){0});
    return FORMULA(graph, "settles, holds, lost, same: settles & (holds | lost | same)", settles,
                   form->holds,
                   in_whole_cells(analysis, BUILD(graph, OP_NOT_EQUAL, corner, corner), operand),
                   is_xlogy ? build_bool(graph, false) : keeps_sign(analysis, other));
}
