#include "frontend/value.h"

#include "frontend/control.h"
#include "support/stack.h"

const Value NONE = {.kind = VALUE_NONE};
const Value ELLIPSIS = {.kind = VALUE_ELLIPSIS};
const Value UNUSED = {.kind = VALUE_UNUSED};

void spend(Lowering *lw, size_t steps) {
    lw->steps += steps;
    if (lw->steps > MAX_STEPS)
        REFUSE(lw, LIMIT, "inlining and unrolling take the program past the limit of %d steps",
               MAX_STEPS);
}

void nest(Lowering *lw) {
    spend(lw, 1);
    stack_require_level(lw->graph->position);
    if (++lw->place.depth > MAX_LOWERING_DEPTH)
        REFUSE(lw, LIMIT, "code, calls and values are nested more than %d deep",
               MAX_LOWERING_DEPTH);
}

void locate(Lowering *lw, const Syntax *syntax) {
    const Namespace *module = lw->place.frame->module;
    if (!module->is_library)
        lw->graph->position =
            (Position){module->unit->source, syntax->line, syntax->column, lw->place.caller};
}

Value *value_create(Lowering *lw, ValueKind kind) {
    Value *value = NEW(lw->arena, Value);
    value->kind = kind;
    value->birth = ++lw->clock;
    return value;
}

const Value *with_was_list(Lowering *lw, const Value *value, bool was_list) {
    if (value->kind != VALUE_ARRAY || value->was_list == was_list)
        return value;
    Value *copy = arena_copy(lw->arena, value, 1, sizeof *value);
    copy->was_list = was_list;
    return copy;
}

Value *value_with_items(Lowering *lw, ValueKind kind, const Value *const *items, size_t count) {
    spend(lw, count / 8);
    Value *value = value_create(lw, kind);
    for (size_t i = 0; i < count && !lw->place.frame->module->is_library; i++)
        note_holder(items[i], &NONE);
    value->count = (uint32_t)count;
    value->items =
        (const Value *const *)arena_copy(lw->arena, (const void *)items, count, sizeof(Value *));
    return value;
}

const Value *make_tuple(Lowering *lw, const Value *const *items, size_t count) {
    return value_with_items(lw, VALUE_TUPLE, items, count);
}

const Value *make_node(Lowering *lw, const Node *node, bool weak) {
    Value *value = value_create(lw, VALUE_NODE);
    value->node = node;
    value->weak = weak;
    return value;
}

const Value *with_holders(Lowering *lw, const Value *value, Holders *holders) {
    if (value->kind != VALUE_NODE || !holders)
        return value;
    Value *array = arena_copy(lw->arena, value, 1, sizeof *value);
    array->birth = ++lw->clock;
    array->holders = holders;
    return array;
}

const Value *as_shared(Lowering *lw, const Value *value, const Storage *viewed) {
    Holders shared = {
        .several = true, .viewed = viewed, .seen = viewed ? viewed->cell.value : NULL};
    return with_holders(lw, value, arena_copy(lw->arena, &shared, 1, sizeof shared));
}

void note_holder(const Value *value, const void *holder) {
    if (!value || !value->holders)
        return;
    value->holders->several |= value->holders->first && value->holders->first != holder;
    value->holders->first = holder;
}

const Value *make_integer(Lowering *lw, int64_t integer) {
    return make_node(lw, build_i64(lw->graph, integer), true);
}

const Value *make_bool(Lowering *lw, bool truth) {
    return make_node(lw, build_bool(lw->graph, truth), true);
}

const Value *make_string(Lowering *lw, const char *text) {
    Value *value = value_create(lw, VALUE_STRING);
    value->text = text;
    return value;
}

const Value *make_dtype(Lowering *lw, Dtype dtype) {
    Value *value = value_create(lw, VALUE_DTYPE);
    value->dtype = dtype;
    return value;
}

const Value *make_poison(Lowering *lw, suffice_error_kind kind, const Node *cause,
                         const char *format, ...) {
    Text message = {.arena = lw->arena};
    va_list values;
    va_start(values, format);
    text_vprintf(&message, format, values);
    va_end(values);
    Poison *poison = NEW(lw->arena, Poison);
    *poison = (Poison){.kind = kind, .message = text_string(&message), .cause = cause};
    Value *value = value_create(lw, VALUE_POISON);
    value->poison = poison;
    return value;
}

Value *make_container(Lowering *lw, ValueKind kind, const Value *contents) {
    Value *value = value_create(lw, kind);
    value->storage = NEW(lw->arena, Storage);
    value->storage->cell = make_cell(lw, NULL, contents);
    return value;
}

