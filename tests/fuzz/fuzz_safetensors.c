/* safetensors files: decoded and encoded again, which reads every element. */
#include "fuzz.h"
#include "io/safetensors.h"

void fuzz(Arena *arena, Bytes input) {
    Archive archive = safetensors_decode(arena, with_header_length(arena, input), "input");
    safetensors_encode(arena, &archive);
}
