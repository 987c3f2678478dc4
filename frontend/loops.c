/* The for and while statements, and generators: whether to unroll, and what an iteration does. */
#include <xxhash.h>

#include "frontend/control.h"
#include "frontend/refine.h"

enum { SHORT_RANGE = 8, MAX_COPIES = 64 };

static uint64_t loop_key(const Lowering *lw, const Syntax *syntax) {
    return XXH3_64bits_withSeed((const void *)&syntax, sizeof(const Syntax *), lw->place.path);
}

static bool leaves_early(const Scope *scope) { return scope && (scope->breaks || scope->returns); }

/* Sequences */

typedef struct {
    const Value *sequence;
    const Consumer *consumer;
    const Node *index;
} Iteration;

static const Value *run_iteration(Lowering *lw, const void *context) {
    const Iteration *iteration = context;
    const Consumer *consumer = iteration->consumer;
    consumer->body(lw, consumer->context, sequence_item(lw, iteration->sequence, iteration->index));
    if (flow_possible(lw) & FLOW_NORMAL)
        require_same_lengths(lw, iteration->sequence);
    return NULL;
}

static const Node *step_sequence(Lowering *lw, const void *context, const Node *counter) {
    Iteration iteration = *(const Iteration *)context;
    iteration.index = counter;
    run_iteration(lw, &iteration);
    return leaves_early(iteration.consumer->scope) ? flow_is(lw, FLOW_NORMAL) : NULL;
}

static void unroll(Lowering *lw, Iteration iteration, const Node *length) {
    int64_t count = require_constant(lw, length, "the length of this loop")->number;
    if (count > MAX_UNROLLED)
        REFUSE(lw, LIMIT, "this loop must be unrolled, and is past the limit of %d iterations",
               MAX_UNROLLED);
    int64_t copies = lw->place.copies;
    lw->place.copies = copies > MAX_COPIES ? copies : copies * count;
    for (int64_t i = 0; i < count && (flow_possible(lw) & FLOW_NORMAL); i++) {
        spend(lw, 1);
        iteration.index = build_i64(lw->graph, i);
        when_normal(lw, (Action){run_iteration, &iteration}, NULL);
    }
    lw->place.copies = copies;
}

static bool is_short_range(const Lowering *lw, const Value *sequence, const Node *length) {
    return sequence->kind == VALUE_RANGE && !sequence->never_unrolled && length->op == OP_CONST &&
           length->number <= SHORT_RANGE && length->number * lw->place.copies <= MAX_COPIES;
}

static void iterate_sequence(Lowering *lw, const Value *sequence, const Consumer *consumer) {
    Iteration iteration = {sequence, consumer, NULL};
    const Node *length = sequence_length(lw, sequence);
    uint64_t key = loop_key(lw, consumer->syntax);
    if (sequence_is_fixed(lw, sequence) || is_short_range(lw, sequence, length) ||
        node_is_constant(length, 0) || loop_must_unroll(lw, key)) {
        unroll(lw, iteration, length);
        return;
    }
    const Node *condition = leaves_early(consumer->scope) ? build_bool(lw->graph, true) : NULL;
    run_loop(lw, &(LoopPlan){key, consumer->scope, consumer->frame, length, condition,
                             step_sequence, &iteration});
}

/* Generators */

typedef struct {
    const Value *generator;
    size_t part; /* the clause or condition that comes next */
    const Consumer *consumer;
    Frame *consumer_frame;
} Stage;

static const Value *run_stage(Lowering *lw, const void *context);

/* The item, or a condition. */
static const Value *evaluate_part(Lowering *lw, const Value *generator, const Syntax *part) {
    uint32_t earlier = lw->oldest_changed;
    lw->oldest_changed = UINT32_MAX;
    const Value *value = part == generator->syntax->children[0]
                             ? evaluate(lw, part)
                             : make_node(lw, evaluate_condition(lw, part), true);
    if (generator->runs_ahead && lw->oldest_changed < generator->birth) {
        locate(lw, part);
        REFUSE(lw, UNSUPPORTED,
               "this generator changes a variable or an array, and Python might not run it to its "
               "end: write a `for` loop");
    }
    lw->oldest_changed = earlier < lw->oldest_changed ? earlier : lw->oldest_changed;
    return value;
}

static void bind_and_go_on(Lowering *lw, const void *context, const Value *item) {
    Stage stage = *(const Stage *)context;
    assign(lw, stage.generator->syntax->children[stage.part++]->children[1], item);
    run_stage(lw, &stage);
}

static const Value *run_stage(Lowering *lw, const void *context) {
    Stage stage = *(const Stage *)context;
    const Syntax *syntax = stage.generator->syntax;
    const Consumer *consumer = stage.consumer;
    const Syntax *part = stage.part < syntax->count ? syntax->children[stage.part] : NULL;
    nest(lw);
    if (!part) {
        const Value *item = evaluate_part(lw, stage.generator, syntax->children[0]);
        Frame *own = lw->place.frame;
        lw->place.frame = stage.consumer_frame;
        consumer->body(lw, consumer->context, item);
        lw->place.frame = own;
    } else if (part->kind == SYNTAX_CLAUSE) {
        const Value *iterable =
            stage.part == 1 ? stage.generator->items[0] : evaluate(lw, part->children[0]);
        iterate(lw, iterable,
                &(Consumer){part, consumer->scope, consumer->frame, bind_and_go_on, &stage});
    } else {
        stage.part++;
        lower_branch(lw, evaluate_part(lw, stage.generator, part)->node,
                     (Action){run_stage, &stage}, (Action){0});
    }
    unnest(lw);
    return NULL;
}

