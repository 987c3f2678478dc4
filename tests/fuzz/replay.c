/* Stands in for libFuzzer in other builds: gives a target each file that is named, once. */
#include "fuzz.h"

int main(int count, char **paths) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        report_finding("an input cannot be read", guard.error->report);
    Arena *arena = guard_arena(&guard);
    for (int i = 1; i < count; i++) {
        puts(paths[i]);
        fflush(stdout);
        Bytes file = file_read(arena, paths[i]);
        LLVMFuzzerTestOneInput(arena_copy(arena, file.start, file.length, 1), file.length);
    }
    guard_leave(&guard);
    return count == 1;
}
