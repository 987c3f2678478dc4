/* The signature that lowering arrives at. Each attempt starts from the most general one that has
 * not been ruled out. When the code needs more (a constant, two extents that agree, an integer
 * where an argument was loose, a higher rank, a loop unrolled), that is recorded here and lowering
 * starts again. Refinements only accumulate, so this ends. They outlive the attempts. */
#ifndef FRONTEND_REFINE_H
#define FRONTEND_REFINE_H

#include "frontend/lowering.h"

enum { UNKNOWN = -1, SHORT_EXTENT = 256 };

/* An extent of the inputs. Those that must agree form a set, whose root speaks for it. */
typedef struct Size {
    struct Size *same;
    int64_t example; /* or UNKNOWN */
    bool constant, is_rows;
    const char *declared; /* its name in an annotation or a type */
    const char *input;    /* where it comes from */
    int axis;
    const Node *node;
    int attempt; /* that made the node */
} Size;

typedef struct {
    const char *name;
    const suffice_argument *argument; /* NULL if it is missing */

    Dtype dtype;
    int rank;
    Size *sizes[MAX_RANK];
    bool open_dtype, open_rank; /* uses may still change them */
    bool annotated, is_state, baked;
    Storage *storage; /* of an array, in this attempt */
} Input;

struct Refinements {
    Arena *arena;
    Map inputs, declared_sizes, unrolled;
    bool stale; /* this attempt has refined something, and its graph will not do */
    int attempt;
    /* For this attempt alone. */
    Map sizes_by_name, loops_by_region;
};

/* A loop that runs at run time, and what unrolling it would take. */
typedef struct {
    uint64_t key;
    const Node *count; /* NULL for a while */
} LoopSite;

Size *size_root(Size *size);
const Node *size_node(Lowering *lw, Size *size);
/* Makes the two agree, or fails naming both. */
void sizes_unite(Lowering *lw, Size *a, Size *b);

/* An integer scalar's value for the arguments at hand, if that can be told. */
bool example_of(Lowering *lw, const Node *node, int64_t *example);
/* "62 (the length of 'x')", as far as is known. */
const char *extent_describe(Lowering *lw, const Node *extent);

/* Fails, or starts again, unless the extents can be equal. Gives the one to use for both; a reshape
 * to it makes whatever check is left for run time. */
const Node *extents_agree(Lowering *lw, const Node *a, const Node *b);
/* The same, unless the arguments at hand show that they differ: then NULL. */
const Node *extents_try_agree(Lowering *lw, const Node *a, const Node *b);
/* Whether an extent is to be taken as 1, and so broadcast against `other`. */
bool extent_stretches(Lowering *lw, const Node *extent, const Node *other);

/* Decides it for good. An argument's other lengths stay open, as a call with an extent of 1 has
 * code of its own; rows never count as one. */
bool extent_is_one(Lowering *lw, const Node *extent);

/* Gives a constant node, or fails, or starts again with what it depends on fixed. */
const Node *require_constant(Lowering *lw, const Node *node, const char *what);
/* Fixes what the node depends on, if that is only integer arguments and short extents and loops.
 * Returns whether it did, for the next attempt. */
bool try_fixing(Lowering *lw, const Node *node);
_Noreturn void start_again(Lowering *lw);
/* These start again if a loose or missing argument behind the node can be made to suit. */
void try_integer_inputs(Lowering *lw, const Node *node);
void try_higher_rank(Lowering *lw, const Node *node, int rank);

/* Whether the node counts a loop's iterations from 0. */
bool is_loop_counter(const Lowering *lw, const Node *node);
/* Where a loop over one input's length indexes another that is as long, gives them one size, as
 * their array form would. */
void share_with_counter(Lowering *lw, const Node *index, const Node *extent);
bool loop_must_unroll(const Lowering *lw, uint64_t key);
void loop_register(Lowering *lw, const Region *body, LoopSite site);

/* inputs.c */

/* Binds the arguments that stand for module-level names. */
void bind_globals(Lowering *lw, const LowerRequest *request);
void bind_state(Lowering *lw, const LowerRequest *request);
Arguments bind_parameters(Lowering *lw, const LowerRequest *request);
Input *input_of(const Lowering *lw, const Node *node);

#endif
