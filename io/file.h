/* Reading whole files, and replacing them atomically. The arena passed owns every buffer, mapping
 * and unfinished file. */
#ifndef IO_FILE_H
#define IO_FILE_H

#include <stdio.h>

#include "support/error.h"

typedef struct {
    const char *start;
    size_t length;
} Bytes;

/* Fails with SUFFICE_ERROR_FILE, as "PATH: cause". */
_Noreturn void file_fail(const char *path, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool file_has_suffix(const char *path, const char *suffix); /* in either letter case */

/* A descriptor for reading. "-" is standard input. */
int file_open(Arena *arena, const char *path);
/* Reads `length` bytes, or fewer at the end of the file. */
size_t file_read_some(int descriptor, const char *path, char *into, size_t length);
/* A copy, aligned for any scalar and followed by a zero byte. */
Bytes file_read(Arena *arena, const char *path);
/* A private, read-only mapping. */
Bytes file_map(Arena *arena, const char *path);

/* A new file that takes the place of `path` when it is published, and is otherwise removed with the
 * arena. Whenever the process dies, `path` is the old file or the whole new one. Links are followed
 * and permissions kept; a device or a pipe is written directly. */
typedef struct {
    FILE *stream;
    const char *path;
    const char *target;    /* `path`, with links resolved */
    const char *temporary; /* its name once finished; NULL for a device or a pipe */
    bool is_nameless;
} Draft;

Draft *draft_begin(Arena *arena, const char *path);
void draft_write(Draft *draft, const void *bytes, size_t length);
/* Puts the bytes on the disk. To replace several files together, finish all before publishing any.
 */
void draft_finish(Draft *draft);
/* Finishes the draft first, if need be. */
void draft_publish(Draft *draft);

/* Begins, writes and publishes a draft. */
void file_replace(Arena *arena, const char *path, const void *bytes, size_t length);

#endif
