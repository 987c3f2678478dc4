#include "passes/counters.h"

void counter_add(Map *counters, const Node *counter, const Node *count) {
    node_map_put(counters, counter, count);
}

const Node *counter_count(const Map *counters, const Node *node) {
    return node_map_get(counters, node);
}

const Node *without_constant(const Node *node, int64_t *constant) {
    bool has_one = node->op == OP_ADD && node->operands[1]->op == OP_CONST;
    *constant = has_one ? node->operands[1]->number : 0;
    return has_one ? node->operands[0] : node;
}

/* i + a is in bounds for i below extent + b, or maximum(extent + b, 0), where 0 <= a <= -b. */
bool index_is_in_bounds(const Map *counters, const Node *index, const Node *extent) {
    if (index->op == OP_CONST)
        return extent->op == OP_CONST && index->number >= 0 && index->number < extent->number;
    int64_t ahead, spare;
    const Node *count = counter_count(counters, without_constant(index, &ahead));
    if (!count || ahead < 0)
        return false;
    if (count->op == OP_CONST && extent->op == OP_CONST)
        return count->number <= extent->number - ahead;
    if (count == extent)
        return ahead == 0;
    if (count->op == OP_MAXIMUM && node_is_constant(count->operands[1], 0))
        count = count->operands[0];
    return without_constant(count, &spare) == extent && spare <= -ahead && spare > INT32_MIN;
}
