/* What the fuzz targets share. A target may refuse its input by failing; a crash, a leak, a hang or
 * an internal error is a finding. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "io/file.h"
#include "ir/graph.h"

/* Each fuzz_NAME.c defines this. The input is a heap block of just its own size. */
void fuzz(Arena *arena, Bytes input);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

_Noreturn void report_finding(const char *what, const char *detail);
/* Frees an error, or NULL, that is the input's fault. Returns whether there was one. */
bool refused(suffice_error *error);

/* Options that interrupt a run after a little work, which `polls` counts. */
suffice_run_options brief_run(int *polls);
/* A row-major tensor of small numbers of both signs. */
Tensor sample_tensor(Arena *arena, Dtype dtype, int rank, const int64_t *shape);
/* The graph's dump must read back as itself. */
void require_round_trip(Arena *arena, const Graph *graph);
/* An input that starts with '{' is a safetensors header, a zero byte and the data. This puts the
 * header's length in front, which a mutation seldom gets right. */
Bytes with_header_length(Arena *arena, Bytes input);

#endif
