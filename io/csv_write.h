/* Writes named tensors as the columns of a CSV file. */
#ifndef IO_CSV_WRITE_H
#define IO_CSV_WRITE_H

#include "io/file.h"

void csv_write_columns(Arena *arena, const char *path, char separator,
                       const suffice_argument *arrays, size_t count);

#endif
