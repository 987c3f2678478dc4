/* Reading the library's files, which are compiled into the binary. */
#include <string.h>

#include "frontend/module.h"

/* Whether "numpy/linalg.py" or "numpy/__init__.py" is the file of this dotted name. */
static bool is_file_of(const char *path, const char *name) {
    for (; *name; name++, path++)
        if (*path != (*name == '.' ? '/' : *name))
            return false;
    return strcmp(path, ".py") == 0 || strcmp(path, "/__init__.py") == 0;
}

static void bind_targets(Arena *arena, Unit *unit, const Syntax *target, size_t statement) {
    if (target->kind == SYNTAX_NAME)
        unit_add_binding(arena, unit, target->text, statement);
    for (size_t i = 0; target->kind == SYNTAX_TUPLE && i < target->count; i++)
        bind_targets(arena, unit, target->children[i], statement);
}

static const Unit *parse_unit(Arena *arena, const LibraryFile *file) {
    Source *source = NEW(arena, Source);
    *source = (Source){file->path, file->text};
    Unit *unit = NEW(arena, Unit);
    *unit = (Unit){.source = source, .block = parse_module(arena, source), .has_imports = true};
    unit->bindings.arena = arena;
    unit->scopes = NEW_ARRAY(arena, const Scope *, unit->block->count);
    for (size_t i = 0; i < unit->block->count; i++) {
        const Syntax *statement = unit->block->children[i];
        bool assigns = statement->kind == SYNTAX_ASSIGN || statement->kind == SYNTAX_DECLARATION;
        for (size_t k = 1; assigns && statement->children[0] && k < statement->count; k++)
            bind_targets(arena, unit, statement->children[k], i);
        if (statement->text)
            unit_add_binding(arena, unit, statement->text, i);
    }
    return unit;
}

const Unit *library_unit(Map *cache, const char *name) {
    const Unit *unit = map_get(cache, name, strlen(name));
    for (const LibraryFile *file = LIBRARY_FILES; !unit && file->path; file++) {
        if (is_file_of(file->path, name)) {
            unit = parse_unit(cache->arena, file);
            map_put(cache, name, strlen(name), unit);
        }
    }
    return unit;
}

void library_prepare(Map *cache, const Unit *unit, size_t statement) {
    if (!unit->scopes[statement])
        unit->scopes[statement] = activity_analyse(cache->arena, unit->block->children[statement]);
}
