/* A growable table of rows, stored as one row-major tensor for each column. Its first columns may
 * be a key, by which equal rows are found. The arena that it starts in owns it. */
#ifndef DRIVER_MODEL_TABLE_H
#define DRIVER_MODEL_TABLE_H

#include "support/tensor.h"

typedef struct {
    Arena *arena;
    Arena *storage, *index_storage;
    Tensor *columns; /* views of the present rows */
    size_t column_count, key_count;
    int64_t rows, capacity;
    uint32_t *slots; /* 1 + a row, or 0; NULL until a row is looked up */
    int slot_bits;
} Table;

/* The examples give each column's dtype and its shape after the first axis. */
Table table_start(Arena *arena, const Tensor *examples, size_t column_count, size_t key_count);
/* Makes room for this many rows in all. */
void table_reserve(Table *table, int64_t rows);
void table_truncate(Table *table, int64_t rows);
/* Adds rows whether or not they are new. The tensors may have any strides. */
void table_append(Table *table, const Tensor *columns);
/* Gives the table's row for each row of the row-major keys, adding those that are new with zeros in
 * their other columns. Keys are equal if their bits are. */
void table_locate(Table *table, const Tensor *keys, int64_t *places);
/* To be called after changing keys in place. */
void table_forget_index(Table *table);

/* Consecutive integers, which group numbers usually are, land far apart and never collide. */
static inline uint64_t hash_word(uint64_t word) {
    return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15;
}

/* A view of consecutive rows. */
Tensor rows_between(const Tensor *tensor, int64_t start, int64_t end);
size_t row_bytes(const Tensor *tensor);
/* Row to[i] of `into` becomes row from[i] of `source`. A NULL list counts from 0. Both tensors are
 * row-major. */
void rows_move(const Tensor *into, const int64_t *to, const Tensor *source, const int64_t *from,
               int64_t count);

#endif
