/* Arrays and their views. A view shares its parent's storage: reading it after the storage has
 * changed derives it again, and writing it writes the parent. */
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"

const Value *make_array(Lowering *lw, const Node *elements) {
    const Value *contents = make_node(lw, elements, false);
    return node_is_scalar(elements) ? contents : make_container(lw, VALUE_ARRAY, contents);
}

static const Node *derive(Lowering *lw, const View *view) {
    const Node *parent = elements_of(lw, view->parent);
    switch (view->kind) {
    case VIEW_SELECTION:
        return selection_read(lw, view->selection, parent);
    case VIEW_TRANSPOSE:
        return build_transpose(lw->graph, parent, view->permutation);
    case VIEW_RESHAPE:
    case VIEW_POSSIBLE:
        return build_reshape(lw->graph, parent, view->shape);
    case VIEW_BROADCAST:
        break;
    }
    return broadcast_to(lw, parent, view->shape);
}

static const Value *view_with(Lowering *lw, View view, const Node *elements) {
    if (view.parent->kind != VALUE_ARRAY)
        return make_array(lw, elements);
    if (node_is_scalar(elements)) {
        const Value *scalar = make_array(lw, elements);
        return view.kind == VIEW_SELECTION ? scalar : as_shared(lw, scalar, view.parent->storage);
    }
    Value *array = value_create(lw, VALUE_ARRAY);
    array->storage = view.parent->storage;
    array->view = arena_copy(lw->arena, &view, 1, sizeof view);
    array->seen = array->storage->cell.value;
    array->node = elements;
    return array;
}

const Value *make_view(Lowering *lw, View view) { return view_with(lw, view, derive(lw, &view)); }

const Value *make_possible_view(Lowering *lw, const Value *parent, const Node *elements) {
    return view_with(lw, (View){.kind = VIEW_POSSIBLE, .parent = parent}, elements);
}

static void require_sure_view(Lowering *lw, const Value *array) {
    const char *name = array->storage->cell.name;
    if (array->view->kind == VIEW_POSSIBLE)
        REFUSE(
            lw, UNSUPPORTED,
            "'%s' is assigned into, and whether its rearranged form shares that change depends on "
            "its layout in memory: rearrange a copy, or do so afterwards",
            name ? name : "an array");
}

static const Node *array_read(Lowering *lw, const Value *array) {
    const Value *contents = storage_read(lw, array->storage);
    if (!array->view)
        return contents->node;
    if (contents == array->seen)
        return array->node;
    require_sure_view(lw, array);
    nest(lw);
    const Node *elements = derive(lw, array->view);
    unnest(lw);
    return elements;
}

void array_write(Lowering *lw, const Value *array, const Node *elements) {
    for (; array->view; array = array->view->parent) {
        const View *view = array->view;
        const Node *parent = elements_of(lw, view->parent);
        require_sure_view(lw, array);
        if (view->kind == VIEW_BROADCAST)
            REFUSE(lw, VALUE, "a broadcast array is read-only");
        if (view->kind == VIEW_SELECTION) {
            elements = selection_write(lw, view->selection, parent, elements);
        } else if (view->kind == VIEW_RESHAPE) {
            elements = build_reshape(lw->graph, elements, parent->type.shape);
        } else {
            int inverse[MAX_RANK];
            for (int axis = 0; axis < node_rank(parent); axis++)
                inverse[view->permutation[axis]] = axis;
            elements = build_transpose(lw->graph, elements, inverse);
        }
    }
    storage_write(lw, array->storage, make_node(lw, elements, false));
}

void array_store(Lowering *lw, const Value *array, const Node *result) {
    Type type = elements_of(lw, array)->type;
    if (!casts_in_place(result->type.dtype, type.dtype))
        REFUSE(lw, TYPE, "the result is %s, which an array of %s cannot take in place",
               suffice_dtype_name(result->type.dtype), suffice_dtype_name(type.dtype));
    array_write(lw, array,
                broadcast_to(lw, build_astype(lw->graph, result, type.dtype), type.shape));
}

/* One constant array, if all the parts are constants. */
static const Node *stack_constants(Lowering *lw, const Node *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parts[i]->op != OP_CONST && parts[i]->op != OP_ARRAY)
            return NULL;
    int rank = node_rank(parts[0]);
    if (rank == MAX_RANK)
        return NULL;
    int64_t shape[MAX_RANK] = {(int64_t)count};
    for (int axis = 0; axis < rank; axis++)
        shape[axis + 1] = node_extent(parts[0], axis)->number;
    Dtype dtype = parts[0]->type.dtype;
    spend(lw, tensor_bytes(dtype, rank + 1, shape) / 64);
    Tensor tensor = tensor_allocate(lw->arena, dtype, rank + 1, shape);
    size_t stride = tensor_bytes(dtype, rank, shape + 1);
    for (size_t i = 0; i < count; i++) {
        char *place = (char *)tensor.data + (i * stride);
        if (rank == 0)
            scalar_store(place, dtype, parts[i]->scalar);
        else if (stride)
            memcpy(place, parts[i]->data, stride);
    }
    return build_array(lw->graph, &tensor);
}

static const Node *stack_items(Lowering *lw, const Value *tuple) {
    Graph *graph = lw->graph;
    if (tuple->count == 0)
        return zeros_of(lw, (Type){SUFFICE_F64, shape_from(lw, make_integer(lw, 0), NULL)});
    nest(lw);
    const Node **parts = NEW_ARRAY(lw->arena, const Node *, tuple->count);
    for (size_t i = 0; i < tuple->count; i++)
        parts[i] = elements_of(lw, tuple->items[i]);
    unnest(lw);
    match_parts(lw, parts, tuple->count, -1);
    const Node *constant = stack_constants(lw, parts, tuple->count);
    return constant ? constant : build_stack(graph, parts, tuple->count);
}

const Node *elements_of(Lowering *lw, const Value *value) {
    Graph *graph = lw->graph;
    if (value->kind == VALUE_NODE)
        return value->node;
    if (value->kind == VALUE_ARRAY)
        return array_read(lw, value);
    if (value->kind == VALUE_LIST)
        value = storage_read(lw, value->storage);
    if (value->kind == VALUE_TUPLE)
        return stack_items(lw, value);
    if (value->kind == VALUE_ROWS)
        return rows_elements(lw, value);
    if (value->kind == VALUE_RANGE) {
        const Node *steps = build_arange(graph, value->items[1]->node);
        return BUILD(graph, OP_ADD, BUILD(graph, OP_MUL, steps, value->items[2]->node),
                     value->items[0]->node);
    }
    if (value->kind == VALUE_FOREIGN)
        refuse_foreign(lw, value);
    REFUSE(lw, TYPE, "expected a number or an array, not a value of type %s",
           value_type_name(usable(lw, value)));
}

const Value *as_numeric(Lowering *lw, const Value *value) {
    return is_numeric(value) ? value : make_array(lw, elements_of(lw, value));
}
