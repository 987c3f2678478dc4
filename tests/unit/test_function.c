/* Calling functions through the public API. */
#include <pthread.h>
#include <string.h>

#include "calls.h"
#include "driver/specialisation.h"
#include "unit.h"

static size_t compilations(const suffice_function *function) {
    size_t count = 0;
    for (const Specialisation *each = function->specialisations; each; each = each->next)
        count++;
    return count;
}

static suffice_argument vector(const void *data, suffice_dtype dtype, int64_t length) {
    return (suffice_argument){.tensor = suffice_tensor_view(data, dtype, 1, &length)};
}

#define REQUEST(...)                                                                               \
    ((suffice_request){.arguments = (suffice_argument[]){__VA_ARGS__},                             \
                       .argument_count = COUNT_OF(((suffice_argument[]){__VA_ARGS__}))})

TEST(code_is_shared_by_lengths_but_not_by_dtypes) {
    suffice_function *f = function_of(arena, "sum(x * a)");
    assert_string_equal(printed_result(arena, f, "x=[1.0, 2.0] a=2.0"), "6.0");
    assert_string_equal(printed_result(arena, f, "x=[1.0, 2.0, 3.0] a=3.0"), "18.0");
    assert_int_equal(compilations(f), 1);
    assert_string_equal(printed_result(arena, f, "x=[1, 2] a=2"), "6");
    assert_string_equal(printed_result(arena, f, "a=4.0 x=[1.0, 2.0]"), "12.0");
    assert_string_equal(printed_result(arena, f, "x=[5.0, 2.0] a=2.0"), "14.0");
    assert_int_equal(compilations(f), 3);
}

TEST(values_needed_at_compile_time_are_never_stale) {
    suffice_function *f = function_of(arena, "import numpy as np\n"
                                             "def f(x, axis, how):\n"
                                             "    if how == 'sum':\n"
                                             "        return np.sum(x, axis)\n"
                                             "    return np.max(x, axis)\n");
    assert_string_equal(printed_result(arena, f, "x=[[1, 2], [3, 4]] axis=0 how=\"sum\""),
                        "[4, 6]");
    assert_string_equal(printed_result(arena, f, "x=[[1, 2], [3, 4]] axis=1 how=\"sum\""),
                        "[3, 7]");
    assert_string_equal(printed_result(arena, f, "x=[[1, 2], [3, 4]] axis=1 how=\"max\""),
                        "[2, 4]");
}

TEST(lengths_that_disagree_are_refused_after_a_good_call) {
    suffice_function *f = function_of(arena, "x + y");
    assert_string_equal(printed_result(arena, f, "x=[1, 2] y=[3, 4]"), "[4, 6]");
    suffice_request request = request_of(arena, "x=[1, 2] y=[3, 4, 5]");
    unit_expect_error(error_of(f, &request), "3");
    assert_string_equal(printed_result(arena, f, "x=[1, 2] y=[3]"), "[4, 5]");
}

TEST(any_layout_gives_the_same_answer) {
    const char *programs[] = {"x + 0.0", "%0 = input(x, f64[n,2])\nreturn(%0)"};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        suffice_function *f = function_of(arena, programs[i]);
        double data[] = {1, 2, 3, 4};
        struct {
            double *first;
            int64_t rows, columns;
            const char *expected;
        } layouts[] = {{data, 16, 8, "[[1.0, 2.0], [3.0, 4.0]]"},
                       {data, 8, 16, "[[1.0, 3.0], [2.0, 4.0]]"},
                       {data + 3, -16, 0, "[[4.0, 4.0], [2.0, 2.0]]"}};
        for (size_t k = 0; k < COUNT_OF(layouts); k++) {
            suffice_argument x = {.tensor = {layouts[k].first,
                                             SUFFICE_F64,
                                             2,
                                             {2, 2},
                                             {layouts[k].rows, layouts[k].columns}}};
            const suffice_results *results = results_of(arena, f, &REQUEST(x));
            assert_string_equal(printed_tensor(arena, suffice_results_output(results, 0)),
                                layouts[k].expected);
        }
    }
}

