/* The safetensors format: named tensors, and strings as metadata. */
#ifndef IO_SAFETENSORS_H
#define IO_SAFETENSORS_H

#include "io/file.h"
#include "support/tensor.h"

typedef struct {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef struct {
    const char *key, *value; /* UTF-8 */
} Metadatum;

/* To write one, start from all zeros and PUSH. Its tensors may have any strides. */
typedef struct {
    LIST(NamedTensor) tensors;
    LIST(Metadatum) metadata;
} Archive;

/* NULL when absent. */
const Tensor *archive_tensor(const Archive *archive, const char *name);
const char *archive_metadata(const Archive *archive, const char *key);

/* The tensors are row-major, in the order of the header, and may point into `bytes`. `path` is for
 * messages. Fails on damage to the structure, and names any dtype that is not one of ours. */
Archive safetensors_decode(Arena *arena, Bytes bytes, const char *path);
/* Decodes a copy of the file, which the arena owns. */
Archive safetensors_read(Arena *arena, const char *path);

/* The same archive always gives the same bytes. */
Bytes safetensors_encode(Arena *arena, const Archive *archive);
/* Atomic. */
void safetensors_write(Arena *arena, const char *path, const Archive *archive);

#endif
