/* Writing an object and its header to files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/arguments.h"
#include "driver/build/entries.h"
#include "driver/child.h"
#include "driver/results.h"
#include "io/file.h"

typedef struct {
    const char *suffix;
    ObjectForm form;
    /* Shell that makes the file "$2" from the object "$1" and the libraries "$3". */
    const char *command, *tool;
} Format;

static const Format FORMATS[] = {
    {".o", OBJECT_CODE, NULL, NULL},
    {".a", OBJECT_CODE, "exec ${AR:-ar} rcsD \"$2\" \"$1\"", "the archiver ($AR, or ar)"},
    {".so", OBJECT_CODE, "exec ${CC:-cc} -shared -o \"$2\" \"$1\" $3",
     "the C compiler ($CC, or cc), which must be one for the target,"},
    {".bc", OBJECT_BITCODE, NULL, NULL},
    {".ll", OBJECT_LLVM, NULL, NULL},
    {".s", OBJECT_ASSEMBLY, NULL, NULL},
};

static const Format *format_of(const char *path) {
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (file_has_suffix(path, FORMATS[i].suffix))
            return &FORMATS[i];
    file_fail(path, "the name must end in .o, .a, .so, .bc, .ll or .s");
}

static void remove_path(void *path) { (void)remove(path); }

static const char *temporary_file(Arena *arena, const char *folder, const char *name) {
    char *path = arena_printf(arena, "%s/%s", folder, name);
    arena_defer(arena, remove_path, path);
    return path;
}

/* LLVM's C API writes neither archives nor shared libraries. */
static Image run_tool(Arena *arena, const Format *format, const char *name, const Object *object,
                      const suffice_request *request) {
    const char *parent = getenv("TMPDIR");
    char *folder = arena_printf(arena, "%s/suffice-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        file_fail(folder, "%s", strerror(errno));
    arena_defer(arena, remove_path, folder);
    const char *input = temporary_file(arena, folder, arena_printf(arena, "%s.o", name));
    const char *output = temporary_file(arena, folder, "linked");
    file_replace(arena, input, object->image.bytes, object->image.length);

    const char *libraries = object->needs_blas ? "-lopenblas -lm" : "-lm";
    const char *words[] = {"/bin/sh", "-c", format->command, "sh", input, output, libraries, NULL};
    Outcome outcome = child_run(arena, words, NULL, request ? &request->options : NULL);
    if (!outcome.succeeded)
        fail(SUFFICE_ERROR_FILE, NOWHERE, "%s could not make the %s file: %.1000s", format->tool,
             format->suffix,
             outcome.start_error ? strerror(outcome.start_error) : outcome.messages);
    Bytes made = file_read(arena, output);
    return (Image){made.start, made.length};
}

/* The header's name is not the caller's choice, so only one of ours is replaced. */
static const char *header_path(Arena *arena, const char *path, const Format *format) {
    int stem = (int)(strlen(path) - strlen(format->suffix));
    const char *header = arena_printf(arena, "%.*s.h", stem, path);
    struct stat status;
    if (stat(header, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        const char *text = file_read(arena, header).start;
        if (!memmem(text, strcspn(text, "\n"), HEADER_MARK, strlen(HEADER_MARK)))
            file_fail(header, "Suffice did not write this file; move it, or choose another output");
    }
    return header;
}

suffice_error *suffice_build(suffice_function *function, const suffice_request *request,
                             const suffice_build_options *options, const char *path) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(path);
    Arena *arena = guard_arena(&guard);
    const Format *format = format_of(path);
    ObjectRequest wanted = entries_describe(arena, function, request, options);
    wanted.form = format->form;
    Object object = object_build(arena, &wanted);
    Image image =
        format->command ? run_tool(arena, format, wanted.name, &object, request) : object.image;

    Draft *code = draft_begin(arena, path);
    Draft *header = draft_begin(arena, header_path(arena, path, format));
    draft_write(code, image.bytes, image.length);
    draft_write(header, object.header, strlen(object.header));
    draft_finish(code);
    draft_finish(header);
    draft_publish(header);
    draft_publish(code);
    return guard_leave(&guard);
}

suffice_error *suffice_build_listing(suffice_function *function, const suffice_request *request,
                                     const suffice_build_options *options, suffice_emit emit,
                                     char **text) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(text);
    *text = NULL;
    if (emit != SUFFICE_EMIT_LLVM && emit != SUFFICE_EMIT_ASM)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "an object's listing is LLVM IR or assembly");
    ObjectRequest wanted = entries_describe(guard_arena(&guard), function, request, options);
    wanted.form = emit == SUFFICE_EMIT_LLVM ? OBJECT_LLVM : OBJECT_ASSEMBLY;
    Image listing = object_build(guard_arena(&guard), &wanted).image;
    Text copy = {.arena = guard_arena(&guard)};
    text_append(&copy, listing.bytes, listing.length);
    return text_return(&guard, &copy, text);
}