TEST(loose_numbers_become_indices_only_if_whole) {
    suffice_function *f = function_of(arena, "x[i]");
    double x[] = {10, 20, 30}, positions[] = {2, 0};
    suffice_argument i = vector(positions, SUFFICE_F64, 2);
    i.kind = SUFFICE_ARGUMENT_LOOSE;
    suffice_request request = REQUEST(vector(x, SUFFICE_F64, 3), i);
    assert_string_equal(
        printed_tensor(arena, suffice_results_output(results_of(arena, f, &request), 0)),
        "[30.0, 10.0]");
    positions[1] = 0.5;
    unit_expect_error(error_of(f, &request), "cannot hold 0.5 (element 1");
}

TEST(gradients_come_in_the_order_asked) {
    suffice_function *f = function_of(arena, "a * a * b");
    suffice_request request = request_of(arena, "a=3 b=5.0");
    request.gradients = (const char *[]){"b", "a"};
    request.gradient_count = 2;
    const suffice_results *results = results_of(arena, f, &request);
    assert_string_equal(printed_tensor(arena, suffice_results_gradient(results, 0)), "9.0");
    assert_string_equal(printed_tensor(arena, suffice_results_gradient(results, 1)), "30.0");
    assert_null(suffice_results_gradient(results, 2));
    request.gradients = (const char *[]){"a", "a"};
    unit_expect_error(error_of(f, &request), "twice");
    request.gradients = (const char *[]){"a", "nothing"};
    unit_expect_error(error_of(f, &request), "nothing");
}

static const char ASSIGNS[] = "def f(a, b):\n"
                              "    a[0] = b[1]\n"
                              "    assert b[0] > 0\n";

TEST(assignments_reach_the_caller_only_when_the_call_succeeds) {
    suffice_function *f = function_of(arena, ASSIGNS);
    double a[] = {1, 2}, b[] = {-1, 7};
    suffice_request request = REQUEST(vector(a, SUFFICE_F64, 2), vector(b, SUFFICE_F64, 2));
    unit_expect_error(error_of(f, &request), "b[0] > 0");
    assert_true(a[0] == 1);
    b[0] = 1;
    assert_int_equal(suffice_results_count(results_of(arena, f, &request)), 0);
    assert_true(a[0] == 7 && a[1] == 2);
}

TEST(assigning_into_an_alias_or_a_read_only_array_is_refused) {
    suffice_function *f = function_of(arena, ASSIGNS);
    double data[] = {1, 2, 3, 4};
    suffice_argument a = vector(data, SUFFICE_F64, 2);
    unit_expect_error(error_of(f, &REQUEST(a, vector(data + 1, SUFFICE_F64, 2))), "overlaps");
    a.read_only = true;
    unit_expect_error(error_of(f, &REQUEST(a, vector(data + 2, SUFFICE_F64, 2))), "read-only");
    assert_true(data[0] == 1);
}

static void *give_user(void *user, size_t index, const suffice_tensor *output) {
    (void)index, (void)output;
    return user;
}

