/* Statements and modules. */
#include "frontend/parser.h"
#include "support/text.h"

static void parse_line(Parser *parser, SyntaxList *statements);

static Syntax *block_of(const Parser *parser, const Token *at, const SyntaxList *statements) {
    return parser_node(parser, SYNTAX_BLOCK, at, statements->items, statements->count);
}

static bool accept_kind(Parser *parser, TokenKind kind) {
    bool found = parser->token->kind == kind;
    parser->token += found;
    return found;
}

static bool sees_statement_end(const Parser *parser) {
    return parser->token->kind == TOKEN_NEWLINE || parser_sees(parser, ";");
}

static bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && (size_t)token->length == strlen(word) &&
           memcmp(token->start, word, strlen(word)) == 0;
}

static Syntax *string_node(const Parser *parser, const Token *at, const char *text) {
    return parser_text_node(parser, SYNTAX_STRING, at, text, NULL, 0);
}

/* Imports */

static const char *parse_dotted_name(Parser *parser) {
    Text name = {.arena = parser->arena};
    do
        text_printf(&name, "%s%s", name.length ? "." : "", parser_expect_name(parser));
    while (parser_accept(parser, "."));
    return text_string(&name);
}

static void parse_import(Parser *parser, SyntaxList *statements) {
    do {
        const Token *start = parser->token;
        const char *module = parse_dotted_name(parser);
        const char *name = NULL;
        if (parser_accept(parser, "as"))
            name = parser_expect_name(parser);
        else
            name = module = token_name(parser->arena, start);
        PUSH(parser->scratch, statements,
             parser_text_node(parser, SYNTAX_IMPORT, start, name,
                              CHILDREN(string_node(parser, start, module), NULL)));
    } while (parser_accept(parser, ","));
}

static void parse_from(Parser *parser, SyntaxList *statements) {
    const Token *start = parser->token;
    const char *dots = "";
    while (parser_accept(parser, ".") || parser_accept(parser, "..."))
        dots = ".";
    const char *path = *dots && parser_sees(parser, "import") ? "" : parse_dotted_name(parser);
    Syntax *module = string_node(parser, start, arena_printf(parser->arena, "%s%s", dots, path));
    parser_expect(parser, "import");
    bool bracketed = parser_accept(parser, "(");
    do {
        const Token *at = parser->token;
        const char *member = parser_accept(parser, "*") ? "*" : parser_expect_name(parser);
        const char *name = parser_accept(parser, "as") ? parser_expect_name(parser) : member;
        PUSH(parser->scratch, statements,
             parser_text_node(parser, SYNTAX_IMPORT, at, name,
                              CHILDREN(module, string_node(parser, at, member))));
    } while (parser_accept(parser, ",") && !parser_sees(parser, ")"));
    if (bracketed)
        parser_expect(parser, ")");
}

/* Simple statements */

static Syntax *parse_declared_names(Parser *parser, SyntaxKind kind, const Token *start) {
    SyntaxList names = {0};
    do {
        const Token *at = parser->token;
        PUSH(parser->scratch, &names,
             parser_text_node(parser, SYNTAX_NAME, at, parser_expect_name(parser), NULL, 0));
    } while (parser_accept(parser, ","));
    return parser_node(parser, kind, start, names.items, names.count);
}

static Syntax *parse_assert(Parser *parser, const Token *start) {
    const Token *first = parser->token;
    Syntax *condition = parse_expression(parser);
    Text words = {.arena = parser->arena};
    for (const Token *token = first; token < parser->token; token++) {
        if (token > first && token[-1].start + token[-1].length < token->start)
            text_append(&words, " ", 1);
        text_append(&words, token->start, (size_t)token->length);
    }
    Syntax *message = parser_accept(parser, ",") ? parse_expression(parser) : NULL;
    return parser_text_node(parser, SYNTAX_ASSERT, start, text_string(&words),
                            CHILDREN(condition, message));
}

static bool accept_augmented(Parser *parser, Operator *operation) {
    const Token *token = parser->token;
    if (token->kind != TOKEN_SYMBOL || token->length < 2 || token->start[token->length - 1] != '=')
        return false;
    for (*operation = OPERATOR_ADD; *operation <= OPERATOR_RIGHT_SHIFT; ++*operation) {
        Token stem = *token;
        stem.length--;
        if (token_is(&stem, operator_spelling(*operation)))
            return accept_kind(parser, TOKEN_SYMBOL);
    }
    return false;
}

