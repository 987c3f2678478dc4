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
    LIST(KernelTime) kernels; /* one for each timed node, in the order of a dump */
    double seconds;           /* of the whole call */
} Profile;

/* Compiles the last graph of a complete history, and keeps the fastest of a few runs. */
Profile profile_measure(Arena *arena, const History *history, const Tensor *inputs,
                        const suffice_run_options *options);

/* By node id, the time of each node of a fused graph of that history, or NULL. */
const KernelTime **profile_match(Arena *arena, const Profile *profile, const Graph *graph);

/* The last step before math functions are expanded, which has the final kernels and is legible. */
const Step *profile_step(const History *history);

/* Such as "1.25 ms" and "3.1 GB/s". An unknown or empty amount is "-". */
const char *duration_name(Arena *arena, double seconds);
const char *rate_name(Arena *arena, double amount, double seconds, const char *unit);

#endif
