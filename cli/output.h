/* Results: as tables and JSON on standard output, and as files. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "command.h"

typedef struct {
    const char *name;
    suffice_tensor tensor;
    const char *const *labels[SUFFICE_MAX_RANK]; /* for each axis; NULL where it has none */
    const char *remark;                          /* shown beside it in a table; may be NULL */
} NamedValue;

/* One of the tensors of `results`, with its labels. */
NamedValue result_value(const suffice_results *results, const suffice_tensor *tensor,
                        const char *name);

/* Where an element is, counting in row-major order: "3", "Adelie, 0", or "" in a scalar. */
const char *element_place(const NamedValue *value, int64_t position);
const char *element_text(const suffice_tensor *tensor, int64_t position);
/* With spaces for control characters, which would break a table or command the terminal. */
const char *plain_text(const char *text);

/* Scalars stand beside their names, and arrays under theirs. A name may be NULL. On a terminal, a
 * large array shows only its edges. */
void print_values(const NamedValue *values, size_t count);
/* Aligns cells given row by row: the first column to the left, and the others to the right. */
void print_table(Words cells, size_t columns);

void print_json_string(const char *text);
void print_json_strings(const char *const *texts, int64_t count);
/* Nested lists, with values that are not finite as strings. */
void print_json_tensor(const suffice_tensor *tensor);
void print_json_real(double value);
/* {"NAME": tensor, ...} */
void print_json_object(const NamedValue *values, size_t count);
/* `, "labels": {"NAME": ...}` for the values that have labels, or nothing if none do. */
void print_json_labels_member(const NamedValue *values, size_t count);
bool has_labels(const NamedValue *value);

/* In the format that the path's suffix names. */
void write_values(const char *path, const NamedValue *values, size_t count);
/* As CSV, with a row for each element: its value's name, its place and the element itself. */
void write_long_table(const char *path, const NamedValue *values, size_t count);
bool is_table_path(const char *path);
bool has_suffix(const char *path, const char *suffix);

#endif
