/* Calling loaded code, and the two services that need its graph. See emit.h. */
#ifndef CODEGEN_RUN_H
#define CODEGEN_RUN_H

#include "codegen/codegen.h"
#include "runtime/services.h"

typedef int32_t Entry(Worker *worker, const Tensor *inputs, Tensor *outputs);

struct Code {
    const Graph *graph;
    Entry *entry;
};

void *service_output(Worker *worker, int64_t index, const int64_t *shape);
int32_t service_print(Worker *worker, int64_t node_id, const Tensor *values);

#endif
