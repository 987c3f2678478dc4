/* Pulls cotangents back through reductions, changes of shape and indexing. These are linear or
 * nearly so, and the scalar parts of a cotangent pass through them untouched. */
#include "ir/formula.h"
#include "ir/types.h"
#include "passes/gradient/reverse.h"

static bool is_array(const Node *node) { return node && !node_is_scalar(node); }

/* Applies a view, whose operand is left open, to the parts of a cotangent that have a shape. */
static Cotangent viewed(Graph *graph, Cotangent cotangent, Node view) {
    const Node **parts[] = {&cotangent.values, &cotangent.mask};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!is_array(*parts[i]))
            continue;
        view.type.dtype = (*parts[i])->type.dtype;
        view.operand_count = 1;
        *parts[i] = build_like(graph, &view, parts[i]);
    }
    return cotangent;
}

/* The same cotangent with other values, which came from its own by moving them. */
static Cotangent moved(Cotangent cotangent, const Node *values, bool makes_holes) {
    cotangent.values = values;
    cotangent.has_holes |= makes_holes;
    return cotangent;
}

/* A sum_wide's derivative is all in its high word. */
static Cotangent high_word(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    cotangent = cotangent_spread(graph, cotangent, type_of(reverse, old));
    return moved(cotangent,
                 build_pick(graph, cotangent.values, node_rank(old) - 1, build_i64(graph, 0)),
                 false);
}

/* The sum over the axes that `reduction` reduces, spread back over them. */
static const Node *total_like(Graph *graph, const Node *reduction, Op op, const Node *x) {
    unsigned axes = (unsigned)reduction->number;
    return build_broadcast(graph, build_reduce(graph, op, x, axes), x->type.shape,
                           all_axes(node_rank(x)) & ~axes);
}

/* The product of the others, without dividing by zero. `zeros` sums the elements that are zero: it
 * is there for its derivative. */
static const Node *partial_of_product(Graph *graph, const Node *old, const Node *x) {
    const Node *count = total_like(graph, old, OP_SUM, FORMULA(graph, "x: real(x == 0)", x));
    const Node *zeros = total_like(graph, old, OP_SUM, FORMULA(graph, "x: where(x == 0, x, 0)", x));
    const Node *rest = total_like(graph, old, OP_PROD, FORMULA(graph, "x: where(x == 0, 1, x)", x));
    return FORMULA(
        graph,
        "x, count, zeros, rest: others = count - real(x == 0);"
        "factor = where(others == 0, 1, where(others == 1, zeros - where(x == 0, x, 0), 0));"
        "factor * rest / where(x == 0, 1, x)",
        x, count, zeros, rest);
}

/* Ties share equally. */
static Cotangent among_ties(Graph *graph, Cotangent cotangent, const Node *is_tied,
                            const Node *tie_count) {
    cotangent =
        cotangent_times(graph, cotangent, FORMULA(graph, "n: 1 / maximum(n, 1)", tie_count));
    return cotangent_where(graph, cotangent, is_tied);
}

void pull_reduction(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    const Node *x = value_of(reverse, old->operands[0]);
    if (old->op == OP_SUM_WIDE)
        cotangent = high_word(reverse, old, cotangent);
    int64_t kept = all_axes(node_rank(x)) & ~(unsigned)old->number;
    cotangent =
        viewed(graph, cotangent, (Node){.op = OP_BROADCAST, .type = x->type, .number = kept});
    if (old->op == OP_SUM_LOG || old->op == OP_SUM_LOG1P)
        cotangent = cotangent_times(
            graph, cotangent,
            FORMULA(graph, old->op == OP_SUM_LOG ? "x: 1 / x" : "x: 1 / (1 + x)", x));
    if (old->op == OP_PROD)
        cotangent = cotangent_times(graph, cotangent, partial_of_product(graph, old, x));
    if (old->op == OP_MIN || old->op == OP_MAX) {
        const Node *is_tied = BUILD(graph, OP_EQUAL, x, total_like(graph, old, old->op, x));
        const Node *count =
            total_like(graph, old, OP_SUM, build_astype(graph, is_tied, x->type.dtype));
        cotangent = among_ties(graph, cotangent, is_tied, count);
    }
    for (size_t k = 0; k < old->operand_count; k++)
        contribute_from(reverse, old->operands[k], cotangent, x->type);
}

int64_t inverse_permutation(const Node *old) {
    int64_t inverse = 0;
    for (int axis = 0; axis < node_rank(old); axis++)
        inverse |= (int64_t)axis << (4 * permuted_axis(old, axis));
    return inverse;
}

