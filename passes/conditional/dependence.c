/* Follows the variable through the graph, and keeps for each node the statistics that it is a
 * linear combination of. As in separation, a node is read as written if it can be, and otherwise
 * from its canonical side. */
#include <math.h>

#include "passes/canonical.h"
#include "passes/conditional/conditional.h"
#include "passes/separate/separator.h"

/* What is known exactly. The last takes the sum of the elements to be 1. */
typedef enum {
    EXACT_NOT,
    EXACT_V,
    EXACT_MINUS_V,
    EXACT_ONE_MINUS,
    EXACT_ONE_PLUS,
    EXACT_MINUS_ONE,
    EXACT_SIMPLEX
} Exact;

enum { NO_ELEMENT = 0, SEVERAL_ELEMENTS = 1, SAME_ELEMENTS = 2 };

typedef struct {
    bool depends;
    unsigned statistics;
    /* Equal for two nodes whose elements each read the same one of the variable's. */
    uint64_t elements;
    Exact exact;
    double on_simplex;
    bool keeps_sign; /* whatever the variable is, as exp(v) does */
    const Node *other;
    const Node
        *gap; /* a function, such as a log, that is NaN beyond some bound other than 0 or 1 */
    /* For a bool, or for a value under a check of support. */
    const Node *bound;
    bool is_tested, tests_sum, assumes_sum, splits_at_zero, splits_at_one;
    /* A comparison that cannot be a test of definiteness; and one that decides the support. */
    const Node *limit, *cut;
} Use;

typedef struct {
    const Node *variable;
    const Node *coordinate; /* the variable, or an affine function of it that stands in its place */
    Use *uses;
    Dependence found;
    Use checks;
} Tracer;

static Use use_of(const Tracer *tracer, const Node *node) {
    Use use = tracer->uses[node->id];
    if (!use.depends)
        use = (Use){.statistics = node_is_constant(node, 0) ? 0 : OF_ONE};
    return use;
}

static void add_tests(Use *into, Use from) {
    into->depends |= from.depends;
    into->bound = into->bound ? into->bound : from.bound;
    into->limit = into->limit ? into->limit : from.limit;
    into->cut = into->cut ? into->cut : from.cut;
    into->is_tested |= from.is_tested;
    into->splits_at_zero |= from.splits_at_zero;
    into->splits_at_one |= from.splits_at_one;
    into->tests_sum |= from.tests_sum;
    into->assumes_sum |= from.assumes_sum;
}

static void add_support(Use *into, Use test) {
    test.cut = test.cut ? test.cut : test.limit;
    add_tests(into, test);
}

static Use joined(Use a, Use b) {
    Use use = {.statistics = a.statistics | b.statistics, .other = a.other ? a.other : b.other};
    use.elements = a.elements && b.elements && a.elements != b.elements ? SEVERAL_ELEMENTS
                                                                        : a.elements | b.elements;
    use.gap = a.gap ? a.gap : b.gap;
    add_tests(&use, a);
    add_tests(&use, b);
    return use;
}

static Use giving(Use use, unsigned statistics, const Node *node) {
    use.statistics = statistics;
    use.exact = EXACT_NOT;
    use.keeps_sign = false;
    if ((statistics & OF_OTHER) && !use.other)
        use.other = node;
    return use;
}

static bool is_monomial(Use use) {
    return __builtin_popcount(use.statistics) == 1 && (use.statistics & OF_POWERS) &&
           use.elements != SEVERAL_ELEMENTS;
}

static unsigned power_bit(double halves) {
    return fabs(halves) <= 4 && halves == floor(halves) ? 1U << (int)(halves + 4) : OF_OTHER;
}

