/* Repeating recent calls on small arguments, at the cost of little more than the compiled code. A
 * shortcut runs only while nothing else is in the library, and keeps the GIL, so it needs no lock.
 */
#include "binding.h"

enum {
    MOST = SUFFICE_SHORTCUT_MOST,
    /* Learning costs a few calls, so one that displaces another waits for this many misses. */
    MISSES_TO_DISPLACE = 64,
};

/* How a call's results are returned. */
typedef struct {
    int outputs;   /* -1 for one that is not in a tuple */
    int gradients; /* -1 if none were asked for */
} Packing;

struct Shortcut {
    suffice_shortcut *code; /* NULL if such calls have none, or take long */
    uint64_t version;       /* the handle's, when this was made */
    PyObject *names;        /* the keywords, or NULL */
    Py_ssize_t count;       /* of the values given */
    Py_ssize_t out;         /* the position of `out` among them, or -1 */
    Packing packing;
    bool is_on_numbers; /* until suffice_shortcut_run has refused it */
    size_t argument_count;
    PyObject *hidden[MOST]; /* the target's, which come after the arguments given */
    PyTypeObject *types[MOST];
    int type_numbers[MOST]; /* of arrays */
    suffice_scalar scalars[MOST];
    suffice_tensor arguments[]; /* as they were last read */
};

static void shortcut_free(Shortcut *shortcut) {
    if (!shortcut)
        return;
    suffice_shortcut_free(shortcut->code);
    Py_XDECREF(shortcut->names);
    PyMem_Free(shortcut);
}

void shortcuts_clear(Shortcuts *shortcuts) {
    for (int i = 0; i < KEPT_SHORTCUTS; i++)
        shortcut_free(shortcuts->items[i]);
    *shortcuts = (Shortcuts){0};
}

/* Reading arguments */

static bool is_readable(PyObject *value) {
    if (PyArray_CheckExact(value))
        return PyArray_NDIM((PyArrayObject *)value) > 0;
    return PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyBool_Check(value) ||
           Py_IS_TYPE(value, &PyDoubleArrType_Type) || Py_IS_TYPE(value, &PyFloatArrType_Type) ||
           Py_IS_TYPE(value, &PyInt64ArrType_Type);
}

static inline bool read_scalar(PyObject *value, void *scalar) {
    int overflow = 0;
    if (PyFloat_CheckExact(value) || Py_IS_TYPE(value, &PyDoubleArrType_Type))
        *(double *)scalar = PyFloat_AS_DOUBLE(value);
    else if (PyLong_CheckExact(value))
        *(int64_t *)scalar = PyLong_AsLongLongAndOverflow(value, &overflow);
    else if (PyBool_Check(value))
        *(uint8_t *)scalar = value == Py_True;
    else
        PyArray_ScalarAsCtype(value, scalar);
    return !overflow;
}

/* The library checks the extents, the strides and the alignment. */
static inline bool read_array(PyArrayObject *array, int type_number, suffice_tensor *tensor,
                              int64_t *elements) {
    if (PyArray_TYPE(array) != type_number || !PyArray_ISNOTSWAPPED(array) ||
        PyArray_NDIM(array) != tensor->rank)
        return false;
    tensor->data = PyArray_DATA(array);
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        count *= tensor->shape[axis] = PyArray_DIM(array, axis);
        tensor->strides[axis] = PyArray_STRIDE(array, axis);
    }
    *elements += count;
    return *elements < LARGE_INPUT;
}

static inline PyObject *argument_at(const Shortcut *shortcut, Vector given, Py_ssize_t index) {
    Py_ssize_t position = index + (shortcut->out >= 0 && index >= shortcut->out);
    return position < given.count ? given.values[position] : shortcut->hidden[index];
}

/* A call with * or ** makes a new tuple of the same strings. */
static inline bool same_names(PyObject *first, PyObject *second) {
    if (first == second)
        return true;
    if (!first || !second || PyTuple_GET_SIZE(first) != PyTuple_GET_SIZE(second))
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(first); i++)
        if (PyTuple_GET_ITEM(first, i) != PyTuple_GET_ITEM(second, i))
            return false;
    return true;
}

