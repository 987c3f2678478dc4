/* Classes, objects and attributes. */
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"

const Value *make_class(Lowering *lw, const Syntax *definition) {
    Values bases = {0};
    for (size_t i = 0; i < definition->children[0]->count; i++) {
        const Syntax *base = definition->children[0]->children[i];
        if (base->kind == SYNTAX_KEYWORD)
            REFUSE(lw, UNSUPPORTED, "a class with keywords is outside the language");
        evaluate_into(lw, base, &bases);
    }
    Frame *outside = lw->place.frame;
    Value *type = value_with_items(lw, VALUE_CLASS, bases.items, bases.count);
    type->syntax = definition;
    type->frame = frame_create(lw, definition->scope, outside, outside->module);
    type->frame->defined_class = type;
    if (!outside->module->is_library) {
        lw->place.frame = type->frame;
        execute(lw, definition->children[1]);
        lw->place.frame = outside;
    }
    return type;
}

/* The library's classes define each member when it is first wanted. */
static const Value *own_member(Lowering *lw, const Value *type, const char *name) {
    const Symbol *symbol = scope_find(type->frame->scope, name);
    if (!symbol || !symbol_is_local(symbol))
        return NULL;
    const Cell *cell = &type->frame->cells[symbol->index];
    const Syntax *body = type->syntax->children[1];
    for (size_t i = 0; !cell->value && type->frame->module->is_library && i < body->count; i++) {
        const Syntax *statement = body->children[i];
        const char *bound = statement->count > 1 && !statement->text ? statement->children[1]->text
                                                                     : statement->text;
        if (bound && strcmp(bound, name) == 0)
            execute_aside(lw, type->frame, statement);
    }
    return cell->value;
}

static const Value *class_member(Lowering *lw, const Value *type, const char *name, bool own_too) {
    const Value *found = own_too ? own_member(lw, type, name) : NULL;
    nest(lw);
    for (size_t i = 0; !found && i < type->count; i++)
        if (type->items[i]->kind == VALUE_CLASS)
            found = class_member(lw, type->items[i], name, true);
    unnest(lw);
    return found;
}

bool class_derives(const Value *type, const Value *base) {
    for (size_t i = 0; type->kind == VALUE_CLASS && i < type->count; i++)
        if (class_derives(type->items[i], base))
            return true;
    return type == base;
}

bool object_is_tuple(const Value *object) {
    const Value *type = object->type;
    return !type || (type->count > 0 && type->items[0]->kind == VALUE_FOREIGN &&
                     strcmp(type->items[0]->text, "typing.NamedTuple") == 0);
}

const Value *class_of(Lowering *lw, const Value *value) {
    ValueKind kind = value->kind;
    if (kind == VALUE_OBJECT && value->type)
        return value->type;
    if (kind == VALUE_ARRAY)
        return library_get(lw, "numpy", "ndarray");
    const char *name = kind == VALUE_OBJECT ? "dict" : value_type_name(value);
    if (kind == VALUE_NODE && value->weak)
        name = node_is_float(value->node)                ? "float"
               : value->node->type.dtype == SUFFICE_BOOL ? "bool"
                                                         : "int";
    const Value *type = library_find(lw, "_builtins", name);
    return type && type->kind == VALUE_CLASS ? type : NULL;
}

const Value *make_instance(Lowering *lw, const Value *type) {
    if (type->kind != VALUE_CLASS)
        REFUSE(lw, TYPE, "expected a class, not a value of type %s", value_type_name(type));
    Value *object = make_container(lw, VALUE_OBJECT, make_tuple(lw, NULL, 0));
    object->type = type;
    return object;
}

/* As a dataclass or a named tuple does. */
static void fill_fields(Lowering *lw, const Value *object, const Arguments *arguments) {
    const Syntax *definition = object->type->syntax;
    const Syntax *body = definition->children[1];
    size_t next = 0;
    size_t named = 0;
    for (size_t i = 0; i < body->count; i++) {
        if (body->children[i]->kind != SYNTAX_DECLARATION ||
            body->children[i]->children[1]->kind != SYNTAX_NAME)
            continue;
        const char *name = body->children[i]->children[1]->text;
        const Value *value = arguments_find(arguments, name);
        if (next < arguments->positional.count)
            value = arguments->positional.items[next++];
        else
            named += value != NULL;
        value = value ? value : own_member(lw, object->type, name);
        if (!value)
            REFUSE(lw, TYPE, "%s() is missing an argument for '%s'", definition->text, name);
        table_set(lw, object, make_string(lw, name), value);
    }
    if (next < arguments->positional.count || named < arguments->names.count)
        REFUSE(lw, TYPE, "%s() was given arguments that match none of its fields",
               definition->text);
    const Value *finish = attribute_find(lw, object, "__post_init__");
    if (finish)
        call_on(lw, finish, NULL, 0);
}

static const Value *make_method(Lowering *lw, const Value *function, const Value *first) {
    return value_with_items(lw, VALUE_METHOD, VALUES(function, first));
}

const Value *instantiate(Lowering *lw, const Value *type, const Arguments *arguments) {
    const Value *create = own_member(lw, type, "__new__");
    const Value *object =
        create ? call_with(lw, make_method(lw, create, type), arguments) : make_instance(lw, type);
    if (object->kind != VALUE_OBJECT || object->type != type)
        return object;
    const Value *initialise = class_member(lw, type, "__init__", true);
    if (initialise)
        call_with(lw, make_method(lw, initialise, object), arguments);
    else if (!create)
        fill_fields(lw, object, arguments);
    return object;
}

