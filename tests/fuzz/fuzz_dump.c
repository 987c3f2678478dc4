/* Dumps: read, verified and written. */
#include "fuzz.h"
#include "ir/dump.h"

void fuzz(Arena *arena, Bytes input) {
    Source source = {"input", arena_substring(arena, input.start, input.length)};
    require_round_trip(arena, dump_read(arena, &source));
}
