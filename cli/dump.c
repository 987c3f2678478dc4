#include <stdio.h>

#include "program.h"

static const Option AFTER = {"--after", NULL, "PASS|all",
                             "show the program after this pass, or after each", OPTION_ONCE};
static const Option PASSES = {"--passes", NULL, "LIST",
                              "run these passes in place of the usual ones", OPTION_ONCE};
static const Option TYPES = {"--types", NULL, NULL, "show each line's type", OPTION_ONCE};
static const Option EMIT = {"--emit", NULL, "ir|llvm|asm", "what to show (default: ir)",
                            OPTION_ONCE};

static void dump(const CommandLine *line) {
    static const char *const FORMS[] = {"ir", "llvm", "asm", NULL};
    Words data = option_names(line, &OPTION_DATA_ARGS);
    suffice_dump_options options = {
        .after = option_value(line, &AFTER),
        .passes = option_value(line, &PASSES),
        .data_names = data.items,
        .data_count = data.count,
        .emit = (suffice_emit)option_choice(line, &EMIT, FORMS),
        .types = option_given(line, &TYPES),
    };
    Program program = program_load(line);
    suffice_request request = program_request(&program, NULL);
    char *text;
    check(suffice_dump(program.function, &request, &options, &text));
    fputs(own_memory(text), stdout);
}

const Command dump_command = {
    .name = "dump",
    .usage = "PROGRAM ARG... [OPTION...]",
    .summary = "Prints the program between passes.",
    .example = "suffice dump -e 'log(x * y)' x='f64[n]' y=f64 --after log --types",
    .options = (const Option *const[]){&AFTER, &PASSES, &TYPES, &EMIT, &OPTION_GRAD,
                                       &OPTION_DATA_ARGS, PROGRAM_OPTIONS, NULL},
    .run = dump,
};
