/* State variables through the public API. */
#include <pthread.h>
#include <string.h>

#include "calls.h"
#include "io/safetensors.h"
#include "unit.h"

static const char TALLY[] = "import numpy as np\n"
                            "count = 0\n"
                            "total = np.zeros(2)\n"
                            "def tally(x):\n"
                            "    global count, total\n"
                            "    count += 1\n"
                            "    total = total + x\n"
                            "    assert x > 0\n"
                            "    print(count)\n"
                            "    return count\n";

static const char *value_of(Arena *arena, suffice_function *function, const char *name) {
    suffice_results *value;
    assert_succeeds(suffice_state_get(function, name, &value));
    const char *text = printed_tensor(arena, suffice_results_output(value, 0));
    suffice_results_free(value);
    return text;
}

static suffice_error *assign(Arena *arena, suffice_function *function, const char *assignment) {
    return suffice_state_set(function, request_of(arena, assignment).arguments);
}

TEST(variables_persist_unless_the_call_fails) {
    suffice_function *f = function_of(arena, TALLY);
    assert_int_equal(suffice_state_count(f), 2);
    assert_string_equal(value_of(arena, f, "total"), "[0.0, 0.0]");
    assert_string_equal(printed_result(arena, f, "x=1.5"), "1");
    suffice_request bad = request_of(arena, "x=-1.0");
    unit_expect_error(error_of(f, &bad), "x > 0");
    assert_string_equal(printed_result(arena, f, "x=2.0"), "2");
    assert_string_equal(value_of(arena, f, "total"), "[3.5, 3.5]");
}

TEST(assignment_checks_the_name_and_the_type) {
    suffice_function *f = function_of(arena, TALLY);
    assert_succeeds(assign(arena, f, "count=41.0"));
    unit_expect_error(assign(arena, f, "count=0.5"), "cannot hold 0.5");
    unit_expect_error(assign(arena, f, "total=[1.0]"),
                      "'total' is f64[2], but the value is f64[1]");
    unit_expect_error(assign(arena, f, "cuont=1"), "no state variable 'cuont'");
    assert_string_equal(printed_result(arena, f, "x=1.0"), "42");
}

TEST(a_python_number_stays_weak_and_may_change_type) {
    static const char SCALE[] = "scale = 1\n"
                                "def f(x):\n"
                                "    global scale\n"
                                "    scale = scale / 2\n"
                                "    return x * scale\n";
    suffice_function *f = function_of(arena, SCALE), *fresh = function_of(arena, SCALE);
    const char *path = temporary_path(arena, "state");
    suffice_request request = request_of(arena, "x=f32([8.0])");
    results_of(arena, f, &request);
    assert_succeeds(suffice_state_save(f, path));
    assert_succeeds(suffice_state_restore(fresh, path));
    const suffice_tensor *result = suffice_results_output(results_of(arena, fresh, &request), 0);
    assert_int_equal(result->dtype, SUFFICE_F32);
    assert_string_equal(printed_tensor(arena, result), "[2.0]");
}

TEST(every_dtype_and_rank_round_trips) {
    const char *path = temporary_path(arena, "state");
    for (int kind = 0; kind < DTYPE_COUNT * (MAX_RANK + 1); kind++) {
        Dtype dtype = (Dtype)(kind % DTYPE_COUNT);
        int rank = kind / DTYPE_COUNT;
        const int64_t shape[] = {2, 1, 3, 1, 2, 1, 1, 2};
        Tensor value = tensor_allocate(arena, dtype, rank, shape);
        size_t bytes = tensor_bytes(dtype, rank, shape);
        for (size_t i = 0; i < bytes; i++) /* signalling NaNs among them */
            ((uint8_t *)value.data)[i] = dtype == SUFFICE_BOOL ? i % 2
                                         : i % 4 == 3          ? 0xff
                                                               : 0xa1 + i;
        const char *dump =
            arena_printf(arena, "%%0 = input(v, %s[%.*s], state)\nreturn(state v=%%0)",
                         suffice_dtype_name(dtype), rank ? 2 * rank - 1 : 0, "a,b,c,d,e,f,g,h");
        suffice_function *f = function_of(arena, dump), *fresh = function_of(arena, dump);
        assert_succeeds(suffice_state_set(f, &(suffice_argument){.name = "v", .tensor = value}));
        assert_succeeds(suffice_state_save(f, path));
        assert_succeeds(suffice_state_restore(fresh, path));
        suffice_results *restored;
        assert_succeeds(suffice_state_get(fresh, "v", &restored));
        assert_int_equal(suffice_results_output(restored, 0)->rank, rank);
        assert_memory_equal(suffice_results_output(restored, 0)->data, value.data, bytes);
        suffice_results_free(restored);
    }
}

/* From a file that another program wrote. */
static suffice_error *restore(Arena *arena, suffice_function *function, const char *variables) {
    suffice_request given = request_of(arena, variables);
    Archive archive = {0};
    for (size_t i = 0; i < given.argument_count; i++)
        PUSH(arena, &archive.tensors,
             (NamedTensor){given.arguments[i].name, given.arguments[i].tensor});
    const char *path = temporary_path(arena, "state");
    safetensors_write(arena, path, &archive);
    return suffice_state_restore(function, path);
}

TEST(a_bad_restore_names_the_variable_and_changes_nothing) {
    suffice_function *f = function_of(arena, TALLY);
    unit_expect_error(restore(arena, f, "count=5"), "'total' is missing");
    unit_expect_error(restore(arena, f, "count=5 total=[1.0, 2.0] extra=1"), "'extra' is not");
    unit_expect_error(restore(arena, f, "count=5 total=f32([1, 2])"), "'total' is f64[2]");
    unit_expect_error(restore(arena, f, "count=5.0 total=[1.0, 2.0]"), "'count' is i64");
    assert_string_equal(value_of(arena, f, "count"), "0");
    assert_string_equal(value_of(arena, f, "total"), "[0.0, 0.0]");
    assert_succeeds(restore(arena, f, "count=5 total=[1.0, 2.0]"));
    assert_string_equal(printed_result(arena, f, "x=1.0"), "6");
}

typedef struct {
    suffice_function *function;
    suffice_request request;
    suffice_error *error;
} Caller;

static void call_again(void *user, const char *line) {
    (void)line;
    Caller *caller = user;
    caller->error = error_of(caller->function, &caller->request);
}

TEST(a_call_from_inside_a_call_is_refused) {
    Caller caller = {function_of(arena, TALLY), request_of(arena, "x=1.0"), NULL};
    suffice_request request = caller.request;
    request.options = (suffice_run_options){.print = call_again, .user = &caller};
    results_of(arena, caller.function, &request);
    unit_expect_error(caller.error, "from inside");
}

static void *call_often(void *user) {
    const Caller *caller = user;
    for (int i = 0; i < 250; i++)
        suffice_error_free(error_of(caller->function, &caller->request));
    return NULL;
}

TEST(threads_lose_no_update) {
    Caller caller = {function_of(arena, TALLY), request_of(arena, "x=1.0"), NULL};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_often, &caller), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_string_equal(value_of(arena, caller.function, "count"), "1000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_persist_unless_the_call_fails),
        cmocka_unit_test(assignment_checks_the_name_and_the_type),
        cmocka_unit_test(a_python_number_stays_weak_and_may_change_type),
        cmocka_unit_test(every_dtype_and_rank_round_trips),
        cmocka_unit_test(a_bad_restore_names_the_variable_and_changes_nothing),
        cmocka_unit_test(a_call_from_inside_a_call_is_refused),
        cmocka_unit_test(threads_lose_no_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