static Use product(Use a, Use b, const Node *node) {
    Use use = joined(a, b);
    if (!(a.statistics & ~OF_ONE) || !(b.statistics & ~OF_ONE))
        return giving(use, a.statistics & ~OF_ONE ? a.statistics : b.statistics, node);
    if (use.statistics & ~OF_POWERS)
        return giving(use, OF_OTHER, node);
    unsigned statistics = 0;
    for (int i = 0; has_axis(OF_POWERS, i); i++)
        for (int k = 0; has_axis(OF_POWERS, k); k++)
            if (has_axis(a.statistics, i) && has_axis(b.statistics, k))
                statistics |= power_bit((i - 4) + (k - 4));
    if (use.elements == SEVERAL_ELEMENTS)
        statistics |= use.statistics & ~(OF_ONE | OF_V) ? OF_OTHER : OF_PRODUCTS;
    return giving(use, statistics, node);
}

static Use raised(Use base, double exponent, const Node *node) {
    if (exponent == 1 || !(base.statistics & ~OF_ONE))
        return base;
    if (is_monomial(base))
        return giving(base, power_bit((__builtin_ctz(base.statistics) - 4) * exponent), node);
    return exponent == 2 ? product(base, base, node) : giving(base, OF_OTHER, node);
}

static Use log_of(Use x, bool plus_one, const Node *node) {
    if (!(x.statistics & ~OF_ONE))
        return giving(x, OF_ONE, node);
    if (x.exact == (plus_one ? EXACT_MINUS_V : EXACT_ONE_MINUS))
        return giving(x, OF_LOG_ONE_MINUS, node);
    bool is_of_power = plus_one ? x.exact == EXACT_MINUS_ONE : is_monomial(x);
    return giving(x, is_of_power ? OF_LOG | OF_ONE : OF_OTHER, node);
}

static Exact exact_result(const Node *node, Use a, Use b) {
    const Node *left = node->operands[0], *right = node->operands[node->operand_count - 1];
    bool scales = node->op == OP_MUL || node->op == OP_DIV, adds = node->op == OP_ADD;
    if (((scales && node_is_constant(right, 1)) ||
         ((adds || node->op == OP_SUB) && node_is_constant(right, 0))))
        return a.exact;
    if (node->op == OP_MUL && node_is_constant(left, 1))
        return b.exact;
    if ((node->op == OP_NEG && a.exact == EXACT_V) ||
        (node->op == OP_MUL && node_is_constant(left, -1) && b.exact == EXACT_V))
        return EXACT_MINUS_V;
    if (node->op == OP_NEG && a.exact == EXACT_ONE_MINUS)
        return EXACT_MINUS_ONE;
    Exact beside_one = node_is_constant(left, 1) ? b.exact : EXACT_NOT;
    if (adds && node_is_constant(right, 1))
        beside_one = a.exact;
    if (adds && beside_one == EXACT_V)
        return EXACT_ONE_PLUS;
    return (adds && beside_one == EXACT_MINUS_V) || (node->op == OP_SUB && beside_one == EXACT_V)
               ? EXACT_ONE_MINUS
               : EXACT_NOT;
}

static bool is_difference(const Node *node, const Node *a, const Node *b) {
    return node->op == OP_SUB && written_form(node->operands[0]) == a &&
           written_form(node->operands[1]) == b;
}

static Use comparison(Tracer *tracer, const Node *node, Use a, Use b) {
    Use use = giving(joined(a, b), OF_OTHER, node), tested = a.depends ? a : b;
    const Node *limit = node->operands[a.depends];
    const Node *left = written_form(node->operands[0]), *right = written_form(node->operands[1]);
    use.limit = NULL;
    if (left->op == OP_ABS && node_is_constant(right, INFINITY)) {
        /* A term that cancels, or has a coefficient of zero, leaves only this test. */
        use.bound = use.bound ? use.bound : a.gap;
        return use;
    }
    if (a.keeps_sign && node_is_constant(right, 0))
        return use;
    bool tests_one =
        (tested.exact == EXACT_V || tested.exact == EXACT_ONE_MINUS) && node_is_constant(limit, 1);
    bool tests_zero =
        (is_monomial(tested) || tested.exact == EXACT_ONE_MINUS) && node_is_constant(limit, 0);
    tests_zero |= is_difference(tracer->coordinate, left, right) ||
                  is_difference(tracer->coordinate, right, left);
    bool tests_whole = false;
    for (int side = 0; side < 2; side++) {
        const Node *rounded = side ? right : left;
        tests_whole |=
            (rounded->op == OP_FLOOR || rounded->op == OP_RINT || rounded->op == OP_TRUNC) &&
            use_of(tracer, rounded->operands[0]).exact == EXACT_V &&
            (side ? a : b).exact == EXACT_V;
    }
    tracer->found.is_whole |= tests_whole || (tests_one && node->op == OP_EQUAL);
    use.is_tested = true;
    bool is_at_one = tests_one != (tested.exact == EXACT_ONE_MINUS);
    use.splits_at_one |= (tests_one || tests_zero) && is_at_one;
    use.splits_at_zero |= (tests_one || tests_zero) && !is_at_one;
    if (left != right && !node_is_constant(limit, INFINITY) &&
        !(node_is_constant(limit, 0) && (tests_zero || (tested.statistics & OF_OTHER))))
        use.limit = node;
    if (!tests_one && !tests_zero && !tests_whole && left != right &&
        !node_is_constant(limit, INFINITY) && !use.bound)
        use.bound = node;
    return use;
}

