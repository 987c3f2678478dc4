/* Writes nodes as the Python that they came from, near enough for people to recognise. Detail past
 * a fixed depth or length becomes "...". */
#include <inttypes.h>
#include <string.h>

#include "passes/canonical.h"
#include "passes/separate/separator.h"

enum { DEEPEST = 16, LONGEST = 400 };

typedef enum { LOOSEST, COMPARES, ORS, ANDS, ADDS, MULTIPLIES, NEGATES, RAISES, TIGHTEST } Binds;

typedef struct {
    Separator *separator;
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

/* The node under whatever Python leaves unsaid. */
static const Node *as_written(const Writer *writer, const Node *node) {
    for (;;) {
        node = written_form(node);
        const Leaf *leaf =
            node->op == OP_INPUT ? node_map_get(&writer->separator->leaves, node) : NULL;
        if (leaf && leaf->data != node)
            node = leaf->data;
        else if (node->op == OP_BROADCAST || node->op == OP_ASTYPE || node->op == OP_RESHAPE)
            node = node->operands[0];
        else
            return node;
    }
}

void describe_number(Text *text, double value) {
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

static void write_operands(Writer *writer, const Node *node, Operator operator) {
    bool is_square = node->op == OP_MUL && node->operands[0] == node->operands[1];
    if (node->operand_count == 1) {
        put(writer, operator.sign);
        write_node(writer, node->operands[0], NEGATES);
        return;
    }
    bool is_raised = is_square || operator.op == OP_POW;
    write_node(writer, node->operands[0], is_raised ? TIGHTEST : operator.binds);
    put(writer, is_square ? "**2" : operator.sign);
    if (!is_square)
        write_node(writer, node->operands[1], is_raised ? NEGATES : operator.binds + 1);
}

static void write_atom(Writer *writer, const Node *node) {
    if (node->op == OP_INPUT) {
        const char *name = strncmp(node->text, "stats.", strlen("stats.")) == 0
                               ? strchr(node->text + strlen("stats."), '.')
                               : NULL;
        put(writer, name ? name + 1 : node->text);
    } else if (node->op == OP_SIZE) {
        put(writer, node->text);
    } else if (node->op == OP_CONST) {
        describe_number(&writer->text,
                        scalar_cast(node->scalar, node->type.dtype, SUFFICE_F64).real);
    } else if (node->op == OP_TAKE) {
        write_take(writer, node);
    } else if (node->op == OP_SLICE) {
        write_slice(writer, node);
    } else if (node->op == OP_TRANSPOSE) {
        write_node(writer, node->operands[0], TIGHTEST);
        put(writer, ".T");
    } else if (node->op == OP_GET || node->op == OP_PARAMETER || node->op == OP_ARRAY) {
        put(writer, "...");
    } else {
        text_printf(&writer->text, "%s(", op_name(node->op));
        write_list(writer, node, 0);
        put(writer, node->op == OP_ARANGE ? "...)" : ")");
    }
}

static void write_node(Writer *writer, const Node *node, Binds needed) {
    if (writer->depth >= DEEPEST || writer->text.length > LONGEST) {
        put(writer, "...");
        return;
    }
    const char *known = node_map_get(&writer->separator->descriptions, written_form(node));
    node = as_written(writer, node);
    known = known ? known : node_map_get(&writer->separator->descriptions, node);
    if (known) {
        put(writer, known);
        return;
    }
    Operator operator= {.binds = TIGHTEST };
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (OPERATORS[i].op == node->op)
            operator= OPERATORS[i];
    if (matrix_product(node)) {
        node = matrix_product(node);
        operator=(Operator){" @ ", OP_SUM, MULTIPLIES};
    }
    if (node->op == OP_CONST && node->facts.low < 0)
        operator.binds = NEGATES;
    writer->depth++;
    put(writer, operator.binds<needed ? "(" : "");
    if (operator.sign)
        write_operands(writer, node, operator);
    else
        write_atom(writer, node);
    put(writer, operator.binds<needed ? ")" : "");
    writer->depth--;
}

static const char *written(Separator *separator, const Node *node, Binds needed) {
    Writer writer = {separator, {.arena = separator->arena}, 0};
    write_node(&writer, node, needed);
    return text_string(&writer.text);
}

const char *describe(Separator *separator, const Node *node) {
    return written(separator, node, LOOSEST);
}

const char *describe_factor(Separator *separator, const Node *node, bool tight) {
    return written(separator, node, tight ? TIGHTEST : MULTIPLIES);
}
