#include "support/map.h"

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

enum { LARGE_CAPACITY = 1 << 15 };

typedef struct MapEntry {
    uint64_t hash;
    const void *key; /* NULL in an empty slot */
    size_t length;
    const void *value;
} Entry;

/* The key's slot, or the empty one where it belongs. */
static Entry *find(const Map *map, uint64_t hash, const void *key, size_t length) {
    for (size_t i = hash;; i++) {
        Entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->length == length &&
                            (length == 0 || memcmp(entry->key, key, length) == 0)))
            return entry;
    }
}

static void grow(Map *map) {
    Map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 8;
    larger.storage = larger.capacity >= LARGE_CAPACITY ? arena_create(map->arena) : NULL;
    larger.entries =
        NEW_ARRAY(larger.storage ? larger.storage : map->arena, Entry, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const Entry *entry = &map->entries[i];
        if (entry->key)
            *find(&larger, entry->hash, entry->key, entry->length) = *entry;
    }
    arena_destroy(map->storage);
    *map = larger;
}

void *map_get(const Map *map, const void *key, size_t length) {
    return map->count ? (void *)find(map, XXH3_64bits(key, length), key, length)->value : NULL;
}

void map_put(Map *map, const void *key, size_t length, const void *value) {
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    uint64_t hash = XXH3_64bits(key, length);
    Entry *entry = find(map, hash, key, length);
    if (!entry->key) {
        *entry = (Entry){hash, arena_copy(map->arena, key, length, 1), length, NULL};
        map->count++;
    }
    entry->value = value;
}
