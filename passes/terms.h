/* Sums of products of powers, sorted and collected: the canonical form before it becomes nodes.
 * They live in the attempt's arena. What would outgrow the limits abandons the attempt. */
#ifndef PASSES_TERMS_H
#define PASSES_TERMS_H

#include "passes/rules.h"

enum { MAX_TERM_FACTORS = 12, MAX_FORM_TERMS = 32 };

typedef struct {
    const Node *base;
    double exponent; /* a double is a rational, and is kept exact */
} Power;

typedef struct {
    double coefficient;
    int count;
    Power factors[MAX_TERM_FACTORS];
} Product;

typedef LIST(Product) Form;

/* A finite constant becomes the coefficient. */
Product product_of(const Node *atom);
Product product_of_power(const Node *base, double exponent);
Product product_times(Attempt *attempt, Product a, const Product *b);
/* Abandons the attempt unless the result is exact. */
double exponent_times(Attempt *attempt, double a, double b);
const Node *product_build(Attempt *attempt, const Product *product);

void form_add(Attempt *attempt, Form *form, const Product *term);
const Node *form_build(Attempt *attempt, const Form *form);

typedef enum { KEEP_POWERS_OF_SUMS, EXPAND_POWERS_OF_SUMS } Expansion;

/* Flattens the arithmetic under a node and multiplies it out, reading the canonical sides of
 * wrapped nodes. A part that is too large stays an atom. */
Form form_read(Attempt *attempt, const Node *node, Expansion expansion);
/* The rule of both mul and add. */
const Node *expanded_form(Attempt *attempt, const Node *written);

static inline bool is_sum_op(Op op) { return op == OP_ADD || op == OP_SUB || op == OP_NEG; }
static inline bool is_whole_number(double x) { return __builtin_floor(x) == x; }

#endif
