#include "passes/gradient/tape.h"

#include "ir/formula.h"

static bool has_fixed_shape(const Shape *shape, const Region *body) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis]->region->depth >= body->depth)
            return false;
    return shape->rank < MAX_RANK;
}

/* Whether a carried value's next one comes from it by puts alone, each of a fixed size. */
static bool can_undo(const Node *loop, size_t index) {
    const Region *body = loop->regions[0];
    const Node *node = region_result(body, index);
    while (is_reversible(node) && node->region == body &&
           (node->op != OP_PUT || has_fixed_shape(index_shape(node), body)))
        node = node->operands[0];
    return node == loop_parameter(loop, index);
}

/* Whether a carried array lives on and is assigned into, by branches and inner loops too. One that
 * is replaced costs the body as much as a copy costs the tape. */
static bool is_assigned_into(const Node *loop, size_t index) {
    const Node *node = region_result(loop->regions[0], index);
    while (node->region->depth > loop->region->depth &&
           (is_reversible(node) || node->op == OP_GET)) {
        const Node *source = node->operands[0];
        if (node->op == OP_GET)
            source = source->op == OP_IF ? region_result(source->regions[0], (size_t)node->number)
                                         : source->operands[node->number + 1];
        node = source;
    }
    return node == loop_parameter(loop, index) && !node_is_scalar(node);
}

static void keep_puts(Reverse *reverse, Tape *tape, const Node *loop, size_t index) {
    const Region *body = loop->regions[0];
    for (const Node *put = region_result(body, index); is_reversible(put); put = put->operands[0]) {
        if (put->op != OP_PUT)
            continue;
        entry_of(reverse, put)->is_undone = true;
        PUSH(reverse->arena, &tape->kept, put);
        for (size_t k = 2; k < put->operand_count; k++)
            if (put->operands[k]->region == body && !node_is_counter(put->operands[k]))
                PUSH(reverse->arena, &tape->kept, put->operands[k]);
    }
}

static bool reads_carried_array(const Node *node, const Region *body) {
    if (node->op != OP_TAKE || index_shape(node) != &SCALAR_SHAPE ||
        !has_fixed_shape(node->type.shape, body))
        return false;
    const Node *array = node->operands[0];
    return array->region->depth >= body->depth &&
           (array->op == OP_PARAMETER || array->op == OP_PUT || array->op == OP_GET);
}

/* Keeps the reads in a region, which lies inside as many loops as leave `spare_rank` axes free. */
static void keep_reads(Reverse *reverse, Tape *tape, const Region *body, const Region *region,
                       int spare_rank, bool descends) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        Entry *entry = &reverse->entries[node->id];
        if (reads_carried_array(node, body) && node_rank(node) <= spare_rank && !entry->from_tape)
            PUSH(reverse->arena, &tape->kept, node);
        bool is_fixed_loop = node->op == OP_FOR && node->operands[0]->region->depth < body->depth;
        if (!descends || (node->op != OP_IF && !is_fixed_loop))
            continue;
        size_t first = tape->kept.count;
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            keep_reads(reverse, tape, body, node->regions[k], spare_rank - is_fixed_loop, true);
        for (; first < tape->kept.count; first++)
            PUSH(reverse->arena, &entry->exported, tape->kept.items[first]);
    }
}

static Tape *plan_tape(Reverse *reverse, const Node *loop) {
    const Region *body = loop->regions[0];
    Tape *tape = NEW(reverse->arena, Tape);
    tape->is_undone = NEW_ARRAY(reverse->arena, bool, node_result_count(loop));
    bool copies_array = false;
    for (size_t i = 0; i < node_result_count(loop); i++) {
        tape->is_undone[i] = can_undo(loop, i);
        if (tape->is_undone[i])
            keep_puts(reverse, tape, loop, i);
        else
            PUSH(reverse->arena, &tape->kept, loop_parameter(loop, i));
        copies_array |= !tape->is_undone[i] && is_assigned_into(loop, i);
    }
    tape->first_read = tape->kept.count;
    keep_reads(reverse, tape, body, body, MAX_RANK - 1, copies_array);
    return tape;
}

