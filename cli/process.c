#include "process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Owned {
    void *resource;
    void (*release)(void *);
    struct Owned *older;
} Owned;

static Owned *newest;
static bool is_bar_shown;

void progress_show(double share, int64_t rows) {
    static const char FULL[] = "##############################";
    const int width = (int)sizeof FULL - 1;
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r", stderr);
    if (share >= 0)
        fprintf(stderr, "[%-*.*s] %3.0f%%  ", width, (int)(share * width), FULL, share * 100);
    fprintf(stderr, "%lld rows", (long long)rows);
    is_bar_shown = true;
}

void progress_clear(void) {
    if (is_bar_shown)
        fputs("\r\033[K", stderr);
    is_bar_shown = false;
}

__attribute__((format(printf, 2, 0))) static void say(const char *prefix, const char *format,
                                                      va_list values) {
    progress_clear();
    fputs(prefix, stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

void note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say("", format, values);
    va_end(values);
}

void die(const char *format, ...) {
    va_list values;
    va_start(values, format);
    say("error: ", format, values);
    va_end(values);
    exit(EXIT_BAD_INPUT);
}

static void free_error(void *error) { suffice_error_free(error); }

void check(suffice_error *error) {
    if (!error)
        return;
    own(error, free_error);
    die("%s", error->report);
}

void flush_output(void) {
    if (fflush(stdout) != 0 || ferror(stdout))
        die("cannot write to standard output: %s", strerror(errno));
}

static void release_at(Owned **link) {
    Owned *owned = *link;
    *link = owned->older;
    owned->release(owned->resource);
    free(owned);
}

void release_now(const void *resource) {
    Owned **link = &newest;
    while ((*link)->resource != resource)
        link = &(*link)->older;
    release_at(link);
}

const void *owned_mark(void) { return newest; }

void release_since(const void *mark) {
    while (newest != mark)
        release_at(&newest);
}

static void release_all(void) { release_since(NULL); }

void *own(void *resource, void (*release)(void *)) {
    Owned *owned = malloc(sizeof *owned);
    if (!resource || !owned || (!newest && atexit(release_all) != 0))
        die("out of memory");
    *owned = (Owned){resource, release, newest};
    newest = owned;
    return resource;
}

static void free_function(void *function) { suffice_function_free(function); }
static void free_model(void *model) { suffice_model_free(model); }
static void free_results(void *results) { suffice_results_free(results); }
static void free_reader(void *reader) { suffice_reader_free(reader); }

void *own_memory(void *memory) { return own(memory, free); }
suffice_function *own_function(suffice_function *function) { return own(function, free_function); }
suffice_model *own_model(suffice_model *model) { return own(model, free_model); }
suffice_results *own_results(suffice_results *results) { return own(results, free_results); }
suffice_reader *own_reader(suffice_reader *reader) { return own(reader, free_reader); }

void *allocate(size_t count, size_t size) { return own_memory(calloc(count ? count : 1, size)); }

char *format_text(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return own_memory(length < 0 ? NULL : text);
}
