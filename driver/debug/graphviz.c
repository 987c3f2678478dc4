#include "driver/debug/graphviz.h"

#include <string.h>

#include "driver/child.h"
#include "support/error.h"

const char *graphviz_svg(Arena *arena, const Text *dot, const suffice_run_options *options) {
    Outcome outcome = child_run(arena, (const char *[]){"dot", "-Tsvg", NULL}, dot, options);
    if (outcome.start_error)
        fail(SUFFICE_ERROR_FILE, NOWHERE,
             "SVG and HTML need the dot command, which cannot be run (%s): install Graphviz (on "
             "Debian, apt-get install graphviz), or write DOT instead",
             strerror(outcome.start_error));
    /* The exit status says little: dot complains of layouts that it does finish. */
    if (!strstr(outcome.output, "<svg") || !strstr(outcome.output, "</svg>"))
        fail(SUFFICE_ERROR_FILE, NOWHERE, "Graphviz could not lay the graph out: %.500s",
             outcome.messages);
    return outcome.output;
}
