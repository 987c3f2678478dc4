/* Evaluating expressions. */
#include "frontend/control.h"

static const Value *run_expression(Lowering *lw, const void *expression) {
    return evaluate(lw, expression);
}

static const Value *run_condition(Lowering *lw, const void *expression) {
    return make_node(lw, evaluate_condition(lw, expression), true);
}

static const Value *evaluate_logical(Lowering *lw, const Syntax *syntax,
                                     const Value *(*operand)(Lowering *, const void *)) {
    const Value *value = operand(lw, syntax->children[0]);
    for (size_t i = 1; i < syntax->count; i++) {
        locate(lw, syntax);
        value = short_circuit(lw, syntax->kind == SYNTAX_AND, value,
                              (Action){operand, syntax->children[i]});
    }
    return value;
}

const Node *evaluate_condition(Lowering *lw, const Syntax *expression) {
    if (expression->kind == SYNTAX_AND || expression->kind == SYNTAX_OR)
        return evaluate_logical(lw, expression, run_condition)->node;
    const Value *value = evaluate(lw, expression);
    locate(lw, expression);
    return truth_of(lw, value);
}

static const Value *evaluate_chain(Lowering *lw, const Syntax *chain) {
    const Value *value = evaluate(lw, chain->children[0]);
    for (size_t i = 1; i < chain->count; i++) {
        const Syntax *link = chain->children[i];
        const Value *operand = evaluate(lw, link->children[0]);
        locate(lw, link);
        value = apply_binary(lw, link->operation, value, operand);
    }
    return value;
}

typedef struct {
    const Syntax *chain;
    size_t link;
    const Value *left;
} Comparison;

/* A set that is only searched is as good as a tuple. */
static const Value *evaluate_compared(Lowering *lw, const Syntax *link) {
    const Syntax *operand = link->children[0];
    bool searched = link->operation == OPERATOR_IN || link->operation == OPERATOR_NOT_IN;
    if (!searched || operand->kind != SYNTAX_DICT || operand->count == 0)
        return evaluate(lw, operand);
    Values items = {0};
    for (size_t i = 0; i < operand->count; i++) {
        if (operand->children[i]->kind != SYNTAX_UNSUPPORTED)
            return evaluate(lw, operand);
        evaluate_into(lw, operand->children[i]->children[0], &items);
    }
    return make_tuple(lw, items.items, items.count);
}

/* Steps past the link. */
static const Value *compare_link(Lowering *lw, Comparison *comparison) {
    const Syntax *link = comparison->chain->children[comparison->link++];
    const Value *left = comparison->left;
    comparison->left = evaluate_compared(lw, link);
    locate(lw, link);
    return apply_binary(lw, link->operation, left, comparison->left);
}

static const Value *compare_once(Lowering *lw, const void *context) {
    Comparison comparison = *(const Comparison *)context;
    return compare_link(lw, &comparison);
}

static const Value *compare_from(Lowering *lw, const void *context) {
    Comparison rest = *(const Comparison *)context;
    const Syntax *chain = rest.chain;
    const Value *value = compare_link(lw, &rest);
    /* A link that ends in a name or a literal can be had without having run the one before. */
    while (rest.link + 1 < chain->count && chain->children[rest.link]->children[0]->count == 0) {
        value = short_circuit(lw, true, value, (Action){compare_once, &rest});
        if (value->kind == VALUE_NODE && node_is_constant(value->node, 0))
            return value;
        rest.left = evaluate(lw, chain->children[rest.link++]->children[0]);
    }
    nest(lw);
    if (rest.link < chain->count)
        value = short_circuit(lw, true, value, (Action){compare_from, &rest});
    unnest(lw);
    return value;
}

void evaluate_into(Lowering *lw, const Syntax *expression, Values *values) {
    if (expression->kind != SYNTAX_STARRED) {
        PUSH(lw->arena, values, evaluate(lw, expression));
        return;
    }
    const Value *items = as_tuple(lw, evaluate(lw, expression->children[0]));
    spend(lw, items->count / 2);
    for (size_t i = 0; i < items->count; i++)
        PUSH(lw->arena, values, items->items[i]);
}

static const Value *evaluate_display(Lowering *lw, const Syntax *syntax) {
    Values items = {0};
    for (size_t i = 0; i < syntax->count; i++) {
        if (syntax->children[i])
            evaluate_into(lw, syntax->children[i], &items);
        else
            PUSH(lw->arena, &items, &NONE);
    }
    if (syntax->kind == SYNTAX_LIST)
        return make_list(lw, items.items, items.count);
    return value_with_items(lw, syntax->kind == SYNTAX_SLICE ? VALUE_SLICE : VALUE_TUPLE,
                            items.items, items.count);
}

static void add_entry(Lowering *lw, const void *dict, const Value *pair) {
    pair = unpack(lw, pair, 2);
    table_set(lw, dict, pair->items[0], pair->items[1]);
}

