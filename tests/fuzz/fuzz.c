#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "ir/dump.h"

/* How the evaluator words an access that machine code would have made. */
static const char OUT_OF_BOUNDS[] = "outside its buffer";

void report_finding(const char *what, const char *detail) {
    fprintf(stderr, "FINDING: %s\n%s\n", what, detail);
    abort();
}

bool refused(suffice_error *error) {
    if (!error)
        return false;
    if (error->kind == SUFFICE_ERROR_INTERNAL)
        report_finding("an internal error", error->report);
    if (strstr(error->message, OUT_OF_BOUNDS))
        report_finding("the passes made code that leaves its buffer", error->report);
    suffice_error_free(error);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (memmem(bytes, length, OUT_OF_BOUNDS, strlen(OUT_OF_BOUNDS)))
        return 0; /* an error might quote it */
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        refused(guard.error);
        return 0;
    }
    fuzz(guard_arena(&guard), (Bytes){(const char *)bytes, length});
    guard_leave(&guard);
    return 0;
}

static bool has_run_enough(void *polls) { return ++*(int *)polls > 1; }

suffice_run_options brief_run(int *polls) {
    *polls = 0;
    return (suffice_run_options){.threads = 1, .interrupted = has_run_enough, .user = polls};
}

Tensor sample_tensor(Arena *arena, Dtype dtype, int rank, const int64_t *shape) {
    static const int64_t VALUES[] = {2, 0, 1, -1, 3, 1, -4};
    if (tensor_bytes(dtype, rank, shape) > 1 << 16)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "too large to be worth a run");
    Tensor tensor = tensor_allocate(arena, dtype, rank, shape);
    for (int64_t i = 0; i < suffice_tensor_count(&tensor); i++) {
        Scalar value = {.integer = VALUES[i % COUNT_OF(VALUES)]};
        scalar_store(tensor_element(&tensor, i), dtype, scalar_cast(value, SUFFICE_I64, dtype));
    }
    return tensor;
}

static const char *dump_of(Arena *arena, const Graph *graph) {
    Text text = {.arena = arena};
    dump_write(&text, graph, (DumpStyle){0});
    return text_string(&text);
}

static const char *read_and_write(Arena *arena, const char *dump) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        if (guard.error->kind == SUFFICE_ERROR_MEMORY)
            fail_with(guard.error);
        fputs(dump, stderr);
        report_finding("a dump does not read back", guard.error->report);
    }
    Source source = {"dump", dump};
    const char *written = dump_of(arena, dump_read(guard_arena(&guard), &source));
    guard_leave(&guard);
    return written;
}

void require_round_trip(Arena *arena, const Graph *graph) {
    const char *dump = dump_of(arena, graph), *again = read_and_write(arena, dump);
    if (strcmp(dump, again) != 0)
        report_finding("a dump reads back changed", arena_printf(arena, "%s\n%s", dump, again));
}

Bytes with_header_length(Arena *arena, Bytes input) {
    if (input.length == 0 || input.start[0] != '{')
        return input;
    uint64_t header = strnlen(input.start, input.length);
    size_t skipped = header + (header < input.length), data = input.length - skipped;
    char *file = NEW_ARRAY(arena, char, sizeof header + header + data);
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, input.start, header);
    memcpy(file + sizeof header + header, input.start + skipped, data);
    return (Bytes){file, sizeof header + header + data};
}
