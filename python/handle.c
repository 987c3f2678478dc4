/* Ownership of the library's objects, and its errors as exceptions. */
#include "binding.h"

#include <structmember.h>

PyObject *handle_new(suffice_function *function, suffice_model *model, PyObject *explain) {
    Handle *handle = PyObject_New(Handle, &handle_type);
    if (!handle) {
        suffice_function_free(function);
        suffice_model_free(model);
        return NULL;
    }
    handle->function = function;
    handle->model = model;
    handle->version = 0;
    handle->explain = Py_NewRef(explain);
    pthread_rwlock_init(&handle->lock, NULL);
    return (PyObject *)handle;
}

static void handle_free(PyObject *self) {
    Handle *handle = (Handle *)self;
    suffice_function_free(handle->function);
    suffice_model_free(handle->model);
    pthread_rwlock_destroy(&handle->lock);
    Py_DECREF(handle->explain);
    PyObject_Free(self);
}

static int as_handle(PyObject *object, bool is_model, Handle **handle) {
    if (!Py_IS_TYPE(object, &handle_type) || (((Handle *)object)->model != NULL) != is_model) {
        PyErr_Format(PyExc_TypeError, "expected a %s's handle", is_model ? "model" : "function");
        return 0;
    }
    *handle = (Handle *)object;
    return 1;
}

int as_function(PyObject *object, void *handle) { return as_handle(object, false, handle); }

int as_model(PyObject *object, void *handle) { return as_handle(object, true, handle); }

/* A message may quote a file name or a file's bytes, which need not be UTF-8. */
static PyObject *decode(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *raise_error(PyObject *explain, suffice_error *error) {
    if (!PyErr_Occurred()) {
        PyObject *exception = PyObject_CallFunction(
            explain, "iNNNii", (int)error->kind, decode(error->message), decode(error->report),
            decode(error->path), error->line, error->column);
        if (exception)
            PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_XDECREF(exception);
    }
    suffice_error_free(error);
    return NULL;
}

PyObject *none_or_raise(const Handle *handle, suffice_error *error) {
    return error ? raise_error(handle->explain, error) : Py_NewRef(Py_None);
}

PyObject *text_or_raise(const Handle *handle, suffice_error *error, char *text) {
    PyObject *result = error ? raise_error(handle->explain, error) : decode(text);
    free(text);
    return result;
}

void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *list_of_strings(const char *const *texts, int64_t count) {
    PyObject *list = PyList_New(0);
    for (int64_t i = 0; list && i < count; i++)
        append(&list, decode(texts[i]));
    return list;
}

static PyObject *handle_parameters(PyObject *self, void *Py_UNUSED(closure)) {
    const suffice_function *function = ((Handle *)self)->function;
    const suffice_model *model = ((Handle *)self)->model;
    size_t count =
        model ? suffice_model_parameter_count(model) : suffice_function_parameter_count(function);
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < count; i++)
        append(&names, decode(model ? suffice_model_parameter(model, i)
                                    : suffice_function_parameter(function, i)));
    if (names)
        Py_SETREF(names, PyList_AsTuple(names));
    return names;
}

static PyGetSetDef handle_properties[] = {{.name = "parameters", .get = handle_parameters}, {0}};

static PyMemberDef handle_members[] = {
    {.name = "explain",
     .type = T_OBJECT_EX,
     .offset = offsetof(Handle, explain),
     .flags = READONLY},
    {0},
};

PyTypeObject handle_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "suffice._core.Handle",
    .tp_doc = "A function or a model of the C library.",
    .tp_basicsize = sizeof(Handle),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = handle_free,
    .tp_getset = handle_properties,
    .tp_members = handle_members,
};
