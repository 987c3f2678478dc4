/* Finds which axis of each node runs over the rows, and whether each row stands alone. */
#include <string.h>

#include "passes/separate/separator.h"

bool is_row_size(const Separator *separator, const Node *node) {
    for (size_t i = 0; i < separator->row_inputs.count; i++)
        if (node_extent(separator->row_inputs.items[i], 0) == node)
            return true;
    return false;
}

static const Node *row_size_in(const Separator *separator, const Node *scalar) {
    Nodes cone = arithmetic_behind(separator->arena, scalar);
    for (size_t i = 0; i < cone.count; i++)
        if (is_row_size(separator, cone.items[i]))
            return cone.items[i];
    return NULL;
}

static const Node *keep_unless_arithmetic(Copy *copy, const Node *node) {
    (void)copy;
    return is_scalar_arithmetic(node) ? NULL : node;
}

/* A scalar's value when `size` is `rows`, or -1 if that does not settle it. */
static int64_t probe(Separator *separator, const Node *scalar, const Node *size, int64_t rows) {
    Copy copy = {separator->graph, {.arena = separator->arena}, .replace = keep_unless_arithmetic};
    node_map_put(&copy.done, size, build_i64(separator->graph, rows));
    const Node *value = copy_node(&copy, scalar);
    return value->op == OP_CONST ? value->number : -1;
}

/* The c for which a scalar is slope * size + c, or INT64_MIN. Slicing clamps its bounds, so the
 * sizes tried lie on both sides of any clamp but that of a short slice to no rows. */
static int64_t offset_from(Separator *separator, const Node *scalar, const Node *size,
                           int64_t slope) {
    const int64_t far = (INT64_C(1) << 52) + 1;
    int64_t value = probe(separator, scalar, size, far), offset = value - (slope * far);
    if (value < 0 || offset < -MAX_LAG || offset > MAX_LAG)
        return INT64_MIN;
    const int64_t near = (offset < 0 ? -offset : offset) + 1;
    const int64_t sizes[] = {near, near + 1, near + 2, (4 * MAX_LAG) + 3};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (probe(separator, scalar, size, sizes[i]) != (slope * sizes[i]) + offset)
            return INT64_MIN;
    return offset;
}

static Span *span_with(Separator *separator, const Node *size, int64_t lag) {
    for (size_t i = 0; i < separator->spans.count; i++)
        if (separator->spans.items[i]->size == size && separator->spans.items[i]->lag == lag)
            return separator->spans.items[i];
    Arena *arena = separator->arena;
    Graph *graph = separator->graph, *data = separator->data;
    Span *span = NEW(arena, Span);
    *span = (Span){.number = separator->spans.count, .size = size, .lag = lag};
    span->extent = BUILD(data, OP_SUB, build_size(data, size->text), build_i64(data, lag));
    span->cells = build_size(graph, arena_printf(arena, CELLS_FORMAT, span->number));
    span->kept = build_size(graph, arena_printf(arena, "part%zu_kept", span->number));
    span->count = span_input(separator, span, "count",
                             (Type){SUFFICE_I64, graph_shape(graph, 1, &span->cells)});
    span->repeats = build_input(graph, arena_printf(arena, REPEATS_FORMAT, span->number),
                                (Type){SUFFICE_I64, graph_shape(graph, 1, &span->kept)}, 0);
    PUSH(arena, &separator->spans, span);
    return span;
}

typedef struct {
    Span *span;
    bool is_irregular; /* it grows with the rows in some other way */
} Extent;

static Extent classify_extent(Separator *separator, const Node *node) {
    Extent *extent = node_map_get(&separator->extents, node);
    if (extent)
        return *extent;
    extent = NEW(separator->arena, Extent);
    const Node *size = row_size_in(separator, node);
    int64_t offset = size ? offset_from(separator, node, size, 1) : INT64_MIN;
    if (offset != INT64_MIN && offset <= 0)
        extent->span = span_with(separator, size, -offset);
    extent->is_irregular = size && !extent->span;
    node_map_put(&separator->extents, node, extent);
    return *extent;
}

Span *span_of(Separator *separator, const Node *extent) {
    return classify_extent(separator, extent).span;
}

static bool slices_rows(const Node *node, Role role) {
    return node->op == OP_SLICE && role.span && node->number == role.axis;
}

/* Where a slice along the rows starts, or INT64_MIN unless it takes every row from a fixed one. */
static int64_t slice_start(Separator *separator, const Node *slice, const Span *span) {
    if (!node_is_constant(slice->operands[2], 1))
        return INT64_MIN;
    return offset_from(separator, slice->operands[1], span->size, 0);
}

