/* Failure. fail() builds an error value and unwinds to this thread's innermost guard, which frees
 * the guard's arena. Everything that must be released belongs to an arena, so the code in between
 * needs no error paths. Never fail through the frames of another library. */
#ifndef SUPPORT_ERROR_H
#define SUPPORT_ERROR_H

#include <setjmp.h>

#include "suffice/core.h"
#include "support/arena.h"

typedef struct {
    const char *path;
    const char *text; /* NULL for a data file, whose lines are not quoted */
} Source;

typedef struct CallSite CallSite;

/* A place in a source, which outlives it. Lines and columns count from 1, columns in bytes. */
typedef struct {
    const Source *source;
    int line, column;
    const CallSite *caller; /* the call through which this place was reached, if any */
} Position;

struct CallSite {
    const char *function; /* the function called */
    Position position;
};

#define NOWHERE ((Position){0})

_Noreturn void fail(suffice_error_kind kind, Position position, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void fail_with(suffice_error *error);
_Noreturn void fail_out_of_memory(void);
/* suffice_error_free, for arena_defer. */
void error_release(void *error);

typedef struct Guard {
    jmp_buf unwind;
    struct Guard *outer;
    Arena *volatile arena;
    suffice_error *volatile error;
    int thread_cap;
} Guard;

/* Usage:
 *
 *     Guard guard;
 *     if (GUARD_FAILED(&guard))
 *         return guard.error;
 *     work(guard_arena(&guard));
 *     return guard_leave(&guard);
 *
 * After a failure the guard has been left already, and the error is the caller's to free. */
#define GUARD_FAILED(guard) setjmp(guard_enter(guard)->unwind)

Guard *guard_enter(Guard *guard);
/* Made on first use, and destroyed when the guard is left or fails. */
Arena *guard_arena(Guard *guard);
/* Takes the arena away from the guard, for an object that outlives it. */
Arena *guard_keep_arena(Guard *guard);
/* The caller's cap on threads, for work that has no options at hand, such as compiling. It lasts
 * until the innermost guard is left, and guards inside that one have it too. 0 is none. */
void guard_cap_threads(int cap);
int guard_thread_cap(void);
/* Returns NULL, the API's word for success. */
suffice_error *guard_leave(Guard *guard);

#endif
