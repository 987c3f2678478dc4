#include "frontend/syntax.h"

#include <string.h>

#include "frontend/bounds.h"
#include "support/text.h"

Syntax *syntax_create(Arena *arena, SyntaxKind kind, Position position, Syntax *const *children,
                      size_t count) {
    Syntax *syntax = NEW(arena, Syntax);
    *syntax = (Syntax){.kind = kind, .line = position.line, .column = position.column};
    syntax->count = (uint32_t)count;
    if (count)
        syntax->children =
            (Syntax **)arena_copy(arena, (const void *)children, count, sizeof(Syntax *));
    return syntax;
}

const char *operator_spelling(Operator operation) {
    static const char *const spellings[] = {
        [OPERATOR_ADD] = "+",
        [OPERATOR_SUBTRACT] = "-",
        [OPERATOR_MULTIPLY] = "*",
        [OPERATOR_DIVIDE] = "/",
        [OPERATOR_FLOOR_DIVIDE] = "//",
        [OPERATOR_REMAINDER] = "%",
        [OPERATOR_POWER] = "**",
        [OPERATOR_MATMUL] = "@",
        [OPERATOR_AND] = "&",
        [OPERATOR_OR] = "|",
        [OPERATOR_XOR] = "^",
        [OPERATOR_LEFT_SHIFT] = "<<",
        [OPERATOR_RIGHT_SHIFT] = ">>",
        [OPERATOR_EQUAL] = "==",
        [OPERATOR_NOT_EQUAL] = "!=",
        [OPERATOR_LESS] = "<",
        [OPERATOR_LESS_EQUAL] = "<=",
        [OPERATOR_GREATER] = ">",
        [OPERATOR_GREATER_EQUAL] = ">=",
        [OPERATOR_IS] = "is",
        [OPERATOR_IS_NOT] = "is not",
        [OPERATOR_IN] = "in",
        [OPERATOR_NOT_IN] = "not in",
        [OPERATOR_NEGATE] = "-",
        [OPERATOR_PLUS] = "+",
        [OPERATOR_INVERT] = "~",
        [OPERATOR_NOT] = "not",
    };
    return spellings[operation];
}

const char *syntax_path(Arena *arena, const Syntax *syntax) {
    if (syntax->kind == SYNTAX_NAME)
        return syntax->text;
    const char *field = NULL;
    if (syntax->kind == SYNTAX_ATTRIBUTE)
        field = syntax->text;
    else if (syntax->kind == SYNTAX_SUBSCRIPT && syntax->children[1]->kind == SYNTAX_STRING)
        field = syntax->children[1]->text;
    const char *object = field ? syntax_path(arena, syntax->children[0]) : NULL;
    return object ? arena_printf(arena, "%s.%s", object, field) : NULL;
}

const Syntax *syntax_root(const Syntax *syntax) {
    while (syntax->kind == SYNTAX_ATTRIBUTE || syntax->kind == SYNTAX_SUBSCRIPT)
        syntax = syntax->children[0];
    return syntax->kind == SYNTAX_NAME ? syntax : NULL;
}

bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

bool syntax_is_jit(const Syntax *decorator) {
    if (decorator->kind == SYNTAX_CALL) /* jit(...), or partial(jit, ...) */
        return syntax_is_jit(decorator->children[0]) ||
               (decorator->count > 1 && syntax_is_jit(decorator->children[1]));
    return (decorator->kind == SYNTAX_NAME || decorator->kind == SYNTAX_ATTRIBUTE) &&
           (strcmp(decorator->text, "jit") == 0 || strcmp(decorator->text, "njit") == 0);
}

const Source *source_create(Arena *arena, const char *path, const char *text) {
    if (strnlen(text, MAX_SOURCE_BYTES + 1) > MAX_SOURCE_BYTES)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "the source is longer than the limit of %d MiB",
             MAX_SOURCE_BYTES >> 20);
    static const char mark[] = "\xef\xbb\xbf";
    if (strncmp(text, mark, strlen(mark)) == 0)
        text += strlen(mark);

    char *copy = arena_string(arena, text);
    char *end = copy;
    for (; *text; text++) {
        if (*text != '\r')
            *end++ = *text;
        else if (text[1] != '\n')
            *end++ = '\n';
    }
    *end = '\0';

    Source *source = NEW(arena, Source);
    *source = (Source){path ? arena_string(arena, path) : NULL, copy};
    return source;
}
