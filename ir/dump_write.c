#include "ir/dump.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/dump_words.h"
#include "ir/failures.h"

enum { COMMENT_COLUMN = 40, INDENT = 2 };

/* Order. Constants and sizes come just before the outermost node that first uses them. */

typedef struct {
    Arena *arena;
    Nodes nodes;
    bool *placed;
} Order;

static bool is_inline(const Node *node) { return node->op == OP_CONST || node->op == OP_SIZE; }

static void place(Order *order, const Node *node) {
    if (!order->placed[node->id])
        PUSH(order->arena, &order->nodes, node);
    order->placed[node->id] = true;
}

static void place_leaves(Order *order, const Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_inline(nodes[i]))
            place(order, nodes[i]);
}

static void place_leaves_of(Order *order, const Node *node) {
    place_leaves(order, node->operands, node->operand_count);
    for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++) {
        const Region *region = node->regions[r];
        for (size_t i = 0; i < region->nodes.count; i++)
            place_leaves_of(order, region->nodes.items[i]);
        place_leaves(order, region->results.items, region->results.count);
    }
}

static void place_with_regions(Order *order, const Node *node) {
    place(order, node);
    for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++)
        for (size_t i = 0; i < node->regions[r]->nodes.count; i++)
            place_with_regions(order, node->regions[r]->nodes.items[i]);
}

Nodes dump_order(Arena *arena, const Graph *graph) {
    Order order = {.arena = arena, .placed = NEW_ARRAY(arena, bool, graph->node_count)};
    for (size_t i = 0; i < graph->inputs.count; i++)
        place(&order, graph->inputs.items[i]);
    for (size_t i = 0; i < graph->root->nodes.count; i++) {
        const Node *node = graph->root->nodes.items[i];
        if (is_inline(node))
            continue;
        place_leaves_of(&order, node);
        place_with_regions(&order, node);
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        place(&order, graph->outputs.items[i].node);
    return order.nodes;
}

uint32_t *dump_numbers(Arena *arena, const Graph *graph) {
    Nodes order = dump_order(arena, graph);
    uint32_t *numbers = NEW_ARRAY(arena, uint32_t, graph->node_count);
    for (size_t i = 0; i < order.count; i++)
        numbers[order.items[i]->id] = (uint32_t)i;
    return numbers;
}

/* Words and values. */

static void write_string(Text *text, const char *string) {
    text_append(text, "\"", 1);
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(text, "\\%c", *c);
        else if ((unsigned char)*c < ' ' || *c == 0x7f)
            text_printf(text, "\\x%02x", (unsigned)*c);
        else
            text_append(text, c, 1);
    }
    text_append(text, "\"", 1);
}

static void write_name(Text *text, const char *name) {
    size_t length = 0;
    while (is_name_byte(name[length]))
        length++;
    if (length > 0 && !name[length] && !is_digit(name[0]))
        text_append(text, name, length);
    else
        write_string(text, name);
}

static void write_scalar(Text *text, Scalar value, Dtype dtype) {
    if (dtype_is_float(dtype) && isnan(value.real) && value.integer != PLAIN_NAN_BITS)
        text_printf(text, "nan(0x%" PRIx64 ")", (uint64_t)value.integer);
    else
        text_append_scalar(text, value, dtype);
}

void dump_write_type(Text *text, Type type, const uint32_t *numbers) {
    text_printf(text, "%s", suffice_dtype_name(type.dtype));
    for (int axis = 0; axis < type.shape->rank; axis++) {
        const Node *extent = type.shape->extents[axis];
        text_append(text, axis ? "," : "[", 1);
        if (extent->op == OP_CONST)
            write_scalar(text, extent->scalar, SUFFICE_I64);
        else if (extent->op == OP_SIZE)
            write_name(text, extent->text);
        else
            text_printf(text, "%%%u", numbers[extent->id]);
    }
    if (type.shape->rank > 0)
        text_append(text, "]", 1);
}

/* Starts the next item of a list that has been opened, and gives the text back. */
static Text *item(Text *text) {
    char last = text->bytes[text->length - 1];
    if (last != '(' && last != '[')
        text_append(text, ", ", 2);
    return text;
}

