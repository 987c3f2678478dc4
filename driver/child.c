#include "driver/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/file.h"
#include "ir/failures.h"

enum { POLL_MICROSECONDS = 2000 };

/* Its standard streams are files in memory, so that no pipe can fill or break. */
typedef struct {
    pid_t id; /* 0 unless it is running */
    int streams[3];
} Child;

static void end_child(void *resource) {
    const Child *child = resource;
    if (child->id > 0 && kill(child->id, SIGKILL) == 0)
        waitpid(child->id, NULL, 0);
    for (size_t i = 0; i < COUNT_OF(child->streams); i++)
        if (child->streams[i] >= 0)
            close(child->streams[i]);
}

/* Gives 0 or an errno. */
static int start_child(Child *child, const char *const *words, const Text *input) {
    for (size_t i = 0; i < COUNT_OF(child->streams); i++)
        if ((child->streams[i] = memfd_create(words[0], MFD_CLOEXEC)) < 0)
            return errno;
    if (input && pwrite(child->streams[STDIN_FILENO], input->bytes, input->length, 0) !=
                     (ssize_t)input->length)
        fail_out_of_memory();

    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    for (int i = 0; !error && i < (int)COUNT_OF(child->streams); i++)
        error = posix_spawn_file_actions_adddup2(&actions, child->streams[i], i);
    if (!error)
        error = posix_spawnp(&child->id, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static const char *read_stream(Arena *arena, int stream) {
    size_t length = (size_t)lseek(stream, 0, SEEK_END);
    lseek(stream, 0, SEEK_SET);
    char *text = arena_allocate(arena, length + 1, 1);
    file_read_some(stream, "the output of a command", text, length);
    return text;
}

Outcome child_run(Arena *arena, const char *const *words, const Text *input,
                  const suffice_run_options *options) {
    Arena *scratch = arena_create(arena);
    Child *child = NEW(scratch, Child);
    *child = (Child){.streams = {-1, -1, -1}};
    arena_defer(scratch, end_child, child);
    Outcome outcome = {.start_error = start_child(child, words, input)};
    if (!outcome.start_error) {
        int status = 0;
        while (waitpid(child->id, &status, WNOHANG) == 0) {
            poll_interrupt(options);
            usleep(POLL_MICROSECONDS);
        }
        child->id = 0;
        outcome.succeeded = status == 0;
        outcome.output = read_stream(arena, child->streams[STDOUT_FILENO]);
        outcome.messages = read_stream(arena, child->streams[STDERR_FILENO]);
    }
    arena_destroy(scratch);
    return outcome;
}
