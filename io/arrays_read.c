/* Reads batches from the binary formats, as views of a mapping wherever that is possible. */
#include <string.h>
#include <sys/mman.h>

#include "io/names.h"
#include "io/npy.h"
#include "io/reader.h"

typedef struct {
    const char *name, *key;
    StoredArray array;
    bool is_read_only;
} Chosen;

struct ArrayReader {
    Bytes mapping;
    LIST(Chosen) chosen;
    int64_t rows, first_row;
};

/* The position of the selection's key, or -1 if it is optional and absent. */
static int find_key(Arena *arena, const char *path, const suffice_selection *selection,
                    const char *const *keys, size_t count) {
    if (selection->key_count == 0 && count == 1)
        return 0;
    if (selection->key_count != 1)
        file_fail(path, "name one key for '%s', as FILE:KEY (its keys: %s)", selection->name,
                  names_join(arena, keys, count));
    for (size_t i = 0; i < count; i++)
        if (strcmp(keys[i], selection->keys[0]) == 0)
            return (int)i;
    if (!selection->is_optional)
        fail_unknown_name(arena, path, "key", selection->keys[0], keys, count);
    return -1;
}

static void choose(Arena *arena, ArrayReader *reader, const char *path, const char *name,
                   const char *key, StoredArray array) {
    array.name = key;
    stored_require(&array, path);
    PUSH(arena, &reader->chosen, (Chosen){arena_string(arena, name), key ? key : "", array, false});
    if (array.layout.rank > 0 && array.layout.shape[0] > reader->rows)
        reader->rows = array.layout.shape[0];
}

static void open_npy(Arena *arena, ArrayReader *reader, const char *path,
                     const suffice_selection *selections, size_t count) {
    reader->mapping = file_map(arena, path);
    StoredArray array = npy_decode(arena, reader->mapping, path);
    for (size_t i = 0; i < count; i++) {
        if (selections[i].key_count > 0)
            file_fail(path, "an npy file has no columns or keys; pass it as NAME=FILE.npy");
        choose(arena, reader, path, selections[i].name, NULL, array);
    }
}

static void open_npz(Arena *arena, ArrayReader *reader, const char *path,
                     const suffice_selection *selections, size_t count) {
    Npz npz = npz_open(arena, path);
    for (size_t i = 0; i < count; i++) {
        int found = find_key(arena, path, &selections[i], npz.keys.items, npz.keys.count);
        if (found >= 0)
            choose(arena, reader, path, selections[i].name, npz.keys.items[found],
                   npz_unpack(arena, &npz, (size_t)found));
    }
}

static void open_safetensors(Arena *arena, ArrayReader *reader, const char *path,
                             const suffice_selection *selections, size_t count) {
    reader->mapping = file_map(arena, path);
    StoredArrays arrays = safetensors_list(arena, reader->mapping, path);
    const char **keys = NEW_ARRAY(arena, const char *, arrays.count);
    for (size_t i = 0; i < arrays.count; i++)
        keys[i] = arrays.items[i].name;
    for (size_t i = 0; i < count; i++) {
        int found = find_key(arena, path, &selections[i], keys, arrays.count);
        if (found >= 0)
            choose(arena, reader, path, selections[i].name, keys[found], arrays.items[found]);
    }
}

/* A program may assign into an argument, which changes only this process's copy of the pages; but
 * not into one of two arguments that are the same array. */
static void allow_assignment(ArrayReader *reader) {
    Bytes mapping = reader->mapping;
    bool is_writable = !mapping.start ||
                       mprotect((void *)mapping.start, mapping.length, PROT_READ | PROT_WRITE) == 0;
    Chosen *chosen = reader->chosen.items;
    for (size_t i = 0; i < reader->chosen.count; i++)
        for (size_t k = 0; k < reader->chosen.count; k++)
            chosen[i].is_read_only |= !is_writable || (i != k && chosen[i].array.layout.data ==
                                                                     chosen[k].array.layout.data);
}

ArrayReader *arrays_open(Arena *arena, const char *path, const suffice_selection *selections,
                         size_t count) {
    ArrayReader *reader = NEW(arena, ArrayReader);
    if (file_has_suffix(path, ".npy"))
        open_npy(arena, reader, path, selections, count);
    else if (file_has_suffix(path, ".npz"))
        open_npz(arena, reader, path, selections, count);
    else
        open_safetensors(arena, reader, path, selections, count);
    allow_assignment(reader);
    return reader;
}

/* Pages that have been read would otherwise stay in the process. */
static void release_pages(const ArrayReader *reader) {
    if (reader->mapping.start)
        madvise((void *)reader->mapping.start, reader->mapping.length, MADV_DONTNEED);
}

/* Some rows of a column-major array are copied: a view would map megabytes around each column. */
static Tensor cut_rows(Arena *arena, const ArrayReader *reader, Tensor whole, int64_t rows) {
    enum { COLUMNS_MAPPED = 16 };
    Tensor part = whole;
    part.data = (char *)whole.data + reader->first_row * whole.strides[0];
    part.shape[0] = rows;
    if (rows == 0 || rows == reader->rows || tensor_is_row_major(&whole))
        return part;

    const char *from = part.data;
    int64_t length = rows * whole.strides[0], columns = suffice_tensor_count(&part) / rows;
    part.data = arena_allocate_data(arena, (size_t)(length * columns));
    for (int axis = 1; axis < part.rank; axis++)
        part.strides[axis] = whole.strides[axis] / reader->rows * rows;
    for (int64_t k = 0; k < columns; k++) {
        memcpy((char *)part.data + k * length, from + k * whole.strides[1], (size_t)length);
        if (k % COLUMNS_MAPPED == 0)
            release_pages(reader);
    }
    return part;
}

suffice_batch arrays_read(Arena *arena, ArrayReader *reader, int64_t skip, int64_t rows) {
    if (skip > 0)
        release_pages(reader);
    reader->first_row += skip;
    int64_t left = reader->rows - reader->first_row;

    size_t count = reader->chosen.count;
    suffice_argument *arguments = NEW_ARRAY(arena, suffice_argument, count);
    const char **keys = NEW_ARRAY(arena, const char *, count);
    suffice_batch batch = {.arguments = arguments, .keys = keys, .count = count, .progress = 1};
    batch.is_last = left <= rows;
    batch.rows = batch.is_last ? left : rows;
    if (!batch.is_last)
        batch.progress = (double)(reader->first_row + rows) / (double)reader->rows;
    for (size_t i = 0; i < count; i++) {
        const Chosen *chosen = &reader->chosen.items[i];
        StoredArray part = chosen->array;
        if (part.layout.rank > 0 && part.layout.shape[0] == reader->rows)
            part.layout = cut_rows(arena, reader, part.layout, batch.rows);
        arguments[i] = (suffice_argument){.name = chosen->name,
                                          .tensor = stored_load(arena, &part),
                                          .read_only = chosen->is_read_only};
        keys[i] = chosen->key;
    }
    return batch;
}
