/* Reading a clock. */
#ifndef SUPPORT_CLOCK_H
#define SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Seconds on a clock that never goes back. */
static inline double clock_seconds(void) {
    return 1e-9 * (double)clock_nanoseconds(CLOCK_MONOTONIC);
}

#endif
