/* The canonical form, which the passes pow, log, mul and add build beside the written one.
 *
 * A float node that a rule matches is wrapped as either(written, canonical, guard), and its users
 * take the wrapper. `written` is the node as it was; its operands may be wrapped in turn.
 *
 *     canonical = term | add(canonical, term)
 *     term      = factor | mul(term, factor)     a constant other than 1 comes first
 *     factor    = atom | pow(atom, constant)     no div, sub, neg or sqrt: pow(s, -1), pow(x, 0.5)
 *     guard     = const(true) | test | bitwise_and(guard, test)
 *     test      = greater(atom, 0) | greater_equal(atom, 0) | not_equal(atom, 0)
 *               | less(abs(atom), inf) | the condition of a where | all(guard)
 *
 * An atom is any other node. It may be a sum, and it may be wrapped. Terms and factors are sorted
 * and collected. Where the guard holds and the atoms are finite, the two sides have the same
 * real-number value, but for the rounding of constants. Either side, and each test, may be a scalar
 * where the written node is not. Tests that facts prove are left out.
 *
 * pow wraps pow, sqrt and exp in one term: (x/s)**k is pow(x, k) * pow(pow(s, k), -1), and
 * exp(u + v) is exp(u) * exp(v). log wraps log, xlogy and xlog1py in a sum of logs of single
 * factors. Both go all the way down the written operand, through products, quotients, powers,
 * exponentials, broadcasts, slices, takes and widening casts, and neither multiplies anything out:
 * the log of exp(u) is the atom u. Only mul and add do that, wrapping the outermost node of each
 * product, whole power and sum. A reader that must keep (x - mu)**2 whole takes their written side.
 * mul also wraps sum(one_hot(k) * p), as p[k].
 *
 * Rewriting ends because only written nodes are wrapped, each at most once, and no rule adds one.
 */
#ifndef PASSES_CANONICAL_H
#define PASSES_CANONICAL_H

#include "ir/graph.h"

/* The node under any wrappers and assumptions. */
static inline const Node *written_form(const Node *node) {
    while (node->op == OP_EITHER || node->op == OP_ASSUME)
        node = node->operands[0];
    return node;
}

#endif
