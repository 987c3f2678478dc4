/* Objects kept on disk between processes. A folder or an entry that cannot be used is a miss, never
 * an error. The arena passed owns what is read. */
#ifndef CODEGEN_DISK_H
#define CODEGEN_DISK_H

#include "codegen/jit.h"

/* `bytes` is NULL on a miss. */
Image disk_fetch(Arena *arena, const CodeKey *key);
void disk_store(Arena *arena, const CodeKey *key, Image object);

#endif
