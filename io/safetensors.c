/* A file is the length of its header in eight bytes, that header in JSON, and then the data. */
#include "io/safetensors.h"

#include <jansson.h>
#include <string.h>

#include "io/stored.h"
#include "support/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum { HEADER_LIMIT = 100000000 }; /* the format's own */

static const char METADATA[] = "__metadata__";
static const char *const DTYPE_NAMES[DTYPE_COUNT] = {
    [SUFFICE_BOOL] = "BOOL", [SUFFICE_U8] = "U8",   [SUFFICE_I32] = "I32",
    [SUFFICE_I64] = "I64",   [SUFFICE_F32] = "F32", [SUFFICE_F64] = "F64",
};

const Tensor *archive_tensor(const Archive *archive, const char *name) {
    for (size_t i = 0; i < archive->tensors.count; i++)
        if (strcmp(archive->tensors.items[i].name, name) == 0)
            return &archive->tensors.items[i].tensor;
    return NULL;
}

const char *archive_metadata(const Archive *archive, const char *key) {
    for (size_t i = 0; i < archive->metadata.count; i++)
        if (strcmp(archive->metadata.items[i].key, key) == 0)
            return archive->metadata.items[i].value;
    return NULL;
}

static void release_json(void *json) { json_decref(json); }

static json_t *own_json(Arena *arena, json_t *json) {
    if (!json)
        fail_out_of_memory();
    arena_defer(arena, release_json, json);
    return json;
}

static json_t *decode_header(Arena *arena, Bytes bytes, const char *path, Bytes *data) {
    uint64_t length = 0;
    if (bytes.length <= sizeof length || bytes.start[sizeof length] != '{')
        file_fail(path, "it is not a safetensors file, or is damaged");
    memcpy(&length, bytes.start, sizeof length);
    if (length > HEADER_LIMIT || length > bytes.length - sizeof length)
        file_fail(path, "it is damaged or cut short: its header runs past its end");
    const char *text = bytes.start + sizeof length;
    *data = (Bytes){text + length, bytes.length - sizeof length - length};

    json_error_t error;
    json_t *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!header)
        file_fail(path, "it is damaged: its header is not valid JSON (at byte %d)", error.position);
    return own_json(arena, header);
}

static StoredArray decode_entry(Arena *arena, const char *name, json_t *entry, Bytes *data,
                                size_t *covered, const char *path) {
    const char *dtype;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &begin, &end) != 0 ||
        !json_is_array(shape) || begin < 0 || end < begin)
        file_fail(path, "it is damaged: the entry for '%s' is malformed", name);
    if ((size_t)end > data->length)
        file_fail(path, "it is damaged or cut short: '%s' runs past its end", name);
    *covered += (size_t)(end - begin);

    StoredArray array = {.name = name};
    int known = 0;
    while (known < DTYPE_COUNT && strcmp(DTYPE_NAMES[known], dtype) != 0)
        known++;
    if (known == DTYPE_COUNT)
        stored_refuse_dtype(arena, &array, dtype);
    else if (json_array_size(shape) > MAX_RANK)
        array.refusal = arena_printf(arena, "has more than %d axes", MAX_RANK);
    if (array.refusal)
        return array;

    array.layout = (Tensor){.dtype = (Dtype)known, .rank = (int)json_array_size(shape)};
    for (int axis = 0; axis < array.layout.rank; axis++) {
        json_t *extent = json_array_get(shape, (size_t)axis);
        array.layout.shape[axis] = json_is_integer(extent) ? json_integer_value(extent) : -1;
    }
    stored_place(&array, (Bytes){data->start + begin, (size_t)(end - begin)}, false, path);
    return array;
}

static StoredArrays decode_entries(Arena *arena, json_t *header, Bytes data, const char *path) {
    StoredArrays arrays = {0};
    size_t covered = 0;
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, METADATA) != 0)
            PUSH(arena, &arrays, decode_entry(arena, name, entry, &data, &covered, path));
    }
    if (covered != data.length)
        file_fail(path, "it is damaged: its tensors take %zu bytes of %zu", covered, data.length);
    return arrays;
}

StoredArrays safetensors_list(Arena *arena, Bytes bytes, const char *path) {
    Bytes data;
    json_t *header = decode_header(arena, bytes, path, &data);
    return decode_entries(arena, header, data, path);
}

