/* The module _core: finding and calling its members, and those behind Python's builtins. */
#include <math.h>
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

INTRINSIC(run_ahead) { return run_ahead(lw, arguments[0]); }

INTRINSIC(kind) { return make_string(lw, value_type_name(usable(lw, arguments[0]))); }

INTRINSIC(constant) {
    const Node *node = elements_of(lw, arguments[0]);
    if (arguments[1]->kind != VALUE_NONE && !example_of(lw, node, &(int64_t){0}))
        return arguments[1];
    return make_node(lw, require_constant(lw, node, "this value"), arguments[0]->weak);
}

INTRINSIC(is_constant) {
    return make_bool(lw, arguments[0]->kind == VALUE_NODE && arguments[0]->node->op == OP_CONST);
}

INTRINSIC(len) {
    const Value *value = arguments[0];
    if (value->kind == VALUE_OBJECT && !object_is_tuple(value))
        return call_on(lw, attribute_get(lw, value, "__len__"), NULL, 0);
    if (value->kind == VALUE_ZIP || value->kind == VALUE_GENERATOR)
        REFUSE(lw, TYPE, "a %s has no length", value_type_name(value));
    return make_node(lw, sequence_length(lw, as_sequence(lw, value)), true);
}

INTRINSIC(range) { return make_range(lw, arguments[0]->items, arguments[0]->count); }

INTRINSIC(loop) {
    Value *range = (Value *)core_range(lw, arguments);
    range->never_unrolled = true;
    return range;
}

INTRINSIC(count_from) {
    const Value *start = make_node(lw, index_scalar(lw, arguments[0], "the start"), true);
    return value_with_items(lw, VALUE_RANGE,
                            VALUES(start, make_integer(lw, INT64_MAX), make_integer(lw, 1)));
}

INTRINSIC(zip) {
    const Value *iterables = as_tuple(lw, arguments[0]);
    return make_zip(lw, iterables->items, iterables->count,
                    constant_truth(lw, arguments[1], "strict"));
}

INTRINSIC(slice) { return value_with_items(lw, VALUE_SLICE, arguments, 3); }

INTRINSIC(tuple) { return as_tuple(lw, arguments[0]); }

INTRINSIC(list) { return list_from(lw, arguments[0]); }

INTRINSIC(is_fixed) { return make_bool(lw, sequence_is_fixed(lw, as_sequence(lw, arguments[0]))); }

INTRINSIC(append) {
    if (arguments[0]->kind != VALUE_LIST)
        REFUSE(lw, TYPE, "only a list can be appended to");
    list_append(lw, arguments[0], arguments[1]);
    return &NONE;
}

INTRINSIC(keys) {
    if (arguments[0]->kind != VALUE_DICT && arguments[0]->kind != VALUE_OBJECT)
        REFUSE(lw, TYPE, "a value of type %s has no keys", value_type_name(arguments[0]));
    return table_keys(lw, arguments[0]);
}

INTRINSIC(str) { return string_of(lw, arguments[0]); }

INTRINSIC(format) { return string_format(lw, arguments[0], arguments[1], arguments[2]); }

INTRINSIC(lower) {
    char *text = arena_string(lw->arena, constant_string(lw, arguments[0], "this string"));
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at >= 0x80)
            REFUSE(lw, UNSUPPORTED, "lower() takes only ASCII text");
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    }
    return make_string(lw, text);
}

INTRINSIC(read_float) {
    const char *text = constant_string(lw, arguments[0], "a number's text");
    char *end = NULL;
    double value = text_read_real(text, &end);
    if (end == text || *end)
        REFUSE(lw, VALUE, "'%s' is not a number", text);
    return make_node(lw, build_number(lw->graph, SUFFICE_F64, value), true);
}

INTRINSIC(print) {
    lower_print(lw, string_of(lw, arguments[0]));
    return &NONE;
}

INTRINSIC(new) { return make_instance(lw, arguments[0]); }

INTRINSIC(super) {
    (void)arguments;
    return make_super(lw);
}

INTRINSIC(class_of) {
    const Value *type = class_of(lw, arguments[0]);
    return type ? type : &NONE;
}

INTRINSIC(derives) { return make_bool(lw, class_derives(arguments[0], arguments[1])); }

INTRINSIC(hasattr) {
    return make_bool(
        lw, attribute_find(lw, arguments[0], constant_string(lw, arguments[1], "a name")) != NULL);
}

INTRINSIC(getattr) {
    return attribute_get(lw, arguments[0], constant_string(lw, arguments[1], "a name"));
}

INTRINSIC(select) { return elementwise(lw, OP_WHERE, arguments, true); }

