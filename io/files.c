/* The public calls on files. */
#include "suffice/files.h"

#include <stdlib.h>
#include <string.h>

#include "io/csv_write.h"
#include "io/npy.h"
#include "io/reader.h"
#include "support/text.h"

struct suffice_reader {
    Arena *arena, *batch_arena;
    CsvReader *csv; /* one of these two is set */
    ArrayReader *arrays;
    int64_t batch_rows;
    bool has_failed;
};

static void require(const void *pointer, const char *what) {
    if (!pointer)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "%s is NULL", what);
}

static void check_selections(const suffice_selection *selections, size_t count) {
    for (size_t i = 0; i < count; i++) {
        require(selections, "the list of selections");
        require(selections[i].name, "a selection's name");
        for (size_t k = 0; k < selections[i].key_count; k++)
            require(selections[i].keys ? selections[i].keys[k] : NULL, "a selection's key");
    }
}

static void check_options(const suffice_read_options *options) {
    if (options->decimal_mark && !strchr(".,", options->decimal_mark))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the decimal mark must be '.' or ','");
    if (options->separator && strchr("\"\r\n", options->separator))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a quote or a line end cannot be the separator");
    for (size_t i = 0; i < options->label_column_count; i++)
        require(options->label_columns ? options->label_columns[i] : NULL, "a label column");
}

static suffice_reader *open_reader(Arena *arena, const char *path,
                                   const suffice_selection *selections, size_t count,
                                   const suffice_read_options *options) {
    static const suffice_read_options DEFAULTS = {0};
    options = options ? options : &DEFAULTS;
    require(path, "the path");
    check_selections(selections, count);
    check_options(options);
    suffice_reader *reader = NEW(arena, suffice_reader);
    reader->arena = arena;
    path = arena_string(arena, path);
    if (file_has_suffix(path, ".npy") || file_has_suffix(path, ".npz") ||
        file_has_suffix(path, ".safetensors"))
        reader->arrays = arrays_open(arena, path, selections, count);
    else
        reader->csv = csv_open(arena, path, selections, count, options);
    return reader;
}

suffice_error *suffice_reader_open(const char *path, const suffice_selection *selections,
                                   size_t count, const suffice_read_options *options,
                                   suffice_reader **reader) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    require((void *)reader, "the place for the reader");
    *reader = NULL;
    *reader = open_reader(guard_arena(&guard), path, selections, count, options);
    guard_keep_arena(&guard);
    return guard_leave(&guard);
}

suffice_error *suffice_reader_require_column(const suffice_reader *reader, const char *column) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    require(reader, "the reader");
    require(column, "the column");
    if (!reader->csv)
        fail(SUFFICE_ERROR_TYPE, NOWHERE, "only a CSV file has columns");
    csv_require_column(guard_arena(&guard), csv_layout(reader->csv), column);
    return guard_leave(&guard);
}

static suffice_error *read_batch(suffice_reader *reader, bool advance, int64_t rows,
                                 suffice_batch *batch) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    require(reader, "the reader");
    require(batch, "the place for the batch");
    if (rows < 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "cannot read a negative number of rows");
    if (reader->has_failed)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the reader has failed already");

    reader->has_failed = true; /* until the end of this call */
    arena_destroy(reader->batch_arena);
    Arena *arena = reader->batch_arena = arena_create(reader->arena);
    int64_t skip = advance ? reader->batch_rows : 0;
    *batch = reader->csv ? csv_read(arena, reader->csv, skip, rows)
                         : arrays_read(arena, reader->arrays, skip, rows);
    reader->batch_rows = batch->rows;
    reader->has_failed = false;
    return guard_leave(&guard);
}

suffice_error *suffice_reader_next(suffice_reader *reader, int64_t rows, suffice_batch *batch) {
    return read_batch(reader, true, rows, batch);
}

