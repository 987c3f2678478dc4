#include <string.h>
#include <strings.h>

#include "diagnose.h"

static const Option OUTPUT = OUTPUT_OPTION("write the picture as .dot, .svg or .html");
static const Option AFTER = {"--after", NULL, "PASS", "draw the program after this pass",
                             OPTION_ONCE};
static const Option VALUES = {"--values", NULL, NULL, "give every intermediate value a box",
                              OPTION_ONCE};

static suffice_draw_format format_of(const CommandLine *line, const char *path) {
    static const char *const SUFFIXES[] = {
        [SUFFICE_DRAW_DOT] = ".dot", [SUFFICE_DRAW_SVG] = ".svg", [SUFFICE_DRAW_HTML] = ".html"};
    const char *suffix = strrchr(path, '.');
    for (int format = 0; suffix && format <= SUFFICE_DRAW_HTML; format++)
        if (strcasecmp(suffix, SUFFIXES[format]) == 0)
            return (suffice_draw_format)format;
    usage_error(line, "'%s' must end in .dot, .svg or .html", path);
}

static void graph(const CommandLine *line) {
    const char *output = option_required(line, &OUTPUT);
    Words data = option_names(line, &OPTION_DATA_ARGS);
    suffice_draw_options options = {
        .format = format_of(line, output),
        .after = option_value(line, &AFTER),
        .data_names = data.items,
        .data_count = data.count,
        .values = option_given(line, &VALUES),
        .profile = option_given(line, &OPTION_PROFILE),
    };
    Program program = program_load(line);
    program_protect_inputs(&program, output);
    suffice_request request = program_request(&program, NULL);
    char *text;
    if (options.profile)
        diagnose(&program, &request);
    check(suffice_draw(program.function, &request, &options, &text));
    own_memory(text);
    check(suffice_write_bytes(output, text, strlen(text)));
}

const Command graph_command = {
    .name = "graph",
    .usage = "PROGRAM ARG... -o FILE [OPTION...]",
    .summary = "Draws the program.",
    .details = "An HTML page steps through all the passes. SVG and HTML need Graphviz.",
    .example = "suffice graph gamma.py x='f64[n]' --data-args x -o gamma.svg\n"
               "suffice graph gamma.py x=waits.npy shape=2 rate=0.5 --profile -o gamma.html",
    .options = (const Option *const[]){&OUTPUT, &AFTER, &VALUES, &OPTION_PROFILE, &OPTION_GRAD,
                                       &OPTION_DATA_ARGS, PROGRAM_OPTIONS, NULL},
    .run = graph,
};
