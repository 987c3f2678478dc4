#include "case_arguments.h"

#include <string.h>

#include "ir/dump_scan.h"

typedef struct {
    Tensor tensor;
    LIST(Scanner) elements;
} Literal;

static void read_nested(Scanner *scanner, Literal *literal, int axis) {
    Tensor *tensor = &literal->tensor;
    if (axis == MAX_RANK || !scan_accept(scanner, "[")) {
        PUSH(scanner->arena, &literal->elements, *scanner);
        Dtype dtype = scan_literal_dtype(scanner);
        tensor->dtype = dtype > tensor->dtype ? dtype : tensor->dtype;
        return;
    }
    tensor->rank = tensor->rank > axis ? tensor->rank : axis + 1;
    for (tensor->shape[axis] = 0; !scan_accept(scanner, "]"); tensor->shape[axis]++) {
        read_nested(scanner, literal, axis + 1);
        scan_accept(scanner, ",");
    }
}

/* `dtype` may be NULL. */
static Tensor read_literal(Scanner *scanner, const Dtype *dtype) {
    Literal literal = {0};
    read_nested(scanner, &literal, 0);
    Tensor tensor = tensor_allocate(scanner->arena, dtype ? *dtype : literal.tensor.dtype,
                                    literal.tensor.rank, literal.tensor.shape);
    if (suffice_tensor_count(&tensor) != (int64_t)literal.elements.count)
        scan_fail(scanner, "lists of equal lengths");
    for (size_t i = 0; i < literal.elements.count; i++)
        scalar_store(tensor_element(&tensor, (int64_t)i), tensor.dtype,
                     scan_scalar(&literal.elements.items[i], tensor.dtype));
    return tensor;
}

static bool dtype_is_next(const Scanner *scanner) {
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        Scanner ahead = *scanner;
        if (scan_accept(&ahead, suffice_dtype_name((Dtype)dtype)))
            return true;
    }
    return false;
}

static suffice_argument read_typed(Scanner *scanner) {
    const char *start = scanner->at;
    Dtype dtype = scan_dtype(scanner);
    if (*scanner->at == '(') {
        scan_expect(scanner, "(");
        Tensor tensor = read_literal(scanner, &dtype);
        scan_expect(scanner, ")");
        return (suffice_argument){.tensor = tensor};
    }
    const char *bracket = *scanner->at == '[' ? strchr(scanner->at, ']') : NULL;
    if (bracket)
        scanner->at = bracket + 1;
    return (suffice_argument){
        .kind = SUFFICE_ARGUMENT_TYPE,
        .text = arena_substring(scanner->arena, start, (size_t)(scanner->at - start))};
}

static suffice_argument read_value(Scanner *scanner) {
    if (scan_peek(scanner) == '"')
        return (suffice_argument){.kind = SUFFICE_ARGUMENT_STRING, .text = scan_string(scanner)};
    if (scan_accept(scanner, "None"))
        return (suffice_argument){.kind = SUFFICE_ARGUMENT_NONE};
    if (dtype_is_next(scanner))
        return read_typed(scanner);
    Tensor tensor = read_literal(scanner, NULL);
    return (suffice_argument){
        .kind = tensor.rank ? SUFFICE_ARGUMENT_TENSOR : SUFFICE_ARGUMENT_NUMBER, .tensor = tensor};
}

void case_read_arguments(Arena *arena, const char *text, suffice_request *request) {
    Source source = {"arguments", text};
    Scanner scanner = scan_start(arena, &source);
    LIST(suffice_argument) arguments = {0};
    while (scan_peek(&scanner)) {
        const char *name = scan_name(&scanner);
        scan_expect(&scanner, "=");
        PUSH(arena, &arguments, read_value(&scanner));
        arguments.items[arguments.count - 1].name = name;
        scan_accept(&scanner, ",");
    }
    request->arguments = arguments.items;
    request->argument_count = arguments.count;
}
