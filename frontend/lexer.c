#include "frontend/lexer.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "frontend/bounds.h"
#include "support/text.h"

enum { TAB_WIDTH = 8 };

/* Python measures each indent twice, to refuse those whose order depends on a tab's width. */
typedef struct {
    int wide, narrow;
} Indent;

typedef struct {
    Arena *arena;
    const Source *source;
    const char *at, *end, *line_start;
    int line;
    LIST(Token) tokens;
    Indent indents[MAX_NESTING];
    int indent_count;
    Token brackets[MAX_NESTING];
    int bracket_count;
} Lexer;

static Position here(const Lexer *lexer) {
    return (Position){lexer->source, lexer->line, (int)(lexer->at - lexer->line_start) + 1, NULL};
}

static _Noreturn void refuse(const Lexer *lexer, const char *message) {
    fail(SUFFICE_ERROR_SYNTAX, here(lexer), "%s", message);
}

static void advance_to(Lexer *lexer, const char *end) {
    for (; lexer->at < end; lexer->at++) {
        if (*lexer->at == '\n') {
            lexer->line++;
            lexer->line_start = lexer->at + 1;
        }
    }
}

static void emit(Lexer *lexer, TokenKind kind, const char *end) {
    Position position = here(lexer);
    if (lexer->tokens.count == MAX_TOKENS)
        fail(SUFFICE_ERROR_LIMIT, position, "the source has more than %d tokens", MAX_TOKENS);
    PUSH(lexer->arena, &lexer->tokens,
         (Token){lexer->at, kind, (int)(end - lexer->at), position.line, position.column});
    advance_to(lexer, end);
}

static bool is_quote(char c) { return c == '"' || c == '\''; }
static bool is_ascii(char c) { return (unsigned char)c < 0x80; }
static bool is_letter(char c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

static bool is_reserved(const char *word, size_t length) {
    static const char words[][9] = {
        "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
        "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
        "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
        "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
    if (length < 2 || length >= sizeof words[0])
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i][0] == word[0] && !words[i][length] && memcmp(words[i], word, length) == 0)
            return true;
    return false;
}

/* The length of a character outside ASCII, which must be one that a name can hold. */
static size_t wide_letter_length(Lexer *lexer, const char *at) {
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)at, lexer->end - at, &code);
    if (length > 0) {
        utf8proc_category_t category = utf8proc_category(code);
        if ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_MC) ||
            category == UTF8PROC_CATEGORY_ND || category == UTF8PROC_CATEGORY_NL ||
            category == UTF8PROC_CATEGORY_PC)
            return (size_t)length;
    }
    lexer->at = at;
    if (length <= 0)
        refuse(lexer, "the source is not valid UTF-8");
    fail(SUFFICE_ERROR_SYNTAX, here(lexer), "invalid character '%.*s' (U+%04X)", (int)length, at,
         (unsigned)code);
}

static const char *scan_field(const char *at, const char *end, const char *stops, int nesting);

/* Just past the string whose opening quote is at `at`, or NULL if it is never closed. */
static const char *string_end(const char *at, const char *end, bool formatted, int nesting) {
    const char *quote = at;
    size_t width = end - at >= 3 && at[1] == *at && at[2] == *at ? 3 : 1;
    for (at += width; at < end; at++) {
        if (*at == '\\') {
            at += !(formatted && at[1] == '{');
        } else if (*at == '\n' && width == 1) {
            return NULL;
        } else if (*at == *quote && strncmp(at, quote, width) == 0) {
            return at + width;
        } else if (formatted && *at == '{') {
            at = at[1] == '{' ? at + 1 : scan_field(at + 1, end, ":}", nesting + 1);
            if (!at)
                return NULL;
        }
    }
    return NULL;
}

static const char *scan_field(const char *at, const char *end, const char *stops, int nesting) {
    int depth = 0;
    while (at && at < end && nesting < MAX_NESTING) {
        if (depth == 0 && strchr(stops, *at) && !(*at == '!' && at[1] == '='))
            return at;
        if (is_quote(*at)) {
            at = string_end(at, end, (at[-1] | 0x20) == 'f', nesting);
            continue;
        }
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at++;
    }
    return NULL;
}

