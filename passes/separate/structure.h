/* How a node is built from its operands. Separation follows the data through a graph by these
 * rules, and a conditional follows its variable by the same ones. */
#ifndef PASSES_SEPARATE_STRUCTURE_H
#define PASSES_SEPARATE_STRUCTURE_H

#include "ir/graph.h"

typedef enum {
    LINEAR_NOT,
    LINEAR_SUMMAND, /* the node is a linear function of the operand, plus one of the others */
    LINEAR_FACTOR,  /* it is a linear function of the operand, which the others choose or scale */
} Linearity;

Linearity linearity_in(const Node *node, size_t operand);

/* The axis of the node whose element i reads only element i along this axis of an operand, or -1.
 */
int carried_axis(const Node *node, size_t operand, int axis);

/* The base, if the node is a constant power of a float, however it is spelt; or NULL. */
const Node *power_base(const Node *node, double *exponent);

bool is_never_finite(const Node *node);
/* For a `where` that gives only NaN or infinities on one side, the operand on the other; else 0. */
size_t supported_operand(const Node *node);

#endif
