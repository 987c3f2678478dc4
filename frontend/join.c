/* A pattern is the most specific description that covers several values. What they all share stays
 * a compile-time value. The numbers that differ are carried by nodes, as the results of a branch or
 * the parameters of a loop. Values with no common form give poison, so that only using it fails. */
#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

typedef enum {
    PATTERN_EMPTY,
    PATTERN_FIXED, /* one value, perhaps poison */
    PATTERN_NUMERIC,
    PATTERN_FLOW,
    PATTERN_PARTS, /* a tuple or the like, or a container whose one part is its contents */
} PatternKind;

struct Pattern {
    PatternKind kind;
    const char *what;
    bool stretches;
    const Value *model;
    Type type;
    bool weak, is_array;
    bool mixes_kinds; /* an array of integers on one path, and of floats on another */
    Holders *holders;
    unsigned flows;
    int64_t spare;
    Pattern **parts;
    size_t count;
    Storage *storage; /* of the joined container */
    Storage *source;  /* of the container last collected */
};

Pattern *pattern_create(Join *join, const char *what, bool stretches) {
    Pattern *pattern = NEW(join->lw->arena, Pattern);
    *pattern = (Pattern){.what = what, .stretches = stretches, .spare = INT64_MAX};
    return pattern;
}

bool pattern_is_poison(const Pattern *pattern) {
    return pattern->kind == PATTERN_FIXED && pattern->model->kind == VALUE_POISON;
}

static void set_fixed(Join *join, Pattern *pattern, const Value *value) {
    pattern->kind = PATTERN_FIXED;
    pattern->model = value;
    join->changed = true;
}

static const char *describe(Lowering *lw, const Value *value) {
    if (value->kind == VALUE_TUPLE)
        return arena_printf(lw->arena, "%u item%s", value->count, value->count == 1 ? "" : "s");
    if (value->kind == VALUE_STRING)
        return arena_printf(lw->arena, "'%s'", value->text);
    if (value->kind == VALUE_NONE)
        return "None";
    return arena_printf(lw->arena, "a value of type %s", value_type_name(value));
}

static void conflict(Join *join, Pattern *pattern, const char *first, const char *second) {
    set_fixed(join, pattern,
              make_poison(join->lw, SUFFICE_ERROR_TYPE, join->cause,
                          "%s has no one type: it is %s %s, but %s %s", pattern->what, first,
                          join->paths[!join->path], second, join->paths[join->path]));
}

/* Whether the value means the same where the paths meet. */
static bool is_shared(const Join *join, const Value *value) {
    ValueKind kind = value->kind;
    if (value->birth < join->birth)
        return true;
    if (kind == VALUE_NODE || kind == VALUE_FLOW)
        return region_contains(value->node->region, join->region);
    if (kind == VALUE_FUNCTION || kind == VALUE_CLASS) {
        const Frame *frame = value->frame;
        bool at_top = !frame->scope || (frame->scope->kind == SCOPE_CLASS && !frame->parent->scope);
        if (!(at_top && frame->module->is_library) && frame->flow.birth >= join->birth)
            return false;
    } else if (value->storage || kind == VALUE_TUPLE || kind == VALUE_ROWS) {
        return false;
    }
    for (size_t i = 0; i < value->count; i++)
        if (value->items[i] && !is_shared(join, value->items[i]))
            return false;
    return true;
}

static size_t part_count(const Value *value) { return value->storage ? 1 : value->count; }

static const Value *part_of(const Value *value, size_t index) {
    return value->storage ? value->storage->cell.value : value->items[index];
}

static bool has_parts(const Value *value) {
    return is_container(value) || value->kind == VALUE_TUPLE || value->kind == VALUE_ROWS ||
           value->kind == VALUE_SLICE || value->kind == VALUE_RANGE;
}

/* Gives an empty pattern the value's form. False if values of that form cannot vary. */
static bool take_form(Join *join, Pattern *pattern, const Value *value) {
    Arena *arena = join->lw->arena;
    pattern->model = value;
    join->changed = true;
    if (is_numeric(value) || value->kind == VALUE_FLOW) {
        pattern->kind = is_numeric(value) ? PATTERN_NUMERIC : PATTERN_FLOW;
        return true;
    }
    if (!has_parts(value))
        return false;
    pattern->kind = PATTERN_PARTS;
    pattern->count = part_count(value);
    pattern->parts = NEW_ARRAY(arena, Pattern *, pattern->count);
    for (size_t i = 0; i < pattern->count; i++)
        pattern->parts[i] = pattern_create(join, pattern->what, false);
    return true;
}

static const Shape *common_shape(Join *join, const Pattern *pattern, const Shape *shape) {
    const Shape *known = pattern->type.shape;
    if (pattern->stretches && (known->rank == 0 || shape->rank == 0))
        return known->rank ? known : shape;
    if (known->rank != shape->rank)
        return NULL;
    Shape common = *known;
    for (int axis = 0; axis < shape->rank; axis++) {
        common.extents[axis] =
            extents_try_agree(join->lw, known->extents[axis], shape->extents[axis]);
        if (!common.extents[axis])
            return NULL;
    }
    return graph_shape(join->lw->graph, common.rank, common.extents);
}

