/* From a request's arguments to the graph's inputs, and to the values that the program sees. */
#include <stdlib.h>
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"
#include "ir/dump.h"

#define GLOBAL_PREFIX "global."
#define DICT_MARK "__dict__"

/* A type from an annotation or a type argument. Each extent has a name, or else is a constant. */
typedef struct {
    Dtype dtype;
    int rank;
    const char *names[MAX_RANK];
    int64_t extents[MAX_RANK];
} Declared;

Input *input_of(const Lowering *lw, const Node *node) {
    return node->op == OP_INPUT ? map_get(&lw->refinements->inputs, node->text, strlen(node->text))
                                : NULL;
}

static bool read_annotation(Lowering *lw, const Syntax *annotation, Declared *type) {
    if (!annotation)
        return false;
    bool shaped = annotation->kind == SYNTAX_SUBSCRIPT;
    const Syntax *head = shaped ? annotation->children[0] : annotation;
    if (head->kind != SYNTAX_NAME && head->kind != SYNTAX_ATTRIBUTE)
        return false;
    const char *name = strcmp(head->text, "boolean") == 0 ? "bool" : head->text;
    bool is_hint = annotation->kind == SYNTAX_NAME && strcmp(head->text, "bool") == 0;
    if (is_hint || !dtype_from_name(name, strlen(name), &type->dtype))
        return false;
    const Value *extents = shaped ? evaluate(lw, annotation->children[1]) : make_tuple(lw, NULL, 0);
    if (extents->kind != VALUE_TUPLE)
        extents = make_tuple(lw, VALUES(extents));
    if (extents->count > MAX_RANK)
        REFUSE(lw, LIMIT, "a rank of %u is past the limit of %d", extents->count, MAX_RANK);
    for (type->rank = 0; type->rank < (int)extents->count; type->rank++) {
        const Value *extent = extents->items[type->rank];
        if (extent->kind == VALUE_STRING)
            type->names[type->rank] = constant_string(lw, extent, "a size's name");
        else if ((type->extents[type->rank] = constant_integer(lw, extent, "an extent")) < 0)
            REFUSE(lw, VALUE, "an extent cannot be negative");
    }
    return true;
}

static Declared read_type_argument(Lowering *lw, const char *text) {
    Type type = type_read(lw->graph, text);
    Declared declared = {.dtype = type.dtype, .rank = type.shape->rank};
    for (int axis = 0; axis < declared.rank; axis++) {
        declared.names[axis] = type.shape->extents[axis]->text;
        declared.extents[axis] = type.shape->extents[axis]->number;
    }
    return declared;
}

static Size *axis_size(Lowering *lw, Input *input, int axis) {
    if (!input->sizes[axis]) {
        input->sizes[axis] = NEW(lw->refinements->arena, Size);
        *input->sizes[axis] = (Size){.example = UNKNOWN, .input = input->name, .axis = axis};
    }
    return size_root(input->sizes[axis]);
}

static void name_size(Lowering *lw, Size *size, const char *name) {
    Refinements *refinements = lw->refinements;
    size_t length = strlen(name);
    Size *known = map_get(&refinements->declared_sizes, name, length);
    if (known) {
        sizes_unite(lw, known, size);
    } else {
        size->declared = size->declared ? size->declared : arena_string(refinements->arena, name);
        map_put(&refinements->declared_sizes, name, length, size);
    }
    /* An earlier input has been made from a size that has now changed, or with this name. */
    const Size *used = map_get(&refinements->sizes_by_name, name, length);
    refinements->stale |= used && (used != size_root(size) || used->constant);
}

static void apply_declared(Lowering *lw, Input *input, const Declared *type, bool typed_already) {
    if (typed_already && input->rank != type->rank)
        REFUSE(lw, TYPE, "'%s' is declared with rank %d, but its argument has rank %d", input->name,
               type->rank, input->rank);
    bool converts =
        !typed_already || input->open_dtype || input->argument->kind == SUFFICE_ARGUMENT_NUMBER;
    if (!converts && input->dtype != type->dtype)
        REFUSE(lw, TYPE, "'%s' is declared %s, but its argument is %s", input->name,
               suffice_dtype_name(type->dtype), suffice_dtype_name(input->dtype));
    input->dtype = type->dtype;
    input->rank = type->rank;
    input->open_dtype = input->open_rank = false;
    for (int axis = 0; axis < type->rank; axis++) {
        Size *size = axis_size(lw, input, axis);
        if (type->names[axis]) {
            name_size(lw, size, type->names[axis]);
            continue;
        }
        if (size->example != UNKNOWN && size->example != type->extents[axis])
            REFUSE(lw, VALUE, "axis %d of '%s' is declared as %lld, but its argument's is %lld",
                   axis, input->name, (long long)type->extents[axis], (long long)size->example);
        size->example = type->extents[axis];
        size->constant = true;
    }
}

