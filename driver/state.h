/* A function's state variables. The arena passed at creation owns them. */
#ifndef DRIVER_STATE_H
#define DRIVER_STATE_H

#include "driver/function.h"

/* Both give NULL where there are no variables. Those of a graph start without values. */
State *state_of_module(Arena *arena, const Module *module);
State *state_of_graph(Arena *arena, const Graph *graph);

/* The variable's position, or -1. `state` may be NULL. */
int state_find(const State *state, const char *name);
/* A copy of the present values. */
const suffice_argument *state_snapshot(Arena *arena, State *state, size_t *count);

/* Holds the lock until the arena returned, a child of `parent`, is destroyed. */
Arena *state_lock(Arena *parent, State *state);
/* These need the lock. */
const suffice_argument *state_values(const State *state, size_t *count);
/* Takes over `home`, the arena that holds the value. It cannot fail. */
void state_replace(State *state, size_t index, Arena *home, const Tensor *value, bool is_weak);

#endif