static const Intrinsic PYTHON_INTRINSICS[] = {
    {"run_ahead", {"iterable"}, 1, core_run_ahead},
    {"kind", {"x"}, 1, core_kind},
    {"constant", {"x", "default"}, 1, core_constant},
    {"is_constant", {"x"}, 1, core_is_constant},
    {"len", {"x"}, 1, core_len},
    {"range", {"*"}, 0, core_range},
    {"loop", {"*"}, 0, core_loop},
    {"count_from", {"start"}, 1, core_count_from},
    {"zip", {"iterables", "strict"}, 1, core_zip},
    {"slice", {"start", "stop", "step"}, 3, core_slice},
    {"tuple", {"iterable"}, 1, core_tuple},
    {"list", {"iterable"}, 1, core_list},
    {"is_fixed", {"sequence"}, 1, core_is_fixed},
    {"append", {"list", "item"}, 2, core_append},
    {"keys", {"dict"}, 1, core_keys},
    {"str", {"x"}, 1, core_str},
    {"format", {"text", "positional", "named"}, 3, core_format},
    {"lower", {"text"}, 1, core_lower},
    {"read_float", {"text"}, 1, core_read_float},
    {"print", {"line"}, 1, core_print},
    {"new", {"type"}, 1, core_new},
    {"super", {"*"}, 0, core_super},
    {"class_of", {"x"}, 1, core_class_of},
    {"derives", {"type", "base"}, 2, core_derives},
    {"hasattr", {"object", "name"}, 2, core_hasattr},
    {"getattr", {"object", "name"}, 2, core_getattr},
    {"select", {"condition", "a", "b"}, 3, core_select},
    {0},
};

static const Intrinsic *find_in(const Intrinsic *table, const char *name) {
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

const Value *intrinsic_find(Lowering *lw, const char *name) {
    Dtype dtype = SUFFICE_BOOL;
    if (strcmp(name, "boolean") == 0 || dtype_from_name(name, strlen(name), &dtype))
        return make_dtype(lw, dtype);
    if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0)
        return make_node(lw, build_number(lw->graph, SUFFICE_F64, name[0] == 'i' ? INFINITY : NAN),
                         true);
    Value *value = value_create(lw, VALUE_INTRINSIC);
    value->intrinsic = find_in(ARRAY_INTRINSICS, name);
    if (!value->intrinsic)
        value->intrinsic = find_in(PYTHON_INTRINSICS, name);
    bool found = value->intrinsic || (op_from_name(name, strlen(name), &value->op) &&
                                      op_info(value->op)->signature != NO_SIGNATURE);
    return found ? value : NULL;
}

/* A ufunc, whose output may follow its operands. */
static const Value *call_op(Lowering *lw, Op op, const Arguments *arguments) {
    size_t arity = (size_t)op_info(op)->fewest_operands;
    size_t count = arguments->positional.count;
    const Value *out = count == arity + 1 ? arguments->positional.items[--count] : &NONE;
    if (count != arity)
        REFUSE(lw, TYPE, "%s() takes %zu argument%s, but was given %zu", op_name(op), arity,
               arity == 1 ? "" : "s", count);
    if (arguments->names.count)
        REFUSE(lw, UNSUPPORTED, "%s() has no parameter '%s' in Suffice's library", op_name(op),
               arguments->names.items[0]);
    return store_output(lw, out, elementwise(lw, op, arguments->positional.items, false), NULL);
}

const Value *intrinsic_call(Lowering *lw, const Value *callee, const Arguments *arguments) {
    const Intrinsic *intrinsic = callee->intrinsic;
    if (!intrinsic)
        return call_op(lw, callee->op, arguments);
    const Values *given = &arguments->positional;
    const Value *bound[COUNT_OF(intrinsic->parameters)] = {0};
    size_t named = 0;
    size_t next = 0;
    for (size_t i = 0; i < COUNT_OF(bound) && intrinsic->parameters[i]; i++) {
        size_t left = given->count - next;
        if (intrinsic->parameters[i][0] == '*') {
            bound[i] = make_tuple(lw, left ? given->items + next : NULL, left);
            next += left;
        } else if (left) {
            bound[i] = given->items[next++];
        } else {
            bound[i] = arguments_find(arguments, intrinsic->parameters[i]);
            named += bound[i] != NULL;
        }
        if (!bound[i] && i < intrinsic->required)
            REFUSE(lw, TYPE, "%s() is missing an argument for '%s'", intrinsic->name,
                   intrinsic->parameters[i]);
        bound[i] = bound[i] ? usable(lw, bound[i]) : &NONE;
    }
    if (next < given->count || named < arguments->names.count)
        REFUSE(lw, TYPE, "%s() was given arguments that it does not take", intrinsic->name);
    return intrinsic->run(lw, bound);
}
