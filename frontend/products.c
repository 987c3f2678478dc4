/* Matrix products and einsum, as sums of broadcast products. Fusion picks the order of loops. */
#include <string.h>

#include "frontend/labels.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

/* Axes are labelled by letters. The labels below MAX_RANK are the axes of an ellipsis, counted from
 * its last. */
enum { LABEL_COUNT = 128 };

typedef struct {
    int rank;
    unsigned char labels[MAX_RANK];
} Labels;

typedef struct {
    const Node *node;
    Labels axes;
} Factor;

static int find_label(const Labels *axes, unsigned char label) {
    const unsigned char *found = memchr(axes->labels, label, (size_t)axes->rank);
    return found ? (int)(found - axes->labels) : -1;
}

static void push_label(Lowering *lw, Labels *axes, unsigned char label) {
    if (axes->rank == MAX_RANK)
        REFUSE(lw, LIMIT, "this product has more than %d axes at once", MAX_RANK);
    axes->labels[axes->rank++] = label;
}

static void add_labels(Lowering *lw, Labels *axes, const Labels *more) {
    for (int axis = 0; axis < more->rank; axis++)
        if (find_label(axes, more->labels[axis]) < 0)
            push_label(lw, axes, more->labels[axis]);
}

static const Node *spread_over(Lowering *lw, const Factor *factor, const Labels *axes,
                               const Node *const *extents) {
    const Node *shape[MAX_RANK];
    int places[MAX_RANK];
    for (int axis = 0; axis < axes->rank; axis++)
        shape[axis] = extents[axes->labels[axis]];
    for (int axis = 0; axis < factor->axes.rank; axis++)
        places[axis] = find_label(axes, factor->axes.labels[axis]);
    return spread_axes(lw, factor->node, places, graph_shape(lw->graph, axes->rank, shape));
}

/* Takes diagonals until no label repeats. */
static void take_diagonals(Lowering *lw, Factor *factor) {
    for (int second = 1; second < factor->axes.rank; second++) {
        int first = find_label(&factor->axes, factor->axes.labels[second]);
        if (first == second)
            continue;
        const Node *x = factor->node;
        const Node *extent = extents_agree(lw, node_extent(x, first), node_extent(x, second));
        x = with_extent(lw, with_extent(lw, x, first, extent), second, extent);
        int order[MAX_RANK] = {first, second};
        Labels axes = {1, {factor->axes.labels[first]}};
        for (int axis = 0; axis < factor->axes.rank; axis++) {
            if (axis != first && axis != second) {
                order[axes.rank + 1] = axis;
                push_label(lw, &axes, factor->axes.labels[axis]);
            }
        }
        const Node *steps = build_arange(lw->graph, extent);
        x = BUILD(lw->graph, OP_TAKE, build_transpose(lw->graph, x, order), steps, steps);
        *factor = (Factor){x, axes};
        second = 0;
    }
}

/* Multiplies one or two factors, and sums over the labels that are not `kept`. */
static Factor contract_pair(Lowering *lw, const Factor *a, const Factor *b, const Labels *kept,
                            const Node *const *extents) {
    Labels axes = *kept;
    add_labels(lw, &axes, &a->axes);
    if (b)
        add_labels(lw, &axes, &b->axes);
    bool logical = a->node->type.dtype == SUFFICE_BOOL;
    const Node *terms = spread_over(lw, a, &axes, extents);
    if (b)
        terms =
            BUILD(lw->graph, logical ? OP_AND : OP_MUL, terms, spread_over(lw, b, &axes, extents));
    unsigned summed = all_axes(axes.rank) & ~all_axes(kept->rank);
    return (Factor){build_reduce(lw->graph, logical ? OP_ANY : OP_SUM, terms, summed), *kept};
}

static void find_extents(Lowering *lw, const Factor *factor, const Node **extents) {
    for (int axis = 0; axis < factor->axes.rank; axis++) {
        const Node **known = &extents[factor->axes.labels[axis]];
        const Node *extent = node_extent(factor->node, axis);
        if (!*known || extent_stretches(lw, *known, extent))
            *known = extent;
        else if (!extent_stretches(lw, extent, *known))
            *known = extents_agree(lw, *known, extent);
    }
}

/* The labels of the first `done` factors that the output or a later factor has. */
static Labels still_needed(Lowering *lw, const Factor *factors, size_t done, size_t count,
                           const Labels *output) {
    Labels needed = {0};
    for (size_t i = 0; i < done; i++) {
        for (int axis = 0; axis < factors[i].axes.rank; axis++) {
            unsigned char label = factors[i].axes.labels[axis];
            bool wanted = find_label(output, label) >= 0;
            for (size_t later = done; later < count; later++)
                wanted |= find_label(&factors[later].axes, label) >= 0;
            if (wanted && find_label(&needed, label) < 0)
                push_label(lw, &needed, label);
        }
    }
    return needed;
}

static const Value *contract(Lowering *lw, Factor *factors, size_t count, const Labels *output) {
    Promoted promoted = {factors[0].node->type.dtype, false};
    for (size_t i = 1; i < count; i++)
        promoted = promote(promoted, (Promoted){factors[i].node->type.dtype, false});
    const Node *extents[LABEL_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        factors[i].node = cast_unless_labels(lw, factors[i].node, promoted.dtype);
        take_diagonals(lw, &factors[i]);
        find_extents(lw, &factors[i], extents);
    }
    for (int axis = 0; axis < output->rank; axis++)
        if (!extents[output->labels[axis]] || find_label(output, output->labels[axis]) != axis)
            REFUSE(lw, VALUE, "the output's subscript '%c' is repeated, or is in no operand",
                   output->labels[axis]);
    Factor product = factors[0];
    for (size_t i = 1; i + 1 < count; i++) {
        Labels kept = still_needed(lw, factors, i + 1, count, output);
        product = contract_pair(lw, &product, &factors[i], &kept, extents);
    }
    const Factor *last = count > 1 ? &factors[count - 1] : NULL;
    return make_array(lw, contract_pair(lw, &product, last, output, extents).node);
}

