#include "driver/debug/dependence.h"

typedef struct {
    uint8_t *bits;
    bool is_stale; /* something flowed back to an earlier node */
} Flow;

static void flow_back(Flow *flow, const Node *to, const Node *from) {
    flow->is_stale |= (flow->bits[from->id] & ~flow->bits[to->id]) != 0;
    flow->bits[to->id] |= flow->bits[from->id];
}

/* A result depends on what the regions yield for it, and on the condition or the count. */
static uint8_t bits_of_result(const Flow *flow, const Node *owner, size_t index) {
    uint8_t bits = owner->op == OP_CALL ? 0 : flow->bits[owner->operands[0]->id];
    bits |= flow->bits[region_result(owner->regions[0], index)->id];
    return owner->op == OP_IF ? bits | flow->bits[region_result(owner->regions[1], index)->id]
                              : bits;
}

static void flow_through(Flow *flow, const Region *region);

static void flow_through_regions(Flow *flow, const Node *owner) {
    flow_through(flow, owner->regions[0]);
    if (owner->op == OP_IF)
        flow_through(flow, owner->regions[1]);
    for (size_t i = 0; i + 1 < owner->operand_count; i++) {
        flow_back(flow, loop_parameter(owner, i), owner->operands[i + 1]);
        flow_back(flow, loop_parameter(owner, i), region_result(owner->regions[0], i));
    }
}

static void flow_through(Flow *flow, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (node->op == OP_GET) {
            flow->bits[node->id] = bits_of_result(flow, node->operands[0], (size_t)node->number);
            continue;
        }
        for (size_t k = 0; k < node->operand_count; k++)
            flow->bits[node->id] |= flow->bits[node->operands[k]->id];
        if (node_writes_buffer(node))
            flow_back(flow, node->operands[0], node);
        else if (op_owns_regions(node->op))
            flow_through_regions(flow, node);
    }
}

const uint8_t *graph_dependence(Arena *arena, const Graph *graph, const bool *input_is_data) {
    Flow flow = {NEW_ARRAY(arena, uint8_t, graph->node_count), true};
    for (size_t i = 0; i < graph->inputs.count; i++)
        flow.bits[graph->inputs.items[i]->id] = input_is_data[i] ? ON_DATA : ON_PARAMETERS;
    while (flow.is_stale) {
        flow.is_stale = false;
        flow_through(&flow, graph->root);
    }
    return flow.bits;
}
