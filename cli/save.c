/* Results as files. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "output.h"

bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

bool is_table_path(const char *path) {
    return has_suffix(path, ".csv") || has_suffix(path, ".tsv");
}

static suffice_argument text_column(const char *name, const char *const *texts, int64_t count) {
    int64_t *positions = allocate((size_t)count, sizeof *positions);
    for (int64_t i = 0; i < count; i++)
        positions[i] = i;
    return (suffice_argument){.name = name,
                              .tensor = suffice_tensor_view(positions, SUFFICE_I64, 1, &count),
                              .labels = texts,
                              .label_count = count};
}

/* Whether the values can stand side by side, with at most one column of labels before them. */
static bool are_one_table(const NamedValue *values, size_t count) {
    const NamedValue *first = &values[0];
    for (size_t i = 0; i < count; i++) {
        const suffice_tensor *tensor = &values[i].tensor;
        if (tensor->rank > 2 || values[i].labels[1] || values[i].labels[0] != first->labels[0] ||
            (tensor->rank > 0) != (first->tensor.rank > 0) ||
            (tensor->rank > 0 && tensor->shape[0] != first->tensor.shape[0]))
            return false;
    }
    return true;
}

void write_long_table(const char *path, const NamedValue *values, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += suffice_tensor_count(&values[i].tensor);
    Words names = {0}, places = {0};
    double *reals = allocate((size_t)total, sizeof *reals);
    for (size_t i = 0; i < count; i++) {
        suffice_tensor tensor = values[i].tensor;
        if (tensor.dtype == SUFFICE_BOOL)
            tensor.dtype = SUFFICE_U8;
        for (int64_t k = 0; k < suffice_tensor_count(&tensor); k++) {
            const char *text = element_text(&tensor, k);
            reals[names.count] = strtod(text, NULL);
            if (tensor.dtype == SUFFICE_I64 && reals[names.count] != strtold(text, NULL))
                die("%s: '%s' holds %s, which a column of floats would round; use .npz or "
                    ".safetensors",
                    path, values[i].name, text);
            words_add(&names, values[i].name);
            words_add(&places,
                      tensor.rank ? format_text("[%s]", element_place(&values[i], k)) : "");
        }
    }
    suffice_argument columns[] = {
        text_column("name", names.items, total),
        text_column("place", places.items, total),
        {.name = "value", .tensor = suffice_tensor_view(reals, SUFFICE_F64, 1, &total)},
    };
    check(suffice_write_arrays(path, columns, sizeof columns / sizeof *columns));
}

void write_values(const char *path, const NamedValue *values, size_t count) {
    bool is_table = count > 0 && is_table_path(path);
    if (is_table && !are_one_table(values, count)) {
        write_long_table(path, values, count);
        return;
    }
    suffice_argument *arrays = allocate(count + 1, sizeof *arrays), *next = arrays;
    if (is_table && values[0].labels[0])
        *next++ = text_column("label", values[0].labels[0], values[0].tensor.shape[0]);
    for (size_t i = 0; i < count; i++)
        *next++ = (suffice_argument){.name = values[i].name, .tensor = values[i].tensor};
    check(suffice_write_arrays(path, arrays, (size_t)(next - arrays)));
}
