#include "program.h"
#include "summary.h"

static const Option OUTPUT = OUTPUT_OPTION("save the statistics; a .csv or .tsv gets their table");

static void stats(const CommandLine *line) {
    const char *output = option_value(line, &OUTPUT);
    Program program = program_load(line);
    program.needs_data = true;
    program_protect_inputs(&program, output);
    save_and_summarise(line, program_bind(&program), output);
}

const Command stats_command = {
    .name = "stats",
    .usage = "PROGRAM ARG... [OPTION...]",
    .summary = "Finds a function's sufficient statistics, and computes them in one pass.",
    .details = "Arguments with values are the data. The rest stay parameters.",
    .example = "suffice stats gamma.py x=waits.csv:minutes -o waits.stats",
    .options =
        (const Option *const[]){&OUTPUT, &OPTION_KEEP_ROWS, &OPTION_JSON, PROGRAM_OPTIONS, NULL},
    .run = stats,
};
