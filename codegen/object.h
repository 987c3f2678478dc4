/* Code that stands alone: objects for a linker, with their C headers, and plain function pointers.
 * It runs on its caller's thread and needs only the C library. The arena passed owns the results.
 */
#ifndef CODEGEN_OBJECT_H
#define CODEGEN_OBJECT_H

#include "codegen/codegen.h"

/* Before a state input's name: it is read from a second struct, which is left as it is. */
#define OTHER_STATE_PREFIX "other."

/* In the first line of every header. */
#define HEADER_MARK ", built by Suffice "

typedef struct {
    const char *name;       /* in C */
    const char *purpose;    /* a sentence for the header */
    const Graph *graph;     /* fused, with row-major inputs, and state of the fields' types */
    const Graph *tableless; /* the same, for processors that avoid tables; it may be NULL */
} EntryPoint;

typedef struct {
    const char *name;
    Tensor initial; /* row-major */
} StateField;

typedef enum { OBJECT_CODE, OBJECT_BITCODE, OBJECT_LLVM, OBJECT_ASSEMBLY } ObjectForm;

typedef struct {
    const char *name; /* starts every name that the header declares */
    LIST(EntryPoint) entries;
    const char *struct_name; /* of the state */
    LIST(StateField) fields;
    const char *triple; /* NULL for this machine's */
    const char *cpu;    /* NULL for every processor of the architecture */
    ObjectForm form;
} ObjectRequest;

typedef struct {
    Image image;
    const char *header;
    bool needs_blas;
} Object;

Object object_build(Arena *arena, const ObjectRequest *request);

/* A C function that takes the graph's inputs by value and returns its one output, or NaN where a
 * check fails. They must all be scalars. */
void *object_load_scalar_function(Arena *arena, const Graph *graph);

#endif
