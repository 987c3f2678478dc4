/* Expressions, by recursive descent and precedence climbing. */
#include "frontend/parser.h"
#include "support/map.h"

/* From the loosest to the tightest. */
typedef enum {
    LEVEL_NONE,
    LEVEL_COMPARISON,
    LEVEL_OR,
    LEVEL_XOR,
    LEVEL_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
} Level;

static Syntax *parse_factor(Parser *parser);
static Syntax *parse_logical(Parser *parser, SyntaxKind kind);

static Syntax *list_node(const Parser *parser, SyntaxKind kind, const Token *at,
                         const SyntaxList *list) {
    return parser_node(parser, kind, at, list->items, list->count);
}

static Syntax *operation(const Parser *parser, const Token *at, Operator operation,
                         Syntax *operand) {
    Syntax *syntax = parser_node(parser, SYNTAX_OPERATION, at, CHILDREN(operand));
    syntax->operation = operation;
    return syntax;
}

static bool sees_expression(const Parser *parser) {
    static const char *const starts[] = {"(",    "[",    "{",     "-",   "+",      "~",     "*",
                                         "None", "True", "False", "not", "lambda", "await", "..."};
    TokenKind kind = parser->token->kind;
    for (size_t i = 0; kind == TOKEN_SYMBOL && i < COUNT_OF(starts); i++)
        if (parser_sees(parser, starts[i]))
            return true;
    return kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == TOKEN_STRING;
}

static bool sees_clause(const Parser *parser) {
    return parser_sees(parser, "for") || parser_sees(parser, "async");
}

static Syntax *parse_generator(Parser *parser, const Token *at, Syntax *element) {
    SyntaxList parts = {0};
    PUSH(parser->scratch, &parts, element);
    int depth = parser->depth;
    while (sees_clause(parser) || parser_sees(parser, "if")) {
        const Token *start = parser->token;
        parser_descend(parser);
        if (parser_accept(parser, "if")) {
            PUSH(parser->scratch, &parts, parse_logical(parser, SYNTAX_OR));
            continue;
        }
        parser_accept(parser, "async");
        parser_expect(parser, "for");
        Syntax *target = parse_targets(parser);
        parser_expect(parser, "in");
        PUSH(parser->scratch, &parts,
             parser_node(parser, SYNTAX_CLAUSE, start,
                         CHILDREN(parse_logical(parser, SYNTAX_OR), target)));
    }
    parser->depth = depth;
    return list_node(parser, SYNTAX_GENERATOR, at, &parts);
}

/* The items of a display, up to and past its closing bracket; or a generator. */
static Syntax *parse_display(Parser *parser, SyntaxKind kind, Syntax *(*parse_one)(Parser *),
                             const char *closing) {
    const Token *start = parser->token - 1;
    SyntaxList items = {0};
    while (!parser_accept(parser, closing)) {
        Syntax *item = parse_one(parser);
        bool lone = items.count == 0;
        if (lone && sees_clause(parser)) {
            item = parse_generator(parser, start, item);
            parser_expect(parser, closing);
            if (kind == SYNTAX_TUPLE)
                return item;
            return parser_node(parser, kind == SYNTAX_LIST ? SYNTAX_LIST_OF : SYNTAX_DICT_OF, start,
                               CHILDREN(item));
        }
        if (lone && kind == SYNTAX_TUPLE && parser_accept(parser, closing))
            return item;
        PUSH(parser->scratch, &items, item);
        if (!parser_sees(parser, closing) && !parser_accept(parser, ","))
            parser_expected(parser, "an operator, a comma or a closing bracket");
    }
    return list_node(parser, kind, start, &items);
}

static Syntax *parse_entry(Parser *parser) {
    const Token *start = parser->token;
    if (parser_accept(parser, "**"))
        return parser_node(parser, SYNTAX_DOUBLE_STARRED, start,
                           CHILDREN(parse_expression(parser)));
    Syntax *key = parse_item(parser);
    if (!parser_accept(parser, ":"))
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, start, "a set", CHILDREN(key));
    return parser_node(parser, SYNTAX_TUPLE, start, CHILDREN(key, parse_expression(parser)));
}