const char *field_end(const char *start, const char *end, const char *stops) {
    return scan_field(start, end, stops, 0);
}

static void lex_string(Lexer *lexer, const char *quote) {
    bool formatted = false;
    for (const char *prefix = lexer->at; prefix < quote; prefix++)
        formatted |= (*prefix | 0x20) == 'f';
    const char *end = string_end(quote, lexer->end, formatted, 0);
    if (!end)
        refuse(lexer, "this string is never closed");
    emit(lexer, TOKEN_STRING, end);
}

static void lex_word(Lexer *lexer) {
    const char *end = lexer->at;
    while (end < lexer->end && (is_letter(*end) || is_digit(*end) || !is_ascii(*end)))
        end += is_ascii(*end) ? 1 : wide_letter_length(lexer, end);
    size_t length = (size_t)(end - lexer->at);
    if (is_quote(*end) && length <= 2 && strspn(lexer->at, "rRbBfFuU") == length)
        lex_string(lexer, end);
    else
        emit(lexer, is_reserved(lexer->at, length) ? TOKEN_SYMBOL : TOKEN_NAME, end);
}

static void lex_number(Lexer *lexer) {
    static const char digits[] = "0123456789_";
    const char *end = lexer->at;
    if (end[0] == '0' && end[1] && strchr("xXoObB", end[1])) {
        end += 2 + strspn(end + 2, "0123456789abcdefABCDEF_");
    } else {
        end += strspn(end, digits);
        if (*end == '.')
            end += 1 + strspn(end + 1, digits);
        if ((*end | 0x20) == 'e') {
            const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
            if (is_digit(*exponent))
                end = exponent + strspn(exponent, digits);
        }
        end += (*end | 0x20) == 'j';
    }
    emit(lexer, TOKEN_NUMBER, end);
}

static void match_bracket(Lexer *lexer) {
    static const char opening[] = "([{";
    static const char closing[] = ")]}";
    char c = *lexer->at;
    if (strchr(opening, c)) {
        Position position = here(lexer);
        if (lexer->bracket_count == MAX_NESTING)
            fail(SUFFICE_ERROR_LIMIT, position, "brackets are nested more than %d deep",
                 MAX_NESTING);
        lexer->brackets[lexer->bracket_count++] =
            (Token){lexer->at, TOKEN_SYMBOL, 1, position.line, position.column};
        return;
    }
    if (lexer->bracket_count == 0)
        fail(SUFFICE_ERROR_SYNTAX, here(lexer), "this '%c' closes nothing", c);
    const Token *open = &lexer->brackets[--lexer->bracket_count];
    if (*open->start != opening[strchr(closing, c) - closing])
        fail(SUFFICE_ERROR_SYNTAX, here(lexer), "this '%c' does not match the '%c' on line %d", c,
             *open->start, open->line);
}

static void lex_symbol(Lexer *lexer) {
    const char *at = lexer->at;
    int length = 1;
    if (strchr("()[]{}", *at)) {
        match_bracket(lexer);
    } else if (strncmp(at, "...", 3) == 0) {
        length = 3;
    } else if (at[0] == '-' && at[1] == '>') {
        length = 2;
    } else if (strchr("+-*/%@&|^<>=!:", *at)) {
        length += at[1] == *at && strchr("*/<>", *at);
        length += at + length < lexer->end && at[length] == '=';
    } else if (!strchr(",.;~", *at)) {
        if (*at > ' ' && *at <= '~')
            fail(SUFFICE_ERROR_SYNTAX, here(lexer), "invalid character '%c'", *at);
        fail(SUFFICE_ERROR_SYNTAX, here(lexer), "invalid character U+%04X", (unsigned)*at);
    }
    emit(lexer, TOKEN_SYMBOL, at + length);
}

