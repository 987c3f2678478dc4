#include "program.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "argument.h"
#include "output.h"

static suffice_source read_source(const char *word) {
    suffice_source source = {.kind = SUFFICE_SOURCE_MODULE, .path = word};
    const char *colon = strrchr(word, ':');
    if (colon && access(word, F_OK) != 0) {
        source.path = format_text("%.*s", (int)(colon - word), word);
        source.entry = colon + 1;
    }
    char *text;
    check(suffice_read_text(source.path, &text));
    source.text = own_memory(text);
    if (has_suffix(source.path, ".ir"))
        source.kind = SUFFICE_SOURCE_DUMP;
    return source;
}

Program program_load(const CommandLine *line) {
    Program program = {.line = line, .arguments = line->words};
    suffice_source source = {.kind = SUFFICE_SOURCE_EXPRESSION,
                             .text = option_value(line, &OPTION_EXPRESSION),
                             .path = "<expression>"};
    if (!source.text && line->words.count > 0 && !is_binding(line->words.items[0])) {
        source = read_source(line->words.items[0]);
        program.path = source.path;
        program.arguments = (Words){line->words.items + 1, line->words.count - 1};
    }
    if (!source.text && option_given(line, &OPTION_STATS))
        return program;
    if (!source.text)
        usage_error(line, "no program is given: name a file, or use -e EXPRESSION");
    check(suffice_function_parse(&source, &program.function));
    own_function(program.function);
    return program;
}

suffice_model *program_load_statistics(const Program *program) {
    const char *path = option_value(program->line, &OPTION_STATS);
    if (!path)
        return NULL;
    suffice_model *model;
    check(suffice_model_load(program->function, path, &model));
    return own_model(model);
}

static void protect(const char *input, const struct stat *output, const char *output_path) {
    struct stat status;
    if (!input || (strcmp(input, "-") ? stat(input, &status) : fstat(STDIN_FILENO, &status)) != 0)
        return;
    if (status.st_dev == output->st_dev && status.st_ino == output->st_ino)
        die("%s: it is one of this command's inputs, and writing would replace it; choose another "
            "name",
            output_path);
}

void program_protect_inputs(const Program *program, const char *output) {
    struct stat status;
    if (!output || stat(output, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    protect(program->path, &status, output);
    protect(option_value(program->line, &OPTION_DATA), &status, output);
    protect(option_value(program->line, &OPTION_STATS), &status, output);
    for (size_t i = 0; i < program->arguments.count; i++)
        protect(argument_parse(program->line, program->arguments.items[i]).path, &status, output);
}

static void print_line(void *stream, const char *line) {
    progress_clear();
    fprintf(stream, "%s\n", line);
}

suffice_run_options run_options(const CommandLine *line) {
    return (suffice_run_options){.threads = option_count(line, &OPTION_THREADS),
                                 .print = print_line,
                                 .user = option_given(line, &OPTION_JSON) ? stderr : stdout};
}
