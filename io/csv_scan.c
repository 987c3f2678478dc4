#include "io/csv_scan.h"

#include <string.h>

#include "io/csv_marks.h"

static void free_parser(void *parser) { csv_free(parser); }

static void start_parser(Scanner *scanner) {
    csv_init(&scanner->parser, 0);
    csv_set_delim(&scanner->parser, (unsigned char)scanner->separator);
    csv_set_blk_size(&scanner->parser, 1 << 16); /* it grows its buffer by this much at a time */
}

Scanner *scanner_create(Arena *arena, Bytes text, char separator, size_t width) {
    Scanner *scanner = NEW(arena, Scanner);
    scanner->separator = separator;
    start_parser(scanner);
    arena_defer(arena, free_parser, &scanner->parser);
    scanner->start = scanner->cursor = text.start;
    scanner->end = text.start + text.length;
    scanner->width = width;
    scanner->cells = NEW_ARRAY(arena, Bytes, width);
    scanner->store = arena_allocate_data(arena, text.length + 1);
    return scanner;
}

void scanner_select(Arena *arena, Scanner *scanner, const bool *is_wanted) {
    Bytes text = {scanner->start, (size_t)(scanner->end - scanner->start)};
    scanner->is_wanted = is_wanted;
    scanner->marks = csv_find_marks(arena, text, scanner->separator);
}

/* The length of the space, tab or no-break space that starts at `text`, or 0. */
static size_t space_at(const char *text, size_t length) {
    if (length >= 1 && (text[0] == ' ' || text[0] == '\t'))
        return 1;
    return length >= 2 && text[0] == '\xC2' && text[1] == '\xA0' ? 2 : 0;
}

static Bytes trim(Bytes cell) {
    for (size_t space; (space = space_at(cell.start, cell.length));)
        cell = (Bytes){cell.start + space, cell.length - space};
    while (cell.length > 1) {
        const char *end = cell.start + cell.length;
        size_t space = space_at(end - 2, 2) == 2 ? 2 : space_at(end - 1, 1);
        if (!space)
            break;
        cell.length -= space;
    }
    return cell;
}

static bool is_bare(Bytes cell) {
    return cell.length > 0 && (signed char)cell.start[0] > ' ' &&
           (signed char)cell.start[cell.length - 1] > ' ';
}

static Bytes store_cell(Scanner *scanner, Bytes cell) {
    char *copy = memcpy(scanner->store_top, cell.start, cell.length);
    copy[cell.length] = '\0';
    scanner->store_top += cell.length + 1;
    return (Bytes){copy, cell.length};
}

Bytes scanner_text(Scanner *scanner, size_t column) {
    Bytes cell = scanner->cells[column];
    return scanner->is_cut ? store_cell(scanner, cell) : cell;
}

static void on_cell(void *text, size_t length, void *context) {
    Scanner *scanner = context;
    size_t column = scanner->count++;
    Bytes cell = trim((Bytes){text, length});
    if (cell.length > 0)
        scanner->filled = scanner->count;
    if (column < scanner->width && (!scanner->is_wanted || scanner->is_wanted[column]))
        scanner->cells[column] = store_cell(scanner, cell);
}

static size_t feed(Scanner *scanner, const char *text, size_t length, unsigned char options) {
    csv_set_opts(&scanner->parser, options);
    return csv_parse(&scanner->parser, text, length, on_cell, NULL, scanner);
}

/* False if something follows a closing quote, where leniency would swallow the rows after it. In a
 * cell that is not quoted, such as 5'11", a quote is just a character. */
static bool parse(Scanner *scanner, const char *text, const char *end) {
    while ((text += feed(scanner, text, (size_t)(end - text), CSV_STRICT)) < end) {
        if (csv_error(&scanner->parser) != CSV_EPARSE)
            fail_out_of_memory();
        if (scanner->parser.quoted) {
            csv_free(&scanner->parser);
            start_parser(scanner);
            return false;
        }
        if (feed(scanner, text++, 1, 0) != 1)
            fail_out_of_memory();
    }
    return true;
}

