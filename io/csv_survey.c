/* The first rows decide what a column holds. A later cell that disagrees is an error, so a wrong
 * decision never changes a value silently. */
#include <sys/param.h>

#include "io/csv_layout.h"
#include "io/csv_scan.h"

enum { SURVEY_BYTES = 1 << 18 };

typedef struct {
    size_t forms[FORM_COUNT];
    size_t truths, amounts, present;
} Tally;

static void tally_cell(Tally *tally, Bytes cell) {
    double value;
    CellForm form = cell_form(cell);
    if (form == FORM_WORD && cell_is_missing(cell, false))
        return;
    tally->present++;
    tally->forms[form]++;
    tally->truths += form == FORM_WORD && cell_truth(cell, &value);
    tally->amounts += form == FORM_WORD && cell_is_amount(cell);
}

static bool every_column_seen(const CsvLayout *layout, const Tally *tallies) {
    for (size_t i = 0; i < layout->columns.count; i++)
        if (tallies[layout->columns.items[i].position].present == 0)
            return false;
    return true;
}

/* The mark that most of the telling numbers use, or 0. */
static char sure_mark(const Tally *tally) {
    size_t points = tally->forms[FORM_POINT] + tally->forms[FORM_GROUPED_POINT];
    size_t commas = tally->forms[FORM_COMMA] + tally->forms[FORM_GROUPED_COMMA];
    if (points + commas == 0)
        return '\0';
    return commas > points ? ',' : '.';
}

/* The mark for columns that do not tell. Semicolons go with decimal commas. */
static char file_mark(const CsvLayout *layout, const Tally *tallies) {
    if (layout->separator == ',')
        return '.';
    Tally all = {0};
    for (size_t i = 0; i < layout->width; i++)
        for (int form = 0; form < FORM_COUNT; form++)
            all.forms[form] += tallies[i].forms[form];
    if (sure_mark(&all))
        return sure_mark(&all);
    return layout->separator == ';' ? ',' : '.';
}

static void decide(Column *column, const Tally *tally, char given_mark, char usual_mark) {
    size_t words = tally->forms[FORM_WORD] - tally->amounts; /* those would be misread as labels */
    if (!column->is_declared && tally->present > 0 && tally->truths == tally->present)
        column->kind = COLUMN_BOOLS;
    else if (column->is_declared || words > tally->present - words)
        column->kind = COLUMN_LABELS;

    char mark = given_mark;
    if (!mark)
        mark = (char)(sure_mark(tally) ? sure_mark(tally) : usual_mark);
    size_t grouped = tally->forms[mark == '.' ? FORM_GROUPED_POINT : FORM_GROUPED_COMMA];
    column->notation = (Notation){mark, given_mark || grouped > 0};
}

void csv_survey(Arena *arena, CsvLayout *layout, Bytes body, const suffice_read_options *options) {
    Arena *scratch = arena_create(arena);
    Tally *tallies = NEW_ARRAY(scratch, Tally, layout->width);
    Scanner *scanner = scanner_create(scratch, body, layout->separator, layout->width);
    size_t fewest_cells = SIZE_MAX;
    while (scanner_next(scanner) == SCAN_ROW) {
        fewest_cells = MIN(fewest_cells, scanner->count);
        for (size_t i = 0; i < scanner->count && i < layout->width; i++)
            tally_cell(&tallies[i], scanner->cells[i]);
        if (scanner->cursor - body.start > SURVEY_BYTES && every_column_seen(layout, tallies))
            break;
    }
    layout->most_cells =
        fewest_cells == SIZE_MAX ? layout->width : MAX(layout->width, fewest_cells);
    char usual_mark = file_mark(layout, tallies);
    for (size_t i = 0; i < layout->columns.count; i++) {
        Column *column = &layout->columns.items[i];
        decide(column, &tallies[column->position], options->decimal_mark, usual_mark);
    }
    arena_destroy(scratch);
}