static bool holds_rows(const LowerRequest *request, const char *name) {
    for (size_t i = 0; i < request->row_count; i++)
        if (strcmp(request->row_names[i], name) == 0)
            return true;
    return false;
}

/* A few weights or coefficients beside much longer data are worth unrolling. */
static bool is_short_vector(const LowerRequest *request, int64_t length) {
    enum { FEW = 16, MUCH_LONGER = 4 };
    for (size_t i = 0; length > 1 && length <= FEW && i < request->argument_count; i++) {
        const suffice_argument *other = &request->arguments[i];
        bool is_array =
            other->kind == SUFFICE_ARGUMENT_TENSOR || other->kind == SUFFICE_ARGUMENT_LOOSE;
        if (is_array && other->tensor.rank > 0 && other->tensor.shape[0] > MUCH_LONGER * length)
            return true;
    }
    return length == 1;
}

static void describe_tensor(Lowering *lw, const LowerRequest *request, Input *input, bool rows) {
    const Tensor *tensor = &input->argument->tensor;
    input->open_dtype = input->argument->kind == SUFFICE_ARGUMENT_LOOSE;
    input->dtype = input->open_dtype ? SUFFICE_F64 : tensor->dtype;
    input->rank = tensor->rank;
    for (int axis = 0; axis < tensor->rank; axis++) {
        Size *size = axis_size(lw, input, axis);
        size->example = tensor->shape[axis];
        size->constant =
            !input->annotated && (axis > 0 ? size->example <= SHORT_EXTENT
                                           : !rows && is_short_vector(request, size->example));
    }
}

static void describe(Lowering *lw, const LowerRequest *request, Input *input,
                     const Syntax *annotation) {
    Declared declared = {0};
    input->annotated = read_annotation(lw, annotation, &declared);
    bool rows = holds_rows(request, input->name);
    if (!input->argument) {
        input->dtype = SUFFICE_F64;
        input->rank = rows;
        input->open_dtype = input->open_rank = true;
    } else if (input->argument->kind == SUFFICE_ARGUMENT_TYPE) {
        Declared given = read_type_argument(lw, input->argument->text);
        apply_declared(lw, input, &given, false);
    } else {
        describe_tensor(lw, request, input, rows);
    }
    if (input->annotated)
        apply_declared(lw, input, &declared, input->argument != NULL);
    if (rows && input->rank > 0)
        axis_size(lw, input, 0)->is_rows = true;
}

static unsigned input_flags(const Input *input) {
    const suffice_argument *argument = input->argument;
    if (input->is_state)
        return INPUT_STATE;
    if (!argument || argument->kind == SUFFICE_ARGUMENT_TYPE ||
        tensor_is_row_major(&argument->tensor))
        return 0;
    return tensor_is_column_major(&argument->tensor) ? INPUT_COLUMN_MAJOR : INPUT_STRIDED;
}

static const Value *input_value(Lowering *lw, Input *input) {
    const Node *extents[MAX_RANK];
    for (int axis = 0; axis < input->rank; axis++)
        extents[axis] = size_node(lw, axis_size(lw, input, axis));
    Type type = {input->dtype, graph_shape(lw->graph, input->rank, extents)};
    const Node *node = build_input(lw->graph, input->name, type, input_flags(input));
    input->storage = NULL;
    if (input->rank > 0) {
        const Value *array = make_array(lw, node);
        input->storage = array->storage;
        input->storage->is_input = true;
        input->storage->is_strided = input_flags(input) & INPUT_STRIDED;
        input->storage->cell.name = input->name;
        bool is_list = input->argument && input->argument->is_list;
        return with_was_list(lw, array, is_list && !input->annotated && !lw->module->is_expression);
    }
    Scalar value = {0};
    if (input->baked && example_of(lw, node, &value.integer))
        node = build_scalar(lw->graph, input->dtype, value);
    bool weak = input->argument && !input->annotated &&
                (input->argument->kind == SUFFICE_ARGUMENT_NUMBER ||
                 input->argument->kind == SUFFICE_ARGUMENT_LOOSE);
    const Value *scalar = make_node(lw, node, weak);
    bool is_shared = input->argument && input->argument->is_shared && !input->is_state;
    return is_shared ? as_shared(lw, scalar, NULL) : scalar;
}

typedef struct {
    const char *name; /* in full, such as "p.mu" */
    const char *rest; /* what is left of it to be matched: "mu", or "" */
    const suffice_argument *argument;
    bool is_state;
} Given;

