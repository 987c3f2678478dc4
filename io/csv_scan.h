/* Parses CSV text into rows of cells with libcsv, and keeps count of lines. libcsv goes a byte at a
 * time, so a scanner that selects columns cuts them straight from rows that need no parsing. */
#ifndef IO_CSV_SCAN_H
#define IO_CSV_SCAN_H

#include <csv.h>

#include "io/file.h"

typedef enum {
    SCAN_ROW,
    SCAN_END,
    SCAN_OPEN_QUOTE, /* the text ends inside a quoted cell */
    SCAN_BAD_QUOTE,  /* something follows a closing quote; scanning can go on at the next line */
    SCAN_ZERO_BYTE,
} ScanResult;

typedef struct {
    struct csv_parser parser;
    char separator;
    const char *start, *cursor, *end;
    int64_t lines; /* those before the cursor */

    /* The latest row. Its cells are trimmed, and live until the next row. */
    bool is_cut; /* they are then parts of the text, and otherwise each ends in a zero byte */
    const char *row_start;
    int64_t row_line; /* the lines before it */
    Bytes *cells;
    size_t count;
    size_t filled; /* the position just after its last cell that is not empty */

    size_t width;          /* cells past this many are counted but not kept */
    const bool *is_wanted; /* when set, which cells to keep */
    const uint32_t *marks; /* and then, the marks from the cursor on */
    char *store, *store_top;
} Scanner;

/* `text` ends at the end of a line, or is followed by a zero byte. The arena owns the scanner. */
Scanner *scanner_create(Arena *arena, Bytes text, char separator, size_t width);
/* Keeps only these columns, before the first row. A row that is cut counts as filled. */
void scanner_select(Arena *arena, Scanner *scanner, const bool *is_wanted);
/* Passes over blank rows. */
ScanResult scanner_next(Scanner *scanner);
/* A cell of the latest row, ending in a zero byte. Ask for each at most once. */
Bytes scanner_text(Scanner *scanner, size_t column);

/* The length of the whole lines at the start of `text`, which more text may follow. */
size_t whole_lines(Bytes text);

#endif
