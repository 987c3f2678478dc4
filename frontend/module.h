/* Parsed and analysed files: the user's, and the library's. Each lives in the arena passed. */
#ifndef FRONTEND_MODULE_H
#define FRONTEND_MODULE_H

#include "frontend/activity.h"
#include "frontend/frontend.h"

typedef LIST(const char *) Names;

typedef struct Binding {
    size_t statement;
    const struct Binding *earlier;
} Binding;

typedef struct {
    const Source *source;
    const Syntax *block;
    const Scope **scopes; /* of each statement; in the library, NULL until it is needed */
    Map bindings;         /* by name: the statements that bind or may change it, latest first */
    Names *changes;       /* the same by statement, for the user's file */
    bool has_imports;
} Unit;

struct Module {
    Unit unit;
    bool is_expression;
    const char *entry_name;
    const Syntax *entry; /* a function or a lambda */
    const bool *reached; /* for each statement */
    LIST(suffice_argument) state;
};

/* A module of one function. */
Module *module_of_function(Arena *arena, const Source *source, const char *name,
                           const SyntaxList *parameters, Syntax *body);
Module *module_from_expression(Arena *arena, const Source *source, Syntax *expression);

/* reach.c */

Unit unit_create(Arena *arena, const Source *source, Syntax *block);
/* For each top-level statement, whether the value of `name` may depend on it. */
const bool *unit_reach(Arena *arena, const Unit *unit, const char *name);
/* The latest statement that binds the name, in a list of all that may change it. */
const Binding *unit_bindings(const Unit *unit, const char *name);
void unit_add_binding(Arena *arena, Unit *unit, const char *name, size_t statement);

/* lower.c */

/* Whether the module's top level leaves `name` a number or an array; if so, gives it. */
bool module_evaluate_global(Arena *arena, const Module *module, const char *name,
                            suffice_argument *value);

/* library.c */

typedef struct {
    const char *path, *text;
} LibraryFile;

/* Made by the build. Ends with an entry that has no path. */
extern const LibraryFile LIBRARY_FILES[];

/* The library's module of this name, or NULL. It is parsed once, into the arena of `cache`. */
const Unit *library_unit(Map *cache, const char *name);
/* One of its statements, parsed and analysed if that has not been done. */
const Syntax *library_statement(Map *cache, const Unit *unit, size_t statement);

#endif