static Syntax *parse_atom(Parser *parser) {
    const Token *start = parser->token;
    if (start->kind == TOKEN_NAME)
        return parser_text_node(parser, SYNTAX_NAME, start, parser_expect_name(parser), NULL, 0);
    if (start->kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (start->kind == TOKEN_STRING)
        return parse_strings(parser);
    if (parser_accept(parser, "("))
        return parse_display(parser, SYNTAX_TUPLE, parse_item, ")");
    if (parser_accept(parser, "["))
        return parse_display(parser, SYNTAX_LIST, parse_item, "]");
    if (parser_accept(parser, "{"))
        return parse_display(parser, SYNTAX_DICT, parse_entry, "}");
    if (parser_accept(parser, "None"))
        return parser_node(parser, SYNTAX_NONE, start, NULL, 0);
    if (parser_accept(parser, "..."))
        return parser_node(parser, SYNTAX_ELLIPSIS, start, NULL, 0);
    if (!parser_accept(parser, "True") && !parser_accept(parser, "False"))
        parser_expected(parser, "an expression");
    Syntax *boolean = parser_node(parser, SYNTAX_BOOLEAN, start, NULL, 0);
    boolean->integer = token_is(start, "True");
    return boolean;
}

static Syntax *parse_argument(Parser *parser) {
    const Token *start = parser->token;
    if (parser_accept(parser, "**"))
        return parser_node(parser, SYNTAX_DOUBLE_STARRED, start,
                           CHILDREN(parse_expression(parser)));
    if (start->kind == TOKEN_NAME && token_is(start + 1, "=")) {
        const char *name = parser_expect_name(parser);
        parser->token++;
        return parser_text_node(parser, SYNTAX_KEYWORD, start, name,
                                CHILDREN(parse_expression(parser)));
    }
    Syntax *value = parse_item(parser);
    return sees_clause(parser) ? parse_generator(parser, start, value) : value;
}

void parse_arguments(Parser *parser, SyntaxList *arguments) {
    while (!parser_accept(parser, ")")) {
        PUSH(parser->scratch, arguments, parse_argument(parser));
        if (!parser_sees(parser, ")") && !parser_accept(parser, ","))
            parser_expected(parser, "an operator, a comma or ')'");
    }
}

static Syntax *parse_index(Parser *parser) {
    const Token *start = parser->token;
    Syntax *parts[3] = {parser_sees(parser, ":") ? NULL : parse_item(parser)};
    if (!parser_sees(parser, ":"))
        return parts[0];
    for (int i = 1; i < 3 && parser_accept(parser, ":"); i++)
        parts[i] = sees_expression(parser) ? parse_expression(parser) : NULL;
    return parser_node(parser, SYNTAX_SLICE, start, parts, 3);
}

static Syntax *parse_separated(Parser *parser, Syntax *(*parse_one)(Parser *)) {
    const Token *start = parser->token;
    Syntax *first = parse_one(parser);
    if (!parser_sees(parser, ",") && first->kind != SYNTAX_STARRED)
        return first;
    SyntaxList items = {0};
    PUSH(parser->scratch, &items, first);
    while (parser_accept(parser, ",") && (sees_expression(parser) || parser_sees(parser, ":")) &&
           (parse_one == parse_index || !parser_sees(parser, ":")))
        PUSH(parser->scratch, &items, parse_one(parser));
    return list_node(parser, SYNTAX_TUPLE, start, &items);
}

static Syntax *parse_primary(Parser *parser) {
    const Token *start = parser->token;
    Syntax *value = parse_atom(parser);
    for (int depth = parser->depth;; parser_descend(parser)) {
        if (parser_accept(parser, ".")) {
            const Token *name = parser->token;
            value = parser_text_node(parser, SYNTAX_ATTRIBUTE, name, parser_expect_name(parser),
                                     CHILDREN(value));
        } else if (parser_accept(parser, "(")) {
            SyntaxList parts = {0};
            PUSH(parser->scratch, &parts, value);
            parse_arguments(parser, &parts);
            value = list_node(parser, SYNTAX_CALL, start, &parts);
        } else if (parser_accept(parser, "[")) {
            value = parser_node(parser, SYNTAX_SUBSCRIPT, start,
                                CHILDREN(value, parse_separated(parser, parse_index)));
            parser_expect(parser, "]");
        } else {
            parser->depth = depth;
            return value;
        }
    }
}

static Syntax *parse_deeper(Parser *parser, Syntax *(*parse_one)(Parser *)) {
    parser_descend(parser);
    Syntax *syntax = parse_one(parser);
    parser->depth--;
    return syntax;
}

static Syntax *parse_factor(Parser *parser) {
    static const Operator prefixes[] = {OPERATOR_NEGATE, OPERATOR_PLUS, OPERATOR_INVERT};
    const Token *start = parser->token;
    for (size_t i = 0; start->kind == TOKEN_SYMBOL && i < COUNT_OF(prefixes); i++)
        if (parser_accept(parser, operator_spelling(prefixes[i])))
            return operation(parser, start, prefixes[i], parse_deeper(parser, parse_factor));
    if (parser_accept(parser, "await"))
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, start, "await",
                                CHILDREN(parse_deeper(parser, parse_factor)));
    Syntax *base = parse_primary(parser);
    const Token *power = parser->token;
    if (!parser_accept(parser, "**"))
        return base;
    Syntax *exponent = operation(parser, power, OPERATOR_POWER, parse_deeper(parser, parse_factor));
    return parser_node(parser, SYNTAX_CHAIN, start, CHILDREN(base, exponent));
}

