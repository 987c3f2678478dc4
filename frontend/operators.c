/* Python's operators, on every kind of value. */
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

static const Op NUMERIC_OPS[] = {
    [OPERATOR_ADD] = OP_ADD,
    [OPERATOR_SUBTRACT] = OP_SUB,
    [OPERATOR_MULTIPLY] = OP_MUL,
    [OPERATOR_DIVIDE] = OP_DIV,
    [OPERATOR_FLOOR_DIVIDE] = OP_FLOOR_DIVIDE,
    [OPERATOR_REMAINDER] = OP_REMAINDER,
    [OPERATOR_POWER] = OP_POW,
    [OPERATOR_AND] = OP_AND,
    [OPERATOR_OR] = OP_OR,
    [OPERATOR_XOR] = OP_XOR,
    [OPERATOR_LEFT_SHIFT] = OP_LEFT_SHIFT,
    [OPERATOR_RIGHT_SHIFT] = OP_RIGHT_SHIFT,
    [OPERATOR_EQUAL] = OP_EQUAL,
    [OPERATOR_NOT_EQUAL] = OP_NOT_EQUAL,
    [OPERATOR_LESS] = OP_LESS,
    [OPERATOR_LESS_EQUAL] = OP_LESS_EQUAL,
    [OPERATOR_GREATER] = OP_GREATER,
    [OPERATOR_GREATER_EQUAL] = OP_GREATER_EQUAL,
    [OPERATOR_NEGATE] = OP_NEG,
    [OPERATOR_INVERT] = OP_INVERT,
};

static bool is_sequence(const Value *value) {
    return value->kind == VALUE_TUPLE || value->kind == VALUE_LIST;
}

static bool is_numpy(const Value *value) { return is_numeric(value) && !value->weak; }

/* Numbers combine with each other, and NumPy's also with sequences. */
static bool is_arithmetic(const Value *a, const Value *b) {
    if (is_numeric(a) && is_numeric(b))
        return true;
    const Value *other = is_numpy(a) ? b : a;
    return (is_numpy(a) || is_numpy(b)) && (is_sequence(other) || other->kind == VALUE_RANGE);
}

const Node *truth_of(Lowering *lw, const Value *value) {
    Graph *graph = lw->graph;
    ValueKind kind = usable(lw, value)->kind;
    if (value->was_list)
        return build_astype(graph, node_extent(elements_of(lw, value), 0), SUFFICE_BOOL);
    if (is_numeric(value)) {
        const Node *node = elements_of(lw, value);
        if (!node_is_scalar(node) &&
            !extents_try_agree(lw, build_i64(graph, 1),
                               build_element_count(graph, node->type.shape)))
            REFUSE(lw, VALUE,
                   "an array of shape %s is neither true nor false: use np.any or np.all",
                   shape_describe(lw, node->type.shape));
        return build_astype(graph, build_reshape(graph, node, &SCALAR_SHAPE), SUFFICE_BOOL);
    }
    if (kind == VALUE_FOREIGN)
        refuse_foreign(lw, value);
    if (is_sequence(value) || kind == VALUE_DICT || kind == VALUE_RANGE)
        return build_astype(graph, sequence_length(lw, as_sequence(lw, value)), SUFFICE_BOOL);
    return build_bool(graph, kind == VALUE_STRING ? value->text[0] != '\0' : kind != VALUE_NONE);
}

bool values_identical(const Value *a, const Value *b) {
    if (a == b || a->kind != b->kind)
        return a == b;
    if (a->kind == VALUE_NODE || a->kind == VALUE_FLOW)
        return a->node == b->node && a->weak == b->weak && a->flows == b->flows;
    if (a->kind == VALUE_STRING)
        return a->count == 0 && b->count == 0 && strcmp(a->text, b->text) == 0;
    return a->kind == VALUE_DTYPE && a->dtype == b->dtype;
}

static const Node *sequences_equal(Lowering *lw, const Value *a, const Value *b) {
    const Node *equal = build_bool(lw->graph, a->count == b->count);
    nest(lw);
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        equal = BUILD(lw->graph, OP_AND, equal, values_equal(lw, a->items[i], b->items[i]));
    unnest(lw);
    return equal;
}

static bool names_dtype(const Value *value) {
    return value->kind == VALUE_STRING || value->kind == VALUE_CLASS;
}

