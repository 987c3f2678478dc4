/* Short ways for tests to use the public API. The arena frees what these return. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "suffice/debug.h"
#include "support/text.h"

/* Fails the test if there is an error. */
void assert_succeeds(suffice_error *error);

/* A dump if the text starts with %, a module if it holds "def ", and otherwise an expression. */
suffice_source source_of(const char *text);
suffice_function *function_of(Arena *arena, const char *text);
/* A request with these arguments, written as in the text cases. */
suffice_request request_of(Arena *arena, const char *arguments);
/* The call must succeed. */
const suffice_results *results_of(Arena *arena, suffice_function *function,
                                  const suffice_request *request);
/* The first output of a call with these arguments, as Python would print it. */
const char *printed_result(Arena *arena, suffice_function *function, const char *arguments);
const char *printed_tensor(Arena *arena, const suffice_tensor *tensor);

/* The error of a call, or NULL. */
suffice_error *error_of(suffice_function *function, const suffice_request *request);

/* A path in a new folder, which goes with the arena. */
const char *temporary_path(Arena *arena, const char *name);

#endif
