/* From a fused, expanded graph to machine code. This folder alone sees LLVM. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "ir/graph.h"
#include "support/text.h"

typedef struct Code Code;

/* The contents of an object file, or of a listing. */
typedef struct {
    const char *bytes;
    size_t length;
} Image;

/* Compiles for this machine. The code borrows the graph, and is unloaded with the arena. */
Code *code_load(Arena *arena, const Graph *graph);

/* Like graph_evaluate. Threads may run one code at once. */
void code_run(Arena *arena, const Code *code, const Tensor *inputs,
              const suffice_run_options *options, Tensor *outputs);

/* For code that prints nothing and whose outputs are scalars, with their memory already set. False
 * stands for any failure. */
bool code_try(const Code *code, const Tensor *inputs, const suffice_run_options *options,
              Tensor *outputs);

/* These two also time the outermost loops, branches, kernels and matrix products. Each adds its
 * time to `seconds`, at its node's id. */
Code *code_load_profiled(Arena *arena, const Graph *graph);
void code_run_profiled(Arena *arena, const Code *code, const Tensor *inputs,
                       const suffice_run_options *options, Tensor *outputs, double *seconds);

/* Removes every entry of the cache on disk. */
void code_clear_cache(Arena *arena);
/* Where that cache is, or NULL if it is off. */
const char *code_cache_folder(Arena *arena);

void code_write_llvm(Text *text, const Graph *graph);
void code_write_assembly(Text *text, const Graph *graph);

#endif