const Node *values_equal(Lowering *lw, const Value *a, const Value *b) {
    Graph *graph = lw->graph;
    if (is_arithmetic(usable(lw, a), usable(lw, b)))
        return truth_of(lw, elementwise(lw, OP_EQUAL, (const Value *[]){a, b}, true));
    if (is_sequence(a) && a->kind == b->kind)
        return sequences_equal(lw, as_tuple(lw, a), as_tuple(lw, b));
    if ((a->kind == VALUE_DTYPE && names_dtype(b)) || (b->kind == VALUE_DTYPE && names_dtype(a)))
        return build_bool(graph, dtype_from(lw, a) == dtype_from(lw, b));
    if (a->kind == VALUE_STRING && b->kind == VALUE_STRING)
        return build_bool(graph, strcmp(constant_string(lw, a, "a string that is compared"),
                                        constant_string(lw, b, "a string that is compared")) == 0);
    bool by_contents = a->kind == b->kind && a != b &&
                       (is_container(a) || a->kind == VALUE_RANGE || a->kind == VALUE_SLICE);
    if ((a->kind == VALUE_ARRAY && b->kind == VALUE_STRING) ||
        (a->kind == VALUE_STRING && b->kind == VALUE_ARRAY))
        REFUSE(lw, UNSUPPORTED,
               "an array cannot be compared with a string: labels serve as indices, as in mu[g], "
               "and in one_hot(g)");
    if (by_contents || a->kind == VALUE_ARRAY || b->kind == VALUE_ARRAY ||
        a->kind == VALUE_FOREIGN || b->kind == VALUE_FOREIGN)
        REFUSE(lw, UNSUPPORTED, "values of types %s and %s cannot be compared", value_type_name(a),
               value_type_name(b));
    return build_bool(graph, values_identical(a, b));
}

static bool is_python_bool(const Value *value) {
    return value->kind == VALUE_NODE && value->weak && value->node->type.dtype == SUFFICE_BOOL;
}

static const Node *is_same_object(Lowering *lw, const Value *a, const Value *b) {
    if (is_python_bool(a) && is_python_bool(b))
        return values_equal(lw, a, b);
    bool uncertain = a != b && is_container(a) && is_container(b) && a->storage != b->storage &&
                     storage_may_alias(a->storage, b->storage);
    if (uncertain || (a->kind == VALUE_NODE && b->kind == VALUE_NODE && a != b &&
                      !is_python_bool(a) && !is_python_bool(b)))
        REFUSE(lw, UNSUPPORTED, "whether these are one object is not known at compile time");
    return build_bool(lw->graph, values_identical(a, b));
}

static const Node *contains(Lowering *lw, const Value *collection, const Value *item) {
    Graph *graph = lw->graph;
    if (collection->kind == VALUE_STRING)
        return build_bool(graph,
                          strstr(constant_string(lw, collection, "a string that is searched"),
                                 constant_string(lw, item, "a substring")) != NULL);
    const Value *sequence = collection->kind == VALUE_OBJECT && !collection->type
                                ? table_keys(lw, collection)
                                : as_sequence(lw, collection);
    if (sequence->kind != VALUE_TUPLE) {
        const Value *equal = elementwise(lw, OP_EQUAL, (const Value *[]){sequence, item}, false);
        return build_reduce_all(graph, OP_ANY, elements_of(lw, equal));
    }
    const Node *found = build_bool(graph, false);
    for (size_t i = 0; i < sequence->count; i++)
        found = BUILD(graph, OP_OR, found, values_equal(lw, sequence->items[i], item));
    return found;
}

static const Value *sequence_like(Lowering *lw, const Value *model, const Values *items) {
    return model->kind == VALUE_LIST ? make_list(lw, items->items, items->count)
                                     : make_tuple(lw, items->items, items->count);
}

static void push_items(Lowering *lw, Values *items, const Value *tuple) {
    spend(lw, 1 + (tuple->count / 2));
    for (size_t i = 0; i < tuple->count; i++)
        PUSH(lw->arena, items, tuple->items[i]);
}

static const Value *repeat(Lowering *lw, const Value *sequence, const Value *times) {
    const char *what = "the number of repeats";
    const Value *tuple = as_tuple(lw, sequence);
    const Node *count = clamp_extent(lw, index_scalar(lw, times, what));
    if (sequence->kind == VALUE_LIST && tuple->count == 1 && tuple->items[0]->kind == VALUE_NODE &&
        (count->op != OP_CONST || count->number > SHORT_EXTENT)) {
        const Shape *shape = shape_from(lw, make_node(lw, count, true), NULL);
        const Node *rows = build_full(lw->graph, tuple->items[0]->node, shape);
        return make_container(lw, VALUE_LIST, make_rows(lw, rows, count, tuple->items[0]->weak, 0));
    }
    Values items = {0};
    for (int64_t i = require_constant(lw, count, what)->number; i > 0; i--)
        push_items(lw, &items, tuple);
    return sequence_like(lw, sequence, &items);
}

static const Value *concatenate(Lowering *lw, const Value *left, const Value *right) {
    Values items = {0};
    push_items(lw, &items, as_tuple(lw, left));
    push_items(lw, &items, as_tuple(lw, right));
    return sequence_like(lw, left, &items);
}

