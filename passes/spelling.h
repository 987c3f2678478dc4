/* Values as a user would write them, for messages. The arena owns the text. */
#ifndef PASSES_SPELLING_H
#define PASSES_SPELLING_H

#include "ir/graph.h"

/* A Python expression in the inputs, such as "np.exp(x) + 1.0". A part that is long, or has no
 * plain spelling, is named by its place: "<the take at 3:8>". */
const char *node_spelling(Arena *arena, const Node *node);

#endif
