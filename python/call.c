/* What surrounds a use of the library: scratch memory, the GIL, callbacks and results. */
#include "binding.h"

#include <time.h>

/* Taking the GIL back can wait for another thread's whole turn, so signals are checked seldom. */
static const double SECONDS_BETWEEN_POLLS = 0.05;

/* Calls between call_enter and call_leave, counted under the GIL. While there is one, a second must
 * not keep the GIL: it might wait for a lock whose holder needs the GIL for a callback. */
static int calls_in_progress;

struct Spill {
    Spill *next;
    max_align_t memory[];
};

struct Output {
    Output *next;
    PyObject *array;
};

static void *try_allocate(Call *call, size_t size) {
    size = (size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
    if (size <= sizeof call->space - call->used) {
        call->used += size;
        return call->space + call->used - size;
    }
    Spill *spill = malloc(sizeof *spill + size);
    if (!spill)
        return NULL;
    spill->next = call->spills;
    call->spills = spill;
    return spill->memory;
}

void *call_allocate(Call *call, size_t size) {
    void *memory = try_allocate(call, size);
    return memory ? memory : PyErr_NoMemory();
}

static void take_gil(Call *call) {
    if (call->saved)
        PyEval_RestoreThread(call->saved);
    call->saved = NULL;
}

static void release_gil(Call *call) { call->saved = PyEval_SaveThread(); }

void call_enter(Call *call, bool is_quick) {
    if (calls_in_progress++ > 0 || !is_quick || call->elements >= LARGE_INPUT)
        release_gil(call);
}

void call_leave(Call *call) {
    take_gil(call);
    calls_in_progress--;
}

bool library_is_idle(void) { return calls_in_progress == 0; }

/* Of a packed tensor. With one long axis, the two orders are the same. */
static bool is_by_columns(const suffice_tensor *tensor) {
    return tensor->rank > 1 && tensor->strides[0] < tensor->strides[tensor->rank - 1];
}

void call_set_out(Call *call, PyObject *out) {
    call->out = out;
    call->request.order =
        PyArray_ISFORTRAN((PyArrayObject *)out) ? SUFFICE_COLUMN_MAJOR : SUFFICE_ROW_MAJOR;
}

bool can_hold(PyArrayObject *array, const suffice_tensor *tensor) {
    bool holds = (is_by_columns(tensor) ? PyArray_ISFARRAY(array) : PyArray_ISCARRAY(array)) &&
                 PyArray_TYPE(array) == numpy_type(tensor->dtype) &&
                 PyArray_NDIM(array) == tensor->rank;
    for (int axis = 0; holds && axis < tensor->rank; axis++)
        holds = PyArray_DIM(array, axis) == tensor->shape[axis];
    return holds;
}

static void *allocate_array(Call *call, size_t index, const suffice_tensor *tensor) {
    Output *output = call_allocate(call, sizeof *output);
    if (!output)
        return NULL;
    if (index == 0 && call->out && can_hold((PyArrayObject *)call->out, tensor))
        output->array = Py_NewRef(call->out);
    else
        output->array = PyArray_EMPTY(tensor->rank, tensor->shape, numpy_type(tensor->dtype),
                                      is_by_columns(tensor));
    if (!output->array)
        return NULL;
    output->next = call->outputs;
    call->outputs = output;
    return PyArray_DATA((PyArrayObject *)output->array);
}

static void *allocate_output(void *user, size_t index, const suffice_tensor *tensor) {
    Call *call = user;
    if (tensor->rank == 0)
        return try_allocate(call, sizeof(double));
    bool was_released = call->saved;
    take_gil(call);
    void *memory = allocate_array(call, index, tensor);
    if (was_released)
        release_gil(call);
    return memory;
}

static void print_line(void *user, const char *line) {
    take_gil(user);
    PySys_FormatStdout("%s\n", line);
    release_gil(user);
}

/* Being polled shows that the work is long, so the GIL stays released afterwards. */
static bool is_interrupted(void *user) {
    Call *call = user;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (call->last_poll == 0)
        call->last_poll = now;
    if (now - call->last_poll < SECONDS_BETWEEN_POLLS)
        return false;
    take_gil(call);
    bool stop = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    release_gil(call);
    if (!stop)
        call->last_poll = now;
    return stop;
}

bool call_begin(Call *call, size_t argument_capacity) {
    call->elements = 0;
    call->out = NULL;
    call->outputs = NULL;
    call->saved = NULL;
    call->last_poll = 0;
    call->spills = NULL;
    call->used = 0;
    call->request = (suffice_request){.options = {.allocate = allocate_output,
                                                  .print = print_line,
                                                  .interrupted = is_interrupted,
                                                  .user = call},
                                      .order = SUFFICE_KEEP_ORDER};
    call->arguments = call_allocate(call, argument_capacity * sizeof *call->arguments);
    call->request.arguments = call->arguments;
    return call->arguments;
}

void call_end(Call *call) {
    for (Output *output = call->outputs; output; output = output->next)
        Py_DECREF(output->array);
    while (call->spills) {
        Spill *next = call->spills->next;
        free(call->spills);
        call->spills = next;
    }
}

PyObject *new_scalar(const void *value, suffice_dtype dtype) {
    if (dtype == SUFFICE_F64)
        return new_float64(*(const double *)value);
    PyArray_Descr *descriptor = PyArray_DescrFromType(numpy_type(dtype));
    PyObject *scalar = PyArray_Scalar((void *)value, descriptor, NULL);
    Py_DECREF(descriptor);
    return scalar;
}

PyObject *pair_of(PyObject *first, PyObject *second) {
    PyObject *pair = second ? PyTuple_New(2) : NULL;
    if (!pair) {
        Py_DECREF(first);
        Py_XDECREF(second);
        return NULL;
    }
    PyTuple_SET_ITEM(pair, 0, first);
    PyTuple_SET_ITEM(pair, 1, second);
    return pair;
}

PyObject *call_value(Call *call, const suffice_tensor *tensor) {
    for (Output *output = call->outputs; output; output = output->next)
        if (PyArray_DATA((PyArrayObject *)output->array) == tensor->data)
            return Py_NewRef(output->array);
    if (tensor->rank == 0)
        return new_scalar(tensor->data, tensor->dtype);
    PyArray_Descr *descriptor = PyArray_DescrFromType(numpy_type(tensor->dtype));
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, descriptor, tensor->rank, tensor->shape,
                                          tensor->strides, tensor->data, 0, NULL);
    PyObject *copy = view ? PyArray_NewCopy((PyArrayObject *)view, NPY_CORDER) : NULL;
    Py_XDECREF(view);
    return copy;
}

typedef const suffice_tensor *Getter(const suffice_results *results, size_t index);

static PyObject *tuple_of(Call *call, const suffice_results *results, Getter *get) {
    size_t count = 0;
    while (get(results, count))
        count++;
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *value = call_value(call, get(results, i));
        if (value)
            PyTuple_SET_ITEM(tuple, i, value);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *returned_value(Call *call, const suffice_results *results) {
    if (suffice_results_are_tuple(results))
        return tuple_of(call, results, suffice_results_output);
    const suffice_tensor *only = suffice_results_output(results, 0);
    return only ? call_value(call, only) : Py_NewRef(Py_None);
}

PyObject *call_results(Call *call, suffice_results *results, bool gradients) {
    PyObject *value = returned_value(call, results);
    if (value && gradients)
        value = pair_of(value, tuple_of(call, results, suffice_results_gradient));
    suffice_results_free(results);
    return value;
}
