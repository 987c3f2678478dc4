/* A variable that is standard only once it is shifted or scaled. Its coordinate is slope * (v -
 * loc), and without one the slope is 1 and the location 0. */
#include <math.h>

#include "driver/conditional/query.h"
#include "ir/evaluate.h"
#include "ir/inputs.h"
#include "ir/verify.h"

static bool is_extent_of_input(const Graph *graph, const Node *size) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        for (int axis = 0; axis < node_rank(graph->inputs.items[i]); axis++)
            if (node_extent(graph->inputs.items[i], axis) == size)
                return true;
    return false;
}

const Graph *coordinate_graph(Arena *arena, const Plan *plan, const Node *coordinate) {
    Graph *graph = graph_create(arena);
    Copy copy = copy_start(arena, graph);
    graph_add_output(graph, OUTPUT_RESULT, NULL, copy_node(&copy, coordinate));
    graph_finish(graph);
    for (size_t i = 0; i < graph->root->nodes.count; i++) {
        const Node *node = graph->root->nodes.items[i];
        if ((node->op == OP_SIZE && !is_extent_of_input(graph, node)) ||
            (node->op == OP_INPUT && graph_input_named(plan->separation.rows, node->text) >= 0))
            return NULL;
    }
    return graph;
}

const double *coordinate_at_point(const Query *query) {
    const Graph *graph = query->variable->coordinate;
    if (!graph)
        return arena_copy(query->arena, query->point.data, (size_t)query->size, sizeof(double));
    const Graph *evaluate = query->model->plan->separation.evaluate;
    Tensor *inputs = NEW_ARRAY(query->arena, Tensor, graph->inputs.count), output;
    for (size_t i = 0; i < graph->inputs.count; i++)
        inputs[i] = *query_input(
            query,
            evaluate->inputs.items[graph_input_named(evaluate, graph->inputs.items[i]->text)]);
    inputs_require(query->arena, graph, inputs);
    graph_evaluate(query->arena, graph, inputs, &query->request.options, &output);
    return output.data;
}

/* The slope is read as far out as it can be, where the shift is lost in rounding. */
void coordinate_start(Query *query) {
    const Node *coordinate = query->variable->dependence.coordinate;
    if (!coordinate)
        return;
    if (!query->variable->coordinate)
        query_refuse(query, coordinate, "is shifted or scaled by a function of the rows");
    static const double POINTS[] = {0, 1, 0x1p200, 0x1p1000};
    const double *at[COUNT_OF(POINTS)];
    for (size_t k = 0; k < COUNT_OF(POINTS); k++) {
        query_fill(query, POINTS[k]);
        at[k] = coordinate_at_point(query);
    }
    double *slopes = NEW_ARRAY(query->arena, double, 2 * (size_t)query->size);
    double *locs = slopes + query->size;
    for (int64_t i = 0; i < query->size; i++) {
        for (size_t k = 1; k < COUNT_OF(POINTS) && isfinite(at[k][i]); k++)
            slopes[i] = (at[k][i] - at[0][i]) / POINTS[k];
        locs[i] = 0 - (at[0][i] / slopes[i]);
        if (!isfinite(locs[i]) || !isnormal(slopes[i]))
            query_refuse(query, coordinate, "has no finite density at these values of the others");
        /* Its support is found at coordinates near 0 and 1, which must stay apart. */
        if (fabs(at[0][i]) > 0x1p48)
            query_refuse(query, coordinate, "is shifted too far to be found accurately");
    }
    query->slopes = slopes;
    query->locs = locs;
}
