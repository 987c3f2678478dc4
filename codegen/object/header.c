/* The C header of an object. */
#include <inttypes.h>
#include <string.h>

#include "codegen/object/prototype.h"
#include "ir/failures.h"
#include "runtime/services.h"

enum { LINE_WIDTH = 100 };

static const char *const C_TYPES[DTYPE_COUNT] = {
    [SUFFICE_BOOL] = "bool",   [SUFFICE_U8] = "uint8_t", [SUFFICE_I32] = "int32_t",
    [SUFFICE_I64] = "int64_t", [SUFFICE_F32] = "float",  [SUFFICE_F64] = "double"};

typedef struct {
    Text text;
    Arena *arena;
    const ObjectRequest *request;
    HeaderNotes notes;
} Writer;

/* A user's words, which must neither end a comment, open one, nor splice its lines. */
static const char *quoted(Arena *arena, const char *words) {
    Text text = {.arena = arena};
    for (const char *at = words; *at; at++) {
        if (at[0] == '{' && at[1] == '}') { /* a value that is known only at run time */
            text_printf(&text, "...");
            at++;
            continue;
        }
        text_append(&text, (unsigned char)*at < ' ' ? " " : at, 1);
        if ((at[0] == '*' && at[1] == '/') || (at[0] == '/' && at[1] == '*') ||
            (at[0] == '?' && at[1] == '?'))
            text_append(&text, " ", 1);
    }
    return text_string(&text);
}

static bool has_node(const Prototype *prototype, Op op) {
    for (uint32_t id = 0; id < prototype->entry->graph->node_count; id++)
        if (prototype->plan.nodes[id].node->op == op)
            return true;
    return false;
}

static bool changes_state(const Graph *graph) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].kind == OUTPUT_STATE)
            return true;
    return false;
}

static const char *declaration(Writer *w, const Prototype *prototype, const Slot *slot) {
    switch (slot->kind) {
    case SLOT_STATE:
    case SLOT_OTHER_STATE: {
        bool changes = slot->kind == SLOT_STATE && changes_state(prototype->entry->graph);
        return arena_printf(w->arena, "%sstruct %s *%s", changes ? "" : "const ",
                            w->request->struct_name, slot->name);
    }
    case SLOT_SIZE:
    case SLOT_CAPACITY:
        return arena_printf(w->arena, "int64_t %s", slot->name);
    case SLOT_SHAPE:
        return arena_printf(w->arena, "int64_t %s[%d]", slot->name, node_rank(slot->node));
    case SLOT_INPUT:
        return arena_printf(w->arena, node_is_scalar(slot->node) ? "%s %s" : "const %s *%s",
                            C_TYPES[slot->node->type.dtype], slot->name);
    case SLOT_OUTPUT:
        break;
    }
    return arena_printf(w->arena, "%s *%s", C_TYPES[slot->node->type.dtype], slot->name);
}

static void write_declaration(Writer *w, const Prototype *prototype, bool with_workspace) {
    LIST(const char *) parameters = {0};
    if (with_workspace) {
        PUSH(w->arena, &parameters, "void *workspace");
        PUSH(w->arena, &parameters, "size_t *workspace_bytes");
    }
    for (size_t i = 0; i < prototype->slots.count; i++)
        PUSH(w->arena, &parameters, declaration(w, prototype, &prototype->slots.items[i]));

    size_t line_start = w->text.length;
    text_printf(&w->text, "int %s%s(%s", prototype->entry->name,
                with_workspace ? WORKSPACE_SUFFIX : "", parameters.count ? "" : "void");
    int indent = (int)(w->text.length - line_start);
    for (size_t i = 0; i < parameters.count; i++) {
        const char *parameter = parameters.items[i];
        if (i > 0 && w->text.length - line_start + strlen(parameter) + 4 > LINE_WIDTH) {
            text_printf(&w->text, ",\n");
            line_start = w->text.length;
            text_printf(&w->text, "%*s%s", indent, "", parameter);
        } else {
            text_printf(&w->text, "%s%s", i ? ", " : "", parameter);
        }
    }
    text_printf(&w->text, ");\n");
}

static const char *shape_in_words(Writer *w, const Prototype *prototype, const Node *node) {
    Text text = {.arena = w->arena};
    text_printf(&text, "%s", C_TYPES[node->type.dtype]);
    for (int axis = 0; axis < node_rank(node); axis++) {
        const char *extent = extent_formula(w->arena, prototype, node_extent(node, axis));
        text_printf(&text, "[%s]", extent ? extent : "?");
    }
    return text_string(&text);
}

static const char *meaning(Writer *w, const Prototype *prototype, const Slot *slot) {
    if (slot->kind == SLOT_CAPACITY)
        return "how many elements that output has room for";
    if (slot->kind == SLOT_SHAPE)
        return arena_printf(w->arena,
                            "receives its shape, even if it does not fit and %d is returned",
                            STATUS_RAISED);
    if (slot->kind != SLOT_INPUT && slot->kind != SLOT_OUTPUT)
        return NULL;
    const char *shape = shape_in_words(w, prototype, slot->node);
    if (slot->kind == SLOT_INPUT)
        return shape;
    const Output *output = &prototype->entry->graph->outputs.items[slot->index];
    const char *name = output->name ? quoted(w->arena, output->name) : "";
    if (output->kind == OUTPUT_GRADIENT)
        return arena_printf(w->arena, "%s, receives the gradient by %s", shape, name);
    if (output->kind == OUTPUT_ARGUMENT)
        return arena_printf(w->arena, "%s, receives %s as the function leaves it", shape, name);
    return arena_printf(w->arena, "%s, receives a result", shape);
}

