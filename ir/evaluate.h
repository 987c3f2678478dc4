/* The reference evaluator: slow, plain and bounds-checked. It runs a graph from any stage. */
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/graph.h"

/* A step is about one operation on one element. */
enum { STEPS_BETWEEN_POLLS = 1 << 18 };

/* `inputs` and `outputs` follow the graph's. Outputs come from tensor_allocate_output. */
void graph_evaluate(Arena *arena, const Graph *graph, const Tensor *inputs,
                    const suffice_run_options *options, Tensor *outputs);

/* Also gives, for each output, an f64 tensor of how far correct code may be from each element: zero
 * where the bits are promised, and infinite where no bound is known. Returns false if the bounds do
 * not hold, because rounding could change a branch or an index. */
bool graph_evaluate_bounds(Arena *arena, const Graph *graph, const Tensor *inputs,
                           const suffice_run_options *options, Tensor *outputs, Tensor *bounds);

/* What those bounds limit: zero between two NaNs, and infinite from a NaN to anything else. */
double scalar_distance(Scalar a, Scalar b, Dtype dtype);

/* The row of an input that an element was computed from: of the longest, if there are several. */
typedef struct {
    const Node *input; /* NULL if there is none */
    int64_t row;
} InputRow;

/* The moment at which a NaN or an infinity came into being. */
typedef struct {
    const Node *node;
    Scalar value;
    int rank;
    int64_t index[MAX_RANK]; /* of the element; for a reduction, of the term that it was adding */
    int64_t iteration;       /* of the innermost loop, or -1 */
    InputRow source;
    size_t operand_count;
    Scalar operands[MAX_ARITY]; /* for a reduction, the total so far and the term */
} Birth;

enum { MAX_BIRTHS = 2 };

/* Follows the first element of the outputs that is not finite back to its birth, ignoring values
 * that never reach it. A NaN made from an infinity is followed by that infinity's birth. Returns
 * how many births it found, and sets `*output` if any. */
size_t graph_trace_nonfinite(Arena *arena, const Graph *graph, const Tensor *inputs,
                             const suffice_run_options *options, size_t *output,
                             Birth births[MAX_BIRTHS]);

#endif
