/* Models: a function bound to its data through sufficient statistics. A model keeps no pointer to
 * the caller's arrays, and may outlive its function. Threads may read and call one model at once,
 * but not while it is updated or merged into. Lists that a model gives out live until then. */
#ifndef SUFFICE_MODEL_H
#define SUFFICE_MODEL_H

#include "function.h"

typedef struct suffice_model suffice_model;

/* Arguments with values are the data. The rest, given as types or missing, stay parameters. */
SUFFICE_API suffice_error *suffice_bind(suffice_function *function, const suffice_request *data,
                                        suffice_model **model);
SUFFICE_API void suffice_model_free(suffice_model *model);

/* Whether the function, given this data, relates one row to another or to its position, as a lag or
 * a cumulative sum does. Dropping a row then changes what the others mean. */
SUFFICE_API suffice_error *suffice_spans_rows(suffice_function *function,
                                              const suffice_request *data, bool *spans);

SUFFICE_API const char *suffice_model_name(const suffice_model *model);
SUFFICE_API size_t suffice_model_parameter_count(const suffice_model *model);
/* NULL past the last. */
SUFFICE_API const char *suffice_model_parameter(const suffice_model *model, size_t index);
/* A parameter's dtype and shape, with no data. An extent that the model leaves open is -1. */
SUFFICE_API suffice_tensor suffice_model_parameter_type(const suffice_model *model, size_t index);

typedef struct {
    const char *const *items; /* sorted */
    int64_t count;
} suffice_labels;

/* Every label that a bound argument has had. Empty if it has none. */
SUFFICE_API suffice_labels suffice_model_labels(const suffice_model *model, const char *argument);
/* The labels that index an axis of a parameter. Empty if none do. */
SUFFICE_API suffice_labels suffice_model_parameter_labels(const suffice_model *model, size_t index,
                                                          int axis);

/* Parameters go by position or by name, and are converted to their dtypes if no value changes. */
SUFFICE_API suffice_error *suffice_model_call(suffice_model *model,
                                              const suffice_request *parameters,
                                              suffice_results **results);
/* As suffice_function_shortcut, but for the request's extents alone, and good only until the model
 * changes or is freed. */
SUFFICE_API suffice_error *suffice_model_shortcut(suffice_model *model,
                                                  const suffice_request *parameters,
                                                  suffice_shortcut **shortcut);
/* The outputs are the value and its exact Hessian: a square f64 matrix over the elements of the
 * request's gradients, in that order. The gradients come as in a call. */
SUFFICE_API suffice_error *suffice_model_hessian(suffice_model *model,
                                                 const suffice_request *parameters,
                                                 suffice_results **results);

/* Whether a bound argument is rows that may come in batches, rather than a constant. */
SUFFICE_API bool suffice_model_streams(const suffice_model *model, const char *argument);

/* These add rows after the model's own, which matters only to lags. Constants may be left out of an
 * update, and must otherwise agree. On failure the model is as it was. */
SUFFICE_API suffice_error *suffice_model_update(suffice_model *model, const suffice_request *data);
SUFFICE_API suffice_error *suffice_model_merge(suffice_model *model, const suffice_model *other);

SUFFICE_API int64_t suffice_model_rows(const suffice_model *model);
/* False while any term still needs rows, distinct or not. */
SUFFICE_API bool suffice_model_reduced(const suffice_model *model);
/* How many rows, distinct where that pays, a call visits. */
SUFFICE_API int64_t suffice_model_kept_rows(const suffice_model *model);

typedef struct {
    const char *expression;  /* such as "sum(log(x))" */
    suffice_tensor value;    /* unshifted */
    const char *coefficient; /* what multiplies it, such as "shape - 1"; may be NULL */
    /* A statistic for each group has a first axis over the groups that occur, in sorted order. */
    const char *grouping;      /* such as "g" or "g, h"; NULL if it has no such axis */
    const char *const *groups; /* each one's label or number, with commas between several */
} suffice_statistic;

SUFFICE_API suffice_error *
suffice_model_statistics(suffice_model *model, const suffice_statistic **statistics, size_t *count);

/* A term that still visits the rows. */
typedef struct {
    const char *expression;
    const char *reason;
    const char *path; /* NULL when it has no place */
    int line, column;
} suffice_leftover;

SUFFICE_API size_t suffice_model_leftovers(const suffice_model *model,
                                           const suffice_leftover **leftovers);

/* A model that is not reduced is saved only with `keep_rows`. */
SUFFICE_API suffice_error *suffice_model_save(const suffice_model *model, const char *path,
                                              bool keep_rows);
/* With a `function`, statistics of any other function are refused. It may be NULL. */
SUFFICE_API suffice_error *suffice_model_load(suffice_function *function, const char *path,
                                              suffice_model **model);

/* The same two, for a file's bytes in memory. The caller releases `*bytes` with free(). */
SUFFICE_API suffice_error *suffice_model_encode(const suffice_model *model, bool keep_rows,
                                                void **bytes, size_t *length);
SUFFICE_API suffice_error *suffice_model_decode(suffice_function *function, const void *bytes,
                                                size_t length, suffice_model **model);

/* A model from the statistics struct of an object that was built from the same function, types and
 * data arguments, on a machine of this byte order. */
SUFFICE_API suffice_error *suffice_model_from_struct(suffice_function *function,
                                                     const suffice_request *types,
                                                     const char *const *data_names,
                                                     size_t data_count, const void *bytes,
                                                     size_t length, suffice_model **model);

#endif
