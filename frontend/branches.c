/* Branches that are decided at run time, and the flow that break, continue and return leave. */
#include "frontend/control.h"

/* Sides */

Side *side_open(Lowering *lw, const Node *cause) {
    Side *side = NEW(lw->arena, Side);
    side->outside = lw->place;
    side->cause = cause;
    side->birth = ++lw->clock;
    side->journal_start = lw->journal.count;
    side->region = graph_open_region(lw->graph);
    lw->place.side = side;
    return side;
}

/* Undoes the side's writes, keeping the last value of each cell among its changes. */
static void take_back(Lowering *lw, Side *side) {
    Map seen = {.arena = lw->arena};
    for (size_t i = side->journal_start; i < lw->journal.count; i++) {
        Change first = lw->journal.items[i];
        if (map_get(&seen, (const void *)&first.cell, sizeof(Cell *)))
            continue;
        map_put(&seen, (const void *)&first.cell, sizeof(Cell *), first.cell);
        if (first.cell->birth < side->birth)
            PUSH(lw->arena, &side->changes, (Change){first.cell, first.cell->value});
        first.cell->value = first.value;
    }
    spend(lw, side->changes.count);
    lw->journal.count = side->journal_start;
}

static const Value *run_action(Lowering *lw, Action action) {
    return action.run ? action.run(lw, action.context) : NULL;
}

void side_run(Lowering *lw, Side *side, Action action) {
    Position position = lw->graph->position;
    if (setjmp(side->escape) == 0)
        side->value = run_action(lw, action);
    take_back(lw, side);
    lw->place = side->outside;
    lw->graph->current = side->region->parent;
    lw->graph->position = position;
}

void side_escape(Side *side, SideOutcome outcome) {
    side->outcome = outcome;
    longjmp(side->escape, 1);
}

void side_toggle(Lowering *lw, Side *side) {
    for (size_t i = 0; i < side->changes.count; i++) {
        Change *change = &side->changes.items[i];
        const Value *other = change->cell->value;
        change->cell->value = change->value;
        change->value = other;
    }
    lw->graph->current = lw->graph->current == side->region ? side->region->parent : side->region;
}

const Node *logical_not(Lowering *lw, const Node *condition) {
    return condition->op == OP_INVERT ? condition->operands[0]
                                      : BUILD(lw->graph, OP_INVERT, condition);
}

static bool has_effects(const Region *region) {
    for (size_t i = 0; i < region->nodes.count; i++)
        if (region->nodes.items[i]->has_effect)
            return true;
    return false;
}

/* A plain check tells later passes more than a branch around one does. */
void side_raise_if(Lowering *lw, Side *side, const Node *condition) {
    Graph *graph = lw->graph;
    Position position = graph->position;
    graph->position = side->raised_at;
    bool needs_region = has_effects(side->region);
    for (size_t i = 0; i < side->value->count; i++)
        needs_region |= side->value->items[i]->node->region == side->region;
    if (needs_region && !side->loop) {
        graph->current = side->region;
        lower_failure(lw, build_bool(graph, false), side->raised, side->value);
        Region *then = graph_close_region(graph, NULL, 0);
        graph_open_region(graph);
        build_if(graph, condition, then, graph_close_region(graph, NULL, 0));
    }
    lower_failure(lw, logical_not(lw, condition), side->raised, side->value);
    graph->position = position;
}

/* Joining two sides */

typedef struct {
    Cell *cell; /* NULL for the actions' value */
    Pattern *pattern;
} Slot;

typedef LIST(Slot) Slots;

static bool holds_closure(const Value *value) {
    if (value->kind != VALUE_TUPLE)
        return value->kind != VALUE_NODE && value->kind != VALUE_ARRAY && value->kind != VALUE_NONE;
    for (size_t i = 0; i < value->count; i++)
        if (value->items[i]->kind == VALUE_TUPLE || holds_closure(value->items[i]))
            return true;
    return false;
}

