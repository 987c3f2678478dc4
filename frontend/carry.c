/* Loops that run at run time. The body is lowered on trial, with a parameter for whatever it is
 * thought to change, until it changes nothing else and gives each the type that it came with. The
 * activity analysis makes the first guess; the journal finds changes through aliases and calls. */
#include "frontend/control.h"
#include "frontend/numeric.h"
#include "frontend/refine.h"

/* More appends than any body has, so that the number that one makes can be read off. */
enum { PLENTY = 1 << 30, MAX_TRIALS = 1000 };

/* A list that the body appends numbers or rows to. It is carried as a buffer and a length. */
typedef struct {
    Type item;
    bool weak;
    int64_t most; /* appends in an iteration */
    bool exact;   /* every iteration makes that many */
    const Node *start;
} Growth;

typedef struct {
    Cell *cell;
    Pattern *pattern;    /* NULL if its value is of no use at the head or afterwards */
    const Value *unread; /* if set, the head has this poison, and the first iteration's value is
                          * never seen */
    Growth *growth;
} Carried;

struct Loop {
    const LoopPlan *plan;
    Join join;
    LIST(Carried *) carried;
    Map by_cell;
    const Node *entered;
    Nodes initial;
    const Node *counter;
};

static Side *innermost_body(const Lowering *lw) {
    Side *side = lw->place.side;
    while (side && !side->loop)
        side = side->outside.side;
    return side;
}

static const Symbol *symbol_in_body(const LoopPlan *plan, const Cell *cell) {
    return plan->scope && cell->frame == plan->frame && cell->name
               ? scope_find(plan->scope, cell->name)
               : NULL;
}

static bool accumulates(const LoopPlan *plan, const Cell *cell) {
    const Symbol *symbol = symbol_in_body(plan, cell);
    return symbol && symbol->reads > 0 && symbol->reads == symbol->accumulations;
}

bool loop_accumulates(const Lowering *lw, const Cell *cell) {
    const Side *body = innermost_body(lw);
    return body && accumulates(body->loop->plan, cell);
}

static bool is_read_afterwards(const Loop *loop, const Cell *cell) {
    const Symbol *inside = symbol_in_body(loop->plan, cell);
    if (!inside)
        return !cell->frame || cell->frame->scope->kind != SCOPE_GENERATOR;
    return scope_find(cell->frame->scope, cell->name)->reads > inside->reads;
}

static void reset_pattern(Loop *loop, Carried *carried) {
    carried->pattern = pattern_create(&loop->join, cell_describe(loop->join.lw, carried->cell),
                                      accumulates(loop->plan, carried->cell));
    loop->join.changed = true;
}

static Carried *find_carried(const Loop *loop, const Cell *cell) {
    return map_get(&loop->by_cell, (const void *)&cell, sizeof(Cell *));
}

static Carried *add_carried(Loop *loop, Cell *cell) {
    Arena *arena = loop->join.lw->arena;
    Carried *carried = NEW(arena, Carried);
    carried->cell = cell;
    map_put(&loop->by_cell, (const void *)&cell, sizeof(Cell *), carried);
    PUSH(arena, &loop->carried, carried);
    return carried;
}

static void guess_carried(Lowering *lw, Loop *loop) {
    const LoopPlan *plan = loop->plan;
    for (size_t i = 0;
         plan->scope && plan->frame == lw->place.frame && i < plan->scope->symbols.count; i++) {
        const Symbol *symbol = plan->scope->symbols.items[i];
        Cell *cell = symbol->flags & NAME_MODIFIED ? variable_cell(lw, symbol->name) : NULL;
        if (cell && cell->value && cell->value->kind == VALUE_ARRAY &&
            !(symbol->flags & NAME_BOUND))
            cell = &cell->value->storage->cell;
        if (!cell || !cell->value || cell->value->kind != VALUE_NODE || find_carried(loop, cell))
            continue;
        Carried *carried = add_carried(loop, cell);
        reset_pattern(loop, carried);
        pattern_expand(&loop->join, carried->pattern, cell->value);
    }
}

/* Growing lists */

static const Node *length_after(Graph *graph, const Growth *growth, const Node *iterations) {
    return BUILD(graph, OP_ADD, BUILD(graph, OP_MUL, iterations, build_i64(graph, growth->most)),
                 growth->start);
}

