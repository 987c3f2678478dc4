/* What a call gives back. Results own an arena, which holds them and their tensors. */
#ifndef DRIVER_RESULTS_H
#define DRIVER_RESULTS_H

#include "suffice/function.h"
#include "support/error.h"
#include "support/tensor.h"
#include "support/text.h"

/* The labels along each axis of a tensor, or NULL. */
typedef struct {
    const char *const *axes[MAX_RANK];
} AxisLabels;

struct suffice_results {
    Arena *arena;
    size_t output_count, gradient_count;
    bool is_tuple;
    AxisLabels *labels; /* NULL, or one for each tensor */
    Tensor tensors[];   /* the outputs, then the gradients */
};

/* Empty results in the guard's arena, for the caller to fill in. */
suffice_results *results_create(Guard *guard, size_t output_count, size_t gradient_count);
/* Says that an axis of one tensor follows these labels, one for each position. They are copied. */
void results_label(suffice_results *results, size_t index, int axis, const char *const *labels);
/* Hands the results and the guard's arena to `*out`, and leaves the guard. */
suffice_error *results_return(Guard *guard, suffice_results *results, suffice_results **out);

/* The same for text: hands `*out` a copy that the caller releases with free(). */
suffice_error *text_return(Guard *guard, const Text *text, char **out);

#endif
