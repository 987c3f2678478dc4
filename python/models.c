/* Wraps suffice/model.h. _core.pyi gives the signatures. The package lets one thread at a time
 * change or inspect a model; the handle's lock keeps calls out while it changes. */
#include "binding.h"

static PyObject *bind(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "O&O", as_function, &handle, &pairs))
        return NULL;
    PyObject *result = NULL;
    Call call;
    if (call_begin_with(&call, pairs, Py_None)) {
        suffice_model *model = NULL;
        call_enter(&call, false);
        suffice_error *error = suffice_bind(handle->function, &call.request, &model);
        call_leave(&call);
        result =
            error ? raise_error(handle->explain, error) : handle_new(NULL, model, handle->explain);
    }
    call_end(&call);
    return result;
}

static PyObject *update(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "O&O", as_model, &handle, &pairs))
        return NULL;
    PyObject *result = NULL;
    Call call;
    if (call_begin_with(&call, pairs, Py_None)) {
        call_enter(&call, false);
        pthread_rwlock_wrlock(&handle->lock);
        suffice_error *error = suffice_model_update(handle->model, &call.request);
        pthread_rwlock_unlock(&handle->lock);
        call_leave(&call);
        result = none_or_raise(handle, error);
    }
    call_end(&call);
    return result;
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle, *other;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_model, &handle, as_model, &other))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&handle->lock);
    suffice_error *error = suffice_model_merge(handle->model, other->model);
    pthread_rwlock_unlock(&handle->lock);
    PyEval_RestoreThread(thread);
    return none_or_raise(handle, error);
}

static PyObject *rows(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    return as_model(object, &handle) ? PyLong_FromLongLong(suffice_model_rows(handle->model))
                                     : NULL;
}

static PyObject *reduced(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    return as_model(object, &handle) ? PyBool_FromLong(suffice_model_reduced(handle->model)) : NULL;
}

static PyObject *list_statistics(Call *call, Handle *handle) {
    const suffice_statistic *found = NULL;
    size_t count = 0;
    call_enter(call, false);
    suffice_error *error = suffice_model_statistics(handle->model, &found, &count);
    call_leave(call);
    if (error)
        return raise_error(handle->explain, error);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *pair =
            Py_BuildValue("sN", found[i].expression, call_value(call, &found[i].value));
        if (!pair || PyList_SetItem(list, (Py_ssize_t)i, pair) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *statistics(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    Call call;
    PyObject *list = call_begin(&call, 0) ? list_statistics(&call, handle) : NULL;
    call_end(&call);
    return list;
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    const char *path;
    int keep_rows = 0;
    if (!PyArg_ParseTuple(arguments, "O&yp", as_model, &handle, &path, &keep_rows))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    suffice_error *error = suffice_model_save(handle->model, path, keep_rows);
    PyEval_RestoreThread(thread);
    return none_or_raise(handle, error);
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *owner, *explain;
    const char *path;
    Handle *handle = NULL;
    if (!PyArg_ParseTuple(arguments, "OyO", &owner, &path, &explain) ||
        (owner != Py_None && !as_function(owner, &handle)))
        return NULL;
    suffice_model *model = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    suffice_error *error = suffice_model_load(handle ? handle->function : NULL, path, &model);
    PyEval_RestoreThread(thread);
    return error ? raise_error(explain, error) : handle_new(NULL, model, explain);
}

PyMethodDef model_methods[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"update", update, METH_VARARGS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {"rows", rows, METH_O, NULL},
    {"reduced", reduced, METH_O, NULL},
    {"statistics", statistics, METH_O, NULL},
    {"save", save, METH_VARARGS, NULL},
    {"load", load, METH_VARARGS, NULL},
    {0},
};
