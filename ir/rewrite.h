/* Rebuilding one graph as another, node by node and in order. It recurses only on regions. */
#ifndef IR_REWRITE_H
#define IR_REWRITE_H

#include "ir/graph.h"

typedef struct Rewrite Rewrite;

/* Gives the node of `to` that replaces `old`; rewrite_copy leaves it as it is. By then the
 * operands of `old` are mapped, and the position is its own. NULL drops a node that is unused. */
typedef const Node *(*RewriteRule)(Rewrite *rewrite, const Node *old);

struct Rewrite {
    const Graph *from;
    Graph *to;
    RewriteRule rule;
    void *state;
    const Node **map; /* by the old node's id */
};

/* The whole job: a new, finished graph in `arena`, with the outputs mapped. */
Graph *graph_rewrite(Arena *arena, const Graph *from, RewriteRule rule, void *state);

/* Its parts, for passes that steer. The map lives in `scratch`. */
Rewrite rewrite_start(Arena *scratch, const Graph *from, Graph *to, RewriteRule rule, void *state);
/* Rewrites a region's nodes into the current region of `to`. Given `arguments`, they stand for the
 * region's parameters, which inlines it; that may be done many times. */
void rewrite_nodes(Rewrite *rewrite, const Region *old, const Node *const *arguments);
/* Rewrites a region as a new one, closed and ready for an owner. */
Region *rewrite_region(Rewrite *rewrite, const Region *old);
void rewrite_outputs(Rewrite *rewrite);

/* `old` on its mapped operands, with its regions rewritten by the rule. */
const Node *rewrite_copy(Rewrite *rewrite, const Node *old);
Type rewrite_type(const Rewrite *rewrite, Type old);
/* The mapped nodes, in an array that `to` owns. */
const Node **rewrite_all(const Rewrite *rewrite, const Node *const *old, size_t count);

static inline const Node *rewritten(const Rewrite *rewrite, const Node *old) {
    return rewrite->map[old->id];
}
static inline const Node *rewritten_operand(const Rewrite *rewrite, const Node *old, size_t index) {
    return rewritten(rewrite, old->operands[index]);
}

#endif
