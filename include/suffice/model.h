/* Models: a function bound to its data through sufficient statistics. A model keeps no pointer to
 * the caller's arrays, and may outlive its function. */
#ifndef SUFFICE_MODEL_H
#define SUFFICE_MODEL_H

#include "function.h"

typedef struct suffice_model suffice_model;

/* Arguments with values are the data. The rest, given as types or missing, stay parameters. */
SUFFICE_API suffice_error *suffice_bind(suffice_function *function, const suffice_request *data,
                                        suffice_model **model);
SUFFICE_API void suffice_model_free(suffice_model *model);

SUFFICE_API size_t suffice_model_parameter_count(const suffice_model *model);
SUFFICE_API const char *suffice_model_parameter(const suffice_model *model, size_t index);
SUFFICE_API suffice_error *suffice_model_call(suffice_model *model,
                                              const suffice_request *parameters,
                                              suffice_results **results);

/* On failure these leave the model as it was. */
SUFFICE_API suffice_error *suffice_model_update(suffice_model *model, const suffice_request *data);
SUFFICE_API suffice_error *suffice_model_merge(suffice_model *model, const suffice_model *other);

SUFFICE_API int64_t suffice_model_rows(const suffice_model *model);
/* False while any term still needs rows, distinct or not. */
SUFFICE_API bool suffice_model_reduced(const suffice_model *model);

typedef struct {
    const char *expression; /* such as "sum(log(x))" */
    suffice_tensor value;   /* unshifted */
} suffice_statistic;

/* The list lives until the model next changes. */
SUFFICE_API suffice_error *suffice_model_statistics(suffice_model *model,
                                                    const suffice_statistic **statistics,
                                                    size_t *count);

/* A model that is not reduced is saved only with `keep_rows`. */
SUFFICE_API suffice_error *suffice_model_save(const suffice_model *model, const char *path,
                                              bool keep_rows);
/* With a `function`, statistics of any other function are refused. It may be NULL. */
SUFFICE_API suffice_error *suffice_model_load(suffice_function *function, const char *path,
                                              suffice_model **model);

#endif
