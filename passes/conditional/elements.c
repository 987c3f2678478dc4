/* Splits a sum by the element of a vector that each term reads. Where a term leaves its element's
 * place, it is given a slope of its own value by that element's weight. */
#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/conditional/conditional.h"
#include "passes/separate/structure.h"

typedef enum {
    UNRELATED,
    LOCAL,  /* along one axis, element i depends on the vector's element i alone */
    SUMMED, /* a linear combination of such values */
    TESTED, /* whether all of them, or any, pass a test */
    COUPLED,
} Relation;

typedef struct {
    Relation relation;
    int axis;
} Link;

typedef struct {
    const Node *variable, *weights;
    Link *links;
    bool is_coupled;
} Splitter;

static Relation relation_at(const Splitter *splitter, const Node *node) {
    return splitter->links[node->id].relation;
}

static bool is_linear_in(const Splitter *splitter, const Node *node, size_t index) {
    bool has_cofactor = node->op == OP_MUL || node->op == OP_DIV;
    return op_family(node->op) == FAMILY_ANNOTATION ||
           (linearity_in(node, index) != LINEAR_NOT &&
            (!has_cofactor || relation_at(splitter, node->operands[1 - index]) == UNRELATED));
}

static Link link_through(const Splitter *splitter, const Node *node, size_t index) {
    Link from = splitter->links[node->operands[index]->id];
    if (from.relation == LOCAL && carried_axis(node, index, from.axis) >= 0)
        return (Link){LOCAL, carried_axis(node, index, from.axis)};
    if (from.relation == UNRELATED || from.relation == COUPLED)
        return from;
    /* The least and the greatest index are found to check them. */
    bool tests =
        node->op == OP_ALL || node->op == OP_ANY || node->op == OP_MIN || node->op == OP_MAX;
    if (from.relation == TESTED && node->op == OP_WHERE && supported_operand(node))
        return (Link){UNRELATED, 0};
    if (from.relation == TESTED || (from.relation == LOCAL && tests))
        return (Link){node->type.shape && node_is_float(node) ? COUPLED : TESTED, 0};
    return (Link){node->type.shape && node_is_float(node) && is_linear_in(splitter, node, index)
                      ? SUMMED
                      : COUPLED,
                  0};
}

static Link link_of_result(const Splitter *splitter, const Node *get) {
    const Node *owner = get->operands[0];
    Link link = splitter->links[owner->id];
    if (owner->op != OP_IF)
        return link;
    const Node *sides[] = {region_result(owner->regions[0], (size_t)get->number),
                           region_result(owner->regions[1], (size_t)get->number)};
    if (link.relation == TESTED && node_is_float(get))
        link.relation =
            is_never_finite(sides[0]) || is_never_finite(sides[1]) ? UNRELATED : COUPLED;
    for (int side = 0; side < 2; side++) {
        Relation own = relation_at(splitter, sides[side]) == LOCAL
                           ? COUPLED
                           : relation_at(splitter, sides[side]);
        link.relation = own > link.relation ? own : link.relation;
    }
    return link;
}

static Link link_of(const Splitter *splitter, const Node *node) {
    if (node == splitter->variable)
        return (Link){LOCAL, 0};
    if (node->op == OP_GET)
        return link_of_result(splitter, node);
    Link link = {UNRELATED, 0};
    for (size_t i = 0; i < node->operand_count; i++) {
        Link own = link_through(splitter, node, i);
        if (own.relation == LOCAL && link.relation != UNRELATED &&
            (link.relation != LOCAL || link.axis != own.axis))
            return (Link){COUPLED, 0};
        if (own.relation > link.relation)
            link = link.relation == LOCAL ? (Link){COUPLED, 0} : own;
    }
    const Region *body = node->op == OP_IF ? NULL : node->regions[0];
    for (size_t i = 0; body && i < body->results.count; i++)
        if (link.relation != UNRELATED ||
            relation_at(splitter, body->results.items[i]) != UNRELATED)
            link.relation = COUPLED;
    return link;
}

static const Node *weigh_node(Rewrite *rewrite, const Node *old) {
    Splitter *splitter = rewrite->state;
    Graph *graph = rewrite->to;
    const Node *node = old->regions[0] ? rewrite_copy(rewrite, old) : NULL;
    Link link = splitter->links[old->id] = link_of(splitter, old);
    splitter->is_coupled |=
        old->op == OP_CHECK && relation_at(splitter, old->operands[0]) == COUPLED;
    if (node)
        return node;
    if (old == splitter->variable) {
        Type type = {SUFFICE_F64, rewrite_type(rewrite, old->type).shape};
        splitter->weights = build_input(graph, WEIGHTS_INPUT, type, 0);
    }
    if (link.relation != SUMMED || old->op == OP_GET)
        return rewrite_copy(rewrite, old);
    Node copy = *old;
    const Node **operands = rewrite_all(rewrite, old->operands, old->operand_count);
    for (size_t i = 0; i < old->operand_count; i++) {
        Link from = splitter->links[old->operands[i]->id];
        if (from.relation != LOCAL)
            continue;
        const Node *weights = build_astype(graph, splitter->weights, operands[i]->type.dtype);
        Shape own = {1, {node_extent(operands[i], from.axis)}};
        weights = build_reshape(graph, weights, graph_shape(graph, 1, own.extents));
        weights = build_broadcast(graph, weights, operands[i]->type.shape, 1U << from.axis);
        operands[i] = BUILD(graph, OP_WITH_SLOPE, operands[i], weights, operands[i]);
    }
    copy.operands = operands;
    if (op_has(old->op, TYPED))
        copy.type = rewrite_type(rewrite, old->type);
    return graph_add(graph, &copy);
}

const Graph *graph_by_element(Arena *arena, const Graph *graph, const Node *variable) {
    Splitter splitter = {variable, .links = NEW_ARRAY(arena, Link, graph->node_count)};
    const Graph *weighed = graph_rewrite(arena, graph, weigh_node, &splitter);
    Relation relation = relation_at(&splitter, graph->outputs.items[0].node);
    return !splitter.is_coupled && (relation == SUMMED || relation == UNRELATED) ? weighed : NULL;
}
