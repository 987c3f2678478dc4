/* Finding a wanted name among a file's columns or keys. */
#ifndef IO_NAMES_H
#define IO_NAMES_H

#include "io/file.h"

/* A form that ignores letter case and takes spaces, dots, hyphens, commas and brackets between
 * words for one underscore. Text that is not UTF-8 stays as it is. */
const char *name_fold(Arena *arena, const char *name);

/* One spelling for UTF-8 labels that look the same: composed, and with plain spaces. */
const char *label_normalise(Arena *arena, const char *label);

/* A form of a UTF-8 label without its letter case, the width of its letters or a final full stop.
 */
const char *label_fold(Arena *arena, const char *label);

/* "a, b, c", cut short if there are many. */
const char *names_join(Arena *arena, const char *const *names, size_t count);

/* Says that there is no such `noun`, which was probably meant, and which there are. */
_Noreturn void fail_unknown_name(Arena *arena, const char *path, const char *noun,
                                 const char *wanted, const char *const *names, size_t count);

/* The text ends in a zero byte. */
bool is_utf8(Bytes text);

#endif
