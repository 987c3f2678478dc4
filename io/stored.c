#include "io/stored.h"

#include "support/text.h"

void stored_refuse_dtype(Arena *arena, StoredArray *array, const char *dtype) {
    array->refusal = arena_printf(arena,
                                  "has the dtype %s, which is not supported; save it as bool, "
                                  "uint8, int32, int64, float32 or float64",
                                  dtype);
}

void stored_place(StoredArray *array, Bytes data, bool is_column_major, const char *path) {
    Tensor *layout = &array->layout;
    int64_t stride = (int64_t)suffice_dtype_size(layout->dtype);
    bool is_empty = false;
    for (int i = 0; i < layout->rank; i++) {
        int axis = is_column_major ? i : layout->rank - 1 - i;
        int64_t extent = layout->shape[axis];
        layout->strides[axis] = stride;
        is_empty |= extent == 0;
        if (extent < 0 || extent > MAX_EXTENT ||
            __builtin_mul_overflow(stride, extent ? extent : 1, &stride))
            file_fail(path, "it is damaged: an array has an impossible shape");
    }
    size_t size = is_empty ? 0 : (size_t)stride;
    if (size != data.length)
        file_fail(path, "it is damaged or cut short: an array of %zu bytes has %zu in the file",
                  size, data.length);
    layout->data = (void *)data.start;
}

void stored_require(const StoredArray *array, const char *path) {
    if (array->refusal && array->name)
        file_fail(path, "'%s' %s", array->name, array->refusal);
    if (array->refusal)
        file_fail(path, "it %s", array->refusal);
}

static bool is_usable(const StoredArray *array) {
    const Tensor *layout = &array->layout;
    return !array->is_swapped && layout->dtype != SUFFICE_BOOL &&
           (uintptr_t)layout->data % suffice_dtype_size(layout->dtype) == 0;
}

static bool holds_only_bits(const Tensor *layout) {
    if (layout->dtype != SUFFICE_BOOL || !tensor_is_row_major(layout))
        return false;
    const unsigned char *bytes = layout->data;
    unsigned char seen = 0;
    for (int64_t i = 0, count = suffice_tensor_count(layout); i < count; i++)
        seen |= bytes[i];
    return seen <= 1;
}

static void load_element(char *to, const char *from, const StoredArray *array, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = from[array->is_swapped ? size - 1 - i : i];
    if (array->layout.dtype == SUFFICE_BOOL)
        *to = (char)(*to != 0);
}

Tensor stored_load(Arena *arena, const StoredArray *array) {
    const Tensor *layout = &array->layout;
    if (is_usable(array) || holds_only_bits(layout))
        return *layout;
    Tensor copy = tensor_allocate(arena, layout->dtype, layout->rank, layout->shape);
    size_t size = suffice_dtype_size(layout->dtype);
    bool is_row_major = tensor_is_row_major(layout);
    for (int64_t i = 0, count = suffice_tensor_count(layout); i < count; i++) {
        const char *from =
            is_row_major ? (char *)layout->data + i * size : tensor_element(layout, i);
        load_element((char *)copy.data + i * size, from, array, size);
    }
    return copy;
}
