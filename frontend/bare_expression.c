/* An expression by itself, as a module with one function. */
#include <string.h>

#include "frontend/module.h"

static bool names_constant(const char *name) {
    static const char *const names[] = {"pi",    "e",       "inf",     "nan",        "newaxis",
                                        "bool",  "int",     "float",   "uint8",      "int32",
                                        "int64", "float32", "float64", "euler_gamma"};
    return is_among(name, names, COUNT_OF(names));
}

static bool names_module(const char *name) {
    static const char *const names[] = {"np",     "numpy",   "math", "scipy",
                                        "linalg", "special", "stats"};
    return is_among(name, names, COUNT_OF(names));
}

/* A name such as `gamma` is the library's where it is called, and a parameter otherwise. */
static void find_library_names(const Syntax *syntax, Map *found) {
    if (!syntax)
        return;
    const Syntax *first = syntax->count ? syntax->children[0] : NULL;
    if (first && first->kind == SYNTAX_NAME &&
        (syntax->kind == SYNTAX_CALL ||
         (syntax->kind == SYNTAX_ATTRIBUTE && names_module(first->text))))
        map_put(found, first->text, strlen(first->text), first);
    for (size_t i = 0; i < syntax->count; i++)
        find_library_names(syntax->children[i], found);
}

Module *module_from_expression(Arena *arena, const Source *source, Syntax *expression) {
    Arena *scratch = arena_create(arena);
    Map library_names = {.arena = scratch};
    find_library_names(expression, &library_names);
    const Scope *scope = activity_analyse(scratch, expression);
    SyntaxList parameters = {0};
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const Symbol *symbol = scope->symbols.items[i];
        if (symbol_is_local(symbol) || names_constant(symbol->name) ||
            map_get(&library_names, symbol->name, strlen(symbol->name)))
            continue;
        Syntax *parameter = syntax_create(
            arena, SYNTAX_PARAMETER, syntax_position(source, symbol->first), CHILDREN(NULL, NULL));
        parameter->text = symbol->name;
        parameter->parameter_kind = PARAMETER_ORDINARY;
        PUSH(scratch, &parameters, parameter);
    }

    Position start = syntax_position(source, expression);
    Syntax *result = syntax_create(arena, SYNTAX_RETURN, start, CHILDREN(expression));
    Module *module =
        module_of_function(arena, source, "expression", &parameters,
                           syntax_create(arena, SYNTAX_BLOCK, start, CHILDREN(result)));
    module->is_expression = true;
    arena_destroy(scratch);
    return module;
}
