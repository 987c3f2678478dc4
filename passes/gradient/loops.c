/* Differentiates loops. The forward loop writes a tape, arrays with one row for each iteration, and
 * a second loop runs the iterations backwards, each rebuilt from its row.
 *
 * An array that the body only assigns into is not copied each time: the tape keeps the elements
 * that were overwritten, and the backward loop puts them back. The single elements read from
 * carried arrays are kept as well, so often the array is not needed at all. Everything that might
 * serve is taped, and pruning then removes whatever the backward loop did not read. */
#include "ir/formula.h"
#include "passes/gradient/reverse.h"

typedef struct Tape {
    const Node *count;
    /* Nodes of the old body. A put stands for the elements that it overwrote. */
    Nodes kept;
    bool *is_undone;   /* for each carried value */
    const Node *owner; /* carries the old loop's values, and then a column for each kept node */
} Tape;

static bool has_fixed_shape(const Shape *shape, const Region *body) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis]->region->depth >= body->depth)
            return false;
    return shape->rank < MAX_RANK;
}

/* Assigning along a later axis is a put between two transposes. */
static bool is_reversible(const Node *node) {
    return node->op == OP_PUT || node->op == OP_TRANSPOSE;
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

static bool is_counter(const Node *loop, const Node *node) {
    return loop->op == OP_FOR && node == loop->regions[0]->parameters.items[0];
}

static void keep_puts(Reverse *reverse, Tape *tape, const Node *loop, size_t index) {
    const Region *body = loop->regions[0];
    for (const Node *put = region_result(body, index); is_reversible(put); put = put->operands[0]) {
        if (put->op != OP_PUT)
            continue;
        entry_of(reverse, put)->is_undone = true;
        PUSH(reverse->arena, &tape->kept, put);
        for (size_t k = 2; k < put->operand_count; k++)
            if (put->operands[k]->region == body && !is_counter(loop, put->operands[k]))
                PUSH(reverse->arena, &tape->kept, put->operands[k]);
    }
}

static bool reads_carried_element(const Node *node, const Region *body) {
    if (node->op != OP_TAKE || !node_is_scalar(node))
        return false;
    const Node *array = node->operands[0];
    return array->region == body &&
           (array->op == OP_PARAMETER || array->op == OP_PUT || array->op == OP_GET);
}

static Tape *plan_tape(Reverse *reverse, const Node *loop) {
    const Region *body = loop->regions[0];
    Tape *tape = NEW(reverse->arena, Tape);
    tape->is_undone = NEW_ARRAY(reverse->arena, bool, node_result_count(loop));
    for (size_t i = 0; i < node_result_count(loop); i++) {
        tape->is_undone[i] = can_undo(loop, i);
        if (tape->is_undone[i])
            keep_puts(reverse, tape, loop, i);
        else
            PUSH(reverse->arena, &tape->kept, loop_parameter(loop, i));
    }
    for (size_t i = 0; i < body->nodes.count; i++)
        if (reads_carried_element(body->nodes.items[i], body))
            PUSH(reverse->arena, &tape->kept, body->nodes.items[i]);
    return tape;
}

/* The arguments of the old body, given those of a `for`. */
static const Node *const *body_arguments(const Node *loop, const Nodes *parameters) {
    return parameters->items + (loop->op == OP_WHILE);
}

static Nodes open_body(Reverse *reverse, const Nodes *initial) {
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

/* A column starts outside the body, which sees it, once the shape of its rows is known. */
static const Node *start_column(Graph *graph, const Node *count, Type row) {
    Region *body = graph->current;
    graph->current = body->parent;
    const Node *extents[MAX_RANK + 1] = {count};
    for (int axis = 0; axis < row.shape->rank; axis++)
        extents[axis + 1] = row.shape->extents[axis];
    const Node *column = build_full(graph, build_number(graph, row.dtype, 0),
                                    graph_shape(graph, row.shape->rank + 1, extents));
    graph->current = body;
    return column;
}

static void write_tape(Reverse *reverse, const Node *loop, Tape *tape) {
    Graph *graph = reverse->graph;
    Nodes initial = initial_values(reverse, loop);
    Nodes parameters = open_body(reverse, &initial);
    Nodes results = run_body_plainly(reverse, loop, body_arguments(loop, &parameters));
    for (size_t i = 0; i < tape->kept.count; i++) {
        const Node *old = tape->kept.items[i];
        Entry *entry = entry_of(reverse, old);
        const Node *row = entry->is_undone ? entry->overwritten : value_of(reverse, old);
        const Node *column = start_column(graph, tape->count, row->type);
        PUSH(reverse->arena, &initial, column);
        PUSH(reverse->arena, &results,
             BUILD(graph, OP_PUT, build_parameter(graph, column->type), row, parameters.items[0]));
    }
    for (size_t i = 0; i < tape->kept.count; i++)
        entry_of(reverse, tape->kept.items[i])->is_undone = false;
    Region *body = graph_close_region(graph, results.items, results.count);
    tape->owner = build_loop(graph, OP_FOR, tape->count, body, initial.items, initial.count);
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
    const Node *count = counted ? build_get(graph, counted, node_result_count(old))
                                : value_of(reverse, old->operands[0]);
    tape->count = counted || facts_hold(count->facts, FACT_NONNEGATIVE)
                      ? count
                      : FORMULA(graph, "n: maximum(n, 0)", count);
    bool was_replay = reverse->is_replay;
    reverse->is_replay |= counted != NULL;
    write_tape(reverse, old, tape);
    reverse->is_replay = was_replay;
    return tape->owner;
}

/* Maps each kept node to its row of the tape. */
static void read_tape(Reverse *reverse, const Node *loop, const Nodes *columns, const Node *i) {
    const Tape *tape = entry_of(reverse, loop)->tape;
    if (loop->op == OP_FOR)
        reverse->rewrite.map[loop->regions[0]->parameters.items[0]->id] = i;
    for (size_t k = 0; k < tape->kept.count; k++) {
        const Node *old = tape->kept.items[k];
        reverse->rewrite.map[old->id] = BUILD(reverse->graph, OP_TAKE, columns->items[k], i);
        if (reads_carried_element(old, loop->regions[0]))
            entry_of(reverse, old)->from_tape = value_of(reverse, old);
    }
}

static const Node *undo_puts(Reverse *reverse, const Node *loop, size_t index, const Node *array) {
    for (const Node *step = region_result(loop->regions[0], index); is_reversible(step);
         step = step->operands[0])
        array = step->op == OP_PUT ? build_at(reverse, (Node){.op = OP_PUT}, step,
                                              NODES(array, value_of(reverse, step)))
                                   : build_with(reverse->graph, OP_TRANSPOSE,
                                                inverse_permutation(step), NODES(array));
    return array;
}

/* Rebuilds iteration `i`. `carried` starts with the arrays to undo, as that iteration left them,
 * and they are pushed to `results` as it found them. */
static void replay_iteration(Reverse *reverse, const Node *loop, const Node *i,
                             const Node *const *carried, Nodes *results) {
    const Tape *tape = entry_of(reverse, loop)->tape;
    Nodes arguments = {0};
    PUSH(reverse->arena, &arguments, i);
    for (size_t k = 0; k < node_result_count(loop); k++) {
        if (tape->is_undone[k])
            PUSH(reverse->arena, results, undo_puts(reverse, loop, k, *carried++));
        PUSH(reverse->arena, &arguments,
             tape->is_undone[k] ? results->items[results->count - 1]
                                : value_of(reverse, loop_parameter(loop, k)));
    }
    rewrite_nodes(&reverse->rewrite, loop->regions[0], body_arguments(loop, &arguments));
    for (size_t k = 0; k < tape->kept.count; k++)
        entry_of(reverse, tape->kept.items[k])->from_tape = NULL;
}

/* The backward loop carries the arrays to undo, then a cotangent for each of `sources`: the active
 * parameters of the old body, and the nodes that it captures. */
static Region *backward_body(Reverse *reverse, const Node *loop, const Nodes *initial,
                             const Nodes *sources) {
    Graph *graph = reverse->graph;
    const Tape *tape = entry_of(reverse, loop)->tape;
    Nodes columns = {0}, results = {0};
    for (size_t k = 0; k < tape->kept.count; k++)
        PUSH(reverse->arena, &columns, build_get(graph, tape->owner, node_result_count(loop) + k));
    Nodes parameters = open_body(reverse, initial);
    const Node *i = FORMULA(graph, "n, k: n - 1 - k", tape->count, parameters.items[0]);
    read_tape(reverse, loop, &columns, i);
    replay_iteration(reverse, loop, i, parameters.items + 1, &results);

    const Node *const *carried = parameters.items + 1 + results.count;
    size_t next = 0;
    for (size_t k = 0; k < node_result_count(loop); k++)
        if (is_active(reverse, loop_parameter(loop, k)))
            contribute(reverse, region_result(loop->regions[0], k),
                       cotangent_of(carried[next++], true));
    for (; next < sources->count; next++)
        contribute(reverse, sources->items[next], cotangent_of(carried[next], true));
    pull_region(reverse, loop->regions[0]);
    for (size_t k = 0; k < sources->count; k++)
        PUSH(reverse->arena, &results,
             cotangent_build(graph, take_cotangent(entry_of(reverse, sources->items[k])),
                             carried[k]->type));
    return graph_close_region(graph, results.items, results.count);
}

static void carry_cotangent(Reverse *reverse, const Node *source, Entry *holder, Nodes *sources,
                            Nodes *initial) {
    PUSH(reverse->arena, sources, source);
    PUSH(reverse->arena, initial,
         cotangent_build(reverse->graph, take_cotangent(holder), type_of(reverse, source)));
}

void pull_loop(Reverse *reverse, const Node *old) {
    Graph *graph = reverse->graph;
    Entry *entry = entry_of(reverse, old);
    Nodes initial = {0}, sources = {0}, targets = {0};
    for (size_t k = 0; k < node_result_count(old); k++)
        if (entry->tape->is_undone[k])
            PUSH(reverse->arena, &initial, build_get(graph, entry->tape->owner, k));
    size_t undone_count = initial.count;
    for (size_t k = 0; k < node_result_count(old); k++) {
        if (!is_active(reverse, loop_parameter(old, k)))
            continue;
        carry_cotangent(reverse, loop_parameter(old, k), &entry->results[k], &sources, &initial);
        PUSH(reverse->arena, &targets, old->operands[k + 1]);
    }
    Nodes captured = captured_nodes(reverse, old);
    for (size_t k = 0; k < captured.count; k++) {
        const Node *node = captured.items[k];
        carry_cotangent(reverse, node, entry_of(reverse, node), &sources, &initial);
        PUSH(reverse->arena, &targets, node);
    }

    bool was_replay = reverse->is_replay;
    reverse->is_replay = true;
    reverse->loop_depth++;
    Region *body = backward_body(reverse, old, &initial, &sources);
    reverse->loop_depth--;
    reverse->is_replay = was_replay;

    const Node *owner =
        build_loop(graph, OP_FOR, entry->tape->count, body, initial.items, initial.count);
    for (size_t k = 0; k < targets.count; k++)
        contribute(reverse, targets.items[k],
                   cotangent_of(build_get(graph, owner, undone_count + k), true));
}
