/* Branches and loops. Where lanes can go different ways, the code goes every way that any lane
 * does, under a mask. */
#include <math.h>

#include "codegen/accumulate.h"
#include "codegen/emitter.h"

enum {
    /* A loop of a fixed length up to this is part of the work of whatever holds it. */
    MAX_UNPOLLED_TRIPS = 256,
    ONLY_ITS_OWN_MEMORY = 3 << 2, /* memory(inaccessiblemem: readwrite) */
};

static Value *read_all(Emitter *e, const Variable *variables, size_t count) {
    Value *values = NEW_ARRAY(e->arena, Value, count);
    for (size_t i = 0; i < count; i++)
        values[i] = read_variable(e, &variables[i]);
    return values;
}

static void write_all(Emitter *e, const Variable *variables, const Node *const *nodes, size_t count,
                      bool only_lanes_on) {
    for (size_t i = 0; i < count; i++)
        (only_lanes_on ? update_variable : write_variable)(e, &variables[i], value_of(e, nodes[i]));
}

static void emit_arm(Emitter *e, const Region *arm, const Variable *results, bool only_lanes_on) {
    emit_region(e, arm);
    write_all(e, results, arm->results.items, arm->results.count, only_lanes_on);
}

static void emit_uniform_if(Emitter *e, const Node *node, const Variable *results) {
    Builder *b = e->b;
    LLVMBasicBlockRef arms[] = {new_block(b, "then"), new_block(b, "else")};
    LLVMBasicBlockRef after = new_block(b, "after");
    LLVMBuildCondBr(b->at, scalar_of(e, node->operands[0]), arms[0], arms[1]);
    for (size_t k = 0; k < COUNT_OF(arms); k++) {
        move_to(b, arms[k]);
        emit_arm(e, node->regions[k], results, false);
        LLVMBuildBr(b->at, after);
    }
    move_to(b, after);
}

/* Turns off the lanes where the condition is not `wanted`. */
static void narrow_mask(Emitter *e, Value condition, bool wanted) {
    Ref narrowed[MAX_COPIES];
    for (int copy = 0; copy < e->lanes.copies; copy++) {
        Ref holds = vector_of(e, condition, copy);
        narrowed[copy] = where_on(e, wanted ? holds : inverted(e->b, holds), copy);
    }
    for (int copy = 0; copy < e->lanes.copies; copy++)
        e->lanes.mask[copy] = narrowed[copy];
}

/* The first arm's results stand for all lanes, and the second's replace some. An empty arm goes
 * first, so the usual way past a rare arm is one test. */
static void emit_varying_if(Emitter *e, const Node *node, const Variable *results) {
    Lanes outer = e->lanes;
    size_t first = node->regions[1]->nodes.count == 0;
    for (size_t turn = 0; turn < 2; turn++) {
        const Region *arm = node->regions[first ^ turn];
        if (turn == 0 && arm->nodes.count == 0) {
            emit_arm(e, arm, results, false);
            continue;
        }
        for (size_t i = 0; turn == 0 && i < arm->results.count; i++) {
            LLVMTypeRef type = register_type(e->b, arm->results.items[i]->type.dtype, 0);
            write_variable(e, &results[i], uniform(LLVMConstNull(type)));
        }
        narrow_mask(e, value_of(e, node->operands[0]), arm == node->regions[0]);
        Branch taken = open_branch(e->b, any_lane(e, e->lanes.mask),
                                   region_is_rare(arm) ? ODDS_RARE : ODDS_EVEN);
        emit_arm(e, arm, results, turn == 1);
        close_branch(e->b, &taken);
        e->lanes = outer;
    }
}

void emit_if(Emitter *e, const Node *node) {
    const Nodes *then = &node->regions[0]->results, *otherwise = &node->regions[1]->results;
    bool diverges = plan_for(e, node)->varies;
    Variable *results = NEW_ARRAY(e->arena, Variable, then->count);
    for (size_t i = 0; i < then->count; i++)
        results[i] = new_variable(e, then->items[i]->type.dtype,
                                  diverges || plan_for(e, then->items[i])->varies ||
                                      plan_for(e, otherwise->items[i])->varies);
    (diverges ? emit_varying_if : emit_uniform_if)(e, node, results);
    state_of(e, node)->results = read_all(e, results, then->count);
}

void spend_patience(Emitter *e, Ref work) {
    set(e->b, e->frame.patience, minus(e->b, get(e->b, e->frame.patience), work));
}

