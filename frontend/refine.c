#include "frontend/refine.h"

#include <string.h>

void start_again(Lowering *lw) {
    lw->refinements->stale = true;
    fail(SUFFICE_ERROR_INTERNAL, NOWHERE, "lowering must start again");
}

/* Sizes */

Size *size_root(Size *size) {
    while (size->same) {
        if (size->same->same)
            size->same = size->same->same;
        size = size->same;
    }
    return size;
}

static Size *size_of(const Lowering *lw, const Node *node) {
    Size *size = node->op == OP_SIZE
                     ? map_get(&lw->refinements->sizes_by_name, node->text, strlen(node->text))
                     : NULL;
    return size ? size_root(size) : NULL;
}

static const char *fresh_size_name(Lowering *lw) {
    const Refinements *refinements = lw->refinements;
    const Scope *entry = lw->module->entry->scope;
    for (size_t i = refinements->sizes_by_name.count;; i++) {
        const char *name = i < 2 ? (i ? "m" : "n") : arena_printf(lw->arena, "n%zu", i + 1);
        const Symbol *symbol = scope_find(entry, name);
        if (!map_get(&refinements->sizes_by_name, name, strlen(name)) &&
            !map_get(&refinements->declared_sizes, name, strlen(name)) &&
            !(symbol && (symbol->flags & NAME_PARAMETER)))
            return name;
    }
}

const Node *size_node(Lowering *lw, Size *size) {
    size = size_root(size);
    if (size->constant)
        return build_i64(lw->graph, size->example);
    if (size->attempt != lw->refinements->attempt) {
        const char *name = size->declared ? size->declared : fresh_size_name(lw);
        map_put(&lw->refinements->sizes_by_name, name, strlen(name), size);
        size->node = build_size(lw->graph, name);
        size->attempt = lw->refinements->attempt;
    }
    return size->node;
}

static const char *size_describe(Lowering *lw, const Size *size) {
    const char *value = size->example == UNKNOWN
                            ? size->declared
                            : arena_printf(lw->arena, "%lld", (long long)size->example);
    const char *origin = size->axis == 0
                             ? arena_printf(lw->arena, "the length of '%s'", size->input)
                             : arena_printf(lw->arena, "axis %d of '%s'", size->axis, size->input);
    return value ? arena_printf(lw->arena, "%s (%s)", value, origin) : origin;
}

static bool sizes_can_agree(const Size *a, const Size *b) {
    if (a->example != UNKNOWN && b->example != UNKNOWN)
        return a->example == b->example;
    return a == b || !a->declared || !b->declared || a->example != b->example;
}

void sizes_unite(Lowering *lw, Size *a, Size *b) {
    a = size_root(a);
    b = size_root(b);
    if (a == b)
        return;
    if (!sizes_can_agree(a, b))
        REFUSE(lw, VALUE, "lengths do not agree: %s and %s", size_describe(lw, a),
               size_describe(lw, b));
    if (a->example == UNKNOWN && b->example != UNKNOWN) {
        a->example = b->example;
        a->input = b->input;
        a->axis = b->axis;
    }
    a->constant |= b->constant;
    a->is_rows |= b->is_rows;
    a->declared = a->declared ? a->declared : b->declared;
    b->same = a;
}

/* Examples */

typedef struct {
    Lowering *lw;
    const Size *supposed; /* has this value, whatever its example */
    int64_t value;
    int budget;
    Size *only; /* the size met, if just one thing was */
    int met;
} Trial;

static bool try_leaf(Trial *trial, const Node *node, Scalar *value) {
    Size *size = size_of(trial->lw, node);
    trial->met += !size || size != trial->only;
    trial->only = size;
    if (size) {
        value->integer = size == trial->supposed ? trial->value : size->example;
        return value->integer != UNKNOWN;
    }
    const Input *input = input_of(trial->lw, node);
    if (!input || !input->argument || input->argument->kind == SUFFICE_ARGUMENT_TYPE)
        return false;
    const Tensor *given = &input->argument->tensor;
    *value = scalar_cast(scalar_load(given->data, given->dtype), given->dtype, node->type.dtype);
    return true;
}

