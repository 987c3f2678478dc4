#include "ir/failures.h"

#include <inttypes.h>
#include <string.h>

enum { LONG_ARRAY = 1000, EDGE_ITEMS = 3 };

void text_append_scalar(Text *text, Scalar value, Dtype dtype) {
    if (dtype == SUFFICE_BOOL)
        text_printf(text, "%s", value.integer ? "True" : "False");
    else if (dtype_is_float(dtype))
        text_append_real(text, value.real, dtype == SUFFICE_F32);
    else
        text_printf(text, "%" PRId64, value.integer);
}

static void append_axis(Text *text, const Tensor *tensor, const char *data, int axis, bool brief) {
    if (axis == tensor->rank) {
        text_append_scalar(text, scalar_load(data, tensor->dtype), tensor->dtype);
        return;
    }
    int64_t extent = tensor->shape[axis];
    text_printf(text, "[");
    for (int64_t i = 0; i < extent; i++) {
        text_printf(text, "%s", i ? ", " : "");
        if (brief && i == EDGE_ITEMS && extent - EDGE_ITEMS > i) {
            text_printf(text, "..., ");
            i = extent - EDGE_ITEMS;
        }
        append_axis(text, tensor, data + i * tensor->strides[axis], axis + 1, brief);
    }
    text_printf(text, "]");
}

void text_append_tensor(Text *text, const Tensor *tensor) {
    int64_t count = suffice_tensor_count(tensor);
    if (count == 0)
        text_printf(text, "[]");
    else
        append_axis(text, tensor, tensor->data, 0, count > LONG_ARRAY);
}

/* Replaces each {} by the next value, while there is one. */
static const char *fill_in(Arena *arena, const char *format, const Tensor *values, size_t count) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        const char *hole = strstr(format, "{}");
        if (!hole)
            break;
        text_append(&text, format, (size_t)(hole - format));
        text_append_tensor(&text, &values[i]);
        format = hole + 2;
    }
    text_printf(&text, "%s", format);
    return text_string(&text);
}

void fail_with_sizes(Arena *arena, const Node *node, suffice_error_kind kind, const char *message,
                     const int64_t *sizes, size_t count) {
    Tensor *values = NEW_ARRAY(arena, Tensor, count);
    for (size_t i = 0; i < count; i++)
        values[i] = suffice_tensor_view(&sizes[i], SUFFICE_I64, 0, NULL);
    fail(kind, node->position, "%s", fill_in(arena, message, values, count));
}

void fail_at_node(Arena *arena, const Node *node, const Scalar *values) {
    if (node->op == OP_INDEX)
        fail_with_sizes(arena, node, SUFFICE_ERROR_INDEX, INDEX_MESSAGE,
                        (int64_t[]){values[0].integer, values[1].integer}, 2);
    size_t count = node->operand_count - 1;
    Tensor tensors[MAX_CHECK_VALUES];
    for (size_t i = 0; i < count; i++) {
        tensors[i] = tensor_allocate(arena, node->operands[i + 1]->type.dtype, 0, NULL);
        scalar_store(tensors[i].data, tensors[i].dtype, values[i]);
    }
    fail((suffice_error_kind)node->number, node->position, "%s",
         fill_in(arena, node->text, tensors, count));
}

void print_at_node(Arena *arena, const Node *print, const Tensor *values,
                   const suffice_run_options *options) {
    if (!options || !options->print)
        return;
    Arena *scratch = arena_create(arena);
    options->print(options->user, fill_in(scratch, print->text, values, print->operand_count));
    arena_destroy(scratch);
}

void poll_interrupt(const suffice_run_options *options) {
    if (options && options->interrupted && options->interrupted(options->user))
        fail(SUFFICE_ERROR_INTERRUPTED, NOWHERE, "interrupted");
}
