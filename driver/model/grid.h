/* Every combination of a part's keys, where their ranges are known at compile time. The arena
 * passed owns it. */
#ifndef DRIVER_MODEL_GRID_H
#define DRIVER_MODEL_GRID_H

#include "passes/separate/separate.h"

typedef struct {
    int64_t low, count;
} KeyRange;

/* The last key is the class, 0 or 1, and changes most slowly. */
typedef struct {
    size_t key_count;
    int64_t cells;
    const KeyRange *ranges;
    const Tensor *keys; /* each one's value in every cell */
    const char *grouping;
} Grid;

/* Fails if a range is not known, or there are too many cells. */
Grid grid_of_part(Arena *arena, const Part *part, const Graph *evaluate);
/* Each row's cell, from the outputs of the part's keys program, which it checks. */
const Node *grid_cells(const Grid *grid, Graph *graph, const Node *const *keys);

#endif
