/* LLVM's contexts share nothing, so each further thread reads its own copy of the module, and drops
 * the functions that are another's. The code does not depend on who compiled it. */
#include "codegen/parts.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/threads.h"

/* Times to compile, in instructions. */
enum { FUNCTION_COST = 16, LEAST_PART_COST = 96 };

typedef struct {
    size_t position, cost;
} Function;

typedef struct {
    Arena *arena;
    size_t cost;
    Image object;
    suffice_error *error;
} Part;

typedef struct {
    Builder *whole; /* the first part's */
    Target target;
    const char *last_passes;
    Image bitcode;
    int *owners; /* for each of the module's functions that has a body, its part */
    Part parts[MOST_COMPILERS];
    int count;
} Job;

static Ref next_defined(Ref function) {
    while (function && LLVMIsDeclaration(function))
        function = LLVMGetNextFunction(function);
    return function;
}

static Ref first_definition(const Builder *b) {
    return next_defined(LLVMGetFirstFunction(b->module));
}

static Ref next_definition(Ref function) { return next_defined(LLVMGetNextFunction(function)); }

static size_t cost_of(Ref function) {
    size_t cost = FUNCTION_COST;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        cost += block_size(block);
    return cost;
}

static int costliest_first(const void *x, const void *y) {
    const Function *a = x, *b = y;
    if (a->cost != b->cost)
        return a->cost < b->cost ? 1 : -1;
    return a->position < b->position ? -1 : 1;
}

/* Each function goes to the part with the least so far. A part must repay its start. */
static void share_out(Job *job) {
    Arena *arena = job->whole->arena;
    LIST(Function) functions = {0};
    size_t left = 0;
    for (Ref each = first_definition(job->whole); each; each = next_definition(each)) {
        Function function = {functions.count, cost_of(each)};
        PUSH(arena, &functions, function);
        left += function.cost;
    }
    if (functions.count > 1)
        qsort(functions.items, functions.count, sizeof(Function), costliest_first);
    job->owners = NEW_ARRAY(arena, int, functions.count);
    int threads = threads_available(guard_thread_cap());
    for (size_t i = 0; i < functions.count; i++) {
        int owner = 0;
        for (int k = 1; k < job->count; k++)
            owner = job->parts[k].cost < job->parts[owner].cost ? k : owner;
        bool repays = left >= LEAST_PART_COST && job->parts[owner].cost >= LEAST_PART_COST;
        if (i == 0 || (repays && job->count < threads && job->count < MOST_COMPILERS))
            owner = job->count++;
        job->owners[functions.items[i].position] = owner;
        job->parts[owner].cost += functions.items[i].cost;
        left -= functions.items[i].cost;
    }
}

static void export_functions(Builder *b, const char *prefix) {
    for (Ref each = first_definition(b); each; each = next_definition(each)) {
        if (LLVMGetLinkage(each) == LLVMExternalLinkage)
            continue;
        size_t length = 0;
        const char *name =
            arena_printf(b->arena, "%s.%s", prefix, LLVMGetValueName2(each, &length));
        LLVMSetValueName2(each, name, strlen(name));
        LLVMSetLinkage(each, LLVMExternalLinkage);
    }
}

static void drop_body(Builder *b, Ref function) {
    size_t length = 0;
    const char *name = arena_string(b->arena, LLVMGetValueName2(function, &length));
    Ref declared = LLVMAddFunction(b->module, "", LLVMGlobalGetValueType(function));
    add_attribute(b, declared, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMReplaceAllUsesWith(function, declared);
    LLVMDeleteFunction(function);
    LLVMSetValueName2(declared, name, length);
}

static void keep_own(Builder *b, const int *owners, int part) {
    for (Ref each = first_definition(b), next = NULL; each; each = next) {
        next = next_definition(each);
        if (*owners++ != part)
            drop_body(b, each);
    }
    for (Ref table = LLVMGetFirstGlobal(b->module), next = NULL; table; table = next) {
        next = LLVMGetNextGlobal(table);
        if (!LLVMGetFirstUse(table))
            LLVMDeleteGlobal(table);
    }
}

static Builder *read_copy(const Job *job, Arena *arena) {
    Builder *b = builder_create(arena, job->target);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        job->bitcode.bytes, job->bitcode.length, "module", false);
    bool failed = LLVMParseBitcodeInContext2(b->context, buffer, &b->module);
    LLVMDisposeMemoryBuffer(buffer);
    if (failed)
        fail(SUFFICE_ERROR_INTERNAL, NOWHERE, "LLVM could not read back a module");
    return b;
}

static void compile_part(void *context, int64_t index, int thread) {
    (void)thread;
    Job *job = context;
    Part *part = &job->parts[index];
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        part->error = guard.error;
        return;
    }
    Builder *b = index == 0 ? job->whole : read_copy(job, part->arena);
    if (job->count > 1)
        keep_own(b, job->owners, (int)index);
    builder_optimize(b, job->last_passes);
    part->object = builder_compile(b, LLVMObjectFile);
    guard_leave(&guard);
}

Image compile_in_parts(Builder *b, const char *prefix) {
    Job job = {b, b->target, .last_passes = b->last_passes};
    share_out(&job);
    if (job.count > 1) {
        export_functions(b, prefix);
        job.bitcode = llvm_take_buffer(b->arena, LLVMWriteBitcodeToMemoryBuffer(b->module));
    }
    for (int i = 1; i < job.count; i++)
        job.parts[i].arena = arena_create(b->arena);
    threads_run(job.count, job.count, compile_part, &job);

    suffice_error *error = NULL;
    for (int i = 0; i < job.count; i++) {
        if (error)
            suffice_error_free(job.parts[i].error);
        else
            error = job.parts[i].error;
    }
    if (error)
        fail_with(error);
    Text parts = {.arena = b->arena};
    for (int i = 0; i < job.count; i++) {
        Image object = job.parts[i].object;
        text_append(&parts, (const char *)&object.length, sizeof object.length);
        text_append(&parts, object.bytes, object.length);
    }
    return (Image){parts.bytes, parts.length};
}

bool take_part(Image *parts, Image *object) {
    if (parts->length == 0)
        return false;
    memcpy(&object->length, parts->bytes, sizeof object->length);
    object->bytes = parts->bytes + sizeof object->length;
    *parts = (Image){object->bytes + object->length,
                     parts->length - sizeof object->length - object->length};
    return true;
}
