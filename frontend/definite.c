/* Definite assignment: whether a loop's every way out has assigned a name. A join cannot tell, as
 * it does not keep apart the paths that break. */
#include <string.h>

#include "frontend/activity.h"

typedef struct {
    const char *name;
    int inner_loops;
    bool doubtful; /* it may be read, or the loop left, while it is unassigned */
} Search;

static bool mentions(const Syntax *syntax, const char *name) {
    if (!syntax)
        return false;
    bool found = syntax->kind == SYNTAX_NAME && strcmp(syntax->text, name) == 0;
    for (size_t i = 0; !found && i < syntax->count; i++)
        found = mentions(syntax->children[i], name);
    return found;
}

static bool binds(Search *search, const Syntax *target) {
    if (target->kind == SYNTAX_NAME)
        return mentions(target, search->name);
    if (target->kind != SYNTAX_TUPLE && target->kind != SYNTAX_LIST) {
        search->doubtful |= mentions(target, search->name);
        return false;
    }
    bool found = false;
    for (size_t i = 0; !found && i < target->count; i++)
        found = binds(search, target->children[i]);
    return found;
}

/* Whether every path that comes to the statement's end has assigned the name in it. */
static bool assigns(Search *search, const Syntax *statement) {
    if (!statement)
        return false;
    Syntax *const *children = statement->children;
    SyntaxKind kind = statement->kind;
    bool found = false;
    if (kind == SYNTAX_BLOCK) {
        for (size_t i = 0; !found && i < statement->count; i++)
            found = assigns(search, children[i]);
        return found;
    }
    bool has_head = kind == SYNTAX_ASSIGN || kind == SYNTAX_IF || kind == SYNTAX_FOR ||
                    kind == SYNTAX_WHILE || kind == SYNTAX_WITH;
    search->doubtful |= mentions(has_head ? children[0] : statement, search->name) ||
                        (kind == SYNTAX_BREAK && search->inner_loops == 0);
    if (kind == SYNTAX_ASSIGN) {
        for (size_t i = 1; !found && i < statement->count; i++)
            found = binds(search, children[i]);
        return found;
    }
    if (kind == SYNTAX_IF) {
        found = assigns(search, children[1]);
        return assigns(search, children[2]) && found;
    }
    if (kind == SYNTAX_FOR || kind == SYNTAX_WHILE) {
        search->inner_loops++;
        assigns(search, children[1]);
        search->inner_loops--;
        assigns(search, children[2]);
    }
    if (kind == SYNTAX_WITH)
        return assigns(search, children[1]);
    return kind == SYNTAX_BREAK || kind == SYNTAX_CONTINUE || kind == SYNTAX_RETURN ||
           kind == SYNTAX_RAISE;
}

bool loop_is_endless(const Syntax *loop) {
    const Syntax *test = loop->children[0];
    return loop->kind == SYNTAX_WHILE &&
           (test->kind == SYNTAX_BOOLEAN || test->kind == SYNTAX_INTEGER) && test->integer;
}

bool loop_surely_assigns(const Syntax *loop, const char *name) {
    Search search = {.name = name, .doubtful = mentions(loop->children[0], name)};
    if (!loop_is_endless(loop) && !assigns(&search, loop->children[2]))
        return false;
    if (loop->kind == SYNTAX_WHILE || !binds(&search, loop->children[3]))
        assigns(&search, loop->children[1]);
    return !search.doubtful;
}
