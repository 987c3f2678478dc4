#include "driver/debug/calls.h"

#include "ir/build.h"
#include "ir/dump.h"
#include "ir/rewrite.h"
#include "ir/verify.h"

typedef struct {
    Rewrite rewrite;
    Arena *scratch;
    uint32_t *last_use;  /* by id: the greatest id among a node's users */
    bool *stays_inline;  /* by id: a call that starts here cannot be a region */
    const Node **copies; /* by id: the node itself, where the map has what its call gives */
} Grouping;

/* Consecutive nodes of one region. */
typedef struct {
    const Node *const *nodes;
    size_t count;
} Stretch;

static void note_uses(Grouping *grouping, const Node *const *used, size_t count, uint32_t user) {
    for (size_t i = 0; i < count; i++)
        if (grouping->last_use[used[i]->id] < user)
            grouping->last_use[used[i]->id] = user;
}

static void note_region(Grouping *grouping, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        note_uses(grouping, node->operands, node->operand_count, node->id);
        if (node->type.shape)
            note_uses(grouping, node->type.shape->extents, (size_t)node_rank(node), node->id);
        for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++) {
            note_region(grouping, node->regions[r]);
            note_uses(grouping, node->regions[r]->results.items, node->regions[r]->results.count,
                      node->id);
        }
    }
}

/* These go to the outermost region wherever they are written. */
static bool is_free(const Node *node) {
    return op_family(node->op) == FAMILY_LEAF && node->op != OP_ARANGE && node->op != OP_PARAMETER;
}

/* The call that leads from `inside` towards the node, if the user wrote it. */
static const CallSite *next_call(const Node *node, const CallSite *inside) {
    if (is_free(node) || node->op == OP_PARAMETER)
        return NULL;
    const CallSite *call = node->position.caller;
    while (call && call != inside && call->position.caller != inside)
        call = call->position.caller;
    if (!call || call == inside || !call->position.source)
        return NULL;
    return position_in_program(call->position).source == call->position.source ? call : NULL;
}

static void copy_stretch(Grouping *grouping, Stretch stretch, const CallSite *inside);

static void copy_node(Grouping *grouping, const Node *old, const CallSite *inside) {
    Rewrite *rewrite = &grouping->rewrite;
    Node node = *old;
    node.operands = rewrite_all(rewrite, old->operands, old->operand_count);
    node.type = op_has(old->op, TYPED) ? rewrite_type(rewrite, old->type) : old->type;
    for (size_t r = 0; r < COUNT_OF(old->regions) && old->regions[r]; r++) {
        const Region *region = old->regions[r];
        size_t count = region->results.count;
        graph_open_region(rewrite->to);
        copy_stretch(grouping, (Stretch){region->nodes.items, region->nodes.count}, inside);
        node.regions[r] = graph_close_region(
            rewrite->to, rewrite_all(rewrite, region->results.items, count), count);
    }
    rewrite->to->position = old->position;
    rewrite->map[old->id] = grouping->copies[old->id] = graph_add(rewrite->to, &node);
}

static bool can_leave(const Node *node, const Region *region) {
    for (int axis = 0; node->type.shape && axis < node_rank(node); axis++)
        if (node_extent(node, axis)->region == region)
            return false;
    return node->type.shape != NULL;
}

/* False if the nodes must stay as they are: some result's extent is computed among them. */
static bool copy_as_call(Grouping *grouping, Stretch stretch, const CallSite *call) {
    Rewrite *rewrite = &grouping->rewrite;
    Graph *to = rewrite->to;
    Region *region = graph_open_region(to);
    copy_stretch(grouping, stretch, call);
    Nodes leaving = {0};
    bool is_possible = region->nodes.count > 1;
    for (size_t i = 0; i < stretch.count; i++) {
        const Node *old = stretch.nodes[i], *node = rewritten(rewrite, old);
        if (node->region == region &&
            grouping->last_use[old->id] > stretch.nodes[stretch.count - 1]->id) {
            PUSH(grouping->scratch, &leaving, old);
            is_possible &= can_leave(node, region);
        }
    }
    size_t count = is_possible ? leaving.count : 0;
    graph_close_region(to, rewrite_all(rewrite, leaving.items, count), count);
    if (!is_possible)
        return false;
    to->position = call->position;
    const Node *owner =
        graph_add(to, &(Node){.op = OP_CALL, .text = call->function, .regions = {region}});
    for (size_t i = 0; i < count; i++)
        rewrite->map[leaving.items[i]->id] = build_get(to, owner, i);
    return true;
}

static void copy_stretch(Grouping *grouping, Stretch stretch, const CallSite *inside) {
    for (size_t first = 0, end; first < stretch.count; first = end) {
        const Node *const *nodes = stretch.nodes;
        const CallSite *call = next_call(nodes[first], inside);
        end = first + 1;
        while (call && end < stretch.count &&
               (is_free(nodes[end]) || next_call(nodes[end], inside) == call))
            end++;
        bool *stays_inline = &grouping->stays_inline[nodes[first]->id];
        if (call && !*stays_inline && grouping->rewrite.to->current->depth < MAX_REGION_DEPTH / 4) {
            if (copy_as_call(grouping, (Stretch){nodes + first, end - first}, call))
                continue;
            *stays_inline = true;
        }
        for (size_t i = first; i < end; i++)
            if (nodes[i]->op != OP_INPUT)
                copy_node(grouping, nodes[i], call ? call : inside);
    }
}

const Graph *graph_with_calls(Arena *arena, const Graph *graph, Assignments assignments) {
    Arena *scratch = arena_create(arena);
    Graph *to = graph_create(arena);
    Grouping grouping = {rewrite_start(scratch, graph, to, rewrite_copy, NULL), scratch,
                         NEW_ARRAY(scratch, uint32_t, graph->node_count),
                         NEW_ARRAY(scratch, bool, graph->node_count),
                         NEW_ARRAY(scratch, const Node *, graph->node_count)};
    note_region(&grouping, graph->root);
    for (size_t i = 0; i < graph->outputs.count; i++)
        grouping.last_use[graph->outputs.items[i].node->id] = UINT32_MAX;
    /* Inputs are made once, here, because a stretch may be copied twice. */
    for (size_t i = 0; i < graph->root->nodes.count; i++)
        if (is_free(graph->root->nodes.items[i]))
            copy_node(&grouping, graph->root->nodes.items[i], NULL);
    copy_stretch(&grouping, (Stretch){graph->root->nodes.items, graph->root->nodes.count}, NULL);
    rewrite_outputs(&grouping.rewrite);
    graph_finish(to);
    bool has_calls = graph_find(to, HOLDS_CALLS);
    for (size_t i = 0; has_calls && i < assignments.count; i++)
        if (assignments.items[i].node)
            assignments.items[i].node = grouping.copies[assignments.items[i].node->id];
    arena_destroy(scratch);
    return has_calls ? to : graph;
}
