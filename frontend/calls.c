/* Functions, and calls, which are inlined. */
#include <string.h>
#include <xxhash.h>

#include "frontend/control.h"
#include "frontend/numeric.h"

void arguments_add_named(Lowering *lw, Arguments *arguments, const char *name, const Value *value) {
    PUSH(lw->arena, &arguments->names, name);
    PUSH(lw->arena, &arguments->named, value);
}

const Value *arguments_find(const Arguments *arguments, const char *name) {
    for (size_t i = 0; i < arguments->names.count; i++)
        if (strcmp(arguments->names.items[i], name) == 0)
            return arguments->named.items[i];
    return NULL;
}

const Value *make_function(Lowering *lw, const Syntax *definition) {
    const Syntax *parameters = definition->children[0];
    const Value **defaults = NEW_ARRAY(lw->arena, const Value *, parameters->count);
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->children[i]->children[1])
            defaults[i] = evaluate(lw, parameters->children[i]->children[1]);
    Value *function = value_with_items(lw, VALUE_FUNCTION, defaults, parameters->count);
    function->syntax = definition;
    function->frame = lw->place.frame;
    return function;
}

/* Those that leave what a definition computes as it is. */
static bool is_ignored(const Syntax *decorator) {
    static const char *const names[] = {"dataclass", "wraps", "cache", "lru_cache",
                                        "abstractmethod"};
    const Syntax *head = decorator->kind == SYNTAX_CALL ? decorator->children[0] : decorator;
    return (head->text && is_among(head->text, names, COUNT_OF(names))) || syntax_is_jit(decorator);
}

const Value *decorate(Lowering *lw, const Syntax *definition, const Value *value) {
    const Syntax *decorators = definition->children[2];
    for (size_t i = decorators->count; i-- > 0;)
        if (!is_ignored(decorators->children[i]))
            value = call_on(lw, evaluate(lw, decorators->children[i]), VALUES(value));
    return value;
}

static void add_keywords(Lowering *lw, Arguments *arguments, const Value *table) {
    if (table->kind != VALUE_DICT && !(table->kind == VALUE_OBJECT && !table->type))
        REFUSE(lw, TYPE, "`**` takes a dict, not a value of type %s", value_type_name(table));
    const Value *entries = storage_read(lw, table->storage);
    for (size_t i = 0; i < entries->count; i += 2)
        arguments_add_named(lw, arguments, constant_string(lw, entries->items[i], "a keyword"),
                            entries->items[i + 1]);
}

const Value *evaluate_call(Lowering *lw, const Syntax *call) {
    const Value *callee = evaluate(lw, call->children[0]);
    if (callee->kind == VALUE_FOREIGN)
        refuse_foreign(lw, callee);
    Arguments arguments = {0};
    for (size_t i = 1; i < call->count; i++) {
        const Syntax *argument = call->children[i];
        if (argument->kind == SYNTAX_KEYWORD)
            arguments_add_named(lw, &arguments, argument->text,
                                evaluate(lw, argument->children[0]));
        else if (argument->kind == SYNTAX_DOUBLE_STARRED)
            add_keywords(lw, &arguments, evaluate(lw, argument->children[0]));
        else
            evaluate_into(lw, argument, &arguments.positional);
    }
    locate(lw, call);
    uint64_t path = lw->place.path;
    lw->place.path = XXH3_64bits_withSeed((const void *)&call, sizeof(const Syntax *), path);
    const Value *result = call_with(lw, callee, &arguments);
    lw->place.path = path;
    return result;
}

/* Binding arguments to parameters, whose cells come first in a frame */

/* A constructor, or an object that is called, goes by its class's name. */
static const char *name_of(const Value *function) {
    const Value *type = function->frame->defined_class;
    const char *name = function->syntax->text;
    return type && strncmp(name, "__", 2) == 0 ? type->syntax->text : name;
}

static const Syntax *parameter_of(const Value *function, size_t index) {
    return function->syntax->children[0]->children[index];
}

bool function_takes_any_keyword(const Value *function) {
    return function->count > 0 &&
           parameter_of(function, function->count - 1)->parameter_kind == PARAMETER_KEYWORDS;
}

static void bind_positional(Lowering *lw, const Value *function, Frame *frame,
                            const Values *given) {
    size_t next = 0;
    for (size_t i = 0; i < function->count; i++) {
        ParameterKind kind = parameter_of(function, i)->parameter_kind;
        if (kind <= PARAMETER_ORDINARY && next < given->count) {
            frame->cells[i].value = given->items[next++];
        } else if (kind == PARAMETER_REST) {
            size_t count = given->count - next;
            frame->cells[i].value = make_tuple(lw, count ? given->items + next : NULL, count);
            next = given->count;
        } else if (kind == PARAMETER_KEYWORDS) {
            frame->cells[i].value = make_dict(lw);
        }
    }
    if (next < given->count)
        REFUSE(lw, TYPE, "%s() takes %zu arguments by position, but was given %zu",
               name_of(function), next, given->count);
}

static _Noreturn void refuse_keyword(Lowering *lw, const Value *function, const char *name) {
    const char **names = NEW_ARRAY(lw->arena, const char *, function->count);
    for (size_t i = 0; i < function->count; i++)
        names[i] = parameter_of(function, i)->text;
    const char *nearest = text_nearest(name, names, function->count);
    REFUSE(lw, TYPE, "%s() has no parameter '%s'%s%s", name_of(function), name,
           function->frame->module->is_library ? " in Suffice's library" : "",
           nearest ? arena_printf(lw->arena, "; did you mean '%s'?", nearest) : "");
}

