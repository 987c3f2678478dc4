/* An npy file is a magic string, a version, the length of a header, that header as a Python
 * dictionary, and then the data. */
#include "io/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_LENGTH = sizeof MAGIC - 1, ALIGNMENT = 64 };

static const char *const DTYPE_CODES[DTYPE_COUNT] = {
    [SUFFICE_BOOL] = "b1", [SUFFICE_U8] = "u1",  [SUFFICE_I32] = "i4",
    [SUFFICE_I64] = "i8",  [SUFFICE_F32] = "f4", [SUFFICE_F64] = "f8",
};

static _Noreturn void fail_header(const char *path) {
    file_fail(path, "it is damaged or cut short: its npy header is malformed");
}

static const char *skip_spaces(const char *text) { return text + strspn(text, " \t\n"); }

/* The text after `'key':`. */
static const char *find_value(const char *header, const char *key, const char *path) {
    const char *found = strstr(header, key);
    if (!found || !found[strlen(key)])
        fail_header(path);
    const char *colon = skip_spaces(found + strlen(key) + 1);
    if (*colon != ':')
        fail_header(path);
    return skip_spaces(colon + 1);
}

static const char *describe_dtype(Arena *arena, const char *code) {
    static const struct {
        char letter;
        const char *name;
    } KINDS[] = {{'i', "int"},     {'u', "uint"},       {'f', "float"},
                 {'c', "complex"}, {'U', "str"},        {'S', "bytes"},
                 {'O', "object"},  {'M', "datetime64"}, {'m', "timedelta64"}};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (KINDS[i].letter != *code)
            continue;
        unsigned long size = strtoul(code + 1, NULL, 10);
        return strchr("iufc", *code) ? arena_printf(arena, "%s%lu", KINDS[i].name, size * 8)
                                     : KINDS[i].name;
    }
    return code;
}

static void decode_dtype(Arena *arena, StoredArray *array, const char *value, const char *path) {
    if (*value == '[') {
        stored_refuse_dtype(arena, array, "of a structured array");
        return;
    }
    const char *end = *value == '\'' || *value == '"' ? strchr(value + 1, *value) : NULL;
    if (!end)
        fail_header(path);
    const char *start = value + 1 + (strchr("<>|=", value[1]) != NULL);
    const char *code = arena_substring(arena, start, (size_t)(end - start));
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(code, DTYPE_CODES[dtype]) == 0) {
            array->layout.dtype = (Dtype)dtype;
            array->is_swapped = value[1] == '>';
            return;
        }
    stored_refuse_dtype(arena, array, describe_dtype(arena, code));
}

static void decode_shape(Arena *arena, StoredArray *array, const char *value, const char *path) {
    if (*value != '(')
        fail_header(path);
    for (value = skip_spaces(value + 1); *value != ')';) {
        char *end;
        errno = 0;
        int64_t extent = strtoll(value, &end, 10);
        if (end == value || errno)
            fail_header(path);
        if (array->layout.rank == MAX_RANK) {
            array->refusal = arena_printf(arena, "has more than %d axes", MAX_RANK);
            return;
        }
        array->layout.shape[array->layout.rank++] = extent;
        value = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
}

StoredArray npy_decode(Arena *arena, Bytes bytes, const char *path) {
    if (bytes.length < MAGIC_LENGTH + 6 || memcmp(bytes.start, MAGIC, MAGIC_LENGTH) != 0)
        file_fail(path, "it is not an npy file");
    int version = (unsigned char)bytes.start[MAGIC_LENGTH];
    if (version < 1 || version > 3)
        file_fail(path, "it is in version %d of the npy format, which is not supported", version);
    uint32_t length = 0;
    size_t length_size = version == 1 ? 2 : 4, start = MAGIC_LENGTH + 2 + length_size;
    memcpy(&length, bytes.start + MAGIC_LENGTH + 2, length_size);
    if (length > bytes.length - start)
        fail_header(path);
    const char *header = arena_substring(arena, bytes.start + start, length);

    StoredArray array = {0};
    decode_dtype(arena, &array, find_value(header, "descr", path), path);
    if (!array.refusal)
        decode_shape(arena, &array, find_value(header, "shape", path), path);
    if (array.refusal)
        return array;
    const char *order = find_value(header, "fortran_order", path);
    bool is_column_major = strncmp(order, "True", 4) == 0;
    if (!is_column_major && strncmp(order, "False", 5) != 0)
        fail_header(path);
    start += length;
    stored_place(&array, (Bytes){bytes.start + start, bytes.length - start}, is_column_major, path);
    return array;
}

Bytes npy_header(Arena *arena, const Tensor *tensor) {
    Text text = {.arena = arena};
    text_append(&text, MAGIC, MAGIC_LENGTH);
    text_append(&text, "\1\0\0\0", 4);
    size_t start = text.length;
    text_printf(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                suffice_dtype_size(tensor->dtype) == 1 ? '|' : '<', DTYPE_CODES[tensor->dtype]);
    for (int axis = 0; axis < tensor->rank; axis++)
        text_printf(&text, "%lld, ", (long long)tensor->shape[axis]);
    text_printf(&text, "), }");
    text_printf(&text, "%*s\n", (int)(ALIGNMENT - 1 - text.length % ALIGNMENT), "");
    uint16_t length = (uint16_t)(text.length - start);
    memcpy(text.bytes + start - sizeof length, &length, sizeof length);
    return (Bytes){text.bytes, text.length};
}

void npy_write(Arena *arena, const char *path, const Tensor *tensor) {
    Tensor data = tensor_is_row_major(tensor) ? *tensor : tensor_copy(arena, tensor, tensor->dtype);
    Bytes header = npy_header(arena, tensor);
    Draft *draft = draft_begin(arena, path);
    draft_write(draft, header.start, header.length);
    draft_write(draft, data.data, tensor_bytes(data.dtype, data.rank, data.shape));
    draft_publish(draft);
}
