/* What a program may do with an argument that holds labels. */
#ifndef FRONTEND_LABELS_H
#define FRONTEND_LABELS_H

#include "frontend/lowering.h"

void refuse_labels(Lowering *lw, const Node *node);
/* Each argument numbers its own labels, so the positions of two cannot be compared or mixed. */
void refuse_mixed_labels(Lowering *lw, const Node *first, const Node *second);
/* Labels may become other integers, but not floats. */
const Node *cast_unless_labels(Lowering *lw, const Node *node, Dtype dtype);
/* If the node holds labels and `depth` is a constant, there must be that many. */
void require_label_count(Lowering *lw, const Node *node, const Node *depth);

#endif
