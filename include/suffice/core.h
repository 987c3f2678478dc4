/* Errors, tensors and arguments: the values that every part of the API shares. */
#ifndef SUFFICE_CORE_H
#define SUFFICE_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SUFFICE_API extern "C" __attribute__((visibility("default")))
#else
#define SUFFICE_API __attribute__((visibility("default")))
#endif

SUFFICE_API const char *suffice_version(void);

typedef enum {
    SUFFICE_ERROR_SYNTAX,      /* text that does not parse */
    SUFFICE_ERROR_NAME,        /* an unknown or unbound name */
    SUFFICE_ERROR_TYPE,        /* a wrong dtype, rank or list of arguments */
    SUFFICE_ERROR_VALUE,       /* a wrong value or shape, or a `raise` */
    SUFFICE_ERROR_INDEX,       /* an index out of bounds */
    SUFFICE_ERROR_ASSERTION,   /* a failed `assert` */
    SUFFICE_ERROR_UNSUPPORTED, /* valid Python outside the language */
    SUFFICE_ERROR_FILE,        /* a file that is missing, damaged or cannot be written */
    SUFFICE_ERROR_LIMIT,       /* input past a documented limit */
    SUFFICE_ERROR_MEMORY,
    SUFFICE_ERROR_INTERRUPTED,
    SUFFICE_ERROR_INTERNAL, /* a fault in Suffice itself */
} suffice_error_kind;

/* Read-only for callers. The strings live until suffice_error_free. */
typedef struct {
    suffice_error_kind kind;
    const char *message; /* the cause alone */
    const char *report;  /* for people: the place, the cause, the source line and a caret */
    const char *path;    /* NULL when the error has no place */
    int line, column;    /* from 1, columns in characters; 0 when unknown */
} suffice_error;

SUFFICE_API void suffice_error_free(suffice_error *error);

typedef enum {
    SUFFICE_BOOL, /* one byte, 0 or 1 */
    SUFFICE_U8,
    SUFFICE_I32,
    SUFFICE_I64,
    SUFFICE_F32,
    SUFFICE_F64,
} suffice_dtype;

SUFFICE_API const char *suffice_dtype_name(suffice_dtype dtype);
SUFFICE_API size_t suffice_dtype_size(suffice_dtype dtype);

enum { SUFFICE_MAX_RANK = 8 };

/* A view of memory that someone else owns. Strides count bytes and may be zero or negative; they
 * and `data` are multiples of the element's size. */
typedef struct {
    void *data;
    suffice_dtype dtype;
    int rank;
    int64_t shape[SUFFICE_MAX_RANK];
    int64_t strides[SUFFICE_MAX_RANK];
} suffice_tensor;

/* A row-major view. `shape` may be NULL at rank 0. */
SUFFICE_API suffice_tensor suffice_tensor_view(const void *data, suffice_dtype dtype, int rank,
                                               const int64_t *shape);
SUFFICE_API int64_t suffice_tensor_count(const suffice_tensor *tensor);

typedef enum {
    SUFFICE_ARGUMENT_TENSOR, /* keeps its dtype, like a NumPy array or scalar */
    SUFFICE_ARGUMENT_NUMBER, /* a Python bool, int or float: rank 0, and weak in promotion */
    SUFFICE_ARGUMENT_LOOSE,  /* f64 data that becomes the dtype that an annotation, or use as an
                              * index or a size, asks for, if no value changes but by rounding to f32
                              */
    SUFFICE_ARGUMENT_TYPE,   /* no value: `text` is a type such as "f64[n,8]" */
    SUFFICE_ARGUMENT_STRING, /* `text` is a Python string, fixed at compile time */
    SUFFICE_ARGUMENT_NONE,
} suffice_argument_kind;

typedef struct {
    /* NULL for the next by position; "p.mu" for a field of the argument p. With a field
     * "p.__dict__" of any value, p is a dict: a loop over it gives keys, not values. */
    const char *name;
    suffice_argument_kind kind;
    suffice_tensor tensor;
    const char *text;
    const char *const *labels; /* when set, `tensor` holds i64 positions in this sorted list */
    int64_t label_count;
    bool read_only; /* a function that assigns into this argument is refused */
    bool is_list;   /* it was a Python list or tuple: `+` and `*` that would join or repeat it are
                     * refused */
    bool is_shared; /* it is a writeable array of rank 0, not a scalar: `+=` on it is refused */
} suffice_argument;

/* How compiled code runs. NULL, or all zeros, gives the defaults. */
typedef struct {
    int threads; /* a cap; 0 for SUFFICE_THREADS or else every processor */
    /* Supplies packed memory for output number `index`, whose dtype, shape and strides are set, or
     * NULL to fail the call. Gradients are numbered after the outputs. Memory that overlaps an
     * argument costs a copy. By default the results own their memory. */
    void *(*allocate)(void *user, size_t index, const suffice_tensor *output);
    void (*print)(void *user, const char *line); /* receives the program's print() calls */
    /* Polled on the calling thread during long work; true stops the call with an error. */
    bool (*interrupted)(void *user);
    void *user;
} suffice_run_options;

#endif
