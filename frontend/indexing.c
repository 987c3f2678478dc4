/* NumPy's indexing, for reading and for assigning. */
#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

/* In a layout, an axis of the result that is not one of the array's. */
enum { NEW_AXIS = -1, PICKS = -2, MAX_LAYOUT = 2 * MAX_RANK };

/* Each axis of the array is sliced, or picked from by an index, or else kept whole. */
struct Selection {
    int rank;
    Span spans[MAX_RANK];
    const Node *indices[MAX_RANK]; /* scalars, or of the shape `picks` */
    const Shape *picks;
    bool copies;       /* an index is an array, so the result is no view */
    bool has_ellipsis; /* then a single element is a view too */
    /* What gives the result's axes, in order: an axis of the array, NEW_AXIS or PICKS. */
    int layout[MAX_LAYOUT];
    int layout_count;
};

/* Slices */

/* A bound that is known to lie this far from the start or, if negative, from the end. */
static bool fixed_offset(const Node *bound, const Node *extent, int64_t *offset) {
    /* Past 2, n - k could be negative in a way that Python would count from the end again. */
    bool from_end =
        bound->op == OP_ADD && bound->operands[0] == extent &&
        (node_is_constant(bound->operands[1], -1) || node_is_constant(bound->operands[1], -2));
    *offset = from_end ? bound->operands[1]->number : bound->number;
    return from_end || (bound->op == OP_CONST && bound->number > INT32_MIN);
}

/* Python's rule: count a negative bound from the end, then keep it within [low, low + extent]. */
static const Node *clip_bound(Lowering *lw, const Node *bound, const Node *extent, int64_t low) {
    Graph *graph = lw->graph;
    const Node *floor = build_i64(graph, low);
    const Node *forward = BUILD(graph, OP_MINIMUM, bound, BUILD(graph, OP_ADD, extent, floor));
    if (bound->facts.low >= 0)
        return node_is_constant(bound, 0) && low == 0 ? bound : forward;
    const Node *backward = BUILD(graph, OP_MAXIMUM, BUILD(graph, OP_ADD, bound, extent), floor);
    /* The second maximum changes nothing, but lets the facts see the floor. */
    return BUILD(graph, OP_WHERE, BUILD(graph, OP_LESS, bound, build_i64(graph, 0)), backward,
                 BUILD(graph, OP_MAXIMUM, forward, floor));
}

static const Node *bound_of(Lowering *lw, const Value *bound) {
    return bound->kind == VALUE_NONE ? NULL : index_scalar(lw, bound, "a slice's bound");
}

Span slice_span(Lowering *lw, const Value *slice, const Node *extent) {
    Graph *graph = lw->graph;
    const Node *start = bound_of(lw, slice->items[0]);
    const Node *stop = bound_of(lw, slice->items[1]);
    const Node *step = bound_of(lw, slice->items[2]);
    int64_t stride = step ? require_constant(lw, step, "a slice's step")->number : 1;
    if (stride == 0 || stride == INT64_MIN)
        REFUSE(lw, VALUE, "a slice's step cannot be zero");
    step = build_i64(graph, stride);
    stop = stop == extent && stride > 0 ? NULL : stop;

    /* x[1:] and x[:-1] get one extent, and x[1:] a constant start. */
    int64_t skipped = 0;
    int64_t dropped = 0;
    if (stride == 1 && (!start || (fixed_offset(start, extent, &skipped) && skipped >= 0)) &&
        (!stop || (fixed_offset(stop, extent, &dropped) && dropped < 0)) && skipped < INT32_MAX) {
        const Node *left = BUILD(graph, OP_ADD, extent, build_i64(graph, dropped - skipped));
        return (Span){build_i64(graph, skipped), step,
                      skipped || dropped ? clamp_extent(lw, left) : extent};
    }
    int64_t low = stride > 0 ? 0 : -1;
    const Node *first = build_i64(graph, low);
    const Node *last = BUILD(graph, OP_ADD, extent, first);
    if (!start && !stop && stride == -1)
        return (Span){last, step, extent};
    start = start ? clip_bound(lw, start, extent, low) : (stride > 0 ? first : last);
    stop = stop ? clip_bound(lw, stop, extent, low) : (stride > 0 ? last : first);
    return (Span){start, step, count_steps(lw, start, stop, step)};
}

