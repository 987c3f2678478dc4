/* Mutexes that arenas hold, so that an error releases them too. */
#ifndef DRIVER_LOCK_H
#define DRIVER_LOCK_H

#include <pthread.h>

#include "support/arena.h"

/* A mutex that lives as long as the arena. */
pthread_mutex_t *lock_create(Arena *arena);
/* A child of `arena` that holds the mutex for as long as it lives. NULL if the mutex is of the
 * error-checking kind, and this thread holds it already. */
Arena *lock_hold(Arena *arena, pthread_mutex_t *lock);

#endif
