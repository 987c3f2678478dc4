/* Memory that is freed all at once. An arena owns its allocations, its child arenas and whatever
 * was deferred to it. Allocation never returns NULL: it fails through fail(). An arena is used by
 * one thread at a time. */
#ifndef SUPPORT_ARENA_H
#define SUPPORT_ARENA_H

#include <stddef.h>

typedef struct Arena Arena;

/* `parent` may be NULL. A child can be destroyed before its parent. */
Arena *arena_create(Arena *parent);
void arena_destroy(Arena *arena);
/* Gives `arena` a new parent, or none. */
void arena_move(Arena *arena, Arena *parent);

/* Zeroed, and aligned for any scalar type. */
void *arena_allocate(Arena *arena, size_t count, size_t size);
/* Not zeroed, and aligned to a cache line: for tensors. */
void *arena_allocate_data(Arena *arena, size_t bytes);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *string);
char *arena_substring(Arena *arena, const char *start, size_t length);

/* Calls release(resource) when the arena goes, newest first; or at once, if this call fails. */
void arena_defer(Arena *arena, void (*release)(void *), void *resource);

#define NEW(arena, Type) ((Type *)arena_allocate((arena), 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_allocate((arena), (count), sizeof(Type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growable array. All zeros is an empty one. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* The item is computed first, so computing it may push to the same list. */
#define PUSH(arena, list, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(list)->items) pushed_ = __VA_ARGS__;                                          \
        if ((list)->count == (list)->capacity)                                                     \
            (list)->items = (__typeof__((list)->items))arena_grow(                                 \
                (arena), (const void *)(list)->items, &(list)->capacity,                           \
                sizeof(__typeof__(pushed_)));                                                      \
        (list)->items[(list)->count++] = pushed_;                                                  \
    } while (0)

void *arena_grow(Arena *arena, const void *items, size_t *capacity, size_t size);

#endif