static inline bool read_arguments(Shortcut *shortcut, const Handle *handle, Vector given) {
    if (shortcut->version != handle->version || shortcut->count != given.count ||
        !same_names(shortcut->names, given.names))
        return false;
    int64_t elements = 0;
    for (size_t i = 0; i < shortcut->argument_count; i++) {
        PyObject *value = argument_at(shortcut, given, (Py_ssize_t)i);
        suffice_tensor *tensor = &shortcut->arguments[i];
        if (!Py_IS_TYPE(value, shortcut->types[i]) ||
            !(tensor->rank == 0 ? read_scalar(value, tensor->data)
                                : read_array((PyArrayObject *)value, shortcut->type_numbers[i],
                                             tensor, &elements)))
            return false;
    }
    return true;
}

/* Learning */

static bool is_known(Shortcuts *shortcuts, const Handle *handle, Vector given) {
    for (int i = 0; i < KEPT_SHORTCUTS && shortcuts->items[i]; i++) {
        Shortcut *each = shortcuts->items[i];
        if (read_arguments(each, handle, given) &&
            (!each->code || suffice_shortcut_fits(each->code, each->arguments)))
            return true;
    }
    return false;
}

static bool has_room(Shortcuts *shortcuts, const Handle *handle) {
    const Shortcut *last = shortcuts->items[KEPT_SHORTCUTS - 1];
    return !last || last->version != handle->version ||
           ++shortcuts->misses % MISSES_TO_DISPLACE == 0;
}

static bool is_worth_learning(const Call *call, Vector given, PyObject *hidden) {
    if (call->request.argument_count > MOST || call->elements >= LARGE_INPUT)
        return false;
    for (Py_ssize_t i = 0; i < given.count; i++)
        if (!is_readable(given.values[i]))
            return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(hidden); i++)
        if (!is_readable(PyTuple_GET_ITEM(PyTuple_GET_ITEM(hidden, i), 1)))
            return false;
    return true;
}

static suffice_shortcut *find_code(const Handle *handle, const suffice_request *request) {
    suffice_shortcut *code = NULL;
    if (handle->function)
        suffice_error_free(suffice_function_shortcut(handle->function, request, &code));
    else
        suffice_error_free(suffice_model_shortcut(handle->model, request, &code));
    return code;
}

static void describe_arguments(Shortcut *made, const Call *call, Vector given, PyObject *hidden) {
    size_t first_hidden = made->argument_count - (size_t)PyTuple_GET_SIZE(hidden);
    for (size_t i = 0; i < made->argument_count; i++) {
        if (i >= first_hidden)
            made->hidden[i] = PyTuple_GET_ITEM(PyTuple_GET_ITEM(hidden, i - first_hidden), 1);
        PyObject *value = argument_at(made, given, (Py_ssize_t)i);
        const suffice_tensor *tensor = &call->arguments[i].tensor;
        made->types[i] = Py_TYPE(value);
        made->is_on_numbers &= tensor->rank == 0;
        made->type_numbers[i] = tensor->rank ? PyArray_TYPE((PyArrayObject *)value) : NPY_NOTYPE;
        made->arguments[i] = (suffice_tensor){
            .data = &made->scalars[i], .dtype = tensor->dtype, .rank = tensor->rank};
    }
}

void shortcuts_learn(Shortcuts *shortcuts, const Handle *handle, const Call *call, Vector given,
                     PyObject *hidden, PyObject *result, bool gradients) {
    if (result == Py_None || (call->out && result != call->out) || !library_is_idle() ||
        !is_worth_learning(call, given, hidden) || is_known(shortcuts, handle, given) ||
        !has_room(shortcuts, handle))
        return;
    size_t count = call->request.argument_count;
    Shortcut *made = PyMem_Malloc(sizeof *made + (count * sizeof(suffice_tensor)));
    if (!made)
        return;
    PyObject *outputs = gradients ? PyTuple_GET_ITEM(result, 0) : result;
    *made = (Shortcut){
        .code = find_code(handle, &call->request),
        .version = handle->version,
        .names = Py_XNewRef(given.names),
        .count = given.count,
        .out = call->out ? call->out_position : -1,
        .packing = {PyTuple_Check(outputs) ? (int)PyTuple_GET_SIZE(outputs) : -1,
                    gradients ? (int)call->request.gradient_count : -1},
        .is_on_numbers = !call->out,
        .argument_count = count,
    };
    describe_arguments(made, call, given, hidden);
    shortcut_free(shortcuts->items[KEPT_SHORTCUTS - 1]);
    for (int i = KEPT_SHORTCUTS - 1; i > 0; i--)
        shortcuts->items[i] = shortcuts->items[i - 1];
    shortcuts->items[0] = made;
}

