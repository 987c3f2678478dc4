/* What a program may do with an argument that holds labels. */
#ifndef FRONTEND_LABELS_H
#define FRONTEND_LABELS_H

#include "frontend/lowering.h"

void refuse_labels(Lowering *lw, const Node *node);
/* Labels may become other integers, but not floats. */
const Node *cast_unless_labels(Lowering *lw, const Node *node, Dtype dtype);
/* If the node holds labels and `depth` is a constant, there must be that many. */
void require_label_count(Lowering *lw, const Node *node, const Node *depth);

#endif
