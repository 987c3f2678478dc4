/* From a fused, expanded graph to machine code. This folder alone sees LLVM. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "ir/graph.h"
#include "support/text.h"

typedef struct Code Code;

/* Compiles for this machine. The code borrows the graph, and is unloaded with the arena. */
Code *code_load(Arena *arena, const Graph *graph);

/* Like graph_evaluate. Threads may run one code at once. */
void code_run(Arena *arena, const Code *code, const Tensor *inputs,
              const suffice_run_options *options, Tensor *outputs);

void code_write_llvm(Text *text, const Graph *graph);
void code_write_assembly(Text *text, const Graph *graph);

#endif
