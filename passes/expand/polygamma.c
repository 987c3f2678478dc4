/* The derivatives of digamma. Each order has its own series, so the order must be a constant. */
#include <math.h>

#include "ir/special.h"
#include "passes/expand/expand.h"

/* The recurrence takes this many steps, to where the asymptotic series is good. */
enum { STEPS = 10 };

static const Node *number(Graph *graph, long double value) {
    return build_number(graph, SUFFICE_F64, (double)value);
}

static const Node *horner(Graph *graph, const Node *x, const long double *coefficients, int count) {
    const Node *sum = number(graph, coefficients[count - 1]);
    for (int k = count - 2; k >= 0; k--)
        sum = BUILD(graph, OP_MUL_ADD, sum, x, number(graph, coefficients[k]));
    return sum;
}

static const Node *inverse_power(Graph *graph, const Library *library, const Node *x, int n) {
    return expand_power(graph, library, x, number(graph, -n));
}

/* The sum of (x + k)**-(n + 1) over all k from 0. The first terms are added up apart from the
 * series, which dwarfs them where x is large. */
static const Node *hurwitz_zeta(Graph *graph, const Library *library, int n, const Node *x) {
    long double coefficients[POLYGAMMA_TERMS + 1] = {1.0L / n};
    for (int k = 1; k <= POLYGAMMA_TERMS; k++)
        coefficients[k] = polygamma_coefficient(n, k);
    const Node *z = BUILD(graph, OP_ADD, x, number(graph, STEPS));
    const Node *series = horner(graph, inverse_power(graph, library, z, 2), coefficients,
                                (int)COUNT_OF(coefficients));
    const Node *sum = NULL;
    for (int k = STEPS - 1; k >= 0; k--) {
        const Node *shifted = BUILD(graph, OP_ADD, x, number(graph, k));
        const Node *term = inverse_power(graph, library, shifted, n + 1);
        sum = sum ? BUILD(graph, OP_ADD, sum, term) : term;
    }
    return FORMULA(graph, "z, series, scale, sum: mul_add(series + 0.5 * (1 / z), scale, sum)", z,
                   series, inverse_power(graph, library, z, n), sum);
}

/* polygamma(n, x) for a negative x, given its value at 1 - x. */
static const Node *reflect(Graph *graph, const Library *library, int n, const Node *x,
                           const Node *mirrored) {
    long double coefficients[MAX_POLYGAMMA_ORDER + 2];
    cotangent_derivative(n, coefficients);
    const Node *derivative =
        horner(graph, EXPAND(graph, library, "reflection_cotangent", x), coefficients, n + 2);
    return FORMULA(graph,
                   "x, mirrored, derivative, sign, scale:"
                   "where(x == floor(x), sign * inf, -sign * mirrored - scale * derivative)",
                   x, mirrored, derivative, number(graph, n % 2 ? 1 : -1),
                   number(graph, powl(acosl(-1), n + 1)));
}

const Node *expand_polygamma(Graph *graph, const Library *library, const Node *order,
                             const Node *x) {
    double value = order->op == OP_CONST ? order->scalar.real : -1;
    if (!(value >= 0 && value <= MAX_POLYGAMMA_ORDER) || value != floor(value))
        fail(SUFFICE_ERROR_UNSUPPORTED, graph->position,
             "the order of polygamma must be a constant whole number from 0 to %d",
             MAX_POLYGAMMA_ORDER);
    if (x->type.dtype == SUFFICE_F32) { /* the many roundings would cost more than a few ULP */
        const Node *wide = build_astype(graph, x, SUFFICE_F64);
        return build_astype(graph, expand_polygamma(graph, library, order, wide), SUFFICE_F32);
    }
    int n = (int)value;
    if (n == 0)
        return EXPAND(graph, library, "digamma", x);

    const Node *zeta =
        hurwitz_zeta(graph, library, n, FORMULA(graph, "x: where(x < 0, 1 - x, x)", x));
    const Node *positive =
        BUILD(graph, OP_MUL, zeta, number(graph, (n % 2 ? 1 : -1) * tgammal(n + 1)));
    graph_open_region(graph);
    Region *negative = graph_close_region(graph, NODES(reflect(graph, library, n, x, positive)));
    graph_open_region(graph);
    Region *otherwise = graph_close_region(graph, NODES(positive));
    return build_get(graph, build_if(graph, FORMULA(graph, "x: x < 0", x), negative, otherwise), 0);
}
