#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"

void file_fail(const char *path, const char *format, ...) {
    char cause[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    fail(SUFFICE_ERROR_FILE, NOWHERE, "%s: %s", path, cause);
}

static _Noreturn void fail_to(const char *verb, const char *path) {
    file_fail(path, "cannot %s it: %s", verb, strerror(errno));
}

bool file_has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path), tail = strlen(suffix);
    return length >= tail && strcasecmp(path + length - tail, suffix) == 0;
}

static void close_descriptor(void *descriptor) { close(*(int *)descriptor); }

int file_open(Arena *arena, const char *path) {
    if (strcmp(path, "-") == 0)
        return STDIN_FILENO;
    int *descriptor = NEW(arena, int);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor < 0)
        fail_to("read", path);
    arena_defer(arena, close_descriptor, descriptor);
    return *descriptor;
}

size_t file_read_some(int descriptor, const char *path, char *into, size_t length) {
    size_t done = 0;
    while (done < length) {
        ssize_t count = read(descriptor, into + done, length - done);
        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            fail_to("read", path);
    }
    return done;
}

static struct stat status_of(int descriptor, const char *path) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        fail_to("read", path);
    return status;
}

static Bytes read_to_end(Arena *arena, int descriptor, const char *path) {
    enum { STREAM_LIMIT = 128 << 20 }; /* a device such as /dev/zero never ends */
    size_t capacity = (size_t)status_of(descriptor, path).st_size + 4096, length = 0;
    char *bytes = arena_allocate_data(arena, capacity);
    for (;;) {
        length += file_read_some(descriptor, path, bytes + length, capacity - length);
        if (length < capacity)
            break;
        if (capacity >= STREAM_LIMIT)
            fail(SUFFICE_ERROR_LIMIT, NOWHERE, "%s: a stream is read whole only up to 128 MiB",
                 path);
        capacity *= 2;
        bytes = memcpy(arena_allocate_data(arena, capacity), bytes, length);
    }
    bytes[length] = '\0';
    return (Bytes){bytes, length};
}

Bytes file_read(Arena *arena, const char *path) {
    Arena *scratch = arena_create(arena);
    Bytes bytes = read_to_end(arena, file_open(scratch, path), path);
    arena_destroy(scratch);
    return bytes;
}

static void unmap(void *mapping) {
    const Bytes *bytes = mapping;
    munmap((void *)bytes->start, bytes->length);
}

Bytes file_map(Arena *arena, const char *path) {
    Arena *scratch = arena_create(arena);
    int descriptor = file_open(scratch, path);
    struct stat status = status_of(descriptor, path);
    if (!S_ISREG(status.st_mode))
        file_fail(path, "it is not a regular file");
    if (status.st_size == 0)
        file_fail(path, "it is empty");
    Bytes *bytes = NEW(arena, Bytes);
    bytes->length = (size_t)status.st_size;
    bytes->start = mmap(NULL, bytes->length, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (bytes->start == MAP_FAILED)
        fail_to("map", path);
    arena_defer(arena, unmap, bytes);
    arena_destroy(scratch);
    return *bytes;
}

static const char DESCRIPTORS[] = "/proc/self/fd";

static void discard(void *resource) {
    Draft *draft = resource;
    if (draft->stream)
        fclose(draft->stream);
    if (draft->temporary)
        unlink(draft->temporary);
}

/* Where the file system allows, the draft has no name until it is whole, so a killed process leaves
 * nothing behind. */
static void open_beside_target(Arena *arena, Draft *draft) {
    unsigned long long salt;
    if (getrandom(&salt, sizeof salt, 0) != sizeof salt)
        fail_to("write", draft->path);
    const char *slash = strrchr(draft->target, '/');
    int length = slash ? (int)(slash + 1 - draft->target) : 0;
    const char *folder = arena_printf(arena, "%.*s.", length, draft->target);
    draft->temporary = arena_printf(arena, "%ssuffice-%016llx", folder, salt);

    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    draft->is_nameless = descriptor >= 0 && access(DESCRIPTORS, X_OK) == 0;
    draft->stream = draft->is_nameless ? fdopen(descriptor, "w") : fopen(draft->temporary, "wxe");
    if (descriptor >= 0 && !(draft->is_nameless && draft->stream))
        close(descriptor);
}

static bool give_name(const Draft *draft) {
    char link[sizeof DESCRIPTORS + 16];
    snprintf(link, sizeof link, "%s/%d", DESCRIPTORS, fileno(draft->stream));
    return linkat(AT_FDCWD, link, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW) == 0;
}

Draft *draft_begin(Arena *arena, const char *path) {
    char resolved[PATH_MAX];
    Draft *draft = NEW(arena, Draft);
    draft->path = arena_string(arena, path);
    draft->target = arena_string(arena, realpath(path, resolved) ? resolved : path);
    arena_defer(arena, discard, draft);

    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        draft->stream = fopen(path, "we");
    else if (!exists || access(path, W_OK) == 0)
        open_beside_target(arena, draft);
    if (!draft->stream)
        fail_to("write", path);
    if (exists && draft->temporary)
        fchmod(fileno(draft->stream), old.st_mode & ACCESSPERMS); /* FAT has no permissions */
    return draft;
}

void draft_write(Draft *draft, const void *bytes, size_t length) {
    if (length > 0 && fwrite(bytes, 1, length, draft->stream) != length)
        fail_to("write", draft->path);
}

void draft_finish(Draft *draft) {
    FILE *stream = draft->stream;
    if (!stream)
        return;
    if (fflush(stream) != 0 || ferror(stream))
        fail_to("write", draft->path);
    if (draft->temporary &&
        (fsync(fileno(stream)) != 0 || (draft->is_nameless && !give_name(draft))))
        fail_to("write", draft->path);
    draft->stream = NULL;
    if (fclose(stream) != 0)
        fail_to("write", draft->path);
}

void draft_publish(Draft *draft) {
    draft_finish(draft);
    if (draft->temporary && rename(draft->temporary, draft->target) != 0)
        fail_to("write", draft->path);
    draft->temporary = NULL;
}

void file_replace(Arena *arena, const char *path, const void *bytes, size_t length) {
    Draft *draft = draft_begin(arena, path);
    draft_write(draft, bytes, length);
    draft_publish(draft);
}