/* Whether row i of a node over rows comes from row i of an operand over rows, or a fixed lag. */
static bool keeps_rows(Separator *separator, const Node *node, Role role, size_t index, Role from) {
    if (slices_rows(node, role))
        return from.axis == role.axis && from.span->size == role.span->size &&
               slice_start(separator, node, role.span) != INT64_MIN;
    return from.span == role.span && carried_axis(node, index, from.axis) == role.axis;
}

static Role role_of_shape(Separator *separator, const Node *node) {
    Role role = {0};
    for (int axis = 0; node->type.shape && axis < node_rank(node); axis++) {
        Extent extent = classify_extent(separator, node_extent(node, axis));
        if (extent.is_irregular || (extent.span && role.span))
            role.tangle = node;
        if (extent.span) {
            role.span = extent.span;
            role.axis = axis;
        }
        role.varies |= !extent.span && node_extent(node, axis)->op != OP_CONST;
    }
    return role;
}

/* Rows come from inputs and from broadcasts. Anything else that makes them knows their positions.
 */
static bool may_make_rows(const Node *node, bool from_rows) {
    return from_rows || node->op == OP_BROADCAST;
}

/* A one-hot matrix, or a row of a table, is better seen as a function of its key than as so many
 * columns. */
static bool is_one_hot(Separator *separator, const Node *node) {
    if (node->op == OP_TAKE)
        return node_rank(node) > 1 && !role_of(separator, node->operands[0]).span &&
               node_rank(node->operands[1]) == 1;
    return node->op == OP_EQUAL && node_rank(node) > 1 && node->operands[0]->op == OP_BROADCAST &&
           node->operands[0]->type.dtype == SUFFICE_I64 && node->operands[1]->op == OP_BROADCAST;
}

static size_t operands_that_count(const Node *node, Role role) {
    if (op_family(node->op) == FAMILY_CONTROL || !node->type.shape)
        return 0;
    return node->op == OP_EITHER || slices_rows(node, role) ? 1 : node->operand_count;
}

static Role infer_role(Separator *separator, const Node *node) {
    Role role = role_of_shape(separator, node);
    if (node->op == OP_INPUT) {
        role.has_unknown = node_map_get(&separator->unknowns, node) != NULL;
        for (size_t i = 0; i < separator->row_inputs.count; i++)
            role.has_data |= separator->row_inputs.items[i] == node;
        role.varies |= !role.has_data;
        role.tangle = role.span && !role.has_data ? node : role.tangle;
        return role;
    }
    role.varies |= node->op == OP_SIZE || node->op == OP_PARAMETER || node->op == OP_GET;
    bool from_rows = false;
    for (size_t i = 0; i < operands_that_count(node, role); i++) {
        Role from = *(Role *)node_map_get(&separator->roles, node->operands[i]);
        role.has_unknown |= from.has_unknown;
        role.varies |= from.varies || (!role.span && (from.span || from.tangle));
        if (!role.span)
            continue;
        role.has_data |= from.has_data;
        from_rows |= from.span != NULL;
        if (from.tangle)
            role.tangle = from.tangle;
        else if (!role.tangle && from.span && !keeps_rows(separator, node, role, i, from))
            role.tangle = node;
    }
    role.varies |= role.has_data && is_one_hot(separator, node);
    if (role.span && !role.tangle && !may_make_rows(node, from_rows))
        role.tangle = node;
    return role;
}

static bool lacks_role(void *state, const Node *user, size_t operand) {
    const Separator *separator = state;
    return op_family(user->op) != FAMILY_CONTROL &&
           !node_map_get(&separator->roles, user->operands[operand]);
}

Role role_of(Separator *separator, const Node *node) {
    if (!node_map_get(&separator->roles, node)) {
        Nodes cone = cone_of(separator->arena, node, lacks_role, separator);
        for (size_t i = 0; i < cone.count; i++) {
            Role role = infer_role(separator, cone.items[i]);
            node_map_put(&separator->roles, cone.items[i],
                         arena_copy(separator->arena, &role, 1, sizeof role));
        }
    }
    return *(Role *)node_map_get(&separator->roles, node);
}

/* x - 0, x * 1 and x / 1, as a density's default location and scale leave them. */
static bool changes_nothing(const Node *node) {
    if (node->op == OP_SUB)
        return node->operands[1]->op == OP_CONST && node->operands[1]->number == 0;
    return (node->op == OP_MUL || node->op == OP_DIV) && node_is_constant(node->operands[1], 1);
}

