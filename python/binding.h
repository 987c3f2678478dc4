/* The extension module suffice._core: the C API with Python values in and out. Anything that need
 * not be fast is left to the package. Functions that return a PyObject return a new reference, or
 * NULL with an exception set; those that return bool set one when they give false. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL binding_numpy_api
#ifndef BINDING_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include <pthread.h>
#include <suffice.h>

/* handle.c */

/* Owns a function or a model. */
typedef struct {
    PyObject ob_base;
    suffice_function *function;
    suffice_model *model;
    PyObject *explain;     /* makes an exception from the fields of a suffice_error */
    uint64_t version;      /* counts a model's changes */
    pthread_rwlock_t lock; /* held to use a model, and alone to change it */
} Handle;

extern PyTypeObject handle_type;

/* Takes whichever of the two is not NULL, even when it fails. */
PyObject *handle_new(suffice_function *function, suffice_model *model, PyObject *explain);
/* Converters for the "O&" format. */
int as_function(PyObject *object, void *handle);
int as_model(PyObject *object, void *handle);
/* Frees the error and returns NULL. An exception that a callback has set takes precedence. */
PyObject *raise_error(PyObject *explain, suffice_error *error);
PyObject *none_or_raise(const Handle *handle, suffice_error *error);
/* Frees the text, which is NULL if there was an error. */
PyObject *text_or_raise(const Handle *handle, suffice_error *error, char *text);
/* Frees the item, which may be NULL; on failure it also frees the list and sets it to NULL. */
void append(PyObject **list, PyObject *item);
PyObject *list_of_strings(const char *const *texts, int64_t count);

/* call.c */

/* Below this many elements, giving up the GIL costs more than it lets others gain. */
enum { LARGE_INPUT = 32768 };

typedef struct Spill Spill;
typedef struct Output Output;

/* One use of the library. It borrows its arguments, which the caller keeps alive. */
typedef struct {
    suffice_request request;
    suffice_argument *arguments;
    int64_t elements;        /* in all the arguments */
    PyObject *out;           /* an array to hold the first output if it fits, or NULL */
    Py_ssize_t out_position; /* among the values of a vectorcall */
    Output *outputs;         /* the arrays made for results */
    PyThreadState *saved;    /* set while the GIL is released */
    double last_poll;
    Spill *spills;
    size_t used;
    _Alignas(max_align_t) char space[4096];
} Call;

/* Declares a Call that ends with its block. It must be begun at once, if only to fail. */
#define SCOPED __attribute__((cleanup(call_end)))

bool call_begin(Call *call, size_t argument_capacity);
void call_end(Call *call);
/* Memory that lives until call_end. */
void *call_allocate(Call *call, size_t size);
/* The library runs between these two, and Python's API must not be used. Quick work keeps the GIL
 * until it turns out to be slow. */
void call_enter(Call *call, bool is_quick);
void call_leave(Call *call);
/* Whether no thread is between those two. */
bool library_is_idle(void);
/* Whether an output can be written straight into the array. */
bool can_hold(PyArrayObject *array, const suffice_tensor *tensor);
/* Offers an array for the first result, which is then made in that array's order. */
void call_set_out(Call *call, PyObject *out);

static inline PyObject *new_float64(double value) {
    PyDoubleScalarObject *scalar = PyObject_New(PyDoubleScalarObject, &PyDoubleArrType_Type);
    if (scalar)
        scalar->obval = value;
    return (PyObject *)scalar;
}

PyObject *new_scalar(const void *value, suffice_dtype dtype);
/* Takes both references. The second may be NULL, after an error. */
PyObject *pair_of(PyObject *first, PyObject *second);
/* A NumPy scalar, or the array that the call made for this tensor, or else a copy. */
PyObject *call_value(Call *call, const suffice_tensor *tensor);
/* Frees the results, and gives the outputs as the function returned them. With `gradients`, gives
 * the pair of those and a tuple of the gradients. */
PyObject *call_results(Call *call, suffice_results *results, bool gradients);

/* arguments.c */

int numpy_type(suffice_dtype dtype);

typedef enum { CONVERTED, NOT_PLAIN, CONVERSION_FAILED } Conversion;

/* Adds a Python number, a list of floats, a string, None, or a NumPy scalar or array that the
 * library can read in place. `name` is NULL for the next by position. */
Conversion add_plain_argument(Call *call, PyObject *name, PyObject *value);
/* Adds a tuple of (name or None, value) pairs. Besides plain values, bytes stand for a type, and a
 * pair of positions and a tuple of strings for a column of labels. */
bool add_arguments(Call *call, PyObject *pairs);
/* call_begin with those pairs, and with a tuple of the names to differentiate by, or None. */
bool call_begin_with(Call *call, PyObject *pairs, PyObject *gradients);
/* call_begin_with, from the tuple (handle, pairs). Gives the handle, borrowed, or NULL. */
Handle *call_begin_on(Call *call, PyObject *arguments, int (*as_handle)(PyObject *, void *));
bool ask_for_gradients(Call *call, PyObject *names);
/* The texts of a tuple of strings. */
bool borrow_names(Call *call, PyObject *tuple, const char *const **texts, size_t *count);

/* shortcut.c */

/* The arguments of a vectorcall. The last have the names in the tuple, if there is one. */
typedef struct {
    PyObject *const *values;
    Py_ssize_t count;
    PyObject *names;
} Vector;

typedef struct Shortcut Shortcut;

enum { KEPT_SHORTCUTS = 4 };

/* For the kinds of call that one target has had lately, the latest first. */
typedef struct {
    Shortcut *items[KEPT_SHORTCUTS];
    unsigned misses;
} Shortcuts;

/* Remembers a call that has just given this result. The pairs of `hidden` must outlive that. */
void shortcuts_learn(Shortcuts *shortcuts, const Handle *handle, const Call *call, Vector given,
                     PyObject *hidden, PyObject *result, bool gradients);
/* Gives NULL with no exception set when the call must go the usual way. */
PyObject *shortcuts_call(Shortcuts *shortcuts, const Handle *handle, Vector given);
void shortcuts_clear(Shortcuts *shortcuts);

/* caller.c */

extern PyTypeObject caller_type;
extern PyMethodDef guard_methods[];

/* Calls a function or a model with the arguments added. */
PyObject *invoke(Call *call, Handle *handle, bool gradients);

/* The wrappers of the public headers. */

extern PyMethodDef function_methods[];
extern PyMethodDef debug_methods[];
extern PyMethodDef model_methods[];
extern PyMethodDef fit_methods[];

#endif
