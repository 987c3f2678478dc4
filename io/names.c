#include "io/names.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "support/text.h"

/* NULL if the text is not UTF-8. */
static char *fold_case(Arena *arena, const char *text) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)text);
    if (folded)
        arena_defer(arena, free, folded);
    return folded;
}

const char *label_fold(Arena *arena, const char *label) {
    char *folded = fold_case(arena, label), *stop = folded ? strrchr(folded, '.') : NULL;
    if (stop && stop[1] == '\0')
        *stop = '\0';
    return folded ? folded : label;
}

const char *name_fold(Arena *arena, const char *name) {
    char *folded = fold_case(arena, name);
    if (!folded)
        return arena_string(arena, name);
    size_t length = 0;
    bool is_between_words = false;
    for (const char *cursor = folded; *cursor; cursor++) {
        if (strchr(" \t\r\n._-,()[]", *cursor)) {
            is_between_words = length > 0;
            continue;
        }
        if (is_between_words)
            folded[length++] = '_';
        is_between_words = false;
        folded[length++] = *cursor;
    }
    folded[length] = '\0';
    return folded;
}

static bool is_ascii(const char *text) {
    while ((signed char)*text > 0)
        text++;
    return *text == '\0';
}

static utf8proc_int32_t plain_space(utf8proc_int32_t code, void *unused) {
    (void)unused;
    return utf8proc_category(code) == UTF8PROC_CATEGORY_ZS ? ' ' : code;
}

const char *label_normalise(Arena *arena, const char *label) {
    if (is_ascii(label))
        return label;
    utf8proc_uint8_t *normal;
    if (utf8proc_map_custom((const utf8proc_uint8_t *)label, 0, &normal,
                            UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE, plain_space,
                            NULL) < 0)
        fail_out_of_memory();
    arena_defer(arena, free, normal);
    return (const char *)normal;
}

const char *names_join(Arena *arena, const char *const *names, size_t count) {
    enum { SHOWN = 20 };
    Text text = {.arena = arena};
    for (size_t i = 0; i < count && i < SHOWN; i++)
        text_printf(&text, "%s%.60s", i ? ", " : "", names[i]);
    if (count > SHOWN)
        text_printf(&text, " and %zu more", count - SHOWN);
    return count ? text_string(&text) : "none";
}

void fail_unknown_name(Arena *arena, const char *path, const char *noun, const char *wanted,
                       const char *const *names, size_t count) {
    const char *nearest = text_nearest(wanted, names, count);
    fail(SUFFICE_ERROR_NAME, NOWHERE, "%s: it has no %s '%s'%s (its %ss: %s)", path, noun, wanted,
         nearest ? arena_printf(arena, "; did you mean '%s'?", nearest) : "", noun,
         names_join(arena, names, count));
}

bool is_utf8(Bytes text) {
    return is_ascii(text.start) ||
           utf8proc_decompose((const utf8proc_uint8_t *)text.start, (utf8proc_ssize_t)text.length,
                              NULL, 0, 0) >= 0;
}
