#include "io/csv_piece.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "io/csv_scan.h"
#include "io/names.h"

size_t labels_number(Labels *labels, Bytes text) {
    const size_t *known = map_get(&labels->numbers, text.start, text.length);
    if (known)
        return *known;
    Arena *arena = labels->numbers.arena;
    size_t number = labels->texts.count;
    PUSH(arena, &labels->texts, arena_substring(arena, text.start, text.length));
    map_put(&labels->numbers, text.start, text.length,
            arena_copy(arena, &number, 1, sizeof number));
    return number;
}

typedef struct {
    Piece *piece;
    const CsvLayout *layout;
    Scanner *scanner;
    suffice_missing missing;
} Converter;

static Position here(const Converter *converter) {
    int64_t lines = converter->piece->lines_before + converter->scanner->row_line;
    return csv_position(converter->layout, lines);
}

static _Noreturn void fail_cell(const Converter *converter, const Column *column, Bytes cell) {
    const char *cause = "is not a number; mend it, or pass --labels if the column holds labels";
    CellForm form = cell_form(cell);
    if (column->kind == COLUMN_BOOLS)
        cause = "is not yes, no, true or false like the cells above it; pass --labels if the "
                "column holds labels";
    else if (form == FORM_UNSURE_COMMA || form == FORM_UNSURE_POINT)
        cause = "is ambiguous: its mark could be a decimal mark or a thousands separator; pass "
                "--decimal . or --decimal , to say which is the decimal mark";
    else if (form != FORM_WORD)
        cause = "has another decimal mark or thousands separator than the column's other "
                "numbers; mend it, or pass --decimal";
    fail(SUFFICE_ERROR_VALUE, here(converter), "'%.60s' in column '%s' %s", cell.start,
         column->name, cause);
}

static void allow_missing(const Converter *converter, const Column *column, Bytes cell) {
    bool can_be_nan = column->kind != COLUMN_LABELS;
    if (converter->missing == SUFFICE_MISSING_DROP ||
        (converter->missing == SUFFICE_MISSING_NAN && can_be_nan))
        return;
    fail(SUFFICE_ERROR_VALUE, here(converter),
         "column '%s' has a missing value ('%s'); pass --missing drop to leave such rows out%s",
         column->name, cell.start, can_be_nan ? ", or --missing nan" : " (a label cannot be NaN)");
}

static double convert_label(const Converter *converter, size_t index, Bytes cell) {
    Labels *labels = &converter->piece->labels[index];
    size_t known = labels->texts.count, number = labels_number(labels, cell);
    if (number == known && !is_utf8(cell))
        fail(SUFFICE_ERROR_VALUE, here(converter),
             "a label in column '%s' is not UTF-8 text; save the file with the UTF-8 encoding",
             converter->layout->columns.items[index].name);
    return (double)number;
}

/* NaN stands for a missing cell. */
static double convert_cell(const Converter *converter, size_t index) {
    const Column *column = &converter->layout->columns.items[index];
    Bytes cell = scanner_text(converter->scanner, column->position);
    double value;
    if (column->kind == COLUMN_NUMBERS && cell_number(cell, column->notation, &value))
        return value;
    if (column->kind == COLUMN_BOOLS && cell_truth(cell, &value))
        return value;
    bool is_label = column->kind == COLUMN_LABELS;
    if (column->is_declared ? cell.length == 0 : cell_is_missing(cell, is_label)) {
        allow_missing(converter, column, cell);
        return NAN;
    }
    if (!is_label)
        fail_cell(converter, column, cell);
    return convert_label(converter, index, cell);
}

/* A stray separator in a row whose last cell is empty also leaves an empty cell at the end. */
static void check_width(const Converter *converter) {
    const CsvLayout *layout = converter->layout;
    size_t count = converter->scanner->count;
    if (count == layout->width || (count >= layout->named_width && count <= layout->most_cells &&
                                   converter->scanner->filled <= layout->named_width))
        return;
    const char *hint = "";
    if (count > layout->width && layout->separator == ',')
        hint = layout->width == 1 ? "; if the comma is a decimal mark, pass --decimal ,"
                                  : "; a cell that holds a comma needs quotes";
    fail(SUFFICE_ERROR_VALUE, here(converter),
         "the row is ragged: it has %zu cell%s, but the header has %zu%s", count,
         count == 1 ? "" : "s", layout->width, hint);
}