static const Value *evaluate_dict(Lowering *lw, const Syntax *syntax) {
    const Value *dict = make_dict(lw);
    for (size_t i = 0; i < syntax->count; i++) {
        const Syntax *entry = syntax->children[i];
        if (entry->kind == SYNTAX_DOUBLE_STARRED)
            call_on(lw, attribute_get(lw, dict, "update"),
                    VALUES(evaluate(lw, entry->children[0])));
        else if (entry->kind == SYNTAX_GENERATOR)
            iterate(lw, evaluate(lw, entry), &(Consumer){.body = add_entry, .context = dict});
        else
            add_entry(lw, dict, evaluate(lw, entry));
    }
    return dict;
}

static const Value *evaluate_conditional(Lowering *lw, const Syntax *syntax) {
    const Node *condition = evaluate_condition(lw, syntax->children[0]);
    locate(lw, syntax);
    return lower_branch(lw, condition, (Action){run_expression, syntax->children[1]},
                        (Action){run_expression, syntax->children[2]});
}

/* The kinds that act on their first child's value. */
static const Value *evaluate_applied(Lowering *lw, const Syntax *syntax) {
    const Value *first = evaluate(lw, syntax->children[0]);
    const Value *index =
        syntax->kind == SYNTAX_SUBSCRIPT ? evaluate(lw, syntax->children[1]) : NULL;
    locate(lw, syntax);
    if (index)
        return subscript_get(lw, first, index);
    if (syntax->kind == SYNTAX_ATTRIBUTE)
        return attribute_get(lw, first, syntax->text);
    if (syntax->kind == SYNTAX_OPERATION)
        return apply_unary(lw, syntax->operation, first);
    if (syntax->kind == SYNTAX_COMPARISON)
        return compare_from(lw, &(Comparison){syntax, 1, first});
    if (syntax->kind == SYNTAX_LIST_OF)
        return list_from(lw, first);
    assign(lw, syntax->children[1], first);
    return first;
}

/* NULL for a kind that has children. */
static const Value *evaluate_leaf(Lowering *lw, const Syntax *syntax) {
    SyntaxKind kind = syntax->kind;
    if (kind == SYNTAX_NAME)
        return variable_read(lw, syntax->text);
    if (kind == SYNTAX_INTEGER)
        return make_integer(lw, syntax->integer);
    if (kind == SYNTAX_REAL)
        return make_node(lw, build_number(lw->graph, SUFFICE_F64, syntax->real), true);
    if (kind == SYNTAX_BOOLEAN)
        return make_bool(lw, syntax->integer != 0);
    if (kind == SYNTAX_STRING)
        return make_string(lw, syntax->text);
    if (kind == SYNTAX_NONE)
        return &NONE;
    return kind == SYNTAX_ELLIPSIS ? &ELLIPSIS : NULL;
}

static const Value *evaluate_compound(Lowering *lw, const Syntax *syntax) {
    SyntaxKind kind = syntax->kind;
    if (kind == SYNTAX_CHAIN)
        return evaluate_chain(lw, syntax);
    if (kind == SYNTAX_CALL)
        return evaluate_call(lw, syntax);
    if (kind == SYNTAX_ATTRIBUTE || kind == SYNTAX_SUBSCRIPT || kind == SYNTAX_OPERATION ||
        kind == SYNTAX_COMPARISON || kind == SYNTAX_LIST_OF || kind == SYNTAX_NAMED)
        return evaluate_applied(lw, syntax);
    if (kind == SYNTAX_TUPLE || kind == SYNTAX_LIST || kind == SYNTAX_SLICE)
        return evaluate_display(lw, syntax);
    if (kind == SYNTAX_AND || kind == SYNTAX_OR)
        return evaluate_logical(lw, syntax, run_expression);
    if (kind == SYNTAX_CONDITIONAL)
        return evaluate_conditional(lw, syntax);
    if (kind == SYNTAX_DICT || kind == SYNTAX_DICT_OF)
        return evaluate_dict(lw, syntax);
    if (kind == SYNTAX_GENERATOR)
        return make_generator(lw, syntax);
    if (kind == SYNTAX_LAMBDA)
        return make_function(lw, syntax);
    if (kind == SYNTAX_FORMAT)
        return evaluate_format(lw, syntax);
    if (kind == SYNTAX_UNSUPPORTED)
        REFUSE(lw, UNSUPPORTED, "%s is outside the language", syntax->text);
    REFUSE(lw, SYNTAX, "a starred expression cannot stand here");
}

const Value *evaluate_unchecked(Lowering *lw, const Syntax *expression) {
    locate(lw, expression);
    nest(lw);
    const Value *value = evaluate_leaf(lw, expression);
    if (!value)
        value = evaluate_compound(lw, expression);
    unnest(lw);
    return value;
}

const Value *evaluate(Lowering *lw, const Syntax *expression) {
    return usable(lw, evaluate_unchecked(lw, expression));
}