static const Node *swap_with_first(Graph *graph, const Node *x, int axis) {
    int order[MAX_RANK];
    for (int place = 0; place < node_rank(x); place++)
        order[place] = place == 0 ? axis : place == axis ? 0 : place;
    return build_transpose(graph, x, order);
}

static Cotangent pull_slice(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    int axis = (int)old->number;
    const Node *const *x = rewrite_all(&reverse->rewrite, old->operands, old->operand_count);
    cotangent = cotangent_spread(graph, cotangent, type_of(reverse, old));
    const Node *positions =
        FORMULA(graph, "i, start, step: i * step + start", build_arange(graph, x[3]), x[1], x[2]);
    const Node *sent =
        build_scatter(graph, OP_SUM, swap_with_first(graph, x[0], axis)->type,
                      NODES(swap_with_first(graph, cotangent.values, axis), positions));
    return moved(cotangent, swap_with_first(graph, sent, axis), true);
}

static void pull_concatenation(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    int axis = (int)old->number;
    cotangent = cotangent_spread(graph, cotangent, type_of(reverse, old));
    const Node *start = build_i64(graph, 0);
    for (size_t k = 0; k < old->operand_count; k++) {
        const Node *extent = type_of(reverse, old->operands[k]).shape->extents[axis];
        const Node *part =
            build_slice(graph, cotangent.values, axis, start, build_i64(graph, 1), extent);
        contribute(reverse, old->operands[k], moved(cotangent, part, false));
        start = BUILD(graph, OP_ADD, start, extent);
    }
}

void pull_shape(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    const Node *x = old->operands[0];
    if (old->op == OP_CONCATENATE) {
        pull_concatenation(reverse, old, cotangent);
        return;
    }
    if (old->op == OP_BROADCAST)
        cotangent = cotangent_sum(graph, cotangent, type_of(reverse, old),
                                  all_axes(node_rank(old)) & ~(unsigned)old->number);
    else if (old->op == OP_TRANSPOSE)
        cotangent = viewed(graph, cotangent,
                           (Node){.op = OP_TRANSPOSE, .number = inverse_permutation(old)});
    else if (old->op == OP_SLICE)
        cotangent = pull_slice(reverse, old, cotangent);
    else if (node_is_scalar(x))
        cotangent =
            cotangent_sum(graph, cotangent, type_of(reverse, old), all_axes(node_rank(old)));
    else
        cotangent = viewed(graph, cotangent, (Node){.op = OP_RESHAPE, .type = type_of(reverse, x)});
    contribute(reverse, x, cotangent);
}

static size_t first_index(const Node *old) {
    if (old->op == OP_SCATTER)
        return reduction_arity((Op)old->number);
    return old->op == OP_TAKE ? 1 : 2;
}

const Shape *index_shape(const Node *old) {
    for (size_t k = first_index(old); k < old->operand_count; k++)
        if (!node_is_scalar(old->operands[k]))
            return old->operands[k]->type.shape;
    return &SCALAR_SHAPE;
}

const Node *build_at(Reverse *reverse, Node prototype, const Node *old, const Node *const *head,
                     size_t head_count) {
    const Node *operands[MAX_RANK + 2];
    size_t count = 0;
    for (; count < head_count; count++)
        operands[count] = head[count];
    for (size_t k = first_index(old); k < old->operand_count; k++)
        operands[count++] = value_of(reverse, old->operands[k]);
    prototype.operand_count = count;
    return build_like(reverse->graph, &prototype, operands);
}

static const Node *take_at(Reverse *reverse, const Node *old, const Node *array) {
    return build_at(reverse, (Node){.op = OP_TAKE}, old, NODES(array));
}

static const Node *put_at(Reverse *reverse, const Node *old, const Node *array, const Node *value) {
    return build_at(reverse, (Node){.op = OP_PUT}, old, NODES(array, value));
}

static const Node *scatter_at(Reverse *reverse, const Node *old, Type type, const Node *value) {
    return build_at(reverse, (Node){.op = OP_SCATTER, .type = type, .number = OP_SUM}, old,
                    NODES(value));
}

/* In a loop, one element's cotangent must cost one element's work. */
static void add_in_place(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    Entry *entry = entry_of(reverse, old->operands[0]);
    const Node *before =
        cotangent_build(graph, entry->cotangent, type_of(reverse, old->operands[0]));
    const Node *sum = BUILD(graph, OP_ADD, take_at(reverse, old, before),
                            cotangent_build(graph, cotangent, type_of(reverse, old)));
    entry->cotangent = cotangent_of(put_at(reverse, old, before, sum), true);
}