static void change_indent(Lexer *lexer, Indent indent) {
    bool deeper = indent.wide > lexer->indents[lexer->indent_count - 1].wide;
    while (indent.wide < lexer->indents[lexer->indent_count - 1].wide) {
        lexer->indent_count--;
        emit(lexer, TOKEN_DEDENT, lexer->at);
    }
    Indent outer = lexer->indents[lexer->indent_count - 1];
    if (!deeper && indent.wide != outer.wide)
        refuse(lexer, "this line's indentation matches no outer level");
    if (deeper ? indent.narrow <= outer.narrow : indent.narrow != outer.narrow)
        refuse(lexer, "the indentation mixes tabs and spaces ambiguously");
    if (!deeper)
        return;
    if (lexer->indent_count == MAX_NESTING)
        fail(SUFFICE_ERROR_LIMIT, here(lexer), "blocks are nested more than %d deep", MAX_NESTING);
    lexer->indents[lexer->indent_count++] = indent;
    emit(lexer, TOKEN_INDENT, lexer->at);
}

static void lex_indent(Lexer *lexer) {
    Indent indent = {0};
    for (; *lexer->at == ' ' || *lexer->at == '\t'; lexer->at++) {
        indent.wide += *lexer->at == ' ' ? 1 : TAB_WIDTH - (indent.wide % TAB_WIDTH);
        indent.narrow++;
    }
    if (lexer->at < lexer->end && !strchr("#\n\f", *lexer->at))
        change_indent(lexer, indent);
}

static void end_line(Lexer *lexer) {
    if (lexer->tokens.count && lexer->tokens.items[lexer->tokens.count - 1].kind != TOKEN_NEWLINE)
        emit(lexer, TOKEN_NEWLINE, lexer->at);
}

static void lex_next(Lexer *lexer, bool layout) {
    const char *at = lexer->at;
    if (*at == ' ' || *at == '\t' || *at == '\f') {
        lexer->at++;
    } else if (*at == '\n') {
        bool counts = layout && lexer->bracket_count == 0;
        if (counts)
            end_line(lexer);
        advance_to(lexer, at + 1);
        if (counts)
            lex_indent(lexer);
    } else if (*at == '#') {
        lexer->at += strcspn(at, "\n");
    } else if (*at == '\\') {
        if (at[1] != '\n')
            refuse(lexer, "a backslash must end its line");
        advance_to(lexer, at + 2);
    } else if (is_letter(*at) || !is_ascii(*at)) {
        lex_word(lexer);
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        lex_number(lexer);
    } else if (is_quote(*at)) {
        lex_string(lexer, at);
    } else {
        lex_symbol(lexer);
    }
}

const Token *lex(Arena *arena, Position position, const char *start, const char *end, bool layout) {
    Lexer lexer = {.arena = arena, .source = position.source, .at = start, .end = end};
    lexer.line = position.line;
    lexer.line_start = start - (position.column - 1);
    lexer.indent_count = 1;
    if (layout)
        lex_indent(&lexer);
    while (lexer.at < end)
        lex_next(&lexer, layout);
    if (lexer.bracket_count) {
        const Token *open = &lexer.brackets[lexer.bracket_count - 1];
        fail(SUFFICE_ERROR_SYNTAX, (Position){lexer.source, open->line, open->column, NULL},
             "this '%c' is never closed", *open->start);
    }
    if (layout) {
        end_line(&lexer);
        change_indent(&lexer, (Indent){0});
    }
    emit(&lexer, TOKEN_END, lexer.at);
    return lexer.tokens.items;
}

const char *token_name(Arena *arena, const Token *token) {
    const char *name = arena_substring(arena, token->start, (size_t)token->length);
    const char *at = name;
    while (*at && is_ascii(*at))
        at++;
    if (!*at)
        return name;
    utf8proc_uint8_t *normal = utf8proc_NFKC((const utf8proc_uint8_t *)name);
    if (!normal)
        fail_out_of_memory();
    arena_defer(arena, free, normal);
    return (const char *)normal;
}
