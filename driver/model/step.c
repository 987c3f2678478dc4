#include "driver/model/step.h"

#include "ir/evaluate.h"
#include "ir/inputs.h"
#include "ir/rewrite.h"
#include "ir/verify.h"
#include "passes/separate/copy.h"
#include "passes/separate/separate.h"

enum {
    SMALL_JOB =
        1024,      /* elements of rows that the evaluator takes a fraction of a millisecond for */
    CREDIT = 1024, /* elements of statistics, for which it takes about as long as compiling */
    LEAST_WORK = 32,
};

Tensor tensor_like(const Node *node) {
    Tensor tensor = {.dtype = node->type.dtype, .rank = node_rank(node)};
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] =
            node_extent(node, axis)->op == OP_CONST ? node_extent(node, axis)->number : -1;
    return tensor;
}

Graph *graph_with_outputs(Arena *arena, const Graph *graph, size_t count, bool computed_only) {
    Graph fewer = *graph;
    fewer.outputs.items = NEW_ARRAY(arena, Output, count);
    fewer.outputs.count = 0;
    for (size_t i = 0; i < count; i++)
        if (!computed_only || graph->outputs.items[i].node->op != OP_INPUT)
            fewer.outputs.items[fewer.outputs.count++] = graph->outputs.items[i];
    return graph_rewrite(arena, &fewer, rewrite_copy, NULL);
}

void step_start(Arena *arena, Step *step, const Graph *graph, bool reads_rows) {
    step->graph = graph;
    step->reads_rows = reads_rows;
    if (!graph)
        return;
    step->arena = arena_create(arena);
    step->lock = lock_create(step->arena);
    atomic_init(&step->program, NULL);
    atomic_init(&step->credit, CREDIT);
}

static bool counts_rows(Arena *arena, const Node *count) {
    Nodes cone = cone_of(arena, count, NULL, NULL);
    for (size_t i = 0; i < cone.count; i++)
        if (cone.items[i]->op == OP_SIZE && !is_size_of_statistics(cone.items[i]))
            return true;
    return count->op == OP_CONST && count->number > SMALL_JOB;
}

static const Node *restrict_schedule(Rewrite *rewrite, const Node *old) {
    if (old->op != OP_KERNEL)
        return rewrite_copy(rewrite, old);
    const Schedules *schedules = rewrite->state;
    Node kernel = *old;
    kernel.number &= counts_rows(rewrite->to->arena, old->operands[0]) ? schedules->over_rows
                                                                       : schedules->over_cells;
    return rewrite_copy(rewrite, &kernel);
}

const Program *compile_with(Arena *arena, const Graph *graph, const char *const *gradients,
                            size_t gradient_count, Schedules schedules) {
    return program_compile_scheduled(arena, graph, gradients, gradient_count, restrict_schedule,
                                     &schedules);
}

static const Program *compiled(Arena *scratch, Step *step) {
    Arena *holder = lock_hold(scratch, step->lock);
    if (!step->program) {
        Arena *arena = arena_create(holder);
        const Graph *graph =
            graph_with_outputs(holder, step->graph, step->graph->outputs.count, true);
        const Program *program =
            compile_with(arena, graph, NULL, 0, (Schedules){SCHEDULE_VECTOR, 0});
        arena_move(arena, step->arena);
        step->program = program;
    }
    arena_destroy(holder);
    return step->program;
}

/* The evaluator rounds sums and functions of rows in its own way, so the choice for those must not
 * depend on what ran before. Statistics are merged to the same bits either way. */
static bool is_for_evaluator(Step *step, int64_t work) {
    if (step->reads_rows)
        return work <= SMALL_JOB;
    if (step->graph->node_count > work / 2 && work > CREDIT)
        return true; /* its time is in its length, not its loops */
    work = work < LEAST_WORK ? LEAST_WORK : work;
    return !step->program && work <= CREDIT && atomic_fetch_sub(&step->credit, work) >= work;
}

Tensor *step_run(Arena *arena, Step *step, int64_t work, const Tensor *inputs, size_t input_count) {
    const Graph *graph = step->graph;
    if (input_count != graph->inputs.count)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the statistics do not fit their own programs");
    size_t count = graph->outputs.count, computed = 0;
    for (size_t i = 0; i < count; i++)
        computed += graph->outputs.items[i].node->op != OP_INPUT;
    Tensor *outputs = NEW_ARRAY(arena, Tensor, count);
    const suffice_run_options alone = {.threads = 1};
    const Program *program = step->program;
    if (computed && is_for_evaluator(step, work)) {
        inputs_require(arena, graph, inputs);
        graph_evaluate(arena, graph, inputs, &alone, outputs);
        return outputs;
    }
    if (computed)
        program_run(arena, program ? program : compiled(arena, step), inputs, &alone, outputs);
    for (size_t i = count; i-- > 0;) {
        const Node *node = graph->outputs.items[i].node;
        outputs[i] = node->op == OP_INPUT ? inputs[graph_input_named(graph, node->text)]
                                          : outputs[--computed];
    }
    return outputs;
}
