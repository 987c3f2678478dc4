#include "driver/debug/profile.h"

#include <math.h>
#include <string.h>

#include "codegen/codegen.h"
#include "driver/debug/report.h"
#include "ir/dump.h"
#include "support/clock.h"

enum { FEWEST_RUNS = 2, MOST_RUNS = 50 };
#define ENOUGH_SECONDS 0.2

/* In the order of a dump, so an owner comes before what it holds. */
static Nodes timed_nodes(Arena *arena, const Graph *graph) {
    Nodes all = dump_order(arena, graph), timed = {0};
    for (size_t i = 0; i < all.count; i++)
        if (node_is_timed(all.items[i]))
            PUSH(arena, &timed, all.items[i]);
    return timed;
}

/* The integers of the outermost region that follow from the inputs' shapes and scalars. */
typedef struct {
    bool *is_known;
    Scalar *values;
} Integers;

static void learn(Integers *integers, const Node *node, Scalar value) {
    integers->is_known[node->id] = true;
    integers->values[node->id] = value;
}

static Integers work_out_integers(Arena *arena, const Graph *graph, const Tensor *inputs) {
    Integers integers = {NEW_ARRAY(arena, bool, graph->node_count),
                         NEW_ARRAY(arena, Scalar, graph->node_count)};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        if (node_is_scalar(input))
            learn(&integers, input, scalar_load(inputs[i].data, inputs[i].dtype));
        for (int axis = 0; axis < node_rank(input); axis++)
            learn(&integers, node_extent(input, axis), (Scalar){.integer = inputs[i].shape[axis]});
    }
    for (size_t i = 0; i < graph->root->nodes.count; i++) {
        const Node *node = graph->root->nodes.items[i];
        bool is_computable = op_info(node->op)->signature != NO_SIGNATURE;
        Scalar operands[MAX_ARITY] = {0};
        for (size_t k = 0; is_computable && k < node->operand_count; k++) {
            is_computable = integers.is_known[node->operands[k]->id];
            operands[k] = integers.values[node->operands[k]->id];
        }
        if (node->op == OP_CONST)
            learn(&integers, node, node->scalar);
        else if (is_computable)
            learn(&integers, node,
                  op_evaluate(node->op, node->operands[node->operand_count - 1]->type.dtype,
                              operands));
    }
    return integers;
}

static double integer_or_nan(const Integers *integers, const Node *node) {
    return integers->is_known[node->id] ? (double)integers->values[node->id].integer : NAN;
}

/* The size of the outer buffers that a node reads or writes, each counted once. */
static double bytes_touched(const Integers *integers, const Node *node, int depth,
                            bool *is_counted) {
    double bytes = 0;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Node *buffer = node->operands[i];
        if (!buffer->type.shape || !node_is_buffer(buffer) || buffer->region->depth > depth ||
            is_counted[buffer->id])
            continue;
        is_counted[buffer->id] = true;
        double size = (double)suffice_dtype_size(buffer->type.dtype);
        for (int axis = 0; axis < node_rank(buffer); axis++)
            size *= integer_or_nan(integers, node_extent(buffer, axis));
        bytes += size;
    }
    for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++)
        for (size_t i = 0; i < node->regions[r]->nodes.count; i++)
            bytes += bytes_touched(integers, node->regions[r]->nodes.items[i], depth, is_counted);
    return bytes;
}

/* Returns the seconds of the fastest run, and its nodes' in `best`. */
static double time_runs(Arena *arena, const Graph *graph, const Tensor *inputs,
                        const suffice_run_options *options, NodeTime *best) {
    const Code *code = code_load_profiled(arena, graph);
    double fastest = INFINITY, end = clock_seconds() + ENOUGH_SECONDS;
    for (int run = 0; run < FEWEST_RUNS || (run < MOST_RUNS && clock_seconds() < end); run++) {
        Arena *scratch = arena_create(arena);
        NodeTime *times = NEW_ARRAY(scratch, NodeTime, graph->node_count);
        Tensor *outputs = NEW_ARRAY(scratch, Tensor, graph->outputs.count);
        double start = clock_seconds();
        code_run_profiled(scratch, code, inputs, options, outputs, times);
        double whole = clock_seconds() - start;
        if (whole < fastest)
            memcpy(best, times, graph->node_count * sizeof(NodeTime));
        fastest = fmin(fastest, whole);
        arena_destroy(scratch);
    }
    return fastest;
}

