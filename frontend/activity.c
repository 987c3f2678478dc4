#include "frontend/activity.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Scope *scope;
    bool describing;
    bool returning;
    LIST(Symbol *) made_live; /* so that the second side of a branch can start as the first did */
} Analysis;

static void visit(Analysis *analysis, Syntax *syntax);

const Symbol *scope_find(const Scope *scope, const char *name) {
    return map_get(&scope->index, name, strlen(name));
}

const Scope *scope_resolve(const Scope *scope, const char *name) {
    for (bool innermost = true; scope; scope = scope->parent) {
        if (!scope_has_frame(scope))
            continue;
        const Symbol *symbol =
            innermost || scope->kind != SCOPE_CLASS ? scope_find(scope, name) : NULL;
        if (symbol && (symbol->flags & NAME_GLOBAL))
            return NULL;
        if (symbol && symbol_is_local(symbol))
            return scope;
        innermost = false;
    }
    return NULL;
}

static Symbol *symbol_in(Analysis *analysis, Scope *scope, const char *name, const Syntax *at) {
    Symbol *symbol = map_get(&scope->index, name, strlen(name));
    if (symbol)
        return symbol;
    symbol = NEW(analysis->arena, Symbol);
    *symbol = (Symbol){.name = name, .index = scope->symbols.count, .first = at};
    map_put(&scope->index, name, strlen(name), symbol);
    PUSH(analysis->arena, &scope->symbols, symbol);
    return symbol;
}

static Scope *enclosing_frame(Scope *scope) {
    while (!scope_has_frame(scope) && scope->parent)
        scope = scope->parent;
    return scope;
}

static void make_live(Analysis *analysis, Symbol *symbol) {
    if (!symbol->live)
        PUSH(analysis->arena, &analysis->made_live, symbol);
    symbol->live = true;
}

/* Records an activity in the present scope and those around it, up to the function's. */
static void note(Analysis *analysis, const char *name, unsigned flags, const Syntax *at) {
    Scope *frame = enclosing_frame(analysis->scope);
    Symbol *own = symbol_in(analysis, frame, name, at);
    if ((flags & NAME_BOUND) && !own->live &&
        !(own->flags & (NAME_PARAMETER | NAME_GLOBAL | NAME_NONLOCAL)))
        flags |= NAME_CREATED;
    if (flags & NAME_MODIFIED)
        make_live(analysis, own);
    for (Scope *scope = analysis->scope;; scope = scope->parent) {
        Symbol *symbol = scope == frame ? own : symbol_in(analysis, scope, name, at);
        symbol->flags |= flags;
        symbol->reads += (flags & NAME_READ) != 0;
        if (scope == frame)
            return;
    }
}

static void note_composite(Analysis *analysis, const Syntax *syntax, unsigned flags) {
    const char *path = analysis->describing ? syntax_path(analysis->arena, syntax) : NULL;
    if (path)
        note(analysis, path, flags | NAME_COMPOSITE, syntax);
}

static unsigned read_flags(const Analysis *analysis) {
    return NAME_READ | (analysis->returning ? NAME_RETURNED : 0);
}

static void visit_name(Analysis *analysis, const Syntax *name) {
    note(analysis, name->text, read_flags(analysis), name);
    if (analysis->describing) {
        Scope *frame = enclosing_frame(analysis->scope);
        PUSH(analysis->arena, &frame->uses,
             (Use){name, analysis->scope, scope_find(frame, name->text)->live});
    }
}

static Scope *open_scope(Analysis *analysis, ScopeKind kind, const char *title,
                         const Syntax *syntax) {
    Scope *scope = NEW(analysis->arena, Scope);
    *scope = (Scope){.kind = kind, .title = title, .syntax = syntax, .parent = analysis->scope};
    scope->index.arena = analysis->arena;
    if (analysis->describing && scope->parent)
        PUSH(analysis->arena, &scope->parent->children, scope);
    return analysis->scope = scope;
}

/* What the scope around a function sees of a name that the function leaves free. */
static unsigned flags_outside(unsigned flags) {
    bool assigns = (flags & NAME_GLOBAL) && (flags & NAME_MODIFIED);
    return NAME_READ | (flags & (NAME_STATE | NAME_CHANGED_BY_CALL)) | (assigns ? NAME_STATE : 0) |
           (flags & NAME_CHANGED ? NAME_CHANGED_BY_CALL : 0);
}