const char *value_type_name(const Value *value) {
    static const char *const names[] = {
        [VALUE_NODE] = "scalar",         [VALUE_ARRAY] = "array",       [VALUE_NONE] = "None",
        [VALUE_ELLIPSIS] = "ellipsis",   [VALUE_STRING] = "str",        [VALUE_TUPLE] = "tuple",
        [VALUE_SLICE] = "slice",         [VALUE_RANGE] = "range",       [VALUE_LIST] = "list",
        [VALUE_DICT] = "dict",           [VALUE_OBJECT] = "object",     [VALUE_ZIP] = "zip",
        [VALUE_GENERATOR] = "generator", [VALUE_FUNCTION] = "function", [VALUE_METHOD] = "function",
        [VALUE_INTRINSIC] = "function",  [VALUE_CLASS] = "class",       [VALUE_SUPER] = "super",
        [VALUE_MODULE] = "module",       [VALUE_FOREIGN] = "import",    [VALUE_DTYPE] = "dtype",
        [VALUE_ROWS] = "list",           [VALUE_FLOW] = "flow",         [VALUE_UNUSED] = "nothing",
        [VALUE_POISON] = "error",
    };
    return value->kind == VALUE_NODE && value->weak ? "number" : names[value->kind];
}

const Value *usable(Lowering *lw, const Value *value) {
    const Holders *holders = value->holders;
    if (holders && holders->viewed && holders->viewed->cell.value != holders->seen)
        REFUSE(lw, UNSUPPORTED,
               "this is a view of rank 0, and its array has since been assigned into: take a copy, "
               "or index without `...`");
    if (value->kind != VALUE_POISON)
        return value;
    const Poison *poison = value->poison;
    lw->blamed = poison->cause;
    fail(poison->kind, poison->position.source ? poison->position : lw->graph->position, "%s",
         poison->message);
}

Cell make_cell(Lowering *lw, const char *name, const Value *value) {
    return (Cell){.value = value, .birth = ++lw->clock, .name = name};
}

void cell_set(Lowering *lw, Cell *cell, const Value *value) {
    if (lw->place.side && cell->birth < lw->place.side->birth)
        PUSH(lw->arena, &lw->journal, (Change){cell, cell->value});
    cell->value = value;
    if (value && is_container(value) && !value->storage->cell.name)
        value->storage->cell.name = cell->name;
}

void cell_change(Lowering *lw, Cell *cell, const Value *value) {
    if (cell->birth < lw->oldest_changed)
        lw->oldest_changed = cell->birth;
    cell_set(lw, cell, value);
}

const Value *storage_read(Lowering *lw, const Storage *storage) {
    return usable(lw, storage->cell.value);
}

static bool outlives_call(const Lowering *lw, const Storage *storage) {
    return storage->cell.birth < lw->frozen_before && !storage->is_input;
}

static void require_writable(Lowering *lw, const Storage *storage) {
    if (storage->read_only)
        REFUSE(lw, UNSUPPORTED, "%s cannot be assigned into: %s", cell_describe(lw, &storage->cell),
               storage->read_only);
    if (outlives_call(lw, storage))
        REFUSE(lw, UNSUPPORTED,
               "%s belongs to the module, so a change would last between calls: change a copy, or "
               "declare an array `global` to make it a state variable",
               cell_describe(lw, &storage->cell));
}

void storage_write(Lowering *lw, Storage *storage, const Value *contents) {
    require_writable(lw, storage);
    spend(lw, storage->aliases.count);
    for (size_t i = 0; i < storage->aliases.count; i++) {
        Storage *alias = storage->aliases.items[i];
        require_writable(lw, alias);
        if (alias->cell.value->kind == VALUE_POISON)
            continue;
        cell_set(lw, &alias->cell,
                 make_poison(lw, SUFFICE_ERROR_UNSUPPORTED, NULL,
                             "line %d assigns into %s, which on some paths is also %s: copy one of "
                             "them first",
                             lw->graph->position.line, cell_describe(lw, &storage->cell),
                             cell_describe(lw, &alias->cell)));
    }
    cell_change(lw, &storage->cell, contents);
}

bool storage_may_alias(const Storage *a, const Storage *b) {
    if (a->aliases.count > b->aliases.count)
        return storage_may_alias(b, a);
    for (size_t i = 0; i < a->aliases.count; i++)
        if (a->aliases.items[i] == b)
            return true;
    return a == b;
}

bool storage_link(Lowering *lw, Storage *a, Storage *b) {
    if (storage_may_alias(a, b))
        return false;
    PUSH(lw->arena, &a->aliases, b);
    PUSH(lw->arena, &b->aliases, a);
    return true;
}

const char *cell_describe(Lowering *lw, const Cell *cell) {
    if (cell->name)
        return arena_printf(lw->arena, "'%s'", cell->name);
    return cell == &lw->place.frame->result ? "the function's result" : "a value";
}

void storage_watch(Lowering *lw, Storage *copy, Storage *original) {
    PUSH(lw->arena, &original->aliases, copy);
}
