/* Compiles a formula while the program runs. */
#include <stdio.h>
#include <suffice.h>

int main(void) {
    const double x[] = {1, 2, 3};
    const suffice_source source = {
        .kind = SUFFICE_SOURCE_EXPRESSION,
        .text = "sum(2 * log(0.5) + log(x) - 0.5 * x)",
    };
    const suffice_argument argument = {
        .name = "x",
        .tensor = suffice_tensor_view(x, SUFFICE_F64, 1, (const int64_t[]){3}),
    };
    const suffice_request request = {.arguments = &argument, .argument_count = 1};

    suffice_function *function = NULL;
    suffice_results *results = NULL;
    suffice_error *error = suffice_function_parse(&source, &function);
    if (!error)
        error = suffice_call(function, &request, &results);
    if (error)
        fprintf(stderr, "%s\n", error->report);
    else
        printf("%g\n", *(const double *)suffice_results_output(results, 0)->data);

    int status = error != NULL;
    suffice_error_free(error);
    suffice_results_free(results);
    suffice_function_free(function);
    return status;
}