/* Unpacking a vector is common, and selections from it all fuse into one loop. */
static Cotangent select_element(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    const Node *extent = type_of(reverse, old->operands[0]).shape->extents[0];
    return cotangent_of(FORMULA(graph, "g, all, i, n: where(all == where(i < 0, i + n, i), g, 0)",
                                cotangent_build(graph, cotangent, type_of(reverse, old)),
                                build_arange(graph, extent), value_of(reverse, old->operands[1]),
                                extent),
                        true);
}

static void pull_take(Reverse *reverse, const Node *old, Cotangent cotangent) {
    const Node *x = old->operands[0];
    bool is_single = index_shape(old) == &SCALAR_SHAPE;
    if (is_single && reverse->loop_depth > 0) {
        add_in_place(reverse, old, cotangent);
    } else if (is_single && node_rank(x) == 1) {
        contribute(reverse, x, select_element(reverse, old, cotangent));
    } else {
        cotangent = cotangent_spread(reverse->graph, cotangent, type_of(reverse, old));
        const Node *sent = scatter_at(reverse, old, type_of(reverse, x), cotangent.values);
        contribute(reverse, x, moved(cotangent, sent, true));
    }
}

/* Of the values put at one place, only the last counts. */
static const Node *last_duplicates(Reverse *reverse, const Node *old, const Shape *shape) {
    Graph *graph = reverse->graph;
    const Shape *picks =
        rewrite_type(&reverse->rewrite, (Type){SUFFICE_I64, index_shape(old)}).shape;
    const Shape *places = graph_shape(graph, (int)(old->operand_count - first_index(old)),
                                      type_of(reverse, old).shape->extents);
    const Node *order =
        build_reshape(graph, build_arange(graph, build_element_count(graph, picks)), picks);
    const Node *last = put_at(reverse, old, build_full(graph, build_i64(graph, -1), places), order);
    const Node *wins = BUILD(graph, OP_EQUAL, take_at(reverse, old, last), order);
    return build_broadcast(graph, wins, shape, all_axes(picks->rank));
}

static void pull_put(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    cotangent = cotangent_spread(graph, cotangent, type_of(reverse, old));
    const Node *taken = take_at(reverse, old, cotangent.values);
    const Node *rest =
        put_at(reverse, old, cotangent.values, build_number(graph, old->type.dtype, 0));
    Cotangent of_value = moved(cotangent, taken, false);
    if (index_shape(old) != &SCALAR_SHAPE)
        of_value =
            cotangent_where(graph, of_value, last_duplicates(reverse, old, taken->type.shape));
    contribute(reverse, old->operands[0], moved(cotangent, rest, true));
    contribute_from(reverse, old->operands[1], of_value, taken->type);
}

static void pull_scatter(Reverse *reverse, const Node *old, Cotangent cotangent) {
    Graph *graph = reverse->graph;
    Op reduction = (Op)old->number;
    if (reduction != OP_SUM && reduction != OP_SUM_WIDE && reduction != OP_MIN &&
        reduction != OP_MAX)
        fail(SUFFICE_ERROR_UNSUPPORTED, old->position, "a scatter by %s has no gradient",
             op_name(reduction));
    cotangent = reduction == OP_SUM_WIDE
                    ? high_word(reverse, old, cotangent)
                    : cotangent_spread(graph, cotangent, type_of(reverse, old));
    const Node *taken = take_at(reverse, old, cotangent.values);
    cotangent = moved(cotangent, taken, false);
    if (reduction == OP_MIN || reduction == OP_MAX) {
        const Node *is_tied = BUILD(graph, OP_EQUAL, value_of(reverse, old->operands[0]),
                                    take_at(reverse, old, value_of(reverse, old)));
        const Node *counts = scatter_at(reverse, old, type_of(reverse, old),
                                        build_astype(graph, is_tied, old->type.dtype));
        cotangent = among_ties(graph, cotangent, is_tied, take_at(reverse, old, counts));
    }
    for (size_t k = 0; k < first_index(old); k++)
        contribute_from(reverse, old->operands[k], cotangent, taken->type);
}

void pull_indexing(Reverse *reverse, const Node *old, Cotangent cotangent) {
    if (old->op == OP_TAKE)
        pull_take(reverse, old, cotangent);
    else if (old->op == OP_PUT)
        pull_put(reverse, old, cotangent);
    else
        pull_scatter(reverse, old, cotangent);
}
