#include <stdio.h>
#include <string.h>

#include "argument.h"
#include "output.h"
#include "program.h"

static const Option OF = {"--of", NULL, "NAME", "the variable", OPTION_ONCE};

static void release_conditional(void *conditional) { suffice_conditional_free(conditional); }

/* A literal given for the variable itself says only what shape it has. */
static void leave_unbound(Program *program, const char *variable) {
    Words kept = {0};
    for (size_t i = 0; i < program->arguments.count; i++) {
        const char *word = program->arguments.items[i];
        ParsedArgument parsed = argument_parse(program->line, word);
        if (parsed.path || parsed.argument.kind == SUFFICE_ARGUMENT_TYPE ||
            strcmp(parsed.argument.name, variable) != 0)
            words_add(&kept, word);
        else if (parsed.argument.tensor.rank > 0)
            words_add(&kept,
                      format_text("%s=%s", variable, type_of_reals(&parsed.argument.tensor)));
    }
    program->arguments = kept;
}

static void run(const CommandLine *line) {
    const char *variable = option_required(line, &OF);
    Program program = program_load(line);
    suffice_model *model = program_load_statistics(&program);
    suffice_request others = {.options = run_options(line)};
    if (model) {
        others = program_request(&program, model);
    } else {
        leave_unbound(&program, variable);
        model = program_bind(&program);
    }
    suffice_conditional *found = NULL;
    check(suffice_model_conditional(model, variable, &others, &found));
    own(found, release_conditional);

    NamedValue *values = allocate(found->parameter_count, sizeof *values);
    for (size_t i = 0; i < found->parameter_count; i++) {
        const suffice_family_parameter *parameter = &found->parameters[i];
        values[i] = (NamedValue){.name = parameter->name, .tensor = parameter->value};
        for (int axis = 0; axis < parameter->value.rank; axis++)
            values[i].labels[axis] = parameter->labels[axis].items;
    }
    if (option_given(line, &OPTION_JSON)) {
        printf("{\"family\": \"%s\", \"parameters\": ", found->family);
        print_json_object(values, found->parameter_count);
        print_json_labels_member(values, found->parameter_count);
        printf("}\n");
    } else {
        printf("%s ~ scipy.stats.%s\n", plain_text(variable), found->family);
        print_values(values, found->parameter_count);
    }
    flush_output();
}

const Command conditional_command = {
    .name = "conditional",
    .usage = "PROGRAM --of NAME ARG... [OPTION...]",
    .summary = "Names the complete conditional of one variable.",
    .details =
        "The function is a joint log-density. Every other argument needs a value; the variable\n"
        "may have a type, such as w='f64[3]' or z=bool.",
    .example = "suffice conditional poisson.py --of rate k=visits.csv:count",
    .options = (const Option *const[]){&OF, &OPTION_STATS, &OPTION_JSON, PROGRAM_OPTIONS, NULL},
    .run = run,
};
