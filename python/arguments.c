/* Python values as arguments of the library. */
#include "binding.h"

int numpy_type(suffice_dtype dtype) {
    static const int types[] = {
        [SUFFICE_BOOL] = NPY_BOOL, [SUFFICE_U8] = NPY_UINT8,    [SUFFICE_I32] = NPY_INT32,
        [SUFFICE_I64] = NPY_INT64, [SUFFICE_F32] = NPY_FLOAT32, [SUFFICE_F64] = NPY_FLOAT64,
    };
    return types[dtype];
}

static bool find_dtype(int type, suffice_dtype *dtype) {
    for (int candidate = SUFFICE_F64; candidate >= 0; candidate--) {
        *dtype = (suffice_dtype)candidate;
        if (numpy_type(*dtype) == (type == NPY_LONGLONG ? NPY_INT64 : type))
            return true;
    }
    return false;
}

static Conversion convert_array(Call *call, PyArrayObject *array, suffice_argument *argument) {
    suffice_tensor *tensor = &argument->tensor;
    tensor->rank = PyArray_NDIM(array);
    if (!find_dtype(PyArray_TYPE(array), &tensor->dtype) || !PyArray_ISBEHAVED_RO(array) ||
        tensor->rank > SUFFICE_MAX_RANK)
        return NOT_PLAIN;
    tensor->data = PyArray_DATA(array);
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = PyArray_DIM(array, axis);
        tensor->strides[axis] = PyArray_STRIDE(array, axis);
        /* NumPy lets a stride that is never used be anything. */
        if (tensor->shape[axis] <= 1 && tensor->strides[axis] % PyArray_ITEMSIZE(array) != 0)
            tensor->strides[axis] = 0;
        count *= tensor->shape[axis];
    }
    argument->read_only = !PyArray_ISWRITEABLE(array);
    argument->is_shared = tensor->rank == 0 && !argument->read_only;
    call->elements += count;
    return CONVERTED;
}

static Conversion convert_scalar(Call *call, PyObject *value, suffice_argument *argument) {
    suffice_tensor *tensor = &argument->tensor;
    tensor->data = call_allocate(call, sizeof(double));
    if (!tensor->data)
        return CONVERSION_FAILED;
    argument->kind = SUFFICE_ARGUMENT_NUMBER;
    if (PyFloat_CheckExact(value)) {
        tensor->dtype = SUFFICE_F64;
        *(double *)tensor->data = PyFloat_AS_DOUBLE(value);
        return CONVERTED;
    }
    if (PyBool_Check(value)) {
        tensor->dtype = SUFFICE_BOOL;
        *(uint8_t *)tensor->data = value == Py_True;
        return CONVERTED;
    }
    if (PyLong_CheckExact(value)) {
        int overflow = 0;
        tensor->dtype = SUFFICE_I64;
        *(int64_t *)tensor->data = PyLong_AsLongLongAndOverflow(value, &overflow);
        return overflow ? NOT_PLAIN : CONVERTED;
    }
    if (!PyArray_IsScalar(value, Generic))
        return NOT_PLAIN;
    PyArray_Descr *descriptor = PyArray_DescrFromScalar(value);
    if (!descriptor)
        return CONVERSION_FAILED;
    bool is_known = find_dtype(descriptor->type_num, &tensor->dtype);
    Py_DECREF(descriptor);
    if (!is_known)
        return NOT_PLAIN;
    argument->kind = SUFFICE_ARGUMENT_TENSOR;
    PyArray_ScalarAsCtype(value, tensor->data);
    return CONVERTED;
}

/* Packed parameters, which optimisers and people often pass as a list of floats. */
static Conversion convert_floats(Call *call, PyObject *sequence, suffice_argument *argument) {
    int64_t count = PySequence_Fast_GET_SIZE(sequence);
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    for (int64_t i = 0; i < count; i++)
        if (!PyFloat_Check(items[i]))
            return NOT_PLAIN;
    double *values = call_allocate(call, (size_t)count * sizeof *values);
    if (!values)
        return CONVERSION_FAILED;
    for (int64_t i = 0; i < count; i++)
        values[i] = PyFloat_AS_DOUBLE(items[i]);
    argument->tensor = suffice_tensor_view(values, SUFFICE_F64, 1, &count);
    argument->read_only = argument->is_list = true;
    call->elements += count;
    return CONVERTED;
}

static const char *borrow_string(PyObject *string) {
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(string, &length);
    if (text && strlen(text) != (size_t)length) {
        PyErr_Format(PyExc_ValueError, "%R holds a null character", string);
        return NULL;
    }
    return text;
}

