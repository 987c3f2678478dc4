#include "unit.h"

#include <string.h>

void unit_run(void (*body)(Arena *arena)) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        fail_test("%s", guard.error->report);
        return;
    }
    body(guard_arena(&guard));
    guard_leave(&guard);
}

void unit_expect_error(suffice_error *error, const char *words) {
    if (!error)
        fail_test("expected an error about \"%s\"", words);
    else if (!strstr(error->report, words))
        fail_test("expected an error about \"%s\", got: %s", words, error->report);
    suffice_error_free(error);
}