/* Reading the index */

static bool is_mask(const Node *node) { return node->type.dtype == SUFFICE_BOOL; }

static const Node *flatten(Graph *graph, const Node *x) {
    const Node *count = build_element_count(graph, x->type.shape);
    return build_reshape(graph, x, graph_shape(graph, 1, &count));
}

static const Node *fit_mask(Lowering *lw, const Node *mask, const Node *x, int first_axis) {
    for (int axis = 0; axis < node_rank(mask); axis++) {
        const Node *extent = node_extent(x, first_axis + axis);
        if (!extents_try_agree(lw, extent, node_extent(mask, axis)))
            REFUSE(lw, INDEX, "the mask's length, %s, does not agree with %s",
                   extent_describe(lw, node_extent(mask, axis)), extent_describe(lw, extent));
        mask = with_extent(lw, mask, axis, extent);
    }
    return mask;
}

static void add_mask(Lowering *lw, Selection *selection, const Node *mask, int first_axis) {
    Graph *graph = lw->graph;
    const Node *position = BUILD(graph, OP_NONZERO, flatten(graph, mask));
    for (int axis = node_rank(mask) - 1; axis > 0; axis--) {
        const Node *extent = node_extent(mask, axis);
        selection->indices[first_axis + axis] = BUILD(graph, OP_REMAINDER, position, extent);
        position = BUILD(graph, OP_FLOOR_DIVIDE, position, extent);
    }
    selection->indices[first_axis] = position;
}

/* An item's mask or integers, or NULL for a slice, None or an ellipsis. */
static const Node *item_node(Lowering *lw, const Value *item) {
    if (item->kind == VALUE_SLICE || item->kind == VALUE_NONE || item->kind == VALUE_ELLIPSIS)
        return NULL;
    const Node *node = is_numeric(item) || item->kind == VALUE_LIST ? elements_of(lw, item) : NULL;
    if (!node || !is_mask(node))
        return index_node(lw, item, "an index");
    try_higher_rank(lw, node, 1);
    if (node_is_scalar(node))
        REFUSE(lw, UNSUPPORTED, "a single bool cannot be an index");
    return node;
}

static int axes_taken(const Value *item, const Node *node) {
    if (node)
        return is_mask(node) ? node_rank(node) : 1;
    return item->kind == VALUE_SLICE;
}

static void lay_out(Lowering *lw, Selection *selection, int source) {
    if (selection->layout_count == MAX_LAYOUT)
        REFUSE(lw, LIMIT, "this index makes an array past the limit of rank %d", MAX_RANK);
    selection->layout[selection->layout_count++] = source;
}

/* The picked axes come where the indices stand if those are side by side, and otherwise first. */
static void place_picks(Lowering *lw, Selection *selection, int place) {
    lay_out(lw, selection, PICKS);
    for (int i = selection->layout_count - 1; i > place; i--)
        selection->layout[i] = selection->layout[i - 1];
    selection->layout[place] = PICKS;

    const Node *indices[MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < selection->rank; axis++)
        if (selection->indices[axis])
            indices[count++] = selection->indices[axis];
    selection->picks = broadcast_together(lw, indices, count);
    selection->copies |= selection->picks->rank > 0;
    for (int axis = selection->rank; axis-- > 0;)
        if (selection->indices[axis])
            selection->indices[axis] = indices[--count];
}

