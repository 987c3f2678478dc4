/* PROGRAM ARG... on the command line, as the library's values. The process owns them all. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include "command.h"

typedef struct {
    const CommandLine *line;
    suffice_function *function; /* NULL only with --stats, which can do without the source */
    const char *path;           /* NULL for an expression */
    Words arguments;            /* the NAME=VALUE words */
    /* Arguments that the command adds, such as the types of a fit's parameters. */
    const suffice_argument *extra;
    size_t extra_count;
    bool needs_data; /* binding no array at all is then an error */
} Program;

Program program_load(const CommandLine *line);

/* The arguments, read whole, with --grad and --threads. --data binds the model's parameters if
 * there is a `model`, and otherwise the function's. */
suffice_request program_request(const Program *program, const suffice_model *model);

/* Binds the arguments that have values as data, a batch of rows at a time where that is possible.
 */
suffice_model *program_bind(const Program *program);

/* Loads the file that --stats names. NULL without that option. */
suffice_model *program_load_statistics(const Program *program);

/* Dies if writing `output`, which may be NULL, would replace the program or a file that it reads.
 */
void program_protect_inputs(const Program *program, const char *output);

/* From --threads. The program's print() calls go to standard error under --json. */
suffice_run_options run_options(const CommandLine *line);

#endif
