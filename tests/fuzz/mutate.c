/* Changing bytes seldom leaves text that parses, so most mutations here swap one whole word for
 * another of its kind: from the same input, from a recent one, or a number at the edge of a range.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

size_t LLVMFuzzerMutate(char *bytes, size_t length, size_t most);
size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t most, unsigned seed);

enum { LONGEST_WORD = 24, REMEMBERED = 1024, TRIES = 20 };

static const char EDGES[] = "0 1 2 3 8 9 17 255 65536 2147483647 4294967296 2251799813685248 "
                            "4611686018427387904 9223372036854775807";

static bool is_in_word(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }
static bool is_number(Bytes word) { return word.length && isdigit((unsigned char)*word.start); }

static Bytes random_word(const char *text, size_t length, unsigned *seed) {
    size_t start = (size_t)rand_r(seed) % length;
    while (start < length && !is_in_word(text[start]))
        start++;
    size_t end = start;
    while (start > 0 && is_in_word(text[start - 1]))
        start--;
    while (end < length && is_in_word(text[end]))
        end++;
    return (Bytes){text + start, end - start};
}

/* Names before a bracket are functions and ops, and others are mostly values. */
static char kind_of(Bytes word, const char *text_end) {
    const char *next = word.start + word.length;
    return is_number(word) ? '0' : next < text_end && *next == '(' ? '(' : 'a';
}

size_t LLVMFuzzerCustomMutator(char *bytes, size_t length, size_t most, unsigned seed) {
    static char callees[REMEMBERED][LONGEST_WORD + 1];
    if (length == 0 || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(bytes, length, most);

    Bytes old = random_word(bytes, length, &seed), other = old;
    char kind = kind_of(old, bytes + length), word[LONGEST_WORD + 1];
    for (int try = 0; try < TRIES; try++) {
        other = random_word(bytes, length, &seed);
        if (other.start != old.start && kind_of(other, bytes + length) == kind)
            break;
    }
    if (kind != '(' && rand_r(&seed) % 4 == 0)
        other = random_word(EDGES, strlen(EDGES), &seed);
    snprintf(word, sizeof word, "%.*s", (int)other.length, other.start);
    if (kind == '(') {
        memcpy(callees[rand_r(&seed) % REMEMBERED], word, sizeof word);
        memcpy(word, callees[rand_r(&seed) % REMEMBERED], sizeof word);
    }

    size_t before = (size_t)(old.start - bytes), after = length - before - old.length;
    size_t size = strnlen(word, LONGEST_WORD);
    if (before + size + after > most)
        return length;
    memmove(bytes + before + size, old.start + old.length, after);
    memcpy(bytes + before, word, size);
    return before + size + after;
}