static void push_ellipsis(Lowering *lw, Labels *axes, int rank) {
    while (rank-- > 0)
        push_label(lw, axes, (unsigned char)rank);
}

const Value *matmul(Lowering *lw, const Value *left, const Value *right) {
    const Node *a = elements_of(lw, left);
    const Node *b = elements_of(lw, right);
    require_rank(lw, a, 1, "a matrix product");
    require_rank(lw, b, 1, "a matrix product");
    int inner_a = node_rank(a) - 1;
    int inner_b = node_rank(b) > 1 ? node_rank(b) - 2 : 0;
    const Node *inner = extents_try_agree(lw, node_extent(a, inner_a), node_extent(b, inner_b));
    if (!inner)
        REFUSE(lw, VALUE, "shapes %s and %s cannot be multiplied: %s does not agree with %s",
               shape_describe(lw, a->type.shape), shape_describe(lw, b->type.shape),
               extent_describe(lw, node_extent(a, inner_a)),
               extent_describe(lw, node_extent(b, inner_b)));
    Factor factors[] = {{.node = with_extent(lw, a, inner_a, inner)},
                        {.node = with_extent(lw, b, inner_b, inner)}};
    Labels output = {0};
    push_ellipsis(lw, &output, (node_rank(a) > node_rank(b) ? node_rank(a) : node_rank(b)) - 2);
    push_ellipsis(lw, &factors[0].axes, node_rank(a) - 2);
    push_ellipsis(lw, &factors[1].axes, node_rank(b) - 2);
    if (node_rank(a) > 1) {
        push_label(lw, &factors[0].axes, 'i');
        push_label(lw, &output, 'i');
    }
    push_label(lw, &factors[0].axes, 'k');
    push_label(lw, &factors[1].axes, 'k');
    if (node_rank(b) > 1) {
        push_label(lw, &factors[1].axes, 'j');
        push_label(lw, &output, 'j');
    }
    return contract(lw, factors, COUNT_OF(factors), &output);
}

/* Reads subscripts up to a comma, an arrow or the end. An ellipsis stands for this many axes. */
static Labels read_labels(Lowering *lw, const char **text, int ellipsis_rank) {
    Labels axes = {0};
    for (; **text && !strchr(",-", **text); ++*text) {
        char letter = (char)(**text | 0x20);
        if (strncmp(*text, "...", 3) == 0) {
            push_ellipsis(lw, &axes, ellipsis_rank);
            *text += 2;
        } else if (letter >= 'a' && letter <= 'z') {
            push_label(lw, &axes, (unsigned char)**text);
        } else if (**text != ' ') {
            REFUSE(lw, VALUE, "einsum's subscripts must be letters");
        }
    }
    return axes;
}

/* With no arrow, the letters that appear once, in order. */
static Labels implicit_output(Lowering *lw, const char *subscripts, int ellipsis_rank) {
    Labels output = {0};
    push_ellipsis(lw, &output, ellipsis_rank);
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (strchr(subscripts, letter) && strchr(subscripts, letter) == strrchr(subscripts, letter))
            push_label(lw, &output, (unsigned char)letter);
    return output;
}

const Value *einsum(Lowering *lw, const char *subscripts, const Value *const *operands,
                    size_t count) {
    enum { MAX_OPERANDS = 32 };
    Factor factors[MAX_OPERANDS];
    const char *text = subscripts;
    int ellipsis_rank = 0;
    if (count == 0 || count > MAX_OPERANDS)
        REFUSE(lw, VALUE, "einsum takes from 1 to %d operands", MAX_OPERANDS);
    for (size_t i = 0; i < count; i++) {
        const Node *x = elements_of(lw, operands[i]);
        const char *ahead = text;
        int named = read_labels(lw, &ahead, 0).rank;
        try_higher_rank(lw, x, named);
        factors[i] = (Factor){x, read_labels(lw, &text, node_rank(x) - named)};
        if (factors[i].axes.rank != node_rank(x) || (*text == ',') != (i + 1 < count))
            REFUSE(lw, VALUE, "the subscripts '%s' do not match operand %zu, of shape %s",
                   subscripts, i + 1, shape_describe(lw, x->type.shape));
        text += *text == ',';
        ellipsis_rank = node_rank(x) - named > ellipsis_rank ? node_rank(x) - named : ellipsis_rank;
    }
    bool has_arrow = strncmp(text, "->", 2) == 0;
    text += has_arrow ? 2 : 0;
    Labels output = has_arrow ? read_labels(lw, &text, ellipsis_rank)
                              : implicit_output(lw, subscripts, ellipsis_rank);
    if (*text || (ellipsis_rank > 0 && find_label(&output, 0) < 0))
        REFUSE(lw, VALUE, "the subscripts '%s' are not valid for these operands", subscripts);
    const Value *result = contract(lw, factors, count, &output);
    /* Where it sums over nothing, NumPy gives a view. */
    bool only_rearranges = count == 1 && output.rank == factors[0].axes.rank;
    return only_rearranges ? make_possible_view(lw, operands[0], elements_of(lw, result)) : result;
}
