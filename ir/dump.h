/* Graphs as text. A dump is deterministic and lossless: reading one and writing it gives it back.
 * docs/dumps.md describes the format. */
#ifndef IR_DUMP_H
#define IR_DUMP_H

#include "ir/graph.h"
#include "support/text.h"

typedef struct {
    bool types;
    bool positions;
    const uint32_t *numbers; /* by node id, in place of the usual 0, 1, 2 ... */
} DumpStyle;

void dump_write(Text *text, const Graph *graph, DumpStyle style);
/* A finished and verified graph, whose positions point into `source`. */
Graph *dump_read(Arena *arena, const Source *source);

/* Parses a type such as "f64[n,8]", making its sizes in `graph`. */
Type type_read(Graph *graph, const char *text);

/* The parts of dump_write, for tools that show dumps. */

typedef struct {
    const Node *node; /* NULL for a line that ends a region or the graph */
    const char *text; /* indented, with no line break */
} DumpLine;

typedef LIST(DumpLine) DumpLines;

DumpLines dump_lines(Arena *arena, const Graph *graph, DumpStyle style);
/* The nodes that get lines, in order: all but the constants and sizes that are only extents. */
Nodes dump_order(Arena *arena, const Graph *graph);
/* The usual numbers, by node id. */
uint32_t *dump_numbers(Arena *arena, const Graph *graph);
/* What follows "%n = ". */
void dump_write_operation(Text *text, const Node *node, const uint32_t *numbers);
void dump_write_type(Text *text, Type type, const uint32_t *numbers);

/* For a place inside the library, the user's call that led there. */
Position position_in_program(Position position);
/* That place as "PATH:LINE:COLUMN", on one line. It must have a source. */
void dump_write_position(Text *text, Position position);

#endif
