/* The part of planning that works out each node's Access and Nest. */
#ifndef PASSES_FUSE_ACCESS_H
#define PASSES_FUSE_ACCESS_H

#include "passes/fuse/plan.h"

/* The weight of exp, log and their kind. */
enum { MATH_WEIGHT = 20 };

/* Whether its users would otherwise each repeat much of its work, in loops of their own. */
bool is_worth_keeping(const Plan *plan, const Node *node);

/* For a node that has a value, once its operands are planned. */
void plan_walk(Plan *plan, const Node *node);

#endif
