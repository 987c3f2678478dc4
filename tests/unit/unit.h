/* What every unit test includes. A failure that no guard catches fails the test with its report. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* ours is meant; fail_test stands for cmocka's */

#include "support/error.h"

#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

/* Defines a test with an `arena` that is freed after it. */
#define TEST(name)                                                                                 \
    static void name##_body(Arena *arena);                                                         \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        unit_run(name##_body);                                                                     \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) Arena *arena)

/* Asserts that the statements fail with a report that holds `words`. */
#define assert_fails(words, ...)                                                                   \
    do {                                                                                           \
        Guard expected_;                                                                           \
        if (GUARD_FAILED(&expected_)) {                                                            \
            unit_expect_error(expected_.error, (words));                                           \
        } else {                                                                                   \
            __VA_ARGS__;                                                                           \
            unit_expect_error(guard_leave(&expected_), (words));                                   \
        }                                                                                          \
    } while (0)

void unit_run(void (*body)(Arena *arena));
/* Frees the error. */
void unit_expect_error(suffice_error *error, const char *words);

#endif
