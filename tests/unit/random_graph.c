#include "random_graph.h"

#include <xxhash.h>

#include "ir/formula.h"
#include "support/text.h"

enum { HIGHEST_RANK = 3, DEEPEST = 2 };

typedef struct {
    Arena *arena;
    Graph *graph;
    uint64_t state;
    const Node *rows, *columns; /* sizes; there is at least one column */
    Nodes values;               /* those that the current region sees */
} Maker;

static int below(Maker *maker, size_t bound) {
    maker->state++;
    return (int)(XXH3_64bits(&maker->state, sizeof maker->state) % bound);
}

/* Favours recent values, so that chains form. */
static const Node *any_value(Maker *maker) {
    size_t count = maker->values.count;
    size_t reach = below(maker, 3) == 0 || count < 4 ? count : 4;
    return maker->values.items[count - 1 - (size_t)below(maker, reach)];
}

static const Node *short_extent(Maker *maker) {
    static const int64_t LENGTHS[] = {1, 2, 3, 3, 17};
    return below(maker, 2) ? maker->columns
                           : build_i64(maker->graph, LENGTHS[below(maker, COUNT_OF(LENGTHS))]);
}

static bool is_never_empty(const Maker *maker, const Node *extent) {
    return extent == maker->columns || (extent->op == OP_CONST && extent->number > 0);
}

/* Sums away the axes that the shape lacks, and broadcasts along those that it adds. */
static const Node *fit(Maker *maker, const Node *x, const Shape *shape) {
    unsigned kept = 0, places = 0;
    for (int axis = 0, place = 0; axis < node_rank(x); axis++) {
        for (int next = place; next < shape->rank && !has_axis(kept, axis); next++) {
            if (shape->extents[next] == node_extent(x, axis)) {
                kept |= 1U << axis;
                places |= 1U << next;
                place = next + 1;
            }
        }
    }
    Op reduction = below(maker, 4) ? OP_SUM : OP_MAX;
    x = build_reduce(maker->graph, reduction, x, all_axes(node_rank(x)) & ~kept);
    return build_broadcast(maker->graph, x, shape, places);
}

static const Node *value_like(Maker *maker, const Shape *shape) {
    return fit(maker, any_value(maker), shape);
}

static const Node *condition(Maker *maker, const Shape *shape) {
    return FORMULA(maker->graph, "x: remainder(x, 3) != 0", value_like(maker, shape));
}

static const Node *arithmetic(Maker *maker, const Node *x) {
    static const char *const FORMULAS[] = {
        "a, b: a + b",         "a, b: a - b * 3",     "a, b: a * b + 1",
        "a, b: maximum(a, b)", "a, b: pow(a, 2) + b", "a, b: where(a < b, a + 7, b ^ a)"};
    return FORMULA(maker->graph, FORMULAS[below(maker, COUNT_OF(FORMULAS))], x,
                   value_like(maker, x->type.shape));
}

static const Node *widened(Maker *maker, const Node *x) {
    if (node_rank(x) >= HIGHEST_RANK)
        return x;
    int place = below(maker, (size_t)node_rank(x) + 1);
    const Node *extents[MAX_RANK];
    for (int axis = 0; axis <= node_rank(x); axis++)
        extents[axis] = axis == place ? short_extent(maker) : node_extent(x, axis - (axis > place));
    const Shape *shape = graph_shape(maker->graph, node_rank(x) + 1, extents);
    return arithmetic(
        maker, build_broadcast(maker->graph, x, shape, all_axes(shape->rank) & ~(1U << place)));
}

static const Node *transposed(Maker *maker, const Node *x) {
    int permutation[MAX_RANK] = {0};
    for (int axis = 0; axis < node_rank(x); axis++) {
        int other = below(maker, (size_t)axis + 1);
        permutation[axis] = permutation[other];
        permutation[other] = axis;
    }
    return build_transpose(maker->graph, x, permutation);
}

