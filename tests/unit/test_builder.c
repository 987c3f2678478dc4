/* Making functions with no source text. */
#include "calls.h"
#include "suffice/builder.h"
#include "unit.h"

static void release(void *function) { suffice_function_free(function); }

static suffice_function *finished(Arena *arena, suffice_builder *builder, suffice_value result) {
    suffice_function *function = NULL;
    assert_succeeds(suffice_builder_finish(builder, result, &function));
    arena_defer(arena, release, function);
    return function;
}

static void expect_refusal(suffice_builder *builder, suffice_value result, const char *words) {
    suffice_function *function = NULL;
    unit_expect_error(suffice_builder_finish(builder, result, &function), words);
    assert_null(function);
}

TEST(operators_and_calls_mean_what_they_do_in_an_expression) {
    suffice_builder *b = suffice_builder_create("spread");
    suffice_value x = suffice_builder_parameter(b, "x", "f64[n,2]");
    suffice_value mu = suffice_builder_parameter(b, "mu", NULL);
    suffice_value z = suffice_builder_binary(b, x, "-", mu);
    suffice_value arguments[] = {suffice_builder_binary(b, z, "*", z),
                                 suffice_builder_integer(b, 0)};
    suffice_value sums =
        suffice_builder_call(b, "sum", arguments, (const char *[]){NULL, "axis"}, 2);
    suffice_function *f = finished(arena, b, suffice_builder_unary(b, "-", sums));
    assert_string_equal(suffice_function_name(f), "spread");
    assert_string_equal(printed_result(arena, f, "x=[[1.0, 2.0], [3.0, 5.0]] mu=1.0"),
                        "[-4.0, -17.0]");
    suffice_request vector = request_of(arena, "x=[1.0] mu=1.0");
    unit_expect_error(error_of(f, &vector), "'x' is declared with rank 2");
}

TEST(slices_tuples_and_modules) {
    suffice_builder *b = suffice_builder_create("tail");
    suffice_value bounds[] = {suffice_builder_integer(b, 1), suffice_builder_none(b)};
    suffice_value tail = suffice_builder_index(b, suffice_builder_parameter(b, "x", NULL),
                                               suffice_builder_call(b, "slice", bounds, NULL, 2));
    suffice_value norm = suffice_builder_call(b, "linalg.norm", &tail, NULL, 1);
    suffice_value cast[] = {suffice_builder_boolean(b, true), suffice_builder_string(b, "float64")};
    suffice_value items[] = {norm, suffice_builder_call(b, "asarray", cast, NULL, 2)};
    suffice_value pair = suffice_builder_tuple(b, items, 2);
    suffice_function *f = finished(arena, b, suffice_builder_call(b, "array", &pair, NULL, 1));
    assert_string_equal(printed_result(arena, f, "x=[9.0, 3.0, 4.0]"), "[5.0, 1.0]");
}

TEST(a_shared_value_is_computed_once) {
    suffice_builder *b = suffice_builder_create("doubling");
    suffice_value x = suffice_builder_parameter(b, "x", "f64");
    for (int i = 0; i < 50; i++)
        x = suffice_builder_binary(b, x, "+", x);
    assert_string_equal(printed_result(arena, finished(arena, b, x), "x=1.0"),
                        "1125899906842624.0");
}

TEST(an_assertion_names_its_step) {
    suffice_builder *b = suffice_builder_create("root");
    suffice_value x = suffice_builder_parameter(b, "x", NULL);
    suffice_value zero = suffice_builder_real(b, 0);
    suffice_builder_assert(b, suffice_builder_binary(b, x, ">=", zero), "x is not negative");
    suffice_function *f = finished(arena, b, suffice_builder_call(b, "sqrt", &x, NULL, 1));
    assert_string_equal(printed_result(arena, f, "x=4.0"), "2.0");
    suffice_request negative = request_of(arena, "x=-4.0");
    unit_expect_error(error_of(f, &negative), "root:4: assertion failed: x is not negative");
}

TEST(the_first_mistake_is_reported_at_the_end) {
    suffice_builder *b = suffice_builder_create("f");
    suffice_value x = suffice_builder_parameter(b, "x", NULL);
    suffice_value y = suffice_builder_binary(b, x, "^^", x);
    expect_refusal(b, suffice_builder_unary(b, NULL, y), "f:2: '^^' is not a binary operator");

    b = suffice_builder_create("f");
    expect_refusal(b, (suffice_value){0}, "not from this builder");
    b = suffice_builder_create("f");
    suffice_builder_parameter(b, "x", NULL);
    expect_refusal(b, suffice_builder_parameter(b, "x", NULL), "'x' cannot name a parameter");
    b = suffice_builder_create("f");
    expect_refusal(b, suffice_builder_parameter(b, "x", "f65"), "a dtype");
    b = suffice_builder_create("f");
    expect_refusal(b, suffice_builder_call(b, "log", NULL, NULL, 1), "the list of values is NULL");
    expect_refusal(NULL, suffice_builder_real(NULL, 1), "memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_and_calls_mean_what_they_do_in_an_expression),
        cmocka_unit_test(slices_tuples_and_modules),
        cmocka_unit_test(a_shared_value_is_computed_once),
        cmocka_unit_test(an_assertion_names_its_step),
        cmocka_unit_test(the_first_mistake_is_reported_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
