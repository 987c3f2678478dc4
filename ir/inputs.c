#include "ir/inputs.h"

#include <inttypes.h>

#include "ir/types.h"
#include "support/text.h"

bool input_layout_fits(const Node *input, const Tensor *tensor) {
    if (tensor->rank == 0 || (input->number & INPUT_STRIDED))
        return true;
    return input->number & INPUT_COLUMN_MAJOR ? tensor_is_column_major(tensor)
                                              : tensor_is_row_major(tensor);
}

InputAxis first_axis_with_extent(const Graph *graph, InputAxis from) {
    const Node *extent = node_extent(graph->inputs.items[from.input], from.axis);
    for (size_t i = 0; i <= from.input; i++)
        for (int axis = 0; axis < node_rank(graph->inputs.items[i]); axis++)
            if (node_extent(graph->inputs.items[i], axis) == extent)
                return (InputAxis){i, axis};
    return from;
}

/* The first axis of an input whose extent is wrong, or -1. */
static int wrong_axis(const Graph *graph, const Tensor *inputs, size_t index) {
    for (int axis = 0; axis < inputs[index].rank; axis++) {
        const Node *extent = node_extent(graph->inputs.items[index], axis);
        int64_t wanted = extent->scalar.integer;
        if (extent->op == OP_SIZE) {
            InputAxis first = first_axis_with_extent(graph, (InputAxis){index, axis});
            wanted = inputs[first.input].shape[first.axis];
        }
        if (inputs[index].shape[axis] != wanted)
            return axis;
    }
    return -1;
}

static bool kind_fits(const Node *input, const Tensor *tensor) {
    return tensor->dtype == input->type.dtype && tensor->rank == node_rank(input);
}

bool inputs_fit(const Graph *graph, const Tensor *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.items[i];
        if (!kind_fits(input, &inputs[i]))
            return false;
        if (inputs[i].rank > 0 &&
            (wrong_axis(graph, inputs, i) >= 0 || !input_layout_fits(input, &inputs[i])))
            return false;
    }
    return true;
}

static void require_input(Arena *arena, const Graph *graph, const Tensor *inputs, size_t index) {
    const Node *input = graph->inputs.items[index];
    const Tensor *tensor = &inputs[index];
    int axis = kind_fits(input, tensor) ? wrong_axis(graph, inputs, index) : -1;
    if (axis >= 0 && node_extent(input, axis)->op == OP_SIZE) {
        InputAxis first = first_axis_with_extent(graph, (InputAxis){index, axis});
        fail(SUFFICE_ERROR_VALUE, input->position,
             "sizes disagree: '%s' has %" PRId64 " along axis %d, but '%s' has %" PRId64
             " along axis %d",
             input->text, tensor->shape[axis], axis, graph->inputs.items[first.input]->text,
             inputs[first.input].shape[first.axis], first.axis);
    }
    if (axis >= 0 || !kind_fits(input, tensor))
        fail(axis >= 0 ? SUFFICE_ERROR_VALUE : SUFFICE_ERROR_TYPE, input->position,
             "'%s' must be %s, but is %s", input->text, type_name(arena, input->type),
             tensor_type_name(arena, tensor));
    if (!input_layout_fits(input, tensor))
        fail(SUFFICE_ERROR_VALUE, input->position, "'%s' must be %s-major", input->text,
             input->number & INPUT_COLUMN_MAJOR ? "column" : "row");
}

void inputs_require(Arena *arena, const Graph *graph, const Tensor *inputs) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        require_input(arena, graph, inputs, i);
}

const char *tensor_type_name(Arena *arena, const Tensor *tensor) {
    Text text = {.arena = arena};
    text_printf(&text, "%s", suffice_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        text_printf(&text, "%c%" PRId64 "%s", axis ? ',' : '[', tensor->shape[axis],
                    axis == tensor->rank - 1 ? "]" : "");
    return text_string(&text);
}
