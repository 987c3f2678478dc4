/* What the driver's other parts need of a function, whether it came from source or from a graph. */
#ifndef DRIVER_FUNCTION_H
#define DRIVER_FUNCTION_H

#include "frontend/frontend.h"

/* A function that runs a copy of `graph`, with the usual cache and checks. Its parameters are the
 * graph's inputs. The sources behind the graph's positions must outlive it. */
suffice_function *function_from_graph(const Graph *graph, const char *name);

/* Keeps the function, and so the sources that its graphs point to, for as long as `arena` lives. */
void function_retain(Arena *arena, suffice_function *function);

/* NULL unless the function came from Python source. */
const Module *function_module(const suffice_function *function);
/* module_fingerprint, or a hash of the graph's dump. */
void function_fingerprint(Arena *arena, const suffice_function *function, uint64_t fingerprint[2]);

/* module_lower, for a graph too. It checks the arguments first, and supplies the state's present
 * values unless the request has some. */
Lowered function_lower(Arena *arena, suffice_function *function, const LowerRequest *request);

#endif
