/* The verifier, the check of stages and the folder of dumps, on faults made for the purpose. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "driver/debug/check.h"
#include "io/file.h"
#include "ir/dump.h"
#include "ir/evaluate.h"
#include "ir/verify.h"
#include "unit.h"

static Graph *graph_of(Arena *arena, const char *dump) {
    return dump_read(arena, arena_copy(arena, &(Source){"test", dump}, 1, sizeof(Source)));
}

/* What a check says of a pass that turns one body into another, where %x is the one input. */
static const char *verdict(Arena *arena, const char *x, const char *before, const char *after) {
    Inquiry inquiry = {.arena = arena, .text = {.arena = arena}};
    inquiry.inputs = &request_of(arena, x).arguments[0].tensor;
    const char *bodies[] = {before, after};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const char *dump = arena_printf(arena, "%%x = input(x, f64[n]) %s return(%%y)", bodies[i]);
        PUSH(arena, &inquiry.history.steps,
             (Step){
                 .name = i ? "suspect" : "lower", .changed = true, .graph = graph_of(arena, dump)});
    }
    Pipeline pipeline = {.arena = arena};
    const Graph *last =
        pipeline_run(&pipeline, inquiry.history.steps.items[1].graph, STAGE_PREPARE, STAGE_FUSED);
    PUSH(arena, &inquiry.history.steps, (Step){.name = "rest", .changed = true, .graph = last});
    check_history(&inquiry);
    return inquiry.report.culprit ? inquiry.report.culprit : "none";
}

TEST(a_check_names_a_stage_that_changes_promised_bits) {
    assert_string_equal(verdict(arena, "x=[3.0]", "%c = const(10.0) %y = div(%x, %c)",
                                "%c = const(0.1) %y = mul(%x, %c)"),
                        "suspect");
}

TEST(a_check_names_a_stage_that_loses_accuracy) {
    assert_string_equal(verdict(arena, "x=[1.0, 1e-5]", "%y = expm1(%x)",
                                "%e = exp(%x) %c = const(1.0) %y = sub(%e, %c)"),
                        "suspect");
    assert_string_equal(verdict(arena, "x=[1.0, 2.0]", "%y = sum(%x)",
                                "%s = sum(%x) %c = const(1e-12) %y = add(%s, %c)"),
                        "suspect");
    assert_string_equal(verdict(arena, "x=[-1.0]", "%y = log(%x)", "%a = abs(%x) %y = log(%a)"),
                        "suspect");
}

TEST(a_check_names_a_stage_that_fails_or_changes_a_type) {
    assert_string_equal(verdict(arena, "x=[1.0]", "%y = neg(%x)", "%y = sum(%x)"), "suspect");
    assert_string_equal(
        verdict(arena, "x=[1.0]", "%y = sum(%x)", "%i = const(5) %y = take(%x, %i)"), "suspect");
}

TEST(a_check_allows_rewrites_towards_the_true_value) {
    assert_string_equal(verdict(arena, "x=[1e-20, 1e-9, 3.0]",
                                "%c = const(1.0) %s = add(%c, %x) %y = log(%s)", "%y = log1p(%x)"),
                        "none");
    assert_string_equal(verdict(arena, "x=[1000.0, 1e-30, -1000.0]", "%e = exp(%x) %y = log(%e)",
                                "%n = neg(%x) %y = neg(%n)"),
                        "none");
}

TEST(the_verifier_finds_a_use_before_its_definition) {
    Graph *graph = graph_of(arena, "%0 = input(x, f64) %1 = exp(%0) %2 = sin(%1) return(%2)");
    assert_null(graph_fault(arena, graph).message);
    const Node **nodes = graph->root->nodes.items, *exp = nodes[1];
    nodes[1] = nodes[2];
    nodes[2] = exp;
    assert_ptr_equal(graph_fault(arena, graph).node, nodes[1]);
}

TEST(the_verifier_finds_a_node_of_another_graph) {
    const char *dump = "%0 = input(x, f64) %1 = exp(%0) return(%1)";
    Graph *graph = graph_of(arena, dump), *twin = graph_of(arena, dump);
    assert_true(graph_equal(arena, graph, twin));
    assert_false(
        graph_equal(arena, graph, graph_of(arena, "%0 = input(x, f64) %1 = sin(%0) return(%1)")));
    graph->outputs.items[0].node = twin->outputs.items[0].node;
    assert_non_null(graph_fault(arena, graph).message);
}

/* Returns whether the dump was accepted. */
static bool read_and_write(const char *dump) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        assert_int_not_equal(guard.error->line, 0);
        assert_int_not_equal(guard.error->kind, SUFFICE_ERROR_INTERNAL);
        suffice_error_free(guard.error);
        return false;
    }
    Text text = {.arena = guard_arena(&guard)};
    dump_write(&text, graph_of(text.arena, dump), (DumpStyle){.types = true});
    guard_leave(&guard);
    return true;
}

TEST(a_damaged_dump_is_read_or_refused_with_a_place) {
    const char *cases = file_read(arena, TESTS_FOLDER "/cases/dumps/format.txt").start;
    size_t accepted = 0, refused = 0;
    for (const char *at = cases; (at = strstr(at, "--- dump\n"));) {
        at += strlen("--- dump\n");
        char *dump = arena_substring(arena, at, (size_t)(strstr(at, "\n---") - at));
        for (char *byte = dump; *byte; byte++) {
            char original = *byte;
            static const char REPLACEMENTS[] = "019 ,%)}\"\xff";
            for (size_t i = 0; i < sizeof REPLACEMENTS; i++) {
                *byte = REPLACEMENTS[i];
                ++*(read_and_write(dump) ? &accepted : &refused);
            }
            *byte = original;
        }
    }
    assert_true(accepted > 100 && refused > 100);
}

TEST(the_dump_folder_holds_programs_that_run) {
    const char *folder = temporary_path(arena, "dumps");
    setenv("SUFFICE_DUMP_DIR", folder, true);
    const char *result = printed_result(arena, function_of(arena, "sum(x * 2)"), "x=[1, 2]");
    unsetenv("SUFFICE_DUMP_DIR");
    const char *names[] = {"00-lower.ir", "01-fuse.ir"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *dump =
            file_read(arena, arena_printf(arena, "%s/001/%s", folder, names[i])).start;
        assert_string_equal(printed_result(arena, function_of(arena, dump), "x=[1, 2]"), result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_names_a_stage_that_changes_promised_bits),
        cmocka_unit_test(a_check_names_a_stage_that_loses_accuracy),
        cmocka_unit_test(a_check_names_a_stage_that_fails_or_changes_a_type),
        cmocka_unit_test(a_check_allows_rewrites_towards_the_true_value),
        cmocka_unit_test(the_verifier_finds_a_use_before_its_definition),
        cmocka_unit_test(the_verifier_finds_a_node_of_another_graph),
        cmocka_unit_test(a_damaged_dump_is_read_or_refused_with_a_place),
        cmocka_unit_test(the_dump_folder_holds_programs_that_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