static Syntax *parse_assignment(Parser *parser) {
    const Token *start = parser->token;
    Syntax *first = parse_items(parser);
    const Token *sign = parser->token;
    Operator operation = OPERATOR_ADD;
    if (accept_augmented(parser, &operation)) {
        if (first->kind == SYNTAX_TUPLE || first->kind == SYNTAX_LIST)
            fail(SUFFICE_ERROR_SYNTAX, parser_position(parser, start),
                 "an augmented assignment takes one target");
        Syntax *syntax = parser_node(parser, SYNTAX_AUGMENTED, sign,
                                     CHILDREN(parse_items(parser), check_target(parser, first)));
        syntax->operation = operation;
        return syntax;
    }
    if (parser_accept(parser, ":")) {
        parse_expression(parser);
        Syntax *value = parser_accept(parser, "=") ? parse_items(parser) : NULL;
        return parser_node(parser, SYNTAX_DECLARATION, start,
                           CHILDREN(value, check_target(parser, first)));
    }
    if (!parser_sees(parser, "="))
        return parser_node(parser, SYNTAX_DISCARD, start, CHILDREN(first));
    SyntaxList parts = {0};
    PUSH(parser->scratch, &parts, first);
    while (parser_accept(parser, "=")) {
        PUSH(parser->scratch, &parts, check_target(parser, parts.items[0]));
        parts.items[0] = parse_items(parser);
    }
    return parser_node(parser, SYNTAX_ASSIGN, start, parts.items, parts.count);
}

static Syntax *parse_jump(Parser *parser) {
    const Token *start = parser->token++;
    bool returns = token_is(start, "return");
    if (!(returns ? parser->in_function : parser->in_loop))
        fail(SUFFICE_ERROR_SYNTAX, parser_position(parser, start), "'%.*s' is outside any %s",
             start->length, start->start, returns ? "function" : "loop");
    if (!returns)
        return parser_node(parser, token_is(start, "break") ? SYNTAX_BREAK : SYNTAX_CONTINUE, start,
                           NULL, 0);
    return parser_node(parser, SYNTAX_RETURN, start,
                       CHILDREN(sees_statement_end(parser) ? NULL : parse_items(parser)));
}

/* NULL for one that does nothing. */
static Syntax *parse_simple(Parser *parser) {
    const Token *start = parser->token;
    if (parser_sees(parser, "return") || parser_sees(parser, "break") ||
        parser_sees(parser, "continue"))
        return parse_jump(parser);
    if (parser_accept(parser, "pass"))
        return NULL;
    if (parser_accept(parser, "assert"))
        return parse_assert(parser, start);
    if (parser_accept(parser, "global"))
        return parse_declared_names(parser, SYNTAX_GLOBAL, start);
    if (parser_accept(parser, "nonlocal"))
        return parse_declared_names(parser, SYNTAX_NONLOCAL, start);
    if (parser_accept(parser, "del"))
        return parser_node(parser, SYNTAX_DELETE, start, CHILDREN(parse_targets(parser)));
    if (parser_accept(parser, "raise")) {
        Syntax *exception = sees_statement_end(parser) ? NULL : parse_expression(parser);
        if (parser_accept(parser, "from"))
            parse_expression(parser);
        return parser_node(parser, SYNTAX_RAISE, start, CHILDREN(exception));
    }
    if (is_word(start, "type") && start[1].kind == TOKEN_NAME)
        parser->token++;
    Syntax *statement = parse_assignment(parser);
    bool is_docstring =
        statement->kind == SYNTAX_DISCARD && statement->children[0]->kind == SYNTAX_STRING;
    return is_docstring ? NULL : statement;
}

static void parse_simple_line(Parser *parser, SyntaxList *statements) {
    do {
        if (parser_accept(parser, "import")) {
            parse_import(parser, statements);
        } else if (parser_accept(parser, "from")) {
            parse_from(parser, statements);
        } else {
            Syntax *statement = parse_simple(parser);
            if (statement)
                PUSH(parser->scratch, statements, statement);
        }
    } while (parser_accept(parser, ";") && parser->token->kind != TOKEN_NEWLINE);
    if (!accept_kind(parser, TOKEN_NEWLINE))
        parser_expected(parser, "an operator or the end of the line");
}

/* Compound statements */

