/* What every call asks about its tensors. These are inline, as a small call does little else. */
#ifndef SUPPORT_VIEWS_H
#define SUPPORT_VIEWS_H

#include "support/tensor.h"

/* What is wrong with a tensor from outside, or NULL. */
static inline const char *layout_complaint(const Tensor *tensor) {
    if ((unsigned)tensor->dtype >= DTYPE_COUNT)
        return "has an unknown dtype";
    if (tensor->rank < 0 || tensor->rank > MAX_RANK)
        return "has a rank outside 0 to 8";
    int64_t size = dtype_bytes(tensor->dtype), bytes = size;
    uintptr_t offsets = (uintptr_t)tensor->data;
    bool is_empty = false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = tensor->shape[axis];
        if (extent < 0)
            return "has a negative extent";
        if (extent > MAX_EXTENT || (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)))
            return "has more elements than memory can hold";
        is_empty |= extent == 0;
        offsets |= extent > 1 ? (uintptr_t)tensor->strides[axis] : 0;
    }
    if (is_empty)
        return NULL;
    if (!tensor->data)
        return "has no data";
    return offsets & (uintptr_t)(size - 1) ? "is not aligned to the size of its elements" : NULL;
}

typedef enum { ROW_MAJOR, COLUMN_MAJOR, STRIDED } Layout;

static inline Layout layout_of(const Tensor *tensor) {
    bool is_column = tensor->rank == 1 && tensor->strides[0] == dtype_bytes(tensor->dtype);
    if (tensor->rank == 0 || is_column || tensor_is_row_major(tensor))
        return ROW_MAJOR;
    return tensor->rank > 1 && tensor_is_column_major(tensor) ? COLUMN_MAJOR : STRIDED;
}

/* The addresses from `low` up to, and not including, `high`. */
typedef struct {
    uintptr_t low, high;
} MemorySpan;

static inline MemorySpan memory_span(const Tensor *tensor) {
    uintptr_t low = (uintptr_t)tensor->data, high = low + (uintptr_t)dtype_bytes(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] == 0)
            return (MemorySpan){0};
        uintptr_t reach = (uintptr_t)(tensor->shape[axis] - 1) * (uintptr_t)tensor->strides[axis];
        low += tensor->strides[axis] < 0 ? reach : 0;
        high += tensor->strides[axis] < 0 ? 0 : reach;
    }
    return (MemorySpan){low, high};
}

/* Whether the stretches of memory that two tensors span meet. */
static inline bool tensors_may_overlap(const Tensor *a, const Tensor *b) {
    MemorySpan first = memory_span(a), second = memory_span(b);
    return first.low < second.high && second.low < first.high;
}

#endif
