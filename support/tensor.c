#include "support/tensor.h"

#include <string.h>

#include "support/error.h"

static const char *const DTYPE_NAMES[DTYPE_COUNT] = {
    [SUFFICE_BOOL] = "bool", [SUFFICE_U8] = "u8",   [SUFFICE_I32] = "i32",
    [SUFFICE_I64] = "i64",   [SUFFICE_F32] = "f32", [SUFFICE_F64] = "f64",
};

const char *suffice_dtype_name(suffice_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? DTYPE_NAMES[dtype] : "unknown";
}

size_t suffice_dtype_size(suffice_dtype dtype) {
    return (unsigned)dtype < DTYPE_COUNT ? (size_t)dtype_bytes(dtype) : 0;
}

bool dtype_from_name(const char *name, size_t length, Dtype *dtype) {
    for (int i = 0; i < DTYPE_COUNT; i++) {
        if (strlen(DTYPE_NAMES[i]) == length && memcmp(DTYPE_NAMES[i], name, length) == 0) {
            *dtype = (Dtype)i;
            return true;
        }
    }
    return false;
}

Scalar scalar_load(const void *address, Dtype dtype) {
    switch (dtype) {
    case SUFFICE_BOOL:
        return (Scalar){.integer = *(const uint8_t *)address != 0};
    case SUFFICE_U8:
        return (Scalar){.integer = *(const uint8_t *)address};
    case SUFFICE_I32:
        return (Scalar){.integer = *(const int32_t *)address};
    case SUFFICE_I64:
        return (Scalar){.integer = *(const int64_t *)address};
    case SUFFICE_F32:
        return (Scalar){.real = *(const float *)address};
    case SUFFICE_F64:
        return (Scalar){.real = *(const double *)address};
    }
    __builtin_unreachable();
}

void scalar_store(void *address, Dtype dtype, Scalar value) {
    switch (dtype) {
    case SUFFICE_BOOL:
    case SUFFICE_U8:
        *(uint8_t *)address = (uint8_t)value.integer;
        break;
    case SUFFICE_I32:
        *(int32_t *)address = (int32_t)value.integer;
        break;
    case SUFFICE_I64:
        *(int64_t *)address = value.integer;
        break;
    case SUFFICE_F32:
        *(float *)address = (float)value.real;
        break;
    case SUFFICE_F64:
        *(double *)address = value.real;
        break;
    }
}

static int64_t truncate_real(double value) {
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

Scalar scalar_cast(Scalar value, Dtype from, Dtype to) {
    bool real = dtype_is_float(from);
    int64_t whole = real ? truncate_real(value.real) : value.integer;
    switch (to) {
    case SUFFICE_BOOL:
        return (Scalar){.integer = real ? value.real != 0 : whole != 0};
    case SUFFICE_U8:
        return (Scalar){.integer = (uint8_t)whole};
    case SUFFICE_I32:
        return (Scalar){.integer = (int32_t)whole};
    case SUFFICE_I64:
        return (Scalar){.integer = whole};
    case SUFFICE_F32:
        return (Scalar){.real = real ? (float)value.real : (float)whole};
    case SUFFICE_F64:
        return (Scalar){.real = real ? value.real : (double)whole};
    }
    __builtin_unreachable();
}

suffice_tensor suffice_tensor_view(const void *data, suffice_dtype dtype, int rank,
                                   const int64_t *shape) {
    Tensor tensor; /* cleared whole, it would take a string instruction, which is slow to start */
    tensor.data = (void *)data;
    tensor.dtype = dtype;
    tensor.rank = rank;
    memset(tensor.shape, 0, sizeof tensor.shape);
    memset(tensor.strides, 0, sizeof tensor.strides);
    uint64_t stride = suffice_dtype_size(dtype);
    for (int axis = (rank <= MAX_RANK && shape ? rank : 0) - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return tensor;
}

int64_t suffice_tensor_count(const suffice_tensor *tensor) {
    uint64_t count = 1;
    for (int axis = 0; axis < tensor->rank && axis < MAX_RANK; axis++)
        count *= (uint64_t)tensor->shape[axis];
    return (int64_t)count;
}

size_t tensor_bytes(Dtype dtype, int rank, const int64_t *shape) {
    int64_t bytes = dtype_bytes(dtype);
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "an array cannot have the negative extent %lld",
                 (long long)shape[axis]);
        if (shape[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(bytes, shape[axis], &bytes))
            fail(SUFFICE_ERROR_LIMIT, NOWHERE, "an array's size in bytes overflows 63 bits");
    }
    return empty ? 0 : (size_t)bytes;
}

Tensor tensor_allocate(Arena *arena, Dtype dtype, int rank, const int64_t *shape) {
    return suffice_tensor_view(arena_allocate_data(arena, tensor_bytes(dtype, rank, shape)), dtype,
                               rank, shape);
}

Tensor tensor_allocate_output(Arena *arena, const suffice_run_options *options, size_t index,
                              Dtype dtype, int rank, const int64_t *shape) {
    if (!options || !options->allocate)
        return tensor_allocate(arena, dtype, rank, shape);
    tensor_bytes(dtype, rank, shape);
    Tensor output = suffice_tensor_view(NULL, dtype, rank, shape);
    output.data = options->allocate(options->user, index, &output);
    if (!output.data)
        fail(SUFFICE_ERROR_MEMORY, NOWHERE, "no memory was supplied for output %zu", index);
    return output;
}

/* Whether the elements are packed, with the axes from `first` on, by `step`, ever further apart. */
static bool is_packed(const Tensor *tensor, int first, int step) {
    if (suffice_tensor_count(tensor) == 0)
        return true;
    int64_t stride = dtype_bytes(tensor->dtype);
    for (int axis = first; axis >= 0 && axis < tensor->rank; axis += step) {
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != stride)
            return false;
        stride *= tensor->shape[axis];
    }
    return true;
}

bool tensor_is_row_major(const Tensor *tensor) { return is_packed(tensor, tensor->rank - 1, -1); }
bool tensor_is_column_major(const Tensor *tensor) { return is_packed(tensor, 0, 1); }

void *tensor_element(const Tensor *tensor, int64_t position) {
    char *address = tensor->data;
    for (int axis = tensor->rank - 1; axis > 0; axis--) {
        address += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    return tensor->rank ? address + (position * tensor->strides[0]) : address;
}

static void assign_from_axis(const Tensor *to, char *target, const Tensor *from, const char *source,
                             int axis) {
    if (axis < to->rank) {
        for (int64_t i = 0; i < to->shape[axis]; i++)
            assign_from_axis(to, target + (i * to->strides[axis]), from,
                             source + (i * from->strides[axis]), axis + 1);
    } else if (to->dtype == from->dtype) { /* keeps a NaN's bits */
        memcpy(target, source, suffice_dtype_size(to->dtype));
    } else {
        Scalar value = scalar_load(source, from->dtype);
        scalar_store(target, to->dtype, scalar_cast(value, from->dtype, to->dtype));
    }
}

void tensor_assign(const Tensor *to, const Tensor *from) {
    size_t count = (size_t)suffice_tensor_count(to);
    if (count == 0)
        return;
    if (to->dtype == from->dtype && tensor_is_row_major(to) && tensor_is_row_major(from))
        memcpy(to->data, from->data, count * suffice_dtype_size(to->dtype));
    else
        assign_from_axis(to, to->data, from, from->data, 0);
}

Tensor tensor_copy(Arena *arena, const Tensor *tensor, Dtype dtype) {
    Tensor copy = tensor_allocate(arena, dtype, tensor->rank, tensor->shape);
    tensor_assign(&copy, tensor);
    return copy;
}
