/* Control flow that is decided at run time, and the sequences that loops run over. */
#ifndef FRONTEND_CONTROL_H
#define FRONTEND_CONTROL_H

#include "frontend/lowering.h"

/* branches.c */

typedef enum {
    FLOW_NORMAL = 1 << 0,
    FLOW_CONTINUE = 1 << 1,
    FLOW_BREAK = 1 << 2,
    FLOW_RETURN = 1 << 3,
} Flow;

/* Code to lower. `run` may be NULL, and may return NULL for no value. */
typedef struct {
    const Value *(*run)(Lowering *lw, const void *context);
    const void *context;
} Action;

typedef enum { SIDE_FINISHED, SIDE_RAISED, SIDE_ABANDONED } SideOutcome;

typedef struct Loop Loop;

/* One side of a branch, or a loop's body: a region, and the changes that running it makes. */
struct Side {
    Place outside;
    Region *region;
    const Node *cause; /* the condition, or the loop's counter */
    Loop *loop;        /* if it is a body */
    uint32_t birth;
    size_t journal_start;
    jmp_buf escape;

    SideOutcome outcome;
    const Value *value; /* the action's; or the message, if it raised */
    suffice_error_kind raised;
    Position raised_at;
    Changes changes;
};

Side *side_open(Lowering *lw, const Node *cause);
/* Runs the action in the side, then takes its changes back and leaves its region open. */
void side_run(Lowering *lw, Side *side, Action action);
/* Goes into the state and region in which the side ended or, called again, back out. */
void side_toggle(Lowering *lw, Side *side);
_Noreturn void side_escape(Side *side, SideOutcome outcome);
/* Makes the program fail, as the side that raised does, where the condition holds. */
void side_raise_if(Lowering *lw, Side *side, const Node *condition);
const Node *logical_not(Lowering *lw, const Node *condition);

/* Runs one action or the other, and joins their values and their changes. */
const Value *lower_branch(Lowering *lw, const Node *condition, Action then, Action otherwise);
/* `left and right` or `left or right`. It makes no branch if the right side is harmless. */
const Value *short_circuit(Lowering *lw, bool is_and, const Value *left, Action right);

const Value *make_flow(Lowering *lw, unsigned flows, const Node *node);
/* The ways in which the present function's statements may be being left. */
unsigned flow_possible(const Lowering *lw);
void flow_set(Lowering *lw, Flow flow);
/* Where the flow is `from`, it becomes normal. */
void flow_resume(Lowering *lw, Flow from);
const Node *flow_is(Lowering *lw, Flow flow);
const Value *branch_on_flow(Lowering *lw, Action normal, Action otherwise);
/* Runs the action where the flow is normal. Elsewhere its value is `skipped`. */
const Value *when_normal(Lowering *lw, Action action, const Value *skipped);

/* join.c: one value that stands for several, which reach a point by different paths. */

typedef struct Pattern Pattern;

typedef struct {
    Lowering *lw;
    const Region *region; /* where the paths meet */
    uint32_t birth;       /* what is older than this, every path has */
    const Node *cause;    /* for errors: see Poison */
    const char *paths[2]; /* for errors: when the first and second are taken */
    int path;             /* the one being looked at */
    LIST(Pattern *) containers;
    bool changed; /* some pattern has become more general */
} Join;

/* `what` names it in errors. A pattern that `stretches` lets a scalar join an array. */
Pattern *pattern_create(Join *join, const char *what, bool stretches);
/* Generalises the pattern to cover a value, in the present state; NULL is an unbound one. */
void pattern_widen(Join *join, Pattern *pattern, const Value *value);
/* Gives up on the value's being the same on every path. */
void pattern_expand(Join *join, Pattern *pattern, const Value *value);
bool pattern_is_poison(const Pattern *pattern);
/* Adds the nodes that carry a value that the pattern covers. */
void pattern_collect(Join *join, Pattern *pattern, const Value *value, Nodes *nodes);
/* The value that such nodes carry. Steps past them. */
const Value *pattern_build(Join *join, Pattern *pattern, const Node *const **nodes);
/* Notes which storages the containers collected since the last call may be. Returns whether any of
 * it was news. */
