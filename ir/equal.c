/* Comparing graphs. The order of constants and sizes is an accident of construction, so nodes are
 * taken in the order of a dump. */
#include <string.h>

#include "ir/dump.h"
#include "ir/verify.h"

typedef struct {
    const Node **partner; /* by the id of the first graph's node */
} Pairing;

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static bool same_value(const Pairing *pairing, const Node *a, const Node *b) {
    if (a->op == OP_CONST)
        return b->op == OP_CONST && a->type.dtype == b->type.dtype && a->number == b->number;
    if (a->op == OP_SIZE)
        return b->op == OP_SIZE && same_text(a->text, b->text);
    return pairing->partner[a->id] == b;
}

static bool same_values(const Pairing *pairing, const Node *const *a, const Node *const *b,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!same_value(pairing, a[i], b[i]))
            return false;
    return true;
}

static bool same_type(const Pairing *pairing, Type a, Type b) {
    if (!a.shape || !b.shape)
        return a.shape == b.shape;
    return a.dtype == b.dtype && a.shape->rank == b.shape->rank &&
           same_values(pairing, a.shape->extents, b.shape->extents, (size_t)a.shape->rank);
}

static bool same_region(const Pairing *pairing, const Region *a, const Region *b) {
    if (!a || !b)
        return a == b;
    return a->nodes.count == b->nodes.count && a->results.count == b->results.count &&
           same_values(pairing, a->results.items, b->results.items, a->results.count);
}

static bool same_node(const Pairing *pairing, const Node *a, const Node *b) {
    if (a->op != b->op || a->number != b->number || a->operand_count != b->operand_count)
        return false;
    bool same_attribute = a->op == OP_ARRAY
                              ? a->number == 0 || memcmp(a->data, b->data, (size_t)a->number) == 0
                              : same_text(a->text, b->text);
    return same_attribute && same_type(pairing, a->type, b->type) &&
           same_values(pairing, a->operands, b->operands, a->operand_count) &&
           same_region(pairing, a->regions[0], b->regions[0]) &&
           same_region(pairing, a->regions[1], b->regions[1]);
}

bool graph_equal(Arena *arena, const Graph *a, const Graph *b) {
    if (a == b)
        return true;
    if (a->node_count != b->node_count || a->outputs.count != b->outputs.count)
        return false;
    Nodes left = dump_order(arena, a), right = dump_order(arena, b);
    if (left.count != right.count)
        return false;
    Pairing pairing = {NEW_ARRAY(arena, const Node *, a->node_count)};
    for (size_t i = 0; i < left.count; i++)
        pairing.partner[left.items[i]->id] = right.items[i];
    for (size_t i = 0; i < left.count; i++)
        if (!same_node(&pairing, left.items[i], right.items[i]))
            return false;
    for (size_t i = 0; i < a->outputs.count; i++) {
        const Output *x = &a->outputs.items[i], *y = &b->outputs.items[i];
        if (x->kind != y->kind || !same_text(x->name, y->name) ||
            !same_value(&pairing, x->node, y->node))
            return false;
    }
    return true;
}
