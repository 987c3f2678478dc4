#include "ir/dump.h"

#include <string.h>

#include "ir/build.h"
#include "ir/dump_scan.h"
#include "ir/dump_words.h"
#include "ir/verify.h"

enum { MAX_DUMP_MEBIBYTES = 256 };

typedef struct {
    Scanner scanner;
    Graph *graph;
    Map values;    /* by what follows the % */
    bool has_item; /* the list being read has had one, so a comma comes next */
} Reader;

/* Lists. */

static void open_list(Reader *reader, const char *bracket) {
    scan_expect(&reader->scanner, bracket);
    reader->has_item = false;
}

/* Moves to an item that must be there, and gives the scanner. */
static Scanner *item(Reader *reader) {
    if (reader->has_item)
        scan_expect(&reader->scanner, ",");
    reader->has_item = true;
    return &reader->scanner;
}

static bool has_more(Reader *reader) {
    char next = scan_peek(&reader->scanner);
    return next != ')' && next != ']';
}

static void close_list(Reader *reader, const char *bracket) {
    scan_expect(&reader->scanner, bracket);
    reader->has_item = true;
}

/* References and types. */

static const Node *read_reference(Reader *reader) {
    Position position = scan_position(&reader->scanner);
    scan_expect(&reader->scanner, "%");
    const char *label = scan_word(&reader->scanner, "a node's number");
    const Node *node = map_get(&reader->values, label, strlen(label));
    if (!node)
        fail(SUFFICE_ERROR_NAME, position, "%%%s is not defined before this line", label);
    if (!region_contains(node->region, reader->graph->current))
        fail(SUFFICE_ERROR_NAME, position, "%%%s belongs to a region that has ended", label);
    return node;
}

static const Node *read_value(Reader *reader) {
    Position position = scan_position(&reader->scanner);
    const Node *node = read_reference(reader);
    if (!node->type.shape)
        fail(SUFFICE_ERROR_TYPE, position, "this %s has no value%s", op_name(node->op),
             node->regions[0] ? " of its own: pick a result with get" : "");
    return node;
}

static bool reference_is_next(Reader *reader) {
    Scanner ahead = reader->scanner;
    return (!reader->has_item || scan_accept(&ahead, ",")) && scan_peek(&ahead) == '%';
}

static Nodes read_references(Reader *reader, const Node *(*read)(Reader *)) {
    Nodes nodes = {0};
    while (reference_is_next(reader)) {
        item(reader);
        PUSH(reader->scanner.arena, &nodes, read(reader));
    }
    return nodes;
}

static const Node *read_extent(Reader *reader) {
    char first = scan_peek(item(reader));
    if (is_digit(first) || first == '-')
        return build_i64(reader->graph, scan_integer(&reader->scanner, INT64_MIN, INT64_MAX));
    return first == '%' ? read_value(reader)
                        : build_size(reader->graph, scan_name(&reader->scanner));
}

static Type read_type(Reader *reader) {
    Dtype dtype = scan_dtype(&reader->scanner);
    if (scan_peek(&reader->scanner) != '[')
        return scalar_type(dtype);
    const Node *extents[MAX_RANK];
    int rank = 0;
    for (open_list(reader, "["); has_more(reader); rank++) {
        if (rank == MAX_RANK)
            fail(SUFFICE_ERROR_LIMIT, scan_position(&reader->scanner),
                 "an array has at most %d axes", MAX_RANK);
        extents[rank] = read_extent(reader);
    }
    close_list(reader, "]");
    return (Type){dtype, graph_shape(reader->graph, rank, extents)};
}

Type type_read(Graph *graph, const char *text) {
    Arena *scratch = arena_create(graph->arena);
    Source source = {"<type>", text};
    Reader reader = {scan_start(scratch, &source), graph, {.arena = scratch}, false};
    Type type = read_type(&reader);
    if (scan_peek(&reader.scanner))
        scan_fail(&reader.scanner, "the end of the type");
    arena_destroy(scratch);
    return type;
}

/* Attributes. */

static int64_t read_flags(Reader *reader, const char *const *words, const char *what) {
    int64_t flags = 0;
    while (has_more(reader))
        flags |= INT64_C(1) << scan_choice(item(reader), words, what);
    return flags;
}

static int64_t read_facts(Reader *reader) {
    const char *words[64] = {0};
    for (int bit = 0; fact_name(bit); bit++)
        words[bit] = fact_name(bit);
    return read_flags(reader, words, "a fact");
}

