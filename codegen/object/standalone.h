/* The runtime that an object carries with it, as LLVM IR. */
#ifndef CODEGEN_OBJECT_STANDALONE_H
#define CODEGEN_OBJECT_STANDALONE_H

#include "codegen/builder.h"
#include "runtime/services.h"

/* Generated code lays these out as this compiler does: every field is a 64-bit word. */

/* Where an array output goes. */
typedef struct {
    void *data;
    int64_t rank; /* 0 if the output is sure to fit, and then the rest are not used */
    int64_t capacity, *shape;
} Destination;

/* Stands in for a Worker. All zeros, with `destinations` set, is ready for use. */
typedef struct {
    Scalar failure[FAILURE_VALUES];
    Destination *destinations;
    void *newest; /* the last allocation from malloc; each points to the one before */
    char *workspace;
    int64_t workspace_bytes, used, most_used;
} Standalone;

/* Gives a body to each service that the module calls. */
void define_services(Builder *b);

/* The x86-64 level that the processor supports: 0, or 1 for AVX2, or 2 for AVX-512. */
Ref emit_processor_level(Builder *b);

#endif
