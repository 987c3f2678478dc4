/* The limits that only C can reach, under a cap on memory and time. test_limits.py has the rest. */
#include <string.h>
#include <sys/resource.h>

#include "calls.h"
#include "ir/build.h"
#include "suffice.h"
#include "unit.h"

static void expect_refusal(Arena *arena, suffice_builder *builder, suffice_value result,
                           const char *words) {
    suffice_function *function = NULL;
    suffice_request request = request_of(arena, "x=1.0");
    suffice_error *error = suffice_builder_finish(builder, result, &function);
    error = error ? error : error_of(function, &request);
    suffice_function_free(function);
    unit_expect_error(error, words);
}

static suffice_builder *start(suffice_value *x) {
    suffice_builder *builder = suffice_builder_create("f");
    *x = suffice_builder_parameter(builder, "x", NULL);
    return builder;
}

TEST(a_builder_takes_only_so_many_steps) {
    suffice_value x;
    suffice_builder *builder = start(&x);
    while (x.builder)
        x = suffice_builder_none(builder);
    expect_refusal(arena, builder, x, "past the limit of 524288 steps");
}

TEST(built_values_nest_only_so_deep) {
    for (size_t width = 1; width <= 2; width++) {
        suffice_value x;
        suffice_builder *builder = start(&x);
        for (int depth = 0; depth < 20000; depth++)
            x = suffice_builder_tuple(builder, (suffice_value[]){x, x}, width);
        expect_refusal(arena, builder, suffice_builder_binary(builder, x, "==", x), "nested more");
    }
}

TEST(built_arrays_and_integers_are_limited) {
    const struct {
        int64_t extent;
        size_t rank;
        const char *words;
    } cases[] = {{1, 9, "rank 9"},
                 {1000000000000000, 1, "2**44"},
                 {1L << 32, 2, "2**44"},
                 {-1, 1, "negative"}};
    suffice_value x, shape[9];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        suffice_builder *builder = start(&x);
        for (size_t axis = 0; axis < cases[i].rank; axis++)
            shape[axis] = suffice_builder_integer(builder, cases[i].extent);
        x = suffice_builder_tuple(builder, shape, cases[i].rank);
        x = suffice_builder_call(builder, "zeros", &x, NULL, 1);
        expect_refusal(arena, builder, x, cases[i].words);
    }
    suffice_builder *builder = start(&x);
    suffice_value ten = suffice_builder_integer(builder, 10);
    x = suffice_builder_binary(builder, ten, "**", suffice_builder_binary(builder, ten, "**", ten));
    expect_refusal(arena, builder, x, "does not fit in 64 bits");
}

TEST(a_graph_holds_only_so_many_nodes) {
    Graph *graph = graph_create(arena);
    graph->node_count = MAX_NODES - 1;
    build_i64(graph, 1);
    assert_fails("past the limit of 8388608 operations", build_i64(graph, 2));
}

TEST(a_dump_is_only_so_long) {
    const size_t length = (256 << 20) + 1;
    char *text = memset(arena_allocate_data(arena, length + 1), ' ', length);
    text[length] = '\0';
    suffice_function *function;
    suffice_source source = {.kind = SUFFICE_SOURCE_DUMP, .text = text};
    unit_expect_error(suffice_function_parse(&source, &function), "limit of 256 MiB");
}

TEST(a_view_is_only_so_long) {
    suffice_argument x = {.tensor = {&(double){1}, SUFFICE_F64, 1, {1L << 52}, {0}}};
    suffice_request request = {.arguments = &x, .argument_count = 1};
    unit_expect_error(error_of(function_of(arena, "x[0]"), &request), "more elements than");
}

int main(void) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60});
#ifndef __SANITIZE_ADDRESS__ /* it reserves terabytes */
    setrlimit(RLIMIT_DATA, &(struct rlimit){1L << 30, 1L << 30});
#endif
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_builder_takes_only_so_many_steps),
        cmocka_unit_test(built_values_nest_only_so_deep),
        cmocka_unit_test(built_arrays_and_integers_are_limited),
        cmocka_unit_test(a_graph_holds_only_so_many_nodes),
        cmocka_unit_test(a_dump_is_only_so_long),
        cmocka_unit_test(a_view_is_only_so_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
