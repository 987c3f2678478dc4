/* Plain function pointers. */
#include <math.h>

#include "suffice/build.h"
#include "unit.h"

static void release(void *native) { suffice_native_free(native); }

static suffice_native_pointer compile(Arena *arena, suffice_source_kind kind, const char *text,
                                      const suffice_request *request) {
    suffice_function *function = NULL;
    assert_null(suffice_function_parse(&(suffice_source){.kind = kind, .text = text}, &function));
    suffice_native *native = NULL;
    suffice_error *error = suffice_native_compile(function, request, &native);
    suffice_function_free(function);
    if (error)
        fail_with(error);
    arena_defer(arena, release, native);
    return suffice_native_address(native);
}

TEST(a_formula_is_a_c_function) {
    double (*f)(double, double) =
        (double (*)(double, double))compile(arena, SUFFICE_SOURCE_EXPRESSION, "a * exp(b)", NULL);
    assert_true(f(3, 0) == 3);
    assert_true(fabs(f(2, 1) - 2 * M_E) < 1e-15);
}

TEST(types_come_from_the_request) {
    suffice_argument types[] = {{.name = "k", .kind = SUFFICE_ARGUMENT_TYPE, .text = "i32"},
                                {.name = "x", .kind = SUFFICE_ARGUMENT_TYPE, .text = "f32"}};
    suffice_request request = {.arguments = types, .argument_count = COUNT_OF(types)};
    bool (*f)(int32_t, float) =
        (bool (*)(int32_t, float))compile(arena, SUFFICE_SOURCE_EXPRESSION, "k % 7 < x", &request);
    assert_true(f(-1, 6.5F));
    assert_false(f(-1, 5.5F));
}

TEST(a_failed_check_gives_nan) {
    double (*f)(double) = (double (*)(double))compile(
        arena, SUFFICE_SOURCE_MODULE,
        "def f(n):\n    assert n > 0\n    return sum(cumsum(arange(int(n)))) * 1.0", NULL);
    assert_true(f(4) == 10);
    assert_true(isnan(f(-4)));
}

TEST(what_has_no_plain_form_is_refused) {
    assert_fails("takes scalars", compile(arena, SUFFICE_SOURCE_EXPRESSION, "x[0]", NULL));
    assert_fails("one scalar result", compile(arena, SUFFICE_SOURCE_EXPRESSION, "x, x", NULL));
    assert_fails("no NaN", compile(arena, SUFFICE_SOURCE_MODULE,
                                   "def f(x):\n    assert x > 0\n    return x > 1", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_formula_is_a_c_function),
        cmocka_unit_test(types_come_from_the_request),
        cmocka_unit_test(a_failed_check_gives_nan),
        cmocka_unit_test(what_has_no_plain_form_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
