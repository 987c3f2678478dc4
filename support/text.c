#include "support/text.h"

#include <ctype.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/error.h"

static locale_t plain_locale;
static void open_plain_locale(void) { plain_locale = newlocale(LC_ALL_MASK, "C", NULL); }

static locale_t c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_plain_locale);
    return plain_locale;
}

double text_read_real(const char *start, char **end) { return strtod_l(start, end, c_locale()); }

__attribute__((format(printf, 3, 0))) static int
format_plainly(char *buffer, size_t size, const char *format, va_list values) {
    va_list copy;
    va_copy(copy, values);
    locale_t callers = uselocale(c_locale());
    int length = vsnprintf(buffer, size, format, copy);
    uselocale(callers);
    va_end(copy);
    return length;
}

/* Leaves room for the terminator too. */
static void reserve(Text *text, size_t more) {
    if (text->length + more < text->capacity)
        return;
    size_t capacity = (2 * text->length) + more + 32;
    char *bytes = arena_allocate(text->arena, capacity, 1);
    if (text->length)
        memcpy(bytes, text->bytes, text->length);
    text->bytes = bytes;
    text->capacity = capacity;
}

void text_append(Text *text, const char *bytes, size_t length) {
    reserve(text, length);
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_vprintf(Text *text, const char *format, va_list values) {
    reserve(text, 0);
    size_t room = text->capacity - text->length;
    int length = format_plainly(text->bytes + text->length, room, format, values);
    if (length < 0)
        fail_out_of_memory();
    if ((size_t)length >= room) {
        reserve(text, (size_t)length);
        format_plainly(text->bytes + text->length, (size_t)length + 1, format, values);
    }
    text->length += (size_t)length;
}

void text_printf(Text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    text_vprintf(text, format, values);
    va_end(values);
}

char *arena_printf(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list values;
    va_start(values, format);
    text_vprintf(&text, format, values);
    va_end(values);
    return text.bytes;
}

const char *text_string(const Text *text) { return text->bytes ? text->bytes : ""; }

/* A positive number as d.ddd times ten to the exponent, with no trailing zeros. */
typedef struct {
    char digits[32];
    int count, exponent;
} Decimal;

static Decimal shortest_decimal(double value, bool single) {
    Decimal decimal = {0};
    char *written = decimal.digits;
    /* A normal number that has a shorter form shows it, padded with zeros, at this precision. */
    int precision = single ? FLT_DIG : DBL_DIG;
    if (value < (single ? FLT_MIN : DBL_MIN))
        precision = 1;
    locale_t callers = uselocale(c_locale());
    do
        (void)snprintf(written, sizeof decimal.digits, "%.*e", precision++ - 1, value);
    while ((single ? strtof(written, NULL) : strtod(written, NULL)) != value &&
           precision <= DBL_DECIMAL_DIG);
    uselocale(callers);

    const char *mark = strchr(written, 'e');
    decimal.exponent = (int)strtol(mark + 1, NULL, 10);
    for (const char *at = written; at < mark; at++)
        if (*at != '.')
            decimal.digits[decimal.count++] = *at;
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.count--;
    decimal.digits[decimal.count] = '\0';
    return decimal;
}

void text_append_real(Text *text, double value, bool single) {
    static const char ZEROS[] = "0000000000000000";
    if (signbit(value) && !isnan(value))
        text_printf(text, "-");
    if (!isfinite(value)) {
        text_printf(text, isnan(value) ? "nan" : "inf");
        return;
    }
    Decimal decimal = shortest_decimal(single ? fabsf((float)value) : fabs(value), single);
    const char *digits = decimal.digits;
    int whole = decimal.exponent + 1;
    if (whole < -3 || whole > 16)
        text_printf(text, "%c%s%se%+03d", digits[0], decimal.count > 1 ? "." : "", digits + 1,
                    decimal.exponent);
    else if (whole <= 0)
        text_printf(text, "0.%.*s%s", -whole, ZEROS, digits);
    else if (whole >= decimal.count)
        text_printf(text, "%s%.*s.0", digits, whole - decimal.count, ZEROS);
    else
        text_printf(text, "%.*s.%s", whole, digits, digits + whole);
}

enum { LONGEST_WORD = 63 };

static bool same_letter(char a, char b) {
    return tolower_l((unsigned char)a, c_locale()) == tolower_l((unsigned char)b, c_locale());
}

static int least(int a, int b) { return a < b ? a : b; }

/* Insertions, deletions, substitutions and swaps of neighbours; letter case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *text_nearest(const char *word, const char *const *candidates, size_t count) {
    int length = (int)strnlen(word, LONGEST_WORD);
    int best_distance = ((length + 1) / 3) + 1;
    const char *best = NULL;
    for (size_t i = 0; i < count; i++) {
        int distance =
            edit_distance(word, length, candidates[i], (int)strnlen(candidates[i], LONGEST_WORD));
        if (distance < best_distance) {
            best_distance = distance;
            best = candidates[i];
        }
    }
    return best;
}
