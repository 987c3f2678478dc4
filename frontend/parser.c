#include "frontend/parser.h"

#include "frontend/bounds.h"
#include "support/stack.h"
#include "support/text.h"

void parser_expected(const Parser *parser, const char *what) {
    const Token *token = parser->token;
    const char *found = NULL;
    if (token->kind == TOKEN_END)
        found = "the end of the source";
    else if (token->kind == TOKEN_NEWLINE)
        found = "the end of the line";
    else if (token->kind == TOKEN_INDENT)
        found = "an indent";
    else if (token->kind == TOKEN_DEDENT)
        found = "the end of the block";
    else if (token->kind == TOKEN_STRING)
        found = "a string";
    else
        found = arena_printf(parser->scratch, "'%.*s'", token->length, token->start);
    fail(SUFFICE_ERROR_SYNTAX, parser_position(parser, token), "expected %s, but found %s", what,
         found);
}

void parser_expect(Parser *parser, const char *symbol) {
    if (!parser_accept(parser, symbol))
        parser_expected(parser, arena_printf(parser->scratch, "'%s'", symbol));
}

const char *parser_expect_name(Parser *parser) {
    if (parser->token->kind != TOKEN_NAME)
        parser_expected(parser, "a name");
    return token_name(parser->arena, parser->token++);
}

void parser_descend(Parser *parser) {
    stack_require_level(parser_position(parser, parser->token));
    if (++parser->depth > MAX_NESTING)
        fail(SUFFICE_ERROR_LIMIT, parser_position(parser, parser->token),
             "the code is nested more than %d deep", MAX_NESTING);
}

Syntax *parser_node(const Parser *parser, SyntaxKind kind, const Token *at, Syntax *const *children,
                    size_t count) {
    return syntax_create(parser->arena, kind, parser_position(parser, at), children, count);
}

Syntax *parser_text_node(const Parser *parser, SyntaxKind kind, const Token *at, const char *text,
                         Syntax *const *children, size_t count) {
    Syntax *syntax = parser_node(parser, kind, at, children, count);
    syntax->text = text;
    return syntax;
}
