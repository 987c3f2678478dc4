/* What the text of one cell means. Cells are trimmed and end in a zero byte. */
#ifndef IO_CSV_CELL_H
#define IO_CSV_CELL_H

#include "io/file.h"

/* How a column writes its numbers. */
typedef struct {
    char decimal_mark; /* '.' or ',' */
    bool is_grouped;   /* the other of the two separates thousands, as spaces always may */
} Notation;

/* Gives the nearest double, or false if the cell is not a number in this notation. */
bool cell_number(Bytes cell, Notation notation, double *value);
/* The same, more quickly, for most numbers, and NaN for any other cell. This one need not end in a
 * zero byte, if its line ends. */
double cell_usual_number(Bytes cell, char mark);
/* Whether it is figures with a currency or per cent sign, such as $1,200. */
bool cell_is_amount(Bytes cell);
bool cell_truth(Bytes cell, double *value);
/* Among labels, spellings such as "none" and "-" are labels like any other. */
bool cell_is_missing(Bytes cell, bool among_labels);

typedef enum {
    FORM_WORD,
    FORM_PLAIN,         /* 12, 1e5, inf, 1 234 */
    FORM_POINT,         /* 1.5 */
    FORM_COMMA,         /* 1,5 */
    FORM_GROUPED_POINT, /* 1,234.5 */
    FORM_GROUPED_COMMA, /* 1.234,5 */
    FORM_UNSURE_POINT,  /* 1.234 */
    FORM_UNSURE_COMMA,  /* 1,234 */
    FORM_COUNT,
} CellForm;

/* The notations in which the cell is a number. */
CellForm cell_form(Bytes cell);

#endif
