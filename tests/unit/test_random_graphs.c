/* Random tensor programs keep their values through each stage. `test_random_graphs FIRST COUNT`
 * tries other seeds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/codegen.h"
#include "ir/dump.h"
#include "ir/evaluate.h"
#include "passes/pipeline.h"
#include "random_graph.h"
#include "unit.h"

enum { MOST_OUTPUTS = 3 };

static uint64_t first_seed = 0, seed_count = 300;

static bool tensors_equal(const Tensor *a, const Tensor *b) {
    size_t bytes = tensor_bytes(a->dtype, a->rank, a->shape);
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0 &&
           (bytes == 0 || memcmp(a->data, b->data, bytes) == 0);
}

typedef void Runner(Arena *arena, const RandomProgram *program, Tensor *outputs);

/* NULL if the runner gives what the evaluator does. */
static const char *find_fault(Arena *arena, const RandomProgram *program, Runner *run) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        const char *report = arena_string(arena, guard.error->report);
        suffice_error_free(guard.error);
        return report;
    }
    Tensor expected[MOST_OUTPUTS], actual[MOST_OUTPUTS];
    graph_evaluate(arena, program->graph, program->inputs, NULL, expected);
    run(arena, program, actual);
    guard_leave(&guard);
    for (size_t i = 0; i < program->graph->outputs.count; i++)
        if (!tensors_equal(&expected[i], &actual[i]))
            return arena_printf(arena, "output %zu differs", i);
    return NULL;
}

static void try_seeds(Arena *arena, Runner *run, uint64_t count) {
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        Arena *own = arena_create(arena);
        RandomProgram program = random_program(own, seed);
        const char *fault = find_fault(own, &program, run);
        if (fault) {
            Text dump = {.arena = own};
            dump_write(&dump, program.graph, (DumpStyle){.types = true});
            (void)fputs(text_string(&dump), stderr);
            fail_test("seed %llu: %s", (unsigned long long)seed, fault);
        }
        arena_destroy(own);
    }
}

static void evaluate_after(Arena *arena, const RandomProgram *program, const char *passes,
                           Tensor *outputs) {
    const Graph *graph = pipeline_run_list(&(Pipeline){.arena = arena}, program->graph, passes);
    graph_evaluate(arena, graph, program->inputs, NULL, outputs);
}

static void run_prepared(Arena *arena, const RandomProgram *program, Tensor *outputs) {
    evaluate_after(arena, program, "prune,loops,masks", outputs);
}

static void run_fused(Arena *arena, const RandomProgram *program, Tensor *outputs) {
    evaluate_after(arena, program, "fuse,bounds,spread", outputs);
}

static void run_prepared_and_fused(Arena *arena, const RandomProgram *program, Tensor *outputs) {
    evaluate_after(arena, program, "prune,loops,masks,fuse", outputs);
}

static void run_compiled(Arena *arena, const RandomProgram *program, Tensor *outputs) {
    const Graph *graph = pipeline_run_list(&(Pipeline){.arena = arena}, program->graph,
                                           "prune,loops,masks,fuse,bounds,spread,expand");
    code_run(arena, code_load(arena, graph), program->inputs, NULL, outputs);
}

TEST(preparing_keeps_values) { try_seeds(arena, run_prepared, seed_count); }
TEST(fusing_keeps_values) { try_seeds(arena, run_fused, seed_count); }
TEST(both_keep_values) { try_seeds(arena, run_prepared_and_fused, seed_count); }
TEST(compiling_keeps_values) { try_seeds(arena, run_compiled, seed_count / 4); }

int main(int argc, char **argv) {
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        seed_count = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preparing_keeps_values),
        cmocka_unit_test(fusing_keeps_values),
        cmocka_unit_test(both_keep_values),
        cmocka_unit_test(compiling_keeps_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
