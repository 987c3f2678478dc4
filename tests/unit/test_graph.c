#include "ir/build.h"
#include "ir/dump.h"
#include "ir/rewrite.h"
#include "ir/verify.h"
#include "unit.h"

static const Node *input(Graph *graph, const char *name, const char *type) {
    return build_input(graph, name, type_read(graph, type), 0);
}

TEST(equal_nodes_are_one_and_constants_go_by_their_bits) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64[n]"), *zero = build_number(graph, SUFFICE_F64, 0.0);
    assert_ptr_equal(BUILD(graph, OP_ADD, x, zero), BUILD(graph, OP_ADD, x, zero));
    assert_ptr_not_equal(zero, build_number(graph, SUFFICE_F64, -0.0));
    assert_ptr_not_equal(zero, build_i64(graph, 0));
}

TEST(float_arithmetic_stays_as_written) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64"), *zero = build_number(graph, SUFFICE_F64, 0);
    assert_int_equal(BUILD(graph, OP_ADD, x, zero)->op, OP_ADD);
    assert_int_equal(BUILD(graph, OP_MUL, x, zero)->op, OP_MUL);
    assert_int_equal(BUILD(graph, OP_EQUAL, x, x)->op, OP_EQUAL);
}

TEST(index_arithmetic_has_one_form) {
    Graph *graph = graph_create(arena);
    const Node *n = input(graph, "n", "i64"), *one = build_i64(graph, 1);
    assert_ptr_equal(BUILD(graph, OP_ADD, one, BUILD(graph, OP_SUB, n, one)), n);
}

TEST(a_closed_region_hides_its_nodes_but_not_its_extents) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64"), *n = input(graph, "n", "i64");
    graph_open_region(graph);
    const Node *inside = BUILD(graph, OP_EXP, x), *extent = BUILD(graph, OP_MUL, n, n);
    graph_close_region(graph, NODES(inside));
    assert_ptr_not_equal(BUILD(graph, OP_EXP, x), inside);
    assert_ptr_equal(BUILD(graph, OP_MUL, n, n), extent);
    assert_fails("outside its region", BUILD(graph, OP_NEG, inside));
}

TEST(ill_typed_nodes_are_refused) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64[n]"), *y = input(graph, "y", "f64[m]");
    const Node *k = input(graph, "k", "i64[n]");
    assert_fails("add(f64[n], f64[m]) needs", BUILD(graph, OP_ADD, x, y));
    assert_fails("one dtype", BUILD(graph, OP_ADD, x, k));
    assert_fails("i64 indices", BUILD(graph, OP_TAKE, x, y));
    assert_fails("axes that its operand has", build_reduce(graph, OP_SUM, x, 2));
}

TEST(finishing_keeps_inputs_effects_and_what_outputs_need) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64"), *flag = input(graph, "flag", "bool");
    input(graph, "unused", "f64");
    BUILD(graph, OP_EXP, x);
    build_check(graph, SUFFICE_ERROR_ASSERTION, "flag", NODES(flag));
    graph_add_output(graph, OUTPUT_RESULT, NULL, BUILD(graph, OP_LOG, x));
    graph_finish(graph);
    assert_int_equal(graph->node_count, 5);
    assert_false(region_has_op(graph->root, OP_EXP));
    assert_true(region_has_op(graph->root, OP_CHECK));
}

TEST(a_long_chain_is_rewritten_without_recursion) {
    Graph *graph = graph_create(arena);
    const Node *x = input(graph, "x", "f64[n]");
    for (int i = 0; i < 200000; i++)
        x = BUILD(graph, OP_SIN, x);
    graph_add_output(graph, OUTPUT_RESULT, NULL, x);
    graph_finish(graph);
    assert_true(graph_equal(arena, graph, graph_rewrite(arena, graph, rewrite_copy, NULL)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_nodes_are_one_and_constants_go_by_their_bits),
        cmocka_unit_test(float_arithmetic_stays_as_written),
        cmocka_unit_test(index_arithmetic_has_one_form),
        cmocka_unit_test(a_closed_region_hides_its_nodes_but_not_its_extents),
        cmocka_unit_test(ill_typed_nodes_are_refused),
        cmocka_unit_test(finishing_keeps_inputs_effects_and_what_outputs_need),
        cmocka_unit_test(a_long_chain_is_rewritten_without_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
