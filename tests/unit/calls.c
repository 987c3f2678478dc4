#include "calls.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "case_arguments.h"
#include "ir/failures.h"
#include "unit.h"

void assert_succeeds(suffice_error *error) {
    if (error)
        fail_with(error);
}

static void free_function(void *function) { suffice_function_free(function); }
static void free_results(void *results) { suffice_results_free(results); }

suffice_source source_of(const char *text) {
    suffice_source source = {.kind = SUFFICE_SOURCE_EXPRESSION, .text = text, .path = "test"};
    if (text[0] == '%')
        source.kind = SUFFICE_SOURCE_DUMP;
    else if (strstr(text, "def "))
        source.kind = SUFFICE_SOURCE_MODULE;
    return source;
}

suffice_function *function_of(Arena *arena, const char *text) {
    suffice_source source = source_of(text);
    suffice_function *function;
    assert_succeeds(suffice_function_parse(&source, &function));
    arena_defer(arena, free_function, function);
    return function;
}

suffice_request request_of(Arena *arena, const char *arguments) {
    suffice_request request = {0};
    case_read_arguments(arena, arguments, &request);
    return request;
}

const suffice_results *results_of(Arena *arena, suffice_function *function,
                                  const suffice_request *request) {
    suffice_results *results;
    assert_succeeds(suffice_call(function, request, &results));
    arena_defer(arena, free_results, results);
    return results;
}

const char *printed_tensor(Arena *arena, const suffice_tensor *tensor) {
    Text text = {.arena = arena};
    text_append_tensor(&text, tensor);
    return text_string(&text);
}

const char *printed_result(Arena *arena, suffice_function *function, const char *arguments) {
    suffice_request request = request_of(arena, arguments);
    return printed_tensor(arena, suffice_results_output(results_of(arena, function, &request), 0));
}

suffice_error *error_of(suffice_function *function, const suffice_request *request) {
    suffice_results *results;
    suffice_error *error = suffice_call(function, request, &results);
    suffice_results_free(results);
    return error;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

const char *temporary_path(Arena *arena, const char *name) {
    char *folder = arena_printf(arena, "%s/suffice-test-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(folder));
    arena_defer(arena, remove_folder, folder);
    return arena_printf(arena, "%s/%s", folder, name);
}
