#include "codegen/object/prototype.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <string.h>

#include "ir/inputs.h"
#include "support/text.h"

/* Keywords of C and C++, and macros and types that common headers and compilers define. */
static const char RESERVED[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl complex concept const const_cast consteval"
    " constexpr constinit continue decltype default delete do double dynamic_cast else enum errno"
    " explicit export extern false float for friend goto if imaginary inline int int32_t int64_t"
    " linux long main mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq"
    " private protected public register reinterpret_cast requires restrict return short signed"
    " size_t sizeof static static_assert static_cast stderr stdin stdout struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual uint8_t union"
    " unix unsigned using virtual void volatile wchar_t while xor xor_eq"
    " EOF I INFINITY NAN NULL ";

static const char WORD_CHARACTERS[] =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

static bool is_reserved(const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(RESERVED, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Headers define too many macros in capitals to list. Short names such as X are left alone. */
static bool looks_like_a_macro(const char *name) {
    return strlen(name) > 2 && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

static bool starts_like_a_name(const char *name) {
    return *name && *name != '_' && !is_digit(*name);
}

const char *c_name(Map *taken, const char *name) {
    char *word = arena_string(taken->arena, name);
    for (char *at = word; *at; at++)
        if (!strchr(WORD_CHARACTERS, *at))
            *at = '_';
    if (!starts_like_a_name(word))
        word = arena_printf(taken->arena, "x%s", word);
    const char *chosen = is_reserved(word) || looks_like_a_macro(word)
                             ? arena_printf(taken->arena, "%s_", word)
                             : word;
    for (int number = 2; map_get(taken, chosen, strlen(chosen)); number++)
        chosen = arena_printf(taken->arena, "%s_%d", word, number);
    map_put(taken, chosen, strlen(chosen), chosen);
    return chosen;
}

static bool is_in_c_library(const char *name) {
    void *library = dlopen(LIBM_SO, RTLD_LAZY); /* a search of it covers libc too */
    bool found = library && dlsym(library, name);
    if (library)
        dlclose(library);
    return found || strncmp(name, "cblas_", strlen("cblas_")) == 0;
}

void require_exportable(const char *name) {
    const char *fault = NULL;
    if (!starts_like_a_name(name) || name[strspn(name, WORD_CHARACTERS)] != '\0')
        fault = "it must be an ASCII letter followed by letters, digits and underscores";
    else if (is_reserved(name))
        fault = "C or C++ reserves it";
    else if (is_in_c_library(name))
        fault = "the C library uses it";
    if (fault)
        fail(SUFFICE_ERROR_NAME, NOWHERE,
             "'%s' cannot name a built function, as %s; give another name (--name)", name, fault);
}

const Slot *slot_of(const Prototype *prototype, const Node *node) {
    for (size_t i = 0; i < prototype->slots.count; i++) {
        const Slot *slot = &prototype->slots.items[i];
        if (slot->node == node && (slot->kind == SLOT_SIZE || slot->kind == SLOT_INPUT))
            return slot;
    }
    return NULL;
}

static const char *formula(Arena *arena, const Prototype *prototype, const Node *node, int depth) {
    enum { MAX_DEPTH = 6 };
    static const char *const SIGNS[OP_COUNT] = {
        [OP_ADD] = "+", [OP_SUB] = "-", [OP_MUL] = "*", [OP_LESS] = "<", [OP_GREATER] = ">"};
    if (node->op == OP_CONST && !node_is_float(node))
        return arena_printf(arena, "%" PRId64, node->scalar.integer);
    if (slot_of(prototype, node))
        return slot_of(prototype, node)->name;
    if (op_family(node->op) != FAMILY_ELEMENTWISE || node_is_float(node) || depth > MAX_DEPTH)
        return NULL;
    const char *operands[MAX_ARITY] = {NULL};
    for (size_t i = 0; i < node->operand_count; i++) {
        operands[i] = formula(arena, prototype, node->operands[i], depth + 1);
        if (!operands[i])
            return NULL;
        if (SIGNS[node->op] && SIGNS[node->operands[i]->op])
            operands[i] = arena_printf(arena, "(%s)", operands[i]);
    }
    if (SIGNS[node->op])
        return arena_printf(arena, "%s %s %s", operands[0], SIGNS[node->op], operands[1]);
    Text call = {.arena = arena};
    text_printf(&call, "%s", op_name(node->op));
    for (size_t i = 0; i < node->operand_count; i++)
        text_printf(&call, "%s%s", i ? ", " : "(", operands[i]);
    text_printf(&call, ")");
    return text_string(&call);
}

const char *extent_formula(Arena *arena, const Prototype *prototype, const Node *extent) {
    return formula(arena, prototype, extent, 0);
}

bool is_other_state(const Node *input) {
    return strncmp(input->text, OTHER_STATE_PREFIX, strlen(OTHER_STATE_PREFIX)) == 0;
}

int64_t field_offset(const ObjectRequest *request, const char *name) {
    if (name && strncmp(name, OTHER_STATE_PREFIX, strlen(OTHER_STATE_PREFIX)) == 0)
        name += strlen(OTHER_STATE_PREFIX);
    int64_t offset = 0, widest = 1;
    for (size_t i = 0; i < request->fields.count; i++) {
        const StateField *field = &request->fields.items[i];
        int64_t size = (int64_t)suffice_dtype_size(field->initial.dtype);
        offset = (offset + size - 1) / size * size;
        if (name && strcmp(field->name, name) == 0)
            return offset;
        offset += size * suffice_tensor_count(&field->initial);
        widest = size > widest ? size : widest;
    }
    return (offset + widest - 1) / widest * widest;
}

typedef struct {
    Arena *arena;
    const Graph *graph;
    Prototype prototype;
    Map taken;
} Maker;

static void add_slot(Maker *maker, SlotKind kind, const char *name, const Node *node,
                     size_t index) {
    PUSH(maker->arena, &maker->prototype.slots,
         (Slot){kind, c_name(&maker->taken, name), node, index});
}

static void add_state(Maker *maker) {
    const Graph *graph = maker->graph;
    bool has_own = false, has_other = false;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (input_is_state(graph->inputs.items[i]))
            *(is_other_state(graph->inputs.items[i]) ? &has_other : &has_own) = true;
    for (size_t i = 0; i < graph->outputs.count; i++)
        has_own |= graph->outputs.items[i].kind == OUTPUT_STATE;
    if (has_own)
        add_slot(maker, SLOT_STATE, "state", NULL, 0);
    if (has_other)
        add_slot(maker, SLOT_OTHER_STATE, "other", NULL, 0);
}

static void add_inputs(Maker *maker) {
    const Nodes *inputs = &maker->graph->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        for (int axis = 0; axis < node_rank(inputs->items[i]); axis++) {
            const Node *extent = node_extent(inputs->items[i], axis);
            if (extent->op == OP_SIZE && !slot_of(&maker->prototype, extent))
                add_slot(maker, SLOT_SIZE, extent->text, extent, 0);
        }
    }
    for (size_t i = 0; i < inputs->count; i++)
        if (!input_is_state(inputs->items[i]))
            add_slot(maker, SLOT_INPUT, inputs->items[i]->text, inputs->items[i], i);
}

static const char *output_name(const Maker *maker, size_t index) {
    const Output *output = &maker->graph->outputs.items[index];
    if (output->kind == OUTPUT_GRADIENT)
        return arena_printf(maker->arena, "d_%s", output->name);
    if (output->name)
        return arena_printf(maker->arena, "%s_out", output->name);
    return maker->graph->returns_tuple ? arena_printf(maker->arena, "out%zu", index) : "out";
}

static void add_output(Maker *maker, size_t index) {
    const Node *node = maker->graph->outputs.items[index].node;
    const char *name = output_name(maker, index);
    add_slot(maker, SLOT_OUTPUT, name, node, index);
    for (int axis = 0; axis < node_rank(node); axis++) {
        if (extent_formula(maker->arena, &maker->prototype, node_extent(node, axis)))
            continue;
        add_slot(maker, SLOT_CAPACITY, arena_printf(maker->arena, "%s_capacity", name), node,
                 index);
        add_slot(maker, SLOT_SHAPE, arena_printf(maker->arena, "%s_shape", name), node, index);
        return;
    }
}

Prototype prototype_of(Arena *arena, const EntryPoint *entry) {
    const Graph *graph = entry->graph;
    Maker maker = {
        arena, graph, {.entry = entry, .plan = plan_code(arena, graph)}, {.arena = arena}};
    c_name(&maker.taken, "workspace");
    c_name(&maker.taken, "workspace_bytes");
    add_state(&maker);
    add_inputs(&maker);
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].kind != OUTPUT_STATE)
            add_output(&maker, i);
    return maker.prototype;
}
