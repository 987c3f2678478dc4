#include "support/stack.h"

#include <pthread.h>

enum { WORKING_ROOM = 192 << 10, LEVEL_ROOM = 48 << 10 };

/* The lowest address of this thread's stack, or 1 if the system does not say. */
static uintptr_t stack_end(void) {
    void *lowest = NULL;
    size_t size;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 1;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)lowest;
}

/* On a coroutine's own stack this is large, and so nothing is refused. */
static size_t stack_room(void) {
    static _Thread_local uintptr_t end;
    if (!end)
        end = stack_end();
    return (uintptr_t)__builtin_frame_address(0) - end;
}

void stack_require_working_room(void) {
    if (stack_room() < WORKING_ROOM)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE,
             "compiling needs %d KiB of this thread's stack, and %zu KiB are left",
             WORKING_ROOM >> 10, stack_room() >> 10);
}

void stack_require_level(Position position) {
    if (stack_room() < LEVEL_ROOM)
        fail(SUFFICE_ERROR_LIMIT, position,
             "the code is nested too deeply for this thread's stack");
}