static Syntax *parse_block(Parser *parser) {
    parser_expect(parser, ":");
    SyntaxList statements = {0};
    bool indented = accept_kind(parser, TOKEN_NEWLINE);
    if (indented && !accept_kind(parser, TOKEN_INDENT))
        parser_expected(parser, "an indented block");
    const Token *start = parser->token;
    parser_descend(parser);
    if (!indented)
        parse_simple_line(parser, &statements);
    while (indented && !accept_kind(parser, TOKEN_DEDENT))
        parse_line(parser, &statements);
    parser->depth--;
    return block_of(parser, start, &statements);
}

static Syntax *parse_body(Parser *parser, bool in_function, bool in_loop) {
    Parser inner = *parser;
    inner.in_function = in_function;
    inner.in_loop = in_loop;
    Syntax *block = parse_block(&inner);
    parser->token = inner.token;
    return block;
}

static Syntax *parse_else(Parser *parser) {
    return parser_accept(parser, "else") ? parse_block(parser) : NULL;
}

static Syntax *parse_if(Parser *parser, const Token *start) {
    Syntax *condition = parse_item(parser);
    Syntax *block = parse_block(parser);
    const Token *next = parser->token;
    if (!parser_accept(parser, "elif"))
        return parser_node(parser, SYNTAX_IF, start,
                           CHILDREN(condition, block, parse_else(parser)));
    parser_descend(parser);
    Syntax *rest = parser_node(parser, SYNTAX_BLOCK, next, CHILDREN(parse_if(parser, next)));
    parser->depth--;
    return parser_node(parser, SYNTAX_IF, start, CHILDREN(condition, block, rest));
}

static Syntax *parse_while(Parser *parser, const Token *start) {
    Syntax *condition = parse_item(parser);
    Syntax *body = parse_body(parser, parser->in_function, true);
    return parser_node(parser, SYNTAX_WHILE, start, CHILDREN(condition, body, parse_else(parser)));
}

static Syntax *parse_for(Parser *parser, const Token *start) {
    Syntax *target = parse_targets(parser);
    parser_expect(parser, "in");
    Syntax *iterable = parse_items(parser);
    Syntax *body = parse_body(parser, parser->in_function, true);
    return parser_node(parser, SYNTAX_FOR, start,
                       CHILDREN(iterable, body, parse_else(parser), target));
}

/* The token after the bracket that closes this one. */
static const Token *past_brackets(const Token *token) {
    int depth = 0;
    do {
        if (token->kind == TOKEN_SYMBOL)
            depth +=
                (strchr("([{", *token->start) != NULL) - (strchr(")]}", *token->start) != NULL);
        token++;
    } while (depth > 0);
    return token;
}

/* Several contexts become one statement inside another. */
static Syntax *parse_with(Parser *parser, const Token *start, bool bracketed) {
    Syntax *context = parse_expression(parser);
    Syntax *target =
        parser_accept(parser, "as") ? check_target(parser, parse_expression(parser)) : NULL;
    Syntax *body = NULL;
    if (parser_accept(parser, ",") && !parser_sees(parser, ")")) {
        parser_descend(parser);
        body = parser_node(parser, SYNTAX_BLOCK, start,
                           CHILDREN(parse_with(parser, start, bracketed)));
        parser->depth--;
    } else {
        if (bracketed)
            parser_expect(parser, ")");
        body = parse_block(parser);
    }
    return parser_node(parser, SYNTAX_WITH, start, CHILDREN(context, body, target));
}

static Syntax *parse_try(Parser *parser, const Token *start) {
    SyntaxList blocks = {0};
    PUSH(parser->scratch, &blocks, parse_block(parser));
    while (parser_accept(parser, "except")) {
        if (!parser_sees(parser, ":"))
            parse_items(parser);
        if (parser_accept(parser, "as"))
            parser_expect_name(parser);
        PUSH(parser->scratch, &blocks, parse_block(parser));
    }
    while (parser_accept(parser, "else") || parser_accept(parser, "finally"))
        PUSH(parser->scratch, &blocks, parse_block(parser));
    return parser_node(parser, SYNTAX_TRY, start, blocks.items, blocks.count);
}