/* Works out a function of the elements' sum and constants, taking that sum to be 1. */
static bool settle_on_simplex(const Tracer *tracer, const Node *node, double *result) {
    Scalar values[MAX_ARITY];
    bool is_settled = op_info(node->op)->signature != NO_SIGNATURE;
    *result = 0;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Node *operand = node->operands[i];
        Use own = use_of(tracer, operand);
        if (own.exact == EXACT_SIMPLEX && node->op == OP_AND && own.on_simplex == 0)
            return true;
        is_settled &= own.exact == EXACT_SIMPLEX || operand->op == OP_CONST;
        values[i] = operand->op == OP_CONST ? operand->scalar
                                            : scalar_cast((Scalar){.real = own.on_simplex},
                                                          SUFFICE_F64, operand->type.dtype);
    }
    if (!is_settled)
        return false;
    Scalar value =
        op_evaluate(node->op, node->operands[node->operand_count - 1]->type.dtype, values);
    *result = scalar_cast(value, node->type.dtype, SUFFICE_F64).real;
    return true;
}

/* `sides` are the values where a test is true and false, and `kept` the one in the support, or -1.
 */
static Use choice(Use test, const Use sides[2], int kept, const Node *node) {
    Use use = joined(sides[0], sides[1]);
    if (!test.depends)
        return kept >= 0 ? sides[kept] : use;
    if (kept < 0 && test.exact == EXACT_SIMPLEX) {
        kept = test.on_simplex == 0;
        test.assumes_sum = true;
    }
    use = kept >= 0 ? sides[kept] : giving(use, OF_OTHER, node);
    (kept >= 0 ? add_support : add_tests)(&use, test);
    return use;
}

static Use arithmetic(const Node *node, Use a, Use b) {
    Op op = node->op;
    double exponent = 0;
    const Node *base = op == OP_MUL ? NULL : power_base(node, &exponent);
    if (base)
        return raised(base == node->operands[0] ? a : b, exponent, node);
    if (op == OP_MUL || op == OP_DIV)
        return product(a, op == OP_DIV ? raised(b, -1, node) : b, node);
    if (linearity_in(node, 0) != LINEAR_NOT)
        return joined(a, b);
    if (op == OP_LOG || op == OP_LOG1P)
        return log_of(a, op == OP_LOG1P, node);
    if (op == OP_XLOGY || op == OP_XLOG1PY)
        return product(a, log_of(b, op == OP_XLOG1PY, node), node);
    if (op == OP_GAMMALN && a.exact == EXACT_ONE_PLUS)
        return giving(a, OF_LOG_FACTORIAL, node);
    Use use = joined(a, b);
    return giving(use, use.statistics & ~OF_ONE ? OF_OTHER : OF_ONE, node);
}

static bool is_nan_at(Op op, double x) {
    return isnan(op_evaluate(op, SUFFICE_F64, (Scalar[MAX_ARITY]){{.real = x}}).real);
}

