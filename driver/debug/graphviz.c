#include "driver/debug/graphviz.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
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

static void start_dot(Child *child, const Text *input) {
    for (size_t i = 0; i < COUNT_OF(child->streams); i++)
        if ((child->streams[i] = memfd_create("dot", MFD_CLOEXEC)) < 0)
            fail(SUFFICE_ERROR_FILE, NOWHERE, "cannot run Graphviz: %s", strerror(errno));
    if (pwrite(child->streams[STDIN_FILENO], input->bytes, input->length, 0) !=
        (ssize_t)input->length)
        fail_out_of_memory();

    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    for (int i = 0; !error && i < (int)COUNT_OF(child->streams); i++)
        error = posix_spawn_file_actions_adddup2(&actions, child->streams[i], i);
    if (!error)
        error = posix_spawnp(&child->id, "dot", &actions, NULL, (char *[]){"dot", "-Tsvg", NULL},
                             environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail(SUFFICE_ERROR_FILE, NOWHERE,
             "SVG and HTML need the dot command, which cannot be run (%s): install Graphviz (on "
             "Debian, apt-get install graphviz), or write DOT instead",
             strerror(error));
}

static const char *read_stream(Arena *arena, int stream) {
    size_t length = (size_t)lseek(stream, 0, SEEK_END);
    lseek(stream, 0, SEEK_SET);
    char *text = arena_allocate(arena, length + 1, 1);
    file_read_some(stream, "the output of dot", text, length);
    return text;
}

const char *graphviz_svg(Arena *arena, const Text *dot, const suffice_run_options *options) {
    Arena *scratch = arena_create(arena);
    Child *child = NEW(scratch, Child);
    *child = (Child){.streams = {-1, -1, -1}};
    arena_defer(scratch, end_child, child);
    start_dot(child, dot);
    while (waitpid(child->id, NULL, WNOHANG) == 0) {
        poll_interrupt(options);
        usleep(POLL_MICROSECONDS);
    }
    child->id = 0;

    /* The exit status says little: dot complains of layouts that it does finish. */
    const char *svg = read_stream(arena, child->streams[STDOUT_FILENO]);
    if (!strstr(svg, "<svg") || !strstr(svg, "</svg>"))
        fail(SUFFICE_ERROR_FILE, NOWHERE, "Graphviz could not lay the graph out: %.500s",
             read_stream(scratch, child->streams[STDERR_FILENO]));
    arena_destroy(scratch);
    return svg;
}
