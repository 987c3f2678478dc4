/* Random tensor programs over i64, whose results are exact in any order of evaluation, and inputs
 * for them. The arena passed owns both. */
#ifndef TESTS_RANDOM_GRAPH_H
#define TESTS_RANDOM_GRAPH_H

#include "ir/graph.h"

typedef struct {
    const Graph *graph;
    const Tensor *inputs;
} RandomProgram;

/* It runs without error. */
RandomProgram random_program(Arena *arena, uint64_t seed);

#endif
