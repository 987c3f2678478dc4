/* The keys of compiled code. */
#ifndef CODEGEN_CACHE_H
#define CODEGEN_CACHE_H

#include "codegen/jit.h"
#include "ir/graph.h"

/* Covers all that the code depends on: the graph, the target, and the builds of LLVM and Suffice.
 */
CodeKey code_key(Arena *arena, const Graph *graph, const Target *target);

#endif
