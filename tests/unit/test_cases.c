/* Runs the text cases in tests/cases, whose README gives the format. Arguments pick the files whose
 * paths hold them, and --update rewrites the expectations of those files. */
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

#include "case_arguments.h"
#include "io/file.h"
#include "ir/failures.h"
#include "ir/inputs.h"
#include "suffice.h"
#include "unit.h"

enum { MAX_FILES = 1024, MAX_NAMES = 16 };

static bool updates;

typedef struct {
    Arena *arena;
    suffice_source source;
    suffice_request request;
    const char *data[MAX_NAMES], *gradients[MAX_NAMES];
    size_t data_count;
    const char *fault; /* something wrong that no expectation can make right */
} Case;

static size_t split_words(Arena *arena, const char *text, const char **words) {
    size_t count = 0;
    char *rest;
    for (char *word = strtok_r(arena_string(arena, text), ", ", &rest); word && count < MAX_NAMES;
         word = strtok_r(NULL, ", ", &rest))
        words[count++] = word;
    return count;
}

static const char *take_text(Arena *arena, suffice_error *error, char *text) {
    if (error && error->kind == SUFFICE_ERROR_INTERNAL)
        fail_with(error);
    const char *copy =
        error ? arena_printf(arena, "error: %s\n", error->report) : arena_string(arena, text);
    suffice_error_free(error);
    free(text);
    return copy;
}

static const char *dump_of(Arena *arena, const suffice_source *source,
                           const suffice_request *request, const suffice_dump_options *options) {
    suffice_function *function;
    char *text = NULL;
    suffice_error *error = suffice_function_parse(source, &function);
    if (!error)
        error = suffice_dump(function, request, options, &text);
    suffice_function_free(function);
    return take_text(arena, error, text);
}

static bool is_among(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(words[i], word) == 0)
            return true;
    return false;
}

/* `choice` is a pass or a list of them, and then any flags after " with ". */
static const char *dump_section(Case *test, const char *keyword, const char *choice) {
    const char *with = strstr(choice, " with "), *flags[MAX_NAMES];
    size_t count = with ? split_words(test->arena, with + strlen(" with "), flags) : 0;
    suffice_dump_options options = {.data_names = test->data, .data_count = test->data_count};
    const char *steps =
        with ? arena_substring(test->arena, choice, (size_t)(with - choice)) : choice;
    if (strcmp(keyword, "why") != 0)
        *(strcmp(keyword, "passes") == 0 ? &options.passes : &options.after) = steps;

    const char *plain = dump_of(test->arena, &test->source, &test->request, &options);
    suffice_source again = {.kind = SUFFICE_SOURCE_DUMP, .text = plain};
    const char *reread = plain[0] == '%' ? dump_of(test->arena, &again, NULL, NULL) : plain;
    if (strcmp(plain, reread) != 0)
        test->fault = arena_printf(test->arena, "this dump\n%sreads back as\n%s", plain, reread);

    options.types = is_among(flags, count, "types");
    options.positions = is_among(flags, count, "positions");
    options.diff = is_among(flags, count, "diff");
    options.why = is_among(flags, count, "why") || strcmp(keyword, "why") == 0;
    return count || options.why ? dump_of(test->arena, &test->source, &test->request, &options)
                                : plain;
}

static void collect_line(void *text, const char *line) { text_printf(text, "printed: %s\n", line); }

/* Rounded, so that the last bits of a math function do not matter. */
static void write_tensor(Text *text, const Tensor *tensor) {
    Tensor rounded = tensor_copy(text->arena, tensor, tensor->dtype);
    for (int64_t i = 0; dtype_is_float(rounded.dtype) && i < suffice_tensor_count(tensor); i++) {
        void *element = tensor_element(&rounded, i);
        const char *digits =
            arena_printf(text->arena, "%.*g", rounded.dtype == SUFFICE_F32 ? 5 : 12,
                         scalar_load(element, rounded.dtype).real);
        scalar_store(element, rounded.dtype, (Scalar){.real = strtod(digits, NULL)});
    }
    text_printf(text, "%s ", tensor_type_name(text->arena, tensor));
    text_append_tensor(text, &rounded);
    text_printf(text, "\n");
}

static void check_stages(Case *test, suffice_function *function, const suffice_request *request) {
    suffice_report *report;
    suffice_error *error = suffice_check(function, request, &report);
    if (error || report->culprit)
        test->fault = arena_string(test->arena, error ? error->report : report->text);
    suffice_error_free(error);
    suffice_report_free(report);
}

static const char *value_section(Case *test) {
    Text text = {.arena = test->arena};
    suffice_request request = test->request;
    request.options = (suffice_run_options){.print = collect_line, .user = &text};
    suffice_function *function;
    suffice_results *results = NULL;
    suffice_error *error = suffice_function_parse(&test->source, &function);
    if (!error)
        error = suffice_call(function, &request, &results);
    if (!error)
        check_stages(test, function, &request);
    for (size_t i = 0; i < suffice_results_count(results); i++)
        write_tensor(&text, suffice_results_output(results, i));
    for (size_t i = 0; results && i < request.gradient_count; i++) {
        text_printf(&text, "gradient %s: ", request.gradients[i]);
        write_tensor(&text, suffice_results_gradient(results, i));
    }
    suffice_results_free(results);
    suffice_function_free(function);
    if (error)
        text_printf(&text, "%s", take_text(test->arena, error, NULL));
    return text_string(&text);
}

