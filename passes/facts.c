/* Records what a check proves for the nodes after it, and a branch's condition for those inside
 * it. Facts belong to a node wherever it is used, so those users take a new one: assume(x). */
#include <math.h>

#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/canonical.h"
#include "passes/pass.h"

enum { MAX_CONDITION_NODES = 64 };

typedef struct {
    const Node *old, *mapped;
} Shadowed;

typedef struct {
    Arena *arena;
    Rewrite *rewrite;
    LIST(Shadowed) shadowed; /* to restore on leaving a region */
    int visits;
} Prover;

/* Every element of the bool `node`, from the old graph, is `truth`. */
typedef struct {
    const Node *node;
    bool truth;
    bool is_vacuous_if_empty; /* it came through all() or any(), and says nothing of scalars */
} Claim;

static void assume(Prover *prover, Claim claim, const Node *x, unsigned facts) {
    x = written_form(x);
    /* An integer scalar may be an extent, which must stay the node that it is. */
    if (node_is_scalar(x) && (claim.is_vacuous_if_empty || !node_is_float(x)))
        return;
    const Node *mapped = rewritten(prover->rewrite, x);
    if (facts_hold(mapped->facts, facts) || x->op == OP_CONST || x->op == OP_ARRAY ||
        x->op == OP_BROADCAST)
        return;
    PUSH(prover->arena, &prover->shadowed, (Shadowed){x, mapped});
    if (mapped->op == OP_ASSUME) {
        facts |= (unsigned)mapped->number;
        mapped = mapped->operands[0];
    }
    prover->rewrite->map[x->id] = build_with(prover->rewrite->to, OP_ASSUME, facts, NODES(mapped));
}

/* The fewest facts that say as much as this range does. */
static unsigned facts_between(double low, double high) {
    unsigned facts = low >= 1 ? FACT_AT_LEAST_ONE : low > 0 ? FACT_POSITIVE : 0;
    facts |= high < 0 ? FACT_NEGATIVE : high > 0 && high < 1 ? FACT_BELOW_ONE : 0;
    facts |= (low == 0 ? FACT_NONNEGATIVE : 0) | (high == 0 ? FACT_NONPOSITIVE : 0);
    facts |= high == 1 ? FACT_AT_MOST_ONE : 0;
    return facts | (isfinite(low) && isfinite(high) ? FACT_NOT_INFINITE : 0);
}

/* A comparison that is false says nothing where its other side is NaN. */
static void learn_order(Prover *prover, Claim claim, const Node *small, const Node *large,
                        bool strict) {
    Facts below = rewritten(prover->rewrite, small)->facts;
    Facts above = rewritten(prover->rewrite, large)->facts;
    unsigned not_nan = claim.truth ? FACT_NOT_NAN : 0;
    if (claim.truth || facts_hold(below, FACT_NOT_NAN)) {
        double low = strict ? nextafter(below.low, INFINITY) : below.low;
        assume(prover, claim, large, not_nan | facts_between(low, above.high));
    }
    if (claim.truth || facts_hold(above, FACT_NOT_NAN)) {
        double high = strict ? nextafter(above.high, -INFINITY) : above.high;
        assume(prover, claim, small, not_nan | facts_between(below.low, high));
        if (small->op == OP_ABS && node_is_float(small))
            assume(prover, claim, small->operands[0], not_nan | facts_between(-high, high));
    }
}

static void learn_equality(Prover *prover, Claim claim, bool equal) {
    for (size_t side = 0; side < 2; side++) {
        const Node *x = claim.node->operands[side], *other = claim.node->operands[1 - side];
        if (equal)
            assume(prover, claim, x, FACT_NOT_NAN | (other->facts.known & FACT_WHOLE));
        else if (node_is_constant(other, 0))
            assume(prover, claim, x, FACT_NONZERO);
    }
}

static void learn(Prover *prover, Claim claim);

static void learn_of_operand(Prover *prover, Claim claim, size_t index) {
    claim.node = claim.node->operands[index];
    learn(prover, claim);
}

static void learn(Prover *prover, Claim claim) {
    Op op = claim.node->op;
    const Node *const *x = claim.node->operands;
    if (prover->visits-- <= 0)
        return;
    if (op == OP_INVERT) {
        claim.truth = !claim.truth;
        learn_of_operand(prover, claim, 0);
    } else if (op == (claim.truth ? OP_AND : OP_OR)) {
        learn_of_operand(prover, claim, 0);
        learn_of_operand(prover, claim, 1);
    } else if (op == (claim.truth ? OP_ALL : OP_ANY)) {
        claim.is_vacuous_if_empty = true;
        learn_of_operand(prover, claim, 0);
    } else if (op == OP_EQUAL || op == OP_NOT_EQUAL) {
        learn_equality(prover, claim, (op == OP_EQUAL) == claim.truth);
    } else if (op_info(op)->signature == COMPARISON) {
        bool ascending = (op == OP_LESS || op == OP_LESS_EQUAL) == claim.truth;
        bool strict = (op == OP_LESS || op == OP_GREATER) == claim.truth;
        learn_order(prover, claim, x[!ascending], x[ascending], strict);
    }
}

static void learn_condition(Prover *prover, const Node *owner, bool truth) {
    prover->visits = MAX_CONDITION_NODES;
    learn(prover, (Claim){owner->operands[0], truth, false});
}

static Region *prove_in_region(Prover *prover, const Node *owner, size_t index) {
    Rewrite *rewrite = prover->rewrite;
    const Region *old = owner->regions[index];
    size_t outer_count = prover->shadowed.count;
    graph_open_region(rewrite->to);
    if (owner->op == OP_IF)
        learn_condition(prover, owner, index == 0);
    rewrite_nodes(rewrite, old, NULL);
    const Node **results = rewrite_all(rewrite, old->results.items, old->results.count);
    while (prover->shadowed.count > outer_count) {
        Shadowed entry = prover->shadowed.items[--prover->shadowed.count];
        rewrite->map[entry.old->id] = entry.mapped;
    }
    return graph_close_region(rewrite->to, results, old->results.count);
}

static const Node *prove(Rewrite *rewrite, const Node *old) {
    Prover *prover = rewrite->state;
    prover->rewrite = rewrite;
    if (old->op == OP_ASSUME &&
        facts_hold(rewritten_operand(rewrite, old, 0)->facts, (unsigned)old->number))
        return rewritten_operand(rewrite, old, 0);
    if (!old->regions[0]) {
        const Node *node = rewrite_copy(rewrite, old);
        if (old->op == OP_CHECK)
            learn_condition(prover, old, true);
        return node;
    }
    Node owner = *old;
    owner.operands = rewrite_all(rewrite, old->operands, old->operand_count);
    for (size_t i = 0; i < COUNT_OF(old->regions) && old->regions[i]; i++)
        owner.regions[i] = prove_in_region(prover, old, i);
    return graph_add(rewrite->to, &owner);
}

static bool has_condition(const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (node->op == OP_CHECK || node->op == OP_IF ||
            (node->regions[0] && has_condition(node->regions[0])))
            return true;
    }
    return false;
}

const Graph *pass_facts(const PassContext *context, const Graph *graph) {
    if (!has_condition(graph->root))
        return graph;
    Prover prover = {.arena = context->scratch};
    Graph *result = graph_rewrite(context->arena, graph, prove, &prover);
    if (result->node_count != graph->node_count)
        return result;
    graph_destroy(result);
    return graph;
}
