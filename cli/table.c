/* Results as people read them. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "output.h"

enum { EDGE_ROWS = 20, EDGE_COLUMNS = 3, LARGEST_GRID = 10000, ELLIPSIS = -1 };

NamedValue result_value(const suffice_results *results, const suffice_tensor *tensor,
                        const char *name) {
    NamedValue value = {.name = name, .tensor = *tensor};
    for (int axis = 0; axis < tensor->rank; axis++)
        value.labels[axis] = suffice_results_labels(results, tensor, axis);
    return value;
}

const char *element_text(const suffice_tensor *tensor, int64_t position) {
    char text[SUFFICE_ELEMENT_TEXT];
    suffice_format_element(tensor, position, text);
    return format_text("%s", text);
}

static const char *axis_place(const NamedValue *value, int axis, int64_t index) {
    return value->labels[axis] ? value->labels[axis][index] : format_text("%lld", (long long)index);
}

const char *element_place(const NamedValue *value, int64_t position) {
    const char *place = NULL;
    for (int axis = value->tensor.rank - 1; axis >= 0; axis--) {
        const char *part = axis_place(value, axis, position % value->tensor.shape[axis]);
        place = place ? format_text("%s, %s", part, place) : part;
        position /= value->tensor.shape[axis];
    }
    return place ? place : "";
}

static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

const char *plain_text(const char *text) {
    char *copy = format_text("%s", text);
    for (char *cursor = copy; *cursor; cursor++)
        if (iscntrl((unsigned char)*cursor))
            *cursor = ' ';
    return copy;
}

/* How much of a number comes after its whole part, or -1 if the text is not a number. */
static int tail_of(const char *text) {
    const char *whole = text + (*text == '-'), *tail = whole + strspn(whole, "0123456789");
    return tail > whole && !tail[strspn(tail, "0123456789.e+-")] ? (int)strlen(tail) : -1;
}

typedef struct {
    int width, tail;
} Column;

/* The spaces after a cell that bring its decimal point under the others. */
static int slack_of(const char *cell, const Column *column) {
    return tail_of(cell) < 0 ? 0 : column->tail - tail_of(cell);
}

static Column *measure_columns(Words cells, size_t count, size_t last_right) {
    Column *columns = allocate(count, sizeof *columns);
    for (size_t i = 0; i < cells.count; i++)
        if (i % count > 0 && i % count <= last_right)
            columns[i % count].tail = MAX(columns[i % count].tail, tail_of(cells.items[i]));
    for (size_t i = 0; i < cells.count; i++) {
        Column *column = &columns[i % count];
        int width = width_of(cells.items[i]) + MAX(slack_of(cells.items[i], column), 0);
        column->width = MAX(column->width, width);
    }
    return columns;
}

/* Columns from 1 to `last_right` are aligned to the right, or on their decimal points. */
static void print_aligned(Words cells, size_t count, size_t last_right) {
    const Column *columns = measure_columns(cells, count, last_right);
    int owed = 0; /* spaces, which a line never ends with */
    for (size_t i = 0; i < cells.count; i++) {
        const char *cell = cells.items[i];
        size_t index = i % count;
        int padding = columns[index].width - width_of(cell);
        int after = index > 0 && index <= last_right ? slack_of(cell, &columns[index]) : padding;
        owed = index == 0 ? 0 : owed + 2 + padding - after;
        if (*cell) {
            printf("%*s%s", owed, "", plain_text(cell));
            owed = 0;
        }
        owed += after;
        if (index + 1 == count)
            putchar('\n');
    }
}

void print_table(Words cells, size_t columns) { print_aligned(cells, columns, columns); }

/* The positions to show along an axis: all, or both edges with an ELLIPSIS between. */
typedef struct {
    int64_t extent, count;
} Shown;

static Shown choose_shown(int64_t extent, int64_t edge, bool may_elide) {
    return (Shown){extent, may_elide && extent > (3 * edge) ? (2 * edge) + 1 : extent};
}

static int64_t shown_position(Shown shown, int64_t index) {
    if (shown.count == shown.extent || index < shown.count / 2)
        return index;
    return index == shown.count / 2 ? ELLIPSIS : shown.extent - shown.count + index;
}

/* The last axis of a matrix, or of a larger array, runs across. The others run down. */
static void print_grid(const NamedValue *value, const char *indent, bool may_elide) {
    NamedValue down = *value;
    bool has_columns = value->tensor.rank > 1;
    down.tensor.rank -= has_columns;
    Shown rows = choose_shown(suffice_tensor_count(&down.tensor), EDGE_ROWS, may_elide);
    Shown columns = choose_shown(has_columns ? value->tensor.shape[down.tensor.rank] : 1,
                                 EDGE_COLUMNS, may_elide);
    Words cells = {0};
    if (has_columns)
        words_add(&cells, "");
    for (int64_t k = 0; has_columns && k < columns.count; k++) {
        int64_t column = shown_position(columns, k);
        words_add(&cells, column == ELLIPSIS ? "..." : axis_place(value, down.tensor.rank, column));
    }
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t row = shown_position(rows, i);
        words_add(&cells,
                  format_text("%s%s", indent, row == ELLIPSIS ? "..." : element_place(&down, row)));
        for (int64_t k = 0; k < columns.count; k++) {
            int64_t column = shown_position(columns, k);
            words_add(&cells, row == ELLIPSIS || column == ELLIPSIS
                                  ? "..."
                                  : element_text(&value->tensor, (row * columns.extent) + column));
        }
    }
    print_table(cells, (size_t)columns.count + 1);
}

/* For other programs to read: a line for each row, with no places and no alignment. */
static void print_bare(const suffice_tensor *tensor, const char *indent) {
    int64_t width = tensor->rank > 1 ? tensor->shape[tensor->rank - 1] : 1;
    for (int64_t i = 0, count = suffice_tensor_count(tensor); i < count; i++) {
        char text[SUFFICE_ELEMENT_TEXT];
        suffice_format_element(tensor, i, text);
        printf("%s%s%c", i % width ? "" : indent, text, (i + 1) % width ? ' ' : '\n');
    }
}

static void print_array(const NamedValue *value) {
    const char *indent = value->name ? "  " : "";
    bool is_terminal = isatty(STDOUT_FILENO);
    if (value->name)
        printf("%s%s%s\n", plain_text(value->name), value->remark ? "  " : "",
               value->remark ? value->remark : "");
    int64_t count = suffice_tensor_count(&value->tensor);
    if (count == 0)
        printf("%s[]\n", indent);
    else if (is_terminal || has_labels(value) || (value->name && count <= LARGEST_GRID))
        print_grid(value, indent, is_terminal);
    else
        print_bare(&value->tensor, indent);
}

void print_values(const NamedValue *values, size_t count) {
    Words scalars = {0};
    for (size_t i = 0; i < count; i++) {
        const NamedValue *value = &values[i];
        if (value->tensor.rank > 0) {
            print_aligned(scalars, 3, 1);
            scalars = (Words){0};
            print_array(value);
        } else if (value->name) {
            words_add(&scalars, value->name);
            words_add(&scalars, element_text(&value->tensor, 0));
            words_add(&scalars, value->remark ? value->remark : "");
        } else {
            puts(element_text(&value->tensor, 0));
        }
    }
    print_aligned(scalars, 3, 1);
}
