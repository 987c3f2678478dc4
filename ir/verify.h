/* Whether a finished graph is well formed, and what it holds. graph_add has checked each node's
 * type; this checks what only the whole shows. */
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/graph.h"

typedef struct {
    const char *message; /* NULL when all is well */
    const Node *node;    /* NULL for a fault in the outputs */
} Fault;

/* The first fault in order, visibility, sizes, outputs or the use of buffers. */
Fault graph_fault(Arena *arena, const Graph *graph);

/* Kinds of node. Each but the last is allowed only at some stages. */
typedef enum {
    HOLDS_CALLS = 1 << 0,
    HOLDS_EITHER = 1 << 1,
    HOLDS_ARRAY_OPS = 1 << 2, /* what fusion replaces */
    HOLDS_KERNEL_OPS = 1 << 3,
    HOLDS_PRINTS = 1 << 4,
} Holdings;

/* The first node of any of these kinds, or NULL. */
const Node *graph_find(const Graph *graph, unsigned holdings);

static inline bool graph_is_fused(const Graph *graph) {
    return graph_find(graph, HOLDS_KERNEL_OPS) != NULL;
}

/* Whether two finished graphs have the same nodes in the same order, wherever they came from. */
bool graph_equal(Arena *arena, const Graph *a, const Graph *b);

/* The position of the input, or of the output of that kind, that has the name; or -1. */
int graph_input_named(const Graph *graph, const char *name);
int graph_output_named(const Graph *graph, OutputKind kind, const char *name);

#endif
