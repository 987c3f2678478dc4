/* Calls, for people to look at. The frontend inlines as it lowers, and leaves in each position the
 * calls that led there. */
#ifndef DRIVER_DEBUG_CALLS_H
#define DRIVER_DEBUG_CALLS_H

#include "frontend/frontend.h"

/* An equivalent graph, with the nodes of each call that the user's source makes in a call region;
 * or the same graph, if there are none. The assignments are changed to name its nodes. */
const Graph *graph_with_calls(Arena *arena, const Graph *graph, Assignments assignments);

#endif
