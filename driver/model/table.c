#include "driver/model/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/error.h"

enum { FEWEST_SLOT_BITS = 4, SPARSE_SLOT_BITS = 12, MOST_INDEXED_ROWS = 1 << 30 };

size_t row_bytes(const Tensor *tensor) {
    size_t bytes = suffice_dtype_size(tensor->dtype);
    for (int axis = 1; axis < tensor->rank; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

Tensor rows_between(const Tensor *tensor, int64_t start, int64_t end) {
    Tensor view = *tensor;
    if (start > 0)
        view.data = (char *)view.data + (start * view.strides[0]);
    view.shape[0] = end - start;
    return view;
}

/* Tensors that come from a file's programs are not taken on trust. */
static void require_alike(const Tensor *column, const Tensor *given) {
    bool is_alike = column->dtype == given->dtype && column->rank == given->rank;
    for (int axis = 1; is_alike && axis < column->rank; axis++)
        is_alike = column->shape[axis] == given->shape[axis];
    if (!is_alike)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the statistics do not fit their own programs");
}

static void require_rows(const Tensor *given, int64_t rows) {
    if (given->shape[0] != rows)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the statistics differ in their lengths");
}

static inline void move_each(char *into, const int64_t *to, const char *source, const int64_t *from,
                             int64_t count, size_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memcpy(into + ((size_t)(to ? to[i] : i) * bytes),
               source + ((size_t)(from ? from[i] : i) * bytes), bytes);
}

void rows_move(const Tensor *into, const int64_t *to, const Tensor *source, const int64_t *from,
               int64_t count) {
    require_alike(into, source);
    if (!from)
        require_rows(source, count);
    size_t bytes = row_bytes(into);
    /* Most rows are one number, which needs no call, and the long moves go to listed places. */
    if (bytes == sizeof(int64_t) && to && !from)
        move_each(into->data, to, source->data, NULL, count, sizeof(int64_t));
    else if (bytes == sizeof(int64_t))
        move_each(into->data, to, source->data, from, count, sizeof(int64_t));
    else if (bytes)
        move_each(into->data, to, source->data, from, count, bytes);
}

void table_truncate(Table *table, int64_t rows) {
    table->rows = rows;
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].shape[0] = rows;
}

Table table_start(Arena *arena, const Tensor *examples, size_t column_count, size_t key_count) {
    Table table = {.arena = arena, .column_count = column_count, .key_count = key_count};
    table.columns = NEW_ARRAY(arena, Tensor, column_count);
    for (size_t i = 0; i < column_count; i++) {
        Tensor example = examples[i];
        example.shape[0] = 0;
        table.columns[i] =
            suffice_tensor_view(table.columns, example.dtype, example.rank, example.shape);
    }
    return table;
}

void table_reserve(Table *table, int64_t rows) {
    if (rows <= table->capacity)
        return;
    int64_t capacity = rows > 2 * table->capacity ? rows : 2 * table->capacity;
    Arena *storage = arena_create(table->arena);
    void **moved = NEW_ARRAY(storage, void *, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        Tensor larger = table->columns[i];
        larger.shape[0] = capacity;
        moved[i] = tensor_allocate(storage, larger.dtype, larger.rank, larger.shape).data;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        Tensor *column = &table->columns[i];
        column->data = memcpy(moved[i], column->data, (size_t)table->rows * row_bytes(column));
    }
    arena_destroy(table->storage);
    table->storage = storage;
    table->capacity = capacity;
}

void table_forget_index(Table *table) {
    arena_destroy(table->index_storage);
    table->index_storage = NULL;
    table->slots = NULL;
}

void table_append(Table *table, const Tensor *columns) {
    int64_t start = table->rows, count = table->column_count ? columns[0].shape[0] : 0;
    for (size_t i = 0; i < table->column_count; i++) {
        require_alike(&table->columns[i], &columns[i]);
        require_rows(&columns[i], count);
    }
    table_reserve(table, start + count);
    table_forget_index(table);
    table_truncate(table, start + count);
    for (size_t i = 0; i < table->column_count; i++) {
        Tensor added = rows_between(&table->columns[i], start, start + count);
        tensor_assign(&added, &columns[i]);
    }
}

static const char *key_at(const Tensor *column, size_t bytes, int64_t row) {
    return (const char *)column->data + ((size_t)row * bytes);
}

static uint64_t word_at(const Tensor *column, int64_t row) {
    uint64_t word;
    memcpy(&word, key_at(column, sizeof word, row), sizeof word);
    return word;
}

static bool has_one_word(const Table *table) {
    return table->key_count == 1 && table->columns[0].strides[0] == sizeof(uint64_t);
}

/* Most keys are one number, which is quicker to read whole than to pass to a function. */
static inline uint64_t digest(const Tensor *column, size_t bytes, int64_t row) {
    if (bytes == sizeof(uint64_t))
        return word_at(column, row);
    const char *key = key_at(column, bytes, row);
    return bytes == 1 ? (uint8_t)*key : XXH3_64bits(key, bytes);
}

static uint64_t hash_row(const Table *table, const Tensor *keys, int64_t row) {
    uint64_t hash = 0;
    for (size_t i = 0; i < table->key_count; i++)
        hash = hash_word(hash + digest(&keys[i], (size_t)table->columns[i].strides[0], row));
    return hash;
}

static bool rows_equal(const Table *table, int64_t own, const Tensor *keys, int64_t row) {
    for (size_t i = 0; i < table->key_count; i++) {
        const Tensor *column = &table->columns[i];
        size_t bytes = (size_t)column->strides[0];
        if (bytes == sizeof(uint64_t) || bytes == 1
                ? digest(column, bytes, own) != digest(&keys[i], bytes, row)
                : memcmp(key_at(column, bytes, own), key_at(&keys[i], bytes, row), bytes) != 0)
            return false;
    }
    return true;
}

static uint32_t *find_slot(const Table *table, const Tensor *keys, int64_t row) {
    uint64_t mask = (UINT64_C(1) << table->slot_bits) - 1;
    for (uint64_t i = hash_row(table, keys, row) >> (64 - table->slot_bits);; i++) {
        uint32_t *slot = &table->slots[i & mask];
        if (!*slot || rows_equal(table, *slot - 1, keys, row))
            return slot;
    }
}

/* A small index is kept sparse, since a collision costs a mispredicted branch. */
static int slot_bits_for(int64_t rows) {
    int bits = FEWEST_SLOT_BITS;
    while ((INT64_C(1) << bits) < rows * (bits < SPARSE_SLOT_BITS ? 16 : 2))
        bits++;
    return bits;
}

static void build_index(Table *table) {
    if (table->rows >= MOST_INDEXED_ROWS)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "there are more groups than the limit of %d",
             MOST_INDEXED_ROWS);
    table_forget_index(table);
    table->index_storage = arena_create(table->arena);
    table->slot_bits = slot_bits_for(2 * table->rows);
    table->slots = NEW_ARRAY(table->index_storage, uint32_t, (size_t)1 << table->slot_bits);
    for (int64_t row = 0; row < table->rows; row++)
        *find_slot(table, table->columns, row) = (uint32_t)row + 1;
}

