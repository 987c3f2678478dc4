/* Wraps suffice/debug.h. _core.pyi gives the signatures. */
#include "binding.h"

typedef suffice_error *Reporter(suffice_function *, const suffice_request *, suffice_report **);

static PyObject *report(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Reporter *const reporters[] = {suffice_check, suffice_find_nan, suffice_profile};
    Handle *handle;
    PyObject *pairs, *gradients;
    unsigned kind = 0;
    if (!PyArg_ParseTuple(arguments, "O&IOO", as_function, &handle, &kind, &pairs, &gradients))
        return NULL;
    if (kind >= sizeof reporters / sizeof *reporters)
        return PyErr_Format(PyExc_ValueError, "no report is numbered %u", kind);
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients))
        return NULL;
    suffice_report *made = NULL;
    call_enter(&call, false);
    suffice_error *error = reporters[kind](handle->function, &call.request, &made);
    call_leave(&call);
    PyObject *result =
        error ? raise_error(handle->explain, error)
              : Py_BuildValue("sziL", made->text, made->culprit, made->line, (long long)made->row);
    suffice_report_free(made);
    return result;
}

static PyObject *draw(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs, *gradients, *data_names;
    suffice_draw_options options = {0};
    int format, values, profile;
    if (!PyArg_ParseTuple(arguments, "O&OOizO!pp", as_function, &handle, &pairs, &gradients,
                          &format, &options.after, &PyTuple_Type, &data_names, &values, &profile))
        return NULL;
    options.format = (suffice_draw_format)format;
    options.values = values;
    options.profile = profile;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, gradients) ||
        !borrow_names(&call, data_names, &options.data_names, &options.data_count))
        return NULL;
    char *text = NULL;
    call_enter(&call, false);
    suffice_error *error = suffice_draw(handle->function, &call.request, &options, &text);
    call_leave(&call);
    return text_or_raise(handle, error, text);
}

static PyObject *draw_model(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    int format = 0;
    if (!PyArg_ParseTuple(arguments, "O&i", as_model, &handle, &format))
        return NULL;
    char *text = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    suffice_error *error = suffice_model_draw(handle->model, (suffice_draw_format)format, &text);
    PyEval_RestoreThread(thread);
    return text_or_raise(handle, error, text);
}

static PyObject *write_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path, *bytes;
    Py_ssize_t length;
    PyObject *explain;
    if (!PyArg_ParseTuple(arguments, "yy#O", &path, &bytes, &length, &explain))
        return NULL;
    suffice_error *error = suffice_write_bytes(path, bytes, (size_t)length);
    return error ? raise_error(explain, error) : Py_NewRef(Py_None);
}

PyMethodDef debug_methods[] = {
    {"write_file", write_file, METH_VARARGS, NULL},
    {"draw_model", draw_model, METH_VARARGS, NULL},
    {"report", report, METH_VARARGS, NULL},
    {"draw", draw, METH_VARARGS, NULL},
    {0},
};