static void read_constant(Reader *reader, Node *node) {
    Scanner literal = *item(reader);
    Dtype dtype = scan_literal_dtype(&reader->scanner);
    if (has_more(reader))
        dtype = scan_dtype(item(reader));
    node->type = scalar_type(dtype);
    node->scalar = scan_scalar(&literal, dtype);
}

static void read_elements(Reader *reader, Node *node) {
    item(reader);
    Dtype dtype = node->type.dtype;
    Text bytes = {.arena = reader->scanner.arena};
    for (open_list(reader, "["); has_more(reader);) {
        Scalar stored;
        scalar_store(&stored, dtype, scan_scalar(item(reader), dtype));
        text_append(&bytes, (const char *)&stored, suffice_dtype_size(dtype));
    }
    close_list(reader, "]");
    node->data = text_string(&bytes);
    node->number = (int64_t)bytes.length;
}

static void read_keyword(Reader *reader, const char *keyword) {
    scan_expect(item(reader), keyword);
    scan_expect(&reader->scanner, "=");
}

/* A mask, or a permutation. */
static int64_t read_axes(Reader *reader, bool in_order) {
    read_keyword(reader, "axes");
    int64_t mask = 0, permutation = 0;
    open_list(reader, "[");
    for (int i = 0; has_more(reader); i++) {
        Position position = scan_position(item(reader));
        int axis = (int)scan_integer(&reader->scanner, 0, MAX_RANK - 1);
        if (has_axis(mask, axis))
            fail(SUFFICE_ERROR_VALUE, position, "axis %d is listed twice", axis);
        mask |= INT64_C(1) << axis;
        permutation |= (int64_t)axis << (4 * i);
    }
    close_list(reader, "]");
    return in_order ? permutation : mask;
}

static int64_t default_axes(const Node *node) {
    if (op_family(node->op) != FAMILY_REDUCTION || node->operand_count == 0)
        return 0;
    return all_axes(node_rank(node->operands[0]));
}

static Op read_op(Scanner *scanner) {
    Position position = scan_position(scanner);
    const char *name = scan_word(scanner, "an operation");
    Op op;
    if (op_from_name(name, strlen(name), &op))
        return op;
    const char *names[OP_COUNT];
    for (int i = 0; i < OP_COUNT; i++)
        names[i] = op_name((Op)i);
    const char *nearest = text_nearest(name, names, OP_COUNT);
    fail(SUFFICE_ERROR_NAME, position, "unknown operation '%s'%s", name,
         nearest ? arena_printf(scanner->arena, "; did you mean '%s'?", nearest) : "");
}

static void read_attribute(Reader *reader, Node *node) {
    switch (op_info(node->op)->attribute) {
    case ATTRIBUTE_NONE:
        break;
    case ATTRIBUTE_INPUT:
        node->number = read_flags(reader, INPUT_WORDS, "a kind of input");
        break;
    case ATTRIBUTE_SCALAR:
        read_constant(reader, node);
        break;
    case ATTRIBUTE_ARRAY:
        read_elements(reader, node);
        break;
    case ATTRIBUTE_NAME:
        node->text = scan_name(item(reader));
        break;
    case ATTRIBUTE_TEXT:
        node->text = scan_string(item(reader));
        break;
    case ATTRIBUTE_ERROR:
        node->number = scan_choice(item(reader), ERROR_WORDS, "a kind of error");
        node->text = scan_string(item(reader));
        break;
    case ATTRIBUTE_FACTS:
        node->number = read_facts(reader);
        break;
    case ATTRIBUTE_AXIS:
        read_keyword(reader, "axis");
        node->number = scan_integer(&reader->scanner, 0, MAX_RANK - 1);
        break;
    case ATTRIBUTE_AXES:
        node->number = has_more(reader) ? read_axes(reader, false) : default_axes(node);
        break;
    case ATTRIBUTE_PERMUTATION:
        node->number = read_axes(reader, true);
        break;
    case ATTRIBUTE_INDEX:
        node->number = scan_integer(item(reader), 0, INT32_MAX);
        break;
    case ATTRIBUTE_REDUCTION:
        node->number = read_op(item(reader));
        break;
    case ATTRIBUTE_SCHEDULE:
        node->number = read_flags(reader, SCHEDULE_WORDS, "a schedule");
        break;
    }
}