/* Running */

typedef struct {
    PyObject *out;
    bool was_long, gives_reals;
    double reals[MOST]; /* the results, if it does */
    uint32_t arrays;    /* a bit for each result that is one */
    union {
        PyObject *array;
        suffice_scalar scalar;
    } results[MOST];
    suffice_dtype dtypes[MOST];
} Attempt;

static void *supply_result(void *user, size_t index, const suffice_tensor *tensor) {
    Attempt *attempt = user;
    attempt->dtypes[index] = tensor->dtype;
    if (tensor->rank == 0)
        return attempt->out ? NULL : &attempt->results[index].scalar;
    if (suffice_tensor_count(tensor) >= LARGE_INPUT)
        return NULL;
    PyObject *array = attempt->out;
    if (!array)
        array = PyArray_SimpleNew(tensor->rank, tensor->shape, numpy_type(tensor->dtype));
    else if (PyArray_CheckExact(array) && can_hold((PyArrayObject *)array, tensor))
        Py_INCREF(array);
    else
        return NULL;
    if (!array)
        return NULL;
    attempt->results[index].array = array;
    attempt->arrays |= UINT32_C(1) << index;
    return PyArray_DATA((PyArrayObject *)array);
}

/* Work that is long enough to poll belongs on the usual path, where it can release the GIL. */
static bool give_up(void *attempt) { return ((Attempt *)attempt)->was_long = true; }

static inline PyObject *take_result(Attempt *attempt, int index) {
    if (attempt->gives_reals)
        return new_float64(attempt->reals[index]);
    uint32_t bit = UINT32_C(1) << index;
    if (!(attempt->arrays & bit))
        return new_scalar(&attempt->results[index].scalar, attempt->dtypes[index]);
    attempt->arrays &= ~bit;
    return attempt->results[index].array;
}

static PyObject *take_tuple(Attempt *attempt, int first, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = take_result(attempt, first + i);
        if (value)
            PyTuple_SET_ITEM(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Making a tuple can run a finalizer, which may free the shortcut. */
static inline PyObject *pack(Attempt *attempt, Packing packing) {
    bool is_one = packing.outputs < 0;
    PyObject *value = is_one ? take_result(attempt, 0) : take_tuple(attempt, 0, packing.outputs);
    if (!value || packing.gradients < 0)
        return value;
    return pair_of(value, take_tuple(attempt, is_one ? 1 : packing.outputs, packing.gradients));
}

static inline bool run(Shortcut *shortcut, Attempt *attempt) {
    suffice_run_options options = {
        .allocate = supply_result, .interrupted = give_up, .user = attempt};
    if (shortcut->is_on_numbers) {
        attempt->gives_reals = shortcut->is_on_numbers =
            suffice_shortcut_run(shortcut->code, shortcut->scalars, attempt->reals, &options);
        if (attempt->gives_reals || attempt->was_long)
            return attempt->gives_reals;
    }
    return suffice_shortcut_call(shortcut->code, shortcut->arguments, &options);
}

static inline PyObject *attempt_call(Shortcut *shortcut, Vector given) {
    Attempt attempt; /* clearing all of it would slow a call on scalars */
    attempt.out = shortcut->out < 0 ? NULL : given.values[shortcut->out];
    attempt.was_long = attempt.gives_reals = false;
    attempt.arrays = 0;
    PyObject *result = NULL;
    if (run(shortcut, &attempt)) {
        result = pack(&attempt, shortcut->packing);
    } else if (attempt.was_long) {
        suffice_shortcut_free(shortcut->code);
        shortcut->code = NULL;
    }
    while (attempt.arrays)
        Py_DECREF(take_result(&attempt, __builtin_ctz(attempt.arrays)));
    return result;
}

PyObject *shortcuts_call(Shortcuts *shortcuts, const Handle *handle, Vector given) {
    if (!library_is_idle())
        return NULL;
    for (int i = 0; i < KEPT_SHORTCUTS && shortcuts->items[i]; i++) {
        Shortcut *each = shortcuts->items[i];
        if (!each->code || !read_arguments(each, handle, given))
            continue;
        PyObject *result = attempt_call(each, given);
        if (result || PyErr_Occurred())
            return result;
    }
    return NULL;
}