/* Returns the next axis. */
static int add_item(Lowering *lw, Selection *selection, const Node *x, int axis, const Value *item,
                    const Node *node) {
    if (node && is_mask(node)) {
        add_mask(lw, selection, fit_mask(lw, node, x, axis), axis);
    } else if (node) {
        share_with_counter(lw, node, node_extent(x, axis));
        selection->indices[axis] = node;
    } else if (item->kind == VALUE_SLICE) {
        Span span = slice_span(lw, item, node_extent(x, axis));
        if (span.extent != node_extent(x, axis) || !node_is_constant(span.step, 1))
            selection->spans[axis] = span;
        lay_out(lw, selection, axis);
    } else {
        lay_out(lw, selection, NEW_AXIS);
    }
    return axis + axes_taken(item, node);
}

static const Selection *select_from(Lowering *lw, const Node *x, const Value *index) {
    const Value *items = index->kind == VALUE_TUPLE ? index : make_tuple(lw, VALUES(index));
    const Node **nodes = NEW_ARRAY(lw->arena, const Node *, items->count);
    int taken = 0;
    int ellipses = 0;
    for (size_t i = 0; i < items->count; i++) {
        nodes[i] = item_node(lw, items->items[i]);
        taken += axes_taken(items->items[i], nodes[i]);
        ellipses += items->items[i]->kind == VALUE_ELLIPSIS;
    }
    if (ellipses > 1)
        REFUSE(lw, INDEX, "an index can have only one ellipsis");
    require_rank(lw, x, taken, "this index");

    Selection *selection = NEW(lw->arena, Selection);
    selection->rank = node_rank(x);
    selection->has_ellipsis = ellipses > 0;
    int axis = 0;
    int place = 0;
    bool picked = false;
    for (size_t i = 0; i < items->count; i++) {
        if (nodes[i] && !(i > 0 && nodes[i - 1]))
            place = picked ? 0 : selection->layout_count;
        picked |= nodes[i] != NULL;
        selection->copies |= items->items[i]->holders != NULL;
        if (items->items[i]->kind != VALUE_ELLIPSIS)
            axis = add_item(lw, selection, x, axis, items->items[i], nodes[i]);
        else
            for (int end = axis + selection->rank - taken; axis < end; axis++)
                lay_out(lw, selection, axis);
    }
    for (; axis < selection->rank; axis++)
        lay_out(lw, selection, axis);
    place_picks(lw, selection, place);
    return selection;
}

/* The result's shape, and where each of its axes comes from: an axis of the array, NEW_AXIS, or
 * PICKS - k for axis k of the picks. */
static const Shape *selected_shape(Lowering *lw, const Selection *selection, const Node *x,
                                   int *sources) {
    const Node *extents[MAX_LAYOUT + MAX_RANK];
    int rank = 0;
    for (int i = 0; i < selection->layout_count; i++) {
        int source = selection->layout[i];
        for (int k = 0; source == PICKS && k < selection->picks->rank; k++) {
            sources[rank] = PICKS - k;
            extents[rank++] = selection->picks->extents[k];
        }
        if (source == PICKS)
            continue;
        sources[rank] = source;
        if (source == NEW_AXIS)
            extents[rank++] = build_i64(lw->graph, 1);
        else
            extents[rank++] = selection->spans[source].extent ? selection->spans[source].extent
                                                              : node_extent(x, source);
    }
    return graph_shape(lw->graph, rank, extents);
}

/* Take and put have the picks' axes first, then the array's others. This is a source's place. */
static int place_in_taken(const Selection *selection, int source) {
    if (source <= PICKS)
        return PICKS - source;
    int place = selection->picks->rank;
    for (int axis = 0; axis < source; axis++)
        place += !selection->indices[axis];
    return place;
}

/* Reading */

