/* The names that an entry function leaves free, from its activity. */
#include <stdlib.h>
#include <string.h>

#include "frontend/module.h"
#include "suffice/names.h"

typedef LIST(suffice_name_use) NameUses;

static void list_free_names(Arena *arena, const Scope *scope, NameUses *uses) {
    for (size_t i = 0; i < scope->uses.count; i++) {
        const Use *use = &scope->uses.items[i];
        if (!scope_resolve(use->scope, use->name->text))
            PUSH(arena, uses,
                 (suffice_name_use){use->name->text, use->name->line, use->name->column});
    }
    for (size_t i = 0; i < scope->children.count; i++)
        list_free_names(arena, scope->children.items[i], uses);
}

static suffice_name_use *copy_to_one_block(const NameUses *uses) {
    size_t bytes = (uses->count * sizeof(suffice_name_use)) + 1;
    for (size_t i = 0; i < uses->count; i++)
        bytes += strlen(uses->items[i].name) + 1;
    suffice_name_use *block = malloc(bytes);
    if (!block)
        fail_out_of_memory();
    char *names = (char *)(block + uses->count);
    for (size_t i = 0; i < uses->count; i++) {
        block[i] = uses->items[i];
        block[i].name = names;
        names = stpcpy(names, uses->items[i].name) + 1;
    }
    return block;
}

suffice_error *suffice_free_names(const suffice_source *source, suffice_name_use **uses,
                                  size_t *count) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    if (!source || !source->text || source->kind == SUFFICE_SOURCE_DUMP || !uses || !count)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "free names need Python source and a place to go");
    Arena *arena = guard_arena(&guard);
    NameUses found = {0};
    list_free_names(arena, activity_describe(arena, module_parse(arena, source)->entry), &found);
    *uses = copy_to_one_block(&found);
    *count = found.count;
    return guard_leave(&guard);
}