Nodes open_body(Reverse *reverse, const Nodes *initial) {
    Nodes parameters = {0};
    graph_open_region(reverse->graph);
    PUSH(reverse->arena, &parameters, build_parameter(reverse->graph, scalar_type(SUFFICE_I64)));
    for (size_t i = 0; i < initial->count; i++)
        PUSH(reverse->arena, &parameters, build_parameter(reverse->graph, initial->items[i]->type));
    return parameters;
}

static Nodes initial_values(Reverse *reverse, const Node *loop) {
    Nodes initial = {0};
    for (size_t i = 1; i < loop->operand_count; i++)
        PUSH(reverse->arena, &initial, value_of(reverse, loop->operands[i]));
    return initial;
}

/* Copies the body into the current region, and gives the next carried values. */
static Nodes run_body_plainly(Reverse *reverse, const Node *loop, const Node *const *arguments) {
    bool was_plain = reverse->is_plain;
    reverse->is_plain = true;
    rewrite_nodes(&reverse->rewrite, loop->regions[0], arguments);
    reverse->is_plain = was_plain;
    Nodes results = {0};
    for (size_t i = 0; i < node_result_count(loop); i++)
        PUSH(reverse->arena, &results, value_of(reverse, region_result(loop->regions[0], i)));
    return results;
}

static Type column_type(Graph *graph, const Node *count, Type row) {
    const Node *extents[MAX_RANK + 1] = {count};
    for (int axis = 0; axis < row.shape->rank; axis++)
        extents[axis + 1] = row.shape->extents[axis];
    return (Type){row.dtype, graph_shape(graph, row.shape->rank + 1, extents)};
}

static const Node *zeros(Graph *graph, Type type) {
    return build_full(graph, build_number(graph, type.dtype, 0), type.shape);
}

static const Node *iteration_count(Reverse *reverse, const Node *loop) {
    const Node *count = value_of(reverse, loop->operands[0]);
    return facts_hold(count->facts, FACT_NONNEGATIVE)
               ? count
               : FORMULA(reverse->graph, "n: maximum(n, 0)", count);
}

/* The loop as a `for` that also fills a column for each kept node. */
static const Node *write_columns(Reverse *reverse, const Node *loop, const Node *count,
                                 const Nodes *kept) {
    Graph *graph = reverse->graph;
    Nodes initial = initial_values(reverse, loop);
    Nodes parameters = open_body(reverse, &initial);
    Region *body = graph->current;
    Nodes results = run_body_plainly(reverse, loop, body_arguments(loop, &parameters));
    for (size_t i = 0; i < kept->count; i++) {
        const Entry *entry = entry_of(reverse, kept->items[i]);
        const Node *row = entry->is_undone ? entry->overwritten : value_of(reverse, kept->items[i]);
        Type type = column_type(graph, count, row->type);
        graph->current = body->parent;
        PUSH(reverse->arena, &initial, zeros(graph, type));
        graph->current = body;
        PUSH(reverse->arena, &results,
             BUILD(graph, OP_PUT, build_parameter(graph, type), row, parameters.items[0]));
    }
    graph_close_region(graph, results.items, results.count);
    return build_loop(graph, OP_FOR, count, body, initial.items, initial.count);
}

/* A take's value as it leaves `owner`: with an axis for each loop on the way out. */
static Type exported_type(Reverse *reverse, const Node *take, const Node *owner) {
    Type type = type_of(reverse, take);
    for (const Region *region = take->region; region != owner->region; region = region->parent)
        if (region->owner->op == OP_FOR)
            type = column_type(reverse->graph, iteration_count(reverse, region->owner), type);
    return type;
}

