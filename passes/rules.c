#include "passes/rules.h"

#include <math.h>
#include <string.h>

#include "ir/rewrite.h"
#include "passes/spelling.h"
#include "support/text.h"

const Node *match_one_plus(const Node *node) {
    node = written_form(node);
    for (size_t side = 0; node->op == OP_ADD && side < 2; side++)
        if (node_is_constant(node->operands[side], 1))
            return node->operands[1 - side];
    return NULL;
}

const Node *match_one_minus(const Node *node) {
    node = written_form(node);
    if (node->op == OP_SUB && node_is_constant(node->operands[0], 1))
        return node->operands[1];
    const Node *added = match_one_plus(node);
    return added && written_form(added)->op == OP_NEG ? written_form(added)->operands[0] : NULL;
}

const Node *match_constant_power(const Node *node, double *exponent) {
    if (!node_is_float(node))
        return NULL;
    if (node->op == OP_SQRT)
        *exponent = 0.5;
    else if (node->op == OP_MUL && node->operands[0] == node->operands[1])
        *exponent = 2;
    else if (node->op == OP_POW && node->operands[1]->op == OP_CONST)
        *exponent = node->operands[1]->scalar.real;
    else
        return NULL;
    return isfinite(*exponent) && *exponent != 0 ? node->operands[0] : NULL;
}

const char *assertion_for(Arena *arena, const Node *x, unsigned fact) {
    while (x->op == OP_BROADCAST || x->op == OP_ASTYPE)
        x = x->operands[0];
    const char *name = node_spelling(arena, x, &(Spelling){.is_code = true}, ORS);
    const char *relation = fact == FACT_POSITIVE ? ">" : fact == FACT_NONNEGATIVE ? ">=" : "!=";
    const char *test = fact == FACTS_FINITE ? arena_printf(arena, "np.isfinite(%s)", name)
                                            : arena_printf(arena, "%s %s 0", name, relation);
    return arena_printf(arena, node_is_scalar(x) ? "assert %s" : "assert np.all(%s)", test);
}

bool attempt_visit(Attempt *attempt) { return (*attempt->visits)-- > 0; }

static void note(Attempt *attempt, const char *missing) {
    for (size_t i = 0; i < attempt->notes.count; i++) {
        const RuleNote *seen = &attempt->notes.items[i];
        bool same_need = seen->missing && missing ? strcmp(seen->missing, missing) == 0
                                                  : seen->missing == missing;
        if (same_need && strcmp(seen->rule, attempt->rule) == 0)
            return;
    }
    PUSH(attempt->arena, &attempt->notes,
         (RuleNote){attempt->rule, attempt->graph->position, missing});
}

void attempt_fire(Attempt *attempt, const char *rule) {
    attempt->rule = rule;
    if (attempt->context->notes)
        note(attempt, NULL);
}

static void add_test(Attempt *attempt, const Node *test) {
    for (size_t i = 0; i < attempt->tests.count; i++)
        if (attempt->tests.items[i] == test)
            return;
    if (test->facts.high == 0 || attempt->tests.count == MAX_TESTS)
        attempt->abandoned = true;
    else if (test->facts.low == 0)
        PUSH(attempt->arena, &attempt->tests, test);
}

void attempt_add_guard(Attempt *attempt, const Node *guard) {
    for (int i = 0; i < MAX_TESTS && guard->op == OP_AND; i++, guard = guard->operands[0])
        add_test(attempt, guard->operands[1]);
    add_test(attempt, guard);
}

static const Node *build_test(Graph *graph, const Node *x, unsigned fact) {
    if (fact == FACTS_FINITE)
        return BUILD(graph, OP_LESS, BUILD(graph, OP_ABS, x),
                     build_number(graph, x->type.dtype, INFINITY));
    Op op = fact == FACT_POSITIVE      ? OP_GREATER
            : fact == FACT_NONNEGATIVE ? OP_GREATER_EQUAL
                                       : OP_NOT_EQUAL;
    return BUILD(graph, op, x, build_number(graph, x->type.dtype, 0));
}

bool attempt_require(Attempt *attempt, const Node *x, unsigned fact) {
    if (facts_hold(x->facts, fact))
        return false;
    add_test(attempt, build_test(attempt->graph, x, fact));
    if (attempt->context->notes)
        note(attempt, assertion_for(attempt->context->arena, x, fact));
    return true;
}

void attempt_drop_guard(Attempt *attempt) {
    size_t kept = 0;
    for (size_t i = 0; i < attempt->notes.count; i++)
        if (!attempt->notes.items[i].missing)
            attempt->notes.items[kept++] = attempt->notes.items[i];
    attempt->notes.count = kept;
    attempt->tests.count = 0;
}