static void poll_when_due(Emitter *e, const Node *loop) {
    Builder *b = e->b;
    if (loop->op == OP_KERNEL || fixed_trips(loop) <= MAX_UNPOLLED_TRIPS)
        return;
    spend_patience(e, int64(b, 1 + (int64_t)fmin(plan_for(e, loop)->cost, PATIENCE)));
    Branch due =
        open_branch(b, compare(b, LLVMIntSLT, get(b, e->frame.patience), int64(b, 0)), ODDS_RARE);
    set(b, e->frame.patience, int64(b, PATIENCE));
    Ref status = call_named(b, "service_poll", b->i32, REFS(e->frame.worker));
    /* What the loop has stored can then stay in registers. */
    add_attribute(b, status, LLVMAttributeFunctionIndex, "memory", ONLY_ITS_OWN_MEMORY);
    pass_on_status(e, status);
    close_branch(b, &due);
}

typedef struct {
    const Node *node;
    const Region *body;
    bool diverges;
    size_t count; /* of carried values */
    Variable *carried;
    Ref index;        /* a variable; NULL for a while */
    Variable goes_on; /* in a loop that diverges, false for lanes that are off */
} LoopState;

static Value index_is_below_count(Emitter *e, const LoopState *loop) {
    Builder *b = e->b;
    Value count = value_of(e, loop->node->operands[0]), below = {.form = FORM_VARYING};
    Ref index = get(b, loop->index);
    if (!loop->diverges)
        return uniform(compare(b, LLVMIntSLT, index, count.scalar));
    for (int copy = 0; copy < e->lanes.copies; copy++)
        below.copies[copy] =
            compare(b, LLVMIntSLT, splat(b, index, e->lanes.width), vector_of(e, count, copy));
    return below;
}

/* Notes which lanes go round again, and gives whether any does. `condition` is a while's. */
static Ref decide(Emitter *e, const LoopState *loop, const Node *condition) {
    Value goes_on = loop->index ? index_is_below_count(e, loop) : value_of(e, condition);
    if (!loop->diverges)
        return goes_on.scalar;
    narrow_mask(e, goes_on, true);
    for (int copy = 0; copy < e->lanes.copies; copy++)
        set(e->b, loop->goes_on.slots[copy], e->lanes.mask[copy]);
    return any_lane(e, e->lanes.mask);
}

static LoopState start_loop(Emitter *e, const Node *node) {
    LoopState loop = {.node = node,
                      .body = node->regions[0],
                      .diverges = plan_for(e, node)->varies,
                      .count = node->operand_count - 1};
    if (node->op != OP_WHILE)
        loop.index = variable(e->b, e->b->i64, int64(e->b, 0));
    if (loop.diverges)
        loop.goes_on = new_variable(e, SUFFICE_BOOL, true);
    loop.carried = NEW_ARRAY(e->arena, Variable, loop.count);
    for (size_t i = 0; i < loop.count; i++) {
        const Node *parameter = loop.body->parameters.items[i + (loop.index != NULL)];
        loop.carried[i] = new_variable(e, parameter->type.dtype, plan_for(e, parameter)->varies);
    }
    write_all(e, loop.carried, node->operands + 1, loop.count, false);
    return loop;
}

static void emit_iteration(Emitter *e, const LoopState *loop) {
    Builder *b = e->b;
    const Node *const *parameters = loop->body->parameters.items;
    Ref index = loop->index ? get(b, loop->index) : NULL;
    if (index)
        state_of(e, *parameters++)->value = uniform(index);
    for (size_t i = 0; i < loop->count; i++)
        state_of(e, parameters[i])->value = read_variable(e, &loop->carried[i]);
    for (int copy = 0; loop->diverges && copy < e->lanes.copies; copy++)
        e->lanes.mask[copy] = get(b, loop->goes_on.slots[copy]);

    emit_region(e, loop->body);
    if (loop->count)
        write_all(e, loop->carried, loop->body->results.items + !index, loop->count,
                  loop->diverges);
    if (index)
        set(b, loop->index, LLVMBuildNSWAdd(b->at, index, int64(b, 1), ""));
}

void emit_loop(Emitter *e, const Node *node) {
    Builder *b = e->b;
    Lanes outer = e->lanes;
    LoopState loop = start_loop(e, node);
    Branch entered = open_branch(b, decide(e, &loop, node->operands[0]), ODDS_EVEN);
    Feeding feeding = open_feeding(e);
    LLVMBasicBlockRef top = new_block(b, "loop"), done = new_block(b, "done");
    LLVMBuildBr(b->at, top);
    move_to(b, top);

    emit_iteration(e, &loop);
    flush_when_due(e, &feeding);
    poll_when_due(e, node);
    const Node *condition = loop.index ? NULL : loop.body->results.items[0];
    LLVMBuildCondBr(b->at, decide(e, &loop, condition), top, done);

    LLVMMoveBasicBlockAfter(done, LLVMGetInsertBlock(b->at));
    move_to(b, done);
    e->lanes = outer;
    close_feeding(e, &feeding);
    close_branch(b, &entered);
    state_of(e, node)->results = read_all(e, loop.carried, loop.count);
}
