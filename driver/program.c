#include "driver/program.h"

#include <stdlib.h>
#include <string.h>

#include "driver/debug/folder.h"
#include "ir/evaluate.h"
#include "ir/inputs.h"
#include "ir/rewrite.h"
#include "ir/verify.h"
#include "passes/pipeline.h"

enum { FEW_NODES = 32 };

struct Program {
    const Graph *graph;
    const Code *code; /* NULL when the evaluator runs the graph */
};

/* A few operations on constants take far less time than starting LLVM. */
static bool is_trivial(const Graph *graph) {
    if (graph->inputs.count > 0 || graph->node_count > FEW_NODES)
        return false;
    for (size_t i = 0; i < graph->root->nodes.count; i++)
        if (graph->root->nodes.items[i]->regions[0])
            return false;
    return !graph_is_fused(graph);
}

Program *program_compile(Arena *arena, const Graph *graph, const char *const *gradients,
                         size_t gradient_count) {
    return program_compile_scheduled(arena, graph, gradients, gradient_count, NULL, NULL);
}

Program *program_compile_scheduled(Arena *arena, const Graph *graph, const char *const *gradients,
                                   size_t gradient_count, RewriteRule schedule, void *state) {
    /* "fused" evaluates the final graph, and any other word but "0" the one before fusion. */
    const char *setting = getenv("SUFFICE_EVALUATE");
    bool evaluates = setting && *setting && strcmp(setting, "0") != 0;
    Stage last = evaluates && strcmp(setting, "fused") != 0 ? STAGE_LOWER : STAGE_FUSED;

    Program *program = NEW(arena, Program);
    program->graph = graph;
    if (graph_is_fused(graph) && gradient_count == 0) {
        evaluates = true;
    } else {
        Pipeline pipeline = {.arena = arena,
                             .gradients = gradients,
                             .gradient_count = gradient_count,
                             .avoids_tables = code_avoids_tables()};
        dump_folder_attach(&pipeline, graph);
        program->graph = pipeline_run(&pipeline, graph, STAGE_PREPARE, last);
    }
    if (schedule || program->graph == graph)
        program->graph =
            graph_rewrite(arena, program->graph, schedule ? schedule : rewrite_copy, state);
    if (!evaluates && !is_trivial(program->graph))
        program->code = code_load(arena, program->graph);
    return program;
}

const Graph *program_graph(const Program *program) { return program->graph; }

const Code *program_code(const Program *program) { return program->code; }

void program_run_unchecked(Arena *arena, const Program *program, const Tensor *inputs,
                           const suffice_run_options *options, Tensor *outputs) {
    if (program->code)
        code_run(arena, program->code, inputs, options, outputs);
    else
        graph_evaluate(arena, program->graph, inputs, options, outputs);
}

void program_run(Arena *arena, const Program *program, const Tensor *inputs,
                 const suffice_run_options *options, Tensor *outputs) {
    if (!inputs_fit(program->graph, inputs))
        inputs_require(arena, program->graph, inputs);
    program_run_unchecked(arena, program, inputs, options, outputs);
}
