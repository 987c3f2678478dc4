/* NumPy's formats: npy, and npz, which is a zip archive of npy files. */
#ifndef IO_NPY_H
#define IO_NPY_H

#include "io/safetensors.h"
#include "io/stored.h"

/* The array points into `bytes`. */
StoredArray npy_decode(Arena *arena, Bytes bytes, const char *path);
/* What goes before the tensor's elements, in row-major order. */
Bytes npy_header(Arena *arena, const Tensor *tensor);
void npy_write(Arena *arena, const char *path, const Tensor *tensor);

/* The arena owns an open archive. Members are unpacked only when asked for. */
typedef struct {
    struct zip *zip;
    const char *path;
    LIST(const char *) keys;
} Npz;

Npz npz_open(Arena *arena, const char *path);
StoredArray npz_unpack(Arena *arena, const Npz *npz, size_t index);
void npz_write(Arena *arena, const char *path, const Archive *archive);

#endif