/* An element of a constant vector or a stack is known without taking it. */
static const Node *known_item(Lowering *lw, const Node *x, const Node *index) {
    const Node *extent = node_extent(x, 0);
    if (index->op != OP_CONST || extent->op != OP_CONST)
        return NULL;
    int64_t position = index->number < 0 ? index->number + extent->number : index->number;
    if (position < 0 || position >= extent->number)
        return NULL;
    Dtype dtype = x->type.dtype;
    if (x->op == OP_ARRAY && node_rank(x) == 1)
        return build_scalar(
            lw->graph, dtype,
            scalar_load((const char *)x->data + (position * suffice_dtype_size(dtype)), dtype));
    if (x->op != OP_CONCATENATE || x->number != 0 || x->operand_count != (size_t)extent->number)
        return NULL;
    for (size_t i = 0; i < x->operand_count; i++)
        if (x->operand_count > SHORT_EXTENT || !node_is_constant(node_extent(x->operands[i], 0), 1))
            return NULL;
    const Shape *shape = x->type.shape;
    return build_reshape(lw->graph, x->operands[position],
                         graph_shape(lw->graph, shape->rank - 1, shape->extents + 1));
}

static const Node *take_picks(Lowering *lw, const Selection *selection, const Node *x) {
    const Node *operands[1 + MAX_RANK];
    int order[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < selection->rank; axis++) {
        if (selection->indices[axis]) {
            order[count++] = axis;
            operands[count] = selection->indices[axis];
        }
    }
    if (count == 0)
        return x;
    for (int axis = 0, next = count; axis < selection->rank; axis++)
        if (!selection->indices[axis])
            order[next++] = axis;
    operands[0] = build_transpose(lw->graph, x, order);
    const Node *known = count == 1 ? known_item(lw, operands[0], operands[1]) : NULL;
    return known ? known : build_op(lw->graph, OP_TAKE, operands, (size_t)count + 1);
}

