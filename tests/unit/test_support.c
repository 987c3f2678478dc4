#include <math.h>
#include <string.h>

#include "support/map.h"
#include "support/tensor.h"
#include "support/text.h"
#include "unit.h"

static void count_release(void *count) { ++*(int *)count; }

TEST(an_arena_releases_its_children_unless_they_moved) {
    int released = 0;
    Arena *parent = arena_create(arena), *child = arena_create(parent),
          *moved = arena_create(parent);
    arena_defer(child, count_release, &released);
    arena_defer(moved, count_release, &released);
    arena_move(moved, arena);
    arena_destroy(parent);
    assert_int_equal(released, 1);
    arena_destroy(moved);
    assert_int_equal(released, 2);
}

TEST(an_impossible_allocation_is_an_error) {
    assert_fails("out of memory", arena_allocate(arena, SIZE_MAX / 2, 4));
    assert_fails("out of memory", arena_allocate_data(arena, SIZE_MAX - 8));
}

TEST(a_failure_frees_the_guards_arena) {
    static int released;
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        assert_int_equal(released, 1);
        unit_expect_error(guard.error, "broken 7");
        return;
    }
    arena_defer(guard_arena(&guard), count_release, &released);
    fail(SUFFICE_ERROR_VALUE, NOWHERE, "broken %d", 7);
}

TEST(a_report_counts_characters_and_keeps_tabs) {
    static const Source SOURCE = {"m.py", "first\r\n\tμ = oops\nlast"};
    static const CallSite CALL = {"helper", {&SOURCE, 3, 1, NULL}};
    assert_fails("m.py:2:6: no\n    \tμ = oops\n    \t    ^\n  in helper, called at m.py:3:1",
                 fail(SUFFICE_ERROR_NAME, (Position){&SOURCE, 2, 7, &CALL}, "no"));
}

TEST(reals_print_as_python_does) {
    static const struct {
        double value;
        bool single;
        const char *text;
    } CASES[] = {{0.1, false, "0.1"},         {0.1 + 0.2, false, "0.30000000000000004"},
                 {-0.0, false, "-0.0"},       {1e15, false, "1000000000000000.0"},
                 {1e16, false, "1e+16"},      {1.5e-5, false, "1.5e-05"},
                 {0.00012, false, "0.00012"}, {5e-324, false, "5e-324"},
                 {123.25, false, "123.25"},   {-INFINITY, false, "-inf"},
                 {0.1F, true, "0.1"},         {16777216.0, true, "16777216.0"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Text text = {.arena = arena};
        text_append_real(&text, CASES[i].value, CASES[i].single);
        assert_string_equal(text_string(&text), CASES[i].text);
    }
}

TEST(only_a_near_word_is_suggested) {
    static const char *const WORDS[] = {"rate", "shape", "Duration"};
    assert_string_equal(text_nearest("shpae", WORDS, COUNT_OF(WORDS)), "shape");
    assert_string_equal(text_nearest("duration", WORDS, COUNT_OF(WORDS)), "Duration");
    assert_null(text_nearest("sigma", WORDS, COUNT_OF(WORDS)));
}

TEST(a_map_keeps_its_keys_as_it_grows) {
    static int values[1000];
    Map map = {.arena = arena};
    for (size_t key = 0; key < COUNT_OF(values); key++)
        map_put(&map, &key, sizeof key, &values[key]);
    for (size_t key = 0; key < COUNT_OF(values); key++)
        assert_ptr_equal(map_get(&map, &key, sizeof key), &values[key]);
    assert_null(map_get(&map, "other", 5));
}

TEST(a_copy_follows_strides_and_casts) {
    double elements[] = {1.5, 2.5, 3.5, 4.5, 5.5, 6.5};
    Tensor view = {&elements[2], SUFFICE_F64, 2, {3, 2}, {-8, 24}};
    Tensor copy = tensor_copy(arena, &view, SUFFICE_I32);
    assert_memory_equal(copy.data, ((int32_t[]){3, 6, 2, 5, 1, 4}), 6 * sizeof(int32_t));
}

TEST(sizes_that_overflow_are_refused) {
    assert_fails("overflows", tensor_bytes(SUFFICE_F64, 2, (int64_t[]){1LL << 40, 1LL << 40}));
    assert_fails("negative", tensor_bytes(SUFFICE_F64, 1, (int64_t[]){-1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_releases_its_children_unless_they_moved),
        cmocka_unit_test(an_impossible_allocation_is_an_error),
        cmocka_unit_test(a_failure_frees_the_guards_arena),
        cmocka_unit_test(a_report_counts_characters_and_keeps_tabs),
        cmocka_unit_test(reals_print_as_python_does),
        cmocka_unit_test(only_a_near_word_is_suggested),
        cmocka_unit_test(a_map_keeps_its_keys_as_it_grows),
        cmocka_unit_test(a_copy_follows_strides_and_casts),
        cmocka_unit_test(sizes_that_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