static const Node *mirror_node(Copy *copy, const Node *node) {
    Separator *separator = copy->state;
    if (changes_nothing(node) && !changes_nothing(node->operands[0]))
        return copy_node(copy, node->operands[0]);
    Role role = role_of(separator, node);
    if (!slices_rows(node, role))
        return NULL;
    return build_slice(copy->to, copy_node(copy, node->operands[0]), role.axis,
                       build_i64(copy->to, slice_start(separator, node, role.span)),
                       build_i64(copy->to, 1), role.span->extent);
}

static const Node *mirror_extent(Copy *copy, const Node *extent) {
    const Span *span = span_of(copy->state, extent);
    return span ? span->extent : copy_node(copy, extent);
}

void mirror_start(Separator *separator) {
    separator->mirror = (Copy){separator->data,
                               {.arena = separator->arena},
                               mirror_node,
                               mirror_extent,
                               .state = separator};
}

typedef struct {
    Separator *separator;
    const Node *slice;
} Pushing;

static const Node *slice_data(Copy *copy, const Node *node) {
    const Pushing *pushing = copy->state;
    Role role = role_of(pushing->separator, node);
    const Node *const *bounds = pushing->slice->operands;
    if (role_is_data(role) && node->op != OP_BROADCAST && node->op != OP_EITHER)
        return build_slice(copy->to, node, role.axis, bounds[1], bounds[2], bounds[3]);
    return role.span ? NULL : node;
}

static const Node *slice_extent(Copy *copy, const Node *extent) {
    const Pushing *pushing = copy->state;
    return span_of(pushing->separator, extent) ? pushing->slice->operands[3] : extent;
}

const Node *push_slice_down(Separator *separator, const Node *node) {
    if (node->op != OP_SLICE)
        return node;
    Role role = role_of(separator, node);
    if (!slices_rows(node, role) || role.tangle || role_is_data(role))
        return node;
    Pushing pushing = {separator, node};
    Copy copy = {separator->graph, {.arena = separator->arena}, slice_data, slice_extent,
                 &pushing,         .keeps_forms = true};
    return copy_node(&copy, node->operands[0]);
}

typedef struct {
    Separator *separator;
    bool is_tail;
} Edge;

static const Node *edge_size(Copy *copy, const Node *size) {
    return build_size(copy->to, arena_printf(copy->done.arena, "%s_edge", size->text));
}

static const Node *edge_extent(Copy *copy, const Node *extent) {
    const Span *span = span_of(((Edge *)copy->state)->separator, extent);
    if (!span)
        return extent;
    Graph *graph = copy->to;
    const Node *rows =
        BUILD(graph, OP_SUB, edge_size(copy, span->size), build_i64(graph, span->lag));
    return span->lag ? BUILD(graph, OP_MAXIMUM, rows, build_i64(graph, 0)) : rows;
}

static const Node *edge_node(Copy *copy, const Node *node) {
    const Edge *edge = copy->state;
    Separator *separator = edge->separator;
    if (!role_of(separator, node).span)
        return node;
    if (node->op != OP_INPUT)
        return NULL;
    Map *inputs = &separator->edges[edge->is_tail];
    if (!node_map_get(inputs, node)) {
        const char *name =
            arena_printf(separator->arena, "%s%s", edge->is_tail ? TAIL_PREFIX : HEAD_PREFIX,
                         node->text + strlen(ALL_PREFIX));
        Type type = {node->type.dtype, copy_shape(copy, node->type.shape)};
        node_map_put(inputs, node, build_input(copy->to, name, type, 0));
    }
    return node_map_get(inputs, node);
}

const Node *take_from_edge(Separator *separator, const Node *node) {
    if (node->op != OP_TAKE || node->operands[1]->op != OP_CONST)
        return NULL;
    enum { FURTHEST = 32 };
    Role role = role_of(separator, node->operands[0]);
    int64_t index = node->operands[1]->number;
    if (!role.span || role.axis != 0 || role.tangle || index >= FURTHEST || index < -FURTHEST)
        return NULL;
    int64_t reach = (index < 0 ? -index : index + 1) + role.span->lag;
    separator->edge = reach > separator->edge ? reach : separator->edge;
    Edge edge = {separator, index < 0};
    Copy copy = {
        separator->graph, {.arena = separator->arena}, edge_node, edge_extent, .state = &edge};
    const Node **operands = (const Node **)arena_copy(
        separator->arena, (const void *)node->operands, node->operand_count, sizeof(const Node *));
    operands[0] = copy_node(&copy, operands[0]);
    return build_like(separator->graph, node, operands);
}
