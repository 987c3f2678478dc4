/* Visiting and copying the nodes that one node depends on, without recursion. None of them may own
 * a region. The arena passed owns the working memory. */
#ifndef PASSES_SEPARATE_COPY_H
#define PASSES_SEPARATE_COPY_H

#include "ir/build.h"

/* Whether a walk goes from `user` to one of its operands. */
typedef bool Follow(void *state, const Node *user, size_t operand);

/* `root` and what it reaches, operands first. A NULL `follow` goes everywhere. */
Nodes cone_of(Arena *arena, const Node *root, Follow *follow, void *state);

/* The same along the written sides alone, and not into branches or loops. */
Nodes written_cone(Arena *arena, const Node *root);

static inline bool is_scalar_arithmetic(const Node *node) {
    return op_family(node->op) == FAMILY_ELEMENTWISE || op_family(node->op) == FAMILY_ANNOTATION;
}
/* The arithmetic that gives a scalar, and the nodes that it starts from. */
Nodes arithmetic_behind(Arena *arena, const Node *scalar);

typedef struct Copy Copy;

struct Copy {
    Graph *to;
    Map done;
    /* What stands for a node, or NULL to have it copied. */
    const Node *(*replace)(Copy *copy, const Node *node);
    /* What stands for an extent. */
    const Node *(*resize)(Copy *copy, const Node *extent);
    void *state;
    bool keeps_forms; /* otherwise, only the written side of an `either` is copied */
};

/* A copy that replaces nothing. */
Copy copy_start(Arena *arena, Graph *to);
/* Assumptions are left out, since a copy may run where they do not hold. */
const Node *copy_node(Copy *copy, const Node *root);
const Shape *copy_shape(Copy *copy, const Shape *shape);

/* Small changes of shape. */
const Shape *shape_joined(Graph *graph, const Shape *front, const Shape *back, int back_start);
const Shape *shape_appended(Graph *graph, const Shape *shape, const Node *extent);
const Node *move_axis(Graph *graph, const Node *x, int from, int to);
/* `x` in the leading axes of `shape`. */
const Node *spread(Graph *graph, const Node *x, const Shape *shape);
/* Joins every axis but the first into one. */
const Node *as_columns(Graph *graph, const Node *x, int64_t width);
/* Reduces every axis but the first. */
const Node *reduce_inner(Graph *graph, Op reduction, const Node *x);

#endif
