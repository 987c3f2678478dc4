/* The graphs behind a statistics struct, run on the evaluator. */
#include <math.h>
#include <string.h>

#include "driver/model_plain.h"
#include "ir/evaluate.h"
#include "tests/unit/unit.h"

enum { MOST_INPUTS = 32, ROWS = 5000 };

static const char *const DATA[] = {"x"};
static const suffice_request NO_ARGUMENTS = {0};

static void free_function(void *function) { suffice_function_free(function); }

static suffice_function *parse(Arena *arena, const char *text) {
    suffice_function *function;
    assert_null(suffice_function_parse(&(suffice_source){.kind = SUFFICE_SOURCE_DUMP, .text = text},
                                       &function));
    arena_defer(arena, free_function, function);
    return function;
}

#define SUM_OF(op)                                                                                 \
    "%0 = input(x, f64[n])\n%1 = input(mu, f64)\n%2 = sub(%0, %1)\n%3 = " op                       \
    "\n%4 = sum(%3)\nreturn(%4)\n"

typedef struct {
    Tensor tensors[MOST_INPUTS];
} State;

static State empty_state(const PlainModel *model) {
    State state;
    for (size_t i = 0; i < model->state_count; i++)
        state.tensors[i] = model->state[i].tensor;
    return state;
}

static State run(Arena *arena, const PlainModel *model, const Graph *graph, State state,
                 const Tensor *more) {
    for (size_t i = model->state_count; i < graph->inputs.count; i++)
        state.tensors[i] = *more++;
    State next;
    graph_evaluate(arena, graph, state.tensors, &(suffice_run_options){0}, next.tensors);
    return next;
}

static State with_rows(Arena *arena, const PlainModel *model, const double *x, int64_t count) {
    Tensor rows = suffice_tensor_view(x, SUFFICE_F64, 1, &count);
    return run(arena, model, model->update, empty_state(model), &rows);
}

static double value_at(Arena *arena, const PlainModel *model, State state, double mu) {
    Tensor parameter = suffice_tensor_view(&mu, SUFFICE_F64, 0, NULL);
    return *(double *)run(arena, model, model->evaluate, state, &parameter).tensors[0].data;
}

TEST(accumulates_merges_and_evaluates) {
    PlainModel model =
        model_plain(arena, parse(arena, SUM_OF("mul(%2, %2)")), &NO_ARGUMENTS, DATA, 1);
    double *x = NEW_ARRAY(arena, double, ROWS);
    for (int i = 0; i < ROWS; i++)
        x[i] = 1e12 + (i % 2 ? 3 : -3);
    assert_true(value_at(arena, &model, empty_state(&model), NAN) == 0);
    State first = with_rows(arena, &model, x, 1), rest = with_rows(arena, &model, x + 1, ROWS - 1);
    State all = run(arena, &model, model.merge, first, rest.tensors);
    assert_true(value_at(arena, &model, all, 1e12) == 9.0 * ROWS);
    State odd = with_rows(arena, &model, (double[]){1, INFINITY}, 2);
    all = run(arena, &model, model.merge, all, odd.tensors);
    assert_true(value_at(arena, &model, all, 0) == INFINITY);
}

TEST(a_struct_becomes_a_model) {
    suffice_function *function = parse(arena, SUM_OF("mul(%2, %2)"));
    PlainModel plain = model_plain(arena, function, &NO_ARGUMENTS, DATA, 1);
    State state = with_rows(arena, &plain, (double[]){1, 2, 4}, 3);
    char bytes[4096];
    size_t length = 0;
    for (size_t i = 0; i < plain.state_count; i++) {
        size_t size = (size_t)suffice_tensor_count(&state.tensors[i]) * sizeof(double);
        memcpy(bytes + length, state.tensors[i].data, size);
        length += size;
    }
    suffice_model *model;
    unit_expect_error(
        suffice_model_from_struct(function, &NO_ARGUMENTS, DATA, 1, bytes, length - 8, &model),
        "bytes, not");
    assert_null(suffice_model_from_struct(function, &NO_ARGUMENTS, DATA, 1, bytes, length, &model));
    assert_int_equal(suffice_model_rows(model), 3);
    suffice_argument mu = {.tensor = suffice_tensor_view(&(double){2}, SUFFICE_F64, 0, NULL)};
    suffice_results *results;
    assert_null(suffice_model_call(model, &(suffice_request){.arguments = &mu, .argument_count = 1},
                                   &results));
    assert_true(*(double *)suffice_results_output(results, 0)->data == 5);
    suffice_results_free(results);
    suffice_model_free(model);
}

TEST(refuses_what_needs_rows) {
    assert_fails("cannot hold the rows that abs(x - mu) needs",
                 model_plain(arena, parse(arena, SUM_OF("abs(%2)")), &NO_ARGUMENTS, DATA, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accumulates_merges_and_evaluates),
        cmocka_unit_test(a_struct_becomes_a_model),
        cmocka_unit_test(refuses_what_needs_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