TEST(an_output_may_overlap_an_input) {
    suffice_function *f = function_of(arena, "x[::-1] * 2");
    enum { LENGTH = 1000 };
    int64_t data[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        data[i] = i;
    suffice_request request = REQUEST(vector(data, SUFFICE_I64, LENGTH));
    request.options = (suffice_run_options){.allocate = give_user, .user = data};
    assert_ptr_equal(suffice_results_output(results_of(arena, f, &request), 0)->data, data);
    for (int i = 0; i < LENGTH; i++)
        assert_int_equal(data[i], 2 * (LENGTH - 1 - i));
    request.options.user = NULL;
    unit_expect_error(error_of(f, &request), "no memory was supplied");
}

TEST(labels_follow_the_axes_that_they_index) {
    suffice_function *f = function_of(
        arena, "import numpy as np\n"
               "def f(g, mu, w):\n"
               "    return np.sum(mu[g]) * np.sum(w), np.bincount(g), w, np.eye(2)[g].sum(0)\n");
    double mu[] = {1, 2}, w[] = {3, 4};
    suffice_argument g = vector((int64_t[]){1, 0, 1}, SUFFICE_I64, 3);
    g.labels = (const char *[]){"ant", "bee"};
    g.label_count = 2;
    suffice_request request = REQUEST(g, vector(mu, SUFFICE_F64, 2), vector(w, SUFFICE_F64, 2));
    request.gradients = (const char *[]){"mu", "w"};
    request.gradient_count = 2;
    const suffice_results *results = results_of(arena, f, &request);
    const suffice_tensor *labelled[] = {suffice_results_output(results, 1),
                                        suffice_results_output(results, 3),
                                        suffice_results_gradient(results, 0)};
    for (size_t i = 0; i < COUNT_OF(labelled); i++) {
        assert_non_null(suffice_results_labels(results, labelled[i], 0));
        assert_string_equal(suffice_results_labels(results, labelled[i], 0)[1], "bee");
    }
    assert_null(suffice_results_labels(results, suffice_results_output(results, 2), 0));
    assert_null(suffice_results_labels(results, suffice_results_gradient(results, 1), 0));
}

TEST(malformed_requests_are_errors) {
    suffice_function *f = function_of(arena, "x + 1");
    double data[2] = {0};
    static const char *const COMPLAINTS[] = {"no data", "negative", "aligned", "rank",
                                             "dtype",   "kind",     "memory",  "no text"};
    suffice_argument bad[COUNT_OF(COMPLAINTS)];
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        bad[i] = vector(data, SUFFICE_F64, 2);
    bad[0].tensor.data = NULL;
    bad[1].tensor.shape[0] = -1;
    bad[2].tensor.strides[0] = 4;
    bad[3].tensor.rank = 9;
    memset(&bad[4].tensor.dtype, 1, sizeof bad[4].tensor.dtype);
    memset(&bad[5].kind, 1, sizeof bad[5].kind);
    bad[6].tensor.shape[0] = INT64_MAX;
    bad[7].kind = SUFFICE_ARGUMENT_STRING;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        unit_expect_error(error_of(f, &REQUEST(bad[i])), COMPLAINTS[i]);
    unit_expect_error(error_of(f, NULL), "'request' is NULL");
    unit_expect_error(error_of(NULL, &(suffice_request){0}), "'function' is NULL");
    unit_expect_error(error_of(f, &(suffice_request){.argument_count = 1}), "'arguments' is NULL");
    unit_expect_error(suffice_function_parse(&(suffice_source){0}, &f), "is NULL");
    assert_null(f);
    assert_null(suffice_function_parameter(NULL, 0));
}

static suffice_shortcut *shortcut_of(Arena *arena, const char *program, suffice_request request) {
    Arena *brief = arena_create(arena);
    suffice_shortcut *shortcut;
    assert_succeeds(suffice_function_shortcut(function_of(brief, program), &request, &shortcut));
    arena_destroy(brief);
    return shortcut;
}

TEST(a_shortcut_repeats_a_call_on_scalars) {
    suffice_request request = request_of(arena, "b=1.0 a=1");
    request.gradients = (const char *[]){"a"};
    request.gradient_count = 1;
    suffice_shortcut *shortcut =
        shortcut_of(arena, "def f(a, b):\n    assert b > 0\n    return a * a * b\n", request);
    double results[2];
    assert_true(
        suffice_shortcut_run(shortcut, (suffice_scalar[]){{5}, {.integer = 3}}, results, NULL));
    assert_true(results[0] == 45 && results[1] == 30);
    assert_false(
        suffice_shortcut_run(shortcut, (suffice_scalar[]){{-5}, {.integer = 3}}, results, NULL));
    suffice_shortcut_free(shortcut);
}

static void *same_memory(void *user, size_t index, const suffice_tensor *output) {
    (void)index;
    (void)output;
    return user;
}

TEST(a_shortcut_repeats_a_call_on_arrays_that_fit) {
    suffice_shortcut *shortcut =
        shortcut_of(arena, "x * y", request_of(arena, "x=[1.0,2.0] y=[3.0,4.0]"));
    double x[] = {1, 2, 3}, out[3];
    suffice_run_options options = {.allocate = same_memory, .user = out};
    const suffice_tensor whole = vector(x, SUFFICE_F64, 3).tensor;
    assert_true(suffice_shortcut_call(shortcut, (suffice_tensor[]){whole, whole}, &options));
    assert_true(out[0] == 1 && out[1] == 4 && out[2] == 9);

    suffice_tensor misfits[] = {whole, whole, whole, whole, whole};
    misfits[0].shape[0] = 2;
    misfits[1].strides[0] = 0;
    misfits[2].dtype = SUFFICE_I64;
    misfits[3].data = NULL;
    misfits[4].rank = 0;
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        assert_false(suffice_shortcut_fits(shortcut, (suffice_tensor[]){whole, misfits[i]}));
        assert_false(
            suffice_shortcut_call(shortcut, (suffice_tensor[]){whole, misfits[i]}, &options));
    }
    options.user = x;
    assert_false(suffice_shortcut_call(shortcut, (suffice_tensor[]){whole, whole}, &options));
    assert_false(suffice_shortcut_call(shortcut, (suffice_tensor[]){whole, whole}, NULL));
    assert_false(suffice_shortcut_run(shortcut, (suffice_scalar[]){{1}, {2}}, out, NULL));
    suffice_shortcut_free(shortcut);
}

