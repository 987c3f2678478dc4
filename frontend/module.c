/* The user's module: its entry and its state. */
#include "frontend/module.h"

#include <string.h>

/* The function that a statement defines, with its name, or NULL. */
static const Syntax *defined_function(const Syntax *statement, const char **name) {
    *name = statement->text;
    if (statement->kind == SYNTAX_FUNCTION)
        return statement;
    if (statement->kind != SYNTAX_ASSIGN || statement->children[0]->kind != SYNTAX_LAMBDA ||
        statement->children[1]->kind != SYNTAX_NAME)
        return NULL;
    *name = statement->children[1]->text;
    return statement->children[0];
}

static const char *join_names(Arena *arena, const Names *names) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < names->count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names->items[i]);
    return text_string(&text);
}

static const char *only_uncalled(Arena *arena, const Unit *unit, const Names *functions) {
    Map called = {.arena = arena};
    for (size_t i = 0; i < unit->block->count; i++) {
        const char *caller = NULL;
        if (!defined_function(unit->block->children[i], &caller))
            continue;
        for (size_t k = 0; k < unit->scopes[i]->symbols.count; k++) {
            const char *name = unit->scopes[i]->symbols.items[k]->name;
            if (strcmp(name, caller) != 0)
                map_put(&called, name, strlen(name), name);
        }
    }
    Names uncalled = {0};
    for (size_t i = 0; i < functions->count; i++)
        if (!map_get(&called, functions->items[i], strlen(functions->items[i])))
            PUSH(arena, &uncalled, functions->items[i]);
    if (uncalled.count != 1)
        fail(SUFFICE_ERROR_NAME, (Position){.source = unit->source},
             "name the function to compile, as FILE:FUNCTION: %s",
             join_names(arena, uncalled.count ? &uncalled : functions));
    return uncalled.items[0];
}

static void find_entry(Arena *arena, Module *module, const char *entry) {
    const Unit *unit = &module->unit;
    Position file = {.source = unit->source};
    Map definitions = {.arena = arena};
    Names functions = {0};
    for (size_t i = 0; i < unit->block->count; i++) {
        const char *name = NULL;
        const Syntax *function = defined_function(unit->block->children[i], &name);
        if (function && !map_get(&definitions, name, strlen(name)))
            PUSH(arena, &functions, name);
        if (function)
            map_put(&definitions, name, strlen(name), function);
    }
    if (functions.count == 0)
        fail(SUFFICE_ERROR_NAME, file, "the source defines no function");
    module->entry_name =
        entry ? arena_string(arena, entry) : only_uncalled(arena, unit, &functions);
    module->entry = map_get(&definitions, module->entry_name, strlen(module->entry_name));
    if (module->entry)
        return;
    const char *nearest = text_nearest(entry, functions.items, functions.count);
    if (nearest)
        fail(SUFFICE_ERROR_NAME, file, "there is no function '%s'; did you mean '%s'?", entry,
             nearest);
    fail(SUFFICE_ERROR_NAME, file, "there is no function '%s'; there are: %s", entry,
         join_names(arena, &functions));
}

static bool reaches_any(const Module *module, const Map *names) {
    for (size_t i = 0; i < module->unit.block->count; i++) {
        const Scope *scope = module->unit.scopes[i];
        for (size_t k = 0; module->reached[i] && k < scope->symbols.count; k++)
            if (map_get(names, scope->symbols.items[k]->name,
                        strlen(scope->symbols.items[k]->name)))
                return true;
    }
    return false;
}

/* The functions that use any of a file's state have all of it, so that they can share a saved one.
 */
static void find_state(Arena *arena, Module *module) {
    const Unit *unit = &module->unit;
    Map seen = {.arena = arena};
    for (size_t i = 0; i < unit->block->count; i++) {
        for (size_t k = 0; k < unit->scopes[i]->symbols.count; k++) {
            const Symbol *symbol = unit->scopes[i]->symbols.items[k];
            size_t length = strlen(symbol->name);
            if (!(symbol->flags & NAME_STATE) || map_get(&seen, symbol->name, length))
                continue;
            map_put(&seen, symbol->name, length, symbol);
            suffice_argument initial;
            if (module_evaluate_global(arena, module, symbol->name, &initial))
                PUSH(arena, &module->state, initial);
        }
    }
    if (!reaches_any(module, &seen))
        module->state.count = 0;
}

static Module *module_create(Arena *arena, const Source *source, Syntax *block, const char *entry) {
    Module *module = NEW(arena, Module);
    module->unit = unit_create(arena, source, block);
    find_entry(arena, module, entry);
    module->reached = unit_reach(arena, &module->unit, module->entry_name);
    find_state(arena, module);
    return module;
}

Module *module_of_function(Arena *arena, const Source *source, const char *name,
                           const SyntaxList *parameters, Syntax *body) {
    Position start = syntax_position(source, body);
    Syntax *head = syntax_create(arena, SYNTAX_TUPLE, start, parameters->items, parameters->count);
    Syntax *decorators = syntax_create(arena, SYNTAX_TUPLE, start, NULL, 0);
    Syntax *function =
        syntax_create(arena, SYNTAX_FUNCTION, start, CHILDREN(head, body, decorators));
    function->text = name;
    return module_create(arena, source,
                         syntax_create(arena, SYNTAX_BLOCK, start, CHILDREN(function)), name);
}

Module *module_parse(Arena *arena, const suffice_source *source) {
    const Source *copy = source_create(arena, source->path, source->text);
    if (source->kind != SUFFICE_SOURCE_EXPRESSION)
        return module_create(arena, copy, parse_module(arena, copy), source->entry);
    return module_from_expression(arena, copy, parse_lone_expression(arena, copy));
}

const char *module_entry_name(const Module *module) { return module->entry_name; }

size_t module_parameter_count(const Module *module) { return module->entry->children[0]->count; }

const char *module_parameter(const Module *module, size_t index) {
    return module->entry->children[0]->children[index]->text;
}

size_t module_state_count(const Module *module) { return module->state.count; }

suffice_argument module_state_initial(Arena *arena, const Module *module, size_t index) {
    suffice_argument initial = module->state.items[index];
    initial.tensor = tensor_copy(arena, &initial.tensor, initial.tensor.dtype);
    return initial;
}

void module_write_activity(Text *text, const Module *module) {
    Arena *scratch = arena_create(text->arena);
    for (size_t i = 0; i < module->unit.block->count; i++)
        if (module->reached[i])
            activity_write(text, activity_describe(scratch, module->unit.block->children[i]));
    arena_destroy(scratch);
}
