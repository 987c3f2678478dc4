/* A counted loop with an exit arrives as a `while` that carries its counter first, and a status
 * that keeps its initial value until an iteration leaves. It can be split if leaving depends on the
 * row alone, and discards all that the loop has worked out. */
#include "passes/loops/exits.h"

#include "ir/build.h"
#include "ir/rewrite.h"
#include "passes/counters.h"

typedef struct {
    const Node *loop, *count;
    const Node *stays;    /* in the body: whether this iteration does not leave */
    size_t status;        /* among the carried values */
    const Node **on_exit; /* by carried value: what it is after leaving */
    bool *is_read;        /* by carried value: whether anything reads it after leaving */
    int guards; /* how many branches around the node in hand run only if no iteration left */
    bool reads_rows;
} Exit;

typedef struct {
    Arena *arena;
    Map counters;
    Exit **exits; /* by loop */
    /* By node: it reads no carried value and cannot fail, so it may run past the exit. */
    bool *is_harmless;
    const Region **staying_side; /* by branch, if its other side always leaves */
    bool assumes_staying;
    LIST(Exit *) candidates;
} Exits;

typedef enum { PATH_UNKNOWN, PATH_MAY_STAY, PATH_LEAVES } Path;

/* What the result of a branch is, on one side. */
static const Node *side_of(const Node *get, size_t side) {
    return region_result(get->operands[0]->regions[side], (size_t)get->number);
}

static bool is_harmless(const Exits *exits, const Exit *exit, const Node *node) {
    return node_is_invariant(exit->loop, node) || exits->is_harmless[node->id];
}

static bool take_is_harmless(const Exits *exits, Exit *exit, const Node *take) {
    /* One that never changes would have failed in the first iteration. */
    bool is_fixed =
        take->region == exit->loop->regions[0] && node_is_invariant(exit->loop, take->operands[0]);
    bool is_in_bounds = true;
    for (size_t i = 1; i < take->operand_count; i++) {
        is_fixed &= node_is_invariant(exit->loop, take->operands[i]);
        is_in_bounds &= index_is_in_bounds(&exits->counters, take->operands[i],
                                           node_extent(take->operands[0], (int)i - 1));
    }
    exit->reads_rows |= is_in_bounds && take->operands[1] == loop_parameter(exit->loop, 0);
    return is_fixed || is_in_bounds;
}

static void mark_harmless(Exits *exits, Exit *exit, const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        bool harmless = op_family(node->op) == FAMILY_ELEMENTWISE || node->op == OP_IF ||
                        node == loop_parameter(exit->loop, 0) ||
                        (node->op == OP_TAKE && take_is_harmless(exits, exit, node));
        if (node->op == OP_GET)
            harmless = node->operands[0]->op == OP_IF && node_is_scalar(node) &&
                       is_harmless(exits, exit, side_of(node, 0)) &&
                       is_harmless(exits, exit, side_of(node, 1));
        for (size_t k = 0; k < node->operand_count; k++)
            harmless &= is_harmless(exits, exit, node->operands[k]);
        exits->is_harmless[node->id] = harmless;
        for (size_t side = 0; harmless && node->op == OP_IF && side < 2; side++)
            mark_harmless(exits, exit, node->regions[side]);
    }
}

/* Of the values that are then read, every exit must leave the same, from outside the loop. */
static Path record_exit(Exit *exit, const Node *const *values) {
    for (size_t k = 1; k < node_result_count(exit->loop); k++) {
        bool matters = exit->is_read[k] || k == exit->status;
        const Node *value = matters ? values[k] : exit->loop->operands[k + 1];
        if (!node_is_invariant(exit->loop, value) ||
            (exit->on_exit[k] && exit->on_exit[k] != value))
            return PATH_UNKNOWN;
        exit->on_exit[k] = value;
    }
    return PATH_LEAVES;
}