static void close_scope(Analysis *analysis, Syntax *owner) {
    const Scope *scope = analysis->scope;
    analysis->scope = scope->parent;
    analysis->scope->changes_arguments |= scope->changes_arguments;
    if (owner && !analysis->describing)
        owner->scope = scope;
    for (size_t i = 0; scope_has_frame(scope) && i < scope->symbols.count; i++) {
        const Symbol *symbol = scope->symbols.items[i];
        unsigned flags = symbol->flags;
        analysis->scope->changes_arguments |=
            (flags & NAME_PARAMETER) && (flags & (NAME_CHANGED | NAME_CHANGED_BY_CALL));
        bool hides = symbol_is_local(symbol) && scope->kind != SCOPE_CLASS;
        if (!hides && !(flags & NAME_COMPOSITE) &&
            (flags & (NAME_READ | NAME_GLOBAL | NAME_NONLOCAL)))
            note(analysis, symbol->name, flags_outside(flags), symbol->first);
    }
}

static void visit_children(Analysis *analysis, const Syntax *syntax, size_t first) {
    for (size_t i = first; i < syntax->count; i++)
        visit(analysis, syntax->children[i]);
}

static void note_root(Analysis *analysis, const Syntax *syntax, unsigned flags) {
    const Syntax *root = syntax_root(syntax);
    if (root)
        note(analysis, root->text, flags, root);
}

static void visit_target(Analysis *analysis, Syntax *target) {
    if (target->kind == SYNTAX_NAME) {
        note(analysis, target->text, NAME_MODIFIED | NAME_BOUND, target);
    } else if (target->kind == SYNTAX_ATTRIBUTE || target->kind == SYNTAX_SUBSCRIPT) {
        visit_children(analysis, target, 0);
        note_root(analysis, target, NAME_MODIFIED | NAME_CHANGED);
        note_composite(analysis, target, NAME_MODIFIED);
    } else {
        for (size_t i = 0; i < target->count; i++)
            visit_target(analysis, target->children[i]);
    }
}

static void note_accumulation(Analysis *analysis, const Syntax *target) {
    for (Scope *scope = analysis->scope; !scope_has_frame(scope) && scope->parent;
         scope = scope->parent)
        symbol_in(analysis, scope, target->text, target)->accumulations++;
}

static void visit_assignment(Analysis *analysis, Syntax *syntax) {
    Syntax *value = syntax->children[0];
    Syntax *target = syntax->children[1];
    if (syntax->kind == SYNTAX_AUGMENTED) {
        visit(analysis, target);
        note_root(analysis, target, NAME_CHANGED);
    }
    visit(analysis, value);
    for (size_t i = 1; value && i < syntax->count; i++)
        visit_target(analysis, syntax->children[i]);
    if (!value || target->kind != SYNTAX_NAME || syntax->count != 2)
        return;
    const Syntax *first = value->kind == SYNTAX_CHAIN ? value->children[0] : NULL;
    if (syntax->kind == SYNTAX_AUGMENTED ||
        (first && first->kind == SYNTAX_NAME && strcmp(first->text, target->text) == 0))
        note_accumulation(analysis, target);
}

/* An assignment expression binds its name outside any generator that it stands in. */
static void visit_named(Analysis *analysis, Syntax *syntax) {
    visit(analysis, syntax->children[0]);
    Scope *inner = analysis->scope;
    while (enclosing_frame(analysis->scope)->kind == SCOPE_GENERATOR)
        analysis->scope = enclosing_frame(analysis->scope)->parent;
    visit_target(analysis, syntax->children[1]);
    analysis->scope = inner;
}

static void visit_side(Analysis *analysis, const char *title, Syntax *side) {
    bool has_scope = side && analysis->describing;
    if (has_scope)
        open_scope(analysis, SCOPE_BRANCH, title, side);
    visit(analysis, side);
    if (has_scope)
        close_scope(analysis, NULL);
}

