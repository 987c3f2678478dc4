#include <stdio.h>
#include <string.h>

#include "program.h"

static const Option OUTPUT = OUTPUT_OPTION("a .o, .a, .so, .bc, .ll or .s; its .h goes beside it");
static const Option NAME = {"--name", NULL, "NAME", "name the C function (default: as in Python)",
                            OPTION_ONCE};
static const Option TARGET = {"--target", NULL, "TRIPLE",
                              "build for another machine, such as aarch64-linux-gnu", OPTION_ONCE};
static const Option CPU = {"--cpu", NULL, "NAME",
                           "build for one processor, such as native, avx2 or znver4", OPTION_ONCE};
static const Option EMIT = {"--emit", NULL, "llvm|asm", "print the code in place of writing it",
                            OPTION_ONCE};

static bool ends_with(const char *text, const char *ending) {
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

static void build(const CommandLine *line) {
    static const char *const FORMS[] = {"llvm", "asm", NULL}, *const SUFFIXES[] = {".ll", ".s"};
    bool emits = option_given(line, &EMIT);
    int form = option_choice(line, &EMIT, FORMS);
    const char *output = emits ? option_value(line, &OUTPUT) : option_required(line, &OUTPUT);
    if (emits && output && !ends_with(output, SUFFIXES[form]))
        usage_error(line, "with --emit %s, the output must end in %s", FORMS[form], SUFFIXES[form]);

    Words data = option_names(line, &OPTION_DATA_ARGS);
    suffice_build_options options = {.name = option_value(line, &NAME),
                                     .target = option_value(line, &TARGET),
                                     .cpu = option_value(line, &CPU),
                                     .data_names = data.items,
                                     .data_count = data.count};
    Program program = program_load(line);
    program_protect_inputs(&program, output);
    suffice_request request = program_request(&program, NULL);
    if (output) {
        check(suffice_build(program.function, &request, &options, output));
        return;
    }
    char *text;
    check(suffice_build_listing(program.function, &request, &options,
                                form == 0 ? SUFFICE_EMIT_LLVM : SUFFICE_EMIT_ASM, &text));
    fputs(own_memory(text), stdout);
}

const Command build_command = {
    .name = "build",
    .usage = "PROGRAM ARG... -o FILE [OPTION...]",
    .summary = "Writes an object and a C header, which need no Suffice.",
    .details = "Arguments give only types. A parameter without one is f64.",
    .example = "suffice build gamma.py x='f64[n]' --grad shape,rate -o gamma.o\n"
               "cc main.c gamma.o -lm",
    .options = (const Option *const[]){&OUTPUT, &NAME, &TARGET, &CPU, &EMIT, &OPTION_GRAD,
                                       &OPTION_DATA_ARGS, PROGRAM_OPTIONS, NULL},
    .run = build,
};