typedef struct {
    const char *first, *second;
    Operator operation;
    Level level;
} Infix;

static const Infix *peek_infix(const Parser *parser) {
    static const Infix table[] = {
        {"+", NULL, OPERATOR_ADD, LEVEL_SUM},
        {"-", NULL, OPERATOR_SUBTRACT, LEVEL_SUM},
        {"*", NULL, OPERATOR_MULTIPLY, LEVEL_PRODUCT},
        {"/", NULL, OPERATOR_DIVIDE, LEVEL_PRODUCT},
        {"//", NULL, OPERATOR_FLOOR_DIVIDE, LEVEL_PRODUCT},
        {"%", NULL, OPERATOR_REMAINDER, LEVEL_PRODUCT},
        {"@", NULL, OPERATOR_MATMUL, LEVEL_PRODUCT},
        {"&", NULL, OPERATOR_AND, LEVEL_AND},
        {"|", NULL, OPERATOR_OR, LEVEL_OR},
        {"^", NULL, OPERATOR_XOR, LEVEL_XOR},
        {"<<", NULL, OPERATOR_LEFT_SHIFT, LEVEL_SHIFT},
        {">>", NULL, OPERATOR_RIGHT_SHIFT, LEVEL_SHIFT},
        {"==", NULL, OPERATOR_EQUAL, LEVEL_COMPARISON},
        {"!=", NULL, OPERATOR_NOT_EQUAL, LEVEL_COMPARISON},
        {"<", NULL, OPERATOR_LESS, LEVEL_COMPARISON},
        {"<=", NULL, OPERATOR_LESS_EQUAL, LEVEL_COMPARISON},
        {">", NULL, OPERATOR_GREATER, LEVEL_COMPARISON},
        {">=", NULL, OPERATOR_GREATER_EQUAL, LEVEL_COMPARISON},
        {"is", "not", OPERATOR_IS_NOT, LEVEL_COMPARISON},
        {"is", NULL, OPERATOR_IS, LEVEL_COMPARISON},
        {"in", NULL, OPERATOR_IN, LEVEL_COMPARISON},
        {"not", "in", OPERATOR_NOT_IN, LEVEL_COMPARISON},
    };
    if (parser->token->kind != TOKEN_SYMBOL)
        return NULL;
    for (const Infix *infix = table; infix < table + COUNT_OF(table); infix++)
        if (parser_sees(parser, infix->first) &&
            (!infix->second || token_is(parser->token + 1, infix->second)))
            return infix;
    return NULL;
}