suffice_error *suffice_reader_extend(suffice_reader *reader, int64_t rows, suffice_batch *batch) {
    return read_batch(reader, false, rows, batch);
}

void suffice_reader_free(suffice_reader *reader) {
    if (reader)
        arena_destroy(reader->arena);
}

static Archive collect_arrays(Arena *arena, const suffice_argument *arrays, size_t count) {
    if (count == 0 || !arrays)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "there are no arrays to write");
    Archive archive = {0};
    for (size_t i = 0; i < count; i++) {
        const Tensor *tensor = &arrays[i].tensor;
        require(arrays[i].name, "an array's name");
        if (!suffice_dtype_size(tensor->dtype) || tensor->rank < 0 || tensor->rank > MAX_RANK)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' has no valid dtype and rank", arrays[i].name);
        if (tensor_bytes(tensor->dtype, tensor->rank, tensor->shape) > 0)
            require(tensor->data, "an array's data");
        PUSH(arena, &archive.tensors, (NamedTensor){arrays[i].name, *tensor});
    }
    return archive;
}

static void write_arrays(Arena *arena, const char *path, const suffice_argument *arrays,
                         size_t count) {
    require(path, "the path");
    Archive archive = collect_arrays(arena, arrays, count);
    if (file_has_suffix(path, ".npy") && count > 1)
        file_fail(path, "an npy file holds one array, not %zu; use .npz or .safetensors", count);
    if (file_has_suffix(path, ".npy"))
        npy_write(arena, path, &arrays[0].tensor);
    else if (file_has_suffix(path, ".npz"))
        npz_write(arena, path, &archive);
    else if (file_has_suffix(path, ".safetensors"))
        safetensors_write(arena, path, &archive);
    else if (file_has_suffix(path, ".csv") || file_has_suffix(path, ".tsv"))
        csv_write_columns(arena, path, file_has_suffix(path, ".csv") ? ',' : '\t', arrays, count);
    else
        file_fail(path, "its name must end in .npy, .npz, .safetensors, .csv or .tsv");
}

suffice_error *suffice_write_arrays(const char *path, const suffice_argument *arrays,
                                    size_t count) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    write_arrays(guard_arena(&guard), path, arrays, count);
    return guard_leave(&guard);
}

suffice_error *suffice_read_text(const char *path, char **text) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    require(path, "the path");
    require((void *)text, "the place for the text");
    Bytes bytes = file_read(guard_arena(&guard), path);
    if (strlen(bytes.start) != bytes.length)
        file_fail(path, "it is not UTF-8 text: it holds a zero byte");
    *text = strdup(bytes.start);
    if (!*text)
        fail_out_of_memory();
    return guard_leave(&guard);
}

suffice_error *suffice_write_bytes(const char *path, const void *bytes, size_t length) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    require(path, "the path");
    if (length > 0)
        require(bytes, "the content");
    file_replace(guard_arena(&guard), path, bytes, length);
    return guard_leave(&guard);
}

void suffice_format_element(const suffice_tensor *tensor, int64_t position,
                            char text[SUFFICE_ELEMENT_TEXT]) {
    text[0] = '\0';
    if (position < 0 || position >= suffice_tensor_count(tensor))
        return;
    /* The longest element fits, so this never needs an arena. */
    Text buffer = {.bytes = text, .capacity = SUFFICE_ELEMENT_TEXT};
    Scalar value = scalar_load(tensor_element(tensor, position), tensor->dtype);
    if (dtype_is_float(tensor->dtype))
        text_append_real(&buffer, value.real, tensor->dtype == SUFFICE_F32);
    else if (tensor->dtype == SUFFICE_BOOL)
        text_printf(&buffer, "%s", value.integer ? "True" : "False");
    else
        text_printf(&buffer, "%lld", (long long)value.integer);
}

const char *suffice_nearest_name(const char *word, const char *const *candidates, size_t count) {
    return word && candidates ? text_nearest(word, candidates, count) : NULL;
}
