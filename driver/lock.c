#include "driver/lock.h"

static void destroy_lock(void *lock) { pthread_mutex_destroy(lock); }
static void unlock(void *lock) { pthread_mutex_unlock(lock); }

pthread_mutex_t *lock_create(Arena *arena) {
    pthread_mutex_t *lock = NEW(arena, pthread_mutex_t);
    pthread_mutex_init(lock, NULL);
    arena_defer(arena, destroy_lock, lock);
    return lock;
}

Arena *lock_hold(Arena *arena, pthread_mutex_t *lock) {
    Arena *holder = arena_create(arena);
    if (pthread_mutex_lock(lock) != 0)
        return NULL;
    arena_defer(holder, unlock, lock);
    return holder;
}
