/* Pulls cotangents back through a loop: a second loop runs the iterations backwards, each rebuilt
 * from its row of the tape. */
#include "ir/formula.h"
#include "passes/gradient/tape.h"

/* Maps each kept node to its row of the tape. */
static void read_tape(Reverse *reverse, const Node *loop, const Nodes *columns, const Node *i) {
    const Tape *tape = entry_of(reverse, loop)->tape;
    if (loop->op == OP_FOR)
        reverse->rewrite.map[loop->regions[0]->parameters.items[0]->id] = i;
    for (size_t k = 0; k < tape->kept.count; k++) {
        const Node *old = tape->kept.items[k];
        reverse->rewrite.map[old->id] = BUILD(reverse->graph, OP_TAKE, columns->items[k], i);
        if (k >= tape->first_read) {
            entry_of(reverse, old)->from_tape = value_of(reverse, old);
            entry_of(reverse, old)->taped_body = loop->regions[0];
        }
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
    for (size_t k = tape->first_read; k < tape->kept.count; k++)
        entry_of(reverse, tape->kept.items[k])->from_tape = NULL;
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
