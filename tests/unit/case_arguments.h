/* Arguments written as text, for tests. The arena owns them. */
#ifndef TESTS_CASE_ARGUMENTS_H
#define TESTS_CASE_ARGUMENTS_H

#include "suffice/function.h"
#include "support/arena.h"

/* Sets the request's arguments from a list of NAME=VALUE, as tests/cases/README.md describes. */
void case_read_arguments(Arena *arena, const char *text, suffice_request *request);

#endif
