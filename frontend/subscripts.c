/* Dicts, and subscripts on every kind of value. */
#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

const Value *make_dict(Lowering *lw) {
    return make_container(lw, VALUE_DICT, make_tuple(lw, NULL, 0));
}

/* The key's place among the entries, or their count. */
static size_t find_key(Lowering *lw, const Value *entries, const Value *key) {
    size_t place = 0;
    spend(lw, entries->count / 16);
    while (place < entries->count &&
           !require_constant(lw, values_equal(lw, entries->items[place], key), "a key")->number)
        place += 2;
    return place;
}

const Value *table_find(Lowering *lw, const Value *table, const Value *key) {
    const Value *entries = storage_read(lw, table->storage);
    size_t place = find_key(lw, entries, key);
    return place < entries->count ? entries->items[place + 1] : NULL;
}

/* The tuple, with `removed` items from `place` on replaced by others. */
static const Value *splice(Lowering *lw, const Value *tuple, size_t place, size_t removed,
                           const Value *const *added, size_t count) {
    Values items = {0};
    for (size_t i = 0; i < place; i++)
        PUSH(lw->arena, &items, tuple->items[i]);
    for (size_t i = 0; i < count; i++)
        PUSH(lw->arena, &items, added[i]);
    for (size_t i = place + removed; i < tuple->count; i++)
        PUSH(lw->arena, &items, tuple->items[i]);
    spend(lw, items.count / 2);
    return make_tuple(lw, items.items, items.count);
}

void table_set(Lowering *lw, const Value *table, const Value *key, const Value *value) {
    const Value *entries = storage_read(lw, table->storage);
    size_t place = find_key(lw, entries, key);
    const Value *entry[] = {key, value};
    storage_write(lw, table->storage,
                  splice(lw, entries, place, place < entries->count ? 2 : 0, entry, value ? 2 : 0));
}

const Value *table_keys(Lowering *lw, const Value *table) {
    const Value *entries = storage_read(lw, table->storage);
    Values keys = {0};
    for (size_t i = 0; i < entries->count; i += 2)
        PUSH(lw->arena, &keys, entries->items[i]);
    return make_tuple(lw, keys.items, keys.count);
}

/* The index counted from the start, checked against the length. */
static const Node *position_in(Lowering *lw, const Node *index, const Node *length) {
    Graph *graph = lw->graph;
    const Node *zero = build_i64(graph, 0);
    const Node *position = BUILD(graph, OP_WHERE, BUILD(graph, OP_LESS, index, zero),
                                 BUILD(graph, OP_ADD, index, length), index);
    Value *message = value_with_items(
        lw, VALUE_STRING, VALUES(make_node(lw, index, true), make_node(lw, length, true)));
    message->text =
        arena_printf(lw->arena, "index %c is out of range for %c items", FIELD_MARK, FIELD_MARK);
    lower_check(lw,
                BUILD(graph, OP_AND, BUILD(graph, OP_GREATER_EQUAL, position, zero),
                      BUILD(graph, OP_LESS, position, length)),
                SUFFICE_ERROR_INDEX, message);
    return position;
}

static size_t constant_position(Lowering *lw, const Value *index, const Value *tuple) {
    const char *what = "an index into a list or a tuple";
    const Node *number = require_constant(lw, index_scalar(lw, index, what), what);
    if (tuple->node && (number->number >= tuple->count || number->number < -(int64_t)tuple->count))
        try_higher_rank(lw, tuple->node, MAX_RANK);
    return (size_t)position_in(lw, number, build_i64(lw->graph, tuple->count))->number;
}

static bool holds_only_scalars(const Value *tuple) {
    for (size_t i = 0; i < tuple->count; i++)
        if (tuple->items[i]->kind != VALUE_NODE)
            return false;
    return tuple->count > 0;
}

static const Value *pick_item(Lowering *lw, const Value *sequence, const Value *index) {
    const Node *number = index_scalar(lw, index, "an index into a sequence");
    if (sequence->kind != VALUE_TUPLE)
        return sequence_item(lw, sequence, position_in(lw, number, sequence_length(lw, sequence)));
    if (number->op == OP_CONST || !holds_only_scalars(sequence))
        return sequence->items[constant_position(lw, index, sequence)];
    bool weak = true;
    for (size_t i = 0; i < sequence->count; i++)
        weak &= sequence->items[i]->weak;
    return make_node(lw, BUILD(lw->graph, OP_TAKE, elements_of(lw, sequence), number), weak);
}

