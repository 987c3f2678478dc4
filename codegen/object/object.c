#include "codegen/object.h"

#include <llvm-c/BitWriter.h>
#include <string.h>

#include "codegen/cache.h"
#include "codegen/emit.h"
#include "codegen/object/standalone.h"
#include "codegen/object/wrapper.h"

/* A function of ours that has the name already gives way. */
static void export_as(Builder *b, Ref function, const char *name) {
    Ref namesake = LLVMGetNamedFunction(b->module, name);
    if (!namesake)
        namesake = LLVMGetNamedGlobal(b->module, name);
    if (namesake)
        LLVMSetValueName2(namesake, "", 0);
    LLVMSetValueName2(function, name, strlen(name));
    LLVMSetLinkage(function, LLVMExternalLinkage);
}

static Versions emit_versions(Builder *b, const Prototype *prototype, bool for_each_level) {
    Target base = b->target;
    Versions versions = {.count = for_each_level ? X86_LEVELS : 1};
    for (int level = 0; level < versions.count; level++) {
        if (for_each_level)
            b->target = target_at_level(&base, level);
        const EntryPoint *entry = prototype->entry;
        const Graph *graph =
            b->target.avoids_tables && entry->tableless ? entry->tableless : entry->graph;
        Plan plan = graph == entry->graph ? prototype->plan : plan_code(b->arena, graph);
        versions.programs[level] =
            emit_program(b, graph, &plan,
                         arena_printf(b->arena, "%s.%s", entry->name, b->target.cpu))
                .function;
    }
    b->target = base;
    return versions;
}

static size_t calls_of(Builder *b, const char *service) {
    Ref function = LLVMGetNamedFunction(b->module, service);
    size_t count = 0;
    for (LLVMUseRef use = function ? LLVMGetFirstUse(function) : NULL; use;
         use = LLVMGetNextUse(use))
        count++;
    return count;
}

static void prepare(Builder *b, bool has_scalar_loop) {
    const char *last = emit_last_passes(has_scalar_loop);
    builder_optimize(b, arena_printf(b->arena,
                                     "%s,%s%salways-inline,function(early-cse,sroa,simplifycfg)",
                                     FIRST_PASSES, last ? last : "", last ? "," : ""));
}

static Image write_form(Builder *b, ObjectForm form) {
    if (form == OBJECT_LLVM) {
        const char *listing = llvm_take_message(b->arena, LLVMPrintModuleToString(b->module));
        return (Image){listing, strlen(listing)};
    }
    if (form == OBJECT_BITCODE)
        return llvm_take_buffer(b->arena, LLVMWriteBitcodeToMemoryBuffer(b->module));
    return builder_compile(b, form == OBJECT_CODE ? LLVMObjectFile : LLVMAssemblyFile);
}

static Object build_object(Arena *arena, const ObjectRequest *request) {
    require_exportable(request->name);
    Builder *b = builder_create(arena, target_named(arena, request->triple, request->cpu));
    bool for_each_level = !request->cpu && b->target.architecture == ARCHITECTURE_X86_64;
    size_t count = request->entries.count;
    Prototype *prototypes = NEW_ARRAY(arena, Prototype, count);
    Ref *wrappers = NEW_ARRAY(arena, Ref, count), *plain = NEW_ARRAY(arena, Ref, count);
    bool has_scalar_loop = false;
    for (size_t i = 0; i < count; i++) {
        require_exportable(request->entries.items[i].name);
        prototypes[i] = prototype_of(arena, &request->entries.items[i]);
        size_t allocations = calls_of(b, "service_allocate");
        Versions versions = emit_versions(b, &prototypes[i], for_each_level);
        wrappers[i] = emit_wrapper(b, request, &prototypes[i], versions);
        plain[i] = emit_plain_wrapper(b, wrappers[i]);
        prototypes[i].allocates = calls_of(b, "service_allocate") > allocations;
        has_scalar_loop |= prototypes[i].plan.has_scalar_loop;
    }
    HeaderNotes notes = {
        .processors = arena_printf(arena, "%s (%s)", b->target.triple,
                                   request->cpu ? b->target.cpu : "any processor"),
        .needs_blas = calls_of(b, "service_blas") > 0,
    };
    define_services(b);

    if (request->fields.count > 0)
        export_as(b, emit_state_initializer(b, request),
                  arena_printf(arena, "%s" INIT_SUFFIX, request->name));
    for (size_t i = 0; i < count; i++) {
        const char *name = request->entries.items[i].name;
        export_as(b, plain[i], name);
        if (prototypes[i].allocates)
            export_as(b, wrappers[i], arena_printf(arena, "%s" WORKSPACE_SUFFIX, name));
    }
    prepare(b, has_scalar_loop);
    return (Object){write_form(b, request->form), header_write(arena, request, prototypes, notes),
                    notes.needs_blas};
}

Object object_build(Arena *arena, const ObjectRequest *request) {
    Arena *scratch = llvm_scratch(arena);
    Object object = build_object(scratch, request);
    object.image.bytes = arena_copy(arena, object.image.bytes, object.image.length, 1);
    object.header = arena_string(arena, object.header);
    arena_destroy(scratch);
    return object;
}

static Builder *build_scalar_function(Arena *arena, const Graph *graph, const char *name) {
    Builder *b = builder_create(arena, target_host());
    EntryPoint entry = {.name = "program", .graph = graph};
    Prototype prototype = prototype_of(arena, &entry);
    Dtype result = graph->outputs.items[0].node->type.dtype;
    if (!dtype_is_float(result) && prototype.plan.failures.count > 0)
        fail(SUFFICE_ERROR_UNSUPPORTED, prototype.plan.failures.items[0]->position,
             "this can fail, and a plain function that returns %s has no NaN to say so",
             suffice_dtype_name(result));

    Versions versions = emit_versions(b, &prototype, false);
    add_attribute(b, versions.programs[0], LLVMAttributeFunctionIndex, "alwaysinline", 0);
    Ref wrapper = emit_wrapper(b, &(ObjectRequest){0}, &prototype, versions);
    export_as(b, emit_returning_wrapper(b, wrapper, result), name);
    if (calls_of(b, "service_blas") > 0)
        fail(SUFFICE_ERROR_UNSUPPORTED, NOWHERE, "a plain function cannot multiply large matrices");
    define_services(b);
    prepare(b, prototype.plan.has_scalar_loop);
    return b;
}

void *object_load_scalar_function(Arena *arena, const Graph *graph) {
    return cache_load(arena, graph, "scalar", build_scalar_function);
}