static const Node *sliced(Maker *maker, const Node *x) {
    static const char *const SLICES[] = {"n: n - n + 1, n - n + 1, maximum(n - 1, 0)",
                                         "n: n - 1, n - n - 1, n",
                                         "n: n - n, n - n + 2, floor_divide(n + 1, 2)"};
    int axis = below(maker, (size_t)node_rank(x));
    const Node *parts[3];
    build_formulas(maker->graph, SLICES[below(maker, COUNT_OF(SLICES))],
                   NODES(node_extent(x, axis)), parts);
    return build_slice(maker->graph, x, axis, parts[0], parts[1], parts[2]);
}

/* To the same extents in reverse, half the time by way of one dimension. */
static const Node *reshaped(Maker *maker, const Node *x) {
    Graph *graph = maker->graph;
    const Node *count = build_element_count(graph, x->type.shape), *extents[MAX_RANK];
    for (int axis = 0; axis < node_rank(x); axis++)
        extents[axis] = node_extent(x, node_rank(x) - 1 - axis);
    const Shape *reversed = graph_shape(graph, node_rank(x), extents);
    if (below(maker, 2))
        x = arithmetic(maker, build_reshape(graph, x, graph_shape(graph, 1, &count)));
    return build_reshape(graph, x, reversed);
}

static const Node *index_below(Maker *maker, const Node *extent, const Shape *shape) {
    return FORMULA(maker->graph, "x, n: remainder(x, n + n) - n", value_like(maker, shape), extent);
}

static const Node *indexed(Maker *maker, const Node *x) {
    Graph *graph = maker->graph;
    const Node *extent = node_extent(x, 0), *model = any_value(maker), *index;
    if (below(maker, 3) == 0)
        index = FORMULA(graph, "i: i + 1",
                        build_arange(graph, FORMULA(graph, "n: maximum(n - 1, 0)", extent)));
    else if (is_never_empty(maker, extent) && below(maker, 3))
        index =
            index_below(maker, extent, node_rank(model) == 1 ? model->type.shape : &SCALAR_SHAPE);
    else
        index = BUILD(graph, OP_NONZERO, condition(maker, graph_shape(graph, 1, &extent)));
    const Node *taken = BUILD(graph, OP_TAKE, x, index);
    switch (below(maker, 4)) {
    case 0:
        return BUILD(graph, OP_PUT, x, arithmetic(maker, taken), index);
    case 1:
        return build_scatter(graph, below(maker, 3) ? OP_SUM : OP_MIN, x->type,
                             NODES(arithmetic(maker, taken), index));
    default:
        return taken;
    }
}

/* Small whole numbers, which floats sum exactly. */
static const Node *through_floats(Maker *maker, const Node *x) {
    Graph *graph = maker->graph;
    if (node_rank(x) != 2) {
        const Node *real = FORMULA(graph, "x: f64(remainder(x, 9))", x);
        unsigned axes = (unsigned)below(maker, all_axes(node_rank(x))) + 1;
        return build_astype(graph, build_with(graph, OP_SUM_WIDE, axes, NODES(real, real)),
                            SUFFICE_I64);
    }
    const Shape *space = graph_shape(
        graph, 3, (const Node *[]){node_extent(x, 0), node_extent(x, 1), short_extent(maker)});
    const Node *other = value_like(maker, graph_shape(graph, 2, space->extents + 1));
    const Node *a = build_broadcast(graph, FORMULA(graph, "x: f64(remainder(x, 9))", x), space, 3);
    const Node *b =
        build_broadcast(graph, FORMULA(graph, "x: f64(remainder(x, 9))", other), space, 6);
    return build_astype(graph, build_reduce(graph, OP_SUM, BUILD(graph, OP_MUL, a, b), 2),
                        SUFFICE_I64);
}

static void add_values(Maker *maker, int count);

