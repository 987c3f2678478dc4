/* Running statements. */
#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

/* Assignment */

static void note_assignment(Lowering *lw, const char *name, const Value *value) {
    if (value && value->kind == VALUE_ARRAY && !value->view)
        value = value->storage->cell.value;
    if (value && value->kind == VALUE_NODE && op_family(value->node->op) != FAMILY_LEAF)
        PUSH(lw->graph->arena, &lw->assignments, (Assignment){name, value->node});
}

/* Writing into an array gives its variable a new value too. */
static void note_write(Lowering *lw, const Syntax *target, const Value *array) {
    if (target->kind == SYNTAX_NAME && !lw->place.frame->module->is_library)
        note_assignment(lw, target->text, array);
}

static void assign_name(Lowering *lw, const char *name, const Value *value) {
    Cell *cell = variable_cell(lw, name);
    if (cell->birth < lw->frozen_before && !cell->is_state && !lw->place.frame->module->is_library)
        REFUSE(lw, UNSUPPORTED,
               "'%s' would keep this value between calls, which only a state variable can: give it "
               "a number or an array at the top level of the module, and declare it `global`",
               name);
    if (lw->place.frame->module->is_library) {
        cell_set(lw, cell, value);
        return;
    }
    note_assignment(lw, name, value);
    note_holder(value, cell);
    cell_change(lw, cell, value);
}

/* `first, *rest = items`, where the starred target is at `star`. */
static void assign_starred(Lowering *lw, const Syntax *target, size_t star, const Value *iterable) {
    Graph *graph = lw->graph;
    const Value *list = list_from(lw, iterable);
    int64_t after = (int64_t)(target->count - star - 1);
    const Node *length = sequence_length(lw, as_sequence(lw, list));
    lower_check(lw, BUILD(graph, OP_GREATER_EQUAL, length, build_i64(graph, target->count - 1)),
                SUFFICE_ERROR_VALUE, make_string(lw, "there are too few items to unpack"));
    const Value *middle = value_with_items(
        lw, VALUE_SLICE,
        VALUES(make_integer(lw, (int64_t)star), after ? make_integer(lw, -after) : &NONE, &NONE));
    for (size_t i = 0; i < target->count; i++) {
        const Syntax *part = target->children[i];
        int64_t position = (int64_t)i - (i < star ? 0 : (int64_t)target->count);
        assign(lw, i == star ? part->children[0] : part,
               subscript_get(lw, list, i == star ? middle : make_integer(lw, position)));
    }
}

static void assign_items(Lowering *lw, const Syntax *target, const Value *iterable) {
    for (size_t i = 0; i < target->count; i++) {
        if (target->children[i]->kind == SYNTAX_STARRED && iterable) {
            assign_starred(lw, target, i, iterable);
            return;
        }
    }
    const Value *items = iterable ? unpack(lw, iterable, target->count) : NULL;
    for (size_t i = 0; i < target->count; i++)
        assign(lw, target->children[i], items ? items->items[i] : NULL);
}

/* A NULL value deletes the target. */
void assign(Lowering *lw, const Syntax *target, const Value *value) {
    locate(lw, target);
    if (target->kind == SYNTAX_NAME) {
        assign_name(lw, target->text, value);
    } else if (target->kind == SYNTAX_ATTRIBUTE) {
        attribute_set(lw, evaluate(lw, target->children[0]), target->text, value);
    } else if (target->kind == SYNTAX_SUBSCRIPT) {
        const Value *object = evaluate(lw, target->children[0]);
        const Value *index = evaluate(lw, target->children[1]);
        locate(lw, target);
        subscript_set(lw, object, index, value);
        note_write(lw, target->children[0], object);
    } else {
        assign_items(lw, target, value);
    }
}

static void execute_assignment(Lowering *lw, const Syntax *statement) {
    if (!statement->children[0])
        return;
    const Value *value = evaluate(lw, statement->children[0]);
    for (size_t i = 1; i < statement->count; i++)
        assign(lw, statement->children[i], value);
}

static void execute_augmented(Lowering *lw, const Syntax *statement) {
    const Syntax *target = statement->children[1];
    const Value *object = target->kind == SYNTAX_NAME ? NULL : evaluate(lw, target->children[0]);
    const Value *index =
        target->kind == SYNTAX_SUBSCRIPT ? evaluate(lw, target->children[1]) : NULL;
    locate(lw, target);
    const Value *old = NULL;
    if (object)
        old = index ? subscript_get(lw, object, index) : attribute_get(lw, object, target->text);
    else
        old = variable_read(lw, target->text);
    if (object && object->kind == VALUE_ARRAY && index &&
        old->holders) /* it is written back below */
        old = make_node(lw, old->node, false);
    const Value *operand = evaluate(lw, statement->children[0]);
    locate(lw, statement);
    const Value *value = apply_in_place(lw, statement->operation, usable(lw, old), operand);
    bool written_through =
        value == old && object &&
        (object->storage == old->storage || (!index && old->kind == VALUE_ARRAY));
    if (!object && value != old)
        assign_name(lw, target->text, value);
    else if (index && !written_through)
        subscript_set(lw, object, index, value);
    else if (object && !written_through)
        attribute_set(lw, object, target->text, value);
    note_write(lw, object ? target->children[0] : target, object ? object : value);
}

/* Blocks and branches */

/* A block that may be NULL, and then another's statements from `next` on. */
typedef struct {
    const Syntax *first;
    const Syntax *block;
    size_t next;
} Stretch;

