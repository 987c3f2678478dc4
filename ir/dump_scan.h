/* The tokens of dumps. Each function passes over blanks and comments first, and fails with the
 * place unless it finds what it is for. Strings belong to the scanner's arena. */
#ifndef IR_DUMP_SCAN_H
#define IR_DUMP_SCAN_H

#include "support/error.h"
#include "support/tensor.h"

typedef struct {
    Arena *arena;
    const Source *source;
    const char *at, *line_start;
    int line;
} Scanner;

Scanner scan_start(Arena *arena, const Source *source);
/* The next token's first byte, and its place. */
char scan_peek(Scanner *scanner);
Position scan_position(Scanner *scanner);
_Noreturn void scan_fail(Scanner *scanner, const char *expected);

/* Takes the punctuation or the whole word, if it is next. */
bool scan_accept(Scanner *scanner, const char *token);
void scan_expect(Scanner *scanner, const char *token);

/* A run of letters, digits and the like; `what` says what was wanted. */
const char *scan_word(Scanner *scanner, const char *what);
/* The position of the next word in a list that ends in NULL. */
int scan_choice(Scanner *scanner, const char *const *words, const char *what);
const char *scan_string(Scanner *scanner);
/* A word or a string. */
const char *scan_name(Scanner *scanner);
int64_t scan_integer(Scanner *scanner, int64_t least, int64_t most);
Dtype scan_dtype(Scanner *scanner);

/* A literal of the given dtype. */
Scalar scan_scalar(Scanner *scanner, Dtype dtype);
/* Passes over a literal, and gives the dtype that its spelling suggests. */
Dtype scan_literal_dtype(Scanner *scanner);

#endif
