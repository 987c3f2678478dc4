/* Axes that line up in an operation are one class, and a class follows the labels that index any of
 * its members. Equal extents are no evidence: three groups and three columns have the same one. */
#include "driver/labels.h"

#include <string.h>

#include "ir/types.h"

typedef struct {
    const Node *node;
    int axis;
    size_t input;
} Mark;

struct LabelMap {
    Arena *arena;
    LIST(Mark) marks; /* each axis that labels index */
    /* By node id. */
    int *holds;   /* 1 + the input whose positions the node holds, or 0 */
    bool *varies; /* it depends on an input; constants are shared by unrelated uses */
    /* By key: node id * MAX_RANK + axis. */
    uint32_t *parent; /* 1 + a key of the same class, or 0 for its root */
    int *follows;     /* at a root: 1 + the input, or 0 */
};

static uint32_t root_of(const LabelMap *map, const Node *node, int axis) {
    uint32_t key = node->id * MAX_RANK + (uint32_t)axis;
    while (map->parent[key])
        key = map->parent[key] - 1;
    return key;
}

int labels_of_axis(const LabelMap *map, const Node *node, int axis) {
    return map->follows[root_of(map, node, axis)] - 1;
}

static void join(LabelMap *map, const Node *node, int axis, const Node *source, int source_axis) {
    uint32_t a = root_of(map, node, axis), b = root_of(map, source, source_axis);
    bool is_repeat = source->op == OP_BROADCAST && !has_axis(source->number, source_axis);
    if (a == b || !map->varies[source->id] || is_repeat)
        return;
    uint32_t older = a < b ? a : b, newer = a < b ? b : a;
    map->parent[newer] = older + 1;
    if (!map->follows[older])
        map->follows[older] = map->follows[newer];
}

/* The last `count` axes of each line up. */
static void join_last(LabelMap *map, const Node *node, const Node *source, int count) {
    for (int back = 1; back <= count && back <= node_rank(source); back++)
        join(map, node, node_rank(node) - back, source, node_rank(source) - back);
}

static void join_all(LabelMap *map, const Node *node, const Node *source) {
    if (node_rank(node) == node_rank(source))
        join_last(map, node, source, node_rank(node));
}

static void mark(LabelMap *map, const Node *node, int axis, const Node *index) {
    if (!map->holds[index->id] || !map->varies[node->id])
        return;
    PUSH(map->arena, &map->marks, (Mark){node, axis, (size_t)map->holds[index->id] - 1});
    map->follows[root_of(map, node, axis)] = map->holds[index->id];
}

/* A comparison of positions with 0, 1, 2 ... is a one-hot encoding. */
static void trace_comparison(LabelMap *map, const Node *node, const Node *index,
                             const Node *other) {
    if (other->op == OP_ARANGE)
        mark(map, node, 0, index);
    else if (other->op == OP_BROADCAST && other->operands[0]->op == OP_ARANGE)
        mark(map, node, __builtin_ctzll((uint64_t)other->number), index);
}

static void trace_elementwise(LabelMap *map, const Node *node) {
    const Node *const *operands = node->operands;
    for (size_t i = node->op == OP_LOOKUP; i < node->operand_count; i++)
        join_all(map, node, operands[i]);
    if (node->op == OP_ASSUME || node->op == OP_ASTYPE)
        map->holds[node->id] = map->holds[operands[0]->id];
    for (size_t i = 0; node->op == OP_EQUAL && i < 2; i++)
        trace_comparison(map, node, operands[i], operands[1 - i]);
}

static void trace_shape(LabelMap *map, const Node *node) {
    const Node *x = node->operands[0];
    map->holds[node->id] = map->holds[x->id];
    for (int axis = 0, from = 0; axis < node_rank(node); axis++) {
        if (node->op == OP_TRANSPOSE)
            join(map, node, axis, x, permuted_axis(node, axis));
        else if (node->op == OP_BROADCAST && has_axis(node->number, axis))
            join(map, node, axis, x, from++);
        else if ((node->op == OP_SLICE || node->op == OP_CONCATENATE) && axis != node->number)
            join(map, node, axis, x, axis);
    }
    if (node->op == OP_RESHAPE && node_rank(node) == 1)
        join_all(map, node, x);
}

static void trace_reduction(LabelMap *map, const Node *node) {
    const Node *x = node->operands[0];
    for (int axis = 0, kept = 0; axis < node_rank(x); axis++)
        if (!has_axis(node->number, axis))
            join(map, node, kept++, x, axis);
}

