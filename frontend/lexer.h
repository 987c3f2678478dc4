/* Python's tokens. They point into the source, and the list lives in the arena passed. */
#ifndef FRONTEND_LEXER_H
#define FRONTEND_LEXER_H

#include "support/error.h"

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_INDENT,
    TOKEN_DEDENT,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* punctuation or a reserved word */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its prefix and quotes */
} TokenKind;

typedef struct {
    const char *start;
    TokenKind kind;
    int length, line, column;
} Token;

/* The tokens from `start`, which lies at `position`, up to `end`; the last is TOKEN_END. Without
 * `layout`, the text is read as if it stood in brackets. */
const Token *lex(Arena *arena, Position position, const char *start, const char *end, bool layout);

/* A name as Python compares it: in Unicode's normal form KC. */
const char *token_name(Arena *arena, const Token *token);

/* The first of the `stops` in an f-string's field that is outside brackets and strings, or NULL. */
const char *field_end(const char *start, const char *end, const char *stops);

#endif
