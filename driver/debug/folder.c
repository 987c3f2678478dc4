#include "driver/debug/folder.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/file.h"
#include "ir/dump.h"

typedef struct {
    Arena *arena;
    const char *path;
    int count;
} Folder;

static void write_dump(Folder *folder, const char *name, const Graph *graph) {
    Arena *scratch = arena_create(folder->arena);
    Text text = {.arena = scratch};
    dump_write(&text, graph, (DumpStyle){.types = true, .positions = true});
    file_replace(scratch,
                 arena_printf(scratch, "%s/%02d-%s.ir", folder->path, folder->count++, name),
                 text.bytes, text.length);
    arena_destroy(scratch);
}

static void observe(void *user, const PassStep *step) {
    if (step->changed)
        write_dump(user, step->pass->name, step->graph);
}

/* False if it exists already. */
static bool make_folder(const char *path) {
    if (mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST)
        file_fail(path, "cannot make this folder for SUFFICE_DUMP_DIR: %s", strerror(errno));
    return false;
}

void dump_folder_attach(Pipeline *pipeline, const Graph *graph) {
    static atomic_uint last_number;
    const char *root = secure_getenv("SUFFICE_DUMP_DIR");
    if (!root || !*root)
        return;
    make_folder(root);
    Folder *folder = NEW(pipeline->arena, Folder);
    folder->arena = pipeline->arena;
    do
        folder->path = arena_printf(folder->arena, "%s/%03u", root, ++last_number);
    while (!make_folder(folder->path));
    write_dump(folder, "lower", graph);
    pipeline->observe = observe;
    pipeline->user = folder;
}
