/* The graphs behind a model, for tools that show them. */
#ifndef DRIVER_MODEL_PROGRAMS_H
#define DRIVER_MODEL_PROGRAMS_H

#include "ir/graph.h"
#include "suffice/model.h"

typedef struct {
    const char *name;
    const Graph *graph;
} NamedGraph;

/* Separates a graph from the canonical stage by its types alone. The programs are "accumulate",
 * "merge", "residual" and "evaluate", where there is work for them; with several extents to sum
 * over, all but the last have a number after their names. */
size_t model_separate_programs(Arena *arena, const Graph *canonical, const char *const *data_names,
                               size_t count, NamedGraph **programs);

/* The same programs, of a bound model. They live as long as both it and the arena. */
size_t model_programs(Arena *arena, const suffice_model *model, NamedGraph **programs);

/* Frees the separations that binding has left with a function. */
void function_free_plans(suffice_function *function);

#endif
