/* Graphs as text. A dump is deterministic and lossless: reading one and writing it gives it back. */
#ifndef IR_DUMP_H
#define IR_DUMP_H

#include "ir/graph.h"
#include "support/text.h"

typedef struct {
    bool types;
} DumpStyle;

void dump_write(Text *text, const Graph *graph, DumpStyle style);
/* A finished and verified graph, whose positions point into `source`. */
Graph *dump_read(Arena *arena, const Source *source);

/* Parses a type such as "f64[n,8]", making its sizes in `graph`. */
Type type_read(Graph *graph, const char *text);

#endif
