/* What the start of a CSV file says about the rest: its separator, its header, and what the wanted
 * columns hold. */
#ifndef IO_CSV_LAYOUT_H
#define IO_CSV_LAYOUT_H

#include "io/csv_cell.h"
#include "suffice/files.h"

typedef enum { COLUMN_NUMBERS, COLUMN_BOOLS, COLUMN_LABELS } ColumnKind;

typedef struct {
    const char *name;
    size_t position; /* in a row of the file */
    ColumnKind kind;
    Notation notation;
    bool is_declared; /* labels by the caller's word, so only an empty cell is missing */
} Column;

enum { COLUMN_OF_ONES = -1 };

/* A selection that the file can supply. */
typedef struct {
    const char *name, *key;
    size_t width;
    int *columns; /* each an index in the layout's columns, or COLUMN_OF_ONES */
} Binding;

typedef struct {
    Source source;
    char separator;
    size_t width;       /* the cells of the header */
    size_t named_width; /* the same, less any empty ones at its end */
    size_t most_cells;  /* in a row: more than `width` if every row ends in separators */
    size_t body;        /* the bytes up to the end of the header */
    int64_t body_line;  /* and the lines */
    const char **names; /* `named_width` of them */
    bool *is_wanted;    /* for each cell of a row */
    const char *typo;   /* a caution about a wanted name that is nearly a column's, or NULL */
    LIST(Column) columns;
    LIST(Binding) bindings;
} CsvLayout;

/* `head` is the whole file, or whole lines from its start. The arena owns the result. */
CsvLayout csv_find_header(Arena *arena, Bytes head, const char *path,
                          const suffice_selection *selections, size_t count,
                          const suffice_read_options *options);
void csv_require_column(Arena *arena, const CsvLayout *layout, const char *key);
/* Sets `most_cells`, and the kind and notation of each column, from the first rows of `body`. */
void csv_survey(Arena *arena, CsvLayout *layout, Bytes body, const suffice_read_options *options);

/* The place of the line that has `lines` before it. */
Position csv_position(const CsvLayout *layout, int64_t lines);

#endif
