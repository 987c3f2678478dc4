#include "codegen/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

const char *llvm_take_message(Arena *arena, char *message) {
    arena_defer(arena, (void (*)(void *))LLVMDisposeMessage, message);
    return message;
}

const char *llvm_error_text(Arena *arena, LLVMErrorRef error) {
    if (!error)
        return NULL;
    char *message = LLVMGetErrorMessage(error);
    arena_defer(arena, (void (*)(void *))LLVMDisposeErrorMessage, message);
    return message;
}

/* The levels of x86-64 that SUFFICE_CPU names, narrowest first. */
static const struct {
    const char *name, *cpu;
    int vector_bits;
} LEVELS[] = {{"sse2", "x86-64", 128}, {"avx2", "x86-64-v3", 256}, {"avx512", "x86-64-v4", 512}};

static Target host;

static bool has_feature(const char *features, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(features, name); at; at = strstr(at + 1, name))
        if (at > features && at[-1] == '+' && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

static Architecture architecture_of(const char *triple) {
    if (strncmp(triple, "x86_64", strlen("x86_64")) == 0)
        return ARCHITECTURE_X86_64;
    bool arm = strncmp(triple, "aarch64", strlen("aarch64")) == 0 ||
               strncmp(triple, "arm64", strlen("arm64")) == 0;
    return arm ? ARCHITECTURE_AARCH64 : ARCHITECTURE_OTHER;
}

static void detect_host(void) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    host = (Target){.triple = LLVM_HOST_TRIPLE,
                    .cpu = LLVMGetHostCPUName(),
                    .features = LLVMGetHostCPUFeatures(),
                    .architecture = architecture_of(LLVM_HOST_TRIPLE),
                    .vector_bits = 128};
    host.has_fma = host.architecture == ARCHITECTURE_AARCH64 || has_feature(host.features, "fma");
    if (has_feature(host.features, "avx2") && host.has_fma)
        host.vector_bits = 256;
    if (has_feature(host.features, "avx512dq") && has_feature(host.features, "avx512bw") &&
        has_feature(host.features, "avx512vl"))
        host.vector_bits = 512;
}

Target target_host(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect_host);
    const char *wanted = getenv("SUFFICE_CPU");
    if (!wanted || !*wanted || host.architecture != ARCHITECTURE_X86_64)
        return host;
    for (size_t i = 0; i < COUNT_OF(LEVELS); i++) {
        if (strcmp(wanted, LEVELS[i].name) != 0)
            continue;
        int bits = LEVELS[i].vector_bits;
        return bits >= host.vector_bits
                   ? host
                   : (Target){host.triple, LEVELS[i].cpu, "", host.architecture, bits, bits > 128};
    }
    fail(SUFFICE_ERROR_VALUE, NOWHERE, "SUFFICE_CPU is '%s', not avx512, avx2 or sse2", wanted);
}

static LLVMTargetMachineRef create_machine(Arena *arena, const Target *target) {
    LLVMTargetRef backend = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &backend, &message))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "unknown target '%s': %s", target->triple,
             llvm_take_message(arena, message));
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(backend, target->triple, target->cpu, target->features,
                                LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    arena_defer(arena, (void (*)(void *))LLVMDisposeTargetMachine, machine);
    return machine;
}

void target_prepare(Arena *arena, const Target *target, LLVMModuleRef module, const char *passes) {
    LLVMTargetMachineRef machine = create_machine(arena, target);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(module, target->triple);

    /* A bad module would end the process in the code generator. */
    char *message = NULL;
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    const char *complaint = llvm_take_message(arena, message);
    if (!broken) {
        LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
        LLVMErrorRef error = LLVMRunPasses(module, passes, NULL, options);
        LLVMDisposePassBuilderOptions(options);
        complaint = llvm_error_text(arena, error);
    }
    if (broken || complaint)
        fail(SUFFICE_ERROR_INTERNAL, NOWHERE, "LLVM refused the generated code: %s", complaint);
}

Image target_emit(Arena *arena, const Target *target, LLVMModuleRef module,
                  LLVMCodeGenFileType kind) {
    LLVMMemoryBufferRef buffer = NULL;
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(create_machine(arena, target), module, kind, &message,
                                            &buffer))
        fail(SUFFICE_ERROR_INTERNAL, NOWHERE, "LLVM could not write code for %s: %s",
             target->triple, llvm_take_message(arena, message));
    arena_defer(arena, (void (*)(void *))LLVMDisposeMemoryBuffer, buffer);
    return (Image){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}
