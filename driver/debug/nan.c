/* suffice_find_nan: words for the birth of a NaN or an infinity. */
#include <inttypes.h>
#include <math.h>

#include "driver/debug/report.h"
#include "ir/dump.h"
#include "ir/evaluate.h"
#include "ir/failures.h"
#include "ir/verify.h"

static void write_cause(Text *text, const Birth *birth) {
    const Node *node = birth->node;
    bool is_elementwise = op_family(node->op) == FAMILY_ELEMENTWISE;
    if (node->op == OP_INPUT) {
        text_printf(text, "the input %s holds ", node->text);
    } else if (birth->operand_count == 0) {
        text_printf(text, "the program has the constant ");
    } else {
        text_printf(text, is_elementwise ? "%s(" : "%s, at the step (", op_name(node->op));
        for (size_t i = 0; i < birth->operand_count; i++) {
            text_printf(text, "%s", i ? ", " : "");
            text_append_scalar(text, birth->operands[i],
                               is_elementwise ? node->operands[i]->type.dtype : node->type.dtype);
        }
        text_printf(text, is_elementwise ? ") gives " : "), gives ");
    }
    text_append_scalar(text, birth->value, node->type.dtype);
}

static void write_element(Text *text, const Birth *birth) {
    if (birth->rank > 0)
        text_printf(text, " at row %" PRId64, birth->index[0]);
    for (int axis = 0; birth->rank > 1 && axis < birth->rank; axis++)
        text_printf(text, "%s%" PRId64 "%s", axis ? ", " : ", element [", birth->index[axis],
                    axis == birth->rank - 1 ? "]" : "");
    if (birth->source.input && birth->rank > 0 && birth->source.row != birth->index[0])
        text_printf(text, " (row %" PRId64 " of %s)", birth->source.row, birth->source.input->text);
    if (birth->iteration >= 0)
        text_printf(text, " in iteration %" PRId64, birth->iteration);
}

/* With the place, the source line and the callers, as an error has them. */
static void write_birth(Inquiry *inquiry, const Birth *birth) {
    Text message = {.arena = inquiry->arena};
    write_cause(&message, birth);
    write_element(&message, birth);
    Position position = birth->node->op == OP_CONST ? NOWHERE : birth->node->position;
    Guard guard;
    if (!GUARD_FAILED(&guard))
        fail(SUFFICE_ERROR_VALUE, position_in_program(position), "%s", text_string(&message));
    arena_defer(inquiry->arena, error_release, guard.error);
    text_printf(&inquiry->text, "%s\n", guard.error->report);
}

/* The graph after `gradient` is the last that still follows the source, and it has the rewrites
 * that can make a result finite. */
static void find_nan(Inquiry *inquiry) {
    const History *history = &inquiry->history;
    const Graph *graph = history->steps.items[history->steps.count - 1].graph;
    Birth births[MAX_BIRTHS];
    size_t output;
    size_t count = graph_trace_nonfinite(inquiry->arena, graph, inquiry->inputs, &inquiry->options,
                                         &output, births);
    if (count == 0) {
        text_printf(&inquiry->text, "Every result is finite.\n");
        return;
    }
    text_printf(&inquiry->text, "The first %s in %s starts here:\n",
                isnan(births[0].value.real) ? "NaN" : "infinity",
                output_title(inquiry->arena, graph, output));
    for (size_t i = 0; i < count; i++) {
        text_printf(&inquiry->text, "%s", i ? "That infinity starts here:\n" : "");
        write_birth(inquiry, &births[i]);
    }
    inquiry->report.culprit = op_name(births[0].node->op);
    inquiry->report.line =
        births[0].node->op == OP_CONST ? 0 : position_in_program(births[0].node->position).line;
    inquiry->report.row = births[0].rank > 0 ? births[0].index[0] : births[0].iteration;
}

suffice_error *suffice_find_nan(suffice_function *function, const suffice_request *request,
                                suffice_report **report) {
    bool is_fused = function && function->graph && graph_is_fused(function->graph);
    return inquiry_run(function, request, is_fused ? "lower" : "gradient", find_nan, report);
}
