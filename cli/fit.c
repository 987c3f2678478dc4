#include <stdio.h>

#include "argument.h"
#include "output.h"
#include "program.h"

static const Option START = {"--start", NULL, "NAME=VALUE...",
                             "the parameters to vary, and where to start", OPTION_GATHERS};
static const Option MINIMIZE = {"--minimize", NULL, NULL, "find a minimum", OPTION_ONCE};
static const Option OUTPUT = OUTPUT_OPTION("also write the estimates and their errors, as a table");

static const char *const STATUS_NAMES[] = {[SUFFICE_FIT_CONVERGED] = "converged",
                                           [SUFFICE_FIT_NOT_CONVERGED] = "not converged",
                                           [SUFFICE_FIT_SINGULAR] = "singular",
                                           [SUFFICE_FIT_BOUNDARY] = "boundary",
                                           [SUFFICE_FIT_KINK] = "kink"};

static suffice_fit_request read_start(const CommandLine *line) {
    Words words = option_values(line, &START);
    if (words.count == 0)
        usage_error(line, "--start must give the parameters to vary, as in --start rate=1");
    suffice_argument *start = allocate(words.count, sizeof *start);
    for (size_t i = 0; i < words.count; i++) {
        ParsedArgument parsed = argument_parse(line, words.items[i]);
        if (parsed.path || parsed.argument.kind == SUFFICE_ARGUMENT_TYPE)
            usage_error(line, "--start takes numbers and lists of numbers, not '%s'",
                        words.items[i]);
        start[i] = parsed.argument;
    }
    return (suffice_fit_request){.start = start,
                                 .start_count = words.count,
                                 .minimize = option_given(line, &MINIMIZE),
                                 .options = run_options(line)};
}

/* An array's start gives its parameter's type. A scalar's leaves the rank to the program. */
static void declare_parameters(Program *program, const suffice_fit_request *request) {
    suffice_argument *types = allocate(request->start_count, sizeof *types);
    for (size_t i = 0; i < request->start_count; i++) {
        const suffice_tensor *tensor = &request->start[i].tensor;

        if (tensor->rank > 0)
            types[program->extra_count++] = (suffice_argument){.name = request->start[i].name,
                                                               .kind = SUFFICE_ARGUMENT_TYPE,
                                                               .text = type_of_reals(tensor)};
    }
    program->extra = types;
}

static NamedValue *named_values(const suffice_fit *fit, bool errors) {
    NamedValue *values = allocate(fit->estimate_count, sizeof *values);
    for (size_t i = 0; i < fit->estimate_count; i++) {
        const suffice_estimate *estimate = &fit->estimates[i];
        values[i].name = estimate->name;
        values[i].tensor = errors ? estimate->standard_error : estimate->value;
        for (int axis = 0; axis < estimate->value.rank; axis++)
            values[i].labels[axis] =
                estimate->labels[axis].count ? estimate->labels[axis].items : NULL;
    }
    return values;
}

static void print_json(const suffice_fit *fit) {
    const NamedValue *estimates = named_values(fit, false);
    printf("{\"converged\": %s, \"status\": \"%s\", \"message\": ",
           fit->status == SUFFICE_FIT_CONVERGED ? "true" : "false", STATUS_NAMES[fit->status]);
    print_json_string(fit->message);
    printf(", \"value\": ");
    print_json_real(fit->value);
    printf(", \"estimates\": ");
    print_json_object(estimates, fit->estimate_count);
    printf(", \"standard_errors\": ");
    print_json_object(named_values(fit, true), fit->estimate_count);
    print_json_labels_member(estimates, fit->estimate_count);
    printf("}\n");
}

static void print_report(const suffice_fit *fit, bool minimize) {
    bool converged = fit->status == SUFFICE_FIT_CONVERGED;
    Words cells = {0};
    words_add(&cells, "parameter");
    words_add(&cells, converged ? "estimate" : "stopped at");
    if (converged)
        words_add(&cells, "standard error");
    const char *const *element = fit->elements;
    for (size_t i = 0; i < fit->estimate_count; i++) {
        const suffice_estimate *estimate = &fit->estimates[i];
        const double *values = estimate->value.data, *errors = estimate->standard_error.data;
        for (int64_t k = 0; k < suffice_tensor_count(&estimate->value); k++) {
            words_add(&cells, *element++);
            words_add(&cells, format_text("%#.10g", values[k]));
            if (converged)
                words_add(&cells, format_text("%#.4g", errors[k]));
        }
    }
    print_table(cells, converged ? 3 : 2);
    const char *what = !converged ? "value" : minimize ? "minimum" : "maximum";
    printf("\n%s %.12g; %s\n", what, fit->value, fit->message);
}

/* A file has no room for the caveat, so only estimates that converged are written. */
static void write_estimates(const char *path, const suffice_fit *fit) {
    if (fit->status != SUFFICE_FIT_CONVERGED)
        die("%s is not written: %s", path, fit->message);
    int64_t total = 0;
    for (size_t i = 0; i < fit->estimate_count; i++)
        total += suffice_tensor_count(&fit->estimates[i].value);
    double *values = allocate((size_t)total, sizeof *values);
    double *errors = allocate((size_t)total, sizeof *errors);
    for (size_t i = 0, row = 0; i < fit->estimate_count; i++)
        for (int64_t k = 0; k < suffice_tensor_count(&fit->estimates[i].value); k++, row++) {
            values[row] = ((const double *)fit->estimates[i].value.data)[k];
            errors[row] = ((const double *)fit->estimates[i].standard_error.data)[k];
        }
    const NamedValue columns[] = {
        {"estimate", suffice_tensor_view(values, SUFFICE_F64, 1, &total), {fit->elements}, NULL},
        {"standard_error",
         suffice_tensor_view(errors, SUFFICE_F64, 1, &total),
         {fit->elements},
         NULL},
    };
    write_values(path, columns, 2);
}

static void release_fit(void *fit) { suffice_fit_free(fit); }

static void run(const CommandLine *line) {
    suffice_fit_request request = read_start(line);
    Program program = program_load(line);
    const char *output = option_value(line, &OUTPUT);
    program_protect_inputs(&program, output);
    suffice_model *model = program_load_statistics(&program);
    if (model) {
        suffice_request fixed = program_request(&program, model);
        request.fixed = fixed.arguments;
        request.fixed_count = fixed.argument_count;
    } else {
        declare_parameters(&program, &request);
        model = program_bind(&program);
    }
    suffice_fit *fit = NULL;
    check(suffice_model_fit(model, &request, &fit));
    own(fit, release_fit);
    if (output)
        write_estimates(output, fit);
    if (option_given(line, &OPTION_JSON))
        print_json(fit);
    else
        print_report(fit, request.minimize);
    flush_output();
}

const Command fit_command = {
    .name = "fit",
    .usage = "PROGRAM ARG... --start NAME=VALUE... [OPTION...]",
    .summary = "Maximises a function over its parameters.",
    .details = "Standard errors come from the exact Hessian. With --stats, each ARG fixes a\n"
               "parameter. A number starts every element of an array whose length is known.",
    .example = "suffice fit gamma.py x=waits.csv:minutes --start shape=1 rate=1\n"
               "suffice fit gamma.py --stats waits.stats shape=2 --start rate=1",
    .options = (const Option *const[]){&START, &MINIMIZE, &OPTION_STATS, &OUTPUT, &OPTION_JSON,
                                       PROGRAM_OPTIONS, NULL},
    .run = run,
};
