/* The builder writes the syntax tree of a function with one assignment for each step. */
#include "suffice/builder.h"

#include <string.h>

#include "driver/arguments.h"
#include "driver/function.h"
#include "frontend/bounds.h"
#include "frontend/module.h"
#include "ir/dump.h"

struct suffice_builder {
    Arena *arena;
    Source source;
    SyntaxList parameters, steps;
    Map parameter_names;
    suffice_error *error;
};

/* The arguments of any call. */
typedef struct {
    SyntaxKind kind;
    const char *text, *type;
    Scalar number;
    const suffice_value *values;
    const char *const *keywords;
    size_t count;
} Step;

static Position next_position(const suffice_builder *builder) {
    return (Position){.source = &builder->source, .line = (int)builder->steps.count + 1};
}

static Syntax *node(suffice_builder *builder, SyntaxKind kind, const char *text,
                    Syntax *const *children, size_t count) {
    Syntax *syntax = syntax_create(builder->arena, kind, next_position(builder), children, count);
    syntax->text = text ? arena_string(builder->arena, text) : NULL;
    return syntax;
}

static Syntax *variable(suffice_builder *builder, size_t step) {
    return node(builder, SYNTAX_NAME, arena_printf(builder->arena, "%%%zu", step), NULL, 0);
}

static Syntax *use(suffice_builder *builder, suffice_value value) {
    if (value.builder != builder || value.step == 0 || value.step > builder->steps.count)
        fail(SUFFICE_ERROR_VALUE, next_position(builder), "this value is not from this builder");
    return variable(builder, value.step);
}

static const char *required_text(const suffice_builder *builder, const Step *step) {
    if (!step->text)
        fail(SUFFICE_ERROR_VALUE, next_position(builder), "a name or a text is NULL");
    return step->text;
}

/* A dot would make it a field, and a percent sign a step. */
static bool is_plain_name(const char *name) { return *name && !strpbrk(name, ".%"); }

static Syntax *annotation_of(suffice_builder *builder, const char *text) {
    Graph *graph = graph_create(builder->arena);
    graph->position = next_position(builder);
    Type type = type_read(graph, text);
    Syntax *extents[MAX_RANK];
    for (int axis = 0; axis < type.shape->rank; axis++) {
        const Node *extent = type.shape->extents[axis];
        extents[axis] =
            node(builder, extent->text ? SYNTAX_STRING : SYNTAX_INTEGER, extent->text, NULL, 0);
        extents[axis]->integer = extent->number;
    }
    Syntax *shape = node(builder, SYNTAX_TUPLE, NULL, extents, (size_t)type.shape->rank);
    graph_destroy(graph);
    Syntax *dtype = node(builder, SYNTAX_NAME, suffice_dtype_name(type.dtype), NULL, 0);
    return node(builder, SYNTAX_SUBSCRIPT, NULL, CHILDREN(dtype, shape));
}

static Syntax *add_parameter(suffice_builder *builder, const Step *step) {
    const char *name = required_text(builder, step);
    if (!is_plain_name(name) || map_get(&builder->parameter_names, name, strlen(name)))
        fail(SUFFICE_ERROR_NAME, next_position(builder),
             "'%s' cannot name a parameter: it is taken, or empty, or holds '.' or '%%'", name);
    Syntax *parameter =
        node(builder, SYNTAX_PARAMETER, name,
             CHILDREN(step->type ? annotation_of(builder, step->type) : NULL, NULL));
    parameter->parameter_kind = PARAMETER_ORDINARY;
    map_put(&builder->parameter_names, name, strlen(name), parameter);
    PUSH(builder->arena, &builder->parameters, parameter);
    return node(builder, SYNTAX_NAME, name, NULL, 0);
}

