/* Activity analysis: which names each part of a program reads, modifies, creates, takes and
 * returns. Composite names such as p.mu count beside their roots. Scopes live in the arena. */
#ifndef FRONTEND_ACTIVITY_H
#define FRONTEND_ACTIVITY_H

#include "frontend/syntax.h"
#include "support/map.h"
#include "support/text.h"

typedef enum {
    SCOPE_STATEMENT, /* one statement at the top level of a module */
    SCOPE_FUNCTION,
    SCOPE_CLASS,
    SCOPE_GENERATOR,
    SCOPE_BRANCH,
    SCOPE_LOOP,
    SCOPE_ARGUMENTS,
} ScopeKind;

typedef enum {
    NAME_READ = 1 << 0,
    NAME_MODIFIED = 1 << 1, /* bound, or assigned into */
    NAME_BOUND = 1 << 2,
    NAME_CREATED = 1 << 3, /* bound where no path had bound it before */
    NAME_PARAMETER = 1 << 4,
    NAME_RETURNED = 1 << 5,
    NAME_GLOBAL = 1 << 6,
    NAME_NONLOCAL = 1 << 7,
    NAME_STATE = 1 << 8,            /* a function inside modifies it under `global` */
    NAME_CHANGED = 1 << 9,          /* what it names may be changed in place */
    NAME_CHANGED_BY_CALL = 1 << 10, /* that, by a function inside */
    NAME_COMPOSITE = 1 << 11,
} NameFlags;

typedef struct {
    const char *name;
    unsigned flags;
    size_t index; /* in its scope */
    size_t reads;
    size_t accumulations; /* the reads that are `name += ...`, `name = name * ...` and the like */
    const Syntax *first;
    bool live; /* during the analysis: some path to this point has modified it */
} Symbol;

typedef struct {
    const Syntax *name;
    const Scope *scope;
    bool modified; /* since its function was entered, on some path */
} Use;

struct Scope {
    ScopeKind kind;
    const char *title;
    const Syntax *syntax;
    Scope *parent;
    Map index;
    LIST(Symbol *) symbols; /* in order of appearance, parameters first */
    bool breaks, returns;
    bool changes_arguments; /* a function inside may change an argument in place */
    /* Only from activity_describe. */
    LIST(Scope *) children;
    LIST(Use) uses;
};

/* Analyses a top-level statement, and gives the definitions, generators and loops in it their
 * scopes. */
const Scope *activity_analyse(Arena *arena, Syntax *statement);
/* The same with branches, argument lists and uses too, leaving the statement as it is. */
const Scope *activity_describe(Arena *arena, const Syntax *statement);

/* Writes the scopes inside one that activity_describe made. */
void activity_write(Text *text, const Scope *statement);

/* Whether it is `while True`, which is left only by a jump. */
bool loop_is_endless(const Syntax *loop);
/* Whether each break, and the else block, comes after an assignment to the name, as does each use
 * of it in the loop. Its value from before the loop is then never needed. */
bool loop_surely_assigns(const Syntax *loop, const char *name);

const Symbol *scope_find(const Scope *scope, const char *name);
/* The scope that `name`, used in `scope`, belongs to, or NULL for the module. */
const Scope *scope_resolve(const Scope *scope, const char *name);

/* Whether the scope has variables of its own. */
static inline bool scope_has_frame(const Scope *scope) {
    return scope->kind == SCOPE_FUNCTION || scope->kind == SCOPE_CLASS ||
           scope->kind == SCOPE_GENERATOR;
}

static inline bool symbol_is_local(const Symbol *symbol) {
    return (symbol->flags & (NAME_BOUND | NAME_PARAMETER)) &&
           !(symbol->flags & (NAME_GLOBAL | NAME_NONLOCAL));
}

#endif
