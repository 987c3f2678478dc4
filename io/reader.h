/* The two kinds of reader behind suffice_reader. The arena passed owns each. */
#ifndef IO_READER_H
#define IO_READER_H

#include "io/csv_layout.h"
#include "suffice/files.h"

typedef struct CsvReader CsvReader;
typedef struct ArrayReader ArrayReader;

CsvReader *csv_open(Arena *arena, const char *path, const suffice_selection *selections,
                    size_t count, const suffice_read_options *options);
ArrayReader *arrays_open(Arena *arena, const char *path, const suffice_selection *selections,
                         size_t count);

/* These pass over `skip` rows, which the latest batch held, and give the next `rows`. The batch
 * lives in `arena` until the next call. */
const CsvLayout *csv_layout(const CsvReader *reader);
suffice_batch csv_read(Arena *arena, CsvReader *reader, int64_t skip, int64_t rows);
suffice_batch arrays_read(Arena *arena, ArrayReader *reader, int64_t skip, int64_t rows);

#endif