static void write_references(Text *text, const Node *const *nodes, size_t count,
                             const uint32_t *numbers) {
    for (size_t i = 0; i < count; i++)
        text_printf(item(text), "%%%u", numbers[nodes[i]->id]);
}

/* Attributes. */

static void write_flags(Text *text, int64_t flags, const char *const *words) {
    for (int bit = 0; words[bit]; bit++)
        if ((flags >> bit) & 1)
            text_printf(item(text), "%s", words[bit]);
}

static void write_facts(Text *text, int64_t facts) {
    for (int bit = 0; fact_name(bit); bit++)
        if ((facts >> bit) & 1)
            text_printf(item(text), "%s", fact_name(bit));
}

static void write_elements(Text *text, const Node *array) {
    Dtype dtype = array->type.dtype;
    text_printf(item(text), "[");
    for (size_t at = 0; at < (size_t)array->number; at += suffice_dtype_size(dtype))
        write_scalar(item(text), scalar_load((const char *)array->data + at, dtype), dtype);
    text_printf(text, "]");
}

static void write_axes(Text *text, const Node *node) {
    bool is_reduction = op_family(node->op) == FAMILY_REDUCTION;
    if (node->number == (is_reduction ? all_axes(node_rank(node->operands[0])) : 0))
        return;
    text_printf(item(text), "axes=[");
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (has_axis(node->number, axis))
            text_printf(item(text), "%d", axis);
    text_printf(text, "]");
}

static void write_permutation(Text *text, const Node *node) {
    text_printf(item(text), "axes=[");
    for (int axis = 0; axis < node_rank(node); axis++)
        text_printf(item(text), "%d", permuted_axis(node, axis));
    text_printf(text, "]");
}

static void write_constant(Text *text, const Node *node) {
    Dtype dtype = node->type.dtype;
    write_scalar(text, node->scalar, dtype);
    if (dtype != SUFFICE_F64 && dtype != SUFFICE_I64 && dtype != SUFFICE_BOOL)
        text_printf(item(text), "%s", suffice_dtype_name(dtype));
}

static void write_attribute(Text *text, const Node *node) {
    switch (op_info(node->op)->attribute) {
    case ATTRIBUTE_NONE:
        break;
    case ATTRIBUTE_INPUT:
        write_flags(text, node->number, INPUT_WORDS);
        break;
    case ATTRIBUTE_SCALAR:
        write_constant(text, node);
        break;
    case ATTRIBUTE_ARRAY:
        write_elements(text, node);
        break;
    case ATTRIBUTE_NAME:
        write_name(item(text), node->text);
        break;
    case ATTRIBUTE_TEXT:
        write_string(item(text), node->text);
        break;
    case ATTRIBUTE_ERROR:
        text_printf(item(text), "%s", ERROR_WORDS[node->number]);
        write_string(item(text), node->text);
        break;
    case ATTRIBUTE_FACTS:
        write_facts(text, node->number);
        break;
    case ATTRIBUTE_AXIS:
        text_printf(item(text), "axis=%" PRId64, node->number);
        break;
    case ATTRIBUTE_AXES:
        write_axes(text, node);
        break;
    case ATTRIBUTE_PERMUTATION:
        write_permutation(text, node);
        break;
    case ATTRIBUTE_INDEX:
        text_printf(item(text), "%" PRId64, node->number);
        break;
    case ATTRIBUTE_REDUCTION:
        text_printf(item(text), "%s", op_name((Op)node->number));
        break;
    case ATTRIBUTE_SCHEDULE:
        write_flags(text, node->number, SCHEDULE_WORDS);
        break;
    }
}

void dump_write_operation(Text *text, const Node *node, const uint32_t *numbers) {
    text_printf(text, "%s(", op_name(node->op));
    if (node->op == OP_INPUT)
        write_name(text, node->text);
    write_references(text, node->operands, node->operand_count, numbers);
    if (op_has(node->op, TYPED) && node->op != OP_CONST)
        dump_write_type(item(text), node->type, numbers);
    else if (op_has(node->op, CASTS))
        text_printf(item(text), "%s", suffice_dtype_name(node->type.dtype));
    write_attribute(text, node);
    text_append(text, ")", 1);
}

Position position_in_program(Position position) {
    Position entry = position;
    while (entry.caller && entry.caller->position.source)
        entry = entry.caller->position;
    while (position.source != entry.source && position.caller)
        position = position.caller->position;
    return position;
}

