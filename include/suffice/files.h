/* Data files: CSV, npy, npz and safetensors. A path's suffix gives its format; any other suffix is
 * read as CSV, and so is "-", standard input. Every write is atomic. */
#ifndef SUFFICE_FILES_H
#define SUFFICE_FILES_H

#include "core.h"

typedef struct suffice_reader suffice_reader;

/* One argument to take from a file. */
typedef struct {
    const char *name;
    /* One column or key; or several columns, which make a matrix, where "1" is a column of ones;
     * or none, for a file that holds one array. */
    const char *const *keys;
    size_t key_count;
    bool is_optional; /* leave it out if the file lacks its key */
} suffice_selection;

typedef enum { SUFFICE_MISSING_ERROR, SUFFICE_MISSING_NAN, SUFFICE_MISSING_DROP } suffice_missing;

/* For CSV files. NULL, or all zeros, gives the defaults. */
typedef struct {
    suffice_missing missing;
    char separator, decimal_mark;     /* 0 to tell them from the file */
    const char *const *label_columns; /* read as labels, whatever they hold */
    size_t label_column_count;
    int threads;
} suffice_read_options;

/* Consecutive rows of the selected arguments. It lives until the reader's next call. */
typedef struct {
    const suffice_argument *arguments; /* labels are those that occur in this batch */
    const char *const *keys; /* for each argument, its column or key as the file spells it */
    size_t count;
    int64_t rows;
    int64_t dropped; /* since the start of the file */
    double progress; /* the share of the file that has been read, or -1 if its size is unknown */
    bool is_last;
    const char *caution; /* for the user, or NULL: a likely slip in a label or a name */
} suffice_batch;

#define SUFFICE_ALL_ROWS INT64_MAX

SUFFICE_API suffice_error *suffice_reader_open(const char *path,
                                               const suffice_selection *selections, size_t count,
                                               const suffice_read_options *options,
                                               suffice_reader **reader);
/* Fails, with a suggestion, unless the file is CSV and has this column. A reader passes over a
 * label column that it lacks, so that several files can share their options. */
SUFFICE_API suffice_error *suffice_reader_require_column(const suffice_reader *reader,
                                                         const char *column);
/* Reads `rows` rows, or all that are left. Of several arrays, the longest are cut into batches and
 * the rest are repeated whole. After an error a reader can only be freed. */
SUFFICE_API suffice_error *suffice_reader_next(suffice_reader *reader, int64_t rows,
                                               suffice_batch *batch);
/* Gives the latest batch again, with those after it, up to `rows` in all. */
SUFFICE_API suffice_error *suffice_reader_extend(suffice_reader *reader, int64_t rows,
                                                 suffice_batch *batch);
SUFFICE_API void suffice_reader_free(suffice_reader *reader);

/* Writes named tensors. An npy file takes one. A CSV file takes scalars, or vectors and matrices of
 * one length, as its columns; it alone shows labels. */
SUFFICE_API suffice_error *suffice_write_arrays(const char *path, const suffice_argument *arrays,
                                                size_t count);

/* Reads a text file, or "-". The caller releases `*text` with free(). */
SUFFICE_API suffice_error *suffice_read_text(const char *path, char **text);
SUFFICE_API suffice_error *suffice_write_bytes(const char *path, const void *bytes, size_t length);

enum { SUFFICE_ELEMENT_TEXT = 32 };

/* Spells element number `position`, in row-major order, as Python would: it reads back exactly. */
SUFFICE_API void suffice_format_element(const suffice_tensor *tensor, int64_t position,
                                        char text[SUFFICE_ELEMENT_TEXT]);
/* The candidate that a mistyped word most likely meant, or NULL. */
SUFFICE_API const char *suffice_nearest_name(const char *word, const char *const *candidates,
                                             size_t count);

#endif
