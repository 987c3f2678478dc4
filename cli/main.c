/* The `suffice` command: picks a command from the table, and prints the help. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const Command *const COMMANDS[] = {
#define COMMAND(name) &name##_command,
#include "commands.def"
    NULL,
};

static const char PROGRAM_HELP[] =
    "PROGRAM is FILE.py:FUNCTION, FILE.py if it has one function that no other calls,\n"
    "a dump FILE.ir, or -e EXPRESSION. Each ARG is one of:\n"
    "  x=2.5  x='[[1, 2], [3, 4]]'   a Python literal\n"
    "  x='f64[n,8]'                  a type, with no value\n"
    "  x=FILE.csv:COLUMN             a column; - is standard input\n"
    "  X=FILE.csv:1,A,B              a matrix of columns; 1 is an intercept\n"
    "  x=FILE.npy  x=FILE.npz:KEY  x=FILE.safetensors:KEY\n";

static void print_option(const Option *option) {
    enum { WIDTH = 28 };
    int length = printf("  %s%s%s %s", option->name, option->alias ? ", " : "",
                        option->alias ? option->alias : "", option->value ? option->value : "");
    if (length >= WIDTH)
        length = printf("\n") - 1;
    printf("%*s%s\n", WIDTH - length, "", option->help);
}

void print_help(const Command *command) {
    printf("usage: suffice %s %s\n\n%s\n", command->name, command->usage, command->summary);
    if (command->details)
        printf("%s\n", command->details);
    if (strstr(command->usage, "PROGRAM"))
        printf("\n%s", PROGRAM_HELP);
    printf("\nOptions:\n");
    for (const Option *const *option = command->options; *option; option++)
        print_option(*option);
    printf("\nExample:\n");
    for (const char *line = command->example; *line;) {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length + (line[length] != '\0');
    }
}

static void print_overview(FILE *stream) {
    fputs("usage: suffice COMMAND ...\n\n"
          "Compiles NumPy-style functions, and finds their sufficient statistics.\n\n"
          "Commands:\n",
          stream);
    for (const Command *const *command = COMMANDS; *command; command++)
        fprintf(stream, "  %-13s%s\n", (*command)->name, (*command)->summary);
    fputs("\nOptions:\n"
          "  --help       this page; after a command, that command's\n"
          "  --version    the release\n"
          "\nExample:\n"
          "  suffice run -e 'sum(log(x))' x='[1, 2, 3]'\n",
          stream);
}

static const Command *find_command(const char *name) {
    Words known = {0};
    for (const Command *const *command = COMMANDS; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        words_add(&known, (*command)->name);
    }
    words_add(&known, "--help");
    words_add(&known, "--version");
    note("error: unknown command '%s'%s\nSee 'suffice --help'.", name, suggestion(name, known));
    exit(EXIT_BAD_USAGE);
}

int main(int count, char **words) {
    signal(SIGXFSZ, SIG_IGN); /* a file past the size limit is then an ordinary failed write */
    if (count < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    const char *name = words[1];
    bool wants_help = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    if (wants_help && count > 2) {
        print_help(find_command(words[2]));
    } else if (wants_help) {
        print_overview(stdout);
    } else if (strcmp(name, "--version") == 0) {
        printf("suffice %s\n", suffice_version());
    } else {
        CommandLine line = command_line_parse(find_command(name), words + 2, count - 2);
        line.command->run(&line);
    }
    flush_output();
    return EXIT_SUCCESS;
}
