#include "passes/spelling.h"

#include <inttypes.h>

#include "ir/dump.h"
#include "ir/failures.h"
#include "passes/canonical.h"

enum { DEEPEST = 16, LONGEST = 400 };

typedef struct {
    const Spelling *spelling;
    Text text;
    int depth;
} Writer;

typedef struct {
    const char *sign;
    Op op;
    Binds binds;
} Operator;

static const Operator OPERATORS[] = {
    {" + ", OP_ADD, ADDS},
    {" - ", OP_SUB, ADDS},
    {"*", OP_MUL, MULTIPLIES},
    {"/", OP_DIV, MULTIPLIES},
    {"**", OP_POW, RAISES},
    {" & ", OP_AND, ANDS},
    {" | ", OP_OR, ORS},
    {" == ", OP_EQUAL, COMPARES},
    {" != ", OP_NOT_EQUAL, COMPARES},
    {" < ", OP_LESS, COMPARES},
    {" <= ", OP_LESS_EQUAL, COMPARES},
    {" > ", OP_GREATER, COMPARES},
    {" >= ", OP_GREATER_EQUAL, COMPARES},
    {"-", OP_NEG, NEGATES},
    {"~", OP_INVERT, NEGATES},
};

static void write_node(Writer *writer, const Node *node, Binds needed);

static void put(Writer *writer, const char *words) { text_printf(&writer->text, "%s", words); }

/* Code cannot leave out what changes a value, or the way that it broadcasts. */
static bool goes_unsaid(const Spelling *spelling, const Node *node) {
    if (node->op == OP_ASTYPE)
        return !spelling->is_code || node_is_float(node);
    if (node->op == OP_BROADCAST)
        return !spelling->is_code || node_is_scalar(node->operands[0]);
    return node->op == OP_RESHAPE &&
           (!spelling->is_code || node_rank(node) == node_rank(node->operands[0]));
}

static const Node *as_written(const Writer *writer, const Node *node) {
    const Spelling *spelling = writer->spelling;
    for (;;) {
        node = written_form(node);
        const Node *meant = spelling->meaning ? spelling->meaning(spelling->context, node) : NULL;
        if (!meant && !goes_unsaid(spelling, node))
            return node;
        node = meant ? meant : node->operands[0];
    }
}

static const char *name_of(const Writer *writer, const Node *node) {
    const Spelling *spelling = writer->spelling;
    return spelling->name ? spelling->name(spelling->context, node) : NULL;
}

static void write_unspelt(Writer *writer, const Node *node) {
    Position position = position_in_program(node->position);
    if (!writer->spelling->is_code)
        put(writer, "...");
    else if (position.line == 0)
        text_printf(&writer->text, "<the %s>", op_name(node->op));
    else
        text_printf(&writer->text, "<the %s at %d:%d>", op_name(node->op), position.line,
                    position.column);
}

static bool is_call_of_numpy(const Node *node) {
    static const bool IS_IN_NUMPY[OP_COUNT] = {
        [OP_ABS] = true,   [OP_SQRT] = true,  [OP_MINIMUM] = true, [OP_MAXIMUM] = true,
        [OP_EXP] = true,   [OP_EXPM1] = true, [OP_LOG] = true,     [OP_LOG1P] = true,
        [OP_LOG2] = true,  [OP_LOG10] = true, [OP_SIN] = true,     [OP_COS] = true,
        [OP_TAN] = true,   [OP_SINH] = true,  [OP_COSH] = true,    [OP_TANH] = true,
        [OP_HYPOT] = true, [OP_SUM] = true,   [OP_MIN] = true,     [OP_MAX] = true,
        [OP_WHERE] = true,
    };
    bool has_axes = op_family(node->op) == FAMILY_REDUCTION && !node_is_scalar(node);
    return IS_IN_NUMPY[node->op] && !has_axes;
}

void spell_number(Text *text, double value) {
    if (value > -1e15 && value < 1e15 && value == (double)(int64_t)value)
        text_printf(text, "%" PRId64, (int64_t)value);
    else
        text_append_real(text, value, false);
}

static void write_list(Writer *writer, const Node *node, size_t first) {
    for (size_t i = first; i < node->operand_count; i++) {
        put(writer, i > first ? ", " : "");
        write_node(writer, node->operands[i], LOOSEST);
    }
}

static void write_take(Writer *writer, const Node *node) {
    const Node *array = as_written(writer, node->operands[0]);
    bool is_column = array->op == OP_TRANSPOSE && node_rank(array) == 2 && node->operand_count == 2;
    write_node(writer, is_column ? array->operands[0] : array, TIGHTEST);
    put(writer, is_column ? "[:, " : "[");
    write_list(writer, node, 1);
    put(writer, "]");
}

static bool has_constant_bounds(const Node *slice) {
    return slice->operands[1]->op == OP_CONST && node_is_constant(slice->operands[2], 1) &&
           slice->operands[3]->op == OP_CONST;
}

