/* Fails each of our own allocations in turn. The work must then end in an error about memory, and
 * hold on to no memory, descriptor or lock. Under ASan an arena makes every allocation a block of
 * its own, so there a job's are sampled, unless the first argument is "all". A second argument
 * picks tests by a pattern. */
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "suffice.h"
#include "unit.h"

#ifdef __SANITIZE_ADDRESS__
enum { MOST_TRIALS = 40 };
#else
enum { MOST_TRIALS = 2000 };
#endif

static long most_trials = MOST_TRIALS;
static atomic_long made, live;
static long doomed = -1;
static bool stays_short; /* later allocations fail too */

static bool may_allocate(void) {
    long number = made++;
    return doomed < 0 || number < doomed || (number > doomed && !stays_short);
}

/* Our own blocks, since we also free some that other libraries made. */
static void *blocks;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

static int by_address(const void *a, const void *b) { return (a > b) - (a < b); }

static void *counted(void *memory) {
    pthread_mutex_lock(&blocks_lock);
    live += memory && tsearch(memory, &blocks, by_address);
    pthread_mutex_unlock(&blocks_lock);
    return memory;
}

static void forget(const void *memory) {
    pthread_mutex_lock(&blocks_lock);
    live -= tdelete(memory, &blocks, by_address) != NULL;
    pthread_mutex_unlock(&blocks_lock);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
#define WRAPPER(Result, name, ...)                                                                 \
    Result __real_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__);                                                             \
    Result __wrap_##name(__VA_ARGS__)

WRAPPER(void *, malloc, size_t size) {
    return may_allocate() ? counted(__real_malloc(size)) : NULL;
}

WRAPPER(void *, calloc, size_t count, size_t size) {
    return may_allocate() ? counted(__real_calloc(count, size)) : NULL;
}

WRAPPER(void *, aligned_alloc, size_t alignment, size_t size) {
    return may_allocate() ? counted(__real_aligned_alloc(alignment, size)) : NULL;
}

WRAPPER(void *, realloc, void *old, size_t size) {
    if (!may_allocate())
        return NULL;
    forget(old);
    return counted(__real_realloc(old, size));
}

WRAPPER(void *, strdup, const char *text) {
    return may_allocate() ? counted(__real_strdup(text)) : NULL;
}

WRAPPER(void, free, void *memory) {
    forget(memory);
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier)

/* What a job works on. It allocates only through the API. */
typedef struct {
    suffice_source source;
    suffice_request request, parameters;
    suffice_function *function;
    suffice_model *model;
    const char *path;
    bool retries; /* so that one failure is not enough to stop it */
} Given;

typedef suffice_error *Job(const Given *given);

static int open_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 64; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void fail_each_allocation(Job *job, Given given) {
    assert_succeeds(job(&given)); /* fills whatever is kept for later calls */
    stays_short = given.retries;
    long live_before = live;
    int descriptors = open_descriptors();
    made = 0;
    assert_succeeds(job(&given));
    long count = made, stride = (count / most_trials) + 1;
    assert_true(count > 0);
    for (long trial = 0; trial < count; trial += stride) {
        made = 0;
        doomed = trial;
        suffice_error *error = job(&given);
        doomed = -1;
        if (made > trial && (!error || error->kind != SUFFICE_ERROR_MEMORY))
            fail_test("allocation %ld of %ld: %s", trial, count,
                      error ? error->report : "no error");
        suffice_error_free(error);
        if (live > live_before || open_descriptors() != descriptors)
            fail_test("allocation %ld of %ld: something leaked", trial, count);
    }
    assert_succeeds(job(&given));
    assert_true(live <= live_before);
    print_message("%ld allocations\n", count);
}

/* Each step runs only if those before it succeeded. */
#define THEN(call) (error = error ? error : (call))

static const char LIKELIHOOD[] =
    "def f(x, g, mu, s):\n"
    "    return -sum((x - mu[g]) ** 2) / (2 * s) - len(x) * log(s) / 2";
