#include "ir/dump_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/dump_words.h"
#include "support/text.h"

Scanner scan_start(Arena *arena, const Source *source) {
    const char *start = source->text;
    if (strncmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    return (Scanner){arena, source, start, start, 1};
}

char scan_peek(Scanner *scanner) {
    for (;;) {
        scanner->at += strspn(scanner->at, " \t");
        if (*scanner->at == '#')
            scanner->at += strcspn(scanner->at, "\r\n");
        if (*scanner->at != '\r' && *scanner->at != '\n')
            return *scanner->at;
        scanner->at += strncmp(scanner->at, "\r\n", 2) == 0;
        scanner->line_start = ++scanner->at;
        scanner->line++;
    }
}

Position scan_position(Scanner *scanner) {
    scan_peek(scanner);
    int column = (int)(scanner->at - scanner->line_start) + 1;
    return (Position){.source = scanner->source, .line = scanner->line, .column = column};
}

void scan_fail(Scanner *scanner, const char *expected) {
    Position position = scan_position(scanner);
    fail(SUFFICE_ERROR_SYNTAX, position, "expected %s%s", expected,
         *scanner->at ? "" : ", but the text ends");
}

bool scan_accept(Scanner *scanner, const char *token) {
    scan_peek(scanner);
    size_t length = strlen(token);
    if (strncmp(scanner->at, token, length) != 0)
        return false;
    if (is_name_byte(token[0]) && is_name_byte(scanner->at[length]))
        return false;
    scanner->at += length;
    return true;
}

void scan_expect(Scanner *scanner, const char *token) {
    if (!scan_accept(scanner, token))
        scan_fail(scanner, arena_printf(scanner->arena, "'%s'", token));
}

const char *scan_word(Scanner *scanner, const char *what) {
    if (!is_name_byte(scan_peek(scanner)))
        scan_fail(scanner, what);
    const char *start = scanner->at;
    while (is_name_byte(*scanner->at))
        scanner->at++;
    return arena_substring(scanner->arena, start, (size_t)(scanner->at - start));
}

int scan_choice(Scanner *scanner, const char *const *words, const char *what) {
    for (int i = 0; words[i]; i++)
        if (scan_accept(scanner, words[i]))
            return i;
    Text expected = {.arena = scanner->arena};
    text_printf(&expected, "%s", what);
    for (int i = 0; words[i]; i++)
        text_printf(&expected, "%s %s", i ? "," : ":", words[i]);
    scan_fail(scanner, text_string(&expected));
}

static size_t count_hex_digits(const char *at) { return strspn(at, "0123456789abcdefABCDEF"); }

static char scan_escape(Scanner *scanner) {
    const char *at = scanner->at;
    if (at[1] == '"' || at[1] == '\\') {
        scanner->at += 2;
        return at[1];
    }
    char byte = 0;
    if (at[1] == 'x' && count_hex_digits(at + 2) >= 2)
        byte = (char)strtol((char[]){at[2], at[3], 0}, NULL, 16);
    if (!byte)
        scan_fail(scanner, "one of the escapes \\\", \\\\ and \\x01 to \\xff");
    scanner->at += 4;
    return byte;
}

const char *scan_string(Scanner *scanner) {
    Position start = scan_position(scanner);
    if (!scan_accept(scanner, "\""))
        scan_fail(scanner, "a string in double quotes");
    Text string = {.arena = scanner->arena};
    while (*scanner->at != '"') {
        if (!*scanner->at || *scanner->at == '\n')
            fail(SUFFICE_ERROR_SYNTAX, start, "this string does not end on its line");
        char byte = *scanner->at;
        if (byte == '\\')
            byte = scan_escape(scanner);
        else
            scanner->at++;
        text_append(&string, &byte, 1);
    }
    scanner->at++;
    return text_string(&string);
}

const char *scan_name(Scanner *scanner) {
    return scan_peek(scanner) == '"' ? scan_string(scanner) : scan_word(scanner, "a name");
}

int64_t scan_integer(Scanner *scanner, int64_t least, int64_t most) {
    scan_peek(scanner);
    char *end;
    errno = 0;
    int64_t value = strtoll(scanner->at, &end, 10);
    if (end == scanner->at || errno || is_name_byte(*end) || value < least || value > most)
        scan_fail(scanner,
                  arena_printf(scanner->arena, "a whole number from %" PRId64 " to %" PRId64, least,
                               most));
    scanner->at = end;
    return value;
}

Dtype scan_dtype(Scanner *scanner) {
    const char *names[DTYPE_COUNT + 1] = {0};
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        names[dtype] = suffice_dtype_name((Dtype)dtype);
    return (Dtype)scan_choice(scanner, names, "a dtype");
}

static Scalar scan_nan(Scanner *scanner) {
    Scalar value = {.integer = PLAIN_NAN_BITS};
    if (!scan_accept(scanner, "(0x"))
        return value;
    if (count_hex_digits(scanner->at) == 2 * sizeof value)
        value.integer = (int64_t)strtoull(scanner->at, NULL, 16);
    if (count_hex_digits(scanner->at) != 2 * sizeof value || !isnan(value.real))
        scan_fail(scanner, "the 16 hexadecimal digits of a NaN");
    scanner->at += 2 * sizeof value;
    scan_expect(scanner, ")");
    return value;
}

static Scalar scan_real(Scanner *scanner) {
    if (scan_accept(scanner, "nan"))
        return scan_nan(scanner);
    char *end;
    Scalar value = {.real = text_read_real(scanner->at, &end)};
    if (end == scanner->at || is_name_byte(*end))
        scan_fail(scanner, "a number");
    scanner->at = end;
    return value;
}

Scalar scan_scalar(Scanner *scanner, Dtype dtype) {
    static const char *const TRUTHS[] = {"False", "True", NULL};
    switch (dtype) {
    case SUFFICE_BOOL:
        return (Scalar){.integer = scan_choice(scanner, TRUTHS, "a bool")};
    case SUFFICE_U8:
        return (Scalar){.integer = scan_integer(scanner, 0, UINT8_MAX)};
    case SUFFICE_I32:
        return (Scalar){.integer = scan_integer(scanner, INT32_MIN, INT32_MAX)};
    case SUFFICE_I64:
        return (Scalar){.integer = scan_integer(scanner, INT64_MIN, INT64_MAX)};
    case SUFFICE_F32:
        return scalar_cast(scan_real(scanner), SUFFICE_F64, SUFFICE_F32);
    case SUFFICE_F64:
        break;
    }
    return scan_real(scanner);
}

Dtype scan_literal_dtype(Scanner *scanner) {
    if (scan_accept(scanner, "True") || scan_accept(scanner, "False"))
        return SUFFICE_BOOL;
    const char *digits_end = scanner->at + strspn(scanner->at, "+-0123456789");
    scan_real(scanner);
    return scanner->at == digits_end ? SUFFICE_I64 : SUFFICE_F64;
}