static const Value *initial_rows(Lowering *lw, const Loop *loop, const Carried *carried) {
    Graph *graph = lw->graph;
    Growth *growth = carried->growth;
    const Value *contents = carried->cell->value;
    growth->start =
        contents->kind == VALUE_ROWS ? contents->items[1]->node : build_i64(graph, contents->count);
    const Node *extents[MAX_RANK + 1] = {length_after(graph, growth, loop->plan->count)};
    for (int axis = 0; axis < growth->item.shape->rank; axis++)
        extents[axis + 1] = growth->item.shape->extents[axis];
    Type type = {growth->item.dtype, graph_shape(graph, growth->item.shape->rank + 1, extents)};
    const Node *buffer = zeros_of(lw, type);
    if (!node_is_constant(growth->start, 0)) {
        const Node *earlier = elements_of(lw, contents);
        for (int axis = 1; axis < node_rank(buffer); axis++)
            earlier = with_extent(lw, earlier, axis, extents[axis]);
        buffer = BUILD(graph, OP_PUT, buffer, build_astype(graph, earlier, type.dtype),
                       build_arange(graph, node_extent(earlier, 0)));
    }
    return make_rows(lw, buffer, growth->start, growth->weak, PLENTY);
}

static const Value *rows_after(Lowering *lw, const Growth *growth, const Value *rows,
                               const Node *iterations, int64_t spare) {
    if (rows->kind != VALUE_ROWS)
        return rows;
    const Node *length =
        growth->exact ? length_after(lw->graph, growth, iterations) : rows->items[1]->node;
    return make_rows(lw, rows->items[0]->node, length, growth->weak, spare);
}

static void check_growth(Lowering *lw, Loop *loop, Carried *carried) {
    Graph *graph = lw->graph;
    Growth *growth = carried->growth;
    const Value *rows = carried->cell->value;
    if (rows->kind != VALUE_ROWS || pattern_is_poison(carried->pattern))
        return;
    const Node *next = BUILD(graph, OP_ADD, loop->counter, build_i64(graph, 1));
    if (PLENTY - rows->spare != growth->most)
        growth->most = PLENTY - rows->spare;
    else if (growth->exact && rows->items[1]->node != length_after(graph, growth, next))
        growth->exact = false;
    else
        return;
    reset_pattern(loop, carried);
}

/* Whether the items that a list has already, and a new one, can be the rows of one array. */
static bool find_row_type(Lowering *lw, const Loop *loop, const Value *contents, const Value *item,
                          Growth *growth) {
    if (!is_numeric(item) || !loop->plan->count)
        return false;
    growth->item = elements_of(lw, item)->type;
    growth->weak = item->weak;
    for (int axis = 0; axis < growth->item.shape->rank; axis++)
        if (!region_contains(growth->item.shape->extents[axis]->region, loop->join.region))
            return false;
    for (size_t i = 0; i < (contents->kind == VALUE_ROWS ? 1 : contents->count); i++) {
        if (!is_numeric(contents->items[i]))
            return false;
        const Node *earlier = elements_of(lw, contents->items[i]);
        if (node_rank(earlier) != growth->item.shape->rank + (contents->kind == VALUE_ROWS))
            return false;
        growth->weak &= contents->kind == VALUE_ROWS ? contents->weak : contents->items[i]->weak;
        growth->item.dtype =
            promote((Promoted){growth->item.dtype, false}, (Promoted){earlier->type.dtype, false})
                .dtype;
    }
    return true;
}

bool append_in_loop(Lowering *lw, const Value *list, const Value *item) {
    Side *body = innermost_body(lw);
    Cell *cell = &list->storage->cell;
    if (!body || cell->birth > body->birth)
        return false;
    Loop *loop = body->loop;
    Carried *carried = find_carried(loop, cell);
    Growth *known = carried ? carried->growth : NULL;
    Growth growth = {.most = 1, .exact = !loop->plan->condition};
    bool grows_outside = !known && cell->value->kind == VALUE_ROWS && cell->value->spare > 0;
    if (grows_outside || !find_row_type(lw, loop, cell->value, item, &growth)) {
        storage_write(lw, list->storage,
                      make_poison(lw, SUFFICE_ERROR_TYPE, body->cause,
                                  "%s grows on line %d, in a loop of run-time length: that works "
                                  "for numbers, or arrays of one shape, in a single `for`",
                                  cell_describe(lw, cell), lw->graph->position.line));
        return true;
    }
    if (known && known->item.dtype == growth.item.dtype && known->weak == growth.weak)
        return false;
    carried = carried ? carried : add_carried(loop, cell);
    carried->growth = arena_copy(lw->arena, &growth, 1, sizeof growth);
    reset_pattern(loop, carried);
    side_escape(body, SIDE_ABANDONED);
}