/* `values` are what the loop carries on, given that `region` runs. */
static Path follow_status(Exits *exits, Exit *exit, const Region *region,
                          const Node *const *values) {
    const Node *status = values[exit->status];
    if (status == exit->loop->operands[exit->status + 1])
        return PATH_MAY_STAY;
    if (status->op == OP_CONST)
        return record_exit(exit, values);
    const Node *branch = status->op == OP_GET ? status->operands[0] : NULL;
    if (!branch || branch->op != OP_IF || branch->region != region)
        return PATH_UNKNOWN;
    size_t count = node_result_count(exit->loop);
    const Node **inner = NEW_ARRAY(exits->arena, const Node *, count);
    Path paths[2];
    for (size_t side = 0; side < 2; side++) {
        for (size_t k = 0; k < count; k++)
            inner[k] = values[k]->op == OP_GET && values[k]->operands[0] == branch
                           ? side_of(values[k], side)
                           : values[k];
        paths[side] = follow_status(exits, exit, branch->regions[side], inner);
        if (paths[side] == PATH_UNKNOWN)
            return PATH_UNKNOWN;
    }
    if (paths[0] == paths[1])
        return paths[0];
    exits->staying_side[branch->id] = branch->regions[paths[0] == PATH_LEAVES];
    return PATH_MAY_STAY;
}

/* Matches while(count > 0) { ...; go on if status == initial and counter + 1 < count }. */
static bool match_counted(Exit *exit) {
    const Node *loop = exit->loop, *goes_on = loop->regions[0]->results.items[0];
    if (goes_on->op != OP_AND || goes_on->operands[0]->op != OP_EQUAL ||
        goes_on->operands[1]->op != OP_LESS || node_result_count(loop) == 0)
        return false;
    const Node *entered = loop->operands[0], *next = goes_on->operands[1]->operands[0];
    exit->stays = goes_on->operands[0];
    exit->count = goes_on->operands[1]->operands[1];
    int64_t step;
    if (next->type.dtype != SUFFICE_I64 || next != region_result(loop->regions[0], 0) ||
        without_constant(next, &step) != loop_parameter(loop, 0) || step != 1 ||
        !node_is_constant(loop->operands[1], 0) || entered->op != OP_GREATER ||
        entered->operands[0] != exit->count || !node_is_constant(entered->operands[1], 0))
        return false;
    const Node *status = exit->stays->operands[0], *initial = exit->stays->operands[1];
    for (size_t k = 1; k < node_result_count(loop); k++)
        if (region_result(loop->regions[0], k) == status && loop->operands[k + 1] == initial)
            exit->status = k;
    return exit->status > 0 && initial->op == OP_CONST && !node_is_float(initial);
}

/* A search is left alone, since it gains by stopping: only a loop that carries more than its
 * counter and status, and is no longer than an array, goes on to the end. */
static bool can_split(Exits *exits, Exit *exit) {
    const Node *loop = exit->loop;
    const Region *body = loop->regions[0];
    if (loop->has_effect || node_result_count(loop) <= 2 || exit->is_read[0])
        return false;
    counter_add(&exits->counters, loop_parameter(loop, 0), exit->count);
    mark_harmless(exits, exit, body);
    return exit->reads_rows && is_harmless(exits, exit, exit->stays) &&
           follow_status(exits, exit, body, body->results.items + 1) == PATH_MAY_STAY &&
           exit->on_exit[exit->status];
}

static void add_candidate(Exits *exits, const Node *loop) {
    Exit exit = {.loop = loop,
                 .on_exit = NEW_ARRAY(exits->arena, const Node *, node_result_count(loop)),
                 .is_read = NEW_ARRAY(exits->arena, bool, node_result_count(loop))};
    if (!match_counted(&exit))
        return;
    exits->exits[loop->id] = arena_copy(exits->arena, &exit, 1, sizeof exit);
    PUSH(exits->arena, &exits->candidates, exits->exits[loop->id]);
}

/* The candidate of which the node is a result, if any. */
static Exit *source_of(const Exits *exits, const Node *node) {
    return node->op == OP_GET ? exits->exits[node->operands[0]->id] : NULL;
}

