/* The thread pool. */
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/threads.h"
#include "unit.h"

enum { BLOCKS = 37, ROUNDS = 300 };

typedef struct {
    int cap;
    atomic_int visits[BLOCKS], faults;
    int rounding;
} Tally;

static void visit(void *context, int64_t block, int thread) {
    Tally *tally = context;
    tally->visits[block]++;
    tally->faults += thread >= threads_available(tally->cap) || fegetround() != tally->rounding;
    if (block == 0)
        usleep(20); /* gives the others time to join in */
}

/* NULL if every block ran once in every round. */
static void *run_rounds(void *context) {
    Tally *tally = context;
    tally->rounding = fegetround();
    for (int round = 0; round < ROUNDS; round++)
        threads_run(tally->cap, BLOCKS, visit, tally);
    for (int block = 0; block < BLOCKS; block++)
        tally->faults += tally->visits[block] != ROUNDS;
    return tally->faults ? tally : NULL;
}

TEST(each_block_runs_once_within_the_cap) {
    assert_null(run_rounds(&(Tally){.cap = 0}));
    assert_null(run_rounds(&(Tally){.cap = 1}));
}

TEST(workers_take_on_the_callers_rounding) {
    fesetround(FE_UPWARD);
    void *fault = run_rounds(&(Tally){0});
    fesetround(FE_TONEAREST);
    assert_null(fault);
}

TEST(two_callers_may_meet) {
    pthread_t other;
    Tally others = {0};
    assert_int_equal(pthread_create(&other, NULL, run_rounds, &others), 0);
    void *own_fault = run_rounds(&(Tally){0}), *other_fault = NULL;
    pthread_join(other, &other_fault);
    assert_null(own_fault);
    assert_null(other_fault);
}

TEST(the_pool_survives_fork) {
    assert_null(run_rounds(&(Tally){0}));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(run_rounds(&(Tally){0}) != NULL);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_block_runs_once_within_the_cap),
        cmocka_unit_test(workers_take_on_the_callers_rounding),
        cmocka_unit_test(two_callers_may_meet),
        cmocka_unit_test(the_pool_survives_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