/* Trials */

static bool surely_runs(const Loop *loop) { return loop->entered->facts.low >= 1; }

/* A variable that the body assigns before it reads needs no first value, if the body surely runs.
 * Returns whether this one can be carried so. */
static bool carry_without_first_value(Loop *loop, Carried *carried, const Value *poison) {
    if (carried->unread || !carried->cell->frame || !surely_runs(loop) ||
        !is_read_afterwards(loop, carried->cell))
        return false;
    carried->unread = poison;
    reset_pattern(loop, carried);
    return true;
}

static const Value *unbound_poison(Lowering *lw, const Loop *loop, const Cell *cell) {
    return make_poison(lw, SUFFICE_ERROR_NAME, NULL, "%s may be unbound: it is not assigned %s",
                       cell_describe(lw, cell), loop->join.paths[0]);
}

static void collect_initial(Lowering *lw, Loop *loop) {
    Join *join = &loop->join;
    const Value **values = NEW_ARRAY(lw->arena, const Value *, loop->carried.count);
    join->path = 0;
    for (size_t i = 0; i < loop->carried.count; i++) {
        Carried *carried = loop->carried.items[i];
        if (!carried->pattern)
            continue;
        values[i] = carried->growth ? initial_rows(lw, loop, carried) : carried->cell->value;
        if (!carried->unread)
            pattern_widen(join, carried->pattern, values[i]);
        if (pattern_is_poison(carried->pattern))
            carry_without_first_value(loop, carried, pattern_build(join, carried->pattern, NULL));
    }
    loop->initial = (Nodes){0};
    if (loop->plan->condition)
        PUSH(lw->arena, &loop->initial, build_i64(lw->graph, 0));
    for (size_t i = 0; i < loop->carried.count; i++) {
        Carried *carried = loop->carried.items[i];
        if (carried->pattern)
            pattern_collect(join, carried->pattern, carried->unread ? &UNUSED : values[i],
                            &loop->initial);
    }
    join_link_storages(join);
    join->changed = false;
}

static const Value *run_body(Lowering *lw, const void *context) {
    Loop *loop = (Loop *)context;
    Graph *graph = lw->graph;
    const LoopPlan *plan = loop->plan;
    loop_register(lw, graph->current, (LoopSite){plan->key, plan->count});
    loop->counter = build_parameter(graph, scalar_type(SUFFICE_I64));
    loop->join.cause = lw->place.side->cause = loop->counter;
    for (size_t i = plan->condition != NULL; i < loop->initial.count; i++)
        build_parameter(graph, loop->initial.items[i]->type);

    const Node *const *next = graph->current->parameters.items + 1;
    for (size_t i = 0; i < loop->carried.count; i++) {
        const Carried *carried = loop->carried.items[i];
        if (!carried->pattern)
            continue;
        const Value *head = pattern_build(&loop->join, carried->pattern, &next);
        if (carried->growth)
            head = rows_after(lw, carried->growth, head, loop->counter, PLENTY);
        if (head->kind == VALUE_FLOW)
            head = make_flow(lw, FLOW_NORMAL, NULL);
        cell_set(lw, carried->cell, carried->unread ? carried->unread : head);
    }
    const Node *condition = plan->step(lw, plan->context, loop->counter);
    return condition ? make_node(lw, condition, false) : NULL;
}

/* In the state at the end of the body, where the changes hold the values from before the loop. */
static void widen_carried(Lowering *lw, Loop *loop, const Side *body) {
    for (size_t i = 0; i < body->changes.count; i++) {
        Cell *cell = body->changes.items[i].cell;
        const Value *before = body->changes.items[i].value;
        if (cell->birth > loop->join.birth || find_carried(loop, cell) ||
            (before && cell->value && values_identical(before, cell->value)))
            continue;
        Carried *carried = add_carried(loop, cell);
        if (before && before->kind != VALUE_POISON)
            reset_pattern(loop, carried);
        else
            carry_without_first_value(loop, carried,
                                      before ? before : unbound_poison(lw, loop, cell));
    }
    loop->join.path = 1;
    for (size_t i = 0; i < loop->carried.count; i++) {
        Carried *carried = loop->carried.items[i];
        Pattern *pattern = carried->pattern;
        if (carried->growth)
            check_growth(lw, loop, carried);
        if (pattern && pattern == carried->pattern)
            pattern_widen(&loop->join, pattern, carried->cell->value);
    }
}

