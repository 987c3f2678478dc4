/* Failing before this thread's stack runs out. */
#ifndef SUPPORT_STACK_H
#define SUPPORT_STACK_H

#include "support/error.h"

/* Before work on a graph: enough for LLVM, and for every recursion whose depth has a small bound.
 */
void stack_require_working_room(void);
/* At each level of a recursion that follows the program's own nesting. */
void stack_require_level(Position position);

#endif