/* Operators that bind tighter than `above`. */
static Syntax *parse_infix(Parser *parser, Level above) {
    const Token *start = parser->token;
    Syntax *left = parse_factor(parser);
    const Infix *infix = peek_infix(parser);
    while (infix && infix->level > above) {
        Level level = infix->level;
        SyntaxList links = {0};
        PUSH(parser->scratch, &links, left);
        for (; infix && infix->level == level; infix = peek_infix(parser)) {
            const Token *at = parser->token;
            parser->token += infix->second ? 2 : 1;
            PUSH(parser->scratch, &links,
                 operation(parser, at, infix->operation, parse_infix(parser, level)));
        }
        left = list_node(parser, level == LEVEL_COMPARISON ? SYNTAX_COMPARISON : SYNTAX_CHAIN,
                         start, &links);
    }
    return left;
}

static Syntax *parse_not(Parser *parser) {
    const Token *start = parser->token;
    if (parser_accept(parser, "not"))
        return operation(parser, start, OPERATOR_NOT, parse_deeper(parser, parse_not));
    return parse_infix(parser, LEVEL_NONE);
}

static Syntax *parse_logical(Parser *parser, SyntaxKind kind) {
    const Token *start = parser->token;
    SyntaxList operands = {0};
    while (true) {
        Syntax *operand = kind == SYNTAX_OR ? parse_logical(parser, SYNTAX_AND) : parse_not(parser);
        bool more = parser_accept(parser, kind == SYNTAX_OR ? "or" : "and");
        if (!more && operands.count == 0)
            return operand;
        PUSH(parser->scratch, &operands, operand);
        if (!more)
            return list_node(parser, kind, start, &operands);
    }
}

static Syntax *parse_parameter(Parser *parser, ParameterKind kind, bool annotated) {
    const Token *start = parser->token;
    const char *name = parser_expect_name(parser);
    Syntax *annotation = annotated && parser_accept(parser, ":") ? parse_item(parser) : NULL;
    Syntax *fallback = parser_accept(parser, "=") ? parse_expression(parser) : NULL;
    Syntax *parameter =
        parser_text_node(parser, SYNTAX_PARAMETER, start, name, CHILDREN(annotation, fallback));
    parameter->parameter_kind = kind;
    return parameter;
}

static void check_distinct(const Parser *parser, const SyntaxList *parameters) {
    Map seen = {.arena = parser->scratch};
    for (size_t i = 0; parameters->count > 1 && i < parameters->count; i++) {
        const Syntax *parameter = parameters->items[i];
        if (map_get(&seen, parameter->text, strlen(parameter->text)))
            fail(SUFFICE_ERROR_SYNTAX, syntax_position(parser->source, parameter),
                 "the parameter '%s' is named twice", parameter->text);
        map_put(&seen, parameter->text, strlen(parameter->text), parameter);
    }
}

Syntax *parse_parameters(Parser *parser, const char *closing) {
    const Token *start = parser->token;
    bool annotated = *closing == ')';
    SyntaxList parameters = {0};
    ParameterKind kind = PARAMETER_ORDINARY;
    while (!parser_accept(parser, closing)) {
        if (kind == PARAMETER_KEYWORDS)
            parser_expect(parser, closing);
        if (kind == PARAMETER_ORDINARY && parser_accept(parser, "/")) {
            for (size_t i = 0; i < parameters.count; i++)
                parameters.items[i]->parameter_kind = PARAMETER_POSITIONAL_ONLY;
        } else if (kind == PARAMETER_ORDINARY && parser_accept(parser, "*")) {
            kind = PARAMETER_KEYWORD_ONLY;
            if (!parser_sees(parser, ","))
                PUSH(parser->scratch, &parameters,
                     parse_parameter(parser, PARAMETER_REST, annotated));
        } else {
            kind = parser_accept(parser, "**") ? PARAMETER_KEYWORDS : kind;
            PUSH(parser->scratch, &parameters, parse_parameter(parser, kind, annotated));
        }
        if (!parser_sees(parser, closing))
            parser_expect(parser, ",");
    }
    check_distinct(parser, &parameters);
    return list_node(parser, SYNTAX_TUPLE, start, &parameters);
}