/* Every function of one float with a limited domain is NaN at 2.5 or at -2.5. */
static bool may_leave_domain(const Node *node) {
    if (node->operand_count != 1 || op_info(node->op)->signature != FLOATS)
        return false;
    return is_nan_at(node->op, 2.5) ||
           (is_nan_at(node->op, -2.5) && !facts_hold(node->operands[0]->facts, FACT_NONNEGATIVE));
}

static Use elementwise(Tracer *tracer, const Node *node) {
    Use a = use_of(tracer, node->operands[0]),
        b = use_of(tracer, node->operands[node->operand_count - 1]), use;

    if (node->op == OP_WHERE)
        return choice(a, (Use[]){use_of(tracer, node->operands[1]), b},
                      (int)supported_operand(node) - 1, node);
    if (op_info(node->op)->signature == COMPARISON)
        return comparison(tracer, node, a, b);
    if (node->op == OP_ASTYPE && (node_is_float(node) || !node_is_float(node->operands[0])))
        return a;
    if (node->operand_count == MAX_ARITY)
        return giving(joined(joined(a, b), use_of(tracer, node->operands[1])), OF_OTHER, node);
    use = arithmetic(node, a, b);
    if (use.other == node && may_leave_domain(node))
        use.gap = node;
    use.exact = exact_result(node, a, b);
    use.keeps_sign =
        node->op == OP_EXP || ((node->op == OP_MUL || node->op == OP_DIV) &&
                               (a.keeps_sign || !a.depends) && (b.keeps_sign || !b.depends));
    return use;
}

static Use elementwise_on_simplex(Tracer *tracer, const Node *node) {
    Use use = elementwise(tracer, node);
    if (!settle_on_simplex(tracer, node, &use.on_simplex))
        return use;
    use.exact = EXACT_SIMPLEX;
    if (node->type.dtype == SUFFICE_BOOL) {
        use.tests_sum = use.is_tested = true;
        use.bound = NULL;
    }
    return use;
}

static Use all_operands(const Tracer *tracer, const Node *node) {
    Use use = {0};
    for (size_t i = 0; i < node->operand_count; i++)
        use = joined(use, use_of(tracer, node->operands[i]));
    return use;
}

/* Moving, picking and adding up elements leaves the statistics as they are. */
static Use rearranged(Tracer *tracer, const Node *node) {
    Use use = use_of(tracer, node->operands[0]), all = all_operands(tracer, node);
    bool adds = node->op == OP_SUM || node->op == OP_SCATTER, joins = false;
    if (node->op == OP_ALL || node->op == OP_ANY)
        return use;
    for (size_t i = 0; i < node->operand_count; i++) {
        Use own = use_of(tracer, node->operands[i]);
        joins |= i > 0 && linearity_in(node, i) == LINEAR_SUMMAND;
        tracer->found.is_index |= node->op == OP_TAKE && i > 0 && own.exact == EXACT_V;
        if (own.depends && linearity_in(node, i) == LINEAR_NOT)
            return giving(all, OF_OTHER, node);
    }
    if (node_is_scalar(tracer->variable))
        return adds || joins ? all : use;
    if (adds && use.exact == EXACT_V && node_rank(node->operands[0]) == 1 &&
        node->operands[0]->type.shape == tracer->variable->type.shape) {
        all.exact = EXACT_SIMPLEX;
        all.on_simplex = 1;
    }
    if (adds || joins) {
        all.elements = SEVERAL_ELEMENTS;
        return all;
    }
    if (use.elements <= SEVERAL_ELEMENTS)
        return use;
    use.elements = (use.elements * 0x9E3779B97F4A7C15) + ((uint64_t)node->number << 8) + node->op;
    for (size_t i = 1; i < node->operand_count; i++)
        use.elements = (use.elements ^ node->operands[i]->hash) * 0x9E3779B97F4A7C15;
    return use;
}

static void trace_region(Tracer *tracer, const Region *region);

