/* What the driver's other parts need of a function, whether it came from source or from a graph. */
#ifndef DRIVER_FUNCTION_H
#define DRIVER_FUNCTION_H

#include "frontend/frontend.h"

/* On success the function takes over the arena, which must have no parent and own the module. */
suffice_function *function_from_module(Arena *arena, const Module *module);

/* Keeps the function, and so the sources that its graphs point to, for as long as `arena` lives. */
void function_retain(Arena *arena, suffice_function *function);

/* module_fingerprint, or a hash of the graph's dump. */
void function_fingerprint(Arena *arena, const suffice_function *function, uint64_t fingerprint[2]);

/* module_lower, for a graph too. It checks the arguments first, and supplies the state's present
 * values unless the request has some. */
Lowered function_lower(Arena *arena, suffice_function *function, const LowerRequest *request);

/* The tensors for a graph's inputs, from the arguments that `input_arguments` picks or else from
 * `state`. Fails if an input has neither, but leaves their types to inputs_fit. */
void function_bind_inputs(Arena *arena, const Graph *graph, const int *input_arguments,
                          const LowerRequest *request, Tensor *inputs);

/* The lowering for a request that may have gradients. The request is checked first. */
LowerRequest function_lower_request(Arena *arena, suffice_function *function,
                                    const suffice_request *request);
/* Those of the request's gradients that are not among the graph's outputs yet. */
const char *const *gradients_missing(Arena *arena, const Graph *graph,
                                     const suffice_request *request, size_t *count);

/* For the function's own parts. */
typedef struct State State;
typedef struct Specialisation Specialisation;

struct suffice_function {
    Arena *arena;
    _Atomic size_t references;
    const char *name;
    const Module *module;
    const Graph *graph; /* when there is no module */
    LIST(const char *) parameters;
    State *state; /* NULL when there are no variables */
    /* A list that only grows, at its head, so that calls need no lock; and its latest hit. */
    Specialisation *_Atomic specialisations, *_Atomic recent;
    struct Plan *_Atomic plans; /* likewise, of the models that were bound from it */
};

#endif
