/* Threads that compile, call, bind and free at once. It says most under ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>

#include "calls.h"
#include "suffice.h"
#include "support/tensor.h"
#include "unit.h"

enum { THREADS = 4, ROUNDS = 3, ROWS = 200000 };

typedef struct {
    void (*work)(Arena *arena, void *shared, int number);
    void *shared;
    int number;
    pthread_barrier_t *start;
} Helper;

/* Gives the error, or NULL. */
static void *help(void *context) {
    const Helper *helper = context;
    pthread_barrier_wait(helper->start);
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    for (int round = 0; round < ROUNDS; round++)
        helper->work(guard_arena(&guard), helper->shared, helper->number + round);
    return guard_leave(&guard);
}

static void on_all_threads(void (*work)(Arena *, void *, int), void *shared) {
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    pthread_t threads[THREADS];
    Helper helpers[THREADS];
    void *errors[THREADS];
    for (int i = 0; i < THREADS; i++) {
        helpers[i] = (Helper){work, shared, i, &start};
        assert_int_equal(pthread_create(&threads[i], NULL, help, &helpers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], &errors[i]);
    pthread_barrier_destroy(&start);
    for (int i = 0; i < THREADS; i++)
        assert_succeeds(errors[i]);
}

/* cmocka's assertions belong to the main thread. */
static void expect(const suffice_results *results, double wanted) {
    double found = *(const double *)suffice_results_output(results, 0)->data;
    if (found != wanted)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "found %g in place of %g", found, wanted);
}

/* x is all ones, and enough of them for the pool. */
static suffice_request ones(Arena *arena, suffice_dtype dtype) {
    double one = 1;
    Tensor same = {&one, SUFFICE_F64, 1, {ROWS}, {0}};
    suffice_argument *x = NEW(arena, suffice_argument);
    *x = (suffice_argument){.name = "x", .tensor = tensor_copy(arena, &same, dtype)};
    return (suffice_request){.arguments = x, .argument_count = 1};
}

/* Some threads make the same code, which is shared and then dropped. */
static void compile_call_and_free(Arena *parent, void *unused, int number) {
    (void)unused;
    Arena *arena = arena_create(parent);
    suffice_request request = ones(arena, SUFFICE_F64);
    const char *text = arena_printf(arena, "sum(exp(x - 1) * %d)", number % 3);
    expect(results_of(arena, function_of(arena, text), &request), ROWS * (number % 3));
    unit_expect_error(error_of(function_of(arena, "x[int64(x) * 10**6]"), &request), "bounds");
    arena_destroy(arena);
}

TEST(functions_of_their_own) {
    setenv("SUFFICE_CACHE", temporary_path(arena, "cache"), true);
    on_all_threads(compile_call_and_free, NULL);
    setenv("SUFFICE_CACHE", "off", true);
}

static void call_with_some_dtype(Arena *arena, void *function, int number) {
    suffice_request request = ones(arena, number % 2 ? SUFFICE_F64 : SUFFICE_I32);
    expect(results_of(arena, function, &request), 2.0 * ROWS);
}

TEST(one_function) {
    on_all_threads(call_with_some_dtype, function_of(arena, "sum(x * 2.0)"));
    const char *counter = "n = 0\ndef f(x):\n global n\n n += 1\n return sum(x * 2.0)";
    on_all_threads(call_with_some_dtype, function_of(arena, counter));
}

static void free_model(void *model) { suffice_model_free(model); }

static suffice_model *bound(Arena *arena, suffice_function *function) {
    suffice_request data = ones(arena, SUFFICE_F64);
    suffice_model *model;
    assert_succeeds(suffice_bind(function, &data, &model));
    arena_defer(arena, free_model, model);
    return model;
}

static void use_model(Arena *arena, void *model, int number) {
    suffice_request request = request_of(arena, "a=3.0");
    request.gradients = (const char *[]){"a"};
    request.gradient_count = (size_t)number % 2;
    suffice_results *results;
    assert_succeeds(suffice_model_call(model, &request, &results));
    expect(results, -4.0 * ROWS);
    suffice_results_free(results);

    const suffice_statistic *statistics;
    assert_succeeds(suffice_model_statistics(model, &statistics, &(size_t){0}));
    void *bytes;
    assert_succeeds(suffice_model_encode(model, false, &bytes, &(size_t){0}));
    free(bytes);
    suffice_fit *fit;
    suffice_fit_request start = {.start = request.arguments, .start_count = 1};
    assert_succeeds(suffice_model_fit(model, &start, &fit));
    suffice_fit_free(fit);
}

static void bind_and_use(Arena *arena, void *function, int number) {
    use_model(arena, bound(arena, function), number);
}

TEST(models) {
    on_all_threads(use_model, bound(arena, function_of(arena, "-sum((x - a)**2)")));
    on_all_threads(bind_and_use, function_of(arena, "-sum((a - x)**2)"));
}

TEST(a_csv_file_is_read_on_the_pool) {
    Text table = {.arena = arena};
    text_printf(&table, "x,g\n");
    for (int row = 0; row < ROWS; row++)
        text_printf(&table, "%d.5,group %d\n", row, row % 7);
    const char *path = temporary_path(arena, "table.csv"), *keys[] = {"x", "g"};
    assert_succeeds(suffice_write_bytes(path, table.bytes, table.length));
    suffice_selection selections[] = {{"x", keys, 1, false}, {"g", keys + 1, 1, false}};
    suffice_reader *reader;
    suffice_batch batch;
    assert_succeeds(suffice_reader_open(path, selections, 2, NULL, &reader));
    assert_succeeds(suffice_reader_next(reader, SUFFICE_ALL_ROWS, &batch));
    assert_int_equal(batch.rows, ROWS);
    assert_int_equal(batch.arguments[1].label_count, 7);
    suffice_reader_free(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_of_their_own),
        cmocka_unit_test(one_function),
        cmocka_unit_test(models),
        cmocka_unit_test(a_csv_file_is_read_on_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