static bool try_node(Trial *trial, const Node *node, Scalar *value) {
    if (node->op == OP_CONST) {
        *value = node->scalar;
        return true;
    }
    if (--trial->budget < 0 || !node->type.shape || !node_is_scalar(node))
        return false;
    if (node->op != OP_ASTYPE && op_info(node->op)->signature == NO_SIGNATURE)
        return try_leaf(trial, node, value);
    Scalar operands[MAX_ARITY] = {0};
    for (size_t i = 0; i < node->operand_count; i++)
        if (!try_node(trial, node->operands[i], &operands[i]))
            return false;
    Dtype dtype = node->operands[node->operand_count - 1]->type.dtype;
    *value = node->op == OP_ASTYPE ? scalar_cast(operands[0], dtype, node->type.dtype)
                                   : op_evaluate(node->op, dtype, operands);
    return true;
}

static Trial start_trial(Lowering *lw, const Size *supposed, int64_t value) {
    return (Trial){.lw = lw, .supposed = supposed, .value = value, .budget = 100};
}

bool example_of(Lowering *lw, const Node *node, int64_t *example) {
    Trial trial = start_trial(lw, NULL, 0);
    Scalar value = {0};
    bool known = try_node(&trial, node, &value);
    *example = value.integer;
    return known;
}

static bool gives(Lowering *lw, const Node *extent, const Size *size, int64_t value,
                  int64_t wanted) {
    Trial trial = start_trial(lw, size, value);
    Scalar result = {0};
    return try_node(&trial, extent, &result) && result.integer == wanted;
}

/* Fixes a size if the extent depends on it alone, and has the wanted value for just one of its. */
static void solve_for_size(Lowering *lw, const Node *extent, int64_t wanted) {
    Trial trial = start_trial(lw, NULL, 0);
    try_node(&trial, extent, &(Scalar){0});
    Size *size = trial.only;
    if (!size || trial.met != 1 || (size->is_rows && extent->op != OP_SIZE))
        return;
    int64_t value = extent->op == OP_SIZE ? wanted : size->example;
    for (int64_t guess = 0; value == UNKNOWN && guess <= 4 * (int64_t)SHORT_EXTENT; guess++)
        if (gives(lw, extent, size, guess, wanted))
            value = guess;
    if (value == UNKNOWN || gives(lw, extent, size, value + 1, wanted) ||
        (value > 0 && gives(lw, extent, size, value - 1, wanted)))
        return;
    size->example = value;
    size->constant = lw->refinements->stale = true;
}

const char *extent_describe(Lowering *lw, const Node *extent) {
    const Size *size = size_of(lw, extent);
    int64_t example = 0;
    if (size)
        return size_describe(lw, size);
    return example_of(lw, extent, &example) ? arena_printf(lw->arena, "%lld", (long long)example)
                                            : "a length computed at run time";
}

/* Extents */

static int simplicity(const Node *extent) {
    if (extent->op == OP_CONST || extent->op == OP_SIZE)
        return extent->op == OP_CONST ? 2 : 1;
    return -extent->region->depth;
}

const Node *extents_try_agree(Lowering *lw, const Node *a, const Node *b) {
    if (a == b)
        return a;
    int64_t first = 0;
    int64_t second = 0;
    if (example_of(lw, a, &first) && example_of(lw, b, &second) && first != second)
        return NULL;
    if (simplicity(b) > simplicity(a))
        return extents_try_agree(lw, b, a);
    Size *kept = size_of(lw, a);
    Size *other = size_of(lw, b);
    if (kept && other) {
        if (!sizes_can_agree(kept, other))
            return NULL;
        sizes_unite(lw, kept, other);
        lw->refinements->stale = true;
    } else if (a->op == OP_CONST) {
        solve_for_size(lw, b, a->number);
    }
    return a;
}

