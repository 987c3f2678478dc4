/* Splits CSV text into rows of cells, with libcsv for their quoting, and keeps count of lines. */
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
    const char *cursor, *end;
    int64_t lines; /* those before the cursor */

    /* The latest row. Its cells are trimmed, end in a zero byte and live until the next row. */
    const char *row_start;
    int64_t row_line; /* the lines before it */
    Bytes *cells;
    size_t count;
    size_t filled; /* the position just after its last cell that is not empty */

    size_t width;          /* cells past this many are counted but not kept */
    const bool *is_wanted; /* when set, which cells to keep */
    char *store, *store_top;
    bool is_in_quotes;
} Scanner;

/* `text` ends at the end of a line, or is followed by a zero byte. The arena owns the scanner. */
Scanner *scanner_create(Arena *arena, Bytes text, char separator, size_t width);
/* Passes over blank rows. */
ScanResult scanner_next(Scanner *scanner);

/* The length of the whole lines at the start of `text`, which more text may follow. */
size_t whole_lines(Bytes text);

#endif
