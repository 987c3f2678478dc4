/* Wraps suffice/function.h, names.h and build.h. _core.pyi gives the signatures. */
#include "binding.h"

static PyObject *parse(PyObject *Py_UNUSED(module), PyObject *arguments) {
    suffice_source source = {0};
    int kind = 0;
    PyObject *explain;
    if (!PyArg_ParseTuple(arguments, "iszzO", &kind, &source.text, &source.path, &source.entry,
                          &explain))
        return NULL;
    source.kind = (suffice_source_kind)kind;
    suffice_function *function = NULL;
    suffice_error *error = suffice_function_parse(&source, &function);
    return error ? raise_error(explain, error) : handle_new(function, NULL, explain);
}

static PyObject *free_names(PyObject *Py_UNUSED(module), PyObject *arguments) {
    suffice_source source = {.kind = SUFFICE_SOURCE_MODULE};
    PyObject *explain;
    if (!PyArg_ParseTuple(arguments, "szO", &source.text, &source.path, &explain))
        return NULL;
    suffice_name_use *uses = NULL;
    size_t count = 0;
    suffice_error *error = suffice_free_names(&source, &uses, &count);
    if (error)
        return raise_error(explain, error);
    PyObject *places = PyList_New(0);
    for (size_t i = 0; places && i < count; i++)
        append(&places, Py_BuildValue("ii", uses[i].line, uses[i].column - 1));
    free(uses);
    return places;
}

static PyObject *function_name(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_function(object, &handle))
        return NULL;
    return PyUnicode_FromString(suffice_function_name(handle->function));
}

static PyObject *call_handle(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs, *gradients, *out;
    if (!PyArg_ParseTuple(arguments, "O!OOO", &handle_type, &handle, &pairs, &gradients, &out))
        return NULL;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients))
        return NULL;
    if (PyArray_CheckExact(out))
        call_set_out(&call, out);
    return invoke(&call, handle, gradients != Py_None);
}

static PyObject *dump(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs, *gradients, *data_names;
    suffice_dump_options options = {0};
    int emit, types, positions, diff, why, colour;
    if (!PyArg_ParseTuple(arguments, "O&OOzzO!i(ppppp)", as_function, &handle, &pairs, &gradients,
                          &options.after, &options.passes, &PyTuple_Type, &data_names, &emit,
                          &types, &positions, &diff, &why, &colour))
        return NULL;
    options.emit = (suffice_emit)emit;
    options.types = types;
    options.positions = positions;
    options.diff = diff;
    options.why = why;
    options.colour = colour;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients) ||
        !borrow_names(&call, data_names, &options.data_names, &options.data_count))
        return NULL;
    char *text = NULL;
    call_enter(&call, false);
    suffice_error *error = suffice_dump(handle->function, &call.request, &options, &text);
    call_leave(&call);
    return text_or_raise(handle, error, text);
}

static PyObject *build(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs, *gradients, *data_names;
    suffice_build_options options = {0};
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&OOyzzzO!", as_function, &handle, &pairs, &gradients, &path,
                          &options.name, &options.target, &options.cpu, &PyTuple_Type, &data_names))
        return NULL;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients) ||
        !borrow_names(&call, data_names, &options.data_names, &options.data_count))
        return NULL;
    call_enter(&call, false);
    suffice_error *error = suffice_build(handle->function, &call.request, &options, path);
    call_leave(&call);
    return none_or_raise(handle, error);
}

static PyObject *clear_cache(PyObject *Py_UNUSED(module), PyObject *explain) {
    suffice_error *error = suffice_cache_clear();
    return error ? raise_error(explain, error) : Py_NewRef(Py_None);
}

static PyObject *state_names(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_function(object, &handle))
        return NULL;
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < suffice_state_count(handle->function); i++)
        append(&names, PyUnicode_FromString(suffice_state_name(handle->function, i)));
    return names;
}

static PyObject *state_get(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_function, &handle, &name))
        return NULL;
    SCOPED Call call;
    if (!call_begin(&call, 0))
        return NULL;
    suffice_results *value = NULL;
    call_enter(&call, true);
    suffice_error *error = suffice_state_get(handle->function, name, &value);
    call_leave(&call);
    return error ? raise_error(handle->explain, error) : call_results(&call, value, false);
}

static PyObject *state_set(PyObject *Py_UNUSED(module), PyObject *arguments) {
    SCOPED Call call;
    Handle *handle = call_begin_on(&call, arguments, as_function);
    if (!handle)
        return NULL;
    suffice_error *error = NULL;
    call_enter(&call, true);
    for (size_t i = 0; !error && i < call.request.argument_count; i++)
        error = suffice_state_set(handle->function, &call.arguments[i]);
    call_leave(&call);
    return none_or_raise(handle, error);
}

static PyObject *use_state_file(PyObject *arguments,
                                suffice_error *(*use)(suffice_function *, const char *)) {
    Handle *handle;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&y", as_function, &handle, &path))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    suffice_error *error = use(handle->function, path);
    PyEval_RestoreThread(thread);
    return none_or_raise(handle, error);
}

static PyObject *state_save(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return use_state_file(arguments, suffice_state_save);
}

static PyObject *state_restore(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return use_state_file(arguments, suffice_state_restore);
}

PyMethodDef function_methods[] = {
    {"parse", parse, METH_VARARGS, NULL},
    {"free_names", free_names, METH_VARARGS, NULL},
    {"function_name", function_name, METH_O, NULL},
    {"call", call_handle, METH_VARARGS, NULL},
    {"dump", dump, METH_VARARGS, NULL},
    {"build", build, METH_VARARGS, NULL},
    {"clear_cache", clear_cache, METH_O, NULL},
    {"state_names", state_names, METH_O, NULL},
    {"state_get", state_get, METH_VARARGS, NULL},
    {"state_set", state_set, METH_VARARGS, NULL},
    {"state_save", state_save, METH_VARARGS, NULL},
    {"state_restore", state_restore, METH_VARARGS, NULL},
    {0},
};
