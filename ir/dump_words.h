/* The words that the writer and the reader of dumps share. Each list ends in NULL. */
#ifndef IR_DUMP_WORDS_H
#define IR_DUMP_WORDS_H

#include "ir/graph.h"
#include "support/text.h"

/* By bit number. */
static const char *const INPUT_WORDS[] = {"column_major", "strided", "state", NULL};
static const char *const SCHEDULE_WORDS[] = {"threads", "vector", NULL};

static const char *const OUTPUT_WORDS[] = {
    [OUTPUT_RESULT] = "result",
    [OUTPUT_GRADIENT] = "gradient",
    [OUTPUT_STATE] = "state",
    [OUTPUT_ARGUMENT] = "argument",
    NULL,
};

static const char *const ERROR_WORDS[] = {
    [SUFFICE_ERROR_SYNTAX] = "syntax",
    [SUFFICE_ERROR_NAME] = "name",
    [SUFFICE_ERROR_TYPE] = "type",
    [SUFFICE_ERROR_VALUE] = "value",
    [SUFFICE_ERROR_INDEX] = "index",
    [SUFFICE_ERROR_ASSERTION] = "assertion",
    [SUFFICE_ERROR_UNSUPPORTED] = "unsupported",
    [SUFFICE_ERROR_FILE] = "file",
    [SUFFICE_ERROR_LIMIT] = "limit",
    [SUFFICE_ERROR_MEMORY] = "memory",
    [SUFFICE_ERROR_INTERRUPTED] = "interrupted",
    [SUFFICE_ERROR_INTERNAL] = "internal",
    NULL,
};

/* The NaN that is written "nan". Any other is written with its bits. */
#define PLAIN_NAN_BITS INT64_C(0x7ff8000000000000)

/* Names made of these, and not starting with a digit, need no quotes. */
static inline bool is_name_byte(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
           c == '.' || (unsigned char)c >= 0x80;
}

#endif