/* Only the file's own name, so that the header is the same wherever it is built. */
static const char *place_of(Writer *w, Position position) {
    while (position.caller && position.source && position.source->path &&
           position.source->path[0] == '<')
        position = position.caller->position;
    if (!position.source || !position.source->path)
        return "";
    return arena_printf(w->arena, " (%s, line %d)",
                        quoted(w->arena, basename(position.source->path)), position.line);
}

static void write_entry(Writer *w, const Prototype *prototype) {
    text_printf(&w->text, "\n/* %s\n *\n", quoted(w->arena, prototype->entry->purpose));
    for (size_t i = 0; i < prototype->slots.count; i++) {
        const Slot *slot = &prototype->slots.items[i];
        const char *words = meaning(w, prototype, slot);
        if (words)
            text_printf(&w->text, " *   %-14s %s\n", slot->name, words);
    }
    const Nodes *failures = &prototype->plan.failures;
    if (failures->count > 0)
        text_printf(&w->text, " *\n * Besides the codes above, it can return:\n");
    for (size_t i = 0; i < failures->count; i++) {
        const Node *node = failures->items[i];
        text_printf(&w->text, " *   %3zu  \"%s\"%s\n", i + 1,
                    quoted(w->arena, node->op == OP_INDEX ? INDEX_MESSAGE : node->text),
                    place_of(w, node->position));
    }
    if (has_node(prototype, OP_PRINT))
        text_printf(&w->text, " *\n * Its calls of print() write nothing.\n");
    text_printf(&w->text, " */\n");
    write_declaration(w, prototype, false);
    if (prototype->allocates)
        write_declaration(w, prototype, true);
}

static void write_struct(Writer *w) {
    const ObjectRequest *request = w->request;
    Map taken = {.arena = w->arena};
    c_name(&taken, request->struct_name);
    text_printf(&w->text, "\n/* The caller owns this. A call that fails leaves it as it was. */\n");
    text_printf(&w->text, "typedef struct %s {\n", request->struct_name);
    for (size_t i = 0; i < request->fields.count; i++) {
        const Tensor *field = &request->fields.items[i].initial;
        if (suffice_tensor_count(field) == 0)
            continue;
        text_printf(&w->text, "    %s %s", C_TYPES[field->dtype],
                    c_name(&taken, request->fields.items[i].name));
        for (int axis = 0; axis < field->rank; axis++)
            text_printf(&w->text, "[%" PRId64 "]", field->shape[axis]);
        text_printf(&w->text, ";\n");
    }
    text_printf(&w->text, "} %s;\n\n/* Gives it its first values. */\n", request->struct_name);
    text_printf(&w->text, "void %s" INIT_SUFFIX "(%s *state);\n", request->name,
                request->struct_name);
}

static void write_introduction(Writer *w, const Prototype *prototypes) {
    text_printf(&w->text,
                "/* %s" HEADER_MARK "%s for %s.\n"
                " *\n"
                " * Link with -lm%s. Arrays are row-major, and no output may overlap another\n"
                " * argument. The functions run on the calling thread, and are reentrant.\n"
                " *\n"
                " * Each returns 0, or else a code, and then its outputs mean nothing:\n"
                " *   %3d  a size is negative or too large\n",
                w->request->name, suffice_version(), w->notes.processors,
                w->notes.needs_blas ? " and a BLAS that has CBLAS, such as -lopenblas" : "",
                STATUS_BAD_SIZE);
    bool allocates = false;
    for (size_t i = 0; i < w->request->entries.count; i++)
        allocates |= prototypes[i].allocates;
    if (allocates)
        text_printf(
            &w->text,
            " *   %3d  there was not enough memory\n"
            " *\n"
            " * A function that takes scratch memory from malloc has a twin, " WORKSPACE_SUFFIX
            ".\n"
            " * That takes it from a workspace of *workspace_bytes, and sets those to the\n"
            " * most that it asked for. After %d, a workspace of that size takes it further.\n",
            STATUS_NO_MEMORY, STATUS_NO_MEMORY);
    else
        text_printf(&w->text, " *\n * They allocate nothing.\n");
    text_printf(&w->text, " */\n");
}

const char *header_write(Arena *arena, const ObjectRequest *request, const Prototype *prototypes,
                         HeaderNotes notes) {
    Writer w = {{.arena = arena}, arena, request, notes};
    write_introduction(&w, prototypes);
    text_printf(&w.text,
                "#ifndef SUFFICE_BUILT_%s_H\n#define SUFFICE_BUILT_%s_H\n\n"
                "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
                request->name, request->name);
    if (request->fields.count > 0)
        write_struct(&w);
    for (size_t i = 0; i < request->entries.count; i++)
        write_entry(&w, &prototypes[i]);
    text_printf(&w.text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return text_string(&w.text);
}
