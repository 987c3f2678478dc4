#include "inputs.h"

#include <string.h>

#include "argument.h"
#include "output.h"

static suffice_read_options read_options(const CommandLine *line) {
    static const char *const MISSING[] = {"error", "nan", "drop", NULL};
    static const char *const MARKS[] = {".", ",", NULL};
    Words labels = option_names(line, &OPTION_LABELS);
    suffice_read_options options = {
        .missing = (suffice_missing)option_choice(line, &OPTION_MISSING, MISSING),
        .label_columns = labels.items,
        .label_column_count = labels.count,
        .threads = option_count(line, &OPTION_THREADS),
    };
    if (option_given(line, &OPTION_DECIMAL))
        options.decimal_mark = *MARKS[option_choice(line, &OPTION_DECIMAL, MARKS)];
    const char *separator = option_value(line, &OPTION_SEPARATOR);
    if (separator && (strcmp(separator, "tab") == 0 || strcmp(separator, "\\t") == 0))
        separator = "\t";
    if (separator && strlen(separator) != 1)
        usage_error(line, "--separator takes one character or 'tab', not '%s'", separator);
    if (separator)
        options.separator = *separator;
    return options;
}

/* Whether the name stands alone somewhere in the expression: `e` does not in 1e5 or np.e. */
static bool mentions(const char *expression, const char *name) {
    for (const char *found = expression; (found = strstr(found, name)); found++)
        if ((found == expression || !is_name_part(found[-1])) && !is_name_part(found[strlen(name)]))
            return true;
    return false;
}

static Words parameter_names(const Program *program, const suffice_model *model) {
    Words names = {0};
    size_t count = model ? suffice_model_parameter_count(model)
                         : suffice_function_parameter_count(program->function);
    for (size_t i = 0; i < count; i++)
        words_add(&names, model ? suffice_model_parameter(model, i)
                                : suffice_function_parameter(program->function, i));
    /* In an expression, an argument of such a name wins over the constant. */
    static const char *const CONSTANTS[] = {"e", "pi"};
    const char *expression = option_value(program->line, &OPTION_EXPRESSION);
    for (size_t i = 0; expression && !model && i < sizeof CONSTANTS / sizeof *CONSTANTS; i++)
        if (mentions(expression, CONSTANTS[i]))
            words_add(&names, CONSTANTS[i]);
    return names;
}

static void select_from(Inputs *inputs, const char *path, suffice_selection selection,
                        size_t capacity) {
    InputFile *file = inputs->files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    if (!file->path) {
        *file = (InputFile){.path = path,
                            .name = strcmp(path, "-") ? path : "standard input",
                            .selections = allocate(capacity, sizeof selection)};
        inputs->file_count++;
    }
    file->selections[file->selection_count++] = selection;
}

/* Whether the parameter, or a field of it, is among the names. */
static bool is_named(Words names, const char *parameter) {
    size_t length = strlen(parameter);
    for (size_t i = 0; i < names.count; i++)
        if (strncmp(names.items[i], parameter, length) == 0 && strchr(".", names.items[i][length]))
            return true;
    return false;
}

static void report_bound(const InputFile *file) {
    const char *bound = NULL;
    for (size_t i = 0; i < file->batch.count; i++)
        for (size_t k = 0; k < file->selection_count; k++) {
            const char *name = file->batch.arguments[i].name, *key = file->batch.keys[i];
            if (!file->selections[k].is_optional || strcmp(file->selections[k].name, name) != 0)
                continue;
            if (strcmp(name, key) != 0)
                name = format_text("%s (as '%s')", name, key);
            bound = bound ? format_text("%s, %s", bound, name) : name;
        }
    if (bound)
        note("bound %s from %s", bound, file->name);
    else
        note("bound nothing from %s: it has no column or key named as a parameter is", file->name);
}

static void require_label_column(const Inputs *inputs, const char *column) {
    const char *cause = "no CSV file is read";
    for (size_t i = 0; i < inputs->file_count; i++) {
        suffice_error *error = suffice_reader_require_column(inputs->files[i].reader, column);
        if (!error)
            return;
        if (error->kind != SUFFICE_ERROR_TYPE)
            cause = format_text("%s", error->report);
        suffice_error_free(error);
    }
    die("--labels %s: %s", column, cause);
}

static void open_files(Inputs *inputs) {
    const CommandLine *line = inputs->program->line;
    suffice_read_options options = read_options(line);
    const char *data = option_value(line, &OPTION_DATA);
    for (size_t i = 0; i < inputs->file_count; i++) {
        InputFile *file = &inputs->files[i];
        check(suffice_reader_open(file->path, file->selections, file->selection_count, &options,
                                  &file->reader));
        own_reader(file->reader);
        check(suffice_reader_next(file->reader, 0, &file->batch));
        if (data && strcmp(data, file->path) == 0)
            report_bound(file);
        file->batch.is_last |= file->batch.count == 0;
    }
    for (size_t i = 0; i < options.label_column_count; i++)
        require_label_column(inputs, options.label_columns[i]);
}