static void bind_named(Lowering *lw, const Value *function, Frame *frame, const char *name,
                       const Value *value) {
    const Symbol *symbol = scope_find(frame->scope, name);
    ParameterKind kind = symbol && (symbol->flags & NAME_PARAMETER)
                             ? parameter_of(function, symbol->index)->parameter_kind
                             : PARAMETER_KEYWORDS;
    if (kind == PARAMETER_ORDINARY || kind == PARAMETER_KEYWORD_ONLY) {
        if (frame->cells[symbol->index].value)
            REFUSE(lw, TYPE, "%s() was given two arguments for '%s'", name_of(function), name);
        frame->cells[symbol->index].value = value;
        return;
    }
    if (!function_takes_any_keyword(function))
        refuse_keyword(lw, function, name);
    table_set(lw, frame->cells[function->count - 1].value, make_string(lw, name), value);
}

static Frame *bind_arguments(Lowering *lw, const Value *function, const Arguments *arguments) {
    Frame *frame =
        frame_create(lw, function->syntax->scope, function->frame, function->frame->module);
    bind_positional(lw, function, frame, &arguments->positional);
    for (size_t i = 0; i < arguments->names.count; i++)
        bind_named(lw, function, frame, arguments->names.items[i], arguments->named.items[i]);
    for (size_t i = 0; i < function->count; i++) {
        Cell *cell = &frame->cells[i];
        cell->value = cell->value ? cell->value : function->items[i];
        if (!cell->value)
            REFUSE(lw, TYPE, "%s() is missing an argument for '%s'", name_of(function), cell->name);
        if (!frame->module->is_library)
            note_holder(cell->value, cell);
    }
    return frame;
}

static const Value *return_none(Lowering *lw, const void *unused) {
    (void)unused;
    cell_set(lw, &lw->place.frame->result, &NONE);
    flow_set(lw, FLOW_RETURN);
    return NULL;
}

/* Whether the user's call gives an array even at rank 0, where most of NumPy gives a scalar. */
static bool creates_array(const Lowering *lw, const Value *function) {
    static const char *const names[] = {"array",     "asarray",    "asanyarray", "zeros",
                                        "ones",      "empty",      "full",       "zeros_like",
                                        "ones_like", "empty_like", "full_like",  "where"};
    bool is_users_call =
        function->frame->module->is_library && !lw->place.frame->module->is_library;
    for (size_t i = 0; is_users_call && i < COUNT_OF(names); i++)
        if (strcmp(name_of(function), names[i]) == 0)
            return true;
    return false;
}

static const Value *call_function(Lowering *lw, const Value *function, const Arguments *arguments) {
    Place place = lw->place;
    Position position = lw->graph->position;
    if (lw->place.calls++ == MAX_CALL_DEPTH)
        REFUSE(lw, LIMIT,
               "calls nest more than %d deep: every call is inlined, so recursion must end at "
               "compile time",
               MAX_CALL_DEPTH);
    lw->place.frame = bind_arguments(lw, function, arguments);
    if (!function->frame->module->is_library && place.calls > 0) {
        CallSite site = {function->syntax->text, position};
        lw->place.caller = arena_copy(lw->lasting, &site, 1, sizeof site);
    }
    execute(lw, function->syntax->children[1]);
    when_normal(lw, (Action){return_none, NULL}, NULL);
    const Value *result = lw->place.frame->result.value;
    lw->place = place;
    lw->graph->position = position;
    return creates_array(lw, function) && !result->holders
               ? with_holders(lw, result, NEW(lw->arena, Holders))
               : result;
}

static const Value *call_method(Lowering *lw, const Value *method, const Arguments *arguments) {
    Arguments bound = *arguments;
    bound.positional = (Values){0};
    PUSH(lw->arena, &bound.positional, method->items[1]);
    for (size_t i = 0; i < arguments->positional.count; i++)
        PUSH(lw->arena, &bound.positional, arguments->positional.items[i]);
    return call_with(lw, method->items[0], &bound);
}

static const Value *call_dtype(Lowering *lw, Dtype dtype, const Arguments *arguments) {
    if (arguments->positional.count != 1 || arguments->names.count)
        REFUSE(lw, TYPE, "a dtype takes one argument");
    const Value *x = arguments->positional.items[0];
    if (x->kind == VALUE_ARRAY && elements_of(lw, x)->type.dtype == dtype)
        return x;
    return make_array(lw, cast_value(lw, x, dtype));
}

const Value *call_with(Lowering *lw, const Value *callee, const Arguments *arguments) {
    ValueKind kind = usable(lw, callee)->kind;
    const Value *result = NULL;
    nest(lw);
    if (arguments_find(arguments, "out") && leaves_output_to_caller(callee))
        result = call_with_output(lw, callee, arguments);
    else if (kind == VALUE_FUNCTION)
        result = call_function(lw, callee, arguments);
    else if (kind == VALUE_INTRINSIC)
        result = intrinsic_call(lw, callee, arguments);
    else if (kind == VALUE_METHOD)
        result = call_method(lw, callee, arguments);
    else if (kind == VALUE_CLASS)
        result = instantiate(lw, callee, arguments);
    else if (kind == VALUE_DTYPE)
        result = call_dtype(lw, callee->dtype, arguments);
    else if (kind == VALUE_OBJECT)
        result = call_with(lw, attribute_get(lw, callee, "__call__"), arguments);
    else if (kind == VALUE_FOREIGN)
        refuse_foreign(lw, callee);
    else
        REFUSE(lw, TYPE, "a value of type %s cannot be called", value_type_name(callee));
    unnest(lw);
    bool is_users = kind == VALUE_FUNCTION && !callee->frame->module->is_library;
    return is_users ? result : with_was_list(lw, result, false);
}

const Value *call_on(Lowering *lw, const Value *callee, const Value *const *arguments,
                     size_t count) {
    return call_with(lw, callee, &(Arguments){.positional = {(const Value **)arguments, count}});
}