/* Both sides start from the same state, and what either modifies is modified afterwards. */
static void visit_branch(Analysis *analysis, Syntax *syntax) {
    visit(analysis, syntax->children[0]);
    size_t start = analysis->made_live.count;
    visit_side(analysis, "then", syntax->children[1]);
    size_t middle = analysis->made_live.count;
    for (size_t i = start; i < middle; i++)
        analysis->made_live.items[i]->live = false;
    visit_side(analysis, "else", syntax->children[2]);
    for (size_t i = start; i < middle; i++)
        analysis->made_live.items[i]->live = true;
}

static void visit_loop(Analysis *analysis, Syntax *syntax) {
    Scope *frame = enclosing_frame(analysis->scope);
    if (syntax->kind == SYNTAX_FOR)
        visit(analysis, syntax->children[0]);
    size_t first_use = frame->uses.count;
    const Scope *body =
        open_scope(analysis, SCOPE_LOOP, syntax->kind == SYNTAX_FOR ? "for" : "while", syntax);
    if (syntax->kind == SYNTAX_FOR)
        visit_target(analysis, syntax->children[3]);
    else
        visit(analysis, syntax->children[0]);
    visit(analysis, syntax->children[1]);
    close_scope(analysis, syntax);
    /* The next iteration sees what this one modifies. */
    for (size_t i = first_use; i < frame->uses.count; i++) {
        Use *use = &frame->uses.items[i];
        use->modified |= (scope_find(body, use->name->text)->flags & NAME_MODIFIED) != 0;
    }
    visit_side(analysis, "else", syntax->children[2]);
}

static void visit_definition(Analysis *analysis, Syntax *syntax) {
    const Syntax *head = syntax->children[0];
    bool is_class = syntax->kind == SYNTAX_CLASS;
    visit_children(analysis, syntax, 2);
    visit_children(analysis, head, 0);
    bool returning = analysis->returning;
    analysis->returning = false;
    open_scope(analysis, is_class ? SCOPE_CLASS : SCOPE_FUNCTION, syntax->text, syntax);
    for (size_t i = 0; !is_class && i < head->count; i++)
        note(analysis, head->children[i]->text, NAME_PARAMETER, head->children[i]);
    visit(analysis, syntax->children[1]);
    analysis->returning = returning;
    close_scope(analysis, syntax);
    if (syntax->kind != SYNTAX_LAMBDA)
        note(analysis, syntax->text, NAME_MODIFIED | NAME_BOUND, syntax);
}

/* Its first iterable is evaluated outside it. */
static void visit_generator(Analysis *analysis, Syntax *syntax) {
    const Syntax *first = syntax->children[1];
    visit(analysis, first->children[0]);
    open_scope(analysis, SCOPE_GENERATOR, "", syntax);
    visit_target(analysis, first->children[1]);
    visit_children(analysis, syntax, 2);
    visit(analysis, syntax->children[0]);
    close_scope(analysis, syntax);
}

/* The calls, in Python and NumPy, that change their receiver or their first argument. */
static void note_procedure(Analysis *analysis, const Syntax *call) {
    static const char *const methods[] = {"append", "extend", "insert",     "pop",      "remove",
                                          "clear",  "update", "setdefault", "reverse",  "sort",
                                          "fill",   "resize", "put",        "partition"};
    static const char *const procedures[] = {"fill_diagonal", "copyto", "shuffle", "put",
                                             "putmask",       "place",  "at",      "setattr"};
    const Syntax *callee = call->children[0];
    if (callee->kind == SYNTAX_ATTRIBUTE && is_among(callee->text, methods, COUNT_OF(methods)))
        note_root(analysis, callee, NAME_CHANGED);
    for (size_t i = 1; i < call->count; i++) {
        const Syntax *argument = call->children[i];
        if (argument->kind == SYNTAX_KEYWORD && strcmp(argument->text, "out") == 0)
            note_root(analysis, argument->children[0], NAME_CHANGED);
        else if (i == 1 && callee->text && is_among(callee->text, procedures, COUNT_OF(procedures)))
            note_root(analysis, argument, NAME_CHANGED);
    }
}

