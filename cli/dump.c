#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static const Option AFTER = {"--after", NULL, "PASS|all",
                             "show the program after this pass, or after each", OPTION_ONCE};
static const Option PASSES = {"--passes", NULL, "LIST",
                              "run these passes in place of the usual ones", OPTION_ONCE};
static const Option TYPES = {"--types", NULL, NULL, "show each line's type", OPTION_ONCE};
static const Option POSITIONS = {"--positions", NULL, NULL, "show each line's place in the source",
                                 OPTION_ONCE};
static const Option DIFF = {"--diff", NULL, NULL, "show only the lines that a pass changed",
                            OPTION_ONCE};
static const Option WHY = {"--why", NULL, NULL, "list the rules that fired, or that lacked a fact",
                           OPTION_ONCE};
static const Option EMIT = {"--emit", NULL, "ir|llvm|asm", "what to show (default: ir)",
                            OPTION_ONCE};

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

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
        .positions = option_given(line, &POSITIONS),
        .diff = option_given(line, &DIFF),
        .why = option_given(line, &WHY),
        .colour = wants_colour(),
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
    .details = "Besides a pass, --after takes activity, lower and, with --data-args, separate.",
    .example = "suffice dump -e 'log(x * y)' x='f64[n]' y=f64 --after log --types\n"
               "suffice dump gamma.py x='f64[n]' --diff --why",
    .options = (const Option *const[]){&AFTER, &PASSES, &TYPES, &POSITIONS, &DIFF, &WHY, &EMIT,
                                       &OPTION_GRAD, &OPTION_DATA_ARGS, PROGRAM_OPTIONS, NULL},
    .run = dump,
};
