#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "diagnose.h"
#include "output.h"
#include "program.h"

static const Option OUTPUT =
    OUTPUT_OPTION("write the results as .npy, .npz, .safetensors, .csv or .tsv");
static const Option STATE = {"--state", NULL, "FILE",
                             "restore the state variables from here, if it exists, and save them",
                             OPTION_ONCE};

typedef struct {
    NamedValue *values; /* the outputs, then the gradients */
    size_t output_count, count;
    const char *const *gradient_names;
} Answer;

static Answer collect(const suffice_results *results, const suffice_request *request) {
    size_t outputs = suffice_results_count(results), count = outputs + request->gradient_count;
    Answer answer = {allocate(count, sizeof(NamedValue)), outputs, count, request->gradients};
    for (size_t i = 0; i < outputs; i++)
        answer.values[i] = result_value(results, suffice_results_output(results, i),
                                        outputs > 1 ? format_text("output_%zu", i) : "output");
    for (size_t i = 0; i < request->gradient_count; i++)
        answer.values[outputs + i] =
            result_value(results, suffice_results_gradient(results, i),
                         format_text("gradient_%s", request->gradients[i]));
    return answer;
}

static void print_json(const Answer *answer) {
    printf("{\"outputs\": [");
    for (size_t i = 0; i < answer->output_count; i++) {
        printf("%s", i ? ", " : "");
        print_json_tensor(&answer->values[i].tensor);
    }
    printf("], \"gradients\": ");
    size_t count = answer->count - answer->output_count;
    NamedValue *gradients = allocate(count, sizeof *gradients);
    for (size_t i = 0; i < count; i++)
        gradients[i] = (NamedValue){.name = answer->gradient_names[i],
                                    .tensor = answer->values[answer->output_count + i].tensor};
    print_json_object(gradients, count);
    print_json_labels_member(answer->values, answer->count);
    printf("}\n");
}

/* Where no result shows the labels, the reader still needs to know what each position stood for. */
static void explain_labels(const Answer *answer, const suffice_request *request) {
    enum { SHOWN = 10 };
    for (size_t i = 0; i < answer->count; i++)
        if (has_labels(&answer->values[i]))
            return;
    for (size_t i = 0; i < request->argument_count; i++) {
        const suffice_argument *argument = &request->arguments[i];
        const char *legend = "";
        for (int k = 0; k < argument->label_count && k < SHOWN; k++)
            legend = format_text("%s%s %d is %s", legend, k ? "," : "", k,
                                 plain_text(argument->labels[k]));
        if (*legend)
            note("%s holds labels:%s%s", argument->name, legend,
                 argument->label_count > SHOWN ? " ..." : "");
    }
}

static void present(const CommandLine *line, Answer *answer) {
    const char *output = option_value(line, &OUTPUT);
    if (output)
        write_values(output, answer->values, answer->count);
    if (option_given(line, &OPTION_JSON)) {
        print_json(answer);
    } else if (!output) {
        if (answer->count == 1)
            answer->values[0].name = NULL;
        print_values(answer->values, answer->count);
    }
    flush_output();
}

static void run(const CommandLine *line) {
    const char *state = option_value(line, &STATE), *output = option_value(line, &OUTPUT);
    if (state && option_given(line, &OPTION_STATS))
        usage_error(line, "--state and --stats cannot be used together");
    if (state && output && strcmp(state, output) == 0)
        usage_error(line, "--state and -o name the same file");
    Program program = program_load(line);
    program_protect_inputs(&program, output);
    suffice_model *model = program_load_statistics(&program);
    suffice_request request = program_request(&program, model);
    if (state && access(state, F_OK) == 0)
        check(suffice_state_restore(program.function, state));

    diagnose(&program, &request);

    suffice_results *results;
    check(model ? suffice_model_call(model, &request, &results)
                : suffice_call(program.function, &request, &results));
    Answer answer = collect(own_results(results), &request);
    explain_labels(&answer, &request);
    present(line, &answer);
    /* Last, so that a command that fails leaves the state as it was. */
    if (state)
        check(suffice_state_save(program.function, state));
}

const Command run_command = {
    .name = "run",
    .usage = "PROGRAM ARG... [OPTION...]",
    .summary = "Evaluates a function, and its gradients.",
    .example = "suffice run -e 'sum(log(x)) * a' x='[1, 2, 3]' a=0.5 --grad a\n"
               "suffice run gamma.py --stats waits.stats shape=2 rate=0.5",
    .options = (const Option *const[]){&OPTION_GRAD, &OPTION_STATS, &STATE, &OUTPUT, &OPTION_JSON,
                                       DIAGNOSE_OPTIONS, PROGRAM_OPTIONS, NULL},
    .run = run,
};
