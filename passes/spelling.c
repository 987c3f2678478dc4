#include "passes/spelling.h"

#include <math.h>

#include "ir/dump.h"
#include "ir/failures.h"
#include "passes/rules.h"
#include "support/text.h"

enum { MAX_OPERATIONS = 12 };

typedef enum {
    BINDS_LOOSELY,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_SIGN,
    BINDS_AS_POWER
} Binding;

static const struct {
    const char *symbol;
    Binding binding;
} OPERATORS[OP_COUNT] = {
    [OP_ADD] = {" + ", BINDS_AS_SUM},     [OP_SUB] = {" - ", BINDS_AS_SUM},
    [OP_MUL] = {" * ", BINDS_AS_PRODUCT}, [OP_DIV] = {" / ", BINDS_AS_PRODUCT},
    [OP_NEG] = {"-", BINDS_AS_SIGN},      [OP_POW] = {"**", BINDS_AS_POWER},
};

static const bool IS_IN_NUMPY[OP_COUNT] = {
    [OP_ABS] = true,   [OP_SQRT] = true,  [OP_MINIMUM] = true, [OP_MAXIMUM] = true,
    [OP_EXP] = true,   [OP_EXPM1] = true, [OP_LOG] = true,     [OP_LOG1P] = true,
    [OP_LOG2] = true,  [OP_LOG10] = true, [OP_SIN] = true,     [OP_COS] = true,
    [OP_TAN] = true,   [OP_SINH] = true,  [OP_COSH] = true,    [OP_TANH] = true,
    [OP_HYPOT] = true, [OP_SUM] = true,   [OP_MIN] = true,     [OP_MAX] = true,
};

typedef struct {
    Text text;
    int operations; /* that may still be spelt out, which also bounds the recursion */
} Speller;

static void spell(Speller *speller, const Node *node, int least);

/* Python leaves these unwritten. */
static const Node *skip_implicit(const Node *node) {
    node = written_form(node);
    while (node->op == OP_ASSUME || (node->op == OP_ASTYPE && node_is_float(node)) ||
           (node->op == OP_BROADCAST && node_is_scalar(node->operands[0])))
        node = written_form(node->operands[0]);
    return node;
}

static void spell_operator(Speller *speller, const Node *node, int least) {
    int binding = (int)OPERATORS[node->op].binding;
    text_printf(&speller->text, "%s", binding < least ? "(" : "");
    if (node->operand_count == 2)
        spell(speller, node->operands[0], binding + (node->op == OP_POW));
    text_printf(&speller->text, "%s", OPERATORS[node->op].symbol);
    spell(speller, node->operands[node->operand_count - 1], binding + 1);
    text_printf(&speller->text, "%s", binding < least ? ")" : "");
}

static void spell_call(Speller *speller, const Node *node) {
    text_printf(&speller->text, "np.%s", op_name(node->op));
    for (size_t i = 0; i < node->operand_count; i++) {
        text_printf(&speller->text, "%s", i ? ", " : "(");
        spell(speller, node->operands[i], BINDS_LOOSELY);
    }
    text_printf(&speller->text, ")");
}

static void spell_constant(Text *text, const Node *node, int least) {
    bool is_negative = node_is_float(node) ? signbit(node->scalar.real) : node->scalar.integer < 0;
    bool needs_brackets = is_negative && least > BINDS_AS_SIGN;
    text_printf(text, "%s", needs_brackets ? "(" : "");
    text_append_scalar(text, node->scalar, node->type.dtype);
    text_printf(text, "%s", needs_brackets ? ")" : "");
}

/* An operator that binds less tightly than `least` gets brackets. */
static void spell(Speller *speller, const Node *node, int least) {
    node = skip_implicit(node);
    bool has_axes = op_family(node->op) == FAMILY_REDUCTION && !node_is_scalar(node);
    Position position = position_in_program(node->position);
    if (node->op == OP_INPUT)
        text_printf(&speller->text, "%s", node->text);
    else if (node->op == OP_CONST)
        spell_constant(&speller->text, node, least);
    else if (OPERATORS[node->op].symbol && speller->operations-- > 0)
        spell_operator(speller, node, least);
    else if (IS_IN_NUMPY[node->op] && !has_axes && speller->operations-- > 0)
        spell_call(speller, node);
    else if (position.line == 0)
        text_printf(&speller->text, "<the %s>", op_name(node->op));
    else
        text_printf(&speller->text, "<the %s at %d:%d>", op_name(node->op), position.line,
                    position.column);
}

const char *node_spelling(Arena *arena, const Node *node) {
    Speller speller = {{.arena = arena}, MAX_OPERATIONS};
    spell(&speller, node, BINDS_LOOSELY);
    return text_string(&speller.text);
}