typedef LIST(Given) Givens;

static const Value *given_value(Lowering *lw, const LowerRequest *request, const Given *given,
                                const Syntax *annotation) {
    const suffice_argument *argument = given->argument;
    if (argument && argument->kind == SUFFICE_ARGUMENT_NONE)
        return &NONE;
    if (argument && argument->kind == SUFFICE_ARGUMENT_STRING)
        return make_string(lw, argument->text);
    Refinements *refinements = lw->refinements;
    Input *input = map_get(&refinements->inputs, given->name, strlen(given->name));
    if (!input) {
        input = NEW(refinements->arena, Input);
        *input = (Input){.name = arena_string(refinements->arena, given->name),
                         .argument = argument,
                         .is_state = given->is_state};
        describe(lw, request, input, annotation);
        map_put(&refinements->inputs, given->name, strlen(given->name), input);
    }
    if (input->argument != argument)
        REFUSE(lw, UNSUPPORTED, "'%s' names both a parameter and a state variable", given->name);
    return input_value(lw, input);
}

typedef struct {
    const char *key;
    Givens members;
} Group;

typedef struct {
    Map by_key;
    LIST(Group *) in_order;
} Groups;

/* Sorts arguments by the next part of their names. */
static Groups group_givens(Lowering *lw, const Givens *givens) {
    Groups groups = {.by_key = {.arena = lw->arena}};
    for (size_t i = 0; i < givens->count; i++) {
        Given given = givens->items[i];
        size_t length = strcspn(given.rest, ".");
        Group *group = map_get(&groups.by_key, given.rest, length);
        if (!group) {
            group = NEW(lw->arena, Group);
            group->key = arena_substring(lw->arena, given.rest, length);
            map_put(&groups.by_key, given.rest, length, group);
            PUSH(lw->arena, &groups.in_order, group);
        }
        given.rest += length + (given.rest[length] == '.');
        if (group->members.count && (!*given.rest || !*group->members.items[0].rest))
            REFUSE(lw, TYPE, "there are two arguments for '%s'", group->key);
        PUSH(lw->arena, &group->members, given);
    }
    return groups;
}

/* One argument, or a record of fields; fields that count from 0 make a tuple, and one that is
 * named DICT_MARK makes the rest a dict. */
static const Value *group_value(Lowering *lw, const LowerRequest *request, const Group *group,
                                const Syntax *annotation) {
    if (!*group->members.items[0].rest)
        return given_value(lw, request, &group->members.items[0], annotation);
    nest(lw);
    Groups fields = group_givens(lw, &group->members);
    Values values = {0};
    Values entries = {0};
    bool counted = true;
    bool is_dict = false;
    for (size_t i = 0; i < fields.in_order.count; i++) {
        const Group *field = fields.in_order.items[i];
        if (strcmp(field->key, DICT_MARK) == 0) {
            is_dict = true;
            continue;
        }
        counted &= strcmp(field->key, arena_printf(lw->arena, "%zu", i)) == 0;
        PUSH(lw->arena, &values, group_value(lw, request, field, NULL));
        PUSH(lw->arena, &entries, make_string(lw, field->key));
        PUSH(lw->arena, &entries, values.items[values.count - 1]);
    }
    unnest(lw);
    if (counted && !is_dict)
        return make_tuple(lw, values.items, values.count);
    Value *record = make_container(lw, VALUE_OBJECT, make_tuple(lw, entries.items, entries.count));
    record->is_dict = is_dict;
    record->storage->read_only = "the caller would not see the change";
    return record;
}

/* In an expression, an argument such as `e` takes the place of the library's name. */
static bool replaces_constant(const Module *module, const char *name) {
    const Symbol *symbol = module->is_expression ? scope_find(module->entry->scope, name) : NULL;
    return symbol && !symbol_is_local(symbol);
}

static const char *global_name(const Module *module, const suffice_argument *argument) {
    if (!argument->name)
        return NULL;
    if (strncmp(argument->name, GLOBAL_PREFIX, strlen(GLOBAL_PREFIX)) == 0)
        return argument->name + strlen(GLOBAL_PREFIX);
    return replaces_constant(module, argument->name) ? argument->name : NULL;
}

void bind_globals(Lowering *lw, const LowerRequest *request) {
    Givens givens = {0};
    for (size_t i = 0; i < request->argument_count; i++) {
        const suffice_argument *argument = &request->arguments[i];
        const char *name = global_name(lw->module, argument);
        if (name)
            PUSH(lw->arena, &givens, (Given){argument->name, name, argument, false});
    }
    Groups groups = group_givens(lw, &givens);
    for (size_t i = 0; i < groups.in_order.count; i++) {
        const Group *group = groups.in_order.items[i];
        cell_set(lw, namespace_cell(lw, lw->main, group->key),
                 group_value(lw, request, group, NULL));
    }
}

