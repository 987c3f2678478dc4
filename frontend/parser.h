/* What the parsers of statements, expressions and literals share. They read all of Python, and
 * leave it to lowering to refuse what is reached and outside the language. */
#ifndef FRONTEND_PARSER_H
#define FRONTEND_PARSER_H

#include <string.h>

#include "frontend/lexer.h"
#include "frontend/syntax.h"

typedef struct {
    Arena *arena;
    Arena *scratch; /* for tokens and lists */
    const Source *source;
    const Token *token; /* the next */
    int depth;
    bool in_function, in_loop;
} Parser;

static inline bool token_is(const Token *token, const char *symbol) {
    return token->kind == TOKEN_SYMBOL && token->start[0] == symbol[0] &&
           (size_t)token->length == strlen(symbol) &&
           memcmp(token->start, symbol, strlen(symbol)) == 0;
}

static inline bool parser_sees(const Parser *parser, const char *symbol) {
    return token_is(parser->token, symbol);
}

static inline bool parser_accept(Parser *parser, const char *symbol) {
    bool found = parser_sees(parser, symbol);
    parser->token += found;
    return found;
}

static inline Position parser_position(const Parser *parser, const Token *token) {
    return (Position){parser->source, token->line, token->column, NULL};
}

_Noreturn void parser_expected(const Parser *parser, const char *what);
void parser_expect(Parser *parser, const char *symbol);
const char *parser_expect_name(Parser *parser);
/* Counts a level of the tree against the limit. The caller takes it off `depth` again. */
void parser_descend(Parser *parser);

Syntax *parser_node(const Parser *parser, SyntaxKind kind, const Token *at, Syntax *const *children,
                    size_t count);
Syntax *parser_text_node(const Parser *parser, SyntaxKind kind, const Token *at, const char *text,
                         Syntax *const *children, size_t count);

Syntax *parse_expression(Parser *parser);
/* One that may be starred, or name its value with :=. */
Syntax *parse_item(Parser *parser);
/* Items with commas between make a tuple. */
Syntax *parse_items(Parser *parser);
/* What stands between `for` and `in`. */
Syntax *parse_targets(Parser *parser);
/* Fails unless the expression can be assigned to. */
Syntax *check_target(const Parser *parser, Syntax *target);
/* These two read up to and past the closing symbol. */
Syntax *parse_parameters(Parser *parser, const char *closing);
void parse_arguments(Parser *parser, SyntaxList *arguments);

Syntax *parse_number(Parser *parser);
/* Adjacent strings are one. */
Syntax *parse_strings(Parser *parser);

#endif