/* The slot's value in the present state. A function that has returned needs no variables. */
static const Value *slot_value(const Lowering *lw, const Side *side, const Slot *slot) {
    const Frame *frame = lw->place.frame;
    if (!slot->cell)
        return side->value;
    if (slot->cell->frame == frame && flow_possible(lw) == FLOW_RETURN &&
        !holds_closure(frame->result.value))
        return &UNUSED;
    return slot->cell->value;
}

static Slots find_slots(Lowering *lw, Join *join, Side *const *sides) {
    Slots slots = {0};
    Map seen = {.arena = lw->arena};
    if (sides[0]->value)
        PUSH(lw->arena, &slots, (Slot){NULL, pattern_create(join, "this value", false)});
    for (int path = 0; path < 2; path++) {
        for (size_t i = 0; i < sides[path]->changes.count; i++) {
            Cell *cell = sides[path]->changes.items[i].cell;
            if (map_get(&seen, (const void *)&cell, sizeof(Cell *)))
                continue;
            map_put(&seen, (const void *)&cell, sizeof(Cell *), cell);
            PUSH(lw->arena, &slots,
                 (Slot){cell,
                        pattern_create(join, cell_describe(lw, cell), loop_accumulates(lw, cell))});
        }
    }
    return slots;
}

static void widen_slots(Lowering *lw, Join *join, Side *const *sides, const Slots *slots) {
    do {
        join->changed = false;
        for (join->path = 0; join->path < 2; join->path++) {
            Side *side = sides[join->path];
            side_toggle(lw, side);
            for (size_t i = 0; i < slots->count; i++)
                pattern_widen(join, slots->items[i].pattern,
                              slot_value(lw, side, &slots->items[i]));
            side_toggle(lw, side);
        }
    } while (join->changed);
}

static size_t close_side(Lowering *lw, Join *join, Side *side, const Slots *slots) {
    Nodes results = {0};
    side_toggle(lw, side);
    for (size_t i = 0; i < slots->count; i++)
        pattern_collect(join, slots->items[i].pattern, slot_value(lw, side, &slots->items[i]),
                        &results);
    join_link_storages(join);
    side_toggle(lw, side);
    lw->graph->current = side->region;
    graph_close_region(lw->graph, results.items, results.count);
    return results.count;
}

static const Value *join_sides(Lowering *lw, const Node *condition, Side *const *sides) {
    Graph *graph = lw->graph;
    Join join = {.lw = lw, .region = graph->current, .birth = sides[0]->birth, .cause = condition};
    for (int path = 0; path < 2; path++)
        join.paths[path] = arena_printf(lw->arena, "when the condition on line %d is %s",
                                        graph->position.line, path ? "false" : "true");
    Slots slots = find_slots(lw, &join, sides);
    widen_slots(lw, &join, sides, &slots);
    close_side(lw, &join, sides[0], &slots);
    size_t count = close_side(lw, &join, sides[1], &slots);

    const Node *owner = build_if(graph, condition, sides[0]->region, sides[1]->region);
    const Node **results = NEW_ARRAY(lw->arena, const Node *, count);
    for (size_t i = 0; i < count; i++)
        results[i] = build_get(graph, owner, i);
    const Node *const *next = results;
    const Value *joined = NULL;
    for (size_t i = 0; i < slots.count; i++) {
        const Value *value = pattern_build(&join, slots.items[i].pattern, &next);
        if (slots.items[i].cell)
            cell_set(lw, slots.items[i].cell, value);
        else
            joined = value;
    }
    return joined;
}

const Value *lower_branch(Lowering *lw, const Node *condition, Action then, Action otherwise) {
    if (condition->op == OP_CONST)
        return run_action(lw, condition->number ? then : otherwise);
    Side *sides[2];
    for (int path = 0; path < 2; path++) {
        sides[path] = side_open(lw, condition);
        side_run(lw, sides[path], path ? otherwise : then);
        if (sides[path]->outcome == SIDE_RAISED) {
            side_raise_if(lw, sides[path], path ? logical_not(lw, condition) : condition);
            return run_action(lw, path ? then : otherwise);
        }
    }
    return join_sides(lw, condition, sides);
}