static Conversion convert(Call *call, PyObject *value, suffice_argument *argument) {
    if (PyArray_CheckExact(value))
        return convert_array(call, (PyArrayObject *)value, argument);
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value))
        return convert_floats(call, value, argument);
    if (value == Py_None) {
        argument->kind = SUFFICE_ARGUMENT_NONE;
        return CONVERTED;
    }
    if (PyUnicode_Check(value)) {
        argument->kind = SUFFICE_ARGUMENT_STRING;
        argument->text = borrow_string(value);
        return argument->text ? CONVERTED : CONVERSION_FAILED;
    }
    return convert_scalar(call, value, argument);
}

static suffice_argument *next_argument(Call *call, PyObject *name) {
    suffice_argument *argument = &call->arguments[call->request.argument_count++];
    /* Field by field, since clearing the unused extents would slow a call on scalars. */
    argument->name = argument->text = NULL;
    argument->kind = SUFFICE_ARGUMENT_TENSOR;
    argument->tensor.data = NULL;
    argument->tensor.dtype = SUFFICE_F64;
    argument->tensor.rank = 0;
    argument->labels = NULL;
    argument->label_count = 0;
    argument->read_only = argument->is_list = argument->is_shared = false;
    if (name)
        argument->name = borrow_string(name);
    return !name || argument->name ? argument : NULL;
}

Conversion add_plain_argument(Call *call, PyObject *name, PyObject *value) {
    suffice_argument *argument = next_argument(call, name);
    return argument ? convert(call, value, argument) : CONVERSION_FAILED;
}

bool borrow_names(Call *call, PyObject *tuple, const char *const **texts, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    const char **items = size < 0 ? NULL : call_allocate(call, (size_t)size * sizeof *items);
    for (Py_ssize_t i = 0; items && i < size; i++) {
        items[i] = borrow_string(PyTuple_GET_ITEM(tuple, i));
        if (!items[i])
            return false;
    }
    *texts = items;
    *count = (size_t)size;
    return items;
}

static bool add_pair(Call *call, PyObject *name, PyObject *value) {
    suffice_argument *argument = next_argument(call, name == Py_None ? NULL : name);
    if (!argument)
        return false;
    if (PyBytes_CheckExact(value)) {
        argument->kind = SUFFICE_ARGUMENT_TYPE;
        argument->text = PyBytes_AS_STRING(value);
        return true;
    }
    /* An array comes in a tuple: alone if it was a list, or with its labels. */
    if (PyTuple_CheckExact(value) && PyTuple_GET_SIZE(value) == 1) {
        argument->is_list = true;
        value = PyTuple_GET_ITEM(value, 0);
    } else if (PyTuple_CheckExact(value) && PyTuple_GET_SIZE(value) == 2) {
        size_t count = 0;
        if (!borrow_names(call, PyTuple_GET_ITEM(value, 1), &argument->labels, &count))
            return false;
        argument->label_count = (int64_t)count;
        value = PyTuple_GET_ITEM(value, 0);
    }
    Conversion conversion = convert(call, value, argument);
    if (conversion == NOT_PLAIN)
        PyErr_Format(PyExc_TypeError, "cannot pass a %s", Py_TYPE(value)->tp_name);
    return conversion == CONVERTED;
}

bool add_arguments(Call *call, PyObject *pairs) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pairs); i++) {
        PyObject *pair = PyTuple_GET_ITEM(pairs, i);
        if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2) {
            PyErr_SetString(PyExc_TypeError, "expected a name and a value");
            return false;
        }
        if (!add_pair(call, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1)))
            return false;
    }
    return true;
}

bool ask_for_gradients(Call *call, PyObject *names) {
    suffice_request *request = &call->request;
    return names == Py_None ||
           borrow_names(call, names, &request->gradients, &request->gradient_count);
}

bool call_begin_with(Call *call, PyObject *pairs, PyObject *gradients) {
    Py_ssize_t count = PyTuple_Size(pairs);
    return call_begin(call, count < 0 ? 0 : (size_t)count) && count >= 0 &&
           add_arguments(call, pairs) && ask_for_gradients(call, gradients);
}

Handle *call_begin_on(Call *call, PyObject *arguments, int (*as_handle)(PyObject *, void *)) {
    Handle *handle;
    PyObject *pairs;
    if (PyArg_ParseTuple(arguments, "O&O", as_handle, &handle, &pairs))
        return call_begin_with(call, pairs, Py_None) ? handle : NULL;
    call_begin(call, 0); /* for call_end */
    return NULL;
}