static void write_slice(Writer *writer, const Node *node) {
    write_node(writer, node->operands[0], TIGHTEST);
    put(writer, "[");
    for (int axis = 0; axis < node->number; axis++)
        put(writer, ":, ");
    const Node *start = node->operands[1], *extent = node->operands[3];
    const Node *whole = node_extent(node->operands[0], (int)node->number);
    if (start->op != OP_CONST || !node_is_constant(node->operands[2], 1)) {
        put(writer, "...]");
        return;
    }
    if (start->number)
        text_printf(&writer->text, "%" PRId64, start->number);
    put(writer, ":");
    if (extent->op == OP_CONST) {
        text_printf(&writer->text, "%" PRId64, start->number + extent->number);
    } else if (extent->op == OP_ADD && extent->operands[1]->op == OP_CONST) {
        int64_t end = start->number + extent->operands[1]->number;
        if (whole->op == OP_ADD && whole->operands[1]->op == OP_CONST)
            end -= whole->operands[1]->number;
        if (end)
            text_printf(&writer->text, "%" PRId64, end);
    }
    put(writer, "]");
}

/* The product under a sum that is a matrix times a vector or a matrix, or NULL. */
static const Node *matrix_product(const Node *node) {
    const Node *product = node->op == OP_SUM ? written_form(node->operands[0]) : NULL;
    bool is_product = product && product->op == OP_MUL && node_rank(product) > 1 &&
                      __builtin_popcountll((uint64_t)node->number) == 1 &&
                      product->operands[1]->op == OP_BROADCAST;
    return is_product ? product : NULL;
}

static void write_operands(Writer *writer, const Node *node, Operator spelt) {
    bool is_square =
        !writer->spelling->is_code && node->op == OP_MUL && node->operands[0] == node->operands[1];
    if (node->operand_count == 1) {
        put(writer, spelt.sign);
        write_node(writer, node->operands[0], NEGATES);
        return;
    }
    bool is_raised = is_square || spelt.op == OP_POW;
    bool is_tight = is_raised || spelt.binds == COMPARES; /* comparisons would chain */
    write_node(writer, node->operands[0], is_raised ? TIGHTEST : spelt.binds + is_tight);
    put(writer, is_square ? "**2" : spelt.sign);
    if (!is_square)
        write_node(writer, node->operands[1], is_raised ? NEGATES : spelt.binds + 1);
}

static void write_atom(Writer *writer, const Node *node) {
    bool is_code = writer->spelling->is_code;
    if (node->op == OP_INPUT || (node->op == OP_SIZE && !is_code)) {
        put(writer, node->text);
    } else if (node->op == OP_CONST && is_code) {
        text_append_scalar(&writer->text, node->scalar, node->type.dtype);
    } else if (node->op == OP_CONST) {
        spell_number(&writer->text, scalar_cast(node->scalar, node->type.dtype, SUFFICE_F64).real);
    } else if (node->op == OP_TAKE) {
        write_take(writer, node);
    } else if (node->op == OP_SLICE && (!is_code || has_constant_bounds(node))) {
        write_slice(writer, node);
    } else if (node->op == OP_NONZERO) {
        write_node(writer, node->operands[0], LOOSEST); /* it stands in an index */
    } else if (node->op == OP_TRANSPOSE && (!is_code || node_rank(node) == 2)) {
        write_node(writer, node->operands[0], TIGHTEST);
        put(writer, ".T");
    } else if (node->op == OP_GET || node->op == OP_PARAMETER || node->op == OP_ARRAY ||
               (is_code && !is_call_of_numpy(node))) {
        write_unspelt(writer, node);
    } else {
        text_printf(&writer->text, "%s%s(", is_code ? "np." : "", op_name(node->op));
        write_list(writer, node, 0);
        put(writer, node->op == OP_ARANGE ? "...)" : ")");
    }
}

static void write_node(Writer *writer, const Node *node, Binds needed) {
    if (writer->depth >= DEEPEST || writer->text.length > LONGEST) {
        write_unspelt(writer, node);
        return;
    }
    const char *known = name_of(writer, written_form(node));
    node = as_written(writer, node);
    known = known ? known : name_of(writer, node);
    if (known) {
        put(writer, known);
        return;
    }
    Operator spelt = {.binds = TIGHTEST};
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (OPERATORS[i].op == node->op)
            spelt = OPERATORS[i];
    if (!writer->spelling->is_code && matrix_product(node)) {
        node = matrix_product(node);
        spelt = (Operator){" @ ", OP_SUM, MULTIPLIES};
    }
    if (node->op == OP_CONST && node->facts.low < 0)
        spelt.binds = NEGATES;
    writer->depth++;
    put(writer, spelt.binds < needed ? "(" : "");
    if (spelt.sign)
        write_operands(writer, node, spelt);
    else
        write_atom(writer, node);
    put(writer, spelt.binds < needed ? ")" : "");
    writer->depth--;
}

const char *node_spelling(Arena *arena, const Node *node, const Spelling *spelling, Binds needed) {
    Writer writer = {spelling, {.arena = arena}, 0};
    write_node(&writer, node, needed);
    return text_string(&writer.text);
}
