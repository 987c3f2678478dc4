/* Timing the kernels and loops of compiled code. */
#ifndef DRIVER_DEBUG_PROFILE_H
#define DRIVER_DEBUG_PROFILE_H

#include "driver/debug/history.h"

typedef struct {
    const Node *node;
    double seconds, share;
    double rows, bytes; /* NaN where they depend on the data's values */
} KernelTime;

typedef struct {
    LIST(KernelTime) kernels; /* one for each timed node of the outermost region, in order */
    double seconds;           /* of the whole call */
} Profile;

static inline bool node_is_timed(const Node *node) {
    return node->region->depth == 0 && (node->regions[0] || node->op == OP_GEMM);
}

/* Compiles the last graph of a complete history, and keeps the fastest of a few runs. */
Profile profile_measure(Arena *arena, const History *history, const Tensor *inputs,
                        const suffice_run_options *options);

/* Such as "1.25 ms" and "3.1 GB/s". An unknown or empty amount is "-". */
const char *duration_name(Arena *arena, double seconds);
const char *rate_name(Arena *arena, double amount, double seconds, const char *unit);

#endif
