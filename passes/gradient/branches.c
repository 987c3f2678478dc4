/* Differentiates branches.
 *
 * The usual one guards a whole likelihood, and has one active scalar result. Its derivatives by
 * what it captures are worked out inside it and returned beside that result, so that value and
 * gradient share their loops. Any other is run again, inside a branch that pulls it back. */
#include "passes/gradient/reverse.h"

/* The position of the one active result, or -1 if the branch is not of the usual kind. In a loop,
 * returning a derivative by a whole array could cost more than the iteration does. */
static int sole_result(const Reverse *reverse, const Node *old) {
    int found = -1;
    for (size_t i = 0; i < node_result_count(old); i++) {
        if (!entry_of(reverse, old)->results[i].is_active)
            continue;
        if (found >= 0 || !node_is_scalar(region_result(old->regions[0], i)))
            return -1;
        found = (int)i;
    }
    return reverse->loop_depth == 0 ? found : -1;
}

/* Records one side and pulls `seeds` back through it. The new region's results are its own, if
 * `keeps_results`, and then the cotangents of the captured nodes, which start as `initial`. */
static Region *differentiate_side(Reverse *reverse, const Region *side, const Nodes *captured,
                                  const Cotangent *initial, const Cotangent *seeds,
                                  bool keeps_results) {
    Graph *graph = reverse->graph;
    graph_open_region(graph);
    rewrite_nodes(&reverse->rewrite, side, NULL);
    Nodes results = {0};
    for (size_t i = 0; i < captured->count; i++)
        entry_of(reverse, captured->items[i])->cotangent = initial[i];
    for (size_t i = 0; i < side->results.count; i++) {
        if (keeps_results)
            PUSH(reverse->arena, &results, value_of(reverse, side->results.items[i]));
        contribute(reverse, side->results.items[i], seeds[i]);
    }
    pull_region(reverse, side);
    for (size_t i = 0; i < captured->count; i++)
        PUSH(reverse->arena, &results,
             cotangent_build(graph, take_cotangent(entry_of(reverse, captured->items[i])),
                             type_of(reverse, captured->items[i])));
    return graph_close_region(graph, results.items, results.count);
}

static const Node *differentiate(Reverse *reverse, const Node *old, const Nodes *captured,
                                 const Cotangent *initial, const Cotangent *seeds,
                                 bool keeps_results) {
    Region *sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sides[i] =
            differentiate_side(reverse, old->regions[i], captured, initial, seeds, keeps_results);
    return build_if(reverse->graph, value_of(reverse, old->operands[0]), sides[0], sides[1]);
}

static Cotangent *take_cotangents(Reverse *reverse, const Nodes *nodes) {
    Cotangent *taken = NEW_ARRAY(reverse->arena, Cotangent, nodes->count);
    for (size_t i = 0; i < nodes->count; i++)
        taken[i] = take_cotangent(entry_of(reverse, nodes->items[i]));
    return taken;
}

const Node *record_branch(Reverse *reverse, const Node *old) {
    int sole = sole_result(reverse, old);
    if (sole < 0)
        return record_plainly(reverse, old);
    Nodes captured = captured_nodes(reverse, old);
    const Cotangent *outer = take_cotangents(reverse, &captured);
    Cotangent *seeds = NEW_ARRAY(reverse->arena, Cotangent, node_result_count(old));
    seeds[sole].coefficient = 1;
    const Node *owner = differentiate(
        reverse, old, &captured, NEW_ARRAY(reverse->arena, Cotangent, captured.count), seeds, true);
    for (size_t i = 0; i < captured.count; i++)
        entry_of(reverse, captured.items[i])->cotangent = outer[i];
    return owner;
}

static void apply_recorded_derivatives(Reverse *reverse, const Node *old, const Nodes *captured,
                                       int sole) {
    Graph *graph = reverse->graph;
    Cotangent outer = take_cotangent(&entry_of(reverse, old)->results[sole]);
    Type type = region_result(old->regions[0], (size_t)sole)->type;
    for (size_t i = 0; i < captured->count; i++) {
        const Node *inner = build_get(graph, value_of(reverse, old), node_result_count(old) + i);
        Cotangent product = outer;
        if (inner->type.dtype != type.dtype)
            product = cotangent_of(
                build_astype(graph, cotangent_build(graph, outer, type), inner->type.dtype), true);
        if (product.values)
            product = cotangent_times(graph, product, inner);
        else
            product.values = inner;
        product.has_holes = true;
        contribute(reverse, captured->items[i], product);
    }
}

void pull_branch(Reverse *reverse, const Node *old) {
    Nodes captured = captured_nodes(reverse, old);
    int sole = sole_result(reverse, old);
    if (sole >= 0) {
        apply_recorded_derivatives(reverse, old, &captured, sole);
        return;
    }
    Cotangent *seeds = NEW_ARRAY(reverse->arena, Cotangent, node_result_count(old));
    for (size_t i = 0; i < node_result_count(old); i++)
        seeds[i] = take_cotangent(&entry_of(reverse, old)->results[i]);
    bool was_replay = reverse->is_replay;
    reverse->is_replay = true;
    const Node *owner =
        differentiate(reverse, old, &captured, take_cotangents(reverse, &captured), seeds, false);
    reverse->is_replay = was_replay;
    for (size_t i = 0; i < captured.count; i++)
        entry_of(reverse, captured.items[i])->cotangent =
            cotangent_of(build_get(reverse->graph, owner, i), true);
}
