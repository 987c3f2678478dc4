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

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Most of a file is definitions that a program does not use, so each is left as a name and its text
 * until it is wanted. The files are formatted: a definition ends at the next line in column 1. */
static Syntax *parse_outline(Arena *arena, const LibraryFile *file) {
    SyntaxList statements = {0};
    Text rest = {.arena = arena};
    bool decorated = false;
    for (const char *line = file->text, *end; *line; line = end) {
        end = next_line(line);
        while (*end && strchr(" \n)", *end))
            end = next_line(end);
        if (decorated || (strncmp(line, "def ", 4) != 0 && strncmp(line, "class ", 6) != 0)) {
            text_append(&rest, line, (size_t)(end - line));
            decorated = *line == '@';
            continue;
        }
        const char *name = strchr(line, ' ') + 1;
        Syntax *text = syntax_create(arena, SYNTAX_STRING, NOWHERE, NULL, 0);
        text->text = line;
        text->integer = end - line;
        Syntax *definition = syntax_create(arena, SYNTAX_UNSUPPORTED, NOWHERE, CHILDREN(text));
        definition->text = arena_substring(arena, name, strcspn(name, "(:"));
        PUSH(arena, &statements, definition);
    }
    const Syntax *others = parse_module(arena, &(Source){file->path, text_string(&rest)});
    for (size_t i = 0; i < others->count; i++)
        PUSH(arena, &statements, others->children[i]);
    return syntax_create(arena, SYNTAX_BLOCK, NOWHERE, statements.items, statements.count);
}

static const Unit *parse_unit(Arena *arena, const LibraryFile *file) {
    Source *source = NEW(arena, Source);
    *source = (Source){file->path, file->text};
    Unit *unit = NEW(arena, Unit);
    *unit = (Unit){.source = source, .block = parse_outline(arena, file), .has_imports = true};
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

const Syntax *library_statement(Map *cache, const Unit *unit, size_t statement) {
    Arena *arena = cache->arena;
    Syntax **syntax = &unit->block->children[statement];
    if ((*syntax)->kind == SYNTAX_UNSUPPORTED) {
        const Syntax *text = (*syntax)->children[0];
        Source source = {unit->source->path,
                         arena_substring(arena, text->text, (size_t)text->integer)};
        *syntax = parse_module(arena, &source)->children[0];
    }
    if (!unit->scopes[statement])
        unit->scopes[statement] = activity_analyse(arena, *syntax);
    return *syntax;
}