/* Returns what the section's body should be, or NULL if it only sets the case up. */
static const char *run_section(Case *test, const char *heading, const char *body) {
    Arena *arena = test->arena;
    const char *keyword = arena_substring(arena, heading, strcspn(heading, " "));
    const char *rest = heading + strlen(keyword) + strspn(heading + strlen(keyword), " ");
    static const char *const KINDS[] = {"source", "expression", "dump"};
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++) {
        if (strcmp(keyword, KINDS[kind]) == 0) {
            test->source =
                (suffice_source){(suffice_source_kind)kind, body, "case", *rest ? rest : NULL};
            return NULL;
        }
    }
    if (strcmp(keyword, "arguments") == 0) {
        case_read_arguments(arena, body, &test->request);
    } else if (strcmp(keyword, "data") == 0) {
        test->data_count = split_words(arena, rest, test->data);
    } else if (strcmp(keyword, "grad") == 0) {
        test->request.gradients = test->gradients;
        test->request.gradient_count = split_words(arena, rest, test->gradients);
    } else if (strcmp(keyword, "value") == 0) {
        return value_section(test);
    } else if (is_among((const char *[]){"passes", "after", "why"}, 3, keyword)) {
        return dump_section(test, keyword, rest);
    } else {
        fail(SUFFICE_ERROR_SYNTAX, NOWHERE, "unknown section '%s'", heading);
    }
    return NULL;
}

static bool starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *after_line(const char *at) {
    at += strcspn(at, "\n");
    return at + (*at != '\0');
}

static const char *next_heading(const char *at) {
    while (*at && !starts(at, "=== ") && !starts(at, "--- "))
        at = after_line(at);
    return at;
}

static size_t trimmed_length(const char *start, const char *end) {
    while (end > start && end[-1] == '\n')
        end--;
    return (size_t)(end - start);
}

static int line_number(const char *start, const char *at) {
    int line = 1;
    for (; start < at; start++)
        line += *start == '\n';
    return line;
}

typedef struct {
    const char *path, *start;
    Text rewritten;
    int checks, failures;
} File;

/* Runs the section whose heading is at `at`, and returns the next heading. */
static const char *check_section(File *file, Case *test, const char *at) {
    Arena *arena = test->arena;
    const char *start = after_line(at), *end = next_heading(start);
    size_t length = trimmed_length(start, end);
    const char *body = arena_substring(arena, start, length);
    const char *actual =
        run_section(test, arena_substring(arena, at + 4, strcspn(at + 4, "\n")), body);
    if (!actual) {
        text_append(&file->rewritten, at, (size_t)(end - at));
        return end;
    }
    actual = arena_substring(arena, actual, trimmed_length(actual, actual + strlen(actual)));
    text_printf(&file->rewritten, "%.*s\n%s%s%s", (int)strcspn(at, "\n"), at, actual,
                *actual ? "\n" : "", starts(end, "=== ") ? "\n" : "");
    if (!test->fault && !updates && strcmp(actual, body) != 0)
        test->fault = arena_printf(arena, "expected\n%s\nbut got\n%s", body, actual);
    if (test->fault)
        (void)fprintf(stderr, "%s:%d: %s\n", file->path, line_number(file->start, at), test->fault);
    file->failures += test->fault != NULL;
    file->checks++;
    test->fault = NULL;
    return end;
}

static const char *current_path;

static void check_file(Arena *arena) {
    File file = {current_path, file_read(arena, current_path).start, {.arena = arena}, 0, 0};
    Case test = {.arena = arena};
    for (const char *at = file.start; *at;) {
        if (starts(at, "--- ")) {
            at = check_section(&file, &test, at);
            continue;
        }
        const char *end = next_heading(after_line(at));
        text_append(&file.rewritten, at, (size_t)(end - at));
        test = (Case){.arena = arena};
        at = end;
    }
    if (updates && strcmp(text_string(&file.rewritten), file.start) != 0)
        file_replace(arena, file.path, file.rewritten.bytes, file.rewritten.length);
    assert_int_not_equal(file.checks, 0);
    assert_int_equal(file.failures, 0);
}

static void run_file(void **state) {
    current_path = *state;
    unit_run(check_file);
}

static struct CMUnitTest files[MAX_FILES];
static size_t file_count;
static char **filters;

static int add_file(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)walk;
    const char *name = path + strlen(TESTS_FOLDER "/cases");
    bool is_wanted = !filters[0];
    for (char **filter = filters; *filter; filter++)
        is_wanted |= strstr(name, *filter) != NULL;
    if (kind != FTW_F || !file_has_suffix(path, ".txt") || !is_wanted)
        return 0;
    char *copy = strdup(path);
    files[file_count++] =
        (struct CMUnitTest){.name = copy + (name - path) + 1, run_file, .initial_state = copy};
    return file_count == MAX_FILES;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct CMUnitTest *)a)->name, ((const struct CMUnitTest *)b)->name);
}

int main(int argc, char **argv) {
    updates = argc > 1 && strcmp(argv[1], "--update") == 0;
    filters = argv + 1 + updates;
    if (nftw(TESTS_FOLDER "/cases", add_file, 16, 0) != 0 || file_count == 0) {
        print_error("found no cases, or too many\n");
        return 1;
    }
    qsort(files, file_count, sizeof files[0], compare_names);
    return _cmocka_run_group_tests("cases", files, file_count, NULL, NULL) != 0;
}