static void convert_row(const Converter *converter) {
    check_width(converter);
    Piece *piece = converter->piece;
    size_t count = converter->layout->columns.count;
    double *row = piece->values + piece->rows * count;
    bool has_missing = false;
    for (size_t i = 0; i < count; i++) {
        const Column *column = &converter->layout->columns.items[i];
        double value = NAN;
        if (column->kind == COLUMN_NUMBERS)
            value = cell_usual_number(converter->scanner->cells[column->position],
                                      column->notation.decimal_mark);
        if (isnan(value)) {
            value = convert_cell(converter, i);
            has_missing |= isnan(value);
        }
        row[i] = value;
    }
    if (has_missing && converter->missing == SUFFICE_MISSING_DROP)
        piece->dropped++;
    else
        piece->rows++;
}

static bool is_titled_total(const char *row) {
    static const char *const TITLES[] = {"total", "totals", "grand total", "sum"};
    row += *row == '"';
    for (size_t i = 0; i < COUNT_OF(TITLES); i++) {
        size_t length = strlen(TITLES[i]);
        if ((*row | ' ') == *TITLES[i] && strncasecmp(row, TITLES[i], length) == 0 &&
            strchr("\",;:|\t", row[length]))
            return true;
    }
    return false;
}

/* A spreadsheet's row of totals would pass for data. A group of that name has other rows too. */
static ScanResult convert_rows(const Converter *converter) {
    size_t totals = 0;
    Position last_total = NOWHERE;
    ScanResult result;
    while ((result = scanner_next(converter->scanner)) == SCAN_ROW) {
        size_t dropped = converter->piece->dropped;
        convert_row(converter);
        if (!converter->piece->ends_file || converter->piece->dropped > dropped)
            continue;
        bool is_total = is_titled_total(converter->scanner->row_start);
        totals += is_total;
        last_total = is_total ? here(converter) : NOWHERE;
    }
    if (totals == 1 && last_total.source && converter->layout->width > 1)
        fail(SUFFICE_ERROR_VALUE, last_total,
             "the last row looks like a total of the others; delete it, or move it up if it is "
             "data");
    return result;
}

void piece_convert(Piece *piece, const CsvLayout *layout, suffice_missing missing) {
    size_t count = layout->columns.count, most_rows = piece->text.length / layout->named_width + 1;
    piece->values = arena_allocate_data(piece->arena, most_rows * count * sizeof(double));
    piece->labels = NEW_ARRAY(piece->arena, Labels, count);
    for (size_t i = 0; i < count; i++)
        piece->labels[i].numbers.arena = piece->arena;
    piece->rows = piece->dropped = 0;

    Scanner *scanner = scanner_create(piece->arena, piece->text, layout->separator, layout->width);
    scanner_select(piece->arena, scanner, layout->is_wanted);
    Converter converter = {piece, layout, scanner, missing};
    ScanResult result = convert_rows(&converter);
    if (result == SCAN_ZERO_BYTE)
        fail(SUFFICE_ERROR_FILE, here(&converter), "the row holds a zero byte, so it is not text");
    if (result == SCAN_BAD_QUOTE)
        fail(SUFFICE_ERROR_VALUE, here(&converter),
             "a quoted cell goes on after its closing quote; a quote inside one is written twice");
    if (result == SCAN_OPEN_QUOTE && piece->ends_file)
        fail(SUFFICE_ERROR_VALUE, here(&converter), "a quote opens here and is never closed");
    bool is_whole = result == SCAN_END;
    piece->used_bytes =
        (size_t)((is_whole ? scanner->end : scanner->row_start) - piece->text.start);
    piece->used_lines = is_whole ? scanner->lines : scanner->row_line;
}
