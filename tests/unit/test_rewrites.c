/* On seeded random programs: facts hold, canonical sides keep values, and rewriting ends. */
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "ir/dump.h"
#include "ir/evaluate.h"
#include "ir/formula.h"
#include "ir/rewrite.h"
#include "passes/pipeline.h"

enum { ROWS = 48, INPUTS = 3, PROGRAMS = 800, STEPS = 9 };

static uint32_t below(uint64_t *seed, size_t limit) {
    *seed = (*seed * 6364136223846793005U) + 1442695040888963407U;
    return (uint32_t)((*seed >> 33) % limit);
}

#define ONE_OF(seed, array) ((array)[below((seed), COUNT_OF(array))])

static const char *const ALGEBRA[] = {
    "a, b: a + b",     "a, b: a - b",       "a, b: a * b",         "a, b: a * b",
    "a, b: a / b",     "a, b: -a",          "a, b: 1 - a",         "a, b: 1 + a",
    "a, b: 1 / a",     "a, b: a * a",       "a, b: 3 * a",         "a, b: a * -0.5",
    "a, b: 0 * a",     "a, b: sqrt(a)",     "a, b: abs(a)",        "a, b: pow(a, 2)",
    "a, b: pow(a, 3)", "a, b: pow(a, -2)",  "a, b: pow(a, 1.5)",   "a, b: pow(a, b)",
    "a, b: exp(a)",    "a, b: log(a)",      "a, b: log(a * b)",    "a, b: exp(a * log(b))",
    "a, b: log10(a)",  "a, b: xlogy(a, b)", "a, b: xlog1py(a, b)", "a, b: where(b > 0, a, 0)",
};

static const char *const OTHERS[] = {
    "a, b: minimum(a, b)",
    "a, b: maximum(a, 0.5)",
    "a, b: floor(a)",
    "a, b: rint(a)",
    "a, b: log1p(a)",
    "a, b: real(a < b)",
    "a, b: real(a >= 0)",
    "a, b: real(f32(a))",
    "a, b: real(i32(a))",
    "a, b: real(u8(a) * 3)",
    "a, b: a * 1e30",
    "a, b: a * 1e-30",
    "a, b: real(i32(a > b) - i32(u8(a)))",
};

static Graph *random_program(Arena *arena, uint64_t *seed, Dtype dtype, bool with_others) {
    Graph *graph = graph_create(arena);
    Type type = {dtype, graph_shape(graph, 1, (const Node *[]){build_i64(graph, ROWS)})};
    const Node *pool[INPUTS + STEPS];
    for (int i = 0; i < INPUTS; i++)
        pool[i] = build_input(graph, arena_printf(arena, "x%d", i), type, 0);
    for (size_t count = INPUTS; count < COUNT_OF(pool); count++) {
        const char *formula =
            with_others && below(seed, 3) == 0 ? ONE_OF(seed, OTHERS) : ONE_OF(seed, ALGEBRA);
        const Node *a = pool[count - 1 - below(seed, INPUTS)];
        pool[count] = FORMULA(graph, formula, a, pool[below(seed, count)]);
    }
    for (size_t i = COUNT_OF(pool) - INPUTS; i < COUNT_OF(pool); i++)
        graph_add_output(graph, OUTPUT_RESULT, NULL, pool[i]);
    graph_finish(graph);
    return graph;
}

/* The value of every node, by id. */
static Tensor *evaluate_nodes(Arena *arena, const Graph *graph, const Tensor *inputs) {
    Graph *copy = graph_create(arena);
    Rewrite rewrite = rewrite_start(arena, graph, copy, rewrite_copy, NULL);
    rewrite_nodes(&rewrite, graph->root, NULL);
    for (size_t id = 0; id < graph->node_count; id++)
        graph_add_output(copy, OUTPUT_RESULT, NULL, rewrite.map[id]);
    graph_finish(copy);
    Tensor *values = NEW_ARRAY(arena, Tensor, graph->node_count);
    graph_evaluate(arena, copy, inputs, NULL, values);
    return values;
}

static Tensor *random_inputs(Arena *arena, uint64_t *seed, Dtype dtype, const double *choices,
                             size_t count) {
    Tensor *inputs = NEW_ARRAY(arena, Tensor, INPUTS);
    for (int i = 0; i < INPUTS; i++) {
        inputs[i] = tensor_allocate(arena, dtype, 1, (int64_t[]){ROWS});
        for (int row = 0; row < ROWS; row++)
            scalar_store(tensor_element(&inputs[i], row), dtype,
                         (Scalar){.real = choices[below(seed, count)]});
    }
    return inputs;
}

static double element(const Tensor *values, const Node *node, int row) {
    const Tensor *tensor = &values[node->id];
    Scalar value = scalar_load(tensor_element(tensor, tensor->rank ? row : 0), tensor->dtype);
    return scalar_cast(value, tensor->dtype, SUFFICE_F64).real;
}