/* A state variable has memory of its own, so the array that it started as must go out of use. */
static void retire_first_value(Lowering *lw, const Cell *cell) {
    if (!cell->value || cell->value->kind != VALUE_ARRAY || cell->value->storage->is_input)
        return;
    Storage *storage = cell->value->storage;
    storage_read(lw, storage);
    storage->cell.value = make_poison(lw, SUFFICE_ERROR_UNSUPPORTED, NULL,
                                      "the state variable '%s' shares its array with another name: "
                                      "give it a copy at the top level",
                                      cell->name);
}

void bind_state(Lowering *lw, const LowerRequest *request) {
    for (size_t i = 0; i < lw->module->state.count; i++) {
        const suffice_argument *value = &lw->module->state.items[i];
        for (size_t k = 0; k < request->state_count; k++)
            if (strcmp(request->state[k].name, value->name) == 0)
                value = &request->state[k];
        Cell *cell = namespace_cell(lw, lw->main, value->name);
        cell->is_state = true;
        retire_first_value(lw, cell);
        cell_set(lw, cell, given_value(lw, request, &(Given){value->name, "", value, true}, NULL));
    }
}

/* The parameters, in order */

static bool takes_position(const Syntax *parameter) {
    return parameter->parameter_kind <= PARAMETER_ORDINARY;
}

/* An argument with no name takes the next position, whether or not named ones come before it. */
static Givens name_arguments(Lowering *lw, const LowerRequest *request) {
    const Syntax *parameters = lw->module->entry->children[0];
    Givens givens = {0};
    size_t next = 0;
    size_t extra = 0;
    for (size_t i = 0; i < request->argument_count; i++) {
        const suffice_argument *argument = &request->arguments[i];
        const char *name = argument->name;
        const Syntax *parameter = next < parameters->count ? parameters->children[next] : NULL;
        if (!name && parameter && takes_position(parameter))
            name = parameters->children[next++]->text;
        else if (!name && parameter && parameter->parameter_kind == PARAMETER_REST)
            name = arena_printf(lw->arena, "%s.%zu", parameter->text, extra++);
        else if (!name)
            REFUSE(lw, TYPE, "%s() takes %zu arguments by position, and was given more",
                   lw->module->entry_name, next);
        if (!global_name(lw->module, argument))
            PUSH(lw->arena, &givens, (Given){name, name, argument, false});
    }
    return givens;
}

static const Value *parameter_value(Lowering *lw, const LowerRequest *request,
                                    const Syntax *parameter, const Group *group) {
    Position outside = lw->graph->position;
    locate(lw, parameter);
    const Value *value = NULL;
    if (group)
        value = group_value(lw, request, group, parameter->children[0]);
    else if (request->infer_missing && !parameter->children[1] &&
             parameter->parameter_kind != PARAMETER_REST)
        value = given_value(lw, request, &(Given){.name = parameter->text}, parameter->children[0]);
    lw->graph->position = outside;
    return value;
}

Arguments bind_parameters(Lowering *lw, const LowerRequest *request) {
    const Syntax *parameters = lw->module->entry->children[0];
    Givens givens = name_arguments(lw, request);
    Groups groups = group_givens(lw, &givens);
    Arguments arguments = {0};
    for (size_t i = 0; i < parameters->count; i++) {
        const Syntax *parameter = parameters->children[i];
        if (parameter->parameter_kind == PARAMETER_KEYWORDS)
            break;
        Group *group = map_get(&groups.by_key, parameter->text, strlen(parameter->text));
        const Value *value = parameter_value(lw, request, parameter, group);
        if (group)
            group->members.count = 0;
        if (value && parameter->parameter_kind == PARAMETER_REST) {
            const Value *rest = as_tuple(lw, value);
            for (size_t k = 0; k < rest->count; k++)
                PUSH(lw->arena, &arguments.positional, rest->items[k]);
        } else if (value && takes_position(parameter) && arguments.positional.count == i) {
            PUSH(lw->arena, &arguments.positional, value);
        } else if (value) {
            arguments_add_named(lw, &arguments, parameter->text, value);
        }
    }
    for (size_t i = 0; i < groups.in_order.count; i++) {
        const Group *group = groups.in_order.items[i];
        if (group->members.count)
            arguments_add_named(lw, &arguments, group->key, group_value(lw, request, group, NULL));
    }
    return arguments;
}
