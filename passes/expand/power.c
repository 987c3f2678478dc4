/* Powers. A constant exponent usually has something far cheaper than exp and log. */
#include <math.h>
#include <stdlib.h>

#include "passes/expand/expand.h"

/* Beyond this, squaring costs more than exp and log, and an f32 mantissa's power may overflow. */
enum { LARGEST_SQUARED_EXPONENT = 64 };

/* Each is within 2 ULP. The first five give NumPy's bits. */
static const struct {
    double exponent;
    const char *formula;
} SHORT_POWERS[] = {
    {0, "x: 1"},
    {1, "x: x"},
    {2, "x: x * x"},
    {0.5, "x: sqrt(x)"},
    {-1, "x: 1 / x"},
    {3, "x: x * x * x"},
    {4, "x: (x * x) * (x * x)"},
    {-2, "x: 1 / x / x"},
    {1.5, "x: abs(x) * abs(sqrt(where(x == -inf, inf, x)))"},
    {-0.5, "x: 1 / abs(sqrt(where(x == -inf, inf, x)))"},
};

static int highest_bit(uint64_t n) { return 63 - __builtin_clzll(n); }

/* Squares and multiplies the mantissa in two words, where nothing can overflow. */
static const Node *whole_real_power(Graph *graph, const Library *library, const Node *x, int n) {
    const Node *m = BUILD(graph, OP_MANTISSA, x);
    const Node *power[2] = {m, NULL};
    int top = highest_bit((uint64_t)abs(n));
    for (int bit = top - 1; bit >= 0; bit--) {
        if (bit == top - 1)
            build_formulas(graph, "m: two_product(m, m)", NODES(m), power);
        else
            build_formulas(graph, "p, low: p * p, mul_add(p + p, low, product_error(p, p))",
                           NODES(power[0], power[1]), power);
        if ((abs(n) >> bit) & 1)
            build_formulas(graph, "p, low, m: p * m, mul_add(low, m, product_error(p, m))",
                           NODES(power[0], power[1], m), power);
    }
    return EXPAND(graph, library, "scale_whole_power", x, build_number(graph, x->type.dtype, n),
                  power[0], power[1]);
}

static const Node *constant_real_power(Graph *graph, const Library *library, const Node *x,
                                       double exponent) {
    for (size_t i = 0; i < COUNT_OF(SHORT_POWERS); i++)
        if (exponent == SHORT_POWERS[i].exponent)
            return FORMULA(graph, SHORT_POWERS[i].formula, x);
    if (exponent == floor(exponent) && fabs(exponent) <= LARGEST_SQUARED_EXPONENT)
        return whole_real_power(graph, library, x, (int)exponent);
    return NULL;
}

static const Node *constant_integer_power(Graph *graph, const Node *x, uint64_t n) {
    if (n == 0)
        return build_number(graph, x->type.dtype, 1);
    const Node *power = x;
    for (int bit = highest_bit(n) - 1; bit >= 0; bit--) {
        power = BUILD(graph, OP_MUL, power, power);
        if ((n >> bit) & 1)
            power = BUILD(graph, OP_MUL, power, x);
    }
    return power;
}

static const Node *integer_power(Graph *graph, const Node *x, const Node *y) {
    if (y->op == OP_CONST && y->scalar.integer >= 0)
        return constant_integer_power(graph, x, (uint64_t)y->scalar.integer);

    /* The loop carries the power so far, the current square and the bits to come. Only 1 and -1
     * have negative powers that are not 0, and for those the last bit decides. */
    const Node *start[4];
    build_formulas(graph,
                   "x, y, one: n = where(y < 0, y & 1, y);"
                   "n > 0, where(y < 0 & abs(x) != 1, 0, one), x, n",
                   NODES(x, y, build_number(graph, x->type.dtype, 1)), start);
    graph_open_region(graph);
    const Node *carried[3];
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        carried[i] = build_parameter(graph, x->type);
    const Node *next[4];
    build_formulas(graph,
                   "power, square, n:"
                   "n > 1, where((n & 1) == 1, power * square, power), square * square, n >> 1",
                   carried, COUNT_OF(carried), next);
    Region *body = graph_close_region(graph, next, COUNT_OF(next));
    return build_get(graph, build_loop(graph, OP_WHILE, start[0], body, start + 1, 3), 0);
}

const Node *expand_power(Graph *graph, const Library *library, const Node *x, const Node *y) {
    if (!node_is_float(x))
        return integer_power(graph, x, y);
    const Node *power = NULL;
    if (y->op == OP_CONST)
        power = constant_real_power(graph, library, x, y->scalar.real);
    else if (node_is_constant(x, 2))
        power = EXPAND(graph, library, "exp2", y);
    else if (x->region == graph->root && graph->current != graph->root)
        power = EXPAND(graph, library, "pow_of_fixed_base", x, y);
    return power ? power : EXPAND(graph, library, "pow", x, y);
}
