#include "io/csv_marks.h"

#include <string.h>

enum { LANES = 16, BLOCK = 64, BURST = 8 };

typedef uint8_t Lanes __attribute__((vector_size(LANES)));
typedef uint64_t Halves __attribute__((vector_size(LANES)));

static const uint64_t EACH_BYTE = 0x0101010101010101;

static inline uint64_t sum_of_bytes(uint64_t bytes) { return bytes * EACH_BYTE >> 56; }

/* Bit i says whether byte i of the block is a mark. */
static inline uint64_t marks_in_block(const char *block, uint8_t separator) {
    const Lanes bit_of_lane = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK; i += LANES) {
        Lanes bytes;
        memcpy(&bytes, block + i, LANES);
        Lanes is_mark = (Lanes)((bytes == separator) | (bytes == '"') | (bytes <= '\r'));
        Halves halves = (Halves)(is_mark & bit_of_lane);
        bits |= (sum_of_bytes(halves[0]) | sum_of_bytes(halves[1]) << 8) << i;
    }
    return bits;
}

/* Not the builtin, which is a call on the oldest processors. */
static inline int count_bits(uint64_t bits) {
    bits -= bits >> 1 & EACH_BYTE * 0x55;
    bits = (bits & EACH_BYTE * 0x33) + (bits >> 2 & EACH_BYTE * 0x33);
    return (int)sum_of_bytes((bits + (bits >> 4)) & EACH_BYTE * 0x0F);
}

/* Writes in bursts, and so too far, because a branch on each mark would often be mispredicted. */
static inline uint32_t *append_marks(uint32_t *marks, uint32_t offset, uint64_t bits) {
    uint32_t *end = marks + count_bits(bits);
    do {
#pragma GCC unroll 8
        for (int i = 0; i < BURST; i++, bits &= bits - 1)
            *marks++ = offset + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
    } while (bits);
    return end;
}

const uint32_t *csv_find_marks(Arena *arena, Bytes text, char separator) {
    uint32_t *first = arena_allocate_data(arena, (text.length + BURST) * sizeof *first),
             *marks = first;
    uint32_t offset = 0;
    for (; text.length - offset >= BLOCK; offset += BLOCK)
        marks = append_marks(marks, offset, marks_in_block(text.start + offset, separator));

    char last[BLOCK] = {0};
    size_t rest = text.length - offset;
    memcpy(last, text.start + offset, rest);
    uint64_t bits = marks_in_block(last, separator) & ((UINT64_C(1) << rest) - 1);
    *append_marks(marks, offset, bits) = (uint32_t)text.length;
    return first;
}