const Node *selection_read(Lowering *lw, const Selection *selection, const Node *x) {
    int sources[MAX_LAYOUT + MAX_RANK];
    const Shape *shape = selected_shape(lw, selection, x, sources);
    for (int axis = 0; axis < selection->rank; axis++) {
        Span span = selection->spans[axis];
        if (span.extent)
            x = build_slice(lw->graph, x, axis, span.start, span.step, span.extent);
    }
    int places[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        if (sources[axis] != NEW_AXIS)
            places[place_in_taken(selection, sources[axis])] = axis;
    return spread_axes(lw, take_picks(lw, selection, x), places, shape);
}

/* The mask that is a whole index and covers every axis, or NULL. */
static const Node *full_mask(Lowering *lw, const Node *x, const Value *index) {
    const Node *mask = index->kind == VALUE_ARRAY ? elements_of(lw, index) : NULL;
    if (!mask || !is_mask(mask) || node_rank(mask) != node_rank(x))
        return NULL;
    return fit_mask(lw, mask, x, 0);
}

const Value *array_get(Lowering *lw, const Value *array, const Value *index) {
    Graph *graph = lw->graph;
    const Node *x = elements_of(lw, array);
    const Node *mask = full_mask(lw, x, index);
    if (mask)
        return make_array(lw, BUILD(graph, OP_TAKE, flatten(graph, x),
                                    BUILD(graph, OP_NONZERO, flatten(graph, mask))));
    const Selection *selection = select_from(lw, x, index);
    if (selection->copies)
        return make_array(lw, selection_read(lw, selection, x));
    const Value *view =
        make_view(lw, (View){.kind = VIEW_SELECTION, .parent = array, .selection = selection});
    return selection->has_ellipsis ? as_shared(lw, view, array->storage) : view;
}

const Value *array_view(Lowering *lw, const Value *array, const Value *index) {
    const Selection *selection = select_from(lw, elements_of(lw, array), index);
    return make_view(lw, (View){.kind = VIEW_SELECTION, .parent = array, .selection = selection});
}

/* Assigning */

/* The value, broadcast to the selection, with its axes as put wants them. */
static const Node *arrange_value(Lowering *lw, const Selection *selection, const Node *x,
                                 const Node *value) {
    Graph *graph = lw->graph;
    int sources[MAX_LAYOUT + MAX_RANK];
    const Shape *shape = selected_shape(lw, selection, x, sources);
    while (node_rank(value) > shape->rank &&
           extent_stretches(lw, node_extent(value, 0), build_i64(graph, 2)))
        value = build_reshape(
            graph, value, graph_shape(graph, node_rank(value) - 1, value->type.shape->extents + 1));
    Shape kept = {0};
    int order[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++) {
        if (sources[axis] != NEW_AXIS) {
            order[place_in_taken(selection, sources[axis])] = kept.rank;
            kept.extents[kept.rank++] = shape->extents[axis];
        }
    }
    value = build_reshape(graph, broadcast_to(lw, value, shape),
                          graph_shape(graph, kept.rank, kept.extents));
    return build_transpose(graph, value, order);
}

const Node *selection_write(Lowering *lw, const Selection *selection, const Node *x,
                            const Node *value) {
    Graph *graph = lw->graph;
    const Node *arranged = arrange_value(lw, selection, x, value);
    int touched = selection->rank;
    while (touched > 0 && !selection->indices[touched - 1] && !selection->spans[touched - 1].extent)
        touched--;
    if (touched == 0)
        return arranged;

    /* Every axis up to the last that is touched gets an index, of the picks' and slices' shape. */
    const Shape *shape = graph_shape(graph, node_rank(arranged) - (selection->rank - touched),
                                     arranged->type.shape->extents);
    const Node *operands[2 + MAX_RANK] = {x, node_is_scalar(value) ? value : arranged};
    for (int axis = 0; axis < touched; axis++) {
        const Node *index = selection->indices[axis];
        unsigned axes = all_axes(selection->picks->rank);
        if (!index) {
            Span span = selection->spans[axis];
            int place = place_in_taken(selection, axis);
            index = build_arange(graph, shape->extents[place]);
            if (span.extent)
                index = BUILD(graph, OP_ADD, BUILD(graph, OP_MUL, index, span.step), span.start);
            axes = 1U << place;
        }
        operands[2 + axis] =
            node_is_scalar(index) ? index : build_broadcast(graph, index, shape, axes);
    }
    return build_op(graph, OP_PUT, operands, 2 + (size_t)touched);
}

/* a[i][j] = v is a[i, j] = v, which leaves the rest of the row alone. */
static void join_indices(Lowering *lw, const Value **array, const Value **index) {
    const View *view = (*array)->view;
    if (!view || view->kind != VIEW_SELECTION || view->selection->copies ||
        (*index)->kind != VALUE_NODE)
        return;
    const Selection *outer = view->selection;
    const Value *items[MAX_RANK];
    int count = 0;
    for (; outer->indices[count] && count + 1 < outer->rank; count++)
        items[count] = make_node(lw, outer->indices[count], false);
    for (int axis = count; axis < outer->rank; axis++)
        if (outer->indices[axis] || outer->spans[axis].extent)
            return;
    if (count == 0 || outer->layout_count != outer->rank - count + 1)
        return;
    items[count] = *index;
    *index = make_tuple(lw, items, (size_t)count + 1);
    *array = view->parent;
}

void array_set(Lowering *lw, const Value *array, const Value *index, const Value *value) {
    join_indices(lw, &array, &index);
    const Node *x = elements_of(lw, array);
    if (array->kind != VALUE_ARRAY) {
        try_higher_rank(lw, x, 1);
        REFUSE(lw, TYPE, "a scalar cannot be assigned into");
    }
    const Node *elements = cast_value(lw, as_numeric(lw, value), x->type.dtype);
    const Node *mask = node_is_scalar(elements) ? full_mask(lw, x, index) : NULL;
    array_write(lw, array,
                mask ? BUILD(lw->graph, OP_WHERE, mask, elements, x)
                     : selection_write(lw, select_from(lw, x, index), x, elements));
}