Profile profile_measure(Arena *arena, const History *history, const Tensor *inputs,
                        const suffice_run_options *options) {
    if (history->steps.count == 1)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "a fused dump runs on the evaluator, and so cannot be profiled");
    const Graph *graph = history->steps.items[history->steps.count - 1].graph;
    NodeTime *times = NEW_ARRAY(arena, NodeTime, graph->node_count);
    Profile profile = {.seconds = time_runs(arena, graph, inputs, options, times)};
    Integers integers = work_out_integers(arena, graph, inputs);
    bool *is_counted = NEW_ARRAY(arena, bool, graph->node_count);
    Nodes timed = timed_nodes(arena, graph);
    for (size_t i = 0; i < timed.count; i++) {
        const Node *node = timed.items[i];
        double seconds = times[node->id].seconds, runs = (double)times[node->id].runs;
        memset(is_counted, false, graph->node_count);
        const Node *count =
            node->op == OP_GEMM ? node_extent(node->operands[0], 0) : node->operands[0];
        bool is_counted_loop = node->op != OP_IF && node->op != OP_WHILE;
        PUSH(arena, &profile.kernels,
             (KernelTime){node, seconds, seconds / profile.seconds,
                          is_counted_loop ? runs * integer_or_nan(&integers, count) : NAN,
                          runs * bytes_touched(&integers, node, node->region->depth, is_counted)});
    }
    return profile;
}

/* Three digits, and the prefix that suits them. `value` is in the unit of the first prefix. */
static const char *scaled(Arena *arena, double value, const char *const *prefixes,
                          const char *unit) {
    for (; value >= 999.5 && prefixes[1]; prefixes++)
        value /= 1000;
    return arena_printf(arena, "%.*f %s%s", (value < 9.995) + (value < 99.95), value, *prefixes,
                        unit);
}

const char *duration_name(Arena *arena, double seconds) {
    return scaled(arena, 1e9 * seconds, (const char *[]){"n", "u", "m", "", NULL}, "s");
}

const char *rate_name(Arena *arena, double amount, double seconds, const char *unit) {
    if (!(amount > 0 && seconds > 0))
        return "-";
    return scaled(arena, amount / seconds, (const char *[]){"", "k", "M", "G", "T", NULL}, unit);
}

/* Later passes keep the order and the positions of these nodes, and may add others between. */
const KernelTime **profile_match(Arena *arena, const Profile *profile, const Graph *graph) {
    const KernelTime **times = NEW_ARRAY(arena, const KernelTime *, graph->node_count);
    size_t next = 0;
    Nodes nodes = timed_nodes(arena, graph);
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        for (size_t k = next; !times[node->id] && k < profile->kernels.count; k++) {
            const Node *timed = profile->kernels.items[k].node;
            if (timed->op == node->op && timed->position.line == node->position.line &&
                timed->position.column == node->position.column) {
                times[node->id] = &profile->kernels.items[k];
                next = k + 1;
            }
        }
    }
    return times;
}

const Step *profile_step(const History *history) {
    return history_step_named(history, "expand") - 1;
}

static void write_table(Inquiry *inquiry) {
    Arena *arena = inquiry->arena;
    Text *text = &inquiry->text;
    Profile profile = profile_measure(arena, &inquiry->history, inquiry->inputs, &inquiry->options);
    const Graph *graph = profile_step(&inquiry->history)->graph;
    const KernelTime **times = profile_match(arena, &profile, graph);
    const uint32_t *numbers = dump_numbers(arena, graph);
    text_printf(text, "%-14s %9s %6s %14s %11s  %s\n", "kernel", "time", "share", "rows", "bytes",
                "source");
    Nodes timed = timed_nodes(arena, graph);
    for (size_t i = 0; i < timed.count; i++) {
        const Node *node = timed.items[i];
        const KernelTime *kernel = times[node->id];
        if (!kernel)
            continue;
        text_printf(text, "%-14s %9s %5.0f%% %14s %11s  ",
                    arena_printf(arena, "%s%%%u %s", node->region->parent ? "  " : "",
                                 numbers[node->id], op_name(node->op)),
                    duration_name(arena, kernel->seconds), 100 * kernel->share,
                    rate_name(arena, kernel->rows, kernel->seconds, " rows/s"),
                    rate_name(arena, kernel->bytes, kernel->seconds, "B/s"));
        if (kernel->node->position.source)
            dump_write_position(text, kernel->node->position);
        text_printf(text, "\n");
    }
    text_printf(text, "%-14s %9s %5d%%\n", "whole call", duration_name(arena, profile.seconds),
                100);
}

suffice_error *suffice_profile(suffice_function *function, const suffice_request *request,
                               suffice_report **report) {
    return inquiry_run(function, request, "all", write_table, report);
}