const Node *extents_agree(Lowering *lw, const Node *a, const Node *b) {
    const Node *extent = extents_try_agree(lw, a, b);
    if (!extent)
        REFUSE(lw, VALUE, "lengths do not agree: %s and %s", extent_describe(lw, a),
               extent_describe(lw, b));
    return extent;
}

bool extent_stretches(Lowering *lw, const Node *extent, const Node *other) {
    if (extent->op == OP_CONST || extent == other || node_is_constant(other, 1))
        return node_is_constant(extent, 1);
    if (extent->facts.high <= 1 && other->facts.high > 1) /* as of x[:1] */
        return true;
    int64_t own = 0;
    int64_t others = 0;
    if (!example_of(lw, extent, &own) || own != 1 || !example_of(lw, other, &others) || others == 1)
        return false;
    if (try_fixing(lw, extent))
        start_again(lw);
    return extent->op != OP_SIZE;
}

bool extent_is_one(Lowering *lw, const Node *extent) {
    const Size *size = size_of(lw, extent);
    if (size && (size->is_rows || size->example != 1))
        return false;
    return node_is_constant(require_constant(lw, extent, "this extent"), 1);
}

/* Constants */

bool loop_must_unroll(const Lowering *lw, uint64_t key) {
    return map_get(&lw->refinements->unrolled, &key, sizeof key) != NULL;
}

void loop_register(Lowering *lw, const Region *body, LoopSite site) {
    map_put(&lw->refinements->loops_by_region, (const void *)&body, sizeof(const Region *),
            arena_copy(lw->arena, &site, 1, sizeof site));
}

static const LoopSite *loop_of(const Lowering *lw, const Node *node) {
    const Region *body = node->op == OP_PARAMETER ? node->region : node->regions[0];
    return map_get(&lw->refinements->loops_by_region, (const void *)&body, sizeof(const Region *));
}

/* The node and all that it is computed from, through operands that `follows` accepts. */
static Nodes sources_of(Lowering *lw, const Node *node, bool (*follows)(const Node *, size_t)) {
    Nodes found = {0};
    Map seen = {.arena = lw->arena};
    PUSH(lw->arena, &found, node);
    for (size_t next = 0; next < found.count; next++) {
        node = found.items[next];
        const LoopSite *loop = node->op == OP_PARAMETER ? loop_of(lw, node) : NULL;
        if (loop && loop->count && follows(node, 0))
            PUSH(lw->arena, &found, loop->count);
        for (size_t i = 0; i < node->operand_count; i++) {
            const Node *operand = node->operands[i];
            if (!follows(node, i) || map_get(&seen, &operand->id, sizeof operand->id))
                continue;
            map_put(&seen, &operand->id, sizeof operand->id, operand);
            PUSH(lw->arena, &found, operand);
        }
    }
    spend(lw, found.count / 8);
    return found;
}

static bool decides_value(const Node *node, size_t operand) {
    return operand == 0 || op_family(node->op) != FAMILY_CONTROL;
}

static bool can_fix(Lowering *lw, const Node *node, bool needed) {
    const Size *size = size_of(lw, node);
    if (size)
        return size->example != UNKNOWN &&
               (needed || (!size->is_rows && size->example <= SHORT_EXTENT));
    if (node->op == OP_INPUT)
        return node_is_scalar(node) && example_of(lw, node, &(int64_t){0}) &&
               (needed || (!node_is_float(node) && !input_of(lw, node)->is_state));
    const LoopSite *loop = loop_of(lw, node);
    int64_t count = 0;
    return !loop || !loop->count ||
           (example_of(lw, loop->count, &count) && count <= (needed ? MAX_UNROLLED : SHORT_EXTENT));
}