TEST(other_calls_have_no_shortcut) {
    assert_null(shortcut_of(arena, "def f(x):\n    x[0] = 2\n", request_of(arena, "x=[1.0]")));
    assert_null(shortcut_of(arena, "ones((2, 3)).sum(axis)[0]", request_of(arena, "axis=0")));
    assert_null(
        shortcut_of(arena, "def f(x):\n    print(x)\n    return x\n", request_of(arena, "x=1.0")));
}

static bool always(void *user) {
    (void)user;
    return true;
}

TEST(a_loop_that_never_ends_can_be_interrupted) {
    suffice_function *f = function_of(arena, "def f(x):\n"
                                             "    while x > 0:\n"
                                             "        x += 1.0\n"
                                             "    return x\n");
    suffice_request request = request_of(arena, "x=1.0");
    request.options.interrupted = always;
    unit_expect_error(error_of(f, &request), "interrupted");
}

/* Returns NULL if every call gave the right sum. */
static void *call_repeatedly(void *function) {
    for (int i = 0; i < 200; i++) {
        double real[] = {i, 1};
        int64_t whole[] = {i, 1};
        suffice_argument x = i % 2 ? vector(real, SUFFICE_F64, 2) : vector(whole, SUFFICE_I64, 2);
        suffice_results *results;
        suffice_error *error = suffice_call(function, &REQUEST(x), &results);
        bool is_right = !error && *(double *)suffice_results_output(results, 0)->data == i + 1.5;
        suffice_error_free(error);
        suffice_results_free(results);
        if (!is_right)
            return function;
    }
    return NULL;
}

TEST(threads_share_a_function) {
    suffice_function *f = function_of(arena, "sum(x) + 0.5");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, f), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_is_shared_by_lengths_but_not_by_dtypes),
        cmocka_unit_test(values_needed_at_compile_time_are_never_stale),
        cmocka_unit_test(lengths_that_disagree_are_refused_after_a_good_call),
        cmocka_unit_test(any_layout_gives_the_same_answer),
        cmocka_unit_test(loose_numbers_become_indices_only_if_whole),
        cmocka_unit_test(gradients_come_in_the_order_asked),
        cmocka_unit_test(assignments_reach_the_caller_only_when_the_call_succeeds),
        cmocka_unit_test(assigning_into_an_alias_or_a_read_only_array_is_refused),
        cmocka_unit_test(an_output_may_overlap_an_input),
        cmocka_unit_test(labels_follow_the_axes_that_they_index),
        cmocka_unit_test(malformed_requests_are_errors),
        cmocka_unit_test(a_shortcut_repeats_a_call_on_scalars),
        cmocka_unit_test(a_shortcut_repeats_a_call_on_arrays_that_fit),
        cmocka_unit_test(other_calls_have_no_shortcut),
        cmocka_unit_test(a_loop_that_never_ends_can_be_interrupted),
        cmocka_unit_test(threads_share_a_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
