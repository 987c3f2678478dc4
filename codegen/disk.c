/* An entry is a checksum and then the object. Entries are spread over a few subfolders, each with
 * an equal share of the cap on size, so that keeping to it means listing only a small one. */
#include "codegen/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

enum { SHELVES = 64, DEFAULT_MEGABYTES = 128, MOST_MEGABYTES = 1 << 20 };

const char *code_cache_folder(Arena *arena) {
    const char *chosen = secure_getenv("SUFFICE_CACHE");
    if (chosen && *chosen)
        return strcmp(chosen, "off") == 0 || strcmp(chosen, "0") == 0 ? NULL : chosen;
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && *caches == '/')
        return arena_printf(arena, "%s/suffice", caches);
    return home && *home == '/' ? arena_printf(arena, "%s/.cache/suffice", home) : NULL;
}

static int64_t shelf_capacity(void) {
    const char *setting = getenv("SUFFICE_CACHE_MB");
    long megabytes = setting ? strtol(setting, NULL, 10) : 0;
    if (megabytes <= 0 || megabytes > MOST_MEGABYTES)
        megabytes = DEFAULT_MEGABYTES;
    return ((int64_t)megabytes << 20) / SHELVES;
}

static void make_folders(Arena *arena, const char *path) {
    char *prefix = arena_string(arena, path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, S_IRWXU);
        *slash = '/';
    }
    mkdir(prefix, S_IRWXU);
}

typedef struct {
    int folder;
    DIR *listing; /* owns the descriptor */
} Shelf;

static void close_listing(void *listing) { closedir(listing); }

/* NULL if it cannot be used. Code from a folder that others can write is never run. */
static const Shelf *open_shelf(Arena *arena, int number, bool create) {
    const char *cache = code_cache_folder(arena);
    if (!cache)
        return NULL;
    const char *path = arena_printf(arena, "%s/code-%02d", cache, number);
    Shelf *shelf = NEW(arena, Shelf);
    if (create && access(path, F_OK) != 0)
        make_folders(arena, path);
    shelf->listing = opendir(path);
    if (!shelf->listing)
        return NULL;
    arena_defer(arena, close_listing, shelf->listing);
    shelf->folder = dirfd(shelf->listing);
    struct stat status;
    bool is_private = shelf->folder >= 0 && fstat(shelf->folder, &status) == 0 &&
                      status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
    return is_private ? shelf : NULL;
}

static uint64_t hash_of(const CodeKey *key) { return XXH3_64bits(key->text, strlen(key->text)); }
static int shelf_of(const CodeKey *key) { return (int)(hash_of(key) % SHELVES); }

/* It covers the key, so an entry under the wrong name is damaged too. */
static XXH128_hash_t checksum(const CodeKey *key, Image object) {
    return XXH3_128bits_withSeed(object.bytes, object.length, hash_of(key));
}

Image disk_fetch(Arena *arena, const CodeKey *key) {
    const Shelf *shelf = open_shelf(arena, shelf_of(key), false);
    struct stat status;
    XXH128_hash_t expected;
    if (!shelf || fstatat(shelf->folder, key->text, &status, 0) != 0 ||
        status.st_size <= (off_t)sizeof expected || status.st_size > shelf_capacity())
        return (Image){0};
    size_t length = (size_t)status.st_size - sizeof expected;
    char *bytes = arena_allocate_data(arena, length);
    int file = openat(shelf->folder, key->text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (Image){0};
    struct iovec parts[] = {{&expected, sizeof expected}, {bytes, length}};
    Image object = {bytes, length};
    bool is_whole = readv(file, parts, COUNT_OF(parts)) == status.st_size &&
                    XXH128_isEqual(expected, checksum(key, object));
    futimens(file, NULL); /* it is now the last to be dropped */
    close(file);
    return is_whole ? object : (Image){0};
}

typedef struct {
    const char *name;
    int64_t size;
    double used;
} Entry;

static int newest_first(const void *x, const void *y) {
    double a = ((const Entry *)x)->used, b = ((const Entry *)y)->used;
    return (a < b) - (a > b);
}

/* Drops the entries used longest ago, and unfinished ones like them, until the rest fit. False if
 * one could not be removed. */
static bool trim(Arena *arena, const Shelf *shelf, int64_t room) {
    LIST(Entry) entries = {0};
    for (const struct dirent *file = readdir(shelf->listing); file;
         file = readdir(shelf->listing)) {
        struct stat status;
        if (strncmp(file->d_name, KEY_PREFIX, strlen(KEY_PREFIX)) == 0 &&
            fstatat(shelf->folder, file->d_name, &status, 0) == 0)
            PUSH(arena, &entries,
                 (Entry){arena_string(arena, file->d_name), status.st_size,
                         (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec});
    }
    if (entries.count > 1)
        qsort(entries.items, entries.count, sizeof(Entry), newest_first);
    for (size_t i = 0; i < entries.count; i++) {
        room -= entries.items[i].size;
        if (room < 0 && unlinkat(shelf->folder, entries.items[i].name, 0) != 0 && errno != ENOENT)
            return false;
    }
    return true;
}

void disk_store(Arena *arena, const CodeKey *key, Image object) {
    XXH128_hash_t sum = checksum(key, object);
    int64_t size = (int64_t)(sizeof sum + object.length);
    const Shelf *shelf = size <= shelf_capacity() ? open_shelf(arena, shelf_of(key), true) : NULL;
    if (!shelf || !trim(arena, shelf, shelf_capacity() - size))
        return;
    const char *draft = arena_printf(arena, "%s.%d", key->text, (int)gettid());
    int folder = shelf->folder;
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;
    struct iovec parts[] = {{&sum, sizeof sum}, {(void *)object.bytes, object.length}};
    bool is_written = writev(file, parts, COUNT_OF(parts)) == size;
    if (close(file) != 0 || !is_written || renameat(folder, draft, folder, key->text) != 0)
        unlinkat(folder, draft, 0);
}

void code_clear_cache(Arena *arena) {
    for (int number = 0; number < SHELVES; number++) {
        Arena *scratch = arena_create(arena);
        const Shelf *shelf = open_shelf(scratch, number, false);
        if (shelf && !trim(scratch, shelf, -1))
            fail(SUFFICE_ERROR_FILE, NOWHERE, "%s: cannot clear the cache: %m",
                 code_cache_folder(arena));
        arena_destroy(scratch);
    }
}