static int64_t locate_one(Table *table, const Tensor *keys, int64_t row) {
    uint32_t *slot = find_slot(table, keys, row);
    if (*slot)
        return *slot - 1;
    int64_t place = table->rows;
    table_reserve(table, place + 1);
    table_truncate(table, place + 1);
    for (size_t i = 0; i < table->column_count; i++) {
        size_t bytes = row_bytes(&table->columns[i]);
        char *target = (char *)table->columns[i].data + ((size_t)place * bytes);
        if (i < table->key_count)
            memcpy(target, key_at(&keys[i], bytes, row), bytes);
        else
            memset(target, 0, bytes);
    }
    *slot = (uint32_t)place + 1;
    if (slot_bits_for(table->rows) > table->slot_bits)
        build_index(table);
    return place;
}

/* Goes on from `row` for as long as each key of one word is in its first slot. */
static int64_t locate_words(const Table *table, const Tensor *key, int64_t row, int64_t *places) {
    const Tensor own = table->columns[0], given = *key;
    const uint32_t *slots = table->slots;
    for (int shift = 64 - table->slot_bits; row < given.shape[0]; row++) {
        uint64_t word = word_at(&given, row);
        int64_t place = (int64_t)slots[hash_word(word) >> shift] - 1;
        if (place < 0 || word_at(&own, place) != word)
            break;
        places[row] = place;
    }
    return row;
}

void table_locate(Table *table, const Tensor *keys, int64_t *places) {
    int64_t count = keys[0].shape[0];
    for (size_t i = 0; i < table->key_count; i++) {
        require_alike(&table->columns[i], &keys[i]);
        require_rows(&keys[i], count);
    }
    if (!table->slots)
        build_index(table);
    for (int64_t row = 0; row < count; row++) {
        if (has_one_word(table))
            row = locate_words(table, keys, row, places);
        if (row < count)
            places[row] = locate_one(table, keys, row);
    }
}