Archive safetensors_decode(Arena *arena, Bytes bytes, const char *path) {
    Bytes data;
    json_t *header = decode_header(arena, bytes, path, &data);
    StoredArrays arrays = decode_entries(arena, header, data, path);
    Archive archive = {0};
    for (size_t i = 0; i < arrays.count; i++) {
        const StoredArray *array = &arrays.items[i];
        stored_require(array, path);
        PUSH(arena, &archive.tensors, (NamedTensor){array->name, stored_load(arena, array)});
    }

    json_t *metadata = json_object_get(header, METADATA), *value;
    const char *key;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            file_fail(path, "it is damaged: the metadata '%s' is not a string", key);
        PUSH(arena, &archive.metadata, (Metadatum){key, json_string_value(value)});
    }
    return archive;
}

Archive safetensors_read(Arena *arena, const char *path) {
    return safetensors_decode(arena, file_read(arena, path), path);
}

/* Takes ownership of `value`. */
static void set_member(json_t *object, const char *key, json_t *value) {
    bool is_repeated = json_object_get(object, key) != NULL;
    if (json_object_set_new(object, key, value) != 0 || is_repeated)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "cannot save '%s': it is %s", key,
             is_repeated ? "named twice" : "not valid UTF-8");
}

static size_t size_of(const Tensor *tensor) {
    return tensor_bytes(tensor->dtype, tensor->rank, tensor->shape);
}

/* The widest dtypes go first, which aligns every tensor with no gaps. Returns the data's size. */
static size_t lay_out(const Archive *archive, size_t *offsets) {
    size_t total = 0;
    for (size_t width = sizeof(double); width > 0; width /= 2)
        for (size_t i = 0; i < archive->tensors.count; i++) {
            const Tensor *tensor = &archive->tensors.items[i].tensor;
            if (suffice_dtype_size(tensor->dtype) == width) {
                offsets[i] = total;
                total += size_of(tensor);
            }
        }
    return total;
}

static json_t *encode_header(Arena *arena, const Archive *archive, const size_t *offsets) {
    json_t *header = own_json(arena, json_object()), *metadata = own_json(arena, json_object());
    for (size_t i = 0; i < archive->metadata.count; i++)
        set_member(metadata, archive->metadata.items[i].key,
                   json_string(archive->metadata.items[i].value));
    set_member(header, METADATA, json_incref(metadata));

    for (size_t i = 0; i < archive->tensors.count; i++) {
        const Tensor *tensor = &archive->tensors.items[i].tensor;
        json_t *shape = own_json(arena, json_array());
        for (int axis = 0; axis < tensor->rank; axis++)
            if (json_array_append_new(shape, json_integer(tensor->shape[axis])) != 0)
                fail_out_of_memory();
        json_int_t begin = (json_int_t)offsets[i], end = begin + (json_int_t)size_of(tensor);
        set_member(header, archive->tensors.items[i].name,
                   json_pack("{s:s, s:O, s:[II]}", "dtype", DTYPE_NAMES[tensor->dtype], "shape",
                             shape, "data_offsets", begin, end));
    }
    return header;
}

Bytes safetensors_encode(Arena *arena, const Archive *archive) {
    size_t *offsets = NEW_ARRAY(arena, size_t, archive->tensors.count);
    size_t data_length = lay_out(archive, offsets);
    json_t *header = encode_header(arena, archive, offsets);
    uint64_t length = (json_dumpb(header, NULL, 0, JSON_COMPACT) + 7) / 8 * 8;
    if (length > HEADER_LIMIT)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "a safetensors header is limited to 100 MB");

    size_t total = sizeof length + length + data_length;
    char *bytes = arena_allocate_data(arena, total), *text = bytes + sizeof length;
    memcpy(bytes, &length, sizeof length);
    memset(text, ' ', length);
    if (json_dumpb(header, text, length, JSON_COMPACT) == 0)
        fail_out_of_memory();
    for (size_t i = 0; i < archive->tensors.count; i++) {
        const Tensor *from = &archive->tensors.items[i].tensor;
        Tensor to =
            suffice_tensor_view(text + length + offsets[i], from->dtype, from->rank, from->shape);
        tensor_assign(&to, from);
    }
    return (Bytes){bytes, total};
}

void safetensors_write(Arena *arena, const char *path, const Archive *archive) {
    Arena *scratch = arena_create(arena);
    Bytes bytes = safetensors_encode(scratch, archive);
    file_replace(scratch, path, bytes.start, bytes.length);
    arena_destroy(scratch);
}
