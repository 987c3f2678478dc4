#include "driver/debug/dependence.h"

typedef struct {
    uint8_t *bits;
    bool is_stale; /* something flowed back to an earlier node */
} Flow;

static void flow_back(Flow *flow, const Node *to, const Node *from) {
    flow->is_stale |= (flow->bits[from->id] & ~flow->bits[to->id]) != 0;
    flow->bits[to->id] |= flow->bits[from->id];
}

static void flow_through(Flow *flow, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        uint8_t *bits = &flow->bits[node->id];
        const Node *owner = node->op == OP_GET ? node->operands[0] : NULL;
        for (size_t k = 0; !owner && k < node->operand_count; k++)
            *bits |= flow->bits[node->operands[k]->id];
        for (size_t r = 0; owner && r < COUNT_OF(owner->regions) && owner->regions[r]; r++)
            *bits |= flow->bits[region_result(owner->regions[r], (size_t)node->number)->id] |
                     (owner->operand_count ? flow->bits[owner->operands[0]->id] : 0);
        for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++)
            flow_through(flow, node->regions[r]);
        for (size_t k = 1; node->regions[0] && k < node->operand_count; k++) {
            flow_back(flow, loop_parameter(node, k - 1), node->operands[k]);
            flow_back(flow, loop_parameter(node, k - 1), region_result(node->regions[0], k - 1));
        }
        if (node_overwrites(node) && node->op != OP_PUT)
            flow_back(flow, node->operands[0], node);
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
