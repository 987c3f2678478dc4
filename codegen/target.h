/* The machines that code is made for, and turning a module into their code. */
#ifndef CODEGEN_TARGET_H
#define CODEGEN_TARGET_H

#include <stdbool.h>

#include "codegen/codegen.h"
#include "codegen/llvm.h"

typedef enum { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64, ARCHITECTURE_OTHER } Architecture;

typedef struct {
    const char *triple, *cpu, *features;
    Architecture architecture;
    int vector_bits; /* 512 means AVX-512 F, DQ, BW and VL */
    bool has_fma;
} Target;

/* This machine, or the narrower one that SUFFICE_CPU names. */
Target target_host(void);

/* Prepares a module for the target's code generator, and checks it in builds that assert. */
void target_prepare(Arena *arena, const Target *target, LLVMModuleRef module, const char *passes);
/* An object file or assembly, in the arena. */
Image target_emit(Arena *arena, const Target *target, LLVMModuleRef module,
                  LLVMCodeGenFileType kind);

static inline bool target_has_avx512(const Target *target) { return target->vector_bits == 512; }

#endif