static const char DATA[] = "x=[1.5,2.0,4.0,4.5,7.0] g=i64([0,0,1,1,1]) mu=f64[2]";
static const char POINT[] = "mu=[1.0,2.0] s=1.5";
static const char ALL[] = "x=[1.5,2.0,4.0] g=i64([0,0,1]) mu=[1.0,2.0] s=1.5";
static const char STATEFUL[] = "total = zeros(3)\n"
                               "def f(x):\n"
                               "    global total\n"
                               "    for i in range(int(x[0])):\n"
                               "        total = total[::-1] + cumsum(x)\n"
                               "    print(total)\n"
                               "    return total[x > 1]";

static Given program(Arena *arena, const char *text, const char *arguments, const char *file) {
    return (Given){.source = source_of(text),
                   .request = request_of(arena, arguments),
                   .function = function_of(arena, text),
                   .path = temporary_path(arena, file)};
}

static void free_model(void *model) { suffice_model_free(model); }

static Given bound(Arena *arena) {
    Given given = program(arena, LIKELIHOOD, DATA, "model.stats");
    given.parameters = request_of(arena, POINT);
    assert_succeeds(suffice_bind(given.function, &given.request, &given.model));
    arena_defer(arena, free_model, given.model);
    return given;
}

static suffice_error *compile(const Given *given) {
    suffice_function *function = NULL;
    suffice_error *error = suffice_function_parse(&given->source, &function);
    THEN(error_of(function, &given->request));
    suffice_function_free(function);
    return error;
}

TEST(compiling) {
    Given given = program(arena, LIKELIHOOD, ALL, "");
    given.request.gradients = (const char *[]){"mu"};
    given.request.gradient_count = 1;
    fail_each_allocation(compile, given);
    fail_each_allocation(compile, program(arena, STATEFUL, "x=[2.0,1.0,3.0]", ""));
}

static suffice_error *build_by_calls(const Given *given) {
    suffice_builder *builder = suffice_builder_create("f");
    suffice_value x = suffice_builder_parameter(builder, "x", "f64[n]");
    suffice_function *function = NULL;
    suffice_error *error =
        suffice_builder_finish(builder, suffice_builder_binary(builder, x, "*", x), &function);
    THEN(error_of(function, &given->request));
    suffice_function_free(function);
    return error;
}

TEST(building_by_calls) {
    fail_each_allocation(build_by_calls, (Given){.request = request_of(arena, "x=[1.0,2.0]")});
}

static suffice_error *run_and_keep_state(const Given *given) {
    suffice_error *error = error_of(given->function, &given->request);
    THEN(suffice_state_save(given->function, given->path));
    return THEN(suffice_state_restore(given->function, given->path));
}

static suffice_error *run(const Given *given) { return error_of(given->function, &given->request); }

static void ignore_line(void *user, const char *line) { (void)user, (void)line; }

TEST(running) {
    Given given = program(arena, STATEFUL, "x=[2.0,1.0,3.0]", "state");
    given.request.options.print = ignore_line;
    fail_each_allocation(run_and_keep_state, given);
    const char *threaded = "def f(n): return sum(cumsum(ones((n, n)), axis=1) * arange(n))";
    fail_each_allocation(run, program(arena, threaded, "n=600", ""));
}

static suffice_error *bind(const Given *given) {
    suffice_function *function = NULL;
    suffice_model *model = NULL;
    suffice_error *error = suffice_function_parse(&given->source, &function);
    THEN(suffice_bind(function, &given->request, &model));
    suffice_model_free(model);
    suffice_function_free(function);
    return error;
}

TEST(binding) { fail_each_allocation(bind, bound(arena)); }

static suffice_error *save_load_and_merge(const Given *given) {
    suffice_model *model = NULL;
    const suffice_statistic *statistics;
    suffice_request rows = {given->request.arguments, 2, .options.threads = 1};
    suffice_error *error = suffice_model_save(given->model, given->path, false);
    THEN(suffice_model_load(given->function, given->path, &model));
    THEN(suffice_model_merge(model, given->model));
    THEN(suffice_model_update(model, &rows));
    THEN(suffice_model_statistics(model, &statistics, &(size_t){0}));
    suffice_model_free(model);
    return error;
}