static void note_reads(const Exits *exits, const Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Exit *exit = source_of(exits, nodes[i]);
        if (exit && exit->guards == 0)
            exit->is_read[nodes[i]->number] = true;
    }
}

/* The candidate that has run to its end wherever the node's first region runs, if any. */
static Exit *guarded_by(const Exits *exits, const Node *node) {
    if (node->op != OP_IF || node->operands[0]->op != OP_EQUAL)
        return NULL;
    const Node *const *sides = node->operands[0]->operands;
    Exit *exit = source_of(exits, sides[0]);
    return exit && (size_t)sides[0]->number == exit->status && sides[1] == exit->stays->operands[1]
               ? exit
               : NULL;
}

/* Loops inside loops are left alone too. The last counter is never worked out. */
static void survey(Exits *exits, const Region *region, bool is_repeated) {
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        if (node->op == OP_WHILE && !is_repeated)
            add_candidate(exits, node);
        if (source_of(exits, node) && node->number == 0)
            source_of(exits, node)->is_read[0] = true;
        note_reads(exits, node->operands, node->operand_count);
        if (node->type.shape)
            note_reads(exits, node->type.shape->extents, (size_t)node_rank(node));
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++) {
            Exit *guarded = k == 0 ? guarded_by(exits, node) : NULL;
            if (guarded)
                guarded->guards++;
            survey(exits, node->regions[k], is_repeated || node->op != OP_IF);
            if (guarded)
                guarded->guards--;
        }
    }
    note_reads(exits, region->results.items, region->results.count);
}

/* Bools are chosen by `and` and `or`, from which separation can read bounds. */
static const Node *build_choice(Graph *graph, const Node *test, const Node *a, const Node *b) {
    if (a->type.dtype != SUFFICE_BOOL || !node_is_scalar(a))
        return BUILD(graph, OP_WHERE, test, a, b);
    const Node *fails = BUILD(graph, OP_INVERT, test);
    if (a == test || a->op == OP_CONST)
        return a == test || node_is_constant(a, 1) ? BUILD(graph, OP_OR, test, b)
                                                   : BUILD(graph, OP_AND, fails, b);
    if (b == test || b->op == OP_CONST)
        return node_is_constant(b, 1) ? BUILD(graph, OP_OR, fails, a)
                                      : BUILD(graph, OP_AND, test, a);
    return BUILD(graph, OP_OR, BUILD(graph, OP_AND, test, a), BUILD(graph, OP_AND, fails, b));
}

/* Copies the harmless nodes of a region and of its branches, with no branch between them. */
static void copy_harmless(Rewrite *rewrite, const Region *old) {
    const Exits *exits = rewrite->state;
    for (size_t i = 0; i < old->nodes.count; i++) {
        const Node *node = old->nodes.items[i];
        if (!exits->is_harmless[node->id] || node->op == OP_PARAMETER)
            continue;
        rewrite->to->position = node->position;
        if (node->op == OP_IF) {
            copy_harmless(rewrite, node->regions[0]);
            copy_harmless(rewrite, node->regions[1]);
        } else if (node->op == OP_GET) {
            rewrite->map[node->id] = build_choice(
                rewrite->to, rewritten_operand(rewrite, node->operands[0], 0),
                rewritten(rewrite, side_of(node, 0)), rewritten(rewrite, side_of(node, 1)));
        } else {
            rewrite->map[node->id] = rewrite_copy(rewrite, node);
        }
    }
}

/* Whether a status that follow_status accepted means leaving. */
static const Node *build_leaves(Rewrite *rewrite, const Exit *exit, const Node *status) {
    if (status->op == OP_CONST)
        return build_bool(rewrite->to, status == exit->on_exit[exit->status]);
    const Node *then = build_leaves(rewrite, exit, side_of(status, 0));
    const Node *otherwise = build_leaves(rewrite, exit, side_of(status, 1));
    return build_choice(rewrite->to, rewritten_operand(rewrite, status->operands[0], 0), then,
                        otherwise);
}

