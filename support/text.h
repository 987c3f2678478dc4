/* Building strings, in an arena. Numbers are written and read the same in every locale. */
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include <stdarg.h>
#include <stdbool.h>

#include "support/arena.h"

/* Start one as `Text text = {.arena = arena}`. */
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(Text *text, const char *format, va_list values)
    __attribute__((format(printf, 2, 0)));
/* Like Python's repr: the fewest digits that read back exactly, as a float when `single`. */
void text_append_real(Text *text, double value, bool single);
const char *text_string(const Text *text);

char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
/* strtod in the C locale. */
double text_read_real(const char *start, char **end);

/* The candidate most like `word`, or NULL if none is close enough to be what was meant. */
const char *text_nearest(const char *word, const char *const *candidates, size_t count);

#endif