static const char *describe_shape(Lowering *lw, const Shape *shape) {
    return shape->rank ? arena_printf(lw->arena, "of shape %s", shape_describe(lw, shape))
                       : "a scalar";
}

static bool shape_is_shared(const Join *join, const Shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (!region_contains(shape->extents[axis]->region, join->region))
            return false;
    return true;
}

/* Arrays of bools and of bytes have an arithmetic of their own, which promotion would change. */
static bool differs_in_arithmetic(const Pattern *pattern, Type type) {
    Type known = pattern->type;
    return known.dtype != type.dtype && known.shape->rank > 0 && type.shape->rank > 0 &&
           (known.dtype <= SUFFICE_U8 || type.dtype <= SUFFICE_U8);
}

static const char *describe_array(Lowering *lw, Dtype dtype) {
    return arena_printf(lw->arena, "an array of %s", suffice_dtype_name(dtype));
}

static void widen_numeric(Join *join, Pattern *pattern, const Value *value) {
    Lowering *lw = join->lw;
    Type type = elements_of(lw, value)->type;
    if (!shape_is_shared(join, type.shape)) {
        set_fixed(join, pattern,
                  make_poison(lw, SUFFICE_ERROR_TYPE, join->cause,
                              "%s has a length that is worked out %s, so it cannot be used "
                              "afterwards; np.where keeps an array's length",
                              pattern->what, join->paths[join->path]));
        return;
    }
    Promoted promoted = promoted_of(lw, value);
    if (pattern->type.shape) {
        promoted = promote(promoted, (Promoted){pattern->type.dtype, pattern->weak});
        const Shape *shape = common_shape(join, pattern, type.shape);
        if (!shape) {
            conflict(join, pattern, describe_shape(lw, pattern->type.shape),
                     describe_shape(lw, type.shape));
            return;
        }
        if (differs_in_arithmetic(pattern, type)) {
            conflict(join, pattern, describe_array(lw, pattern->type.dtype),
                     describe_array(lw, type.dtype));
            return;
        }
        pattern->mixes_kinds |= type.shape->rank > 0 && pattern->type.shape->rank > 0 &&
                                dtype_is_float(type.dtype) != dtype_is_float(pattern->type.dtype);
        type = (Type){promoted.dtype, shape};
    }
    join->changed |= !type_equal(type, pattern->type) || promoted.weak != pattern->weak;
    pattern->type = type;
    pattern->weak = promoted.weak;
    pattern->is_array |= value->kind == VALUE_ARRAY;
    if (value->holders && !(pattern->holders && pattern->holders->several))
        pattern->holders = value->holders;
}

static bool has_form_of(const Pattern *pattern, const Value *value) {
    const Value *model = pattern->model;
    if (pattern->kind == PATTERN_NUMERIC)
        return is_numeric(value);
    return value->kind == model->kind &&
           (pattern->kind == PATTERN_FLOW || part_count(value) == pattern->count) &&
           (value->kind != VALUE_OBJECT || value->type == model->type);
}

static void widen_form(Join *join, Pattern *pattern, const Value *value) {
    Lowering *lw = join->lw;
    if (!has_form_of(pattern, value)) {
        conflict(join, pattern, describe(lw, pattern->model), describe(lw, value));
    } else if (pattern->kind == PATTERN_NUMERIC) {
        widen_numeric(join, pattern, value);
    } else if (pattern->kind == PATTERN_FLOW) {
        join->changed |= (value->flows & ~pattern->flows) != 0;
        pattern->flows |= value->flows;
    } else {
        if (value->kind == VALUE_ROWS && value->spare < pattern->spare)
            pattern->spare = value->spare;
        nest(lw);
        for (size_t i = 0; i < pattern->count; i++)
            pattern_widen(join, pattern->parts[i], part_of(value, i));
        unnest(lw);
    }
}

void pattern_expand(Join *join, Pattern *pattern, const Value *value) {
    if (take_form(join, pattern, value))
        widen_form(join, pattern, value);
    else
        set_fixed(join, pattern,
                  make_poison(join->lw, SUFFICE_ERROR_TYPE, join->cause,
                              "%s is %s made %s, which cannot be used afterwards", pattern->what,
                              describe(join->lw, value), join->paths[join->path]));
}

