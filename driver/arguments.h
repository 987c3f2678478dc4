/* From what a caller passes to the tensors that a graph takes. */
#ifndef DRIVER_ARGUMENTS_H
#define DRIVER_ARGUMENTS_H

#include "ir/graph.h"
#include "suffice/function.h"
#include "support/views.h"

/* For the pointers that callers pass to the API. */
#define REQUIRE_POINTER(pointer)                                                                   \
    ((pointer) ? (void)0 : fail(SUFFICE_ERROR_VALUE, NOWHERE, "'%s' is NULL", #pointer))

static inline bool argument_has_tensor(const suffice_argument *argument) {
    return argument->kind == SUFFICE_ARGUMENT_TENSOR || argument->kind == SUFFICE_ARGUMENT_NUMBER ||
           argument->kind == SUFFICE_ARGUMENT_LOOSE;
}

/* Fails on anything malformed: a bad kind, dtype, rank, extent, stride or label, or a NULL. */
void arguments_check(const suffice_argument *arguments, size_t count);
/* Fails on a NULL or a repeated name. `list` says what they are, in the plural. */
void names_check(const char *const *names, size_t count, const char *list);
/* The same, for a whole request, whose cap on threads then holds for whatever is compiled. */
void request_check(const suffice_request *request);

/* For each of the graph's inputs, the position of its argument, or -1 for state and for an input
 * that has none. Fails on an argument that no input takes. */
const int *arguments_match(Arena *arena, const Graph *graph, const suffice_argument *arguments,
                           size_t count);

/* The argument in the input's dtype and layout: itself, or a copy in `arena`. Only a number or a
 * loose argument changes dtype, and only if no value changes, bar a float's rounding to f32. */
Tensor argument_as_input(Arena *arena, const suffice_argument *argument, const Node *input);

/* tensor_assign under that rule, for the variable called `name`. */
void tensor_convert(Arena *arena, const Tensor *to, const Tensor *from, const char *name);

#endif
