/* A write that cannot finish leaves the old file. A cap on file size stands for a full disk, and
 * with its signal left on, it kills the process in the middle of the write. */
#include <dirent.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "io/file.h"
#include "suffice.h"
#include "unit.h"

enum { ROOM = 40 };

typedef suffice_error *Writer(Arena *arena, const char *path);

static suffice_error *write_arrays(Arena *arena, const char *path) {
    suffice_request request = request_of(arena, "x=[0.123456789,1.123456789,2.123456789,3.1234]");
    return suffice_write_arrays(path, request.arguments, 1);
}

static suffice_error *write_bytes(Arena *arena, const char *path) {
    return suffice_write_bytes(path, NEW_ARRAY(arena, char, 100000), 100000);
}

static suffice_error *save_state(Arena *arena, const char *path) {
    return suffice_state_save(function_of(arena, "n = 0\ndef f():\n global n\n n += 1"), path);
}

static suffice_error *save_statistics(Arena *arena, const char *path) {
    suffice_request data = request_of(arena, "x=[1.0,2.0]");
    suffice_model *model;
    assert_succeeds(suffice_bind(function_of(arena, "sum(x * a)"), &data, &model));
    suffice_error *error = suffice_model_save(model, path, false);
    suffice_model_free(model);
    return error;
}

static suffice_error *build(Arena *arena, const char *path) {
    return suffice_build(function_of(arena, "def twice(x): return 2 * x"), NULL, NULL, path);
}

/* The names and contents of the files beside `path`. */
static Text folder_contents(Arena *arena, const char *path) {
    const char *folder = dirname(arena_string(arena, path));
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    Text all = {.arena = arena};
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_type != DT_DIR) {
            Bytes bytes =
                file_read(arena, arena_printf(arena, "%s/%s", folder, entries[i]->d_name));
            text_printf(&all, "%s", entries[i]->d_name);
            text_append(&all, bytes.start, bytes.length);
        }
        free(entries[i]);
    }
    free((void *)entries);
    return all;
}

/* The wait status of a process that has too little room. */
static int write_without_room(Arena *arena, Writer *writer, const char *path, bool is_killed) {
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, ROOM});
        suffice_error *error = writer(arena, path);
        _exit(error && error->kind == SUFFICE_ERROR_FILE ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

TEST(a_full_disk_or_a_kill_changes_no_file) {
    const struct {
        const char *name;
        Writer *writer;
    } cases[] = {
        {"a.npy", write_arrays},      {"a.npz", write_arrays}, {"a.safetensors", write_arrays},
        {"a.csv", write_arrays},      {"a.svg", write_bytes},  {"a.state", save_state},
        {"a.stats", save_statistics}, {"a.o", build},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = temporary_path(arena, cases[i].name);
        assert_succeeds(cases[i].writer(arena, path));
        Text before = folder_contents(arena, path);
        assert_true(file_read(arena, path).length > ROOM);

        assert_int_equal(write_without_room(arena, cases[i].writer, path, false), 0);
        Text after = folder_contents(arena, path);
        assert_int_equal(after.length, before.length);
        assert_memory_equal(after.bytes, before.bytes, before.length);

        /* Where drafts cannot be nameless, a kill leaves one behind. */
        int status = write_without_room(arena, cases[i].writer, path, true);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
        after = folder_contents(arena, path);
        assert_non_null(memmem(after.bytes, after.length, before.bytes, before.length));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_full_disk_or_a_kill_changes_no_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