static const Value *give(Lowering *lw, const void *value) {
    (void)lw;
    return value;
}

static bool takes_within_bounds(const Node *node) {
    if (node->op != OP_TAKE || node->operand_count != 2)
        return false;
    double length = node_extent(node->operands[0], 0)->facts.low;
    return node->operands[1]->facts.low >= -length && node->operands[1]->facts.high < length;
}

static bool is_harmless(const Side *side) {
    for (size_t i = 0; i < side->region->nodes.count; i++) {
        const Node *node = side->region->nodes.items[i];
        if ((op_has(node->op, PINNED | EFFECT) && !takes_within_bounds(node)) || node->regions[0])
            return false;
    }
    return side->outcome == SIDE_FINISHED && side->changes.count == 0;
}

static bool is_bool_scalar(const Value *value) {
    return value->kind == VALUE_NODE && value->node->type.dtype == SUFFICE_BOOL;
}

const Value *short_circuit(Lowering *lw, bool is_and, const Value *left, Action right) {
    const Node *condition = truth_of(lw, left);
    if (condition->op != OP_CONST && is_bool_scalar(left)) {
        Side *trial = side_open(lw, condition);
        side_run(lw, trial, right);
        if (is_harmless(trial) && is_bool_scalar(trial->value)) {
            const Value *other = run_action(lw, right);
            return make_node(lw, BUILD(lw->graph, is_and ? OP_AND : OP_OR, condition, other->node),
                             left->weak && other->weak);
        }
    }
    Action keep = {give, left};
    return lower_branch(lw, condition, is_and ? right : keep, is_and ? keep : right);
}

/* Flow */

const Value *make_flow(Lowering *lw, unsigned flows, const Node *node) {
    Value *value = value_create(lw, VALUE_FLOW);
    value->flows = flows;
    value->node = __builtin_popcount(flows) == 1 ? build_i64(lw->graph, flows) : node;
    return value;
}

unsigned flow_possible(const Lowering *lw) { return lw->place.frame->flow.value->flows; }

void flow_set(Lowering *lw, Flow flow) {
    cell_set(lw, &lw->place.frame->flow, make_flow(lw, flow, NULL));
}

const Node *flow_is(Lowering *lw, Flow flow) {
    return BUILD(lw->graph, OP_EQUAL, lw->place.frame->flow.value->node,
                 build_i64(lw->graph, flow));
}

void flow_resume(Lowering *lw, Flow from) {
    Cell *flow = &lw->place.frame->flow;
    if (!(flow_possible(lw) & from))
        return;
    const Node *node = BUILD(lw->graph, OP_WHERE, flow_is(lw, from),
                             build_i64(lw->graph, FLOW_NORMAL), flow->value->node);
    cell_set(lw, flow, make_flow(lw, (flow_possible(lw) & ~from) | FLOW_NORMAL, node));
}

static const Value *run_as_normal(Lowering *lw, const void *action) {
    flow_set(lw, FLOW_NORMAL);
    return run_action(lw, *(const Action *)action);
}

static const Value *run_as_left(Lowering *lw, const void *action) {
    Cell *flow = &lw->place.frame->flow;
    cell_set(lw, flow, make_flow(lw, flow_possible(lw) & ~FLOW_NORMAL, flow->value->node));
    return run_action(lw, *(const Action *)action);
}

const Value *branch_on_flow(Lowering *lw, Action normal, Action otherwise) {
    if (flow_possible(lw) == FLOW_NORMAL || !(flow_possible(lw) & FLOW_NORMAL))
        return run_action(lw, flow_possible(lw) == FLOW_NORMAL ? normal : otherwise);
    return lower_branch(lw, flow_is(lw, FLOW_NORMAL), (Action){run_as_normal, &normal},
                        (Action){run_as_left, &otherwise});
}

const Value *when_normal(Lowering *lw, Action action, const Value *skipped) {
    return branch_on_flow(lw, action, (Action){give, skipped});
}