static Syntax *operation_of(suffice_builder *builder, const Step *step) {
    const char *symbol = required_text(builder, step);
    bool unary = step->count == 1;
    Operator end = unary ? OPERATOR_NOT + 1 : OPERATOR_NEGATE;
    Operator found = unary ? OPERATOR_NEGATE : OPERATOR_ADD;
    while (found < end && strcmp(operator_spelling(found), symbol) != 0)
        found++;
    if (found == end)
        fail(SUFFICE_ERROR_SYNTAX, next_position(builder), "'%s' is not a %s operator", symbol,
             unary ? "unary" : "binary");
    Syntax *applied =
        node(builder, SYNTAX_OPERATION, NULL, CHILDREN(use(builder, step->values[!unary])));
    applied->operation = found;
    return unary ? applied
                 : node(builder, SYNTAX_CHAIN, NULL,
                        CHILDREN(use(builder, step->values[0]), applied));
}

static Syntax *callee_of(suffice_builder *builder, const char *path) {
    enum { MAX_PARTS = 8 };
    Syntax *callee = NULL;
    char *rest = arena_string(builder->arena, path);
    for (int parts = 1; rest; parts++) {
        const char *name = strsep(&rest, ".");
        if (!is_plain_name(name) || parts > MAX_PARTS)
            fail(SUFFICE_ERROR_NAME, next_position(builder), "'%s' is not a function's name", path);
        callee = callee ? node(builder, SYNTAX_ATTRIBUTE, name, CHILDREN(callee))
                        : node(builder, SYNTAX_NAME, name, NULL, 0);
    }
    return callee;
}

static Syntax *syntax_of(suffice_builder *builder, const Step *step) {
    if (step->kind == SYNTAX_PARAMETER)
        return add_parameter(builder, step);
    if (step->kind == SYNTAX_OPERATION)
        return operation_of(builder, step);
    if (step->count && !step->values)
        fail(SUFFICE_ERROR_VALUE, next_position(builder), "the list of values is NULL");
    SyntaxList parts = {0};
    if (step->kind == SYNTAX_CALL)
        PUSH(builder->arena, &parts, callee_of(builder, required_text(builder, step)));
    for (size_t i = 0; i < step->count; i++) {
        Syntax *part = use(builder, step->values[i]);
        if (step->keywords && step->keywords[i])
            part = node(builder, SYNTAX_KEYWORD, step->keywords[i], CHILDREN(part));
        PUSH(builder->arena, &parts, part);
    }
    if (step->kind == SYNTAX_ASSERT)
        PUSH(builder->arena, &parts, NULL);
    bool has_text = step->kind == SYNTAX_STRING || step->kind == SYNTAX_ASSERT;
    Syntax *syntax = node(builder, step->kind, has_text ? required_text(builder, step) : NULL,
                          parts.items, parts.count);
    syntax->integer = step->number.integer;
    return syntax;
}

static void append_step(suffice_builder *builder, const Step *step) {
    if (builder->steps.count == MAX_BUILDER_STEPS)
        fail(SUFFICE_ERROR_LIMIT, next_position(builder),
             "the function is past the limit of %d steps", MAX_BUILDER_STEPS);
    Syntax *syntax = syntax_of(builder, step);
    if (step->kind != SYNTAX_ASSERT && step->kind != SYNTAX_RETURN)
        syntax = node(builder, SYNTAX_ASSIGN, NULL,
                      CHILDREN(syntax, variable(builder, builder->steps.count + 1)));
    PUSH(builder->arena, &builder->steps, syntax);
}

static suffice_value add_step(suffice_builder *builder, Step step) {
    if (!builder || builder->error)
        return (suffice_value){0};
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        builder->error = guard.error;
        return (suffice_value){0};
    }
    append_step(builder, &step);
    guard_leave(&guard);
    return (suffice_value){builder, (uint32_t)builder->steps.count};
}

suffice_builder *suffice_builder_create(const char *name) {
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        suffice_error_free(guard.error);
        return NULL;
    }
    Arena *arena = guard_arena(&guard);
    suffice_builder *builder = NEW(arena, suffice_builder);
    builder->source.path = arena_string(arena, name ? name : "function");
    builder->arena = builder->parameter_names.arena = guard_keep_arena(&guard);
    guard_leave(&guard);
    return builder;
}

