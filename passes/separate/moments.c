/* Moments in double-double, and the frames that their columns are measured in. */
#include <string.h>

#include "ir/formula.h"
#include "passes/separate/separator.h"

Wide wide_split(Graph *graph, const Node *joined) {
    int last = node_rank(joined) - 1;
    return (Wide){build_pick(graph, joined, last, build_i64(graph, 0)),
                  build_pick(graph, joined, last, build_i64(graph, 1))};
}

const Node *wide_join(Graph *graph, Wide wide) {
    const Shape *shape = shape_appended(graph, wide.high->type.shape, build_i64(graph, 1));
    return build_with(graph, OP_CONCATENATE, shape->rank - 1,
                      NODES(spread(graph, wide.high, shape), spread(graph, wide.low, shape)));
}

Wide wide_scaled(Graph *graph, Wide wide, const Node *factor) {
    const Node *error = BUILD(graph, OP_PRODUCT_ERROR, wide.high, factor);
    if (!node_is_constant(wide.low, 0))
        error = BUILD(graph, OP_ADD, BUILD(graph, OP_MUL, wide.low, factor), error);
    return (Wide){BUILD(graph, OP_MUL, wide.high, factor), error};
}

const Node *wide_rounded(Graph *graph, Wide wide) {
    return FORMULA(graph, "high, low: where(abs(low) < inf, high + low, high)", wide.high,
                   wide.low);
}

Wide wide_sum(Graph *graph, Wide a, Wide b) {
    const Node *words[2];
    build_formulas(graph,
                   "a, a_low, b, b_low: high, low = wide_add(a, a_low, b, b_low);"
                   "is_finite = abs(a + b) < inf;"
                   "where(is_finite, high, a + b), where(is_finite, low, 0)",
                   NODES(a.high, a.low, b.high, b.low), words);
    return (Wide){words[0], words[1]};
}

Wide fine_log(Graph *graph, const Node *x) {
    const Node *parts[2];
    build_formulas(graph,
                   "x: e = exponent(x * 1.4142135623730951);"
                   "power = where(abs(e) < inf, e, 0);"
                   "power * 0.6931471803691238,"
                   "power * 1.9082149292705877e-10 + log(ldexp(x, -power))",
                   NODES(x), parts);
    return (Wide){parts[0], parts[1]};
}

/* The pivot is the end nearer zero if the other is within a factor of two of it, and otherwise
 * zero. A part of a range with a pivot has one too, and the two differ by an exact amount. The unit
 * is a power of two that keeps products from overflowing. */
Frame frame_of_range(Graph *graph, const Node *low, const Node *high) {
    const Node *parts[2];
    build_formulas(graph,
                   "low, high:"
                   "pivot = where(low > 0 & 0.5 * high <= low & abs(high) < inf, low,"
                   "              where(high < 0 & 0.5 * low >= high & abs(low) < inf, high, 0));"
                   "reach = maximum(maximum(high - pivot, pivot - low), ldexp(abs(pivot), -52));"
                   "power = from_bits(bits(reach) & bits(real(inf)));"
                   "most = ldexp(1, 1000);"
                   "pivot, where(reach > most, most, where(reach > 1 / most, power, 1 / most))",
                   NODES(low, high), parts);
    return (Frame){parts[0], parts[1]};
}

/* A column that was (x - p) / u becomes that times u / v, plus the constant column times
 * (p - q) / v. Both factors are exact. This is done along each axis in turn. */
Wide moments_reframe(Graph *graph, Wide moments, Frame from, Frame to) {
    const Shape *shape = moments.high->type.shape;
    const Node *ratio = BUILD(graph, OP_DIV, from.unit, to.unit);
    const Node *shift = FORMULA(graph, "p, q, v: (p - q) / v", from.pivot, to.pivot, to.unit);
    for (int axis = 1; axis < shape->rank; axis++) {
        unsigned along = 1U | (1U << axis), others = all_axes(shape->rank) & ~(1U << axis);
        const Node *first = build_i64(graph, 0);
        Wide constant = {
            build_broadcast(graph, build_pick(graph, moments.high, axis, first), shape, others),
            build_broadcast(graph, build_pick(graph, moments.low, axis, first), shape, others)};
        const Node *scale = build_broadcast(graph, ratio, shape, along);
        Wide own = {BUILD(graph, OP_MUL, moments.high, scale),
                    BUILD(graph, OP_MUL, moments.low, scale)};
        moments = wide_sum(
            graph, own, wide_scaled(graph, constant, build_broadcast(graph, shift, shape, along)));
    }
    return moments;
}

const Node *named_statistic(const Map *statistics, const Node *input) {
    return map_get(statistics, input->text, strlen(input->text));
}

void name_statistic(Map *statistics, const Node *input, const Node *value) {
    map_put(statistics, input->text, strlen(input->text), value);
}

Frame block_frame(Graph *graph, const Block *block, const Map *statistics) {
    Arena *arena = statistics->arena;
    Nodes pivots = {0}, units = {0};
    for (size_t i = 0; i < block->leaves.count; i++) {
        const Leaf *leaf = block->leaves.items[i];
        Frame frame = frame_of_range(graph, named_statistic(statistics, leaf->low),
                                     named_statistic(statistics, leaf->high));
        const Node *cells = node_extent(frame.pivot, 0);
        if (i == 0) {
            const Shape *one = graph_shape(graph, 2, (const Node *[]){cells, build_i64(graph, 1)});
            PUSH(arena, &pivots, build_full(graph, build_number(graph, SUFFICE_F64, 0), one));
            PUSH(arena, &units, build_full(graph, build_number(graph, SUFFICE_F64, 1), one));
        }
        const Shape *flat =
            graph_shape(graph, 2, (const Node *[]){cells, build_i64(graph, leaf_width(leaf))});
        PUSH(arena, &pivots, build_reshape(graph, frame.pivot, flat));
        PUSH(arena, &units, build_reshape(graph, frame.unit, flat));
    }
    return (Frame){build_with(graph, OP_CONCATENATE, 1, pivots.items, pivots.count),
                   build_with(graph, OP_CONCATENATE, 1, units.items, units.count)};
}