static const Value *slice_sequence(Lowering *lw, const Value *sequence, const Value *slice) {
    Graph *graph = lw->graph;
    Span span = slice_span(lw, slice, sequence_length(lw, sequence));
    if (sequence->kind == VALUE_ROWS) {
        const Node *rows =
            build_slice(graph, rows_elements(lw, sequence), 0, span.start, span.step, span.extent);
        return make_rows(lw, rows, span.extent, sequence->weak, 0);
    }
    if (sequence->kind == VALUE_RANGE) {
        const Node *step = BUILD(graph, OP_MUL, sequence->items[2]->node, span.step);
        return value_with_items(lw, VALUE_RANGE,
                                VALUES(sequence_item(lw, sequence, span.start),
                                       make_node(lw, span.extent, true),
                                       make_node(lw, step, true)));
    }
    const char *what = "a slice of a list or a tuple";
    int64_t start = require_constant(lw, span.start, what)->number;
    int64_t count = require_constant(lw, span.extent, what)->number;
    Values items = {0};
    for (int64_t i = 0; i < count; i++)
        PUSH(lw->arena, &items, sequence->items[start + (i * span.step->number)]);
    return make_tuple(lw, items.items, items.count);
}

static const Value *look_up(Lowering *lw, const Value *table, const Value *key) {
    const Value *found = table_find(lw, table, key);
    if (!found)
        REFUSE(lw, INDEX, "there is no key '%s'", string_of(lw, key)->text);
    return found;
}

const Value *subscript_get(Lowering *lw, const Value *object, const Value *index) {
    ValueKind kind = object->kind;
    if (is_numeric(object))
        return with_was_list(lw, array_get(lw, object, index),
                             object->was_list &&
                                 (index->kind == VALUE_SLICE || index->kind == VALUE_NODE));
    if (kind == VALUE_FOREIGN)
        refuse_foreign(lw, object);
    if (kind == VALUE_DICT ||
        (kind == VALUE_OBJECT && !object->type && index->kind == VALUE_STRING))
        return look_up(lw, object, index);
    if (kind == VALUE_OBJECT && !object_is_tuple(object))
        return call_on(lw, attribute_get(lw, object, "__getitem__"), VALUES(index));
    if (kind != VALUE_TUPLE && kind != VALUE_LIST && kind != VALUE_RANGE && kind != VALUE_OBJECT)
        REFUSE(lw, TYPE, "a value of type %s cannot be indexed", value_type_name(object));
    const Value *sequence = as_sequence(lw, object);
    if (index->kind != VALUE_SLICE)
        return pick_item(lw, sequence, index);
    const Value *part = slice_sequence(lw, sequence, index);
    return kind == VALUE_LIST ? make_container(lw, VALUE_LIST, part) : part;
}

static const Value *rows_after_setting(Lowering *lw, const Value *rows, const Value *index,
                                       const Value *value) {
    const Node *buffer = rows->items[0]->node;
    const Node *length = rows->items[1]->node;
    if (!value || value->kind != VALUE_NODE || node_rank(buffer) != 1 || index->kind == VALUE_SLICE)
        REFUSE(lw, UNSUPPORTED,
               "only single numbers can be assigned into a list of run-time length");
    Dtype dtype =
        promote((Promoted){buffer->type.dtype, false}, (Promoted){value->node->type.dtype, false})
            .dtype;
    const Node *position = position_in(lw, index_scalar(lw, index, "an index"), length);
    buffer = BUILD(lw->graph, OP_PUT, build_astype(lw->graph, buffer, dtype),
                   cast_value(lw, value, dtype), position);
    return make_rows(lw, buffer, length, rows->weak && value->weak, rows->spare);
}

static const Value *items_after_setting(Lowering *lw, const Value *items, const Value *index,
                                        const Value *value) {
    if (index->kind != VALUE_SLICE)
        return splice(lw, items, constant_position(lw, index, items), 1, &value, value != NULL);
    const char *what = "a slice of a list";
    Span span = slice_span(lw, index, build_i64(lw->graph, items->count));
    if (span.step->number != 1)
        REFUSE(lw, UNSUPPORTED, "a slice of a list that is assigned to cannot have a step");
    size_t start = (size_t)require_constant(lw, span.start, what)->number;
    const Value *added = value ? as_tuple(lw, value) : make_tuple(lw, NULL, 0);
    return splice(lw, items, start < items->count ? start : items->count,
                  (size_t)require_constant(lw, span.extent, what)->number, added->items,
                  added->count);
}

void subscript_set(Lowering *lw, const Value *object, const Value *index, const Value *value) {
    if (is_numeric(object) && value) {
        array_set(lw, object, index, value);
    } else if (object->kind == VALUE_DICT || (object->kind == VALUE_OBJECT && !object->type)) {
        if (!value)
            look_up(lw, object, index);
        table_set(lw, object, index, value);
    } else if (object->kind == VALUE_LIST) {
        const Value *contents = storage_read(lw, object->storage);
        storage_write(lw, object->storage,
                      contents->kind == VALUE_ROWS
                          ? rows_after_setting(lw, contents, index, value)
                          : items_after_setting(lw, contents, index, value));
    } else {
        REFUSE(lw, TYPE, "the items of a value of type %s cannot be changed this way",
               value_type_name(object));
    }
}
