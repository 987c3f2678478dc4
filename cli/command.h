/* What a command declares about itself, and the command line that it is given. To add a command,
 * define a Command in a file of its own and list it in commands.def. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <suffice.h>

#include "process.h"

typedef enum {
    OPTION_ONCE,
    OPTION_REPEATS,
    OPTION_GATHERS, /* repeats, and also takes the NAME=VALUE words that follow it */
} OptionKind;

typedef struct {
    const char *name;  /* with its dashes */
    const char *alias; /* may be NULL */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
    OptionKind kind;
} Option;

typedef struct {
    const char **items;
    size_t count;
} Words;

typedef struct Command Command;

typedef struct {
    const Command *command;
    Words words;   /* those that are not options or their values */
    Words *values; /* for each of the command's options */
} CommandLine;

struct Command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details;          /* may be NULL */
    const char *example;          /* lines of shell */
    const Option *const *options; /* ends with NULL */
    void (*run)(const CommandLine *line);
};

#define COMMAND(name) extern const Command name##_command;
#include "commands.def"

/* Options that several commands take. */
extern const Option OPTION_EXPRESSION, OPTION_DATA, OPTION_MISSING, OPTION_LABELS, OPTION_SEPARATOR,
    OPTION_DECIMAL, OPTION_THREADS, OPTION_JSON, OPTION_GRAD, OPTION_DATA_ARGS, OPTION_STATS,
    OPTION_KEEP_ROWS;

/* For every command that takes PROGRAM ARG... */
#define PROGRAM_OPTIONS                                                                            \
    &OPTION_EXPRESSION, &OPTION_DATA, &OPTION_MISSING, &OPTION_LABELS, &OPTION_SEPARATOR,          \
        &OPTION_DECIMAL, &OPTION_THREADS

/* A command's own -o, as in `static const Option OUTPUT = OUTPUT_OPTION("write it here");`. */
#define OUTPUT_OPTION(help) {"-o", "--output", "FILE", (help), OPTION_ONCE}

/* Exits, after showing the help or on bad usage. */
CommandLine command_line_parse(const Command *command, char **words, int count);
void print_help(const Command *command);

/* An option that the command does not take counts as not given. */
bool option_given(const CommandLine *line, const Option *option);
const char *option_value(const CommandLine *line, const Option *option); /* NULL if not given */
const char *option_required(const CommandLine *line, const Option *option);
Words option_values(const CommandLine *line, const Option *option);
/* The values, split at commas. */
Words option_names(const CommandLine *line, const Option *option);
/* The value's position in `choices`, which ends with NULL; 0 if the option is not given. */
int option_choice(const CommandLine *line, const Option *option, const char *const *choices);
/* A whole number from 1 up; 0 if the option is not given. */
int option_count(const CommandLine *line, const Option *option);

_Noreturn void usage_error(const CommandLine *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void words_add(Words *words, const char *word);
/* Splits at commas, and trims spaces. */
Words words_split(const char *list);
/* "; did you mean 'x'?", or "". */
const char *suggestion(const char *word, Words candidates);
/* Of a Python name, which may be dotted or hold any letter. */
bool is_name_part(char byte);
/* Whether the word has the form NAME=... */
bool is_binding(const char *word);

#endif
