/* Converts a piece of a CSV file's body. Threads may convert different pieces at once. */
#ifndef IO_CSV_PIECE_H
#define IO_CSV_PIECE_H

#include "io/csv_layout.h"
#include "support/map.h"

/* Numbers the distinct labels of a column in the order met. Start one with its map's arena. */
typedef struct {
    Map numbers;
    LIST(const char *) texts;
} Labels;

size_t labels_number(Labels *labels, Bytes text);

typedef struct {
    Arena *arena; /* owns the results */
    Bytes text;   /* whole lines, from the start of a row */
    int64_t lines_before;
    bool ends_file;

    double *values; /* for each row, the layout's columns; a label is its number */
    Labels *labels; /* for each column */
    size_t rows, dropped;
    /* How much was converted: all of the text, unless its last row runs on past it. */
    size_t used_bytes;
    int64_t used_lines;
} Piece;

void piece_convert(Piece *piece, const CsvLayout *layout, suffice_missing missing);

#endif
