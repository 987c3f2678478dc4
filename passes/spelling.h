/* Writes nodes as the Python that they came from, for people to read. The arena owns the text. */
#ifndef PASSES_SPELLING_H
#define PASSES_SPELLING_H

#include "ir/graph.h"
#include "support/text.h"

typedef enum { LOOSEST, COMPARES, ORS, ANDS, ADDS, MULTIPLIES, NEGATES, RAISES, TIGHTEST } Binds;

typedef struct {
    /* For pasting into the source: "np.exp(x) + 1". A part that is too long, or has no exact
     * spelling, is then named by its place, "<the slice at 3:8>", and otherwise is "...". */
    bool is_code;
    /* Either may be NULL, or give NULL: another node that this one stands for, and its own words.
     */
    const Node *(*meaning)(void *context, const Node *node);
    const char *(*name)(void *context, const Node *node);
    void *context;
} Spelling;

/* It is in brackets if it binds less tightly than is needed. */
const char *node_spelling(Arena *arena, const Node *node, const Spelling *spelling, Binds needed);
void spell_number(Text *text, double value);

#endif
