/* Branches whose code may become a function of its own. */
#ifndef CODEGEN_APART_H
#define CODEGEN_APART_H

#include "codegen/builder.h"

/* close_branch, for one that is seldom taken, in a function that returns a status. */
void close_branch_apart(Builder *b, Branch *branch);
/* Moves out those that are worth it. No pass may have changed the module's blocks or jumps. */
void set_branches_apart(Builder *b);

#endif