/* Nodes and regions. */

static void read_arguments(Reader *reader, Node *node) {
    open_list(reader, "(");
    if (node->op == OP_INPUT)
        node->text = scan_name(item(reader));
    Nodes operands = read_references(reader, node->op == OP_GET ? read_reference : read_value);
    node->operands = operands.items;
    node->operand_count = operands.count;
    if (op_has(node->op, TYPED) && node->op != OP_CONST) {
        item(reader);
        node->type = read_type(reader);
    } else if (op_has(node->op, CASTS)) {
        node->type = scalar_type(scan_dtype(item(reader)));
    }
    read_attribute(reader, node);
    close_list(reader, ")");
}

static void read_nodes(Reader *reader);

static Region *read_region(Reader *reader) {
    scan_expect(&reader->scanner, "{");
    graph_open_region(reader->graph);
    read_nodes(reader);
    Nodes results = {0};
    if (scan_accept(&reader->scanner, "yield")) {
        open_list(reader, "(");
        results = read_references(reader, read_value);
        close_list(reader, ")");
    }
    scan_expect(&reader->scanner, "}");
    return graph_close_region(reader->graph, results.items, results.count);
}

static void read_node(Reader *reader) {
    Position start = scan_position(&reader->scanner);
    scan_expect(&reader->scanner, "%");
    const char *label = scan_word(&reader->scanner, "a node's number");
    scan_expect(&reader->scanner, "=");

    Position position = scan_position(&reader->scanner);
    reader->graph->position = position;
    Node node = {.op = read_op(&reader->scanner)};
    read_arguments(reader, &node);
    if (op_owns_regions(node.op))
        node.regions[0] = read_region(reader);
    if (node.op == OP_IF) {
        scan_expect(&reader->scanner, "else");
        node.regions[1] = read_region(reader);
    }
    if (map_get(&reader->values, label, strlen(label)))
        fail(SUFFICE_ERROR_NAME, start, "%%%s is defined twice", label);

    reader->graph->position = position;
    map_put(&reader->values, label, strlen(label), graph_add(reader->graph, &node));
}

static void read_nodes(Reader *reader) {
    while (scan_peek(&reader->scanner) == '%')
        read_node(reader);
}

static OutputKind read_output(Reader *reader) {
    Scanner *scanner = &reader->scanner;
    OutputKind kind = OUTPUT_RESULT;
    const char *name = NULL;
    if (scan_peek(scanner) != '%') {
        kind = (OutputKind)scan_choice(scanner, OUTPUT_WORDS, "a node, or a kind of output");
        name = scan_name(scanner);
        scan_expect(scanner, "=");
    }
    graph_add_output(reader->graph, kind, name, read_value(reader));
    return kind;
}

/* As in Python, several results or a last comma make a tuple. */
static void read_return(Reader *reader) {
    Scanner *scanner = &reader->scanner;
    if (!scan_accept(scanner, "return"))
        scan_fail(scanner, "a line like '%0 = op(...)', or 'return(...)'");
    scan_expect(scanner, "(");
    size_t results = 0;
    bool comma = scan_accept(scanner, ",");
    for (bool more = !comma; more && scan_peek(scanner) != ')'; more = comma) {
        results += read_output(reader) == OUTPUT_RESULT;
        comma = scan_accept(scanner, ",");
    }
    scan_expect(scanner, ")");
    reader->graph->returns_tuple = comma || results > 1;
}

Graph *dump_read(Arena *arena, const Source *source) {
    if (strlen(source->text) > (size_t)MAX_DUMP_MEBIBYTES << 20)
        fail(SUFFICE_ERROR_LIMIT, (Position){.source = source},
             "the dump is longer than the limit of %d MiB", MAX_DUMP_MEBIBYTES);
    Arena *scratch = arena_create(arena);
    Reader reader = {scan_start(scratch, source), graph_create(arena), {.arena = scratch}, false};
    read_nodes(&reader);
    Position end = scan_position(&reader.scanner);
    read_return(&reader);
    if (scan_peek(&reader.scanner))
        scan_fail(&reader.scanner, "nothing after the return: a file holds one dump");
    graph_finish(reader.graph);

    Fault fault = graph_fault(scratch, reader.graph);
    if (fault.message)
        fail(SUFFICE_ERROR_TYPE, fault.node ? fault.node->position : end, "%s", fault.message);
    arena_destroy(scratch);
    return reader.graph;
}
