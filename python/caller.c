/* The base class of whatever users call. A call goes straight to the library while its arguments
 * are plain and its target's guards hold. Any other goes to the subclass's _call. */
#include "binding.h"

/* The fields of the tuple that _aim stores. A call holds it, so another thread may replace it. */
enum {
    TARGET_HANDLE,
    TARGET_GRADIENTS,
    TARGET_GUARDS,
    TARGET_HIDDEN, /* arguments to add to every call */
    TARGET_STORE,  /* copies a result into `out`; None if that is an ordinary keyword */
};

/* A guard holds while read(owner, key) is the very object expected. The commonest need no call:
 * with None to read, a dict's item or a function's code is meant. */
enum { GUARD_READ, GUARD_OWNER, GUARD_KEY, GUARD_EXPECTED, GUARD_FIELDS };

typedef struct {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *target;
    Shortcuts shortcuts; /* for that target */
} Caller;

PyObject *invoke(Call *call, Handle *handle, bool gradients) {
    suffice_results *results = NULL;
    suffice_error *error = NULL;
    if (handle->model) {
        bool is_locked = pthread_rwlock_tryrdlock(&handle->lock) == 0;
        if (is_locked)
            call->elements += suffice_model_kept_rows(handle->model);
        call_enter(call, is_locked);
        if (!is_locked)
            pthread_rwlock_rdlock(&handle->lock);
        error = suffice_model_call(handle->model, &call->request, &results);
        pthread_rwlock_unlock(&handle->lock);
    } else {
        call_enter(call, true);
        error = suffice_call(handle->function, &call->request, &results);
    }
    call_leave(call);
    return error ? raise_error(handle->explain, error) : call_results(call, results, gradients);
}

static bool guard_holds(PyObject *guard) {
    PyObject **fields = PySequence_Fast_ITEMS(guard);
    if (fields[GUARD_READ] == Py_None)
        return fields[GUARD_EXPECTED] ==
               (PyFunction_Check(fields[GUARD_OWNER])
                    ? PyFunction_GET_CODE(fields[GUARD_OWNER])
                    : PyDict_GetItemWithError(fields[GUARD_OWNER], fields[GUARD_KEY]));
    PyObject *found = PyObject_Vectorcall(fields[GUARD_READ], &fields[GUARD_OWNER], 2, NULL);
    bool holds = found == fields[GUARD_EXPECTED];
    if (found)
        Py_DECREF(found);
    else if (PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear(); /* _call reads it again, and reports that. */
    return holds;
}

static bool guards_hold(PyObject *guards) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(guards); i++)
        if (!guard_holds(PyTuple_GET_ITEM(guards, i)))
            return false;
    return true;
}

static Conversion add_vector(Call *call, Vector given, bool takes_out) {
    Py_ssize_t positional = given.count - (given.names ? PyTuple_GET_SIZE(given.names) : 0);
    for (Py_ssize_t i = 0; i < given.count; i++) {
        PyObject *name = i < positional ? NULL : PyTuple_GET_ITEM(given.names, i - positional);
        PyObject *value = given.values[i];
        if (name && takes_out && PyUnicode_CompareWithASCIIString(name, "out") == 0) {
            if (!PyArray_CheckExact(value) || !PyArray_ISWRITEABLE((PyArrayObject *)value))
                return NOT_PLAIN;
            call_set_out(call, value);
            call->out_position = i;
            continue;
        }
        Conversion conversion = add_plain_argument(call, name, value);
        if (conversion != CONVERTED)
            return conversion;
    }
    return CONVERTED;
}

/* Gives NULL with no exception set when an argument is not plain. */
static PyObject *call_directly(Caller *caller, PyObject *target, Vector given) {
    Handle *handle = (Handle *)PyTuple_GET_ITEM(target, TARGET_HANDLE);
    PyObject *result = NULL;
    PyObject *hidden = PyTuple_GET_ITEM(target, TARGET_HIDDEN);
    PyObject *gradients = PyTuple_GET_ITEM(target, TARGET_GRADIENTS);
    PyObject *store = PyTuple_GET_ITEM(target, TARGET_STORE);
    SCOPED Call call;
    if (call_begin(&call, (size_t)(given.count + PyTuple_GET_SIZE(hidden))) &&
        add_vector(&call, given, store != Py_None) == CONVERTED && add_arguments(&call, hidden) &&
        ask_for_gradients(&call, gradients))
        result = invoke(&call, handle, gradients != Py_None);
    if (result && caller->target == target)
        shortcuts_learn(&caller->shortcuts, handle, &call, given, hidden, result,
                        gradients != Py_None);
    if (result && call.out && result != call.out)
        Py_SETREF(result, PyObject_CallFunctionObjArgs(store, result, call.out, NULL));
    return result;
}