TEST(saving_and_loading) { fail_each_allocation(save_load_and_merge, bound(arena)); }

static suffice_error *fit(const Given *given) {
    suffice_fit *found = NULL;
    suffice_fit_request request = {.start = given->parameters.arguments, .start_count = 2};
    suffice_error *error = suffice_model_fit(given->model, &request, &found);
    suffice_fit_free(found);
    return error;
}

TEST(fitting) { fail_each_allocation(fit, bound(arena)); }

static suffice_error *find_conditional(const Given *given) {
    suffice_conditional *found = NULL;
    suffice_error *error =
        suffice_model_conditional(given->model, "mu", &given->parameters, &found);
    suffice_conditional_free(found);
    return error;
}

TEST(conditionals) { fail_each_allocation(find_conditional, bound(arena)); }

static suffice_error *read_file(const Given *given) {
    const char *const keys[] = {"x", "g"};
    suffice_selection selections[] = {{"x", keys, 1, false}, {"g", keys + 1, 1, false}};
    suffice_reader *reader = NULL;
    suffice_batch batch;
    suffice_error *error = suffice_reader_open(given->path, selections, 2, NULL, &reader);
    THEN(suffice_reader_next(reader, 2, &batch));
    THEN(suffice_reader_extend(reader, SUFFICE_ALL_ROWS, &batch));
    suffice_reader_free(reader);
    return error;
}

static suffice_error *write_and_read(const Given *given) {
    suffice_error *error = suffice_write_arrays(given->path, given->request.arguments, 2);
    return THEN(read_file(given));
}

TEST(files) {
    const char *const names[] = {"t.csv", "t.npz", "t.safetensors"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Given given = program(arena, LIKELIHOOD, ALL, names[i]);
        given.retries = i == 0;
        fail_each_allocation(write_and_read, given);
    }
    const char table[] = "x,g\n1.5,a\n\"2\",b\n3,\"c, d\"\n";
    Given given = {.path = temporary_path(arena, "labels.csv"), .retries = true};
    assert_succeeds(suffice_write_bytes(given.path, table, strlen(table)));
    fail_each_allocation(read_file, given);
}

static suffice_error *build(const Given *given) {
    suffice_build_options options = {
        .name = "model", .cpu = "native", .data_names = (const char *[]){"x"}, .data_count = 1};
    return suffice_build(given->function, &given->request, &options, given->path);
}

TEST(building_an_object) {
    fail_each_allocation(build,
                         program(arena, "def f(x, a): return sum(x * a)", "x=f64[n]", "f.ll"));
}

static suffice_error *dump_and_draw(const Given *given) {
    char *dump = NULL, *picture = NULL;
    suffice_function *function = NULL;
    suffice_error *error = suffice_dump(given->function, &given->request,
                                        &(suffice_dump_options){.after = "add"}, &dump);
    THEN(suffice_function_parse(&(suffice_source){.kind = SUFFICE_SOURCE_DUMP, .text = dump},
                                &function));
    THEN(suffice_draw(function, &given->request, &(suffice_draw_options){0}, &picture));
    suffice_function_free(function);
    free(dump);
    free(picture);
    return error;
}

TEST(dumping) { fail_each_allocation(dump_and_draw, program(arena, LIKELIHOOD, ALL, "")); }

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "all") == 0)
        most_trials = INT32_MAX;
    if (count > 2)
        cmocka_set_test_filter(words[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiling),
        cmocka_unit_test(building_by_calls),
        cmocka_unit_test(running),
        cmocka_unit_test(binding),
        cmocka_unit_test(saving_and_loading),
        cmocka_unit_test(fitting),
        cmocka_unit_test(conditionals),
        cmocka_unit_test(files),
        cmocka_unit_test(building_an_object),
        cmocka_unit_test(dumping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
