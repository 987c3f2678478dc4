/* The names of loaded functions, for gdb and perf, when SUFFICE_SYMBOLS asks for them. */
#ifndef CODEGEN_SYMBOLS_H
#define CODEGEN_SYMBOLS_H

#include <llvm-c/LLJIT.h>

#include "codegen/target.h"

bool symbols_wanted(void);
/* For a JIT that tells gdb of each object. The JIT takes it over. */
LLVMOrcLLJITBuilderRef symbols_jit_builder(void);
/* Adds to perf's map the functions of a loaded object, whose exported names have this prefix. */
void symbols_tell_perf(LLVMOrcLLJITRef orc, Image object, const char *prefix);

#endif