static const char *after_line_end(const char *end) {
    return end + 1 + (end[0] == '\r' && end[1] == '\n');
}

static ScanResult parse_line(Scanner *scanner) {
    static const char NEWLINE[] = "\n";
    const char *start = scanner->cursor, *stop = start + strcspn(start, "\r\n");
    bool is_last = stop == scanner->end;
    if (!is_last && *stop == '\0')
        return SCAN_ZERO_BYTE;
    scanner->cursor = is_last ? stop : after_line_end(stop);
    scanner->lines++;
    if (!parse(scanner, start, scanner->cursor))
        return SCAN_BAD_QUOTE;
    if (is_last)
        parse(scanner, NEWLINE, NEWLINE + 1);
    return scanner->parser.quoted ? SCAN_OPEN_QUOTE : SCAN_ROW;
}

/* Takes the wanted cells from between the marks if the row leaves libcsv nothing to decide: it is
 * one line of the header's width, it is not blank, and its quotes just enclose whole cells. */
static bool cut_plain_row(Scanner *scanner) {
    const char *text = scanner->start, separator = scanner->separator;
    const char *cell = scanner->cursor, *end;
    const uint32_t *mark = scanner->marks;
    const bool *is_wanted = scanner->is_wanted;
    Bytes *cells = scanner->cells;
    bool is_filled = false;
    for (size_t column = 0, last = scanner->width - 1;; column++, cell = end + 1) {
        end = text + *mark++;
        Bytes content = {cell, (size_t)(end - cell)};
        if (*end == '"' && end == cell) {
            while (text[*mark] == separator)
                mark++;
            if (text[*mark] != '"' || mark[1] != mark[0] + 1)
                return false;
            end = text + mark[1];
            mark += 2;
            content = (Bytes){cell + 1, (size_t)(end - cell) - 2};
        }
        if (is_wanted[column] || !is_filled) {
            cells[column] = is_bare(content) ? content : trim(content);
            is_filled |= cells[column].length > 0;
        }
        if (column == last)
            break;
        if (*end != separator)
            return false;
    }
    if ((*end != '\n' && *end != '\r') || !is_filled)
        return false;
    scanner->cursor = after_line_end(end);
    scanner->marks = mark + (scanner->cursor - end - 1);
    scanner->count = scanner->filled = scanner->width;
    scanner->lines++;
    return true;
}

static ScanResult parse_row(Scanner *scanner) {
    scanner->count = scanner->filled = 0;
    ScanResult result;
    do
        result = parse_line(scanner);
    while (result == SCAN_OPEN_QUOTE && scanner->cursor < scanner->end);
    while (scanner->marks && scanner->start + *scanner->marks < scanner->cursor)
        scanner->marks++;
    return result;
}

/* A row of "" alone is not blank: it is how a file of one column holds an empty cell. */
static bool is_blank(const Scanner *scanner) {
    return scanner->filled == 0 && (scanner->count != 1 || *scanner->row_start != '"');
}

ScanResult scanner_next(Scanner *scanner) {
    while (scanner->cursor < scanner->end) {
        scanner->row_start = scanner->cursor;
        scanner->row_line = scanner->lines;
        scanner->store_top = scanner->store;
        scanner->is_cut = scanner->marks && cut_plain_row(scanner);
        if (scanner->is_cut)
            return SCAN_ROW;
        ScanResult result = parse_row(scanner);
        if (result != SCAN_ROW || !is_blank(scanner))
            return result;
    }
    return SCAN_END;
}

size_t whole_lines(Bytes text) {
    size_t length = text.length;
    if (length > 0 && text.start[length - 1] == '\r') /* it may be half of a pair */
        length--;
    while (length > 0 && text.start[length - 1] != '\n' && text.start[length - 1] != '\r')
        length--;
    return length;
}