/* cmocka cuts long messages short. */
static const char *listing(Arena *arena, const Graph *graph) {
    Text text = {.arena = arena};
    dump_write(&text, graph, (DumpStyle){0});
    (void)fputs(text_string(&text), stderr);
    return "the program above";
}

static bool obeys(Facts facts, double x) {
    if (isnan(x))
        return !facts_hold(facts, FACT_NOT_NAN);
    unsigned truths = facts_of_range(x, x, FACT_NOT_NAN).known | (floor(x) == x ? FACT_WHOLE : 0) |
                      (signbit(x) ? 0 : FACT_NOT_MINUS_ZERO);
    return facts.low <= x && x <= facts.high && (facts.known & ~truths) == 0;
}

TEST(facts_hold_for_special_values) {
    static const double choices[] = {0,      -0.0,  1,     -1,    0.5,      2,         -3,  700,
                                     5e-324, 1e-45, 1e300, -1e38, INFINITY, -INFINITY, NAN, 255.5};
    for (uint64_t number = 0; number < 4 * PROGRAMS; number++) {
        uint64_t seed = number;
        Dtype dtype = number % 2 ? SUFFICE_F32 : SUFFICE_F64;
        const Graph *graph = random_program(arena, &seed, dtype, true);
        const Tensor *values = evaluate_nodes(
            arena, graph, random_inputs(arena, &seed, dtype, choices, COUNT_OF(choices)));
        for (size_t i = 0; i < graph->root->nodes.count; i++) {
            const Node *node = graph->root->nodes.items[i];
            for (int row = 0; row < ROWS; row++)
                if (!obeys(node->facts, element(values, node, row)))
                    fail_test("%%%u is %g in %s", node->id, element(values, node, row),
                              listing(arena, graph));
        }
    }
}

/* Whether the written nodes up to `last` are so moderate, in this row, that rounding is harmless.
 * NaN counts as moderate: a guard must keep a NaN from turning into a number, and the reverse. */
static bool is_moderate(const Graph *graph, const Tensor *values, const Node *last, int row) {
    for (size_t i = 0; i <= last->id; i++) {
        double size = fabs(element(values, graph->root->nodes.items[i], row));
        if (graph->root->nodes.items[i]->op != OP_CONST && (size > 1e4 || size < 1e-4) &&
            node_is_float(graph->root->nodes.items[i]))
            return false;
    }
    return true;
}

static int compare_sides(Arena *arena, const Graph *graph, const Tensor *values, const Node *node) {
    int compared = 0;
    for (int row = 0; row < ROWS; row++) {
        if (element(values, node->operands[2], row) == 0 || !is_moderate(graph, values, node, row))
            continue;
        double written = element(values, node, row);
        double canonical = element(values, node->operands[1], row);
        compared++;
        if (!(isnan(written) && isnan(canonical)) &&
            !(fabs(written - canonical) <= 1e-7 * (1 + fabs(written))))
            fail_test("%%%u is %g or %g in %s", node->id, written, canonical,
                      listing(arena, graph));
    }
    return compared;
}

TEST(canonical_sides_keep_values_and_are_final) {
    static const double choices[] = {0.31, 0.77, 1.3, 2, 2.9, 3, -0.43, -1.7, -2};
    Pipeline pipeline = {.arena = arena};
    int compared = 0;
    for (uint64_t number = 0; number < PROGRAMS; number++) {
        uint64_t seed = number;
        const Graph *written = random_program(arena, &seed, SUFFICE_F64, false);
        const Graph *graph = pipeline_run(&pipeline, written, STAGE_CANONICAL, STAGE_CANONICAL);
        assert_ptr_equal(pipeline_run_list(&pipeline, graph, "pow,log,mul,add"), graph);
        const Tensor *values = evaluate_nodes(
            arena, graph, random_inputs(arena, &seed, SUFFICE_F64, choices, COUNT_OF(choices)));
        for (size_t i = 0; i < graph->root->nodes.count; i++)
            if (graph->root->nodes.items[i]->op == OP_EITHER)
                compared += compare_sides(arena, graph, values, graph->root->nodes.items[i]);
    }
    assert_true(compared > 20 * PROGRAMS);
}

TEST(a_long_program_grows_by_a_bounded_amount) {
    Graph *graph = graph_create(arena);
    const Node *x = build_input(graph, "x", scalar_type(SUFFICE_F64), 0), *value = x;
    while (graph->node_count < 100000)
        value = FORMULA(graph, "v, x: log(v * x) * (v + x) + sqrt(v / x)", value, x);
    graph_add_output(graph, OUTPUT_RESULT, NULL, value);
    graph_finish(graph);
    const Graph *result =
        pipeline_run(&(Pipeline){.arena = arena}, graph, STAGE_CANONICAL, STAGE_CANONICAL);
    assert_in_range(result->node_count, graph->node_count + 1, 3 * graph->node_count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_hold_for_special_values),
        cmocka_unit_test(canonical_sides_keep_values_and_are_final),
        cmocka_unit_test(a_long_program_grows_by_a_bounded_amount),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
