/* Separation: from one graph over rows and parameters to the programs that summarise the rows and
 * the one that evaluates the function from their summary. The arena passed owns them all.
 *
 * The rows of a sum fall into cells: one for each combination of its keys (the data that index a
 * parameter or choose a branch), and further ones for rows that are not finite or fail a guard.
 * Each statistic is a tensor whose first axis runs over the cells. */
#ifndef PASSES_SEPARATE_SEPARATE_H
#define PASSES_SEPARATE_SEPARATE_H

#include "ir/graph.h"

typedef enum { BOUND_NOT, BOUND_ROWS, BOUND_CONSTANT } BindingKind;

/* What one of a graph's inputs is. */
typedef struct {
    BindingKind kind;
    const Tensor *value; /* NULL when only the type is known */
} Binding;

/* Marks as constants those bindings of rows whose first axis the graph does not sum over. Gives
 * the graph to separate, in which the columns of one table have one size. */
const Graph *separate_find_rows(Arena *arena, const Graph *graph, Binding *bindings);

/* The graph with the values of its constants in place of their inputs. */
const Graph *separate_fix_constants(Arena *arena, const Graph *graph, const Binding *bindings);

/* "Rows" below stands for the row inputs of the part's size, in order. */
typedef enum {
    /* rows -> each key as i64[n], then each row's class, which is 0 for an ordinary row */
    PROGRAM_KEYS,
    /* rows -> the statistics, as one cell */
    PROGRAM_ACCUMULATE,
    /* rows, each row's cell, a vector as long as there are cells -> the statistics */
    PROGRAM_ACCUMULATE_CELLS,
    /* two sets of statistics of the same cells -> their union's */
    PROGRAM_MERGE,
    /* statistics, each cell's group, a vector as long as there are groups -> values for people */
    PROGRAM_REPORT,
    /* rows -> the columns that leftover terms read */
    PROGRAM_RESIDUAL,
    PROGRAM_COUNT,
} PartProgram;

const char *part_program_name(PartProgram program);

/* Some of a cell's statistics: the sums of a weight, or of 1, times each product of up to `degree`
 * columns. Numbers that are not counts are places among a program's outputs, or -1 for none. */
typedef struct {
    int degree;
    int first, count;         /* the arrays of columns, in `rest` */
    bool has_weight;          /* as the array after those */
    int moments, pivot, unit; /* in `accumulate` */
} Scan;

/* A second way to the outputs of PROGRAM_ACCUMULATE, which leaves the driver to do the scans. */
typedef struct {
    /* rows -> the arrays that are scanned, then the other statistics but the count, by their names
     */
    const Graph *rest;
    LIST(Scan) scans;
    LIST(int) lows, highs; /* for each of those arrays, where its range goes */
} Scanning;

/* All that is summed over one extent: a named size, less a lag. */
typedef struct {
    const char *size;
    int64_t lag;
    const Graph *programs[PROGRAM_COUNT]; /* NULL where there is nothing to compute */
    const char *grouping;                 /* its keys, in words */
    Scanning scanning;                    /* `rest` is NULL if there is none, as in a saved file */
} Part;

typedef struct {
    const char *expression, *reason;
    Position position;
} Leftover;

typedef struct {
    /* The row inputs, and no code. */
    const Graph *rows;
    /* Takes the parameters; the outputs of the parts' programs, under their names; and the inputs
     * named below, if it needs them. */
    const Graph *evaluate;
    LIST(Part) parts;
    LIST(Leftover) leftovers;
    int64_t edge; /* how many rows at each end the lags, and indices like x[0], reach */
    bool spans_rows;
    /* It may rely on what valid rows need not meet: that x is small enough to take exp(x + a) as
     * exp(x) * exp(a), or that the k of log(k*a + (1 - k)*b) is 0 or 1. */
    bool presumes;
} Separation;

/* A bool. When false, evaluation fails wherever plain arithmetic on the statistics will not do. */
#define CAREFUL_INPUT "stats.careful"
/* With which it fails, as it also does when care is not enough. */
#define CANNOT_MESSAGE                                                                             \
    "the statistics cannot give this sum accurately at these parameters: a step that separated "   \
    "it overflows, cancels or is not defined for some rows. Evaluate it from the rows instead"
/* Before a size's name: its value. Before a row input's: all of it, its start and its end. */
#define SIZE_PREFIX "stats.size."
#define ALL_PREFIX "stats.all."
#define HEAD_PREFIX "stats.head."
#define TAIL_PREFIX "stats.tail."
/* For the part of that number: how often each kept row occurs, and the size of its cells. */
#define REPEATS_FORMAT "stats.part%zu.repeats"
#define CELLS_FORMAT "stats_cells%zu"
#define CLASS_OUTPUT "stats.class"
/* In the name of a bool statistic that ordinary rows make true. */
#define VALID_MARK ".valid"
/* In the name of a report's output, between the statistic and its coefficient. */
#define COEFFICIENT_MARK " # "

/* `graph` has been through the canonical stage. There is a binding for each of its inputs. */
Separation separate(Arena *arena, const Graph *graph, const Binding *bindings, bool may_presume);

/* Whether a named size counts cells or the columns of a statistic. */
bool is_size_of_statistics(const Node *size);
/* Whether one of evaluate's inputs is not a parameter. */
bool is_held_input(const Node *input);
/* For each node by id, whether another node or an output reads it. */
bool *graph_uses(Arena *arena, const Graph *graph);

#endif
