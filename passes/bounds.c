/* Drops the checks on indices that the loops and branches around them keep within bounds. */
#include "ir/rewrite.h"
#include "passes/inequalities.h"
#include "passes/pass.h"

/* Marks the needless checks by id, and gives whether there are any. */
static bool find_needless(Prover *prover, const Region *region, bool *is_needless) {
    bool any = false;
    for (size_t i = 0; region && i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (node->op == OP_INDEX && region->parent)
            any |= is_needless[node->id] =
                prove_in_bounds(prover, region, node->operands[0], node->operands[1]);
        any |= find_needless(prover, node->regions[0], is_needless);
        any |= find_needless(prover, node->regions[1], is_needless);
    }
    return any;
}

static const Node *drop_check(Rewrite *rewrite, const Node *old) {
    const bool *is_needless = rewrite->state;
    return is_needless[old->id] ? rewritten_operand(rewrite, old, 0) : rewrite_copy(rewrite, old);
}

const Graph *pass_bounds(const PassContext *context, const Graph *graph) {
    Prover prover = {context->scratch, {.arena = context->scratch}};
    bool *is_needless = NEW_ARRAY(context->scratch, bool, graph->node_count);
    if (!find_needless(&prover, graph->root, is_needless))
        return graph;
    return graph_rewrite(context->arena, graph, drop_check, is_needless);
}
