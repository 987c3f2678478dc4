/* Plain function pointers, and the cache's public calls. */
#include <string.h>

#include "driver/arguments.h"
#include "driver/build/entries.h"
#include "ir/types.h"

struct suffice_native {
    Arena *arena;
    void *address;
    Dtype result;
};

static void require_scalars(Arena *arena, const ObjectRequest *object) {
    const Graph *graph = object->entries.items[0].graph;
    if (object->fields.count > 0 || object->entries.count > 1 || graph->outputs.count != 1 ||
        !node_is_scalar(graph->outputs.items[0].node))
        fail(SUFFICE_ERROR_TYPE, NOWHERE,
             "a plain function has one scalar result, and neither gradients nor state");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        if (!node_is_scalar(input))
            fail(SUFFICE_ERROR_TYPE, input->position,
                 "a plain function takes scalars, but '%s' is %s", input->text,
                 type_name(arena, input->type));
    }
}

suffice_error *suffice_native_compile(suffice_function *function, const suffice_request *request,
                                      suffice_native **native) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(native);
    *native = NULL;
    Arena *arena = guard_arena(&guard), *scratch = arena_create(arena);
    ObjectRequest object = entries_describe(scratch, function, request, NULL);
    require_scalars(scratch, &object);
    const Graph *graph = object.entries.items[0].graph;
    suffice_native *made = NEW(arena, suffice_native);
    *made = (suffice_native){arena, object_load_scalar_function(arena, graph),
                             graph->outputs.items[0].node->type.dtype};
    arena_destroy(scratch);
    guard_keep_arena(&guard);
    *native = made;
    return guard_leave(&guard);
}

suffice_native_pointer suffice_native_address(const suffice_native *native) {
    return native ? (suffice_native_pointer)native->address : NULL;
}

suffice_dtype suffice_native_result(const suffice_native *native) {
    return native ? native->result : SUFFICE_F64;
}

void suffice_native_free(suffice_native *native) {
    if (native)
        arena_destroy(native->arena);
}

suffice_error *suffice_cache_folder(char **path) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(path);
    const char *folder = code_cache_folder(guard_arena(&guard));
    *path = folder ? strdup(folder) : NULL;
    if (folder && !*path)
        fail_out_of_memory();
    return guard_leave(&guard);
}

suffice_error *suffice_cache_clear(void) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    code_clear_cache(guard_arena(&guard));
    return guard_leave(&guard);
}
