#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "program.h"
#include "summary.h"

static const Option OUTPUT = OUTPUT_OPTION("save the statistics; a .csv or .tsv gets their table");

static const Option STRUCT = {"--struct", NULL, "FILE",
                              "read the statistics struct of a built object, in place of rows",
                              OPTION_ONCE};

static void close_file(void *file) { (void)fclose(file); }

static suffice_model *read_struct(const Program *program, const char *path) {
    option_required(program->line, &OPTION_DATA_ARGS);
    FILE *file = fopen(path, "rb");
    struct stat status;
    if (!file || fstat(fileno(own(file, close_file)), &status) != 0)
        die("%s: %s", path, strerror(errno));
    size_t length = (size_t)status.st_size;
    void *bytes = allocate(length + 1, 1);
    if (!S_ISREG(status.st_mode) || fread(bytes, 1, length, file) != length)
        die("%s: this cannot be read as a file", path);

    Words data = option_names(program->line, &OPTION_DATA_ARGS);
    suffice_request types = program_request(program, NULL);
    suffice_model *model;
    check(suffice_model_from_struct(program->function, &types, data.items, data.count, bytes,
                                    length, &model));
    return own_model(model);
}

static void stats(const CommandLine *line) {
    const char *output = option_value(line, &OUTPUT);
    Program program = program_load(line);
    const char *device = option_value(line, &STRUCT);
    if (!device && option_given(line, &OPTION_DATA_ARGS))
        usage_error(line,
                    "--data-args goes with --struct; otherwise arguments with values are the data");
    program.needs_data = !device;
    program_protect_inputs(&program, output);
    save_and_summarise(line, device ? read_struct(&program, device) : program_bind(&program),
                       output);
}

const Command stats_command = {
    .name = "stats",
    .usage = "PROGRAM ARG... [OPTION...]",
    .summary = "Finds a function's sufficient statistics, and computes them in one pass.",
    .details = "Arguments with values are the data. The rest stay parameters.",
    .example = "suffice stats gamma.py x=waits.csv:minutes -o waits.stats",
    .options = (const Option *const[]){&OUTPUT, &OPTION_KEEP_ROWS, &OPTION_JSON, &STRUCT,
                                       &OPTION_DATA_ARGS, PROGRAM_OPTIONS, NULL},
    .run = stats,
};
