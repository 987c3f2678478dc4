/* Functions: parsing, calling and dumping. A function compiles on its first call with each
 * signature, keeps that code until it is freed, and may be called from several threads at once. */
#ifndef SUFFICE_FUNCTION_H
#define SUFFICE_FUNCTION_H

#include "core.h"

typedef struct suffice_function suffice_function;
typedef struct suffice_results suffice_results;

typedef enum {
    SUFFICE_SOURCE_MODULE,     /* Python that defines functions */
    SUFFICE_SOURCE_EXPRESSION, /* its free names are its parameters, in order of appearance */
    SUFFICE_SOURCE_DUMP,
} suffice_source_kind;

typedef struct {
    suffice_source_kind kind;
    const char *text;  /* UTF-8; copied */
    const char *path;  /* shown in messages; may be NULL */
    const char *entry; /* NULL for the module's one function that no other calls */
} suffice_source;

SUFFICE_API suffice_error *suffice_function_parse(const suffice_source *source,
                                                  suffice_function **function);
SUFFICE_API void suffice_function_free(suffice_function *function);
SUFFICE_API const char *suffice_function_name(const suffice_function *function);
SUFFICE_API size_t suffice_function_parameter_count(const suffice_function *function);
SUFFICE_API const char *suffice_function_parameter(const suffice_function *function, size_t index);

/* How a function's results of two or more axes lie in memory. */
typedef enum {
    SUFFICE_ROW_MAJOR,
    SUFFICE_COLUMN_MAJOR,
    SUFFICE_KEEP_ORDER, /* column-major for a map of column-major arrays, as in NumPy */
} suffice_order;

typedef struct {
    const suffice_argument *arguments;
    size_t argument_count;
    const char *const *gradients; /* the parameters to differentiate the first output by */
    size_t gradient_count;
    suffice_run_options options;
    suffice_order order; /* a model's results, and gradients, are always row-major */
} suffice_request;

/* If the function assigns into an argument, a call that succeeds writes to the caller's memory. */
SUFFICE_API suffice_error *suffice_call(suffice_function *function, const suffice_request *request,
                                        suffice_results **results);

/* The tensors are row-major and live until the results are freed. Past the last is NULL. */
SUFFICE_API size_t suffice_results_count(const suffice_results *results);
SUFFICE_API bool suffice_results_are_tuple(const suffice_results *results);
SUFFICE_API const suffice_tensor *suffice_results_output(const suffice_results *results,
                                                         size_t index);
SUFFICE_API const suffice_tensor *suffice_results_gradient(const suffice_results *results,
                                                           size_t index);
/* For an axis of one of those tensors that a labelled argument indexes, the label of each position.
 * NULL for any other axis. */
SUFFICE_API const char *const *suffice_results_labels(const suffice_results *results,
                                                      const suffice_tensor *tensor, int axis);
SUFFICE_API void suffice_results_free(suffice_results *results);

/* A shortcut repeats a call with other values. It allocates nothing and explains nothing: after
 * false, make the usual call, which gives the result or the error. */
typedef struct suffice_shortcut suffice_shortcut;

enum { SUFFICE_SHORTCUT_MOST = 24 }; /* arguments, and results */

typedef union {
    double real;
    int64_t integer;
} suffice_scalar;

/* Gives a shortcut, or else NULL and no error. The arguments must be numbers or tensors without
 * labels, which need no conversion and whose values are not needed at compile time. The function
 * must have no state, print nothing and assign into no argument. A shortcut may outlive its
 * function, and threads may share it. */
SUFFICE_API suffice_error *suffice_function_shortcut(suffice_function *function,
                                                     const suffice_request *request,
                                                     suffice_shortcut **shortcut);
/* Whether tensors, in the request's order, have its dtypes, ranks and layouts, and extents that its
 * code can take. */
SUFFICE_API bool suffice_shortcut_fits(const suffice_shortcut *shortcut,
                                       const suffice_tensor *arguments);
/* The options' `allocate` supplies the memory of every result. False if the arguments do not fit,
 * or if that memory overlaps one of them. */
SUFFICE_API bool suffice_shortcut_call(const suffice_shortcut *shortcut,
                                       const suffice_tensor *arguments,
                                       const suffice_run_options *options);
/* For a request of f64 and i64 scalars whose results are f64 scalars. `results` takes the outputs
 * and then the gradients. `options` may be NULL. */
SUFFICE_API bool suffice_shortcut_run(const suffice_shortcut *shortcut,
                                      const suffice_scalar *arguments, double *results,
                                      const suffice_run_options *options);
SUFFICE_API void suffice_shortcut_free(suffice_shortcut *shortcut);

/* State variables: the module-level names that the function assigns under `global`. Calls of a
 * function that has any take turns. Whatever fails, here or in a call, changes none of them. */
SUFFICE_API size_t suffice_state_count(const suffice_function *function);
SUFFICE_API const char *suffice_state_name(const suffice_function *function, size_t index);
/* A copy, as the one output of `*value`. */
SUFFICE_API suffice_error *suffice_state_get(suffice_function *function, const char *name,
                                             suffice_results **value);
/* Copies the argument into the variable of its name, whose dtype and shape it must have. A number
 * is converted. */
SUFFICE_API suffice_error *suffice_state_set(suffice_function *function,
                                             const suffice_argument *value);
/* Writes a safetensors file, atomically. */
SUFFICE_API suffice_error *suffice_state_save(suffice_function *function, const char *path);
/* The file must hold every variable and nothing else. */
SUFFICE_API suffice_error *suffice_state_restore(suffice_function *function, const char *path);

typedef enum { SUFFICE_EMIT_IR, SUFFICE_EMIT_LLVM, SUFFICE_EMIT_ASM } suffice_emit;

typedef struct {
    /* A pass's name, "activity", "lower", "separate" or "all". NULL stops at the first point that
     * shows all that was asked for: the passes listed, the separation or the gradients; with `diff`
     * or `why` it is "all". */
    const char *after;
    const char *passes;            /* a comma-separated list to run in place of the usual ones */
    const char *const *data_names; /* separate these arguments from the parameters */
    size_t data_count;
    suffice_emit emit;
    bool types;
    bool positions; /* ends lines with their place in the source */
    bool diff;      /* shows only the lines that each pass changed */
    bool why;       /* lists the rules that fired, and those that lacked a fact */
    bool colour;    /* for a terminal */
} suffice_dump_options;

/* Arguments may be types, or missing. The caller releases `*text` with free(). */
SUFFICE_API suffice_error *suffice_dump(suffice_function *function, const suffice_request *request,
                                        const suffice_dump_options *options, char **text);

#endif
