/* Reading, writing and copying tensor views on the host. */
#ifndef SUPPORT_TENSOR_H
#define SUPPORT_TENSOR_H

#include "suffice/core.h"
#include "support/arena.h"

typedef suffice_dtype Dtype;
typedef suffice_tensor Tensor;

enum { MAX_RANK = SUFFICE_MAX_RANK, DTYPE_COUNT = SUFFICE_F64 + 1 };
/* No axis is longer, so that doubles count them exactly and sums of many do not overflow. */
#define MAX_EXTENT (INT64_C(1) << 51)

/* One element. Floats are in `real`, an f32 rounded; bools and integers are in `integer`. */
typedef union {
    double real;
    int64_t integer;
} Scalar;

static inline int64_t dtype_bytes(Dtype dtype) {
    static const uint8_t BYTES[DTYPE_COUNT] = {
        [SUFFICE_BOOL] = 1, [SUFFICE_U8] = 1,  [SUFFICE_I32] = 4,
        [SUFFICE_I64] = 8,  [SUFFICE_F32] = 4, [SUFFICE_F64] = 8};
    return BYTES[dtype];
}

static inline bool dtype_is_float(Dtype dtype) {
    return dtype == SUFFICE_F32 || dtype == SUFFICE_F64;
}

bool dtype_from_name(const char *name, size_t length, Dtype *dtype);

Scalar scalar_load(const void *address, Dtype dtype);
void scalar_store(void *address, Dtype dtype, Scalar value);
/* NumPy's astype. A float outside an integer's range gives some value of it. */
Scalar scalar_cast(Scalar value, Dtype from, Dtype to);

/* Fails if an extent is negative or the size overflows. */
size_t tensor_bytes(Dtype dtype, int rank, const int64_t *shape);
/* Row-major, and not initialised. */
Tensor tensor_allocate(Arena *arena, Dtype dtype, int rank, const int64_t *shape);
/* Memory for output number `index` of a run: the caller's if the options supply it. */
Tensor tensor_allocate_output(Arena *arena, const suffice_run_options *options, size_t index,
                              Dtype dtype, int rank, const int64_t *shape);
bool tensor_is_row_major(const Tensor *tensor);
bool tensor_is_column_major(const Tensor *tensor);
/* The address of element number `position`, counting in row-major order. */
void *tensor_element(const Tensor *tensor, int64_t position);
/* Copies between views of one shape that do not overlap, casting if their dtypes differ. */
void tensor_assign(const Tensor *to, const Tensor *from);
/* A row-major copy. */
Tensor tensor_copy(Arena *arena, const Tensor *tensor, Dtype dtype);

#endif
