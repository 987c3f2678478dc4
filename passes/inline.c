/* Replaces each call by its body. */
#include "ir/rewrite.h"
#include "ir/verify.h"
#include "passes/pass.h"

static const Node *inline_call(Rewrite *rewrite, const Node *old) {
    if (old->op == OP_CALL) {
        rewrite_nodes(rewrite, old->regions[0], NULL);
        return NULL;
    }
    if (old->op == OP_GET && old->operands[0]->op == OP_CALL)
        return rewritten(rewrite, old->operands[0]->regions[0]->results.items[old->number]);
    return rewrite_copy(rewrite, old);
}

const Graph *pass_inline(const PassContext *context, const Graph *graph) {
    if (!graph_find(graph, HOLDS_CALLS))
        return graph;
    return graph_rewrite(context->arena, graph, inline_call, NULL);
}
