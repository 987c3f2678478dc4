/* Which of a module's top-level statements a name's value depends on. Only those are run, so the
 * rest of a script can be anything. When in doubt a statement counts: if it then turns out to be
 * outside the language, the name is refused, never given a stale value. */
#include <string.h>

#include "frontend/bounds.h"
#include "frontend/module.h"

const Binding *unit_bindings(const Unit *unit, const char *name) {
    return map_get(&unit->bindings, name, strlen(name));
}

void unit_add_binding(Arena *arena, Unit *unit, const char *name, size_t statement) {
    Binding *binding = NEW(arena, Binding);
    *binding = (Binding){statement, unit_bindings(unit, name)};
    map_put(&unit->bindings, name, strlen(name), binding);
}

typedef struct {
    Arena *arena;
    Unit *unit;
    Map definers; /* by name: the scope of the latest statement that bound it */
    size_t statement;
    Map visited;            /* the definitions whose effects this statement has been given */
    bool changes_arguments; /* one of those assigns into a parameter */
} Indexer;

static const Scope *definer_of(const Indexer *indexer, const char *name) {
    return map_get(&indexer->definers, name, strlen(name));
}

static void record(Indexer *indexer, const char *name) {
    unit_add_binding(indexer->arena, indexer->unit, name, indexer->statement);
    PUSH(indexer->arena, &indexer->unit->changes[indexer->statement], name);
}

/* After `b = a` or `b = a[0]`, a change to b is a change to a. A module is never changed. */
static void record_change(Indexer *indexer, const char *name) {
    for (int links = 0; name && links < MAX_NESTING; links++) {
        const Scope *definer = definer_of(indexer, name);
        const Binding *latest = unit_bindings(indexer->unit, name);
        if ((definer && definer->syntax->kind == SYNTAX_IMPORT) ||
            (links > 0 && latest && latest->statement == indexer->statement))
            return;
        record(indexer, name);
        const Syntax *root = definer && definer->syntax->kind == SYNTAX_ASSIGN
                                 ? syntax_root(definer->syntax->children[0])
                                 : NULL;
        name = root ? root->text : NULL;
    }
}

/* What calling the definition of this name may do, through any other that it names. */
static void record_effects(Indexer *indexer, const char *name) {
    Names pending = {0};
    PUSH(indexer->visited.arena, &pending, name);
    while (pending.count) {
        name = pending.items[--pending.count];
        const Scope *definer = definer_of(indexer, name);
        if (!definer || map_get(&indexer->visited, name, strlen(name)) ||
            (definer->syntax->kind != SYNTAX_FUNCTION && definer->syntax->kind != SYNTAX_CLASS))
            continue;
        map_put(&indexer->visited, name, strlen(name), definer);
        indexer->changes_arguments |= definer->changes_arguments;
        for (size_t i = 0; i < definer->symbols.count; i++) {
            const Symbol *symbol = definer->symbols.items[i];
            if (symbol->flags & (NAME_STATE | NAME_CHANGED_BY_CALL))
                record_change(indexer, symbol->name);
            PUSH(indexer->visited.arena, &pending, symbol->name);
        }
    }
}

static void record_calls(Indexer *indexer, const Syntax *syntax) {
    if (!syntax || syntax->kind == SYNTAX_FUNCTION || syntax->kind == SYNTAX_LAMBDA)
        return;
    for (size_t i = 0; i < syntax->count; i++)
        record_calls(indexer, syntax->children[i]);
    const Syntax *callee = syntax->kind == SYNTAX_CALL ? syntax_root(syntax->children[0]) : NULL;
    if (!callee)
        return;
    record_effects(indexer, callee->text);
    /* A method of an object that was made by calling a class. */
    const Scope *definer = definer_of(indexer, callee->text);
    const Syntax *made =
        definer && definer->syntax->kind == SYNTAX_ASSIGN ? definer->syntax->children[0] : NULL;
    if (made && made->kind == SYNTAX_CALL && made->children[0]->kind == SYNTAX_NAME) {
        record_effects(indexer, made->children[0]->text);
        if (indexer->changes_arguments)
            record_change(indexer, callee->text);
    }
    for (size_t i = 1; indexer->changes_arguments && i < syntax->count; i++) {
        const Syntax *argument = syntax->children[i];
        const Syntax *root =
            syntax_root(argument->kind == SYNTAX_KEYWORD ? argument->children[0] : argument);
        if (root)
            record_change(indexer, root->text);
    }
}

static bool is_main_guard(const Syntax *statement) {
    const Syntax *test = statement->kind == SYNTAX_IF ? statement->children[0] : NULL;
    if (!test || statement->children[2] || test->kind != SYNTAX_COMPARISON || test->count != 2)
        return false;
    const Syntax *left = test->children[0];
    const Syntax *right = test->children[1]->children[0];
    return left->kind == SYNTAX_NAME && strcmp(left->text, "__name__") == 0 &&
           test->children[1]->operation == OPERATOR_EQUAL && right->kind == SYNTAX_STRING &&
           strcmp(right->text, "__main__") == 0;
}

static void index_statement(Indexer *indexer, const Scope *scope) {
    indexer->visited = (Map){.arena = indexer->definers.arena};
    indexer->changes_arguments = false;
    record_calls(indexer, scope->syntax);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const Symbol *symbol = scope->symbols.items[i];
        if (symbol->flags & NAME_CHANGED)
            record_change(indexer, symbol->name);
        if (!(symbol->flags & NAME_BOUND) || scope->syntax->kind == SYNTAX_AUGMENTED)
            continue;
        record(indexer, symbol->name);
        map_put(&indexer->definers, symbol->name, strlen(symbol->name), scope);
    }
}

Unit unit_create(Arena *arena, const Source *source, Syntax *block) {
    Unit unit = {.source = source, .block = block, .bindings = {.arena = arena}};
    unit.scopes = NEW_ARRAY(arena, const Scope *, block->count);
    unit.changes = NEW_ARRAY(arena, Names, block->count);
    Indexer indexer = {.arena = arena, .unit = &unit, .definers = {.arena = arena_create(arena)}};
    for (; indexer.statement < block->count; indexer.statement++) {
        Syntax *statement = block->children[indexer.statement];
        unit.scopes[indexer.statement] = activity_analyse(arena, statement);
        unit.has_imports |= statement->kind == SYNTAX_IMPORT;
        if (!is_main_guard(statement))
            index_statement(&indexer, unit.scopes[indexer.statement]);
    }
    arena_destroy(indexer.definers.arena);
    return unit;
}

const bool *unit_reach(Arena *arena, const Unit *unit, const char *name) {
    bool *reached = NEW_ARRAY(arena, bool, unit->block->count);
    Arena *scratch = arena_create(arena);
    Map seen = {.arena = scratch};
    Names pending = {0};
    PUSH(scratch, &pending, name);
    PUSH(scratch, &pending, "*");
    while (pending.count) {
        name = pending.items[--pending.count];
        if (map_get(&seen, name, strlen(name)))
            continue;
        map_put(&seen, name, strlen(name), name);
        for (const Binding *at = unit_bindings(unit, name); at; at = at->earlier) {
            const Scope *scope = unit->scopes[at->statement];
            for (size_t i = 0; !reached[at->statement] && i < scope->symbols.count; i++)
                if (scope->symbols.items[i]->flags & NAME_READ)
                    PUSH(scratch, &pending, scope->symbols.items[i]->name);
            reached[at->statement] = true;
        }
    }
    arena_destroy(scratch);
    return reached;
}
