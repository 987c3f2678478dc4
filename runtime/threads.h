/* The process's one thread pool. It starts on first need, sleeps when idle and survives fork. */
#ifndef RUNTIME_THREADS_H
#define RUNTIME_THREADS_H

#include <stdint.h>

/* How many threads a cap allows; 0 asks for the default. */
int threads_available(int cap);

/* Calls task(context, block, thread) once for each block and waits. The caller works too, as thread
 * 0; `thread` is below threads_available(cap). A task must catch its own failures. A call made from
 * a task, or while the pool is busy, runs on the caller alone. */
void threads_run(int cap, int64_t blocks, void (*task)(void *context, int64_t block, int thread),
                 void *context);
/* The same, but the caller also calls watch(context) now and then while it waits for the others. */
void threads_run_watched(int cap, int64_t blocks,
                         void (*task)(void *context, int64_t block, int thread),
                         void (*watch)(void *context), void *context);

#endif
