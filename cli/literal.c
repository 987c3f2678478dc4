/* Python literals: numbers, bools, nested lists and tuples of them, plain strings and None. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "argument.h"

typedef struct {
    const char *name, *text, *cursor;
    double *reals;
    int64_t *wholes;
    size_t count;
    bool has_numbers, has_fractions, has_wide_wholes;
    int rank; /* -1 until an element or an empty list shows it */
    int64_t shape[SUFFICE_MAX_RANK];
} Literal;

static _Noreturn void refuse(const Literal *literal, const char *cause) {
    die("%s: %s, at character %d of %.200s", literal->name, cause,
        (int)(literal->cursor - literal->text) + 1, literal->text);
}

static bool accept(Literal *literal, const char *word) {
    while (isspace((unsigned char)*literal->cursor))
        literal->cursor++;
    bool matches = strncmp(literal->cursor, word, strlen(word)) == 0;
    literal->cursor += matches ? strlen(word) : 0;
    return matches;
}

/* The text up to the next delimiter, without the underscores between its digits. */
static char *take_token(Literal *literal) {
    const char *start = literal->cursor;
    size_t length = strcspn(start, ",])[( \t\r\n"), kept = 0;
    char *token = allocate(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        if (start[i] != '_' || i == 0 || !isdigit((unsigned char)start[i - 1]) ||
            !isdigit((unsigned char)start[i + 1]))
            token[kept++] = start[i];
    literal->cursor += length;
    return token;
}

static bool read_element(Literal *literal) {
    const char *start = literal->cursor, *token = take_token(literal);
    double *real = &literal->reals[literal->count];
    int64_t *whole = &literal->wholes[literal->count++];
    if (strcmp(token, "True") == 0 || strcmp(token, "False") == 0) {
        *whole = *token == 'T';
        *real = (double)*whole;
        return true;
    }
    char *end;
    *real = strtod(token, &end);
    if (end == token || *end) {
        literal->cursor = start;
        return false;
    }
    errno = 0;
    *whole = strtoll(token, &end, 10);
    literal->has_numbers = true;
    literal->has_fractions |= *end || errno;
    literal->has_wide_wholes |= *real >= 0x1p63 || (*real > -0x1p63 && (int64_t)*real != *whole);
    return true;
}

static void reach_depth(Literal *literal, int depth) {
    if (literal->rank >= 0 && literal->rank != depth)
        refuse(literal, "the lists are not all nested equally deep");
    literal->rank = depth;
}

static void read_value(Literal *literal, int depth) {
    bool is_list = accept(literal, "[");
    if (!is_list && !accept(literal, "(")) {
        reach_depth(literal, depth);
        if (!read_element(literal))
            refuse(literal, "expected a number");
        return;
    }
    if (depth == SUFFICE_MAX_RANK)
        refuse(literal, "an array has at most 8 axes");
    const char *closer = is_list ? "]" : ")";
    int64_t length = 0;
    for (bool may_go_on = true; !accept(literal, closer); length++) {
        if (!may_go_on)
            refuse(literal, format_text("expected ',' or '%s'", closer));
        read_value(literal, depth + 1);
        may_go_on = accept(literal, ",");
        if (!is_list && !may_go_on && length == 0)
            refuse(literal, "a tuple of one needs a comma");
    }
    if (length == 0)
        reach_depth(literal, depth + 1);
    if (literal->shape[depth] >= 0 && literal->shape[depth] != length)
        refuse(literal, "the lists differ in length");
    literal->shape[depth] = length;
}

static void give_tensor(const Literal *literal, suffice_argument *argument) {
    const void *data = literal->reals;
    suffice_dtype dtype = SUFFICE_F64;
    argument->kind = SUFFICE_ARGUMENT_LOOSE;
    if (literal->count > 0 && !literal->has_numbers) {
        bool *truths = allocate(literal->count, sizeof *truths);
        for (size_t i = 0; i < literal->count; i++)
            truths[i] = literal->wholes[i];
        data = truths;
        dtype = SUFFICE_BOOL;
        argument->kind = literal->rank ? SUFFICE_ARGUMENT_TENSOR : SUFFICE_ARGUMENT_NUMBER;
    } else if (literal->has_wide_wholes && !literal->has_fractions) {
        data = literal->wholes; /* they keep their last digits, in case i64 is asked for */
        dtype = SUFFICE_I64;
    }
    argument->tensor = suffice_tensor_view(data, dtype, literal->rank, literal->shape);
}

static void give_string(Literal *literal, suffice_argument *argument) {
    const char *text = literal->text, *end = strchr(text + 1, *text);
    if (!end || end[1] || strchr(text, '\\'))
        refuse(literal, "expected a string between two quotes, with no backslash");
    argument->kind = SUFFICE_ARGUMENT_STRING;
    argument->text = format_text("%.*s", (int)(end - text) - 1, text + 1);
}

bool literal_parse(const char *text, suffice_argument *argument) {
    size_t most = strlen(text) / 2 + 2;
    Literal literal = {.name = argument->name,
                       .text = text,
                       .cursor = text,
                       .reals = allocate(most, sizeof(double)),
                       .wholes = allocate(most, sizeof(int64_t)),
                       .rank = -1};
    memset(literal.shape, -1, sizeof literal.shape);
    if (strcmp(text, "None") == 0) {
        argument->kind = SUFFICE_ARGUMENT_NONE;
        return true;
    }
    if (*text == '\'' || *text == '"') {
        give_string(&literal, argument);
        return true;
    }
    accept(&literal, "");
    if (*literal.cursor == '[' || *literal.cursor == '(')
        read_value(&literal, 0);
    else if (read_element(&literal))
        literal.rank = 0;
    else
        return false;
    accept(&literal, "");
    if (*literal.cursor)
        refuse(&literal, literal.rank == 0 && *literal.cursor == ','
                             ? "a decimal mark is a point, and a list needs its brackets"
                             : "expected the end");
    give_tensor(&literal, argument);
    return true;
}
