/* A graph taken through the remaining passes to code that runs. Its arena owns it. */
#ifndef DRIVER_PROGRAM_H
#define DRIVER_PROGRAM_H

#include "codegen/codegen.h"
#include "ir/rewrite.h"

typedef struct Program Program;

/* Compiles a graph from any stage. One that is fused already is not trusted to stay inside its
 * buffers, and so runs on the evaluator. Gradients of its first output by the named inputs
 * become further outputs. The sources behind the graph's positions must outlive the program. */
Program *program_compile(Arena *arena, const Graph *graph, const char *const *gradients,
                         size_t gradient_count);

/* The same, with a rule that may change the schedules of the fused graph's kernels. */
Program *program_compile_scheduled(Arena *arena, const Graph *graph, const char *const *gradients,
                                   size_t gradient_count, RewriteRule schedule, void *state);

/* The final graph, for its inputs and outputs. */
const Graph *program_graph(const Program *program);
/* NULL when the evaluator runs it. */
const Code *program_code(const Program *program);

/* Fails unless the inputs fit their types. Threads may run one program at once. */
void program_run(Arena *arena, const Program *program, const Tensor *inputs,
                 const suffice_run_options *options, Tensor *outputs);

/* The same, for inputs that are known to fit. */
void program_run_unchecked(Arena *arena, const Program *program, const Tensor *inputs,
                           const suffice_run_options *options, Tensor *outputs);

#endif
