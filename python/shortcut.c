/* Repeating the last call on scalars, at the cost of little more than the compiled code. A shortcut
 * runs only while nothing else is in the library, and keeps the GIL, so it needs no lock. */
#include "binding.h"

#include <numpy/arrayscalars.h>

enum { MOST_SCALARS = 24 };

struct Shortcut {
    suffice_shortcut *code; /* NULL if such calls have none, or take long */
    uint64_t version;       /* the handle's, when this was made */
    PyObject *names;        /* the keywords, or NULL */
    Py_ssize_t count;
    PyTypeObject *types[MOST_SCALARS];
    suffice_scalar values[MOST_SCALARS]; /* after the first `count`, the hidden arguments */
    Py_ssize_t output_count;             /* -1 for one that is not in a tuple */
    Py_ssize_t gradient_count;           /* -1 if none were asked for */
};

void shortcut_free(Shortcut *shortcut) {
    if (!shortcut)
        return;
    suffice_shortcut_free(shortcut->code);
    Py_XDECREF(shortcut->names);
    PyMem_Free(shortcut);
}

static bool is_scalar_type(const PyTypeObject *type) {
    return type == &PyFloat_Type || type == &PyDoubleArrType_Type || type == &PyLong_Type;
}

static bool read_scalar(PyObject *value, suffice_scalar *scalar) {
    int overflow = 0;
    if (PyLong_CheckExact(value))
        scalar->integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    else
        scalar->real = PyFloat_AS_DOUBLE(value);
    return !overflow;
}

static bool matches(const Shortcut *shortcut, const Handle *handle, Vector given) {
    if (!shortcut || shortcut->version != handle->version || shortcut->count != given.count ||
        shortcut->names != given.names)
        return false;
    for (Py_ssize_t i = 0; i < given.count; i++)
        if (!Py_IS_TYPE(given.values[i], shortcut->types[i]))
            return false;
    return true;
}

static suffice_shortcut *find_code(const Handle *handle, const suffice_request *request) {
    suffice_shortcut *code = NULL;
    if (handle->function)
        suffice_error_free(suffice_function_shortcut(handle->function, request, &code));
    else if (suffice_model_kept_rows(handle->model) < LARGE_INPUT)
        suffice_error_free(suffice_model_shortcut(handle->model, request, &code));
    return code;
}

void shortcut_learn(Shortcut **slot, const Handle *handle, const Call *call, Vector given,
                    PyObject *result, bool gradients) {
    size_t count = call->request.argument_count;
    if (count > MOST_SCALARS || call->out)
        return;
    for (Py_ssize_t i = 0; i < given.count; i++)
        if (!is_scalar_type(Py_TYPE(given.values[i])))
            return;
    if (result == Py_None || !library_is_idle() || matches(*slot, handle, given))
        return;
    Shortcut *made = PyMem_Malloc(sizeof *made);
    if (!made)
        return;
    PyObject *outputs = gradients ? PyTuple_GET_ITEM(result, 0) : result;
    *made = (Shortcut){
        .code = find_code(handle, &call->request),
        .version = handle->version,
        .names = Py_XNewRef(given.names),
        .count = given.count,
        .output_count = PyTuple_Check(outputs) ? PyTuple_GET_SIZE(outputs) : -1,
        .gradient_count = gradients ? (Py_ssize_t)call->request.gradient_count : -1,
    };
    for (Py_ssize_t i = 0; i < given.count; i++)
        made->types[i] = Py_TYPE(given.values[i]);
    for (size_t i = 0; made->code && i < count; i++)
        memcpy(&made->values[i], call->arguments[i].tensor.data, sizeof *made->values);
    shortcut_free(*slot);
    *slot = made;
}

static PyObject *tuple_of_reals(const double *values, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *value = new_float64(values[i]);
        if (value)
            PyTuple_SET_ITEM(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *pack(const double *results, Py_ssize_t outputs, Py_ssize_t gradients) {
    PyObject *value = outputs < 0 ? new_float64(results[0]) : tuple_of_reals(results, outputs);
    if (!value || gradients < 0)
        return value;
    return pair_of(value, tuple_of_reals(results + (outputs < 0 ? 1 : outputs), gradients));
}

/* Work that is long enough to poll belongs on the usual path, where it can release the GIL. */
static bool give_up(void *was_long) {
    *(bool *)was_long = true;
    return true;
}

PyObject *shortcut_call(Shortcut *shortcut, const Handle *handle, Vector given) {
    if (!matches(shortcut, handle, given) || !shortcut->code || !library_is_idle())
        return NULL;
    for (Py_ssize_t i = 0; i < given.count; i++)
        if (!read_scalar(given.values[i], &shortcut->values[i]))
            return NULL;
    bool was_long = false;
    suffice_run_options options = {.interrupted = give_up, .user = &was_long};
    double results[MOST_SCALARS];
    if (suffice_shortcut_run(shortcut->code, shortcut->values, results, &options))
        return pack(results, shortcut->output_count, shortcut->gradient_count);
    if (was_long) {
        suffice_shortcut_free(shortcut->code);
        shortcut->code = NULL;
    }
    return NULL;
}
