#include "command.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Option OPTION_EXPRESSION = {"-e", "--expression", "EXPRESSION",
                                  "the program, in place of a file", OPTION_ONCE};
const Option OPTION_DATA = {"--data", NULL, "FILE",
                            "bind the other parameters to the columns or keys of their names",
                            OPTION_ONCE};
const Option OPTION_MISSING = {"--missing", NULL, "error|nan|drop",
                               "what to do about a missing cell (default: error)", OPTION_ONCE};
const Option OPTION_LABELS = {"--labels", NULL, "COLUMNS",
                              "read these columns as labels, whatever they hold", OPTION_REPEATS};
const Option OPTION_SEPARATOR = {"--separator", NULL, "CHARACTER",
                                 "a CSV file's separator (default: told from the file)",
                                 OPTION_ONCE};
const Option OPTION_DECIMAL = {"--decimal", NULL, ".|,",
                               "a CSV file's decimal mark (default: told from the file)",
                               OPTION_ONCE};
const Option OPTION_THREADS = {"--threads", NULL, "N", "use at most N threads", OPTION_ONCE};
const Option OPTION_JSON = {"--json", NULL, NULL, "print JSON", OPTION_ONCE};
const Option OPTION_GRAD = {"--grad", NULL, "NAMES", "add the gradients by these parameters",
                            OPTION_REPEATS};
const Option OPTION_DATA_ARGS = {"--data-args", NULL, "NAMES",
                                 "separate these arguments, as data, from the parameters",
                                 OPTION_REPEATS};
const Option OPTION_STATS = {"--stats", NULL, "FILE", "use saved statistics in place of the data",
                             OPTION_ONCE};
const Option OPTION_KEEP_ROWS = {"--keep-rows", NULL, NULL,
                                 "save a model that is not reduced, with the rows that it needs",
                                 OPTION_ONCE};

void words_add(Words *words, const char *word) {
    bool is_full = (words->count & (words->count - 1)) == 0; /* the capacity is a power of two */
    if (is_full) {
        const char **items = (const char **)allocate(2 * words->count, sizeof *items);
        for (size_t i = 0; i < words->count; i++)
            items[i] = words->items[i];
        words->items = items;
    }
    words->items[words->count++] = word;
}

Words words_split(const char *list) {
    Words words = {0};
    do {
        list += strspn(list, " ");
        int length = (int)strcspn(list, ","), kept = length;
        while (kept > 0 && list[kept - 1] == ' ')
            kept--;
        words_add(&words, format_text("%.*s", kept, list));
        list += length;
    } while (*list++);
    return words;
}

const char *suggestion(const char *word, Words candidates) {
    const char *nearest = suffice_nearest_name(word, candidates.items, candidates.count);
    return nearest ? format_text("; did you mean '%s'?", nearest) : "";
}

bool is_name_part(char byte) {
    unsigned char code = (unsigned char)byte;
    return isalnum(code) || code == '_' || code == '.' || code > SCHAR_MAX;
}

bool is_binding(const char *word) {
    const char *cursor = word;
    while (is_name_part(*cursor))
        cursor++;
    return *cursor == '=' && *word != '=';
}

void usage_error(const CommandLine *line, const char *format, ...) {
    const Command *command = line->command;
    va_list values;
    va_start(values, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, values);
    va_end(values);
    note("\nusage: suffice %s %s\nSee 'suffice %s --help'.", command->name, command->usage,
         command->name);
    exit(EXIT_BAD_USAGE);
}

static size_t find_option(const CommandLine *line, const char *name) {
    Words known = {0};
    words_add(&known, "--help");
    for (size_t i = 0; line->command->options[i]; i++) {
        const Option *option = line->command->options[i];
        if (strcmp(name, option->name) == 0 || (option->alias && strcmp(name, option->alias) == 0))
            return i;
        words_add(&known, option->alias ? option->alias : option->name);
    }
    usage_error(line, "unknown option '%s'%s", name, suggestion(name, known));
}

/* Returns how many of the words after the option it took. */
static int take_option(CommandLine *line, const char *word, char **rest, int rest_count) {
    int length = (int)strcspn(word, "="), taken = 0;
    size_t index = find_option(line, format_text("%.*s", length, word));
    const Option *option = line->command->options[index];
    Words *values = &line->values[index];
    if (option->kind == OPTION_ONCE && option->value && values->count > 0)
        usage_error(line, "%s is given twice", option->name);
    if (!option->value && word[length])
        usage_error(line, "%s takes no value", option->name);

    if (!option->value || word[length])
        words_add(values, word + length + (word[length] != '\0'));
    else if (rest_count > 0 && !(strncmp(rest[0], "--", 2) == 0 && option != &OPTION_EXPRESSION))
        words_add(values, rest[taken++]);
    else
        usage_error(line, "%s needs a value: %s", option->name, option->value);
    while (option->kind == OPTION_GATHERS && taken < rest_count && is_binding(rest[taken]))
        words_add(values, rest[taken++]);
    return taken;
}

CommandLine command_line_parse(const Command *command, char **words, int count) {
    size_t option_total = 0;
    while (command->options[option_total])
        option_total++;
    CommandLine line = {.command = command, .values = allocate(option_total, sizeof(Words))};
    bool has_options = true;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (!has_options || word[0] != '-' || word[1] == '\0') {
            words_add(&line.words, word);
        } else if (strcmp(word, "--") == 0) {
            has_options = false;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(command);
            flush_output();
            exit(EXIT_SUCCESS);
        } else {
            i += take_option(&line, word, words + i + 1, count - i - 1);
        }
    }
    return line;
}

Words option_values(const CommandLine *line, const Option *option) {
    for (size_t i = 0; line->command->options[i]; i++)
        if (line->command->options[i] == option)
            return line->values[i];
    return (Words){0};
}

bool option_given(const CommandLine *line, const Option *option) {
    return option_values(line, option).count > 0;
}

const char *option_value(const CommandLine *line, const Option *option) {
    Words values = option_values(line, option);
    return values.count > 0 ? values.items[0] : NULL;
}

const char *option_required(const CommandLine *line, const Option *option) {
    const char *value = option_value(line, option);
    if (!value)
        usage_error(line, "%s %s is required", option->name, option->value);
    return value;
}

Words option_names(const CommandLine *line, const Option *option) {
    Words values = option_values(line, option), names = {0};
    for (size_t i = 0; i < values.count; i++) {
        Words parts = words_split(values.items[i]);
        for (size_t k = 0; k < parts.count; k++) {
            if (!*parts.items[k])
                usage_error(line, "%s takes names with commas between them, not '%s'", option->name,
                            values.items[i]);
            words_add(&names, parts.items[k]);
        }
    }
    return names;
}

int option_choice(const CommandLine *line, const Option *option, const char *const *choices) {
    const char *value = option_value(line, option);
    if (!value)
        return 0;
    Words known = {0};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(value, choices[i]) == 0)
            return i;
        words_add(&known, choices[i]);
    }
    usage_error(line, "%s takes %s, not '%s'%s", option->name, option->value, value,
                suggestion(value, known));
}

int option_count(const CommandLine *line, const Option *option) {
    const char *value = option_value(line, option);
    if (!value)
        return 0;
    char *end;
    long count = strtol(value, &end, 10);
    if (*end || count < 1 || count > INT_MAX)
        usage_error(line, "%s takes a whole number from 1 up, not '%s'", option->name, value);
    return (int)count;
}