/* As eye() makes one, so that its row for a label is a one-hot encoding. */
static bool is_identity(const LabelMap *map, const Node *node) {
    const Node *ones = node->op == OP_ASTYPE ? node->operands[0] : node;
    return ones->op == OP_EQUAL && !map->varies[ones->id] && node_rank(ones) == 2 &&
           node_extent(ones, 0) == node_extent(ones, 1);
}

static void trace_indexing(LabelMap *map, const Node *node) {
    const Node *x = node->operands[0], *array = node->op == OP_TAKE ? x : node;
    size_t first = node->op == OP_PUT ? 2 : 1;
    if (node->op == OP_SCATTER)
        first = reduction_arity((Op)node->number);
    for (size_t i = first; i < node->operand_count; i++)
        mark(map, array, (int)(i - first), node->operands[i]);
    if (node->op == OP_PUT)
        join_all(map, node, x);
    if (node->op == OP_TAKE) {
        map->holds[node->id] = map->holds[x->id];
        join_last(map, node, x, node_rank(x) - (int)(node->operand_count - first));
        if (node->operand_count == 2 && is_identity(map, x))
            mark(map, node, node_rank(node) - 1, node->operands[1]);
    }
}

static void trace_get(LabelMap *map, const Node *node) {
    const Node *owner = node->operands[0];
    for (size_t r = 0; r < COUNT_OF(owner->regions) && owner->regions[r]; r++)
        join_all(map, node, region_result(owner->regions[r], (size_t)node->number));
    if (owner->op == OP_FOR || owner->op == OP_WHILE)
        join_all(map, node, owner->operands[node->number + 1]);
}

static void trace_region(LabelMap *map, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        bool *varies = &map->varies[node->id];
        *varies = node->op == OP_INPUT || node->op == OP_PARAMETER || node->op == OP_GET;
        for (size_t k = 0; k < node->operand_count; k++)
            *varies |= map->varies[node->operands[k]->id];
        for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++)
            trace_region(map, node->regions[r]);

        Family family = op_family(node->op);
        if (family == FAMILY_ELEMENTWISE || family == FAMILY_ANNOTATION)
            trace_elementwise(map, node);
        else if (family == FAMILY_SHAPE)
            trace_shape(map, node);
        else if (family == FAMILY_REDUCTION)
            trace_reduction(map, node);
        else if (family == FAMILY_INDEXING)
            trace_indexing(map, node);
        else if (node->op == OP_GET)
            trace_get(map, node);
    }
}

const LabelMap *labels_trace(Arena *arena, const Graph *graph, const bool *is_labelled) {
    size_t nodes = graph->node_count;
    LabelMap *map = NEW(arena, LabelMap);
    *map = (LabelMap){arena,
                      {0},
                      NEW_ARRAY(arena, int, nodes),
                      NEW_ARRAY(arena, bool, nodes),
                      NEW_ARRAY(arena, uint32_t, nodes *MAX_RANK),
                      NEW_ARRAY(arena, int, nodes *MAX_RANK)};
    for (size_t i = 0; i < graph->inputs.count; i++)
        map->holds[graph->inputs.items[i]->id] = is_labelled[i] ? (int)i + 1 : 0;
    trace_region(map, graph->root);
    return map;
}

static void add_pair(Arena *arena, LabelPairs *pairs, LabelPair pair) {
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].first == pair.first && pairs->items[i].second == pair.second)
            return;
    PUSH(arena, pairs, pair);
}

LabelPairs labels_pairs(Arena *arena, const LabelMap *map) {
    LabelPairs pairs = {0};
    for (size_t i = 0; i < map->marks.count; i++)
        for (size_t k = 0; k < map->marks.count; k++) {
            Mark a = map->marks.items[i], b = map->marks.items[k];
            if (a.input < b.input && root_of(map, a.node, a.axis) == root_of(map, b.node, b.axis))
                add_pair(arena, &pairs, (LabelPair){a.input, b.input});
        }
    return pairs;
}

void labels_require_agreement(const char *first_name, suffice_labels first, const char *second_name,
                              suffice_labels second) {
    for (int64_t i = 0; i < first.count && i < second.count; i++)
        if (strcmp(first.items[i], second.items[i]) != 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE,
                 "'%s' and '%s' index one axis, but their labels differ: position %lld is '%.60s' "
                 "in one and '%.60s' in the other; give positions in place of labels",
                 first_name, second_name, (long long)i, first.items[i], second.items[i]);
}