/* The next value of something that a branch or a loop carries. `counter` may be NULL. */
static const Node *changed(Maker *maker, const Node *x, const Node *counter, const Node *count) {
    Graph *graph = maker->graph;
    int choice = below(maker, 6);
    if (choice >= 3 && !node_is_scalar(x)) {
        const Node *extent = node_extent(x, 0),
                   *index = counter && extent == count ? counter : NULL;
        if (!index && is_never_empty(maker, extent))
            index = index_below(maker, extent, &SCALAR_SHAPE);
        if (index) {
            const Node *old = BUILD(graph, OP_TAKE, x, index),
                       *fresh = value_like(maker, old->type.shape);
            if (choice == 5 && is_never_empty(maker, extent)) { /* from one element to another */
                fresh = old;
                index = index_below(maker, extent, &SCALAR_SHAPE);
                old = BUILD(graph, OP_TAKE, x, index);
            }
            return BUILD(graph, OP_PUT, x, choice == 3 ? fresh : BUILD(graph, OP_ADD, old, fresh),
                         index);
        }
    }
    if (choice == 0)
        return below(maker, 2) ? x : value_like(maker, x->type.shape);
    return BUILD(graph, choice == 1 ? OP_MINIMUM : OP_SUB, x, value_like(maker, x->type.shape));
}

static void branch(Maker *maker, const Node **carried, size_t count, const Node *counter,
                   const Node *trips) {
    Graph *graph = maker->graph;
    const Node *choice = condition(maker, &SCALAR_SHAPE), *results[2];
    Region *regions[2];
    for (size_t side = 0; side < 2; side++) {
        size_t visible = maker->values.count;
        graph_open_region(graph);
        add_values(maker, below(maker, 3));
        for (size_t i = 0; i < count; i++)
            results[i] = below(maker, 3) ? changed(maker, carried[i], counter, trips) : carried[i];
        regions[side] = graph_close_region(graph, results, count);
        maker->values.count = visible;
    }
    const Node *owner = build_if(graph, choice, regions[0], regions[1]);
    for (size_t i = 0; i < count; i++)
        carried[i] = build_get(graph, owner, i);
}

static void loop(Maker *maker, const Node **carried, size_t count) {
    Graph *graph = maker->graph;
    const Node *array = any_value(maker), *results[2];
    const Node *trips = node_is_scalar(array) || !is_never_empty(maker, node_extent(array, 0))
                            ? maker->columns
                            : node_extent(array, 0);
    size_t visible = maker->values.count;
    graph_open_region(graph);
    const Node *counter = build_parameter(graph, scalar_type(SUFFICE_I64));
    bool feeds_back = below(maker, 3) == 0;
    for (size_t i = 0; i < count; i++) {
        results[i] = build_parameter(graph, carried[i]->type);
        if (feeds_back)
            PUSH(maker->arena, &maker->values, results[i]);
    }
    PUSH(maker->arena, &maker->values, counter);
    if (!node_is_scalar(array) && node_extent(array, 0) == trips)
        PUSH(maker->arena, &maker->values, BUILD(graph, OP_TAKE, array, counter));
    add_values(maker, below(maker, 4));
    if (below(maker, 3) == 0)
        branch(maker, results, count, counter, trips);
    else
        for (size_t i = 0; i < count; i++)
            results[i] = changed(maker, results[i], counter, trips);
    const Node *owner =
        build_loop(graph, OP_FOR, trips, graph_close_region(graph, results, count), carried, count);
    maker->values.count = visible;
    for (size_t i = 0; i < count; i++)
        carried[i] = build_get(graph, owner, i);
}

static const Node *controlled(Maker *maker, const Node *x) {
    if (maker->graph->current->depth >= DEEPEST)
        return x;
    const Node *carried[] = {x, any_value(maker)};
    size_t count = 1 + (size_t)below(maker, 2);
    if (below(maker, 3))
        loop(maker, carried, count);
    else
        branch(maker, carried, count, NULL, NULL);
    PUSH(maker->arena, &maker->values, carried[1]);
    return carried[0];
}

static const Node *reduced(Maker *maker, const Node *x) {
    static const Op REDUCTIONS[] = {OP_SUM, OP_SUM, OP_MIN, OP_PROD};
    return build_reduce(maker->graph, REDUCTIONS[below(maker, COUNT_OF(REDUCTIONS))], x,
                        (unsigned)below(maker, all_axes(node_rank(x))) + 1);
}