static Region *export_side(Reverse *reverse, const Region *side, const Nodes *exported) {
    Graph *graph = reverse->graph;
    graph_open_region(graph);
    rewrite_nodes(&reverse->rewrite, side, NULL);
    Nodes results = {0};
    for (size_t i = 0; i < side->results.count; i++)
        PUSH(reverse->arena, &results, value_of(reverse, side->results.items[i]));
    for (size_t i = 0; i < exported->count; i++) {
        const Node *take = exported->items[i];
        PUSH(reverse->arena, &results,
             region_contains(side, take->region)
                 ? value_of(reverse, take)
                 : zeros(graph, exported_type(reverse, take, side->owner)));
    }
    return graph_close_region(graph, results.items, results.count);
}

const Node *record_exporting(Reverse *reverse, const Node *old) {
    Nodes exported = entry_of(reverse, old)->exported;
    entry_of(reverse, old)->exported = (Nodes){0};
    const Node *owner = NULL;
    if (old->op == OP_FOR) {
        owner = write_columns(reverse, old, iteration_count(reverse, old), &exported);
    } else {
        Region *then = export_side(reverse, old->regions[0], &exported);
        Region *otherwise = export_side(reverse, old->regions[1], &exported);
        owner = build_if(reverse->graph, value_of(reverse, old->operands[0]), then, otherwise);
    }
    for (size_t i = 0; i < exported.count; i++)
        reverse->rewrite.map[exported.items[i]->id] =
            build_get(reverse->graph, owner, node_result_count(old) + i);
    return owner;
}

static const Node *row_for(Reverse *reverse, const Entry *entry, const Region *region) {
    if (region == entry->taped_body)
        return entry->from_tape;
    const Node *rows = row_for(reverse, entry, region->parent);
    if (region->owner->op != OP_FOR)
        return rows;
    return BUILD(reverse->graph, OP_TAKE, rows, value_of(reverse, region->parameters.items[0]));
}

const Node *taped_value(Reverse *reverse, const Node *take) {
    return row_for(reverse, entry_of(reverse, take), take->region);
}

/* The same `while`, with its number of iterations as a last result. */
static const Node *count_iterations(Reverse *reverse, const Node *loop) {
    Graph *graph = reverse->graph;
    Nodes initial = initial_values(reverse, loop);
    Nodes parameters = {0}, results = {0};
    graph_open_region(graph);
    for (size_t i = 0; i < initial.count; i++)
        PUSH(reverse->arena, &parameters, build_parameter(graph, initial.items[i]->type));
    const Node *counter = build_parameter(graph, scalar_type(SUFFICE_I64));
    PUSH(reverse->arena, &initial, build_i64(graph, 0));
    Nodes carried = run_body_plainly(reverse, loop, parameters.items);
    PUSH(reverse->arena, &results, value_of(reverse, loop->regions[0]->results.items[0]));
    for (size_t i = 0; i < carried.count; i++)
        PUSH(reverse->arena, &results, carried.items[i]);
    PUSH(reverse->arena, &results, FORMULA(graph, "n: n + 1", counter));
    Region *body = graph_close_region(graph, results.items, results.count);
    return build_loop(graph, OP_WHILE, value_of(reverse, loop->operands[0]), body, initial.items,
                      initial.count);
}

/* A tape's length is fixed before it is written, so a `while` runs once to count. */
const Node *record_loop(Reverse *reverse, const Node *old) {
    Graph *graph = reverse->graph;
    const Node *counted = old->op == OP_WHILE ? count_iterations(reverse, old) : NULL;
    Tape *tape = entry_of(reverse, old)->tape = plan_tape(reverse, old);
    tape->count =
        counted ? build_get(graph, counted, node_result_count(old)) : iteration_count(reverse, old);
    bool was_replay = reverse->is_replay;
    reverse->is_replay |= counted != NULL;
    tape->owner = write_columns(reverse, old, tape->count, &tape->kept);
    reverse->is_replay = was_replay;
    for (size_t i = 0; i < tape->kept.count; i++)
        entry_of(reverse, tape->kept.items[i])->is_undone = false;
    return tape->owner;
}
