/* A hash table from byte strings to pointers. Its arena owns the table and copies of the keys. */
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include "support/arena.h"

/* Start one as `Map map = {.arena = arena}`. */
typedef struct {
    Arena *arena;
    struct MapEntry *entries;
    size_t count, capacity;
    Arena *storage; /* of a large table alone, which is freed when it is outgrown */
} Map;

/* NULL when the key is absent. */
void *map_get(const Map *map, const void *key, size_t length);
void map_put(Map *map, const void *key, size_t length, const void *value);

#endif