Inputs inputs_open(const Program *program, const suffice_model *model) {
    Words parameters = parameter_names(program, model), named = {0};
    size_t capacity = program->arguments.count + program->extra_count + parameters.count;
    Inputs inputs = {.program = program,
                     .arguments = allocate(capacity, sizeof(suffice_argument)),
                     .files = allocate(capacity + 1, sizeof(InputFile))};
    for (size_t i = 0; i < program->extra_count; i++) {
        inputs.arguments[inputs.fixed_count++] = program->extra[i];
        words_add(&named, program->extra[i].name);
    }
    for (size_t i = 0; i < program->arguments.count; i++) {
        ParsedArgument parsed = argument_parse(program->line, program->arguments.items[i]);
        const char *name = parsed.argument.name;
        if (is_named(named, name))
            usage_error(program->line, "'%s' is given twice", name);
        words_add(&named, name);
        if (parsed.path)
            select_from(&inputs, parsed.path,
                        (suffice_selection){name, parsed.keys.items, parsed.keys.count, false},
                        capacity);
        else
            inputs.arguments[inputs.fixed_count++] = parsed.argument;
    }
    const char *data = option_value(program->line, &OPTION_DATA);
    for (size_t i = 0; data && i < parameters.count; i++)
        if (!is_named(named, parameters.items[i]))
            select_from(&inputs, data,
                        (suffice_selection){parameters.items[i], &parameters.items[i], 1, true},
                        capacity);
    open_files(&inputs);
    return inputs;
}

void inputs_read(Inputs *inputs, int64_t rows) {
    for (size_t i = 0; i < inputs->file_count; i++) {
        InputFile *file = &inputs->files[i];
        if (file->batch.is_last)
            continue;
        check(suffice_reader_next(file->reader, rows, &file->batch));
        file->rows += file->batch.rows;
    }
}

void inputs_extend(Inputs *inputs, int64_t rows) {
    for (size_t i = 0; i < inputs->file_count; i++) {
        InputFile *file = &inputs->files[i];
        if (file->batch.is_last)
            continue;
        file->rows -= file->batch.rows;
        check(suffice_reader_extend(file->reader, rows, &file->batch));
        file->rows += file->batch.rows;
    }
}

/* An argument from elsewhere whose rows seem to pair with those of the file, or NULL. */
static const char *find_partner(const Inputs *inputs, const InputFile *file) {
    int64_t rows = file->rows + file->batch.dropped;
    for (size_t i = 0; i < inputs->fixed_count; i++) {
        const suffice_argument *fixed = &inputs->arguments[i];
        if (fixed->tensor.rank > 0 && fixed->tensor.shape[0] == rows)
            return fixed->name;
    }
    for (size_t i = 0; i < inputs->file_count; i++) {
        const InputFile *other = &inputs->files[i];
        bool are_both_long = !other->batch.is_last && !file->batch.is_last;
        if (other != file && other->batch.count > 0 &&
            (are_both_long || other->rows + other->batch.dropped == rows))
            return other->batch.arguments[0].name;
    }
    return NULL;
}

static void check_dropping(Inputs *inputs, const InputFile *file, const suffice_request *request) {
    const char *partner = find_partner(inputs, file);
    if (partner)
        die("%s: dropping its rows would put them out of step with '%s', which comes from "
            "elsewhere; put the columns in one file, or use --missing nan",
            file->name, partner);
    if (inputs->may_drop || !inputs->program->function)
        return;
    bool spans = false;
    check(suffice_spans_rows(inputs->program->function, request, &spans));
    if (spans)
        die("%s: --missing drop is refused, because the program has terms that span rows (such as "
            "lags), and dropping would make neighbours of rows that are not",
            file->name);
    inputs->may_drop = true;
}

suffice_request inputs_request(Inputs *inputs) {
    suffice_request request = {.arguments = inputs->arguments,
                               .argument_count = inputs->fixed_count,
                               .options = run_options(inputs->program->line)};
    for (size_t i = 0; i < inputs->file_count; i++)
        for (size_t k = 0; k < inputs->files[i].batch.count; k++)
            inputs->arguments[request.argument_count++] = inputs->files[i].batch.arguments[k];
    for (size_t i = 0; i < inputs->file_count; i++)
        if (inputs->files[i].batch.dropped > 0)
            check_dropping(inputs, &inputs->files[i], &request);
    return request;
}

void inputs_report(const Inputs *inputs) {
    for (size_t i = 0; i < inputs->file_count; i++) {
        const InputFile *file = &inputs->files[i];
        long long dropped = file->batch.dropped;
        if (dropped > 0)
            note("dropped %lld row%s with missing values from %s; %lld left", dropped,
                 dropped == 1 ? "" : "s", file->name, (long long)file->rows);
        if (file->batch.caution)
            note("%s: %s", file->name, plain_text(file->batch.caution));
    }
}

suffice_request program_request(const Program *program, const suffice_model *model) {
    Words gradients = option_names(program->line, &OPTION_GRAD);
    Inputs inputs = inputs_open(program, model);
    inputs_extend(&inputs, SUFFICE_ALL_ROWS);
    suffice_request request = inputs_request(&inputs);
    inputs_report(&inputs);
    request.gradients = gradients.items;
    request.gradient_count = gradients.count;
    return request;
}
