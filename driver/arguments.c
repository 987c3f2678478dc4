#include "driver/arguments.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/failures.h"
#include "ir/inputs.h"
#include "ir/verify.h"

static const char *labels_complaint(const suffice_argument *argument) {
    if (argument->tensor.dtype != SUFFICE_I64 || argument->label_count < 0)
        return "has labels, and so must hold i64 positions in a list of them";
    for (int64_t i = 0; i < argument->label_count; i++)
        if (!argument->labels[i])
            return "has a label that is NULL";
    return NULL;
}

static const char *argument_complaint(const suffice_argument *argument) {
    if (argument->kind == SUFFICE_ARGUMENT_NONE)
        return NULL;
    if (argument->kind == SUFFICE_ARGUMENT_TYPE || argument->kind == SUFFICE_ARGUMENT_STRING)
        return argument->text ? NULL : "has no text";
    if (!argument_has_tensor(argument))
        return "is of an unknown kind";
    if (argument->kind == SUFFICE_ARGUMENT_NUMBER && argument->tensor.rank != 0)
        return "is a number, and so must have rank 0";
    const char *complaint = layout_complaint(&argument->tensor);
    return complaint || !argument->labels ? complaint : labels_complaint(argument);
}

void arguments_check(const suffice_argument *arguments, size_t count) {
    if (count > 0)
        REQUIRE_POINTER(arguments);
    for (size_t i = 0; i < count; i++) {
        const char *complaint = argument_complaint(&arguments[i]);
        if (complaint && arguments[i].name)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "argument '%s' %s", arguments[i].name, complaint);
        if (complaint)
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "argument %zu %s", i + 1, complaint);
    }
}

void names_check(const char *const *names, size_t count, const char *list) {
    for (size_t i = 0; i < count; i++) {
        if (!names || !names[i])
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "a name among the %s is NULL", list);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(names[earlier], names[i]) == 0)
                fail(SUFFICE_ERROR_VALUE, NOWHERE, "'%s' is among the %s twice", names[i], list);
    }
}

void request_check(const suffice_request *request) {
    REQUIRE_POINTER(request);
    arguments_check(request->arguments, request->argument_count);
    names_check(request->gradients, request->gradient_count, "gradients");
    if (request->options.threads < 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the number of threads cannot be negative");
    if (request->options.threads > 0)
        guard_cap_threads(request->options.threads);
    if ((unsigned)request->order > SUFFICE_KEEP_ORDER)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "%d is not a suffice_order", (int)request->order);
}

static size_t input_by_name(Arena *arena, const Graph *graph, const char *name) {
    Text known = {.arena = arena};
    int input = graph_input_named(graph, name);
    if (input >= 0)
        return (size_t)input;
    for (size_t i = 0; i < graph->inputs.count; i++)
        text_printf(&known, "%s%s", i ? ", " : "; the parameters are ",
                    graph->inputs.items[i]->text);
    fail(SUFFICE_ERROR_TYPE, NOWHERE, "there is no parameter '%s'%s", name, text_string(&known));
}

const int *arguments_match(Arena *arena, const Graph *graph, const suffice_argument *arguments,
                           size_t count) {
    const Nodes *inputs = &graph->inputs;
    int *matches = NEW_ARRAY(arena, int, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        matches[i] = -1;
    for (size_t i = 0, next = 0; i < count; i++) {
        while (next < inputs->count && input_is_state(inputs->items[next]))
            next++;
        size_t input = arguments[i].name ? input_by_name(arena, graph, arguments[i].name) : next++;
        if (input == inputs->count)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "too many arguments: no parameter takes number %zu",
                 i + 1);
        if (matches[input] >= 0)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' has two arguments", inputs->items[input]->text);
        matches[input] = (int)i;
    }
    return matches;
}

static bool survives_cast(Scalar value, Dtype from, Dtype to) {
    if (dtype_is_float(to))
        return true;
    if (dtype_is_float(from) && !(fabs(value.real) < 0x1p63))
        return false;
    Scalar back = scalar_cast(scalar_cast(value, from, to), to, from);
    return dtype_is_float(from) ? back.real == value.real : back.integer == value.integer;
}

void tensor_convert(Arena *arena, const Tensor *to, const Tensor *from, const char *name) {
    int64_t count = to->dtype == from->dtype ? 0 : suffice_tensor_count(from);
    for (int64_t position = 0; position < count; position++) {
        Scalar value = scalar_load(tensor_element(from, position), from->dtype);
        if (survives_cast(value, from->dtype, to->dtype))
            continue;
        Text text = {.arena = arena};
        text_append_scalar(&text, value, from->dtype);
        if (from->rank > 0)
            text_printf(&text, " (element %" PRId64 ", counting from 0)", position);
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "'%s' must be %s, which cannot hold %s", name,
             suffice_dtype_name(to->dtype), text_string(&text));
    }
    tensor_assign(to, from);
}

static Tensor allocate_for(Arena *arena, const Node *input, Dtype dtype, const Tensor *like) {
    Tensor copy = tensor_allocate(arena, dtype, like->rank, like->shape);
    int64_t stride = (int64_t)suffice_dtype_size(dtype);
    for (int axis = 0; (input->number & INPUT_COLUMN_MAJOR) && axis < copy.rank; axis++) {
        copy.strides[axis] = stride;
        stride *= copy.shape[axis];
    }
    return copy;
}

Tensor argument_as_input(Arena *arena, const suffice_argument *argument, const Node *input) {
    if (!argument_has_tensor(argument))
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' needs a number or an array%s", input->text,
             argument->kind == SUFFICE_ARGUMENT_TYPE ? ", not just a type" : "");
    const Tensor *given = &argument->tensor;
    Dtype dtype = argument->kind == SUFFICE_ARGUMENT_TENSOR ? given->dtype : input->type.dtype;
    if (dtype == given->dtype && input_layout_fits(input, given))
        return *given;
    Tensor copy = allocate_for(arena, input, dtype, given);
    tensor_convert(arena, &copy, given, input->text);
    return copy;
}
