/* Making a function by calls, with no source text. Each call adds one step and gives its value,
 * which later steps may use any number of times. Steps mean what they do in a bare expression.
 *
 * A builder remembers its first error and ignores the calls after it, so only
 * suffice_builder_finish needs checking. Errors give a step's number as their line. */
#ifndef SUFFICE_BUILDER_H
#define SUFFICE_BUILDER_H

#include "function.h"

typedef struct suffice_builder suffice_builder;

typedef struct {
    const suffice_builder *builder;
    uint32_t step; /* from 1 */
} suffice_value;

/* NULL if memory runs out, which the other calls accept and suffice_builder_finish reports. */
SUFFICE_API suffice_builder *suffice_builder_create(const char *name);
/* Makes the function that returns `result`. It frees the builder, whether or not it succeeds. */
SUFFICE_API suffice_error *suffice_builder_finish(suffice_builder *builder, suffice_value result,
                                                  suffice_function **function);
/* Only for a builder that will not be finished. */
SUFFICE_API void suffice_builder_free(suffice_builder *builder);

/* `type` is such as "f64[n,8]", or NULL to take the argument's. */
SUFFICE_API suffice_value suffice_builder_parameter(suffice_builder *builder, const char *name,
                                                    const char *type);
SUFFICE_API suffice_value suffice_builder_real(suffice_builder *builder, double value);
SUFFICE_API suffice_value suffice_builder_integer(suffice_builder *builder, int64_t value);
SUFFICE_API suffice_value suffice_builder_boolean(suffice_builder *builder, bool value);
SUFFICE_API suffice_value suffice_builder_string(suffice_builder *builder, const char *text);
SUFFICE_API suffice_value suffice_builder_none(suffice_builder *builder);
SUFFICE_API suffice_value suffice_builder_tuple(suffice_builder *builder,
                                                const suffice_value *items, size_t count);

/* Operators are spelt as in Python: "-", "not", "**", "<=". */
SUFFICE_API suffice_value suffice_builder_unary(suffice_builder *builder, const char *symbol,
                                                suffice_value operand);
SUFFICE_API suffice_value suffice_builder_binary(suffice_builder *builder, suffice_value left,
                                                 const char *symbol, suffice_value right);
/* array[index]. A call of "slice" makes a slice, and a tuple indexes several axes. */
SUFFICE_API suffice_value suffice_builder_index(suffice_builder *builder, suffice_value array,
                                                suffice_value index);
/* Calls the library's function, such as "log" or "stats.norm.logpdf". `keywords` may be NULL, or
 * has for each argument its name or NULL. */
SUFFICE_API suffice_value suffice_builder_call(suffice_builder *builder, const char *function,
                                               const suffice_value *arguments,
                                               const char *const *keywords, size_t count);
/* Checks a condition at run time, and lets the steps after it rely on that. */
SUFFICE_API void suffice_builder_assert(suffice_builder *builder, suffice_value condition,
                                        const char *message);

#endif
