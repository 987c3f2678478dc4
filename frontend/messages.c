/* Strings, and what they are for: print, assert and raise. A string may have fields, which stand
 * for numbers that are known only at run time. */
#include <stdlib.h>
#include <string.h>

#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"
#include "ir/failures.h"

const Value *strings_join(Lowering *lw, const Value *const *strings, size_t count) {
    Text text = {.arena = lw->arena};
    Values fields = {0};
    for (size_t i = 0; i < count; i++) {
        spend(lw, (strlen(strings[i]->text) / 16) + strings[i]->count);
        text_printf(&text, "%s", strings[i]->text);
        for (size_t k = 0; k < strings[i]->count; k++)
            PUSH(lw->arena, &fields, strings[i]->items[k]);
    }
    Value *joined = value_with_items(lw, VALUE_STRING, fields.items, fields.count);
    joined->text = text_string(&text);
    return joined;
}

static const Value *field_of(Lowering *lw, const Value *number) {
    static const char mark[] = {FIELD_MARK, '\0'};
    Value *field =
        value_with_items(lw, VALUE_STRING, VALUES(make_node(lw, elements_of(lw, number), false)));
    field->text = mark;
    return field;
}

static const Value *quoted(Lowering *lw, const Value *value) {
    const Value *quote = make_string(lw, value->kind == VALUE_STRING ? "'" : "");
    return strings_join(lw, VALUES(quote, string_of(lw, value), quote));
}

static const Value *string_of_items(Lowering *lw, const Value *items, bool is_list) {
    Values parts = {0};
    PUSH(lw->arena, &parts, make_string(lw, is_list ? "[" : "("));
    nest(lw);
    for (size_t i = 0; i < items->count; i++) {
        PUSH(lw->arena, &parts, make_string(lw, i ? ", " : ""));
        PUSH(lw->arena, &parts, quoted(lw, items->items[i]));
    }
    unnest(lw);
    const char *closing = items->count == 1 ? ",)" : ")";
    PUSH(lw->arena, &parts, make_string(lw, is_list ? "]" : closing));
    return strings_join(lw, parts.items, parts.count);
}

const Value *string_of(Lowering *lw, const Value *value) {
    if (value->kind == VALUE_STRING)
        return value;
    if (value->kind == VALUE_NODE && value->node->op == OP_CONST) {
        Text text = {.arena = lw->arena};
        text_append_scalar(&text, value->node->scalar, value->node->type.dtype);
        return make_string(lw, text_string(&text));
    }
    if (value->kind == VALUE_DTYPE)
        return attribute_get(lw, value, "name");
    bool has_items = value->kind == VALUE_LIST || value->kind == VALUE_TUPLE;
    const Value *items = has_items ? as_sequence(lw, value) : usable(lw, value);
    if (items->kind == VALUE_TUPLE)
        return string_of_items(lw, items, value->kind == VALUE_LIST);
    if (has_items || is_numeric(value))
        return field_of(lw, value);
    if (value->kind == VALUE_NONE)
        return make_string(lw, "None");
    const char *name = value->kind == VALUE_CLASS ? value->syntax->text : value_type_name(value);
    return make_string(lw, arena_printf(lw->arena, "<%s>", name));
}

/* Formats are not applied. A number that has one stays a field, so that nothing can depend on it.
 */
static const Value *formatted(Lowering *lw, const Value *value, bool has_format) {
    return has_format && is_numeric(value) ? field_of(lw, value) : string_of(lw, value);
}

const Value *evaluate_format(Lowering *lw, const Syntax *format) {
    Values parts = {0};
    for (size_t i = 0; i < format->count; i++) {
        const Syntax *part = format->children[i];
        bool is_field = part->kind == SYNTAX_FIELD;
        const Value *value = evaluate(lw, is_field ? part->children[0] : part);
        PUSH(lw->arena, &parts,
             is_field && part->integer ? quoted(lw, value)
                                       : formatted(lw, value, is_field && part->text));
    }
    return strings_join(lw, parts.items, parts.count);
}

