/* Whether tensors suit a graph's inputs. */
#ifndef IR_INPUTS_H
#define IR_INPUTS_H

#include "ir/graph.h"

static inline bool input_is_state(const Node *input) { return (input->number & INPUT_STATE) != 0; }

/* Whether the tensor is laid out as the input says. */
bool input_layout_fits(const Node *input, const Tensor *tensor);

typedef struct {
    size_t input;
    int axis;
} InputAxis;

/* The first input and axis that have the extent that `from` has. */
InputAxis first_axis_with_extent(const Graph *graph, InputAxis from);

/* Dtypes, ranks, constant extents, shared sizes and layouts. */
bool inputs_fit(const Graph *graph, const Tensor *inputs);
/* The same, as an error that names the input and the cause. */
void inputs_require(Arena *arena, const Graph *graph, const Tensor *inputs);

/* As in dumps: "f64[62,8]". */
const char *tensor_type_name(Arena *arena, const Tensor *tensor);

#endif