/* The body's results, or false if it must be tried again. */
static bool collect_results(Lowering *lw, Loop *loop, const Side *body, Nodes *results) {
    Graph *graph = lw->graph;
    const LoopPlan *plan = loop->plan;
    widen_carried(lw, loop, body);
    if (loop->join.changed)
        return false;
    if (plan->condition) {
        const Node *next = BUILD(graph, OP_ADD, loop->counter, build_i64(graph, 1));
        const Node *condition = body->value->node;
        if (plan->count)
            condition = BUILD(graph, OP_AND, condition, BUILD(graph, OP_LESS, next, plan->count));
        PUSH(lw->arena, results, condition);
        PUSH(lw->arena, results, next);
    }
    for (size_t i = 0; i < loop->carried.count; i++) {
        const Carried *carried = loop->carried.items[i];
        if (carried->pattern)
            pattern_collect(&loop->join, carried->pattern, carried->cell->value, results);
    }
    return !join_link_storages(&loop->join);
}

static void finish_loop(Lowering *lw, Loop *loop, Side *body, const Nodes *results) {
    Graph *graph = lw->graph;
    const LoopPlan *plan = loop->plan;
    graph->current = body->region;
    graph_close_region(graph, results->items, results->count);
    const Node *owner = build_loop(graph, plan->condition ? OP_WHILE : OP_FOR,
                                   plan->condition ? loop->entered : plan->count, body->region,
                                   loop->initial.items, loop->initial.count);
    const Node **finals = NEW_ARRAY(lw->arena, const Node *, loop->initial.count + 1);
    for (size_t i = 0; i < loop->initial.count; i++)
        finals[i] = build_get(graph, owner, i);
    const Node *const *next = finals + (plan->condition != NULL);
    for (size_t i = 0; i < loop->carried.count; i++) {
        const Carried *carried = loop->carried.items[i];
        const Value *value = carried->cell->value;
        if (carried->pattern)
            value = pattern_build(&loop->join, carried->pattern, &next);
        if (carried->growth)
            value = rows_after(lw, carried->growth, value, plan->count, 0);
        cell_set(lw, carried->cell, value ? value : unbound_poison(lw, loop, carried->cell));
    }
}

/* Returns whether the loop is done with. */
static bool try_body(Lowering *lw, Loop *loop) {
    collect_initial(lw, loop);
    Side *body = side_open(lw, NULL);
    body->loop = loop;
    side_run(lw, body, (Action){run_body, loop});
    if (body->outcome == SIDE_RAISED)
        side_raise_if(lw, body, loop->entered);
    if (body->outcome != SIDE_FINISHED)
        return body->outcome == SIDE_RAISED;
    Nodes results = {0};
    side_toggle(lw, body);
    bool settled = collect_results(lw, loop, body, &results);
    side_toggle(lw, body);
    if (settled)
        finish_loop(lw, loop, body, &results);
    return settled;
}

void run_loop(Lowering *lw, const LoopPlan *plan) {
    Graph *graph = lw->graph;
    Loop *loop = NEW(lw->arena, Loop);
    *loop = (Loop){.plan = plan, .by_cell = {.arena = lw->arena}, .entered = plan->condition};
    if (plan->count)
        loop->entered = BUILD(graph, OP_GREATER, plan->count, build_i64(graph, 0));
    loop->join = (Join){.lw = lw, .region = graph->current, .birth = ++lw->clock};
    int line = graph->position.line;
    loop->join.paths[0] = arena_printf(lw->arena, "before the loop on line %d", line);
    loop->join.paths[1] = arena_printf(lw->arena, "in the loop on line %d", line);
    guess_carried(lw, loop);
    for (int trial = 0; !try_body(lw, loop); trial++)
        if (trial == MAX_TRIALS)
            REFUSE(lw, LIMIT, "the types of this loop's variables do not settle");
}