static const Value *run_stretch(Lowering *lw, const void *context);

static bool always_jumps(const Syntax *block) {
    const Syntax *last = block && block->count ? block->children[block->count - 1] : NULL;
    if (last && last->kind == SYNTAX_IF)
        return always_jumps(last->children[1]) && always_jumps(last->children[2]);
    return last && (last->kind == SYNTAX_RETURN || last->kind == SYNTAX_BREAK ||
                    last->kind == SYNTAX_CONTINUE);
}

/* When one side always jumps away, the statements that follow belong to the other side, where what
 * the condition shows still holds. Returns whether they were run so. */
static bool execute_if(Lowering *lw, const Syntax *statement, const Stretch *following) {
    const Node *condition = evaluate_condition(lw, statement->children[0]);
    Stretch sides[] = {{.first = statement->children[1]}, {.first = statement->children[2]}};
    bool then_jumps = always_jumps(sides[0].first);
    bool takes_following =
        following && condition->op != OP_CONST && (then_jumps || always_jumps(sides[1].first));
    if (takes_following) {
        sides[then_jumps].block = following->block;
        sides[then_jumps].next = following->next;
    }
    locate(lw, statement);
    lower_branch(lw, condition, (Action){run_stretch, &sides[0]}, (Action){run_stretch, &sides[1]});
    return takes_following;
}

static const Value *run_stretch(Lowering *lw, const void *context) {
    Stretch rest = *(const Stretch *)context;
    nest(lw);
    if (rest.first)
        execute(lw, rest.first);
    rest.first = NULL;
    while (rest.block && rest.next < rest.block->count) {
        if (flow_possible(lw) != FLOW_NORMAL) {
            when_normal(lw, (Action){run_stretch, &rest}, NULL);
            break;
        }
        const Syntax *statement = rest.block->children[rest.next++];
        if (statement->kind != SYNTAX_IF)
            execute(lw, statement);
        else if (execute_if(lw, statement, &rest))
            break;
    }
    unnest(lw);
    return NULL;
}

static void execute_with(Lowering *lw, const Syntax *statement) {
    const Value *context = evaluate(lw, statement->children[0]);
    const Value *entered = call_on(lw, attribute_get(lw, context, "__enter__"), NULL, 0);
    if (statement->children[2])
        assign(lw, statement->children[2], entered);
    execute(lw, statement->children[1]);
    call_on(lw, attribute_get(lw, context, "__exit__"), VALUES(&NONE, &NONE, &NONE));
}

/* Imports cannot fail here, so a `try` around nothing else is its body. */
static void execute_try(Lowering *lw, const Syntax *statement) {
    const Syntax *body = statement->children[0];
    for (size_t i = 0; i < body->count; i++)
        if (body->children[i]->kind != SYNTAX_IMPORT)
            REFUSE(lw, UNSUPPORTED, "try is outside the language: test the condition with `if`");
    execute(lw, body);
}

static void execute_jump(Lowering *lw, const Syntax *statement) {
    if (statement->kind != SYNTAX_RETURN) {
        flow_set(lw, statement->kind == SYNTAX_BREAK ? FLOW_BREAK : FLOW_CONTINUE);
        return;
    }
    const Syntax *result = statement->children[0];
    cell_set(lw, &lw->place.frame->result, result ? evaluate(lw, result) : &NONE);
    flow_set(lw, FLOW_RETURN);
}

static void execute_compound(Lowering *lw, const Syntax *statement) {
    SyntaxKind kind = statement->kind;
    if (kind == SYNTAX_BLOCK)
        run_stretch(lw, &(Stretch){.block = statement});
    else if (kind == SYNTAX_IF)
        execute_if(lw, statement, NULL);
    else if (kind == SYNTAX_FOR || kind == SYNTAX_WHILE)
        execute_loop(lw, statement);
    else if (kind == SYNTAX_WITH)
        execute_with(lw, statement);
    else if (kind == SYNTAX_TRY)
        execute_try(lw, statement);
    else if (kind == SYNTAX_FUNCTION)
        assign_name(lw, statement->text, decorate(lw, statement, make_function(lw, statement)));
    else if (kind == SYNTAX_CLASS)
        assign_name(lw, statement->text, decorate(lw, statement, make_class(lw, statement)));
    else
        evaluate(lw, statement);
}

void execute(Lowering *lw, const Syntax *statement) {
    SyntaxKind kind = statement->kind;
    locate(lw, statement);
    nest(lw);
    if (kind == SYNTAX_ASSIGN || kind == SYNTAX_DECLARATION)
        execute_assignment(lw, statement);
    else if (kind == SYNTAX_AUGMENTED)
        execute_augmented(lw, statement);
    else if (kind == SYNTAX_RETURN || kind == SYNTAX_BREAK || kind == SYNTAX_CONTINUE)
        execute_jump(lw, statement);
    else if (kind == SYNTAX_DISCARD)
        evaluate_unchecked(lw, statement->children[0]);
    else if (kind == SYNTAX_ASSERT)
        execute_assert(lw, statement);
    else if (kind == SYNTAX_RAISE)
        execute_raise(lw, statement);
    else if (kind == SYNTAX_DELETE)
        assign(lw, statement->children[0], NULL);
    else if (kind == SYNTAX_IMPORT)
        execute_import(lw, statement);
    else if (kind != SYNTAX_GLOBAL && kind != SYNTAX_NONLOCAL)
        execute_compound(lw, statement);
    unnest(lw);
}
