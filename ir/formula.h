/* Builds elementwise nodes from infix text, so that passes can write arithmetic as arithmetic:
 *
 *     FORMULA(graph, "a, b: s = a + b; (a - s) + b", high, low)
 *
 * The names before the colon are the nodes passed. Assignments end in semicolons, and the last
 * expression is the value. Operators are Python's + - * / & | ^ ~ << >> and comparisons, but with
 * & | ^ binding looser than comparisons; functions are the elementwise ops, under their names in
 * dumps, and dtype names, which cast. A literal takes the dtype of the operand beside it, or else
 * that of the first float passed. Nothing is promoted or reordered. A bad formula is our own bug. */
#ifndef IR_FORMULA_H
#define IR_FORMULA_H

#include "ir/build.h"

#define FORMULA(graph, text, ...) build_formula((graph), (text), NODES(__VA_ARGS__))
const Node *build_formula(Graph *graph, const char *text, const Node *const *arguments,
                          size_t count);
/* For a formula that ends in several expressions with commas between. */
void build_formulas(Graph *graph, const char *text, const Node *const *arguments, size_t count,
                    const Node **results);

#endif
