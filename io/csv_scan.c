#include "io/csv_scan.h"

#include <string.h>

static void free_parser(void *parser) { csv_free(parser); }

/* Strictly, or a stray quote would swallow the rows after it. */
static void start_parser(Scanner *scanner) {
    csv_init(&scanner->parser, CSV_STRICT);
    csv_set_delim(&scanner->parser, (unsigned char)scanner->separator);
    csv_set_blk_size(&scanner->parser, 1 << 16); /* it grows its buffer by this much at a time */
    scanner->is_in_quotes = false;
}

Scanner *scanner_create(Arena *arena, Bytes text, char separator, size_t width) {
    Scanner *scanner = NEW(arena, Scanner);
    scanner->separator = separator;
    start_parser(scanner);
    arena_defer(arena, free_parser, &scanner->parser);
    scanner->cursor = text.start;
    scanner->end = text.start + text.length;
    scanner->width = width;
    scanner->cells = NEW_ARRAY(arena, Bytes, width);
    scanner->store = arena_allocate_data(arena, text.length + 1);
    return scanner;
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

static inline void add_cell(Scanner *scanner, Bytes cell) {
    size_t column = scanner->count++;
    bool is_bare = cell.length > 0 && (signed char)cell.start[0] > ' ' &&
                   (signed char)cell.start[cell.length - 1] > ' ';
    if (!is_bare)
        cell = trim(cell);
    if (cell.length > 0)
        scanner->filled = scanner->count;
    if (column >= scanner->width || (scanner->is_wanted && !scanner->is_wanted[column]))
        return;
    char *copy = memcpy(scanner->store_top, cell.start, cell.length);
    copy[cell.length] = '\0';
    scanner->store_top += cell.length + 1;
    scanner->cells[column] = (Bytes){copy, cell.length};
}

static void on_cell(void *text, size_t length, void *context) {
    Scanner *scanner = context;
    add_cell(scanner, (Bytes){text, length});
    scanner->is_in_quotes = false;
}

/* False if something follows a closing quote. */
static bool parse_quoted(Scanner *scanner, const char *start, const char *end) {
    size_t length = (size_t)(end - start);
    scanner->is_in_quotes = true;
    if (csv_parse(&scanner->parser, start, length, on_cell, NULL, scanner) == length)
        return true;
    if (csv_error(&scanner->parser) != CSV_EPARSE)
        fail_out_of_memory();
    csv_free(&scanner->parser);
    start_parser(scanner);
    return false;
}

static bool starts_with_quote(const char *cell, const char *end) {
    while (cell < end && (*cell == ' ' || *cell == '\t'))
        cell++;
    return cell < end && *cell == '"';
}

/* libcsv goes a byte at a time, so it is given only the cells that need parsing: the quoted ones.
 * In any other cell, such as 5'11", a quote is just a character. */
static ScanResult scan_line(Scanner *scanner) {
    static const char NEWLINE[] = "\n";
    const char *cell = scanner->cursor, *stop = cell + strcspn(cell, "\r\n");
    bool is_last = stop == scanner->end;
    if (!is_last && *stop == '\0')
        return SCAN_ZERO_BYTE;
    scanner->cursor = is_last ? stop : stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
    scanner->lines++;

    for (const char *next = cell; next; cell = next) {
        const char *separator = memchr(cell, scanner->separator, (size_t)(stop - cell));
        const char *end = separator ? separator : stop;
        next = separator ? separator + 1 : NULL;
        if (!scanner->is_in_quotes && !starts_with_quote(cell, end))
            add_cell(scanner, (Bytes){cell, (size_t)(end - cell)});
        else if (!parse_quoted(scanner, cell, next ? next : scanner->cursor))
            return SCAN_BAD_QUOTE;
    }
    if (is_last && scanner->is_in_quotes)
        parse_quoted(scanner, NEWLINE, NEWLINE + 1);
    return scanner->is_in_quotes ? SCAN_OPEN_QUOTE : SCAN_ROW;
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
        scanner->count = scanner->filled = 0;
        ScanResult result;
        do
            result = scan_line(scanner);
        while (result == SCAN_OPEN_QUOTE && scanner->cursor < scanner->end);
        if (result != SCAN_ROW || !is_blank(scanner))
            return result;
    }
    return SCAN_END;
}

size_t whole_lines(Bytes text) {
    const char *last = memrchr(text.start, '\n', text.length);
    if (!last && text.length > 0) /* a final CR may be half of a pair */
        last = memrchr(text.start, '\r', text.length - 1);
    return last ? (size_t)(last + 1 - text.start) : 0;
}
