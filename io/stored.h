/* Arrays as binary files hold them: perhaps misaligned, or in the other byte order. */
#ifndef IO_STORED_H
#define IO_STORED_H

#include "io/file.h"
#include "support/tensor.h"

typedef struct {
    const char *name;
    const char *refusal; /* when set, why the array cannot be read; there is then no layout */
    Tensor layout;       /* without gaps, in row-major or column-major order */
    bool is_swapped;
} StoredArray;

typedef LIST(StoredArray) StoredArrays;

/* Marks an array whose dtype is not one of ours. Widening it would change how it overflows. */
void stored_refuse_dtype(Arena *arena, StoredArray *array, const char *dtype);
/* Completes a layout that has its dtype, rank and shape. Fails unless `data` is just its size. */
void stored_place(StoredArray *array, Bytes data, bool is_column_major, const char *path);
/* Fails if the array was refused. */
void stored_require(const StoredArray *array, const char *path);
/* A usable view: of the same memory where possible, and otherwise of a copy. */
Tensor stored_load(Arena *arena, const StoredArray *array);

/* The table of contents of a safetensors file. The arrays point into `bytes`. */
StoredArrays safetensors_list(Arena *arena, Bytes bytes, const char *path);

#endif
