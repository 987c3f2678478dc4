/* Wraps suffice/model.h. _core.pyi gives the signatures. The package lets one thread at a time
 * change or inspect a model; the handle's lock keeps calls out while it changes. */
#include "binding.h"

static PyObject *bind(PyObject *Py_UNUSED(module), PyObject *arguments) {
    SCOPED Call call;
    Handle *handle = call_begin_on(&call, arguments, as_function);
    if (!handle)
        return NULL;
    suffice_model *model = NULL;
    call_enter(&call, false);
    suffice_error *error = suffice_bind(handle->function, &call.request, &model);
    call_leave(&call);
    return error ? raise_error(handle->explain, error) : handle_new(NULL, model, handle->explain);
}

static void begin_change(Call *call, Handle *handle) {
    call_enter(call, false);
    pthread_rwlock_wrlock(&handle->lock);
}

static void end_change(Call *call, Handle *handle) {
    pthread_rwlock_unlock(&handle->lock);
    call_leave(call);
    handle->version++;
}

static PyObject *update(PyObject *Py_UNUSED(module), PyObject *arguments) {
    SCOPED Call call;
    Handle *handle = call_begin_on(&call, arguments, as_model);
    if (!handle)
        return NULL;
    begin_change(&call, handle);
    suffice_error *error = suffice_model_update(handle->model, &call.request);
    end_change(&call, handle);
    return none_or_raise(handle, error);
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle, *other;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_model, &handle, as_model, &other))
        return NULL;
    Call call = {0};
    begin_change(&call, handle);
    suffice_error *error = suffice_model_merge(handle->model, other->model);
    end_change(&call, handle);
    return none_or_raise(handle, error);
}

/* Exchanges two models, of which nothing else may be using the second. */
static PyObject *swap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle, *other;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_model, &handle, as_model, &other))
        return NULL;
    Call call = {0};
    begin_change(&call, handle);
    suffice_model *old = handle->model;
    handle->model = other->model;
    other->model = old;
    end_change(&call, handle);
    other->version++;
    Py_RETURN_NONE;
}

static PyObject *spans_rows(PyObject *Py_UNUSED(module), PyObject *arguments) {
    SCOPED Call call;
    Handle *handle = call_begin_on(&call, arguments, as_function);
    if (!handle)
        return NULL;
    bool spans = false;
    call_enter(&call, false);
    suffice_error *error = suffice_spans_rows(handle->function, &call.request, &spans);
    call_leave(&call);
    return error ? raise_error(handle->explain, error) : PyBool_FromLong(spans);
}

static PyObject *hessian(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs, *gradients;
    if (!PyArg_ParseTuple(arguments, "O&OO", as_model, &handle, &pairs, &gradients))
        return NULL;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients))
        return NULL;
    suffice_results *results = NULL;
    call_enter(&call, false);
    suffice_error *error = suffice_model_hessian(handle->model, &call.request, &results);
    call_leave(&call);
    PyObject *result = error ? raise_error(handle->explain, error)
                             : call_value(&call, suffice_results_output(results, 1));
    suffice_results_free(results);
    return result;
}

static PyObject *summary(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    const suffice_model *model = handle->model;
    return Py_BuildValue("sLN", suffice_model_name(model), (long long)suffice_model_rows(model),
                         PyBool_FromLong(suffice_model_reduced(model)));
}

static PyObject *parameter_shapes(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < suffice_model_parameter_count(handle->model); i++) {
        suffice_tensor type = suffice_model_parameter_type(handle->model, i);
        for (int axis = 0; axis < type.rank; axis++) {
            int64_t labels = suffice_model_parameter_labels(handle->model, i, axis).count;
            if (type.shape[axis] < 0 && labels > 0)
                type.shape[axis] = labels;
        }
        append(&list, Py_BuildValue("sN", suffice_dtype_name(type.dtype),
                                    PyArray_IntTupleFromIntp(type.rank, type.shape)));
    }
    return list;
}

static PyObject *describe_argument(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&s", as_model, &handle, &name))
        return NULL;
    suffice_labels labels = suffice_model_labels(handle->model, name);
    return Py_BuildValue("NN", PyBool_FromLong(suffice_model_streams(handle->model, name)),
                         list_of_strings(labels.items, labels.count));
}

static PyObject *list_statistics(Call *call, Handle *handle) {
    const suffice_statistic *found = NULL;
    size_t count = 0;
    call_enter(call, false);
    suffice_error *error = suffice_model_statistics(handle->model, &found, &count);
    call_leave(call);
    if (error)
        return raise_error(handle->explain, error);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        const suffice_statistic *each = &found[i];
        append(&list, Py_BuildValue("sNzzN", each->expression, call_value(call, &each->value),
                                    each->coefficient, each->grouping,
                                    list_of_strings(each->groups,
                                                    each->grouping ? each->value.shape[0] : 0)));
    }
    return list;
}

static PyObject *statistics(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    SCOPED Call call;
    return call_begin(&call, 0) ? list_statistics(&call, handle) : NULL;
}

static PyObject *leftovers(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    const suffice_leftover *found = NULL;
    size_t count = suffice_model_leftovers(handle->model, &found);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        append(&list, Py_BuildValue("sszi", found[i].expression, found[i].reason, found[i].path,
                                    found[i].line));
    return list;
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *object) {
    Handle *handle;
    if (!as_model(object, &handle))
        return NULL;
    void *bytes = NULL;
    size_t length = 0;
    suffice_error *error = suffice_model_encode(handle->model, true, &bytes, &length);
    PyObject *result = error ? raise_error(handle->explain, error)
                             : PyBytes_FromStringAndSize(bytes, (Py_ssize_t)length);
    free(bytes);
    return result;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *bytes;
    Py_ssize_t length = 0;
    PyObject *explain;
    if (!PyArg_ParseTuple(arguments, "y#O", &bytes, &length, &explain))
        return NULL;
    suffice_model *model = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    suffice_error *error = suffice_model_decode(NULL, bytes, (size_t)length, &model);
    PyEval_RestoreThread(thread);
    return error ? raise_error(explain, error) : handle_new(NULL, model, explain);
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
    {"swap", swap, METH_VARARGS, NULL},
    {"spans_rows", spans_rows, METH_VARARGS, NULL},
    {"hessian", hessian, METH_VARARGS, NULL},
    {"summary", summary, METH_O, NULL},
    {"parameter_shapes", parameter_shapes, METH_O, NULL},
    {"describe_argument", describe_argument, METH_VARARGS, NULL},
    {"leftovers", leftovers, METH_O, NULL},
    {"encode", encode, METH_O, NULL},
    {"decode", decode, METH_VARARGS, NULL},
    {"statistics", statistics, METH_O, NULL},
    {"save", save, METH_VARARGS, NULL},
    {"load", load, METH_VARARGS, NULL},
    {0},
};
