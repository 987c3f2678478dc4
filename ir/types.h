/* The type rule of each op. */
#ifndef IR_TYPES_H
#define IR_TYPES_H

#include "ir/graph.h"

/* Checks a prototype node's operands, attribute and regions, and gives its type. */
Type type_infer(Graph *graph, const Node *node);

/* The shape that so many indices, of one shape, take from an array. */
const Shape *indexed_shape(Graph *graph, const Shape *array, size_t index_count,
                           const Shape *indices);

/* As in dumps: "f64[n,8]". A computed extent is shown by its node's id. */
const char *type_name(Arena *arena, Type type);

/* How many operands a reduction reduces. */
static inline size_t reduction_arity(Op reduction) {
    return (size_t)op_info(reduction)->fewest_operands;
}

#endif
