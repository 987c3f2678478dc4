/* Calls, for people to look at. The frontend inlines as it lowers, and leaves in each position the
 * calls that led there. */
#ifndef DRIVER_DEBUG_CALLS_H
#define DRIVER_DEBUG_CALLS_H

#include "ir/graph.h"

/* An equivalent graph, with the nodes of each call that the user's source makes in a call region.
 */
const Graph *graph_with_calls(Arena *arena, const Graph *graph);

#endif