/* All of a loop's results are taken to be as the worst of them. It is run until that settles. */
static Use loop_use(Tracer *tracer, const Node *loop) {
    const Region *body = loop->regions[0];
    Use use = {0};
    for (size_t i = 1; i < loop->operand_count; i++)
        use = joined(use, use_of(tracer, loop->operands[i]));
    for (bool changes = true; changes;) {
        if (use.depends && !node_is_scalar(tracer->variable))
            use.elements = SEVERAL_ELEMENTS;
        for (size_t i = loop->op == OP_FOR; i < body->parameters.count; i++)
            tracer->uses[body->parameters.items[i]->id] = use;
        trace_region(tracer, body);
        Use next = use;
        for (size_t i = 0; i < body->results.count; i++)
            next = joined(next, use_of(tracer, body->results.items[i]));
        changes = next.depends && (next.statistics != use.statistics || !use.depends);
        use = next;
    }
    return use_of(tracer, loop->operands[0]).depends
               ? giving(joined(use, use_of(tracer, loop->operands[0])), OF_OTHER, loop)
               : use;
}

static Use result_use(const Tracer *tracer, const Node *get) {
    const Node *owner = get->operands[0];
    if (owner->op != OP_IF)
        return tracer->uses[owner->id];
    const Node *then = region_result(owner->regions[0], (size_t)get->number);
    const Node *otherwise = region_result(owner->regions[1], (size_t)get->number);
    int kept = is_never_finite(otherwise) ? 0 : (is_never_finite(then) ? 1 : -1);
    Use sides[] = {use_of(tracer, then), use_of(tracer, otherwise)},
        test = use_of(tracer, owner->operands[0]);
    Use use = choice(test, sides, kept, get);
    return get->type.dtype == SUFFICE_BOOL ? joined(use, test) : use;
}

/* The library raises after tests of its factorisations, which a definite matrix passes. */
static void note_check(Tracer *tracer, const Node *node) {
    Use test = use_of(tracer, node->operands[0]);
    bool is_assert = node->op == OP_CHECK && node->number == SUFFICE_ERROR_ASSERTION;
    if (test.limit && !is_assert && (all_operands(tracer, test.limit).statistics & OF_OTHER))
        test.limit = NULL;
    add_support(&tracer->checks, test);
}

static Use node_use(Tracer *tracer, const Node *node) {
    if (node == tracer->coordinate)
        return (Use){true, OF_V, SAME_ELEMENTS, .exact = EXACT_V};
    if (node == tracer->variable)
        return (Use){true, OF_V | OF_ONE, .elements = SAME_ELEMENTS};
    if (node->op == OP_FOR || node->op == OP_WHILE)
        return loop_use(tracer, node);
    if (node->op == OP_GET)
        return result_use(tracer, node);
    for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
        trace_region(tracer, node->regions[k]);
    bool guards_effect = node->op == OP_CHECK || (node->op == OP_IF && node->has_effect);
    if (guards_effect)
        note_check(tracer, node);
    if (!node->type.shape || !all_operands(tracer, node).depends)
        return (Use){0};
    if (op_family(node->op) == FAMILY_ELEMENTWISE)
        return elementwise_on_simplex(tracer, node);
    if (op_family(node->op) != FAMILY_ANNOTATION)
        return rearranged(tracer, node);
    Use written = use_of(tracer, node->operands[0]);
    if (node->op == OP_ASSUME || !(written.statistics & OF_OTHER) || written.exact == EXACT_SIMPLEX)
        return written;
    Use canonical = use_of(tracer, node->operands[1]);
    add_support(&canonical, use_of(tracer, node->operands[2]));
    return canonical.statistics & OF_OTHER ? written : canonical;
}

static void trace_region(Tracer *tracer, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++)
        if (region->nodes.items[i]->op != OP_PARAMETER)
            tracer->uses[region->nodes.items[i]->id] = node_use(tracer, region->nodes.items[i]);
}