static void visit_call(Analysis *analysis, Syntax *call) {
    bool returning = analysis->returning;
    analysis->returning &= call->children[0]->kind != SYNTAX_NAME;
    visit(analysis, call->children[0]);
    analysis->returning = returning;
    bool has_scope = analysis->describing && call->count > 1;
    if (has_scope) {
        const char *callee = syntax_path(analysis->arena, call->children[0]);
        open_scope(analysis, SCOPE_ARGUMENTS, callee ? callee : "", call);
    }
    visit_children(analysis, call, 1);
    if (has_scope)
        close_scope(analysis, NULL);
    note_procedure(analysis, call);
}

static void visit_jump(Analysis *analysis, Syntax *syntax) {
    bool returns = syntax->kind == SYNTAX_RETURN;
    for (Scope *scope = analysis->scope; !scope_has_frame(scope); scope = scope->parent) {
        scope->returns |= returns;
        scope->breaks |= !returns;
        if (!returns && scope->kind == SCOPE_LOOP)
            break;
    }
    analysis->returning = true;
    visit_children(analysis, syntax, 0);
    analysis->returning = false;
}

static void visit_declared_names(Analysis *analysis, const Syntax *syntax) {
    for (size_t i = 0; i < syntax->count; i++)
        note(analysis, syntax->children[i]->text,
             syntax->kind == SYNTAX_GLOBAL ? NAME_GLOBAL : NAME_NONLOCAL, syntax->children[i]);
}

/* The kinds that bind names. False for any other. */
static bool visit_binder(Analysis *analysis, Syntax *syntax) {
    SyntaxKind kind = syntax->kind;
    if (kind == SYNTAX_ASSIGN || kind == SYNTAX_AUGMENTED || kind == SYNTAX_DECLARATION ||
        kind == SYNTAX_CLAUSE) {
        visit_assignment(analysis, syntax);
    } else if (kind == SYNTAX_NAMED) {
        visit_named(analysis, syntax);
    } else if (kind == SYNTAX_FUNCTION || kind == SYNTAX_LAMBDA || kind == SYNTAX_CLASS) {
        visit_definition(analysis, syntax);
    } else if (kind == SYNTAX_GLOBAL || kind == SYNTAX_NONLOCAL) {
        visit_declared_names(analysis, syntax);
    } else if (kind == SYNTAX_IMPORT) {
        note(analysis, syntax->text, NAME_MODIFIED | NAME_BOUND, syntax);
    } else if (kind == SYNTAX_DELETE) {
        visit_target(analysis, syntax);
    } else if (kind == SYNTAX_WITH) {
        visit(analysis, syntax->children[0]);
        if (syntax->children[2])
            visit_target(analysis, syntax->children[2]);
        visit(analysis, syntax->children[1]);
    } else {
        return false;
    }
    return true;
}

static void visit(Analysis *analysis, Syntax *syntax) {
    if (!syntax || visit_binder(analysis, syntax))
        return;
    SyntaxKind kind = syntax->kind;
    if (kind == SYNTAX_NAME)
        visit_name(analysis, syntax);
    else if (kind == SYNTAX_CALL)
        visit_call(analysis, syntax);
    else if (kind == SYNTAX_IF || kind == SYNTAX_CONDITIONAL)
        visit_branch(analysis, syntax);
    else if (kind == SYNTAX_FOR || kind == SYNTAX_WHILE)
        visit_loop(analysis, syntax);
    else if (kind == SYNTAX_GENERATOR)
        visit_generator(analysis, syntax);
    else if (kind == SYNTAX_RETURN || kind == SYNTAX_BREAK)
        visit_jump(analysis, syntax);
    else
        visit_children(analysis, syntax, 0);
    if (kind == SYNTAX_ATTRIBUTE || kind == SYNTAX_SUBSCRIPT)
        note_composite(analysis, syntax, read_flags(analysis));
}

static const Scope *analyse(Arena *arena, Syntax *statement, bool describing) {
    Analysis analysis = {.arena = arena, .describing = describing};
    const Scope *scope = open_scope(&analysis, SCOPE_STATEMENT, "", statement);
    visit(&analysis, statement);
    return scope;
}

const Scope *activity_analyse(Arena *arena, Syntax *statement) {
    return analyse(arena, statement, false);
}

const Scope *activity_describe(Arena *arena, const Syntax *statement) {
    return analyse(arena, (Syntax *)statement, true);
}