void pattern_widen(Join *join, Pattern *pattern, const Value *value) {
    if (pattern_is_poison(pattern) || value == &UNUSED)
        return;
    if (!value)
        value = make_poison(join->lw, SUFFICE_ERROR_NAME, NULL,
                            "%s may be unbound: it is not assigned %s", pattern->what,
                            join->paths[join->path]);
    if (pattern->kind == PATTERN_FIXED && values_identical(pattern->model, value))
        return;
    if (value->kind == VALUE_POISON || (pattern->kind == PATTERN_EMPTY && is_shared(join, value)))
        set_fixed(join, pattern, value);
    else if (value->kind == VALUE_ARRAY && value->storage->cell.value->kind == VALUE_POISON)
        set_fixed(join, pattern, value->storage->cell.value);
    else if (pattern->kind == PATTERN_FIXED && !is_numeric(value) && !has_parts(value) &&
             value->kind != VALUE_FLOW)
        conflict(join, pattern, describe(join->lw, pattern->model), describe(join->lw, value));
    else if (pattern->kind == PATTERN_EMPTY || pattern->kind == PATTERN_FIXED)
        pattern_expand(join, pattern, value); /* the other paths are looked at again */
    else
        widen_form(join, pattern, value);
}

static Storage *storage_of(Join *join, Pattern *pattern) {
    if (!pattern->storage)
        pattern->storage = NEW(join->lw->arena, Storage);
    return pattern->storage;
}

void pattern_collect(Join *join, Pattern *pattern, const Value *value, Nodes *nodes) {
    Lowering *lw = join->lw;
    Graph *graph = lw->graph;
    if (pattern->kind == PATTERN_EMPTY || pattern->kind == PATTERN_FIXED)
        return;
    if (value->storage) {
        pattern->source = value->storage;
        PUSH(lw->arena, &join->containers, pattern);
    }
    bool unused = value == &UNUSED;
    if (pattern->kind == PATTERN_FLOW) {
        PUSH(lw->arena, nodes, unused ? build_i64(graph, 0) : value->node);
    } else if (pattern->kind == PATTERN_PARTS) {
        for (size_t i = 0; i < pattern->count; i++)
            pattern_collect(join, pattern->parts[i], unused ? value : part_of(value, i), nodes);
    } else if (unused) {
        PUSH(lw->arena, nodes, zeros_of(lw, pattern->type));
    } else {
        const Node *node = cast_value(lw, value, pattern->type.dtype);
        PUSH(lw->arena, nodes, broadcast_to(lw, node, pattern->type.shape));
    }
}

static const Value *build_container(Join *join, Pattern *pattern, ValueKind kind,
                                    const Value *contents) {
    Value *value = value_create(join->lw, kind);
    value->storage = storage_of(join, pattern);
    value->storage->cell = make_cell(join->lw, NULL, contents);
    if (pattern->mixes_kinds)
        value->storage->read_only = "it holds integers on some paths and floats on others, which "
                                    "would store different values: give it one dtype first";
    value->is_dict = pattern->model->is_dict;
    value->type = kind == VALUE_OBJECT ? pattern->model->type : NULL;
    return value;
}

const Value *pattern_build(Join *join, Pattern *pattern, const Node *const **nodes) {
    Lowering *lw = join->lw;
    switch (pattern->kind) {
    case PATTERN_EMPTY:
        return &UNUSED;
    case PATTERN_FIXED:
        return pattern->model;
    case PATTERN_FLOW:
        return make_flow(lw, pattern->flows, *(*nodes)++);
    case PATTERN_NUMERIC: {
        const Value *contents = make_node(lw, *(*nodes)++, pattern->weak);
        return pattern->is_array ? build_container(join, pattern, VALUE_ARRAY, contents)
                                 : with_holders(lw, contents, pattern->holders);
    }
    case PATTERN_PARTS:
        break;
    }
    const Value **parts = NEW_ARRAY(lw->arena, const Value *, pattern->count);
    for (size_t i = 0; i < pattern->count; i++)
        parts[i] = pattern_build(join, pattern->parts[i], nodes);
    const Value *model = pattern->model;
    if (model->storage)
        return build_container(join, pattern, model->kind, parts[0]);
    for (size_t i = 0; model->kind != VALUE_TUPLE && i < pattern->count; i++)
        if (parts[i]->kind == VALUE_POISON)
            return parts[i];
    Value *value = value_with_items(lw, model->kind, parts, pattern->count);
    value->weak = model->weak;
    if (model->kind == VALUE_ROWS)
        value->spare = pattern->spare;
    return value;
}

static bool link_if_shared(Join *join, Storage *joined, Storage *other) {
    return other->cell.birth < join->birth && storage_link(join->lw, joined, other);
}

bool join_link_storages(Join *join) {
    bool news = false;
    for (size_t i = 0; i < join->containers.count; i++) {
        Pattern *pattern = join->containers.items[i];
        Storage *joined = storage_of(join, pattern);
        const Storage *source = pattern->source;
        spend(join->lw, (source->aliases.count + i) / 8);
        joined->read_only = joined->read_only ? joined->read_only : source->read_only;
        news |= link_if_shared(join, joined, pattern->source);
        for (size_t k = 0; k < source->aliases.count; k++)
            news |= link_if_shared(join, joined, source->aliases.items[k]);
        for (size_t k = 0; k < i; k++)
            if (storage_may_alias(source, join->containers.items[k]->source))
                news |= storage_link(join->lw, joined, join->containers.items[k]->storage);
    }
    join->containers.count = 0;
    return news;
}