static Dependence trace(Tracer *tracer, const Graph *graph) {
    tracer->found.is_whole = !node_is_float(tracer->variable);
    trace_region(tracer, graph->root);
    Use use = use_of(tracer, graph->outputs.items[0].node);
    add_tests(&use, tracer->checks);
    return (Dependence){use.statistics & ~OF_ONE,
                        use.other,
                        use.bound,
                        use.is_tested,
                        use.tests_sum,
                        use.assumes_sum,
                        tracer->found.is_whole,
                        tracer->found.is_index,
                        .cut = use.cut,
                        .splits_at_zero = use.splits_at_zero,
                        .splits_at_one = use.splits_at_one};
}

/* Whether each element is a shifted or scaled one of the variable's, by plain arithmetic. */
static bool is_affine(Arena *arena, const Tracer *tracer, const Node *node) {
    if (op_family(node->op) != FAMILY_ELEMENTWISE || !tracer->uses[node->id].depends ||
        node->type.shape != tracer->variable->type.shape || node->type.dtype != SUFFICE_F64)
        return false;
    Nodes cone = written_cone(arena, node);
    for (size_t i = 0; i < cone.count; i++) {
        const Node *step = cone.items[i];
        Use use = use_of(tracer, step);
        if (step->op == OP_PARAMETER || step->op == OP_GET)
            return false;
        if (use.depends && step != tracer->variable &&
            ((use.statistics & ~(OF_ONE | OF_V)) || use.elements != SAME_ELEMENTS ||
             step->op == OP_WHERE || linearity_in(step, 0) == LINEAR_NOT))
            return false;
    }
    return true;
}

static void list_affine(Arena *arena, const Tracer *tracer, const Region *region, Nodes *found) {
    enum { MOST_TRIED = 16 };
    for (size_t i = 0; i < region->nodes.count && found->count < MOST_TRIED; i++) {
        const Node *node = region->nodes.items[i];
        if (is_affine(arena, tracer, node))
            PUSH(arena, found, node);
        for (size_t k = 0; node->op == OP_IF && k < COUNT_OF(node->regions); k++)
            list_affine(arena, tracer, node->regions[k], found);
    }
}

Dependence dependence_on(Arena *arena, const Graph *graph, const Node *variable) {
    Tracer tracer = {variable, variable, .uses = NEW_ARRAY(arena, Use, graph->node_count)};
    Dependence own = trace(&tracer, graph);
    Nodes affine = {0};
    if (!own.is_whole && (own.bound || (own.statistics & OF_OTHER)))
        list_affine(arena, &tracer, graph->root, &affine);
    for (size_t i = 0; i < affine.count; i++) {
        tracer = (Tracer){variable, affine.items[i], .uses = tracer.uses};
        Dependence moved = trace(&tracer, graph);
        moved.coordinate = tracer.coordinate;
        if (!moved.bound && !moved.tests_sum && !moved.is_whole &&
            !(moved.statistics & ~(OF_INVERSE | OF_V | OF_LOG | OF_LOG_ONE_MINUS)))
            return moved;
    }
    return own;
}

const char *statistics_in_words(Arena *arena, const Dependence *dependence, const char *variable) {
    /* Each @ stands for the variable. */
    static const char *const WORDS[] = {
        "@**-2",  "@**-1.5", "1/@",         "@**-0.5", "1",          "sqrt(@)",       "@",
        "@**1.5", "@**2",    "outer(@, @)", "log(@)",  "log(1 - @)", "gammaln(@ + 1)"};
    Text text = {.arena = arena};
    for (size_t bit = 0; bit < COUNT_OF(WORDS); bit++) {
        if (!has_axis(dependence->statistics, (int)bit))
            continue;
        text_printf(&text, "%s", text.length ? ", " : "");
        for (const char *next = WORDS[bit]; *next; next++)
            *next == '@' ? text_printf(&text, "%s", variable) : text_append(&text, next, 1);
    }
    if ((dependence->statistics & OF_OTHER) && dependence->other)
        text_printf(&text, "%s%s", text.length ? ", " : "",
                    describe(&(Separator){.arena = arena}, dependence->other));
    if (dependence->coordinate)
        text_printf(&text, ", with %s in place of %s",
                    describe(&(Separator){.arena = arena}, dependence->coordinate), variable);
    return text.length ? text_string(&text) : "none";
}