void dump_write_position(Text *text, Position position) {
    position = position_in_program(position);
    const char *path = position.source->path ? position.source->path : "<source>";
    text_printf(text, "%.*s:%d:%d", (int)strcspn(path, "\r\n"), path, position.line,
                position.column);
}

/* Lines. */

typedef struct {
    Arena *arena;
    DumpStyle style;
    DumpLines lines;
} Writer;

static Text start_line(const Writer *writer, int depth) {
    Text line = {.arena = writer->arena};
    text_printf(&line, "%*s", INDENT * depth, "");
    return line;
}

static void end_line(Writer *writer, const Text *line, const Node *node) {
    PUSH(writer->arena, &writer->lines, (DumpLine){node, text_string(line)});
}

static void write_comment(const Writer *writer, Text *line, const Node *node) {
    bool typed = writer->style.types && node->type.shape;
    bool placed = writer->style.positions && node->position.source && !is_inline(node);
    if (!typed && !placed)
        return;
    int characters = 0;
    for (size_t i = 0; i < line->length; i++)
        characters += (line->bytes[i] & 0xc0) != 0x80;
    text_printf(line, "%*s #", characters < COMMENT_COLUMN ? COMMENT_COLUMN - characters : 0, "");
    if (typed) {
        text_append(line, " ", 1);
        dump_write_type(line, node->type, writer->style.numbers);
    }
    if (placed) {
        text_printf(line, " at ");
        dump_write_position(line, node->position);
    }
}

static void write_node(Writer *writer, const Node *node, int depth);

static void write_region(Writer *writer, const Region *region, int depth) {
    for (size_t i = 0; i < region->nodes.count; i++)
        write_node(writer, region->nodes.items[i], depth);
    if (region->results.count == 0)
        return;
    Text line = start_line(writer, depth);
    text_printf(&line, "yield(");
    write_references(&line, region->results.items, region->results.count, writer->style.numbers);
    text_printf(&line, ")");
    end_line(writer, &line, NULL);
}

static void write_node(Writer *writer, const Node *node, int depth) {
    Text line = start_line(writer, depth);
    text_printf(&line, "%%%u = ", writer->style.numbers[node->id]);
    dump_write_operation(&line, node, writer->style.numbers);
    if (node->regions[0])
        text_printf(&line, " {");
    write_comment(writer, &line, node);
    end_line(writer, &line, node);
    for (size_t r = 0; r < COUNT_OF(node->regions) && node->regions[r]; r++) {
        write_region(writer, node->regions[r], depth + 1);
        line = start_line(writer, depth);
        text_printf(&line, "%s", r == 0 && node->regions[1] ? "} else {" : "}");
        end_line(writer, &line, NULL);
    }
}

static void write_return(Writer *writer, const Graph *graph) {
    Text line = start_line(writer, 0);
    text_printf(&line, "return(");
    size_t results = 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Output *output = &graph->outputs.items[i];
        results += output->kind == OUTPUT_RESULT;
        item(&line);
        if (output->name) {
            text_printf(&line, "%s ", OUTPUT_WORDS[output->kind]);
            write_name(&line, output->name);
            text_printf(&line, "=");
        }
        text_printf(&line, "%%%u", writer->style.numbers[output->node->id]);
    }
    text_printf(&line, "%s)", graph->returns_tuple && results < 2 ? "," : "");
    end_line(writer, &line, NULL);
}

DumpLines dump_lines(Arena *arena, const Graph *graph, DumpStyle style) {
    Writer writer = {.arena = arena, .style = style};
    if (!style.numbers)
        writer.style.numbers = dump_numbers(arena, graph);
    Nodes order = dump_order(arena, graph);
    for (size_t i = 0; i < order.count; i++)
        if (order.items[i]->region == graph->root)
            write_node(&writer, order.items[i], 0);
    write_return(&writer, graph);
    return writer.lines;
}

void dump_write(Text *text, const Graph *graph, DumpStyle style) {
    Arena *scratch = arena_create(text->arena);
    DumpLines lines = dump_lines(scratch, graph, style);
    for (size_t i = 0; i < lines.count; i++)
        text_printf(text, "%s\n", lines.items[i].text);
    arena_destroy(scratch);
}
