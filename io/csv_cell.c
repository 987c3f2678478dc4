#include "io/csv_cell.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/text.h"

enum { LONGEST_NUMBER = 1100 }; /* room for the exact decimal expansion of any double */

static bool is_digit(char character) { return (unsigned)(character - '0') < 10; }

static bool is_one_of(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

/* digits * 10^exponent, when one rounded operation on exact operands gives it. */
static bool scale_exactly(uint64_t digits, int64_t exponent, double *value) {
    static const long double POWERS[] = {
        1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
        1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
        1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L,
    };
    size_t size = (size_t)llabs(exponent);
    /* Short of 2^53, which would split a column of full precision unpredictably between the ways.
     */
    if (digits < UINT64_C(1000000000000000) && size <= 22) {
        double power = (double)POWERS[size];
        *value = exponent < 0 ? (double)digits / power : (double)digits * power;
        return true;
    }
    if (LDBL_MANT_DIG < 64 || size >= COUNT_OF(POWERS))
        return false;
    long double wide = exponent < 0 ? digits / POWERS[size] : digits * POWERS[size];
    *value = (double)wide;
    /* Rounding twice goes wrong only from exactly half way between two doubles. */
    long double mirrored = wide + (wide - *value);
    return mirrored == *value || mirrored != (double)mirrored;
}

/* Each step joins neighbouring lanes: digits into pairs, pairs into fours, and fours into one. */
static const char *read_eights(const char *text, const char *end, uint64_t *digits) {
    const uint64_t each = 0x0101010101010101;
    for (uint64_t lanes; end - text >= 8; text += 8) {
        memcpy(&lanes, text, sizeof lanes);
        lanes ^= each * '0';
        if ((lanes | (lanes + each * 6)) & (each * 0xF0))
            break;
        lanes = (lanes * 10 + (lanes >> 8)) & 0x00FF00FF00FF00FF;
        lanes = (lanes * 100 + (lanes >> 16)) & 0x0000FFFF0000FFFF;
        *digits = *digits * 100000000 + (uint32_t)(lanes * 10000 + (lanes >> 32));
    }
    return text;
}

static const char *read_digits(const char *text, uint64_t *digits) {
    uint64_t value = *digits;
    for (; is_digit(*text); text++)
        value = value * 10 + (uint64_t)(*text - '0');
    *digits = value;
    return text;
}

static bool read_slowly(const char *text, char mark, double *value) {
    char copy[LONGEST_NUMBER];
    if (!memccpy(copy, text, '\0', sizeof copy))
        return false;
    char *point = strchr(copy, mark);
    if (point)
        *point = '.';
    *value = text_read_real(copy, NULL);
    return true;
}

static bool read_unsigned(const char *text, const char *end, char mark, double *value) {
    uint64_t digits = 0;
    const char *cursor = read_digits(text, &digits);
    int64_t count = cursor - text, exponent = 0;
    if (*cursor == mark) {
        const char *fraction = cursor + 1;
        cursor = read_digits(read_eights(fraction, end, &digits), &digits);
        count += cursor - fraction;
        exponent = fraction - cursor;
    }
    if (count == 0) {
        *value = INFINITY;
        return strcasecmp(text, "inf") == 0 || strcasecmp(text, "infinity") == 0;
    }

    for (const char *lead = text; count > 19 && (*lead == '0' || *lead == mark); lead++)
        count -= *lead == '0';
    bool fits = count <= 19;
    if (*cursor == 'e' || *cursor == 'E') {
        bool is_negative = cursor[1] == '-';
        const char *start = cursor + 1 + (is_negative || cursor[1] == '+');
        uint64_t power = 0;
        cursor = read_digits(start, &power);
        if (cursor == start)
            return false;
        fits &= cursor - start <= 4;
        if (fits)
            exponent += is_negative ? -(int64_t)power : (int64_t)power;
    }
    return *cursor == '\0' &&
           ((fits && scale_exactly(digits, exponent, value)) || read_slowly(text, mark, value));
}

/* Reads a number whose whole part has `group` before every three digits. */
static bool read_grouped(const char *text, char group, char mark, double *value) {
    static const char DIGITS[] = "0123456789";
    char copy[LONGEST_NUMBER];
    size_t length = strspn(text, DIGITS);
    if (length == 0 || length > 3 || *text == '0' || strlen(text) >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    for (text += length; *text == group; text += 4, length += 3) {
        if (strspn(text + 1, DIGITS) != 3)
            return false;
        memcpy(copy + length, text + 1, 3);
    }
    memcpy(copy + length, text, strlen(text) + 1);
    return (*text == '\0' || *text == mark) &&
           read_unsigned(copy, copy + strlen(copy), mark, value);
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
    char mark = notation.decimal_mark, group = mark == '.' ? ',' : '.';
    if (!read_unsigned(text, cell.start + cell.length, mark, value) &&
        !(notation.is_grouped && read_grouped(text, group, mark, value)))
        return false;
    *value = copysign(*value, is_negative ? -1.0 : 1.0);
    return true;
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
