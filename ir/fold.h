/* Exact simplifications, made as nodes are. Each gives a constant, an operand, or a node with fewer
 * ops beneath it or its constant further out, so folding ends. None changes a float's bits. */
#ifndef IR_FOLD_H
#define IR_FOLD_H

#include "ir/graph.h"

/* A simpler node with the value of a typed prototype, or NULL. */
const Node *fold(Graph *graph, const Node *prototype);

#endif