static PyObject *caller_call(PyObject *self, PyObject *const *values, size_t flags,
                             PyObject *names) {
    Vector given = {values, PyVectorcall_NARGS(flags) + (names ? PyTuple_GET_SIZE(names) : 0),
                    names};
    Caller *caller = (Caller *)self;
    PyObject *target = Py_XNewRef(caller->target);
    PyObject *result = NULL;
    if (target && guards_hold(PyTuple_GET_ITEM(target, TARGET_GUARDS))) {
        if (caller->target == target)
            result = shortcuts_call(&caller->shortcuts,
                                    (Handle *)PyTuple_GET_ITEM(target, TARGET_HANDLE), given);
        if (!result && !PyErr_Occurred())
            result = call_directly(caller, target, given);
    }
    Py_XDECREF(target);
    if (result || PyErr_Occurred())
        return result;
    PyObject *name = PyUnicode_InternFromString("_call");
    PyObject *general = name ? PyObject_GetAttr(self, name) : NULL;
    Py_XDECREF(name);
    result = general ? PyObject_Vectorcall(general, values, flags, names) : NULL;
    Py_XDECREF(general);
    return result;
}

static int as_guards(PyObject *guards, void *converted) {
    bool is_valid = PyTuple_Check(guards);
    for (Py_ssize_t i = 0; is_valid && i < PyTuple_GET_SIZE(guards); i++) {
        PyObject *guard = PyTuple_GET_ITEM(guards, i);
        is_valid = PyTuple_Check(guard) && PyTuple_GET_SIZE(guard) == GUARD_FIELDS;
    }
    if (!is_valid)
        PyErr_SetString(PyExc_TypeError, "expected a tuple of guards");
    *(PyObject **)converted = guards;
    return is_valid;
}

static PyObject *holds(PyObject *Py_UNUSED(module), PyObject *object) {
    PyObject *guards;
    if (!as_guards(object, &guards))
        return NULL;
    bool all_hold = guards_hold(guards);
    return PyErr_Occurred() ? NULL : PyBool_FromLong(all_hold);
}

PyMethodDef guard_methods[] = {{"holds", holds, METH_O, NULL}, {0}};

static void set_target(Caller *caller, PyObject *target) {
    shortcuts_clear(&caller->shortcuts);
    Py_XSETREF(caller->target, target);
}

static PyObject *caller_aim(PyObject *self, PyObject *target) {
    PyObject *handle, *gradients, *guards, *hidden, *store;
    if (!PyArg_ParseTuple(target, "O!OO&O!O", &handle_type, &handle, &gradients, as_guards, &guards,
                          &PyTuple_Type, &hidden, &store))
        return NULL;
    set_target((Caller *)self, Py_NewRef(target));
    Py_RETURN_NONE;
}

static PyObject *caller_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)arguments;
    (void)keywords;
    /* Before Python 3.12, subclasses do not inherit the flag. */
    if (type->tp_call == PyVectorcall_Call)
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    Caller *caller = (Caller *)type->tp_alloc(type, 0);
    if (caller)
        caller->vectorcall = caller_call;
    return (PyObject *)caller;
}

static int caller_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((Caller *)self)->target);
    return 0;
}

static int caller_clear(PyObject *self) {
    set_target((Caller *)self, NULL);
    return 0;
}

static void caller_free(PyObject *self) {
    PyObject_GC_UnTrack(self);
    caller_clear(self);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef caller_methods[] = {{"_aim", caller_aim, METH_VARARGS, NULL}, {0}};

PyTypeObject caller_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "suffice._core.Caller",
    .tp_basicsize = sizeof(Caller),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Caller, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_new = caller_new,
    .tp_traverse = caller_traverse,
    .tp_clear = caller_clear,
    .tp_dealloc = caller_free,
    .tp_methods = caller_methods,
};
