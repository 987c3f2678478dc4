/* The limit on any workload's speed: a loop that only reads its inputs and writes its output. */
#include <omp.h>
#include <stdint.h>

#ifdef __AVX512F__
typedef uint64_t Vector __attribute__((vector_size(64), aligned(1)));
#else
typedef uint64_t Vector __attribute__((vector_size(32), aligned(1)));
#endif

enum { STEP = 4096 }; /* bytes of the longest array in one turn */
enum { FEWEST_TURNS_FOR_THREADS = 64 };

uint64_t move(long count, const Vector *const *inputs, const long *bytes, Vector *out,
              long out_bytes);

/* Where in an array a turn starts. */
static long start(long bytes, long turn, double share) {
    return (long)((double)(bytes / (long)sizeof(Vector)) * share * (double)turn);
}

/* The turns from `first` up to `last`, out of `turns`. */
static uint64_t take_turns(long count, const Vector *const *inputs, const long *bytes, Vector *out,
                           long out_bytes, long first, long last, long turns) {
    double share = 1.0 / (double)turns;
    Vector even = {0}, odd = {0};
    for (long turn = first; turn < last; turn++) {
        for (long k = 0; k < count; k++) {
            long end = start(bytes[k], turn + 1, share);
            for (long i = start(bytes[k], turn, share); i + 1 < end; i += 2) {
                even |= inputs[k][i];
                odd |= inputs[k][i + 1];
            }
            if (end > 0)
                odd |= inputs[k][end - 1];
        }
        long end = start(out_bytes, turn + 1, share);
        for (long i = start(out_bytes, turn, share); i < end; i++)
            out[i] = even;
    }
    uint64_t seen = 0;
    for (unsigned i = 0; i < sizeof(Vector) / sizeof seen; i++)
        seen |= even[i] | odd[i];
    return seen;
}

uint64_t move(long count, const Vector *const *inputs, const long *bytes, Vector *out,
              long out_bytes) {
    long longest = out_bytes;
    for (long k = 0; k < count; k++)
        longest = bytes[k] > longest ? bytes[k] : longest;
    long turns = (longest / STEP) + 1;
    if (turns <= FEWEST_TURNS_FOR_THREADS)
        return take_turns(count, inputs, bytes, out, out_bytes, 0, turns, turns);
    uint64_t seen = 0;
#pragma omp parallel reduction(| : seen)
    {
        long thread = omp_get_thread_num(), threads = omp_get_num_threads();
        seen = take_turns(count, inputs, bytes, out, out_bytes, turns * thread / threads,
                          turns * (thread + 1) / threads, turns);
    }
    return seen;
}
