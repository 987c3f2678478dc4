/* What a dump can reach. Machine code trusts the offsets that the passes make, and the evaluator
 * checks them, so running the fused graph there shows any access outside a buffer. */
#include <string.h>

#include "fuzz.h"
#include "ir/dump.h"
#include "ir/evaluate.h"
#include "ir/verify.h"
#include "passes/pipeline.h"

/* A size's name gives its value. */
static Tensor input_for(Arena *arena, const Node *input) {
    static const int64_t SIZES[] = {2, 1, 5, 0, 3, 19};
    int64_t shape[MAX_RANK];
    for (int axis = 0; axis < node_rank(input); axis++) {
        const Node *extent = node_extent(input, axis);
        shape[axis] = extent->op == OP_CONST
                          ? extent->number
                          : SIZES[(unsigned char)extent->text[0] % COUNT_OF(SIZES)];
    }
    Tensor tensor = sample_tensor(arena, input->type.dtype, node_rank(input), shape);
    int64_t stride = (int64_t)suffice_dtype_size(tensor.dtype);
    for (int axis = 0; (input->number & INPUT_COLUMN_MAJOR) && axis < tensor.rank; axis++) {
        tensor.strides[axis] = stride;
        stride *= tensor.shape[axis];
    }
    return tensor;
}

static void run(Arena *arena, const Graph *graph) {
    Tensor *inputs = NEW_ARRAY(arena, Tensor, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        inputs[i] = input_for(arena, graph->inputs.items[i]);
    int polls;
    suffice_run_options options = brief_run(&polls);
    graph_evaluate(arena, graph, inputs, &options, NEW_ARRAY(arena, Tensor, graph->outputs.count));
}

/* A dump that comes fused only ever runs on the evaluator, whose refusal is then no finding. */
static void run_untrusted(const Graph *graph) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        suffice_error_free(guard.error);
        return;
    }
    run(guard_arena(&guard), graph);
    guard_leave(&guard);
}

void fuzz(Arena *arena, Bytes input) {
    Source source = {"input", arena_substring(arena, input.start, input.length)};
    const Graph *graph = dump_read(arena, &source);
    if (graph_is_fused(graph)) {
        run_untrusted(graph);
        return;
    }
    const char *by = graph->inputs.count ? graph->inputs.items[0]->text : NULL;
    Pipeline pipeline = {
        .arena = arena, .gradients = &by, .gradient_count = by && strstr(source.text, "#grad")};
    run(arena, pipeline_run(&pipeline, graph, STAGE_PREPARE, STAGE_FUSED));
}
