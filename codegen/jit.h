/* Objects linked into this process. Equal keys share one copy, which goes with its last holder. */
#ifndef CODEGEN_JIT_H
#define CODEGEN_JIT_H

#include "codegen/target.h"

#define KEY_PREFIX "code_"

/* Names a program's code for one target, and is the name of its entry point. */
typedef struct {
    char text[48];
} CodeKey;

/* The entry point, held until the arena goes; NULL if nothing is loaded under the key. */
void *jit_find(Arena *arena, const CodeKey *key);
/* The same, for the objects of compile_in_parts, one of which defines the key. They may call the
 * services and the C library. */
void *jit_load(Arena *arena, const CodeKey *key, Image parts);

#endif
