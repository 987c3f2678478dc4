/* Complete conditionals: the distribution of one of a model's parameters, given all the others. */
#ifndef SUFFICE_CONDITIONAL_H
#define SUFFICE_CONDITIONAL_H

#include "model.h"

typedef struct {
    const char *name;
    suffice_tensor value;
    suffice_labels labels[SUFFICE_MAX_RANK]; /* for each axis; empty if it has none */
} suffice_family_parameter;

/* scipy.stats.FAMILY(**parameters) is the distribution. Arrays in place of numbers stand for
 * independent elements. Read-only for callers. */
typedef struct {
    const char *family;
    suffice_family_parameter parameters[4];
    size_t parameter_count;
} suffice_conditional;

/* The model's value is taken as a joint log-density, and `others` gives the other parameters by
 * name. It may also give the variable, for its shape alone, which is needed if the model leaves
 * that open. Fails if the conditional is of no known family, or is improper or truncated. */
SUFFICE_API suffice_error *suffice_model_conditional(suffice_model *model, const char *variable,
                                                     const suffice_request *others,
                                                     suffice_conditional **conditional);
SUFFICE_API void suffice_conditional_free(suffice_conditional *conditional);

#endif
