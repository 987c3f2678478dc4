/* The checksum of a statistics file, which shows accidental damage. */
#ifndef DRIVER_MODEL_CHECKSUM_H
#define DRIVER_MODEL_CHECKSUM_H

#include "io/safetensors.h"

/* Covers every entry but "checksum", in any order. The tensors must be row-major. */
const char *statistics_checksum(Arena *arena, const Archive *archive);

#endif
