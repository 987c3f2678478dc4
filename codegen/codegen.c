#include "codegen/codegen.h"

#include <string.h>

#include "codegen/cache.h"
#include "codegen/emit.h"
#include "codegen/run.h"

static Builder *build_module(Arena *arena, const Graph *graph, Target target, const char *name) {
    Builder *b = builder_create(arena, target);
    Plan plan = plan_code(arena, graph);
    LLVMSetLinkage(emit_program(b, graph, &plan, name), LLVMExternalLinkage);
    target_prepare(arena, &target, b->module, emit_passes(&plan));
    return b;
}

Code *code_load(Arena *arena, const Graph *graph) {
    Target target = target_host();
    Arena *scratch = arena_create(arena);
    CodeKey key = code_key(scratch, graph, &target);
    void *entry = jit_find(arena, &key);
    if (!entry) {
        Builder *b = build_module(scratch, graph, target, key.text);
        entry = jit_load(arena, &key, target_emit(scratch, &target, b->module, LLVMObjectFile));
    }
    arena_destroy(scratch);
    Code *code = NEW(arena, Code);
    *code = (Code){graph, (Entry *)entry};
    return code;
}

void code_write_llvm(Text *text, const Graph *graph) {
    Arena *scratch = arena_create(text->arena);
    Builder *b = build_module(scratch, graph, target_host(), "program");
    const char *listing = llvm_take_message(scratch, LLVMPrintModuleToString(b->module));
    text_append(text, listing, strlen(listing));
    arena_destroy(scratch);
}

void code_write_assembly(Text *text, const Graph *graph) {
    Arena *scratch = arena_create(text->arena);
    Builder *b = build_module(scratch, graph, target_host(), "program");
    Bytes listing = target_emit(scratch, &b->target, b->module, LLVMAssemblyFile);
    text_append(text, listing.bytes, listing.length);
    arena_destroy(scratch);
}