const Node *attempt_guard(const Attempt *attempt) {
    const Node *guard = build_bool(attempt->graph, true);
    for (size_t i = 0; i < attempt->tests.count; i++)
        guard = BUILD(attempt->graph, OP_AND, guard, attempt->tests.items[i]);
    return guard;
}

static const Node *wrap(Attempt attempt, CanonicalRule *rule, const Node *written) {
    const Node *canonical = rule(&attempt, written);
    if (!canonical || canonical == written || attempt.abandoned)
        return written;
    for (size_t i = 0; i < attempt.notes.count; i++)
        PUSH(attempt.context->arena, attempt.context->notes, attempt.notes.items[i]);
    return BUILD(attempt.graph, OP_EITHER, written, canonical, attempt_guard(&attempt));
}

const Node *attempt_nested(Attempt *outer, CanonicalRule *rule, const Node *written) {
    Attempt inner = *outer;
    inner.tests = (Nodes){0};
    inner.notes = (RuleNotes){0};
    return wrap(inner, rule, written);
}

typedef enum {
    UNUSED,   /* or used only by canonical sides and guards */
    ABSORBED, /* used only by matches that flatten it */
    WRAPPED,
    EXPOSED,
} Use;

typedef struct {
    const PassContext *context;
    const RuleSet *rules;
    Use *uses; /* by id */
    bool changed;
} Walk;

static void use(Walk *walk, const Node *node, Use how) {
    if (walk->uses[node->id] < how)
        walk->uses[node->id] = how;
}

static bool matches(const Walk *walk, const Node *node) {
    return node->type.shape && node_is_float(node) && walk->rules->matches(node);
}

/* Walks backwards, so that a node's users have all been seen before it is. */
static void find_uses(Walk *walk, const Region *region) {
    for (size_t i = 0; i < region->results.count; i++)
        use(walk, region->results.items[i], EXPOSED);
    for (size_t i = region->nodes.count; i-- > 0;) {
        const Node *node = region->nodes.items[i];
        if (walk->uses[node->id] == UNUSED && !node->has_effect)
            continue;
        if (node->op == OP_EITHER) {
            use(walk, node->operands[0], WRAPPED);
            continue;
        }
        Use how = walk->rules->flattens && matches(walk, node) ? ABSORBED : EXPOSED;
        for (size_t k = 0; k < node->operand_count; k++)
            use(walk, node->operands[k], how);
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            find_uses(walk, node->regions[k]);
    }
}

/* Leaves EXPOSED only the nodes to try, and counts them. Those wrapped already use up the
 * allowance too, so that another round does not get another one. */
static size_t select_nodes(Walk *walk, const Region *region, int *allowance) {
    size_t selected = 0;
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        Use *how = &walk->uses[node->id];
        if (*how >= WRAPPED && *allowance > 0 && matches(walk, node))
            --*allowance;
        else
            *how = UNUSED;
        selected += *how == EXPOSED;
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            selected += select_nodes(walk, node->regions[k], allowance);
    }
    return selected;
}

static const Node *wrap_selected(Rewrite *rewrite, const Node *old) {
    Walk *walk = rewrite->state;
    const Node *written = rewrite_copy(rewrite, old);
    if (walk->uses[old->id] != EXPOSED || written->op != old->op)
        return written;
    int visits = MAX_VISITS;
    Attempt attempt = {.context = walk->context,
                       .graph = rewrite->to,
                       .arena = arena_create(walk->context->scratch),
                       .dtype = written->type.dtype,
                       .visits = &visits};
    const Node *wrapped = wrap(attempt, walk->rules->rule, written);
    arena_destroy(attempt.arena);
    walk->changed |= wrapped != written;
    return wrapped;
}

const Graph *apply_rules(const PassContext *context, const Graph *graph, const RuleSet *rules) {
    Walk walk = {context, rules, NEW_ARRAY(context->scratch, Use, graph->node_count), false};
    for (size_t i = 0; i < graph->outputs.count; i++)
        use(&walk, graph->outputs.items[i].node, EXPOSED);
    find_uses(&walk, graph->root);
    int allowance = MAX_WRAPPED;
    if (select_nodes(&walk, graph->root, &allowance) == 0)
        return graph;
    Graph *result = graph_rewrite(context->arena, graph, wrap_selected, &walk);
    if (walk.changed)
        return result;
    graph_destroy(result);
    return graph;
}
