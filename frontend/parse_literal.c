/* Numbers, strings and f-strings. */
#include <errno.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "frontend/parser.h"
#include "support/text.h"

static int number_base(const char *digits) {
    static const char letters[] = "box";
    static const int bases[] = {2, 8, 16};
    const char *letter = digits[0] == '0' && digits[1] ? strchr(letters, digits[1] | 0x20) : NULL;
    return letter ? bases[letter - letters] : 10;
}

Syntax *parse_number(Parser *parser) {
    const Token *token = parser->token++;
    char *digits = NEW_ARRAY(parser->scratch, char, (size_t)token->length + 1);
    size_t length = 0;
    for (int i = 0; i < token->length; i++)
        if (token->start[i] != '_')
            digits[length++] = token->start[i];
    if ((digits[length - 1] | 0x20) == 'j')
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, token, "a complex number", NULL, 0);

    int base = number_base(digits);
    bool real = base == 10 && strpbrk(digits, ".eE");
    Syntax *number = parser_node(parser, real ? SYNTAX_REAL : SYNTAX_INTEGER, token, NULL, 0);
    const char *start = base == 10 ? digits : digits + 2;
    char *end = NULL;
    errno = 0;
    if (real)
        number->real = text_read_real(start, &end);
    else
        number->integer = strtoll(start, &end, base);
    bool leading_zero = !real && base == 10 && digits[0] == '0' && number->integer != 0;
    if (*end || end == start || leading_zero || token->start[token->length - 1] == '_')
        fail(SUFFICE_ERROR_SYNTAX, parser_position(parser, token), "this is not a valid number");
    if (!real && errno == ERANGE)
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, token, "an integer past 64 bits", NULL,
                                0);
    return number;
}

/* Reads a character's code from at most `width` digits. */
static const char *append_code(Text *text, const char *at, size_t width, int base) {
    char digits[9] = {0};
    memcpy(digits, at, strnlen(at, width));
    char *end = NULL;
    long code = strtol(digits, &end, base);
    utf8proc_uint8_t bytes[4];
    if (code > 0 && utf8proc_codepoint_valid((utf8proc_int32_t)code))
        text_append(text, (const char *)bytes,
                    (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes));
    return at + (end - digits);
}

/* `at` is just past a backslash. Returns where the string goes on. */
static const char *append_escape(Text *text, const char *at) {
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *letter = strchr(letters, *at);
    if (letter)
        text_append(text, &meanings[letter - letters], 1);
    if (letter || *at == '\n')
        return at + 1;
    if (*at >= '0' && *at <= '7')
        return append_code(text, at, 3, 8);
    if (*at == 'x')
        return append_code(text, at + 1, 2, 16);
    if (*at == 'u' || *at == 'U')
        return append_code(text, at + 1, *at == 'u' ? 4 : 8, 16);
    /* Any other stays as it is written, a character's name with its braces. */
    size_t length = at[0] == 'N' && at[1] == '{' ? strcspn(at, "}\"'") : 0;
    length += length && at[length] == '}';
    text_append(text, at - 1, length + 1);
    return at + length;
}

typedef struct {
    Parser *parser;
    const Token *token;
    Text text; /* since the last field */
    SyntaxList parts;
    bool has_bytes;
    const char *seen; /* how far `position` has been counted */
    Position position;
} Strings;

static void end_text(Strings *strings) {
    Parser *parser = strings->parser;
    PUSH(parser->scratch, &strings->parts,
         parser_text_node(parser, SYNTAX_STRING, strings->token, text_string(&strings->text), NULL,
                          0));
    strings->text = (Text){.arena = parser->arena};
}

static Syntax *parse_embedded(Strings *strings, const char *start, const char *end) {
    for (; strings->seen < start; strings->seen++) {
        strings->position.line += *strings->seen == '\n';
        strings->position.column = *strings->seen == '\n' ? 1 : strings->position.column + 1;
    }
    Parser inner = *strings->parser;
    inner.token = lex(inner.scratch, strings->position, start, end, false);
    Syntax *value = parse_items(&inner);
    if (inner.token->kind != TOKEN_END)
        parser_expected(&inner, "'}'");
    return value;
}

/* `start` is just past the opening brace. Returns the place after the closing one. */
static const char *parse_field(Strings *strings, const char *start, const char *limit) {
    Parser *parser = strings->parser;
    const char *stop = field_end(start, limit, "!:}");
    const char *format = stop ? stop + strcspn(stop, ":}") : limit;
    const char *close = format;
    for (int depth = 0; close < limit && (depth > 0 || *close != '}'); close++)
        depth += (*close == '{') - (*close == '}');
    if (close >= limit)
        fail(SUFFICE_ERROR_SYNTAX, parser_position(parser, strings->token),
             "a field of this f-string is never closed");

    const char *end = stop;
    while (end > start && end[-1] == ' ')
        end--;
    if (end > start && end[-1] == '=') {
        text_append(&strings->text, start, (size_t)(stop - start));
        end--;
    }
    end_text(strings);
    Syntax *field = parser_node(parser, SYNTAX_FIELD, strings->token,
                                CHILDREN(parse_embedded(strings, start, end)));
    if (*format == ':')
        field->text = arena_substring(parser->arena, format + 1, (size_t)(close - format - 1));
    field->integer = stop[0] == '!' && stop[1] == 'r';
    PUSH(parser->scratch, &strings->parts, field);
    return close + 1;
}

static void parse_string(Strings *strings, const Token *token) {
    const char *at = token->start;
    bool raw = false;
    bool formatted = false;
    for (; *at != '"' && *at != '\''; at++) {
        raw |= (*at | 0x20) == 'r';
        formatted |= (*at | 0x20) == 'f';
        strings->has_bytes |= (*at | 0x20) == 'b';
    }
    const char *end = token->start + token->length;
    int width = end - at >= 6 && at[1] == *at && at[2] == *at ? 3 : 1;
    strings->seen = token->start;
    strings->position = parser_position(strings->parser, token);
    for (at += width, end -= width; at < end;) {
        bool brace = formatted && (*at == '{' || *at == '}');
        if (*at == '\\' && !raw) {
            at = append_escape(&strings->text, at + 1);
        } else if (brace && *at == '{' && at[1] != '{') {
            at = parse_field(strings, at + 1, end);
        } else {
            text_append(&strings->text, at, 1);
            at += brace && at[1] == *at ? 2 : 1;
        }
    }
}

Syntax *parse_strings(Parser *parser) {
    Strings strings = {.parser = parser, .token = parser->token, .text = {.arena = parser->arena}};
    while (parser->token->kind == TOKEN_STRING)
        parse_string(&strings, parser->token++);
    end_text(&strings);
    if (strings.has_bytes)
        return parser_text_node(parser, SYNTAX_UNSUPPORTED, strings.token, "a bytes literal", NULL,
                                0);
    if (strings.parts.count == 1)
        return strings.parts.items[0];
    return parser_node(parser, SYNTAX_FORMAT, strings.token, strings.parts.items,
                       strings.parts.count);
}
