/* Drops the results of branches and loops that nothing needs or that never change, and branches
 * whose condition is a constant. */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/pass.h"

typedef struct {
    Arena *arena;
    bool *needed;         /* by node */
    bool **result_needed; /* by owner, then by result */
    size_t *slot;         /* by parameter: the result that it carries, plus one */
    Nodes pending;
    const Node ***results; /* by owner: what stands for each result that is needed */
} Prune;

static void need(Prune *prune, const Node *node) {
    if (!prune->needed[node->id])
        PUSH(prune->arena, &prune->pending, node);
    prune->needed[node->id] = true;
}

static void need_result(Prune *prune, const Node *owner, size_t index) {
    prune->result_needed[owner->id][index] = true;
    need(prune, owner);
    for (size_t i = 0; i < COUNT_OF(owner->regions) && owner->regions[i]; i++)
        need(prune, region_result(owner->regions[i], index));
    if (node_is_loop(owner))
        need(prune, owner->operands[index + 1]);
}

static void need_inputs_of(Prune *prune, const Node *node) {
    for (int axis = 0; node->type.shape && axis < node_rank(node); axis++)
        need(prune, node_extent(node, axis));
    if (node->op == OP_GET)
        need_result(prune, node->operands[0], (size_t)node->number);
    if (prune->slot[node->id])
        need_result(prune, node->region->owner, prune->slot[node->id] - 1);
    if (node->op == OP_WHILE)
        need(prune, node->regions[0]->results.items[0]);
    for (size_t i = 0; i < (node_is_loop(node) ? 1 : node->operand_count); i++)
        need(prune, node->operands[i]);
}

/* Returns whether the region holds a branch or a loop. */
static bool survey(Prune *prune, const Region *region) {
    bool any = false;
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (node->has_effect || node->op == OP_INPUT)
            need(prune, node);
        if (!node->regions[0])
            continue;
        any = true;
        prune->result_needed[node->id] = NEW_ARRAY(prune->arena, bool, node_result_count(node));
        for (size_t k = 0; node_is_loop(node) && k < node_result_count(node); k++)
            prune->slot[loop_parameter(node, k)->id] = k + 1;
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            survey(prune, node->regions[k]);
    }
    return any;
}

/* The value from outside that a result always has, if there is one. */
static const Node *fixed_result(const Node *owner, size_t index) {
    const Node *result = region_result(owner->regions[0], index);
    if (node_is_loop(owner))
        return result == loop_parameter(owner, index) || result == owner->operands[index + 1]
                   ? owner->operands[index + 1]
                   : NULL;
    return owner->op == OP_IF && result == region_result(owner->regions[1], index) ? result : NULL;
}

static bool is_kept(const Prune *prune, const Node *owner, size_t index) {
    return prune->result_needed[owner->id][index] && !fixed_result(owner, index);
}

static Region *prune_region(Rewrite *rewrite, const Region *old) {
    Prune *prune = rewrite->state;
    const Node *owner = old->owner;
    graph_open_region(rewrite->to);
    rewrite_nodes(rewrite, old, NULL);
    Nodes results = {0};
    if (owner->op == OP_WHILE)
        PUSH(prune->arena, &results, rewritten(rewrite, old->results.items[0]));
    for (size_t k = 0; k < node_result_count(owner); k++)
        if (is_kept(prune, owner, k))
            PUSH(prune->arena, &results, rewritten(rewrite, region_result(old, k)));
    return graph_close_region(rewrite->to, results.items, results.count);
}

static const Node *prune_owner(Rewrite *rewrite, const Node *old, const Node **results) {
    Prune *prune = rewrite->state;
    Nodes operands = {0};
    for (size_t i = 0; i < old->operand_count; i++)
        if (i == 0 || is_kept(prune, old, i - 1))
            PUSH(prune->arena, &operands, rewritten_operand(rewrite, old, i));
    Node node = *old;
    node.operands = operands.items;
    node.operand_count = operands.count;
    for (size_t i = 0; i < COUNT_OF(old->regions) && old->regions[i]; i++)
        node.regions[i] = prune_region(rewrite, old->regions[i]);
    const Node *owner = graph_add(rewrite->to, &node);

    for (size_t k = 0, kept = 0; k < node_result_count(old); k++) {
        if (is_kept(prune, old, k))
            results[k] = build_get(rewrite->to, owner, kept++);
        else if (prune->result_needed[old->id][k])
            results[k] = rewritten(rewrite, fixed_result(old, k));
    }
    return owner;
}

static const Node *prune_node(Rewrite *rewrite, const Node *old) {
    Prune *prune = rewrite->state;
    size_t slot = prune->slot[old->id];
    if (slot && is_kept(prune, old->region->owner, slot - 1))
        return rewrite_copy(rewrite, old);
    if (slot)
        return rewritten_operand(rewrite, old->region->owner, slot);
    if (!prune->needed[old->id] && old->op != OP_PARAMETER)
        return NULL;
    if (old->op == OP_GET)
        return prune->results[old->operands[0]->id][old->number];
    if (!old->regions[0])
        return rewrite_copy(rewrite, old);

    const Node **results = NEW_ARRAY(prune->arena, const Node *, node_result_count(old));
    prune->results[old->id] = results;
    if (old->op != OP_IF || rewritten_operand(rewrite, old, 0)->op != OP_CONST)
        return prune_owner(rewrite, old, results);
    const Region *taken = old->regions[rewritten_operand(rewrite, old, 0)->number == 0];
    rewrite_nodes(rewrite, taken, NULL);
    for (size_t k = 0; k < taken->results.count; k++)
        results[k] = rewritten(rewrite, taken->results.items[k]);
    return NULL;
}

const Graph *pass_prune(const PassContext *context, const Graph *graph) {
    Arena *arena = context->scratch;
    Prune prune = {.arena = arena,
                   .needed = NEW_ARRAY(arena, bool, graph->node_count),
                   .result_needed = NEW_ARRAY(arena, bool *, graph->node_count),
                   .slot = NEW_ARRAY(arena, size_t, graph->node_count),
                   .results = NEW_ARRAY(arena, const Node **, graph->node_count)};
    if (!survey(&prune, graph->root))
        return graph;
    for (size_t i = 0; i < graph->outputs.count; i++)
        need(&prune, graph->outputs.items[i].node);
    while (prune.pending.count)
        need_inputs_of(&prune, prune.pending.items[--prune.pending.count]);
    return graph_rewrite(context->arena, graph, prune_node, &prune);
}