static const Node *build_any_exit(Rewrite *rewrite, const Exit *exit) {
    Graph *graph = rewrite->to;
    const Region *old = exit->loop->regions[0];
    const Node *no = build_bool(graph, false), *counter = loop_parameter(exit->loop, 0);
    graph_open_region(graph);
    rewrite->map[counter->id] = build_parameter(graph, counter->type);
    const Node *left = build_parameter(graph, no->type);
    copy_harmless(rewrite, old);
    left = BUILD(graph, OP_OR, left, build_leaves(rewrite, exit, region_result(old, exit->status)));
    Region *body = graph_close_region(graph, NODES(left));
    const Node *count = rewritten(rewrite, exit->count);
    return build_get(graph, build_loop(graph, OP_FOR, count, body, NODES(no)), 0);
}

/* A region that gives the carried values but the counter, if no iteration leaves. */
static Region *build_whole_loop(Rewrite *rewrite, const Exit *exit) {
    Exits *exits = rewrite->state;
    Graph *graph = rewrite->to;
    const Region *old = exit->loop->regions[0];
    size_t count = node_result_count(exit->loop) - 1;
    graph_open_region(graph);
    graph_open_region(graph);
    exits->assumes_staying = true;
    rewrite_nodes(rewrite, old, NULL);
    exits->assumes_staying = false;
    const Node **results = rewrite_all(rewrite, old->results.items + 2, count);
    Region *body = graph_close_region(graph, results, count);
    const Node *loop = build_loop(graph, OP_FOR, rewritten(rewrite, exit->count), body,
                                  rewrite_all(rewrite, exit->loop->operands + 2, count), count);
    const Node **finals = NEW_ARRAY(exits->arena, const Node *, count);
    for (size_t k = 0; k < count; k++)
        finals[k] = k + 1 == exit->status ? loop->operands[k + 1] : build_get(graph, loop, k);
    return graph_close_region(graph, finals, count);
}

static const Node *split_node(Rewrite *rewrite, const Node *old) {
    const Exits *exits = rewrite->state;
    Graph *graph = rewrite->to;
    if (source_of(exits, old))
        return build_get(graph, rewritten_operand(rewrite, old, 0), (size_t)old->number - 1);
    if (exits->assumes_staying && exits->staying_side[old->id]) {
        Region *then = rewrite_region(rewrite, old->regions[0]);
        Region *otherwise = rewrite_region(rewrite, old->regions[1]);
        return build_if(graph, build_bool(graph, exits->staying_side[old->id] == old->regions[0]),
                        then, otherwise);
    }
    const Exit *exit = exits->exits[old->id];
    if (!exit)
        return rewrite_copy(rewrite, old);
    const Node *left = build_any_exit(rewrite, exit);
    size_t count = node_result_count(old) - 1;
    graph_open_region(graph);
    Region *then = graph_close_region(graph, rewrite_all(rewrite, exit->on_exit + 1, count), count);
    return build_if(graph, left, then, build_whole_loop(rewrite, exit));
}

const Graph *split_early_exits(const PassContext *context, const Graph *graph) {
    Arena *arena = context->scratch;
    Exits exits = {.arena = arena,
                   .counters = {.arena = arena},
                   .exits = NEW_ARRAY(arena, Exit *, graph->node_count),
                   .is_harmless = NEW_ARRAY(arena, bool, graph->node_count),
                   .staying_side = NEW_ARRAY(arena, const Region *, graph->node_count)};
    survey(&exits, graph->root, false);
    for (size_t i = 0; i < graph->outputs.count; i++)
        note_reads(&exits, &graph->outputs.items[i].node, 1);
    bool any = false;
    for (size_t i = 0; i < exits.candidates.count; i++) {
        Exit *exit = exits.candidates.items[i];
        if (can_split(&exits, exit))
            any = true;
        else
            exits.exits[exit->loop->id] = NULL;
    }
    /* Pruning removes the sides that leave from the second loop. */
    return any ? pass_prune(context, graph_rewrite(arena, graph, split_node, &exits)) : graph;
}
