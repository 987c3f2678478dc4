/* The functions that stand between a C prototype and the programs of emit.h. All are internal. */
#ifndef CODEGEN_OBJECT_WRAPPER_H
#define CODEGEN_OBJECT_WRAPPER_H

#include "codegen/builder.h"
#include "codegen/object/prototype.h"

/* One entry point's code: for one target, or for each level of x86-64 in order. */
typedef struct {
    Ref programs[X86_LEVELS];
    int count;
} Versions;

/* Takes a workspace, the address of its size, and then the prototype's parameters. The first two
 * may be NULL. */
Ref emit_wrapper(Builder *b, const ObjectRequest *request, const Prototype *prototype,
                 Versions versions);
/* The same without a workspace. */
Ref emit_plain_wrapper(Builder *b, Ref wrapper);
/* The same, but that it returns its last parameter's value, or NaN on failure. */
Ref emit_returning_wrapper(Builder *b, Ref wrapper, Dtype result);
Ref emit_state_initializer(Builder *b, const ObjectRequest *request);

#endif