void suffice_builder_free(suffice_builder *builder) {
    if (!builder)
        return;
    suffice_error_free(builder->error);
    arena_destroy(builder->arena);
}

suffice_error *suffice_builder_finish(suffice_builder *builder, suffice_value result,
                                      suffice_function **function) {
    add_step(builder, (Step){.kind = SYNTAX_RETURN, .values = &result, .count = 1});
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        if (builder && builder->error == guard.error)
            builder->error = NULL;
        suffice_builder_free(builder);
        return guard.error;
    }
    REQUIRE_POINTER(function);
    *function = NULL;
    if (!builder)
        fail_out_of_memory();
    if (builder->error)
        fail_with(builder->error);
    Syntax *body = node(builder, SYNTAX_BLOCK, NULL, builder->steps.items, builder->steps.count);
    Module *module = module_of_function(builder->arena, &builder->source, builder->source.path,
                                        &builder->parameters, body);
    module->is_expression = true;
    *function = function_from_module(builder->arena, module);
    return guard_leave(&guard);
}

suffice_value suffice_builder_parameter(suffice_builder *builder, const char *name,
                                        const char *type) {
    return add_step(builder, (Step){.kind = SYNTAX_PARAMETER, .text = name, .type = type});
}

suffice_value suffice_builder_real(suffice_builder *builder, double value) {
    return add_step(builder, (Step){.kind = SYNTAX_REAL, .number.real = value});
}

suffice_value suffice_builder_integer(suffice_builder *builder, int64_t value) {
    return add_step(builder, (Step){.kind = SYNTAX_INTEGER, .number.integer = value});
}

suffice_value suffice_builder_boolean(suffice_builder *builder, bool value) {
    return add_step(builder, (Step){.kind = SYNTAX_BOOLEAN, .number.integer = value});
}

suffice_value suffice_builder_string(suffice_builder *builder, const char *text) {
    return add_step(builder, (Step){.kind = SYNTAX_STRING, .text = text});
}

suffice_value suffice_builder_none(suffice_builder *builder) {
    return add_step(builder, (Step){.kind = SYNTAX_NONE});
}

suffice_value suffice_builder_tuple(suffice_builder *builder, const suffice_value *items,
                                    size_t count) {
    return add_step(builder, (Step){.kind = SYNTAX_TUPLE, .values = items, .count = count});
}

suffice_value suffice_builder_unary(suffice_builder *builder, const char *symbol,
                                    suffice_value operand) {
    return add_step(
        builder, (Step){.kind = SYNTAX_OPERATION, .text = symbol, .values = &operand, .count = 1});
}

suffice_value suffice_builder_binary(suffice_builder *builder, suffice_value left,
                                     const char *symbol, suffice_value right) {
    const suffice_value operands[] = {left, right};
    return add_step(
        builder, (Step){.kind = SYNTAX_OPERATION, .text = symbol, .values = operands, .count = 2});
}

suffice_value suffice_builder_index(suffice_builder *builder, suffice_value array,
                                    suffice_value index) {
    const suffice_value operands[] = {array, index};
    return add_step(builder, (Step){.kind = SYNTAX_SUBSCRIPT, .values = operands, .count = 2});
}

suffice_value suffice_builder_call(suffice_builder *builder, const char *function,
                                   const suffice_value *arguments, const char *const *keywords,
                                   size_t count) {
    return add_step(builder, (Step){.kind = SYNTAX_CALL,
                                    .text = function,
                                    .values = arguments,
                                    .keywords = keywords,
                                    .count = count});
}

void suffice_builder_assert(suffice_builder *builder, suffice_value condition,
                            const char *message) {
    add_step(builder,
             (Step){.kind = SYNTAX_ASSERT, .text = message, .values = &condition, .count = 1});
}