/* NULL for an operator that is no such test. */
static const Node *test_relation(Lowering *lw, Operator operation, const Value *left,
                                 const Value *right) {
    const Node *holds = NULL;
    if (operation == OPERATOR_IS || operation == OPERATOR_IS_NOT)
        holds = is_same_object(lw, left, right);
    else if (operation == OPERATOR_IN || operation == OPERATOR_NOT_IN)
        holds = contains(lw, right, left);
    else if ((operation == OPERATOR_EQUAL || operation == OPERATOR_NOT_EQUAL) &&
             !is_arithmetic(left, right))
        holds = values_equal(lw, left, right);
    bool negated = operation == OPERATOR_IS_NOT || operation == OPERATOR_NOT_IN ||
                   operation == OPERATOR_NOT_EQUAL;
    return holds && negated ? logical_not(lw, holds) : holds;
}

/* What CPython would do to a list argument, which here is an array, if not work on its elements. */
static const char *action_on_list(Operator operation, const Value *list, const Value *other) {
    if (!list->was_list)
        return NULL;
    if (operation == OPERATOR_MULTIPLY)
        return other->kind == VALUE_NODE && !dtype_is_float(other->node->type.dtype) ? "repeat"
                                                                                     : NULL;
    if (!other->was_list && !is_sequence(other))
        return NULL;
    switch (operation) {
    case OPERATOR_ADD:
        return "join";
    case OPERATOR_EQUAL:
    case OPERATOR_NOT_EQUAL:
    case OPERATOR_LESS:
    case OPERATOR_LESS_EQUAL:
    case OPERATOR_GREATER:
    case OPERATOR_GREATER_EQUAL:
        return "compare as a whole";
    default:
        return NULL;
    }
}

const Value *apply_binary(Lowering *lw, Operator operation, const Value *left, const Value *right) {
    const char *action = action_on_list(operation, left, right);
    action = action ? action : action_on_list(operation, right, left);
    if (action && !lw->place.frame->module->is_library)
        REFUSE(lw, UNSUPPORTED,
               "an argument here is a list or tuple, which Python's `%s` would %s: to work on its "
               "elements, pass an array or use np.asarray",
               operator_spelling(operation), action);
    const Node *relation = test_relation(lw, operation, left, right);
    if (relation)
        return make_node(lw, relation, true);
    const Value *sequence = is_sequence(left) ? left : right;
    const Value *other = is_sequence(left) ? right : left;
    if (operation == OPERATOR_MULTIPLY && is_sequence(sequence) && other->kind == VALUE_NODE)
        return repeat(lw, sequence, other);
    if (is_arithmetic(left, right))
        return operation == OPERATOR_MATMUL
                   ? matmul(lw, left, right)
                   : elementwise(lw, NUMERIC_OPS[operation], (const Value *[]){left, right}, true);
    if (operation == OPERATOR_ADD && is_sequence(left) && left->kind == right->kind)
        return concatenate(lw, left, right);
    if (operation == OPERATOR_ADD && left->kind == VALUE_STRING && right->kind == VALUE_STRING)
        return strings_join(lw, VALUES(left, right));
    if (operation == OPERATOR_REMAINDER && left->kind == VALUE_STRING)
        return string_interpolate(lw, left, right);
    if (left->kind == VALUE_FOREIGN || right->kind == VALUE_FOREIGN)
        refuse_foreign(lw, left->kind == VALUE_FOREIGN ? left : right);
    REFUSE(lw, TYPE, "`%s` does not take values of types %s and %s", operator_spelling(operation),
           value_type_name(left), value_type_name(right));
}

const Value *apply_unary(Lowering *lw, Operator operation, const Value *operand) {
    if (operation == OPERATOR_NOT)
        return make_node(lw, logical_not(lw, truth_of(lw, operand)), true);
    if (!is_numeric(operand))
        REFUSE(lw, TYPE, "`%s` does not take a value of type %s", operator_spelling(operation),
               value_type_name(operand));
    if (operation != OPERATOR_PLUS)
        return elementwise(lw, NUMERIC_OPS[operation], &operand, true);
    if (is_python_bool(operand))
        return make_node(lw, cast_value(lw, operand, SUFFICE_I64), true);
    return operand->kind == VALUE_NODE ? operand : make_array(lw, elements_of(lw, operand));
}

const Value *apply_in_place(Lowering *lw, Operator operation, const Value *left,
                            const Value *right) {
    if (left->kind == VALUE_LIST && operation == OPERATOR_ADD && !is_numpy(right)) {
        call_on(lw, attribute_get(lw, left, "extend"), VALUES(right));
        return left;
    }
    const Value *result = apply_binary(lw, operation, left, right);
    if (left->kind == VALUE_LIST && result->kind == VALUE_LIST) {
        storage_write(lw, left->storage, storage_read(lw, result->storage));
        return left;
    }
    if (left->holders && left->holders->several)
        REFUSE(lw, UNSUPPORTED,
               "this array of rank 0 may be shared, so it cannot be changed in place: assign the "
               "result, as in `a = a + b`, or give the array the shape (1,)");
    if (left->kind != VALUE_ARRAY)
        return with_holders(lw, result, left->holders);
    array_store(lw, left, elements_of(lw, result));
    return left;
}
