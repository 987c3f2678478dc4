/* What a loop remembers for its backward run: arrays with one row for each iteration.
 *
 * An array that the body only assigns into is not copied each time: the tape keeps the elements
 * that were overwritten, and the backward loop puts them back. What is read from carried arrays at
 * single indices is kept as well, inside branches and inner loops too, so often an array is not
 * needed at all. Everything that might serve is taped, and pruning then removes whatever the
 * backward loop did not read. */
#ifndef PASSES_GRADIENT_TAPE_H
#define PASSES_GRADIENT_TAPE_H

#include "passes/gradient/reverse.h"

typedef struct Tape {
    const Node *count;
    /* Nodes of the old body. A put stands for the elements that it overwrote. */
    Nodes kept;
    size_t first_read; /* from here on they are takes, which a replay need not repeat */
    bool *is_undone;   /* for each carried value */
    const Node *owner; /* carries the old loop's values, and then a column for each kept node */
} Tape;

/* Assigning along a later axis is a put between two transposes. */
static inline bool is_reversible(const Node *node) {
    return node->op == OP_PUT || node->op == OP_TRANSPOSE;
}

/* The arguments of the old body, given those of a `for`. */
static inline const Node *const *body_arguments(const Node *loop, const Nodes *parameters) {
    return parameters->items + (loop->op == OP_WHILE);
}

/* Opens the body of a `for` that starts with these values, and gives its parameters. */
Nodes open_body(Reverse *reverse, const Nodes *initial);

#endif
