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
    bool is_right;
    int text, whole, tail; /* the widest that is no number, and a number's two parts */
} Column;

/* Columns from 1 to `last_right` are aligned to the right, or on their decimal points. */
static Column *start_columns(size_t count, size_t last_right) {
    Column *columns = allocate(count, sizeof *columns);
    for (size_t i = 1; i < count; i++)
        columns[i].is_right = i <= last_right;
    return columns;
}

static void measure_row(const char *const *cells, Column *columns, size_t count) {
    for (Column *column = columns; column < columns + count; column++, cells++) {
        int tail = column->is_right ? tail_of(*cells) : -1;
        column->text = MAX(column->text, width_of(*cells));
        column->whole = MAX(column->whole, tail < 0 ? 0 : width_of(*cells) - tail);
        column->tail = MAX(column->tail, tail);
    }
}

static void print_row(const char *const *cells, Column *columns, size_t count) {
    int owed = 0; /* spaces, which a line never ends with */
    for (size_t i = 0; i < count; i++) {
        const Column *column = &columns[i];
        int padding = MAX(column->text, column->whole + column->tail) - width_of(cells[i]);
        int slack = tail_of(cells[i]) < 0 ? 0 : column->tail - tail_of(cells[i]);
        int after = column->is_right ? slack : padding;
        owed = i == 0 ? 0 : owed + 2 + padding - after;
        if (*cells[i]) {
            printf("%*s%s", owed, "", plain_text(cells[i]));
            owed = 0;
        }
        owed += after;
    }
    putchar('\n');
}

static void print_aligned(Words cells, size_t count, size_t last_right) {
    Column *columns = start_columns(count, last_right);
    for (size_t i = 0; i < cells.count; i += count)
        measure_row(&cells.items[i], columns, count);
    for (size_t i = 0; i < cells.count; i += count)
        print_row(&cells.items[i], columns, count);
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
typedef struct {
    const NamedValue *value;
    NamedValue down;
    Shown rows, columns;
    const char *indent;
} Grid;

/* Row -1 is the heading. */
static Words grid_row(const Grid *grid, int64_t index) {
    int64_t row = index < 0 ? 0 : shown_position(grid->rows, index);
    const char *place = row == ELLIPSIS ? "..." : element_place(&grid->down, row);
    Words cells = {0};
    words_add(&cells, index < 0 ? "" : format_text("%s%s", grid->indent, place));
    for (int64_t k = 0; k < grid->columns.count; k++) {
        int64_t column = shown_position(grid->columns, k);
        if (row == ELLIPSIS || column == ELLIPSIS)
            words_add(&cells, "...");
        else if (index < 0)
            words_add(&cells, axis_place(grid->value, grid->down.tensor.rank, column));
        else
            words_add(&cells,
                      element_text(&grid->value->tensor, (row * grid->columns.extent) + column));
    }
    return cells;
}

/* Each row is spelt twice, to measure and to print it, since a long table is too much to hold. */
static void print_grid(const NamedValue *value, const char *indent, bool may_elide) {
    bool has_columns = value->tensor.rank > 1;
    Grid grid = {value, *value, .indent = indent};
    grid.down.tensor.rank -= has_columns;
    grid.rows = choose_shown(suffice_tensor_count(&grid.down.tensor), EDGE_ROWS, may_elide);
    grid.columns = choose_shown(has_columns ? value->tensor.shape[grid.down.tensor.rank] : 1,
                                EDGE_COLUMNS, may_elide);
    size_t count = (size_t)grid.columns.count + 1;
    Column *columns = start_columns(count, count);
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = has_columns ? -1 : 0; i < grid.rows.count; i++) {
            const void *mark = owned_mark();
            (pass ? print_row : measure_row)(grid_row(&grid, i).items, columns, count);
            release_since(mark);
        }
    }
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