static Syntax *parse_definition(Parser *parser) {
    SyntaxList decorators = {0};
    while (parser_accept(parser, "@")) {
        PUSH(parser->scratch, &decorators, parse_item(parser));
        if (!accept_kind(parser, TOKEN_NEWLINE))
            parser_expected(parser, "the end of the line");
    }
    const Token *start = parser->token;
    if (parser_accept(parser, "async"))
        PUSH(parser->scratch, &decorators,
             parser_text_node(parser, SYNTAX_UNSUPPORTED, start, "async", NULL, 0));
    bool is_class = parser_accept(parser, "class");
    if (!is_class)
        parser_expect(parser, "def");
    const char *name = parser_expect_name(parser);
    if (parser_sees(parser, "["))
        parser->token = past_brackets(parser->token);

    Syntax *head = NULL;
    if (is_class) {
        SyntaxList bases = {0};
        if (parser_accept(parser, "("))
            parse_arguments(parser, &bases);
        head = parser_node(parser, SYNTAX_TUPLE, start, bases.items, bases.count);
    } else {
        parser_expect(parser, "(");
        head = parse_parameters(parser, ")");
        if (parser_accept(parser, "->"))
            parse_expression(parser);
    }
    Syntax *body = parse_body(parser, !is_class, false);
    Syntax *list = parser_node(parser, SYNTAX_TUPLE, start, decorators.items, decorators.count);
    return parser_text_node(parser, is_class ? SYNTAX_CLASS : SYNTAX_FUNCTION, start, name,
                            CHILDREN(head, body, list));
}

/* `match` is a name, except where it opens a block. Such a block is stepped over. */
static Syntax *parse_match(Parser *parser) {
    const Token *start = parser->token;
    const Token *token = start;
    while (token->kind != TOKEN_NEWLINE)
        token++;
    if (!token_is(token - 1, ":") || token[1].kind != TOKEN_INDENT)
        return NULL;
    int depth = 0;
    do {
        token++;
        depth += (token->kind == TOKEN_INDENT) - (token->kind == TOKEN_DEDENT);
    } while (depth > 0);
    parser->token = token + 1;
    return parser_text_node(parser, SYNTAX_UNSUPPORTED, start, "a match statement", NULL, 0);
}

/* NULL if the line starts no compound statement. */
static Syntax *parse_compound(Parser *parser) {
    const Token *start = parser->token;
    if (start->kind != TOKEN_SYMBOL)
        return is_word(start, "match") ? parse_match(parser) : NULL;
    /* Only an async function can hold an async loop or context, and that is refused. */
    if (!token_is(start + 1, "def"))
        parser_accept(parser, "async");
    if (parser_accept(parser, "if"))
        return parse_if(parser, start);
    if (parser_accept(parser, "while"))
        return parse_while(parser, start);
    if (parser_accept(parser, "for"))
        return parse_for(parser, start);
    if (parser_accept(parser, "try"))
        return parse_try(parser, start);
    if (parser_accept(parser, "with")) {
        bool bracketed = parser_sees(parser, "(") && token_is(past_brackets(parser->token), ":");
        parser->token += bracketed;
        return parse_with(parser, start, bracketed);
    }
    if (parser_sees(parser, "def") || parser_sees(parser, "class") || parser_sees(parser, "@") ||
        parser_sees(parser, "async"))
        return parse_definition(parser);
    return NULL;
}

static void parse_line(Parser *parser, SyntaxList *statements) {
    Syntax *compound = parse_compound(parser);
    if (compound)
        PUSH(parser->scratch, statements, compound);
    else
        parse_simple_line(parser, statements);
}

static Parser start_parser(Arena *arena, const Source *source, bool layout) {
    Parser parser = {.arena = arena, .scratch = arena_create(arena), .source = source};
    parser.token = lex(parser.scratch, (Position){source, 1, 1, NULL}, source->text,
                       source->text + strlen(source->text), layout);
    return parser;
}

Syntax *parse_module(Arena *arena, const Source *source) {
    Parser parser = start_parser(arena, source, true);
    const Token *start = parser.token;
    SyntaxList statements = {0};
    while (parser.token->kind != TOKEN_END)
        parse_line(&parser, &statements);
    Syntax *block = block_of(&parser, start, &statements);
    arena_destroy(parser.scratch);
    return block;
}

Syntax *parse_lone_expression(Arena *arena, const Source *source) {
    Parser parser = start_parser(arena, source, false);
    Syntax *expression = parse_items(&parser);
    if (parser.token->kind != TOKEN_END)
        parser_expected(&parser, "an operator or the end of the expression");
    arena_destroy(parser.scratch);
    return expression;
}