bool join_link_storages(Join *join);

/* loops.c */

typedef struct {
    const Syntax *syntax; /* identifies the loop */
    const Scope *scope;   /* of a statement's body, or NULL */
    const Frame *frame;   /* that the statement is in */
    void (*body)(Lowering *lw, const void *context, const Value *item);
    const void *context;
} Consumer;

/* Feeds the items of any iterable to the consumer. */
void iterate(Lowering *lw, const Value *iterable, const Consumer *consumer);
void execute_loop(Lowering *lw, const Syntax *statement);

/* carry.c */

typedef struct {
    uint64_t key;
    const Scope *scope; /* and frame: as in Consumer */
    const Frame *frame;
    const Node *count;     /* NULL for a while */
    const Node *condition; /* on entry; NULL if only the count ends it */
    /* Given the number of iterations so far. Gives the next condition, if there is one. */
    const Node *(*step)(Lowering *lw, const void *context, const Node *counter);
    const void *context;
} LoopPlan;

/* Makes a loop node that carries whatever the body changes. */
void run_loop(Lowering *lw, const LoopPlan *plan);
/* Whether the innermost loop only accumulates into the variable. */
bool loop_accumulates(const Lowering *lw, const Cell *cell);
/* Appends to a list from before the innermost run-time loop, if this is one. */
bool append_in_loop(Lowering *lw, const Value *list, const Value *item);

/* sequences.c */

const Value *make_list(Lowering *lw, const Value *const *items, size_t count);
const Value *make_range(Lowering *lw, const Value *const *arguments, size_t count);
const Value *make_zip(Lowering *lw, const Value *const *iterables, size_t count, bool strict);
const Value *make_generator(Lowering *lw, const Syntax *generator);
/* The iterable, for a use that takes all its items where Python might take only some. */
const Value *run_ahead(Lowering *lw, const Value *iterable);
/* The iterable if it is a generator, or one that it zips, or NULL. */
const Value *generator_within(const Value *iterable);
/* Fails on the second call for one iterator. */
void spend_iterator(Lowering *lw, const Value *iterable);
/* Something with a length and items, that holds what iterating over the value would give. */
const Value *as_sequence(Lowering *lw, const Value *iterable);
/* The same for a loop, which sees changes to a list's items as it goes. */
const Value *as_iterated(Lowering *lw, const Value *iterable);
/* Fails if a list in it is no longer as long as when the loop began. */
void require_same_lengths(Lowering *lw, const Value *sequence);
const Node *sequence_length(Lowering *lw, const Value *sequence);
/* `index` is within bounds, and not negative. */
const Value *sequence_item(Lowering *lw, const Value *sequence, const Node *index);
/* Whether its items can only be had by constant positions. */
bool sequence_is_fixed(Lowering *lw, const Value *sequence);
/* A tuple of an iterable's items, of which there must be a constant number. */
const Value *as_tuple(Lowering *lw, const Value *iterable);
/* The same, where there must be `count` of them. */
const Value *unpack(Lowering *lw, const Value *iterable, size_t count);
const Value *list_from(Lowering *lw, const Value *iterable);
void list_append(Lowering *lw, const Value *list, const Value *item);
const Value *make_rows(Lowering *lw, const Node *buffer, const Node *length, bool weak,
                       int64_t spare);
const Node *rows_elements(Lowering *lw, const Value *rows);

/* subscripts.c */

const Value *make_dict(Lowering *lw);
/* On a dict or an object. NULL if the key is absent. */
const Value *table_find(Lowering *lw, const Value *table, const Value *key);
/* A NULL value removes the key. */
void table_set(Lowering *lw, const Value *table, const Value *key, const Value *value);
const Value *table_keys(Lowering *lw, const Value *table);
const Value *subscript_get(Lowering *lw, const Value *object, const Value *index);
/* A NULL value deletes the item. */
void subscript_set(Lowering *lw, const Value *object, const Value *index, const Value *value);

#endif
