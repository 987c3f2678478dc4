#include "support/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/error.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* Under AddressSanitizer every allocation is a block of its own, so that overruns show. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { SHARE_BLOCKS = false };
#else
enum { SHARE_BLOCKS = true };
#endif

enum {
    FIRST_BLOCK = 896, /* with the arena itself, small enough for malloc's per-thread cache */
    LARGEST_SHARED_BLOCK = 1 << 20,
    CACHE_LINE = 64,
    PAGE = 4096,
    HUGE_PAGES_FROM = 4 << 20,
};

typedef struct Block {
    struct Block *next;
    alignas(max_align_t) char bytes[];
} Block;

typedef struct Deferred {
    struct Deferred *next;
    void (*release)(void *);
    void *resource;
} Deferred;

struct Arena {
    char *free;
    size_t room, block_size;
    Block *blocks;
    Deferred *deferred;
    Arena *children, *sibling;
    Arena **link; /* the pointer to this arena in its parent's list */
    alignas(max_align_t) char first_block[];
};

Arena *arena_create(Arena *parent) {
    Arena *arena = malloc(sizeof(Arena) + FIRST_BLOCK);
    if (!arena)
        fail_out_of_memory();
    *arena = (Arena){.free = arena->first_block, .room = FIRST_BLOCK, .block_size = PAGE};
    arena_move(arena, parent);
    return arena;
}

void arena_move(Arena *arena, Arena *parent) {
    if (arena->link) {
        *arena->link = arena->sibling;
        if (arena->sibling)
            arena->sibling->link = arena->link;
    }
    arena->link = parent ? &parent->children : NULL;
    arena->sibling = parent ? parent->children : NULL;
    if (arena->sibling)
        arena->sibling->link = &arena->sibling;
    if (parent)
        parent->children = arena;
}

void arena_destroy(Arena *arena) {
    if (!arena)
        return;
    arena_move(arena, NULL);
    for (const Deferred *deferred = arena->deferred; deferred; deferred = deferred->next)
        deferred->release(deferred->resource);
    for (Arena *child = arena->children, *next; child; child = next) {
        next = child->sibling;
        arena_destroy(child);
    }
    for (Block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(arena);
}

static char *add_block(Arena *arena, size_t bytes) {
    Block *block = malloc(sizeof(Block) + bytes);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

/* NULL when memory runs out. */
static char *try_allocate(Arena *arena, size_t bytes) {
    if (bytes > PTRDIFF_MAX / 2)
        return NULL;
    if (!SHARE_BLOCKS)
        return add_block(arena, bytes);
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (bytes > arena->room) {
        if (bytes > arena->block_size / 2)
            return add_block(arena, bytes);
        char *block = add_block(arena, arena->block_size);
        if (!block)
            return NULL;
        arena->free = block;
        arena->room = arena->block_size;
        if (arena->block_size < LARGEST_SHARED_BLOCK)
            arena->block_size *= 2;
    }
    arena->free += bytes;
    arena->room -= bytes;
    return arena->free - bytes;
}

static char *allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    char *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : try_allocate(arena, bytes);
    if (!memory)
        fail_out_of_memory();
    return memory;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    return memset(allocate(arena, count, size), 0, count * size);
}

static char *align_up(char *address, size_t alignment) {
    return address + (-(uintptr_t)address & (alignment - 1));
}

void *arena_allocate_data(Arena *arena, size_t bytes) {
    char *data = align_up(allocate(arena, (bytes / CACHE_LINE) + 2, CACHE_LINE), CACHE_LINE);
    if (bytes >= HUGE_PAGES_FROM) /* first touches cost far less; a refusal costs only speed */
        madvise(align_up(data, PAGE), bytes - PAGE, MADV_HUGEPAGE);
    return data;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = allocate(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_substring(Arena *arena, const char *start, size_t length) {
    char *copy = arena_allocate(arena, length + 1, 1);
    return length ? memcpy(copy, start, length) : copy;
}

char *arena_string(Arena *arena, const char *string) {
    return arena_substring(arena, string, strlen(string));
}

void arena_defer(Arena *arena, void (*release)(void *), void *resource) {
    Deferred *deferred = (void *)try_allocate(arena, sizeof(Deferred));
    if (!deferred) {
        release(resource);
        fail_out_of_memory();
    }
    *deferred = (Deferred){arena->deferred, release, resource};
    arena->deferred = deferred;
}

void *arena_grow(Arena *arena, const void *items, size_t *capacity, size_t size) {
    size_t larger = *capacity ? 2 * *capacity : 4;
    void *moved = allocate(arena, larger, size);
    if (*capacity)
        memcpy(moved, items, *capacity * size);
    *capacity = larger;
    return moved;
}
