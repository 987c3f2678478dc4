/* LLVM's contexts share nothing, so each further thread reads its own copy of the module, and drops
 * the functions that are another's. The code does not depend on who compiled it. */
#include "codegen/parts.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/threads.h"

/* Times to compile, in instructions. */
enum { FUNCTION_COST = 16, LEAST_PART_COST = 48, LEAST_HASTY_COST = 1500 };

/* Each thread has a part of each kind. Functions that run once compile three times faster on a
 * machine that does not optimise, which repays a further part if there are many. */
typedef enum { PART_USUAL, PART_HASTY, PART_KINDS } PartKind;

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
    Part parts[MOST_COMPILERS * PART_KINDS]; /* one with no cost is not used */
    int threads;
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

static bool runs_once(Ref function) {
    static const char NAME[] = "optnone";
    unsigned kind = LLVMGetEnumAttributeKindForName(NAME, strlen(NAME));
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind) != NULL;
}

static size_t cost_of(Ref function) {
    size_t cost = FUNCTION_COST;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        cost += block_size(block);
    return runs_once(function) ? FUNCTION_COST + (cost / 3) : cost;
}

static int costliest_first(const void *x, const void *y) {
    const Function *a = x, *b = y;
    if (a->cost != b->cost)
        return a->cost < b->cost ? 1 : -1;
    return a->position < b->position ? -1 : 1;
}

typedef LIST(Function) Functions;

static size_t total_cost(const Functions *functions) {
    size_t cost = 0;
    for (size_t i = 0; i < functions->count; i++)
        cost += functions->items[i].cost;
    return cost;
}

/* Each function goes to the part with the least so far. A part must repay its start. */
static void share_out(Job *job, Functions *functions, PartKind kind) {
    if (functions->count > 1)
        qsort(functions->items, functions->count, sizeof(Function), costliest_first);
    int most = threads_available(guard_thread_cap()), threads = 0;
    size_t left = total_cost(functions);
    for (size_t i = 0; i < functions->count; i++) {
        int owner = (int)kind;
        for (int k = owner; k < threads * PART_KINDS; k += PART_KINDS)
            owner = job->parts[k].cost < job->parts[owner].cost ? k : owner;
        bool repays = left >= LEAST_PART_COST && job->parts[owner].cost >= LEAST_PART_COST;
        if (i == 0 || (repays && threads < most && threads < MOST_COMPILERS))
            owner = (threads++ * PART_KINDS) + (int)kind;
        job->owners[functions->items[i].position] = owner;
        job->parts[owner].cost += functions->items[i].cost;
        left -= functions->items[i].cost;
    }
    job->threads = threads > job->threads ? threads : job->threads;
}

static void plan_parts(Job *job) {
    Arena *arena = job->whole->arena;
    Functions usual = {0}, hasty = {0};
    size_t count = 0;
    for (Ref each = first_definition(job->whole); each; each = next_definition(each)) {
        Functions *list = runs_once(each) ? &hasty : &usual;
        PUSH(arena, list, (Function){count++, cost_of(each)});
    }
    if (total_cost(&hasty) < LEAST_HASTY_COST)
        for (; hasty.count > 0; hasty.count--)
            PUSH(arena, &usual, hasty.items[hasty.count - 1]);
    job->owners = NEW_ARRAY(arena, int, count);
    share_out(job, &usual, PART_USUAL);
    share_out(job, &hasty, PART_HASTY);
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
    if (part->cost == 0)
        return;
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        part->error = guard.error;
        return;
    }
    Builder *b = index == 0 ? job->whole : read_copy(job, part->arena);
    if (index % PART_KINDS == PART_HASTY)
        b->machine = target_machine_in_haste(b->arena, &b->target);
    if (job->bitcode.bytes)
        keep_own(b, job->owners, (int)index);
    builder_optimize(b, job->last_passes);
    part->object = builder_compile(b, LLVMObjectFile);
    guard_leave(&guard);
}

Image compile_in_parts(Builder *b, const char *prefix) {
    Job job = {b, b->target, .last_passes = b->last_passes};
    plan_parts(&job);
    int count = job.threads * PART_KINDS;
    if (job.threads > 1 || job.parts[PART_HASTY].cost > 0) {
        export_functions(b, prefix);
        job.bitcode = llvm_take_buffer(b->arena, LLVMWriteBitcodeToMemoryBuffer(b->module));
    }
    for (int i = 1; i < count; i++)
        job.parts[i].arena = arena_create(b->arena);
    threads_run(job.threads, count, compile_part, &job);

    suffice_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (error)
            suffice_error_free(job.parts[i].error);
        else
            error = job.parts[i].error;
    }
    if (error)
        fail_with(error);
    Text parts = {.arena = b->arena};
    for (int i = 0; i < count; i++) {
        Image object = job.parts[i].object;
        if (!object.bytes)
            continue;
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