const Value *string_interpolate(Lowering *lw, const Value *format, const Value *values) {
    const char *text = constant_string(lw, format, "a format");
    values = values->kind == VALUE_TUPLE ? values : make_tuple(lw, VALUES(values));
    Values parts = {0};
    size_t next = 0;
    for (const char *sign; (sign = strchr(text, '%'));) {
        const char *letter = sign + 1 + strspn(sign + 1, "0123456789.+-# ");
        if (!*letter || (*letter != '%' && next == values->count))
            REFUSE(lw, TYPE, "this format does not match its values");
        PUSH(lw->arena, &parts,
             make_string(lw, arena_substring(lw->arena, text, (size_t)(sign - text))));
        PUSH(lw->arena, &parts,
             *letter == '%' ? make_string(lw, "%")
                            : formatted(lw, values->items[next++], sign[1] != 's'));
        text = letter + 1;
    }
    PUSH(lw->arena, &parts, make_string(lw, text));
    return strings_join(lw, parts.items, parts.count);
}

const Value *string_format(Lowering *lw, const Value *format, const Value *positional,
                           const Value *named) {
    const char *text = constant_string(lw, format, "a format");
    Values parts = {0};
    for (int64_t next = 0; *text;) {
        size_t plain = strcspn(text, "{}");
        bool doubled = text[plain] && text[plain + 1] == text[plain];
        PUSH(lw->arena, &parts, make_string(lw, arena_substring(lw->arena, text, plain + doubled)));
        text += plain + (doubled ? 2 : 0);
        if (doubled || !*text)
            continue;
        const char *close = strchr(text, '}');
        if (!close || close == text)
            REFUSE(lw, VALUE, "this format's braces do not match");
        const char *key = arena_substring(lw->arena, text + 1, strcspn(text + 1, "!:}"));
        const Value *value =
            key[strspn(key, "0123456789")]
                ? subscript_get(lw, named, make_string(lw, key))
                : subscript_get(lw, positional,
                                make_integer(lw, *key ? strtoll(key, NULL, 10) : next++));
        PUSH(lw->arena, &parts, formatted(lw, value, text + 1 + strlen(key) < close));
        text = close + 1;
    }
    return strings_join(lw, parts.items, parts.count);
}

const char *constant_string(Lowering *lw, const Value *value, const char *what) {
    if (value->kind != VALUE_STRING)
        REFUSE(lw, TYPE, "%s must be a string, not a value of type %s", what,
               value_type_name(usable(lw, value)));
    for (size_t i = 0; i < value->count; i++)
        require_constant(lw, value->items[i]->node, what);
    if (value->count)
        REFUSE(lw, UNSUPPORTED, "%s cannot hold a formatted number", what);
    return value->text;
}

/* The text as ops want it. Adds the first `most` fields that `nodes` can take; of the others, says
 * what is known now. */
static const char *write_template(Lowering *lw, const Value *string, Nodes *nodes, size_t most,
                                  bool scalars_only) {
    Text text = {.arena = lw->arena};
    size_t next = 0;
    for (const char *at = string->text; *at; at++) {
        if (*at != FIELD_MARK || next == string->count) {
            text_append(&text, at, 1);
            text_append(&text, " ", most > 0 && at[0] == '{' && at[1] == '}');
            continue;
        }
        const Node *node = string->items[next++]->node;
        Scalar example = {0};
        if (nodes->count < most && (node_is_scalar(node) || !scalars_only) &&
            region_contains(node->region, lw->graph->current)) {
            PUSH(lw->arena, nodes, node);
            text_printf(&text, "{}");
        } else if ((most == 0 || node->op == OP_CONST) && example_of(lw, node, &example.integer)) {
            text_append_scalar(&text, example, node->type.dtype);
        } else {
            text_printf(&text, "...");
        }
    }
    return text_string(&text);
}

void lower_print(Lowering *lw, const Value *line) {
    Nodes values = {0};
    const char *format = write_template(lw, line, &values, SIZE_MAX, false);
    graph_add(lw->graph, &(Node){.op = OP_PRINT,
                                 .text = format,
                                 .operands = values.items,
                                 .operand_count = values.count});
}

