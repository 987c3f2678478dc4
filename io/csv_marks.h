/* Finds the few bytes of CSV text that give it its shape, many bytes at a time. */
#ifndef IO_CSV_MARKS_H
#define IO_CSV_MARKS_H

#include <stdint.h>

#include "io/file.h"

/* The offsets, in order, of each separator, each quote and each control byte up to CR, and then the
 * text's length, which must fit. The arena owns them. */
const uint32_t *csv_find_marks(Arena *arena, Bytes text, char separator);

#endif