static bool fix(Lowering *lw, const Node *node) {
    Size *size = size_of(lw, node);
    Input *input = input_of(lw, node);
    const LoopSite *loop = loop_of(lw, node);
    if (size)
        return size->constant = true;
    if (input && !input->is_state)
        return input->baked = true;
    if (!loop || loop_must_unroll(lw, loop->key))
        return false;
    map_put(&lw->refinements->unrolled, &loop->key, sizeof loop->key, lw->refinements);
    return true;
}

static bool fix_sources(Lowering *lw, const Node *node, bool needed) {
    Nodes sources = sources_of(lw, node, decides_value);
    for (size_t i = 0; i < sources.count; i++)
        if (!can_fix(lw, sources.items[i], needed))
            return false;
    bool changed = false;
    for (size_t i = 0; i < sources.count; i++)
        changed |= fix(lw, sources.items[i]);
    return changed;
}

bool try_fixing(Lowering *lw, const Node *node) { return fix_sources(lw, node, false); }

const Node *require_constant(Lowering *lw, const Node *node, const char *what) {
    if (node->op == OP_CONST)
        return node;
    if (fix_sources(lw, node, true))
        start_again(lw);
    const Size *size = size_of(lw, node);
    if (size)
        REFUSE(lw, UNSUPPORTED,
               "%s must be known at compile time: give '%s' a value, or a type such as f64[3]",
               what, size->input);
    REFUSE(lw, UNSUPPORTED, "%s must be known at compile time", what);
}

static const Node *without_offset(const Node *node) {
    bool has_constant =
        (node->op == OP_ADD || node->op == OP_MAXIMUM) && node->operands[1]->op == OP_CONST;
    return has_constant ? node->operands[0] : node;
}

/* Not node_is_counter: a body that is still being lowered has no owner. */
bool is_loop_counter(const Lowering *lw, const Node *node) {
    return node->op == OP_PARAMETER && loop_of(lw, node) &&
           node == node->region->parameters.items[0];
}

void share_with_counter(Lowering *lw, const Node *index, const Node *extent) {
    const Node *counter = without_offset(index);
    const LoopSite *loop = is_loop_counter(lw, counter) ? loop_of(lw, counter) : NULL;
    if (!loop || !loop->count)
        return;
    const Node *length = without_offset(without_offset(loop->count));
    const Size *counted = size_of(lw, length);
    const Size *indexed = size_of(lw, extent);
    if (counted && indexed && counted->example != UNKNOWN && indexed->example != UNKNOWN)
        extents_try_agree(lw, length, extent);
}

/* Loose and missing arguments */

static bool passes_elements_on(const Node *node, size_t operand) {
    Family family = op_family(node->op);
    if (family == FAMILY_ELEMENTWISE)
        return node_is_float(node) && node_is_float(node->operands[operand]);
    return node->op == OP_CONCATENATE ||
           (operand == 0 && family != FAMILY_CONTROL && family != FAMILY_LEAF);
}

void try_integer_inputs(Lowering *lw, const Node *node) {
    Nodes sources = sources_of(lw, node, passes_elements_on);
    bool changed = false;
    for (size_t i = 0; i < sources.count; i++) {
        Input *input = input_of(lw, sources.items[i]);
        if (input && input->open_dtype) {
            input->dtype = SUFFICE_I64;
            input->open_dtype = false;
            changed = true;
        }
    }
    if (changed)
        start_again(lw);
}

static bool passes_rank_on(const Node *node, size_t operand) {
    Family family = op_family(node->op);
    return family == FAMILY_ELEMENTWISE ||
           (operand == 0 && (family == FAMILY_SHAPE || node->op == OP_TAKE));
}

void try_higher_rank(Lowering *lw, const Node *node, int rank) {
    Nodes sources = sources_of(lw, node, passes_rank_on);
    for (size_t i = 0; i < sources.count; i++) {
        Input *input = input_of(lw, sources.items[i]);
        if (input && input->open_rank && input->rank < MAX_RANK && node_rank(node) < rank) {
            input->rank++;
            start_again(lw);
        }
    }
}
