/* What a host program can count on: its stack, its floating-point mode, and the power to stop. */
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "suffice.h"
#include "unit.h"

static const char *repeated(Arena *arena, const char *words, int count) {
    Text text = {.arena = arena};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s", words);
    return text_string(&text);
}

static const char *nested_blocks(Arena *arena, const char *head, int depth) {
    Text text = {.arena = arena};
    text_printf(&text, "def f(x):\n");
    for (int level = 1; level <= depth; level++)
        text_printf(&text, "%*s%s %d:\n", level, "", head, -level);
    text_printf(&text, "%*sx = x * 2\n return sum(x)\n", depth + 1, "");
    return text_string(&text);
}

static const char *nested_dump(Arena *arena, int depth) {
    Text text = {.arena = arena};
    text_printf(&text, "%%x = input(x, f64[n]) %%s = sum(%%x) %%c = equal(%%s, %%s)\n");
    for (int level = 0; level < depth; level++)
        text_printf(&text, "%%%d = if(%%c) {\n", level);
    text_printf(&text, "%%p = print(%%x, \"{}\")\n%sreturn()", repeated(arena, "} else {}", depth));
    return text_string(&text);
}

typedef struct {
    suffice_source source;
    suffice_request request;
} Attempt;

/* Gives the error, or NULL. */
static void *parse_and_call(void *context) {
    const Attempt *attempt = context;
    suffice_function *function;
    suffice_error *error = suffice_function_parse(&attempt->source, &function);
    error = error ? error : error_of(function, &attempt->request);
    suffice_function_free(function);
    return error;
}

static suffice_error *call_with_stack(Arena *arena, const char *text, size_t kibibytes) {
    Attempt attempt = {source_of(text), request_of(arena, "x=[1.0,2.0,3.0]")};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, kibibytes << 10), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, parse_and_call, &attempt), 0);
    pthread_attr_destroy(&attributes);
    void *error;
    pthread_join(thread, &error);
    return error;
}

TEST(a_small_stack_is_enough_or_an_error) {
    const char *open = repeated(arena, "abs(", 190), *close = repeated(arena, ")", 190);
    const char *programs[] = {
        arena_printf(arena, "%sx%s", open, close),
        arena_printf(arena, "x%s", repeated(arena, ".T", 190)),
        arena_printf(arena, "def f(x, n=4): return %sf(x, n - 1)%s if n else x", open, close),
        arena_printf(arena, "def f(x):\n%s return x", repeated(arena, " x = x * x + x\n", 300)),
        nested_blocks(arena, "if x[0] >", 190),
        nested_dump(arena, 190),
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        assert_succeeds(call_with_stack(arena, programs[i], 1024));
        for (size_t kibibytes = 128; kibibytes <= 288; kibibytes += 80) {
            suffice_error *error = call_with_stack(arena, programs[i], kibibytes);
            if (error)
                unit_expect_error(error, "this thread's stack");
        }
    }
    assert_succeeds(call_with_stack(
        arena, "from scipy import stats\ndef f(x): return stats.t.logpdf(x, 3)", 256));
}

static bool on_the_third_poll(void *polls) { return ++*(int *)polls >= 3; }

TEST(every_kind_of_endless_work_can_be_interrupted) {
    const char *loops = "def f(x, n):\n a = x[0]\n";
    for (int level = 1; level <= 8; level++)
        loops = arena_printf(arena, "%s%*sfor i in range(200):\n", loops, level, "");
    const char *programs[] = {
        arena_printf(arena, "%s%9sa = sin(a) + 1\n return a", loops, ""),
        "def f(x, n):\n s = 0.0\n for i in range(n): s += x[0] / (i + 1)\n return s",
        "def f(x, n): return max(sin(arange(10**13) * x[0]))",
        "def f(x, n): return sin(arange(99)[:, None] * arange(n)).sum()",
        "def f(x, n):\n while n: x = x[::-1] * 1\n return x",
        "def f(x, n):\n for i in range(len(x)):\n  while x[i]: x[i] += 1",
    };
    alarm(120);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        suffice_request request = request_of(arena, "x=[1.0,2.0,3.0] n=1000000000000000");
        request.options =
            (suffice_run_options){.interrupted = on_the_third_poll, .user = &(int){0}};
        unit_expect_error(error_of(function_of(arena, programs[i]), &request), "interrupted");
    }
    alarm(0);
}

TEST(a_sum_that_goes_in_pieces_keeps_every_term) {
    suffice_function *f =
        function_of(arena, "sum(arange(n)), sum(arange(n) * 0.5), max(arange(n))");
    suffice_request request = request_of(arena, "n=300000007");
    const suffice_results *results = results_of(arena, f, &request);
    const int64_t sum = INT64_C(300000007) * 300000006 / 2;
    assert_int_equal(*(int64_t *)suffice_results_output(results, 0)->data, sum);
    assert_true(fabs(*(double *)suffice_results_output(results, 1)->data / (sum / 2.0) - 1) <
                1e-14);
    assert_int_equal(*(int64_t *)suffice_results_output(results, 2)->data, 300000006);
}

static void use_everything(Arena *arena) {
    const char *programs[] = {"sum(exp(arange(n) / n)) + floor(0.1 * n) + int(rint(n / 3))",
                              "sum(ones((n // 1000, 90)) @ ones((90, n // 1000)))"};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        printed_result(arena, function_of(arena, programs[i]), "n=100000");
    suffice_request request = request_of(arena, "x=[1.0,2.0,4.0]");
    unit_expect_error(error_of(function_of(arena, "x[5]"), &request), "out of bounds");

    suffice_model *model;
    suffice_fit *fit;
    suffice_fit_request start = {.start = request_of(arena, "a=1.0").arguments, .start_count = 1};
    assert_succeeds(suffice_bind(function_of(arena, "-sum((x - a)**2)"), &request, &model));
    assert_succeeds(suffice_model_fit(model, &start, &fit));
    suffice_fit_free(fit);
    suffice_model_free(model);
}

static femode_t float_mode(void) {
    femode_t mode;
    memset(&mode, 0, sizeof mode);
    feclearexcept(FE_ALL_EXCEPT); /* on x86 the flags share a register with the mode */
    fegetmode(&mode);
    return mode;
}

TEST(the_floating_point_mode_is_left_as_it_was) {
    for (int unusual = 1; unusual >= 0; unusual--) {
        fesetround(unusual ? FE_TOWARDZERO : FE_TONEAREST);
#ifdef __x86_64__
        const unsigned flush_to_zero = 0x8040;
        __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~flush_to_zero) |
                               unusual * flush_to_zero);
#endif
        femode_t before = float_mode();
        use_everything(arena);
        femode_t after = float_mode();
        assert_memory_equal(&before, &after, sizeof before);
    }
}

int main(void) {
#ifdef __SANITIZE_ADDRESS__
    cmocka_set_skip_filter("a_small_stack_*"); /* frames are several times as large */
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_stack_is_enough_or_an_error),
        cmocka_unit_test(every_kind_of_endless_work_can_be_interrupted),
        cmocka_unit_test(a_sum_that_goes_in_pieces_keeps_every_term),
        cmocka_unit_test(the_floating_point_mode_is_left_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
