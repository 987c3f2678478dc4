/* The limit on any workload's speed: a loop that only reads its inputs and writes its output. */
#include <stdint.h>

typedef uint64_t Line __attribute__((vector_size(64), aligned(1)));

enum { STEP = 64 }; /* lines of the longest array between turns */

uint64_t move(long count, const Line *const *inputs, const long *lines, Line *out, long out_lines);

uint64_t move(long count, const Line *const *inputs, const long *lines, Line *out, long out_lines) {
    long longest = out_lines;
    for (long k = 0; k < count; k++)
        longest = lines[k] > longest ? lines[k] : longest;
    long turns = (longest / STEP) + 1;
    uint64_t seen = 0;
#pragma omp parallel reduction(| : seen) if (turns > STEP)
    {
        Line even = {0}, odd = {0};
#pragma omp for nowait
        for (long turn = 0; turn < turns; turn++) {
            for (long k = 0; k < count; k++) {
                long end = lines[k] * (turn + 1) / turns;
                for (long i = lines[k] * turn / turns; i + 1 < end; i += 2) {
                    even |= inputs[k][i];
                    odd |= inputs[k][i + 1];
                }
                if (end > 0)
                    odd |= inputs[k][end - 1];
            }
            for (long i = out_lines * turn / turns; i < out_lines * (turn + 1) / turns; i++)
                out[i] = even;
        }
        for (int i = 0; i < 8; i++)
            seen |= even[i] | odd[i];
    }
    return seen;
}
