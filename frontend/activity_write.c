/* Scopes as text. */
#include "frontend/activity.h"

static void write_names(Text *text, const Scope *scope, int indent, const char *label,
                        unsigned flag) {
    bool any = false;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const Symbol *symbol = scope->symbols.items[i];
        if (!(symbol->flags & flag))
            continue;
        if (any)
            text_printf(text, ", %s", symbol->name);
        else
            text_printf(text, "%*s%s: %s", indent, "", label, symbol->name);
        any = true;
    }
    text_append(text, "\n", any);
}

static void write_use(Text *text, const Scope *scope, const Use *use, int indent) {
    const char *name = use->name->text;
    const Scope *home = scope_resolve(use->scope, name);
    const char *place = home ? "enclosing" : "global";
    if (home == scope)
        place = scope_find(scope, name)->flags & NAME_PARAMETER ? "parameter" : "local";
    text_printf(text, "%*s%d:%d %s: %s%s\n", indent, "", use->name->line, use->name->column, name,
                place, use->modified ? ", modified" : "");
}

static void write_scope(Text *text, const Scope *scope, int indent) {
    static const char *const kinds[] = {
        [SCOPE_STATEMENT] = "statement", [SCOPE_FUNCTION] = "function", [SCOPE_CLASS] = "class",
        [SCOPE_GENERATOR] = "generator", [SCOPE_BRANCH] = "branch",     [SCOPE_LOOP] = "loop",
        [SCOPE_ARGUMENTS] = "arguments"};
    text_printf(text, "%*s%s%s%s, line %d\n", indent, "", kinds[scope->kind],
                *scope->title ? " " : "", scope->title, scope->syntax->line);
    indent += 2;
    write_names(text, scope, indent, "parameters", NAME_PARAMETER);
    write_names(text, scope, indent, "read", NAME_READ);
    write_names(text, scope, indent, "modified", NAME_MODIFIED);
    write_names(text, scope, indent, "created", NAME_CREATED);
    write_names(text, scope, indent, "returned", NAME_RETURNED);
    for (size_t i = 0; i < scope->children.count; i++)
        write_scope(text, scope->children.items[i], indent);
    if (scope->uses.count)
        text_printf(text, "%*suses:\n", indent, "");
    for (size_t i = 0; i < scope->uses.count; i++)
        write_use(text, scope, &scope->uses.items[i], indent + 2);
}

void activity_write(Text *text, const Scope *statement) {
    for (size_t i = 0; i < statement->children.count; i++)
        write_scope(text, statement->children.items[i], 0);
}