/* A generator whose items are all made before a loop would miss the changes that the loop makes. */
static void require_unchanged_sources(Lowering *lw, const Value *generator,
                                      const Consumer *consumer) {
    if (!generator || !consumer->scope)
        return;
    const Scope *scope = generator->syntax->scope;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const Symbol *read = scope->symbols.items[i];
        const Symbol *own = scope_find(consumer->scope, read->name);
        if (!symbol_is_local(read) && own && (own->flags & NAME_MODIFIED) &&
            generator->frame == consumer->frame)
            REFUSE(lw, UNSUPPORTED,
                   "this loop changes '%s', which its generator reads: work out the item in "
                   "the loop's body",
                   read->name);
    }
}

void iterate(Lowering *lw, const Value *iterable, const Consumer *consumer) {
    if (iterable->kind != VALUE_GENERATOR || leaves_early(consumer->scope)) {
        require_unchanged_sources(lw, generator_within(iterable), consumer);
        iterate_sequence(lw, as_iterated(lw, iterable), consumer);
        return;
    }
    spend_iterator(lw, iterable);
    Stage stage = {iterable, 1, consumer, lw->place.frame};
    Position position = lw->graph->position;
    lw->place.frame =
        frame_create(lw, iterable->syntax->scope, iterable->frame, iterable->frame->module);
    run_stage(lw, &stage);
    lw->place.frame = stage.consumer_frame;
    lw->graph->position = position;
}

/* Statements */

static void run_for_body(Lowering *lw, const void *context, const Value *item) {
    const Syntax *statement = context;
    assign(lw, statement->children[3], item);
    execute(lw, statement->children[1]);
    flow_resume(lw, FLOW_CONTINUE);
}

static const Value *test_condition(Lowering *lw, const void *statement) {
    return make_node(lw, evaluate_condition(lw, ((const Syntax *)statement)->children[0]), true);
}

static const Node *step_while(Lowering *lw, const void *context, const Node *counter) {
    (void)counter;
    const Syntax *statement = context;
    execute(lw, statement->children[1]);
    flow_resume(lw, FLOW_CONTINUE);
    return when_normal(lw, (Action){test_condition, statement}, make_bool(lw, false))->node;
}

static void execute_while(Lowering *lw, const Syntax *statement) {
    uint64_t key = loop_key(lw, statement);
    const Node *condition = test_condition(lw, statement)->node;
    for (int i = 0; loop_must_unroll(lw, key) && node_is_constant(condition, 1) && i < SHORT_EXTENT;
         i++)
        condition = step_while(lw, statement, NULL);
    locate(lw, statement);
    if (!node_is_constant(condition, 0))
        run_loop(lw, &(LoopPlan){key, statement->scope, lw->place.frame, NULL, condition,
                                 step_while, statement});
    const Value *flow = lw->place.frame->flow.value;
    if (loop_is_endless(statement) && flow->flows != FLOW_NORMAL)
        cell_set(lw, &lw->place.frame->flow, make_flow(lw, flow->flows & ~FLOW_NORMAL, flow->node));
}

static const Value *run_else(Lowering *lw, const void *block) {
    execute(lw, block);
    return NULL;
}

/* A break in the else block belongs to the loop around this one. */
static const Value *resume_after_break(Lowering *lw, const void *unused) {
    (void)unused;
    flow_resume(lw, FLOW_BREAK);
    return NULL;
}

/* Lets a search assign its result only where it breaks, and in its else block. */
static void excuse_unbound_results(Lowering *lw, const Syntax *statement) {
    const Scope *scope = statement->scope;
    if (!scope->breaks || (!statement->children[2] && !loop_is_endless(statement)))
        return;
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const Symbol *symbol = scope->symbols.items[i];
        Cell *cell = symbol->flags & NAME_BOUND ? variable_cell(lw, symbol->name) : NULL;
        if (!cell || cell->frame != lw->place.frame || cell->value)
            continue;
        spend(lw, scope->symbols.count);
        if (loop_surely_assigns(statement, symbol->name))
            cell_set(lw, cell, &UNUSED);
    }
}

void execute_loop(Lowering *lw, const Syntax *statement) {
    excuse_unbound_results(lw, statement);
    if (statement->kind == SYNTAX_WHILE) {
        execute_while(lw, statement);
    } else {
        const Value *iterable = evaluate(lw, statement->children[0]);
        locate(lw, statement);
        iterate(lw, iterable,
                &(Consumer){statement, statement->scope, lw->place.frame, run_for_body, statement});
    }
    Action resume = {resume_after_break, NULL};
    locate(lw, statement);
    if (statement->children[2])
        branch_on_flow(lw, (Action){run_else, statement->children[2]}, resume);
    else
        resume.run(lw, NULL);
}
