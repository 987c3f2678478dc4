/* Adds reverse-mode gradients of the first output. The work is done in gradient/. */
#include "passes/gradient.h"

#include <string.h>

#include "ir/types.h"
#include "passes/gradient/reverse.h"
#include "support/text.h"

static const Node *find_input(Arena *arena, const Graph *graph, const char *name) {
    Text known = {.arena = arena};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        if (strcmp(input->text, name) != 0) {
            text_printf(&known, "%s%s", i ? ", " : "", input->text);
            continue;
        }
        if (!node_is_float(input))
            fail(SUFFICE_ERROR_TYPE, input->position,
                 "cannot differentiate by '%s', which is %s and not a float", name,
                 type_name(arena, input->type));
        return input;
    }
    fail(SUFFICE_ERROR_NAME, NOWHERE, "cannot differentiate by '%s': the inputs are %s", name,
         known.length ? text_string(&known) : "none");
}

/* The vector-Jacobian product. Each output from `first` to `first + count` gets a new input of its
 * type, the seed; with no seeds, the one output is a scalar and its seed is 1. Each of the
 * context's gradients gets a new output: the derivative of the sum of outputs times seeds. */
static const Graph *differentiate(const PassContext *context, const Graph *old, size_t first,
                                  size_t count, bool has_seeds) {
    Arena *arena = context->scratch;
    Graph *graph = graph_create(context->arena);
    Reverse reverse = {
        .arena = arena, .graph = graph, .entries = NEW_ARRAY(arena, Entry, old->node_count)};
    reverse.rewrite = rewrite_start(arena, old, graph, record_node, &reverse);
    Nodes inputs = {0};
    for (size_t i = 0; i < context->gradient_count; i++) {
        PUSH(arena, &inputs, find_input(arena, old, context->gradients[i]));
        entry_of(&reverse, inputs.items[i])->is_active = true;
    }
    find_active(&reverse, old->root);
    rewrite_nodes(&reverse.rewrite, old->root, NULL);
    rewrite_outputs(&reverse.rewrite);

    for (size_t i = first; i < first + count; i++) {
        const Node *output = old->outputs.items[i].node;
        Cotangent seed = {.coefficient = 1};
        if (has_seeds)
            seed = cotangent_of(build_input(graph, arena_printf(arena, "seed.%zu", i),
                                            type_of(&reverse, output), 0),
                                false);
        contribute(&reverse, output, seed);
    }
    pull_region(&reverse, old->root);
    for (size_t i = 0; i < inputs.count; i++) {
        const Node *input = inputs.items[i];
        graph_add_output(
            graph, OUTPUT_GRADIENT, input->text,
            cotangent_build(graph, entry_of(&reverse, input)->cotangent, type_of(&reverse, input)));
    }
    graph_finish(graph);

    const Graph *pruned = pass_prune(context, graph);
    if (pruned != graph)
        graph_destroy(graph);
    return pruned;
}

const Graph *pass_gradient(const PassContext *context, const Graph *graph) {
    if (context->gradient_count == 0)
        return graph;
    if (graph->outputs.count == 0 || graph->outputs.items[0].kind != OUTPUT_RESULT)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "a gradient needs a result, and the function has none");
    const Node *result = graph->outputs.items[0].node;
    if (!node_is_scalar(result) || !node_is_float(result))
        fail(SUFFICE_ERROR_TYPE, result->position,
             "a gradient needs the first result to be a float scalar, and it is %s",
             type_name(context->scratch, result->type));
    return differentiate(context, graph, 0, 1, false);
}

const Graph *graph_hessian_product(const PassContext *context, const Graph *graph) {
    const Graph *once = pass_gradient(context, graph);
    const Graph *twice =
        differentiate(context, once, graph->outputs.count, context->gradient_count, true);
    if (once != graph)
        graph_destroy((Graph *)once);
    return twice;
}