static Syntax *parse_lambda(Parser *parser, const Token *start) {
    Syntax *parameters = parse_parameters(parser, ":");
    const Token *body = parser->token;
    Syntax *result = parser_node(parser, SYNTAX_RETURN, body, CHILDREN(parse_expression(parser)));
    Syntax *block = parser_node(parser, SYNTAX_BLOCK, body, CHILDREN(result));
    return parser_text_node(parser, SYNTAX_LAMBDA, start, "lambda", CHILDREN(parameters, block));
}

static Syntax *parse_conditional(Parser *parser) {
    const Token *start = parser->token;
    if (parser_accept(parser, "lambda"))
        return parse_lambda(parser, start);
    if (parser_accept(parser, "yield")) {
        parser_accept(parser, "from");
        Syntax *value = sees_expression(parser) ? parse_items(parser) : NULL;
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, start, "yield", CHILDREN(value));
    }
    Syntax *value = parse_logical(parser, SYNTAX_OR);
    const Token *keyword = parser->token;
    if (!parser_accept(parser, "if"))
        return value;
    Syntax *condition = parse_logical(parser, SYNTAX_OR);
    parser_expect(parser, "else");
    return parser_node(parser, SYNTAX_CONDITIONAL, keyword,
                       CHILDREN(condition, value, parse_expression(parser)));
}

Syntax *parse_expression(Parser *parser) { return parse_deeper(parser, parse_conditional); }

/* Stops before `in`. */
static Syntax *parse_target(Parser *parser) {
    const Token *start = parser->token;
    bool starred = parser_accept(parser, "*");
    Syntax *value = parse_infix(parser, LEVEL_COMPARISON);
    return starred ? parser_node(parser, SYNTAX_STARRED, start, CHILDREN(value)) : value;
}

Syntax *parse_item(Parser *parser) {
    const Token *start = parser->token;
    if (parser_accept(parser, "*"))
        return parser_node(parser, SYNTAX_STARRED, start, CHILDREN(parse_expression(parser)));
    Syntax *value = parse_expression(parser);
    if (value->kind != SYNTAX_NAME || !parser_accept(parser, ":="))
        return value;
    return parser_node(parser, SYNTAX_NAMED, start, CHILDREN(parse_expression(parser), value));
}

Syntax *parse_items(Parser *parser) { return parse_separated(parser, parse_item); }

Syntax *parse_targets(Parser *parser) {
    return check_target(parser, parse_separated(parser, parse_target));
}

Syntax *check_target(const Parser *parser, Syntax *target) {
    SyntaxKind kind = target->kind;
    if (kind == SYNTAX_NAME || kind == SYNTAX_ATTRIBUTE || kind == SYNTAX_SUBSCRIPT)
        return target;
    int stars = 0;
    bool sequence = kind == SYNTAX_TUPLE || kind == SYNTAX_LIST;
    for (size_t i = 0; sequence && i < target->count; i++) {
        Syntax *item = target->children[i];
        stars += item->kind == SYNTAX_STARRED;
        check_target(parser, item->kind == SYNTAX_STARRED ? item->children[0] : item);
    }
    if (!sequence || stars > 1)
        fail(SUFFICE_ERROR_SYNTAX, syntax_position(parser->source, target),
             "this expression cannot be assigned to");
    return target;
}
