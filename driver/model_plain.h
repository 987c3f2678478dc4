/* A model as three graphs over state variables of fixed shapes, for code that runs with no library
 * behind it. The arena passed owns them. */
#ifndef DRIVER_MODEL_PLAIN_H
#define DRIVER_MODEL_PLAIN_H

#include "ir/graph.h"
#include "suffice/model.h"

/* Each graph's first inputs are the state variables, in order. */
typedef struct {
    const Graph *update;   /* the state and the rows give the next state */
    const Graph *merge;    /* the state and another, named "other.NAME", give the next state */
    const Graph *evaluate; /* the state and the parameters give the results */
    const suffice_argument *state; /* the names, and the values for no rows */
    size_t state_count;
} PlainModel;

/* Fails unless the function reduces, with no groups or lags, over one set of rows. */
PlainModel model_plain(Arena *arena, suffice_function *function, const suffice_request *types,
                       const char *const *data_names, size_t count);

#endif
