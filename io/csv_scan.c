#include "io/csv_scan.h"

#include <string.h>

enum { PARSER_OPTIONS = CSV_STRICT | CSV_REPALL_NL };

static void free_parser(void *parser) { csv_free(parser); }

static void start_parser(struct csv_parser *parser, char separator) {
    csv_init(parser, PARSER_OPTIONS);
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_blk_size(parser, 1 << 16); /* it grows its buffer by this much at a time */
}

Scanner *scanner_create(Arena *arena, Bytes text, char separator, size_t width) {
    Scanner *scanner = NEW(arena, Scanner);
    start_parser(&scanner->parser, separator);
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

static void on_cell(void *text, size_t length, void *context) {
    Scanner *scanner = context;
    size_t column = scanner->count++;
    Bytes cell = trim((Bytes){text, length});
    if (cell.length > 0)
        scanner->filled = scanner->count;
    if (column >= scanner->width || (scanner->is_wanted && !scanner->is_wanted[column]))
        return;
    char *copy = memcpy(scanner->store_top, cell.start, cell.length);
    copy[cell.length] = '\0';
    scanner->store_top += cell.length + 1;
    scanner->cells[column] = (Bytes){copy, cell.length};
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    ((Scanner *)context)->row_ended = true;
}

/* Strict mode is wanted for quoted cells, where a stray quote would swallow the rows after it. In
 * an unquoted cell, such as 5'11", a quote is just a character. */
static bool feed(Scanner *scanner, const char *text, size_t length) {
    struct csv_parser *parser = &scanner->parser;
    size_t done = 0;
    while ((done += csv_parse(parser, text + done, length - done, on_cell, on_row, scanner)) <
           length) {
        if (csv_error(parser) != CSV_EPARSE)
            fail_out_of_memory();
        if (parser->quoted)
            return false;
        csv_set_opts(parser, PARSER_OPTIONS & ~CSV_STRICT);
        done += csv_parse(parser, text + done, 1, on_cell, on_row, scanner);
        csv_set_opts(parser, PARSER_OPTIONS);
    }
    return true;
}

static ScanResult scan_line(Scanner *scanner) {
    const char *line = scanner->cursor, *stop = line + strcspn(line, "\r\n");
    bool is_last = stop == scanner->end, is_pair = stop[0] == '\r' && stop[1] == '\n';
    if (!is_last && *stop == '\0')
        return SCAN_ZERO_BYTE;
    scanner->cursor = stop + !is_last + is_pair;
    scanner->lines++;

    if (!feed(scanner, line, (size_t)(stop - line) + !is_last)) {
        char separator = (char)csv_get_delim(&scanner->parser);
        csv_free(&scanner->parser);
        start_parser(&scanner->parser, separator);
        return SCAN_BAD_QUOTE;
    }
    if (!scanner->row_ended && (is_last || is_pair))
        feed(scanner, "\n", 1);
    return scanner->row_ended ? SCAN_ROW : SCAN_OPEN_QUOTE;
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
        scanner->row_ended = false;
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
