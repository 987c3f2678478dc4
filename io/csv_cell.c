#include "io/csv_cell.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/text.h"

enum { LONGEST_NUMBER = 1100 }; /* room for the exact decimal expansion of any double */

static bool is_one_of(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

__extension__ typedef unsigned __int128 Wide;

/* A power of five as significand * 2^exponent, with the significand's top bit set. */
typedef struct {
    uint64_t significand;
    int exponent;
} Power;

#define ZEROS(five) __builtin_clzll(five)
#define POWER(five) {(five) << ZEROS(five), -ZEROS(five)}
#define INVERSE(five) {(uint64_t)(((Wide)1 << (127 - ZEROS(five))) / (five)), ZEROS(five) - 127}
#define THREE(entry, five) entry(five), entry((five) * 5), entry((five) * 25)
#define NINE(entry, five)                                                                          \
    THREE(entry, five), THREE(entry, (five) * 125), THREE(entry, (five) * 15625)
#define FROM_FIVE(entry)                                                                           \
    NINE(entry, 5ULL), NINE(entry, 5ULL * 1953125), NINE(entry, 5ULL * 1953125 * 1953125)

/* The nearest double to digits * 10^exponent, or NaN if one product does not settle it. The power
 * is cut short by under one unit, so the product's top word is low by under two: that matters only
 * near a tie. */
static inline double scale(uint64_t digits, int64_t exponent, bool is_negative) {
    static const Power POWERS[2][28] = {{POWER(1ULL), FROM_FIVE(POWER)},
                                        {POWER(1ULL), FROM_FIVE(INVERSE)}};
    size_t size = (size_t)llabs(exponent);
    if (digits == 0)
        return is_negative ? -0.0 : 0.0;
    if (size >= COUNT_OF(POWERS[0]))
        return NAN;
    Power power = POWERS[exponent < 0][size];
    int zeros = __builtin_clzll(digits);
    uint64_t top = (uint64_t)((Wide)(digits << zeros) * power.significand >> 64);
    int spare = 64 - DBL_MANT_DIG - 1 + (int)(top >> 63);
    uint64_t half = UINT64_C(1) << (spare - 1);
    if (half - (top & (2 * half - 1)) <= 1)
        return NAN;
    /* The significand's leading bit adds one to the exponent's field. */
    int64_t field = exponent + power.exponent - zeros + 64 + spare + DBL_MANT_DIG + DBL_MAX_EXP - 3;
    uint64_t bits = ((uint64_t)field << (DBL_MANT_DIG - 1)) + (((top >> (spare - 1)) + 1) >> 1);
    bits |= (uint64_t)is_negative << 63;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Appends the last `count` of the eight bytes before `end`, if they are digits. Each step joins
 * neighbouring lanes: digits into pairs, pairs into fours, and fours into one. */
static inline bool append_digits(const char *end, int64_t count, uint64_t *digits) {
    static const uint32_t TENS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t each = 0x0101010101010101;
    uint64_t lanes;
    memcpy(&lanes, end - sizeof lanes, sizeof lanes);
    lanes = (lanes ^ each * '0') & UINT64_MAX << (64 - 8 * count);
    if ((lanes | (lanes + each * 6)) & (each * 0xF0))
        return false;
    lanes = (lanes * 10 + (lanes >> 8)) & 0x00FF00FF00FF00FF;
    lanes = (lanes * 100 + (lanes >> 16)) & 0x0000FFFF0000FFFF;
    *digits = *digits * TENS[count] + (uint32_t)(lanes * 10000 + (lanes >> 32));
    return true;
}

/* The last load overlaps the one before it, so that few branches hang on the length. */
static inline const char *read_eights(const char *text, const char *end, uint64_t *digits) {
    if (end - text < 8)
        return text;
    for (; end - text > 8; text += 8)
        if (!append_digits(text + 8, 8, digits))
            return text;
    return append_digits(end, end - text, digits) ? end : text;
}

static const char *read_digits(const char *text, uint64_t *digits) {
    uint64_t value = *digits;
    for (; is_digit(*text); text++)
        value = value * 10 + (uint64_t)(*text - '0');
    *digits = value;
    return text;
}

typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool fits;       /* or else those two mean nothing */
    const char *end; /* NULL if there is no number */
} Decimal;

__attribute__((always_inline)) static inline Decimal read_decimal(const char *text, const char *end,
                                                                  char mark) {
    Decimal number = {0};
    const char *cursor = read_digits(text, &number.digits);
    int64_t count = cursor - text;
    if (*cursor == mark) {
        const char *fraction = cursor + 1;
        cursor = read_digits(read_eights(fraction, end, &number.digits), &number.digits);
        count += cursor - fraction;
        number.exponent = fraction - cursor;
    }
    if (count == 0)
        return number;

    for (const char *lead = text; count > 19 && (*lead == '0' || *lead == mark); lead++)
        count -= *lead == '0';
    number.fits = count <= 19;
    if (*cursor == 'e' || *cursor == 'E') {
        bool is_negative = cursor[1] == '-';
        const char *start = cursor + 1 + (is_negative || cursor[1] == '+');
        uint64_t power = 0;
        cursor = read_digits(start, &power);
        if (cursor == start)
            return number;
        number.fits &= cursor - start <= 4;
        if (number.fits)
            number.exponent += is_negative ? -(int64_t)power : (int64_t)power;
    }
    number.end = cursor;
    return number;
}

double cell_usual_number(Bytes cell, char mark) {
    const char *end = cell.start + cell.length;
    bool is_negative = *cell.start == '-';
    Decimal number = read_decimal(cell.start + is_negative, end, mark);
    return number.end == end && number.fits ? scale(number.digits, number.exponent, is_negative)
                                            : NAN;
}

static bool read_unsigned(const char *text, char mark, double *value) {
    size_t length = strlen(text);
    *value = INFINITY;
    if (read_decimal(text, text + length, mark).end != text + length)
        return strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0;
    *value = cell_usual_number((Bytes){text, length}, mark);
    if (!isnan(*value))
        return true;
    char copy[LONGEST_NUMBER];
    if (!memccpy(copy, text, '\0', sizeof copy))
        return false;
    char *point = strchr(copy, mark);
    if (point)
        *point = '.';
    *value = text_read_real(copy, NULL);
    return true;
}

/* The length of the thousands separator at `text`, or 0. Spaces and apostrophes can be nothing
 * else.
 */
static size_t group_mark_at(const char *text, Notation notation) {
    static const char *const SURE[] = {" ", "\u00A0", "\u2009", "\u202F", "'", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(SURE); i++)
        if (strncmp(text, SURE[i], strlen(SURE[i])) == 0)
            return strlen(SURE[i]);
    return notation.is_grouped && *text == (notation.decimal_mark == '.' ? ',' : '.');
}

/* Reads a number whose whole part has one kind of separator before every three digits. */
static bool read_grouped(const char *text, Notation notation, double *value) {
    static const char DIGITS[] = "0123456789";
    char copy[LONGEST_NUMBER], mark = notation.decimal_mark;
    size_t length = strspn(text, DIGITS);
    if (length == 0 || length > 3 || *text == '0' || strlen(text) >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    const char *first = text + length;
    size_t gap = group_mark_at(first, notation);
    for (text = first; gap > 0 && strncmp(text, first, gap) == 0; text += gap + 3, length += 3) {
        if (strspn(text + gap, DIGITS) != 3)
            return false;
        memcpy(copy + length, text + gap, 3);
    }
    memcpy(copy + length, text, strlen(text) + 1);
    return (*text == '\0' || *text == mark) && read_unsigned(copy, mark, value);
}

bool cell_number(Bytes cell, Notation notation, double *value) {
    static const char MINUS_SIGN[] = "\xE2\x88\x92";
    const char *text = cell.start;
    bool is_negative = *text == '-';
    if (is_negative || *text == '+') {
        text++;
    } else if (*text == MINUS_SIGN[0] && strncmp(text, MINUS_SIGN, 3) == 0) {
        is_negative = true;
        text += 3;
    }
    if (!read_unsigned(text, notation.decimal_mark, value) && !read_grouped(text, notation, value))
        return false;
    *value = copysign(*value, is_negative ? -1.0 : 1.0);
    return true;
}

bool cell_is_amount(Bytes cell) {
    static const char *const SIGNS[] = {"%", "$", "\u00A3", "\u00A5", "\u20AC"};
    static const char FIGURES[] = "0123456789.,' \u00A0";
    const char *text = cell.start + (*cell.start == '-');
    const char *sign = text + strspn(text, FIGURES);
    sign -= sign > text && sign[-1] == '\xC2'; /* some signs start as a no-break space does */
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (strncmp(sign, SIGNS[i], strlen(SIGNS[i])) == 0) {
            const char *rest = sign + strlen(SIGNS[i]);
            return rest[strspn(rest, FIGURES)] == '\0' && strpbrk(text, "0123456789");
        }
    return false;
}

bool cell_truth(Bytes cell, double *value) {
    static const char *const YES[] = {"true", "yes"}, *const NO[] = {"false", "no"};
    bool is_true = is_one_of(cell.start, YES, COUNT_OF(YES));
    *value = is_true;
    return is_true || is_one_of(cell.start, NO, COUNT_OF(NO));
}

bool cell_is_missing(Bytes cell, bool among_labels) {
    static const char *const ALWAYS[] = {"",     "NA",   "N/A", "n/a", "#N/A", "<NA>",
                                         "NULL", "null", "NaN", "nan", "\\N"};
    static const char *const OTHERWISE[] = {
        "na",   "n/a", "n.a.", "#n/a", "#na",     "nan", "-nan",         "null",
        "none", ".",   "-",    "--",   "missing", "?",   "\xE2\x80\x93", "\xE2\x80\x94"};
    for (size_t i = 0; i < COUNT_OF(ALWAYS); i++)
        if (*cell.start == *ALWAYS[i] && strcmp(cell.start, ALWAYS[i]) == 0)
            return true;
    return !among_labels && is_one_of(cell.start, OTHERWISE, COUNT_OF(OTHERWISE));
}

CellForm cell_form(Bytes cell) {
    double value;
    bool point = cell_number(cell, (Notation){'.', false}, &value);
    bool comma = cell_number(cell, (Notation){',', false}, &value);
    if (point && comma)
        return FORM_PLAIN;
    bool grouped_point = !point && cell_number(cell, (Notation){'.', true}, &value);
    bool grouped_comma = !comma && cell_number(cell, (Notation){',', true}, &value);
    if (point)
        return grouped_comma ? FORM_UNSURE_POINT : FORM_POINT;
    if (comma)
        return grouped_point ? FORM_UNSURE_COMMA : FORM_COMMA;
    if (grouped_point)
        return FORM_GROUPED_POINT;
    return grouped_comma ? FORM_GROUPED_COMMA : FORM_WORD;
}