static const Node *joined(Maker *maker, const Node *x) {
    int axis = below(maker, (size_t)node_rank(x));
    return build_with(maker->graph, OP_CONCATENATE, axis, NODES(x, arithmetic(maker, x)));
}

static void add_values(Maker *maker, int count) {
    /* The first few take scalars too. */
    static const Node *(*const STEPS[])(Maker *, const Node *) = {
        arithmetic, arithmetic, arithmetic, widened, controlled, controlled, transposed,    reduced,
        reduced,    sliced,     reshaped,   joined,  indexed,    indexed,    through_floats};
    enum { SCALAR_STEPS = 6 };
    for (int i = 0; i < count; i++) {
        const Node *x = any_value(maker);
        const Node *value =
            STEPS[below(maker, node_is_scalar(x) ? SCALAR_STEPS : COUNT_OF(STEPS))](maker, x);
        if (node_rank(value) <= HIGHEST_RANK)
            PUSH(maker->arena, &maker->values, value);
    }
}

static Tensor add_input(Maker *maker, int rank, const int64_t *sizes) {
    const Node *extents[] = {below(maker, 4) ? maker->rows : maker->columns, short_extent(maker)};
    if (maker->graph->inputs.count == 0) { /* gives both sizes their values */
        extents[0] = maker->rows;
        extents[1] = maker->columns;
    }
    int64_t shape[2], doubled[2];
    for (int axis = 0; axis < 2; axis++) {
        shape[axis] = extents[axis]->op == OP_CONST ? extents[axis]->number
                                                    : sizes[extents[axis] == maker->columns];
        doubled[axis] = 2 * shape[axis];
    }
    Tensor memory = tensor_allocate(maker->arena, SUFFICE_I64, rank, doubled);
    for (int64_t i = 0; i < suffice_tensor_count(&memory); i++)
        ((int64_t *)memory.data)[i] = below(maker, 19) - 9;

    Tensor tensor = suffice_tensor_view(memory.data, SUFFICE_I64, rank, shape);
    unsigned flags = rank ? (unsigned)below(maker, 4) % 3 : 0;
    if (flags == INPUT_COLUMN_MAJOR) {
        tensor.strides[0] = sizeof(int64_t);
        tensor.strides[1] = shape[0] * (int64_t)sizeof(int64_t);
    }
    for (int axis = 0; flags == INPUT_STRIDED && axis < rank; axis++)
        tensor.strides[axis] = 2 * memory.strides[axis];
    const char *name = arena_printf(maker->arena, "x%zu", maker->graph->inputs.count);
    Type type = {SUFFICE_I64, graph_shape(maker->graph, rank, extents)};
    PUSH(maker->arena, &maker->values, build_input(maker->graph, name, type, flags));
    return tensor;
}

RandomProgram random_program(Arena *arena, uint64_t seed) {
    static const int64_t ROWS[] = {0, 1, 2, 9, 21, 37, 130}, COLUMNS[] = {1, 2, 5, 11};
    enum { INPUTS = 4 };
    Graph *graph = graph_create(arena);
    Maker maker = {arena, graph, seed << 32, build_size(graph, "n"), build_size(graph, "m"), {0}};
    int64_t sizes[] = {ROWS[below(&maker, COUNT_OF(ROWS))], 0};
    sizes[1] = COLUMNS[below(&maker, COUNT_OF(COLUMNS))];
    Tensor *inputs = NEW_ARRAY(arena, Tensor, INPUTS);
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = add_input(&maker, i == 0 ? 2 : below(&maker, 3), sizes);
    add_values(&maker, 2 + below(&maker, 8));
    graph_add_output(graph, OUTPUT_RESULT, NULL, maker.values.items[maker.values.count - 1]);
    for (int i = below(&maker, 3); i > 0; i--)
        graph_add_output(graph, OUTPUT_RESULT, NULL, any_value(&maker));
    graph->returns_tuple = true;
    graph_finish(graph);
    return (RandomProgram){graph, inputs};
}