const Value *make_super(Lowering *lw) {
    const Frame *frame = lw->place.frame;
    if (!frame->scope || !frame->parent->defined_class || frame->scope->symbols.count == 0 ||
        !frame->cells[0].value)
        REFUSE(lw, TYPE, "super() must stand directly in a method");
    const Value *type = frame->parent->defined_class;
    if (type->count > 1)
        REFUSE(lw, UNSUPPORTED, "super() in a class with several bases is outside the language");
    return value_with_items(lw, VALUE_SUPER, VALUES(type, frame->cells[0].value));
}

static bool is_builtin_instance(const Value *value, const char *name) {
    return value->kind == VALUE_OBJECT && value->type && value->type->frame->module->is_library &&
           strcmp(value->type->syntax->text, name) == 0;
}

/* A class's member, as seen through an instance or, if that is NULL, through the class. */
static const Value *bind_member(Lowering *lw, const Value *member, const Value *type,
                                const Value *instance) {
    if (!member)
        return NULL;
    if (instance && (member->kind == VALUE_FUNCTION ||
                     (member->kind == VALUE_INTRINSIC && type->frame->module->is_library &&
                      instance->kind != VALUE_OBJECT)))
        return make_method(lw, member, instance);
    if (instance && is_builtin_instance(member, "property"))
        return call_on(lw, attribute_get(lw, member, "function"), VALUES(instance));
    if (is_builtin_instance(member, "classmethod"))
        return make_method(lw, attribute_get(lw, member, "function"), type);
    return is_builtin_instance(member, "staticmethod") ? attribute_get(lw, member, "function")
                                                       : member;
}

static const Value *dtype_attribute(Lowering *lw, const Value *dtype, const char *name) {
    static const char *const names[DTYPE_COUNT] = {"bool",  "uint8",   "int32",
                                                   "int64", "float32", "float64"};
    static const char *const kinds[DTYPE_COUNT] = {"b", "u", "i", "i", "f", "f"};
    if (strcmp(name, "kind") == 0 || strcmp(name, "name") == 0)
        return make_string(lw, (name[0] == 'k' ? kinds : names)[dtype->dtype]);
    if (strcmp(name, "itemsize") == 0)
        return make_integer(lw, (int64_t)suffice_dtype_size(dtype->dtype));
    return strcmp(name, "type") == 0 ? dtype : NULL;
}

static const Value *numeric_attribute(Lowering *lw, const Value *value, const char *name) {
    if (strcmp(name, "shape") == 0) {
        Value *shape = (Value *)shape_tuple(lw, elements_of(lw, value)->type.shape);
        shape->node = elements_of(lw, value);
        return shape;
    }
    if (strcmp(name, "ndim") == 0)
        return make_integer(lw, node_rank(elements_of(lw, value)));
    if (strcmp(name, "dtype") == 0)
        return make_dtype(lw, elements_of(lw, value)->type.dtype);
    const Value *type = library_get(lw, "numpy", "ndarray");
    return bind_member(lw, class_member(lw, type, name, true), type, value);
}

static const Value *slice_attribute(const Value *slice, const char *name) {
    static const char *const names[] = {"start", "stop", "step"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return slice->items[i];
    return NULL;
}

const Value *attribute_find(Lowering *lw, const Value *object, const char *name) {
    ValueKind kind = usable(lw, object)->kind;
    if (kind == VALUE_MODULE)
        return namespace_find(lw, object->module, name);
    if (is_numeric(object))
        return numeric_attribute(lw, object, name);
    if (kind == VALUE_DTYPE)
        return dtype_attribute(lw, object, name);
    if (kind == VALUE_SLICE)
        return slice_attribute(object, name);
    if (kind == VALUE_FOREIGN) {
        Value *member = value_create(lw, VALUE_FOREIGN);
        member->text = arena_printf(lw->arena, "%s.%s", object->text, name);
        return member;
    }
    if (kind == VALUE_CLASS)
        return bind_member(lw, class_member(lw, object, name, true), object, NULL);
    if (kind == VALUE_SUPER) {
        const Value *member = class_member(lw, object->items[0], name, false);
        if (!member && strcmp(name, "__init__") == 0)
            member = library_get(lw, "_builtins", "_initialise_nothing");
        return bind_member(lw, member, object->items[0], object->items[1]);
    }
    const Value *field =
        kind == VALUE_OBJECT ? table_find(lw, object, make_string(lw, name)) : NULL;
    const Value *type = field ? NULL : class_of(lw, object);
    return type ? bind_member(lw, class_member(lw, type, name, true), type, object) : field;
}

const Value *attribute_get(Lowering *lw, const Value *object, const char *name) {
    const Value *found = attribute_find(lw, object, name);
    if (found)
        return found;
    if (object->kind == VALUE_MODULE)
        refuse_member(lw, object->module, name);
    if (object->kind == VALUE_OBJECT && !object->type)
        REFUSE(lw, NAME, "this argument has no field '%s'", name);
    REFUSE(lw, TYPE, "a value of type %s has no attribute '%s' in Suffice",
           object->kind == VALUE_OBJECT ? object->type->syntax->text : value_type_name(object),
           name);
}

void attribute_set(Lowering *lw, const Value *object, const char *name, const Value *value) {
    if (object->kind != VALUE_OBJECT)
        REFUSE(lw, UNSUPPORTED, "the attributes of a value of type %s cannot be assigned",
               value_type_name(object));
    table_set(lw, object, make_string(lw, name), value);
}