/* Leaves the innermost run-time branch; outside any, the failure is certain and is reported now. */
static _Noreturn void raise_error(Lowering *lw, suffice_error_kind kind, const Value *message,
                                  bool deferred) {
    Side *side = lw->place.side;
    if (!side || !deferred)
        fail(kind, lw->graph->position, "%s", write_template(lw, message, &(Nodes){0}, 0, true));
    side->raised = kind;
    side->raised_at = lw->graph->position;
    side->value = message;
    side_escape(side, SIDE_RAISED);
}

void lower_failure(Lowering *lw, const Node *condition, suffice_error_kind kind,
                   const Value *message) {
    Nodes operands = {0};
    PUSH(lw->arena, &operands, condition);
    const char *text = write_template(lw, message, &operands, 1 + MAX_CHECK_VALUES, true);
    build_check(lw->graph, kind, text, operands.items, operands.count);
}

void lower_check(Lowering *lw, const Node *condition, suffice_error_kind kind,
                 const Value *message) {
    if (node_is_constant(condition, 0))
        raise_error(lw, kind, message, true);
    lower_failure(lw, condition, kind, message);
}

static const Value *fail_assertion(Lowering *lw, const void *context) {
    const Syntax *statement = context;
    const Value *detail = statement->children[1]
                              ? string_of(lw, evaluate(lw, statement->children[1]))
                              : make_string(lw, statement->text);
    locate(lw, statement);
    raise_error(lw, SUFFICE_ERROR_ASSERTION,
                strings_join(lw, VALUES(make_string(lw, "assertion failed: "), detail)), true);
}

/* The operands of an `and` are checked in turn, so that each is a fact for the next. */
void execute_assert(Lowering *lw, const Syntax *statement) {
    const Syntax *test = statement->children[0];
    size_t count = test->kind == SYNTAX_AND ? test->count : 1;
    for (size_t i = 0; i < count; i++) {
        const Node *holds = evaluate_condition(lw, count > 1 ? test->children[i] : test);
        lower_branch(lw, logical_not(lw, holds), (Action){fail_assertion, statement}, (Action){0});
    }
}

static bool kind_of_exception(const char *name, suffice_error_kind *kind) {
    static const struct {
        const char *name;
        suffice_error_kind kind;
    } kinds[] = {{"ValueError", SUFFICE_ERROR_VALUE},
                 {"TypeError", SUFFICE_ERROR_TYPE},
                 {"IndexError", SUFFICE_ERROR_INDEX},
                 {"AssertionError", SUFFICE_ERROR_ASSERTION},
                 {"NotImplementedError", SUFFICE_ERROR_UNSUPPORTED}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *kind = kinds[i].kind;
        if (strcmp(name, kinds[i].name) == 0)
            return true;
    }
    *kind = SUFFICE_ERROR_VALUE;
    return false;
}

void execute_raise(Lowering *lw, const Syntax *statement) {
    const Syntax *exception = statement->children[0];
    const Syntax *call = exception && exception->kind == SYNTAX_CALL ? exception : NULL;
    const Syntax *head = call ? call->children[0] : exception;
    if (!head || (head->kind != SYNTAX_NAME && head->kind != SYNTAX_ATTRIBUTE))
        REFUSE(lw, UNSUPPORTED, "raise takes an exception's name, with or without a message");
    suffice_error_kind kind = SUFFICE_ERROR_VALUE;
    bool known = kind_of_exception(head->text, &kind);
    const Value *message = make_string(lw, head->text);
    if (call && call->count > 1) {
        const Value *detail = string_of(lw, evaluate(lw, call->children[1]));
        message = known ? detail : strings_join(lw, VALUES(message, make_string(lw, ": "), detail));
    }
    locate(lw, statement);
    const Side *side = lw->place.side;
    bool deferred = !lw->place.frame->module->is_library ||
                    (side && side->outside.frame == lw->place.frame && !side->loop);
    raise_error(lw, kind, message, deferred);
}
