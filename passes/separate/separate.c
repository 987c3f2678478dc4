/* Copies the program with its reductions over rows replaced, then cuts out the other programs. */
#include <string.h>

#include "ir/rewrite.h"
#include "ir/verify.h"
#include "passes/separate/separator.h"

const char *part_program_name(PartProgram program) {
    static const char *const NAMES[PROGRAM_COUNT] = {"keys",  "accumulate", "accumulate_cells",
                                                     "merge", "report",     "residual"};
    return NAMES[program];
}

bool is_size_of_statistics(const Node *size) {
    return strncmp(size->text, "stats_", strlen("stats_")) == 0;
}

bool is_held_input(const Node *input) {
    static const char *const PREFIXES[] = {CAREFUL_INPUT, SIZE_PREFIX, ALL_PREFIX,
                                           HEAD_PREFIX,   TAIL_PREFIX, "stats.part"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(input->text, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return true;
    return false;
}

/* Walks backwards, so that a node's users come first. Canonical sides count for nothing. */
static void mark_uses(const Region *region, bool *used) {
    for (size_t i = 0; i < region->results.count; i++)
        used[region->results.items[i]->id] = true;
    for (size_t i = region->nodes.count; i-- > 0;) {
        const Node *node = region->nodes.items[i];
        used[node->id] |= node->has_effect || node->op == OP_PARAMETER;
        if (!used[node->id])
            continue;
        for (size_t k = 0; k < (node->op == OP_EITHER ? 1 : node->operand_count); k++)
            used[node->operands[k]->id] = true;
        for (int axis = 0; node->type.shape && axis < node_rank(node); axis++)
            used[node_extent(node, axis)->id] = true;
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            mark_uses(node->regions[k], used);
    }
}

bool *graph_uses(Arena *arena, const Graph *graph) {
    bool *used = NEW_ARRAY(arena, bool, graph->node_count);
    for (size_t i = 0; i < graph->outputs.count; i++)
        used[graph->outputs.items[i].node->id] = true;
    mark_uses(graph->root, used);
    return used;
}

typedef struct {
    Separator separator;
    const Graph *source;
    const Binding *bindings;
    Map fixed_sizes;  /* of the source: the extents of constants, and the widths of rows */
    const bool *used; /* of the source, and later of the separator's graph */
    Nodes parameters;
} Job;

static void fix_sizes(Job *job) {
    for (size_t i = 0; i < job->source->inputs.count; i++) {
        const Node *input = job->source->inputs.items[i];
        const Binding *binding = &job->bindings[i];
        for (int axis = binding->kind == BOUND_ROWS; binding->value && axis < node_rank(input);
             axis++)
            node_map_put(&job->fixed_sizes, node_extent(input, axis), &binding->value->shape[axis]);
    }
}

static const Binding *binding_of(const Job *job, const Node *input) {
    return &job->bindings[graph_input_named(job->source, input->text)];
}

/* The value of a constant or of a fixed size, or NULL for any other node. */
static const Node *fixed_value(const Job *job, Graph *graph, const Node *old) {
    const int64_t *extent = old->op == OP_SIZE ? node_map_get(&job->fixed_sizes, old) : NULL;
    const Binding *binding = old->op == OP_INPUT ? binding_of(job, old) : NULL;
    if (binding && binding->kind == BOUND_CONSTANT && binding->value)
        return build_array(graph, binding->value);
    return extent ? build_i64(graph, *extent) : NULL;
}

static const Node *fix_node(Rewrite *rewrite, const Node *old) {
    const Node *value = fixed_value(rewrite->state, rewrite->to, old);
    return value ? value : rewrite_copy(rewrite, old);
}

const Graph *separate_fix_constants(Arena *arena, const Graph *graph, const Binding *bindings) {
    Job job = {.source = graph, .bindings = bindings, .fixed_sizes = {.arena = arena}};
    fix_sizes(&job);
    return graph_rewrite(arena, graph, fix_node, &job);
}

static const Node *bind_input(Job *job, Rewrite *rewrite, const Node *old) {
    Separator *separator = &job->separator;
    const Binding *binding = binding_of(job, old);
    Type type = rewrite_type(rewrite, old->type);
    if (binding->kind != BOUND_ROWS) {
        PUSH(separator->arena, &job->parameters, build_input(separator->graph, old->text, type, 0));
        return job->parameters.items[job->parameters.count - 1];
    }
    for (int axis = 1; axis < type.shape->rank; axis++)
        if (type.shape->extents[axis]->op != OP_CONST)
            fail(SUFFICE_ERROR_TYPE, old->position,
                 "to be separated, '%s' needs a number for each extent after the first", old->text);
    const Node *input = build_input(
        separator->graph, arena_printf(separator->arena, ALL_PREFIX "%s", old->text), type, 0);
    PUSH(separator->arena, &separator->row_inputs, input);
    Copy types = copy_start(separator->arena, separator->data);
    type.shape = copy_shape(&types, type.shape);
    separator->data->position = old->position;
    node_map_put(&separator->mirror.done, input, build_input(separator->data, old->text, type, 0));
    return input;
}

static bool is_a_loop(const Node *node) { return node->op == OP_GET || node->op == OP_PARAMETER; }

/* A node that is not over rows, but reads rows as they came. */
static void note_tangle(Separator *separator, const Node *node) {
    for (size_t i = 0; i < node->operand_count; i++) {
        Role role = role_of(separator, node->operands[i]);
        if (!role.span && !role.tangle)
            continue;
        const Node *culprit = role.tangle ? role.tangle : node;
        const char *reason = "it relates rows to each other, or to their positions";
        bool spans_rows = true;
        if (culprit->op == OP_INPUT)
            reason = "this parameter has a value for each row";
        else if (is_a_loop(culprit) || op_family(culprit->op) == FAMILY_CONTROL)
            reason = "a loop or a branch carries all the rows at once";
        else if (culprit->op == OP_SCATTER || culprit->op == OP_PRINT || culprit->op == OP_NONZERO)
            reason = "only sums and bounds have statistics", spans_rows = false;
        note_leftover(separator, node, culprit, reason);
        separator->notes.items[separator->notes.count - 1].spans_rows = spans_rows;
        return;
    }
}

static const Node *resolve_either(Separator *separator, const Node *either) {
    Role written = role_of(separator, either);
    if (!written.span)
        return either->operands[0];
    /* The library offers this for what it computes in loops, such as a solve. */
    const Node *canonical = either->operands[1];
    bool untangles = written.tangle && node_is_constant(either->operands[2], 1) &&
                     canonical->type.shape == either->type.shape &&
                     !role_of(separator, canonical).tangle;
    return untangles ? canonical : either;
}

static const Node *separate_node(Rewrite *rewrite, const Node *old) {
    Job *job = rewrite->state;
    Separator *separator = &job->separator;
    const Node *value = fixed_value(job, rewrite->to, old);
    if (value)
        return value;
    if (old->op == OP_INPUT)
        return bind_input(job, rewrite, old);
    const Node *node = rewrite_copy(rewrite, old);
    if (node->op != old->op || op_family(node->op) == FAMILY_LEAF || node->operand_count == 0 ||
        (op_family(node->op) == FAMILY_ELEMENTWISE && node_is_scalar(node)))
        return node;
    if (node->op == OP_EITHER)
        return resolve_either(separator, node);
    Role role = role_of(separator, node), operand = role_of(separator, node->operands[0]);
    if (role.span && !role.tangle)
        return push_slice_down(separator, node);
    if (!job->used[old->id] || role.span || role.tangle)
        return node;
    bool reduces_rows = op_family(node->op) == FAMILY_REDUCTION && operand.span && !operand.tangle;
    const Node *replacement = take_from_edge(separator, node);
    if (reduces_rows)
        replacement = reduce_rows(separator, node);
    else if (node->op == OP_SCATTER)
        replacement = scatter_rows(separator, node);
    if (!replacement) {
        note_tangle(separator, node);
        return node;
    }
    node_map_put(&separator->descriptions, replacement, describe(separator, node));
    return replacement;
}

static bool is_used(const Job *job, const Node *node) { return node && job->used[node->id]; }

static bool keeps_rows_of(const Job *job, const Node *size) {
    const Nodes *inputs = &job->separator.row_inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (is_used(job, inputs->items[i]) && node_extent(inputs->items[i], 0) == size)
            return true;
    return false;
}

/* Keeps what is used of the written sides, and makes an input of each size whose rows are gone. */
static const Node *keep_used(Rewrite *rewrite, const Node *old) {
    const Job *job = rewrite->state;
    if (!job->used[old->id])
        return NULL;
    if (old->op == OP_EITHER)
        return rewritten_operand(rewrite, old, 0);
    if (old->op == OP_SIZE && is_row_size(&job->separator, old) && !keeps_rows_of(job, old)) {
        bool is_shared = false;
        for (size_t i = 0; i < job->parameters.count; i++)
            for (int axis = 0; axis < node_rank(job->parameters.items[i]); axis++)
                is_shared |= node_extent(job->parameters.items[i], axis) == old;
        if (!is_shared)
            return build_input(rewrite->to,
                               arena_printf(job->separator.arena, SIZE_PREFIX "%s", old->text),
                               old->type, 0);
    }
    return rewrite_copy(rewrite, old);
}

static Needs find_needs(Job *job, Arena *arena, const Span *span) {
    Separator *separator = &job->separator;
    Arena *scratch = separator->arena;
    Needs needs = {separator, span, .arena = arena};
    bool *is_framed = NEW_ARRAY(scratch, bool, span->leaves.count);
    for (size_t i = 0; i < span->blocks.count; i++) {
        const Block *block = span->blocks.items[i];
        if (!is_used(job, block->moments))
            continue;
        PUSH(scratch, &needs.blocks, block);
        for (size_t k = 0; k < block->leaves.count; k++)
            is_framed[block->leaves.items[k]->number] |= block->pivot != NULL;
    }
    for (size_t i = 0; i < span->leaves.count; i++) {
        Leaf *leaf = span->leaves.items[i];
        if (is_used(job, leaf->key))
            PUSH(scratch, &needs.keys, leaf);
        if (is_used(job, leaf->low) || is_framed[i])
            PUSH(scratch, &needs.lows, leaf);
        if (is_used(job, leaf->high) || is_framed[i])
            PUSH(scratch, &needs.highs, leaf);
        if (is_used(job, leaf->total))
            PUSH(scratch, &needs.totals, leaf);
        if (is_used(job, leaf->kept))
            PUSH(scratch, &needs.kept, leaf);
    }
    return needs;
}

static Part build_part(Job *job, Arena *arena, const Span *span) {
    Needs needs = find_needs(job, arena, span);
    Part part = {arena_string(arena, span->size->text), span->lag, .grouping = ""};
    if (is_used(job, span->cells)) {
        const Graph *accumulate = build_accumulate_program(&needs, false);
        part.programs[PROGRAM_KEYS] = build_keys_program(&needs);
        part.programs[PROGRAM_ACCUMULATE] = accumulate;
        part.programs[PROGRAM_ACCUMULATE_CELLS] = build_accumulate_program(&needs, true);
        part.scanning = plan_scans(&needs, accumulate);
        part.programs[PROGRAM_MERGE] = build_merge_program(&needs, accumulate);
        part.programs[PROGRAM_REPORT] = build_report_program(&needs, accumulate);
    }
    if (is_used(job, span->kept))
        part.programs[PROGRAM_RESIDUAL] = build_residual_program(&needs);
    Text grouping = {.arena = arena};
    for (size_t i = 0; i < needs.keys.count; i++)
        text_printf(&grouping, "%s%s", i ? ", " : "",
                    describe(&job->separator, needs.keys.items[i]->data));
    part.grouping = text_string(&grouping);
    return part;
}

static void gather_notes(const Job *job, Arena *arena, Separation *separation) {
    Map seen = {.arena = job->separator.arena};
    for (size_t i = 0; i < job->separator.notes.count; i++) {
        Note note = job->separator.notes.items[i];
        const char *expression = note.leftover.expression;
        if (!is_used(job, note.total) || map_get(&seen, expression, strlen(expression)))
            continue;
        map_put(&seen, expression, strlen(expression), expression);
        separation->spans_rows |= note.spans_rows;
        PUSH(arena, &separation->leftovers,
             (Leftover){arena_string(arena, expression), arena_string(arena, note.leftover.reason),
                        note.leftover.position});
    }
}

static void copy_program(Job *job) {
    Separator *separator = &job->separator;
    Rewrite rewrite =
        rewrite_start(separator->arena, job->source, separator->graph, separate_node, job);
    rewrite_nodes(&rewrite, job->source->root, NULL);
    separator->graph->returns_tuple = job->source->returns_tuple;
    for (size_t i = 0; i < job->source->outputs.count; i++) {
        const Output *output = &job->source->outputs.items[i];
        if (output->kind != OUTPUT_RESULT)
            continue;
        const Node *node = rewritten(&rewrite, output->node);
        graph_add_output(separator->graph, output->kind, output->name, node);
        Role role = role_of(separator, node);
        if (role.span || role.tangle)
            note_leftover(separator, node, node, "the result has a value for each row");
    }
}

Separation separate(Arena *arena, const Graph *graph, const Binding *bindings, bool may_presume) {
    Arena *scratch = arena_create(arena);
    graph = respell(scratch, graph, bindings);
    Map empty = {.arena = scratch};
    Job job = {{scratch, graph_create(scratch), graph_create(scratch), .roles = empty,
                .extents = empty, .leaves = empty, .unknowns = empty, .descriptions = empty,
                .stand_ins = empty, .edges = {empty, empty}},
               graph,
               bindings,
               empty,
               .used = graph_uses(scratch, graph)};
    Separator *separator = &job.separator;
    separator->careful = build_input(separator->graph, CAREFUL_INPUT, scalar_type(SUFFICE_BOOL), 0);
    separator->may_presume = may_presume;
    mirror_start(separator);
    fix_sizes(&job);
    copy_program(&job);

    bool *used = graph_uses(scratch, separator->graph);
    job.used = used;
    /* These give the sizes of the cells and the kept rows their values. */
    for (size_t i = 0; i < separator->spans.count; i++) {
        const Span *span = separator->spans.items[i];
        used[span->count->id] |= used[span->cells->id];
        used[span->repeats->id] |= used[span->kept->id];
    }
    for (size_t i = 0; i < job.parameters.count; i++) {
        used[job.parameters.items[i]->id] = true;
        for (int axis = 0; axis < node_rank(job.parameters.items[i]); axis++)
            used[node_extent(job.parameters.items[i], axis)->id] = true;
    }
    Separation separation = {.edge = separator->edge,
                             .spans_rows = separator->edge > 0,
                             .presumes = separator->presumes};
    for (size_t i = 0; i < separator->spans.count; i++) {
        const Span *span = separator->spans.items[i];
        PUSH(arena, &separation.parts, build_part(&job, arena, span));
        if (!is_used(&job, span->cells) && !is_used(&job, span->kept))
            continue;
        separation.edge = span->lag > separation.edge ? span->lag : separation.edge;
        separation.spans_rows |= span->lag > 0;
    }
    gather_notes(&job, arena, &separation);
    Graph *rows = graph_create(arena);
    Copy inputs = copy_start(scratch, rows);
    for (size_t i = 0; i < separator->data->inputs.count; i++)
        copy_node(&inputs, separator->data->inputs.items[i]);
    graph_add_output(rows, OUTPUT_RESULT, NULL, build_bool(rows, true));
    graph_finish(rows);
    separation.rows = rows;
    separation.evaluate = graph_rewrite(arena, separator->graph, keep_used, &job);
    arena_destroy(scratch);
    return separation;
}
