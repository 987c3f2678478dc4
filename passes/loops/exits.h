/* Takes the early return out of a loop over rows that checks each row's support. */
#ifndef PASSES_LOOPS_EXITS_H
#define PASSES_LOOPS_EXITS_H

#include "passes/pass.h"

/* Each such loop becomes two counted ones. The first finds whether any row would leave, and the
 * second does the work if none would. Gives the graph itself if it has no such loop. */
const Graph *split_early_exits(const PassContext *context, const Graph *graph);

#endif
