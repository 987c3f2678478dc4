/* Wraps suffice/fit.h and conditional.h. _core.pyi gives the signatures. */
#include "binding.h"

static PyObject *describe_fit(Call *call, const suffice_fit *fit) {
    PyObject *estimates = PyList_New(0);
    for (size_t i = 0; estimates && i < fit->estimate_count; i++) {
        const suffice_estimate *each = &fit->estimates[i];
        append(&estimates, Py_BuildValue("sNN", each->name, call_value(call, &each->value),
                                         call_value(call, &each->standard_error)));
    }
    return Py_BuildValue("isdNNN", (int)fit->status, fit->message, fit->value, estimates,
                         list_of_strings(fit->elements, fit->covariance.shape[0]),
                         call_value(call, &fit->covariance));
}

static PyObject *run_fit(Call *call, Handle *handle, size_t start_count, bool minimize) {
    suffice_fit_request request = {
        .start = call->arguments,
        .start_count = start_count,
        .fixed = call->arguments + start_count,
        .fixed_count = call->request.argument_count - start_count,
        .minimize = minimize,
        .options = call->request.options,
    };
    suffice_fit *found = NULL;
    call_enter(call, false);
    suffice_error *error = suffice_model_fit(handle->model, &request, &found);
    call_leave(call);
    PyObject *result = error ? raise_error(handle->explain, error) : describe_fit(call, found);
    suffice_fit_free(found);
    return result;
}

static PyObject *fit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    PyObject *pairs;
    unsigned start_count = 0;
    int minimize = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!Ip", as_model, &handle, &PyTuple_Type, &pairs,
                          &start_count, &minimize))
        return NULL;
    if (start_count > PyTuple_GET_SIZE(pairs))
        return PyErr_Format(PyExc_ValueError, "there are not %u arguments", start_count);
    SCOPED Call call;
    return call_begin_with(&call, pairs, Py_None) ? run_fit(&call, handle, start_count, minimize)
                                                  : NULL;
}

static PyObject *describe_conditional(Call *call, const suffice_conditional *found) {
    PyObject *parameters = PyList_New(0);
    for (size_t i = 0; parameters && i < found->parameter_count; i++) {
        const suffice_family_parameter *each = &found->parameters[i];
        append(&parameters, Py_BuildValue("sN", each->name, call_value(call, &each->value)));
    }
    return Py_BuildValue("sN", found->family, parameters);
}

static PyObject *conditional(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Handle *handle;
    const char *variable;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "O&sO", as_model, &handle, &variable, &pairs))
        return NULL;
    SCOPED Call call;
    if (!call_begin_with(&call, pairs, Py_None))
        return NULL;
    suffice_conditional *found = NULL;
    call_enter(&call, false);
    suffice_error *error =
        suffice_model_conditional(handle->model, variable, &call.request, &found);
    call_leave(&call);
    PyObject *result =
        error ? raise_error(handle->explain, error) : describe_conditional(&call, found);
    suffice_conditional_free(found);
    return result;
}

PyMethodDef fit_methods[] = {
    {"fit", fit, METH_VARARGS, NULL},
    {"conditional", conditional, METH_VARARGS, NULL},
    {0},
};
