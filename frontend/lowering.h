/* Lowering runs the program at compile time, on values that hold nodes in place of numbers, and the
 * graph is what that leaves behind. Calls are inlined as they are met. This header has the state of
 * one attempt, and the interpreter's core. */
#ifndef FRONTEND_LOWERING_H
#define FRONTEND_LOWERING_H

#include "frontend/bounds.h"
#include "frontend/module.h"
#include "frontend/value.h"

typedef struct Refinements Refinements;
typedef struct Side Side;

struct Namespace {
    const char *name;
    const Unit *unit; /* NULL for _core, and for a package with no file */
    bool is_library;
    Map cells;
    LIST(const Value *) starred; /* the modules of `from ... import *` */
    Frame *frame;
};

struct Frame {
    const Scope *scope; /* NULL at a module's top level */
    Frame *parent;      /* where it was defined */
    Namespace *module;
    Cell *cells; /* by symbol */
    Cell flow, result;
    const Value *defined_class; /* of a class's body */
};

typedef struct {
    Cell *cell;
    const Value *value;
} Change;

typedef LIST(Change) Changes;

/* The part of the state that a jump out of the middle of some code must put back. */
typedef struct {
    Frame *frame;
    Side *side; /* the innermost branch or loop that is decided at run time */
    const CallSite *caller;
    uint64_t path; /* a hash of the calls in progress */
    int depth, calls;
    int64_t copies; /* that the loops being unrolled will make of this code */
} Place;

struct Lowering {
    Arena *arena;
    Arena *lasting; /* the caller's, for what positions point to */
    Graph *graph;
    const Module *module;
    Refinements *refinements;
    Map *units; /* the library's files that have been parsed, in any attempt */
    Map modules;
    Namespace *main;
    Place place;
    Changes journal; /* each with the value that it replaced */
    uint32_t clock;
    uint32_t frozen_before; /* what the module's top level made outlives a call */
    uint32_t
        oldest_changed; /* the birth of the oldest cell that the user's code has changed of late */
    size_t steps;
    bool may_gain_labels;    /* as a model does from later rows */
    const Node *blamed;      /* for a failure: see Poison */
    Assignments assignments; /* the graph owns these */
};

#define REFUSE(lw, kind, ...) fail(SUFFICE_ERROR_##kind, (lw)->graph->position, __VA_ARGS__)

/* Counts work against the limit. */
void spend(Lowering *lw, size_t steps);
/* Count a level of recursion against the limit. */
void nest(Lowering *lw);
static inline void unnest(Lowering *lw) { lw->place.depth--; }
/* Makes this the position of new nodes and errors, unless it is in the library. */
void locate(Lowering *lw, const Syntax *syntax);

/* names.c */

Namespace *namespace_create(Lowering *lw, const char *name, const Unit *unit);
Cell *namespace_cell(Lowering *lw, Namespace *module, const char *name);
/* A member or a submodule, or NULL. */
const Value *namespace_find(Lowering *lw, const Namespace *module, const char *name);
_Noreturn void refuse_member(Lowering *lw, const Namespace *module, const char *name);
_Noreturn void refuse_foreign(Lowering *lw, const Value *foreign);
/* NULL if the library lacks it. */
const Value *library_find(Lowering *lw, const char *module, const char *name);
const Value *library_get(Lowering *lw, const char *module, const char *name);
/* Runs a statement of the library in a frame, as if nothing else were going on. */
void execute_aside(Lowering *lw, Frame *frame, const Syntax *statement);
void execute_import(Lowering *lw, const Syntax *import);

Frame *frame_create(Lowering *lw, const Scope *scope, Frame *parent, Namespace *module);
/* The cell that assigning to the name would write. */
Cell *variable_cell(Lowering *lw, const char *name);
const Value *variable_read(Lowering *lw, const char *name);

/* expressions.c and statements.c */

const Value *evaluate(Lowering *lw, const Syntax *expression);
/* The same, but the value may be poison. */
const Value *evaluate_unchecked(Lowering *lw, const Syntax *expression);
/* The values of expressions, with starred ones spread out. */
void evaluate_into(Lowering *lw, const Syntax *expression, Values *values);
/* A bool scalar. */
const Node *evaluate_condition(Lowering *lw, const Syntax *expression);
void assign(Lowering *lw, const Syntax *target, const Value *value);
void execute(Lowering *lw, const Syntax *statement);

/* calls.c */

typedef struct {
    Values positional;
    Names names;
    Values named;
} Arguments;

void arguments_add_named(Lowering *lw, Arguments *arguments, const char *name, const Value *value);
/* NULL if there is none of this name. */
const Value *arguments_find(const Arguments *arguments, const char *name);
const Value *make_function(Lowering *lw, const Syntax *definition);
bool function_takes_any_keyword(const Value *function);
const Value *decorate(Lowering *lw, const Syntax *definition, const Value *value);
const Value *evaluate_call(Lowering *lw, const Syntax *call);
const Value *call_with(Lowering *lw, const Value *callee, const Arguments *arguments);
const Value *call_on(Lowering *lw, const Value *callee, const Value *const *arguments,
                     size_t count);

/* outputs.c */

/* Whether `out=` in a call of it is for call_with_output. */
bool leaves_output_to_caller(const Value *callee);
const Value *call_with_output(Lowering *lw, const Value *callee, const Arguments *arguments);
/* Puts the result into `out`, unless that is None, where the mask is true or NULL. */
const Value *store_output(Lowering *lw, const Value *out, const Value *result, const Value *mask);

/* objects.c */

const Value *make_super(Lowering *lw);
const Value *make_class(Lowering *lw, const Syntax *definition);
const Value *make_instance(Lowering *lw, const Value *type);
const Value *instantiate(Lowering *lw, const Value *type, const Arguments *arguments);
/* NULL for a value whose type the library does not describe. */
const Value *class_of(Lowering *lw, const Value *value);
bool class_derives(const Value *type, const Value *base);
/* Whether it is a named tuple, or a record of arguments, which may have been one. */
bool object_is_tuple(const Value *object);
/* NULL if there is none. */
const Value *attribute_find(Lowering *lw, const Value *object, const char *name);
const Value *attribute_get(Lowering *lw, const Value *object, const char *name);
void attribute_set(Lowering *lw, const Value *object, const char *name, const Value *value);

/* operators.c */

const Value *apply_unary(Lowering *lw, Operator operation, const Value *operand);
const Value *apply_binary(Lowering *lw, Operator operation, const Value *left, const Value *right);
const Value *apply_in_place(Lowering *lw, Operator operation, const Value *left,
                            const Value *right);
/* These two give bool scalars. */
const Node *truth_of(Lowering *lw, const Value *value);
const Node *values_equal(Lowering *lw, const Value *a, const Value *b);
/* Whether they are one object, or equal constants of a kind that has no identity. */
bool values_identical(const Value *a, const Value *b);

/* messages.c */

const Value *evaluate_format(Lowering *lw, const Syntax *format);
/* As str() gives it. */
const Value *string_of(Lowering *lw, const Value *value);
const Value *strings_join(Lowering *lw, const Value *const *strings, size_t count);
/* Python's % on a string. */
const Value *string_interpolate(Lowering *lw, const Value *format, const Value *values);
/* Python's str.format, given a tuple and a dict. */
const Value *string_format(Lowering *lw, const Value *format, const Value *positional,
                           const Value *named);
/* Fails unless it is a string with no run-time part. */
const char *constant_string(Lowering *lw, const Value *value, const char *what);
void lower_print(Lowering *lw, const Value *line);
/* Makes the program fail unless the condition holds. The second also knows that nothing follows a
 * certain failure, and does not return from one. */
void lower_failure(Lowering *lw, const Node *condition, suffice_error_kind kind,
                   const Value *message);
void lower_check(Lowering *lw, const Node *condition, suffice_error_kind kind,
                 const Value *message);
void execute_assert(Lowering *lw, const Syntax *statement);
_Noreturn void execute_raise(Lowering *lw, const Syntax *statement);

/* intrinsics.c */

struct Intrinsic {
    const char *name;
    const char *parameters[4]; /* a last one of "*" gets a tuple of the rest */
    size_t required;           /* the others are None by default */
    const Value *(*run)(Lowering *lw, const Value *const *arguments);
};

#define INTRINSIC(name) static const Value *core_##name(Lowering *lw, const Value *const *arguments)

/* A member of _core, or NULL. */
const Value *intrinsic_find(Lowering *lw, const char *name);
const Value *intrinsic_call(Lowering *lw, const Value *callee, const Arguments *arguments);
/* Ends with an entry that has no name. */
extern const Intrinsic ARRAY_INTRINSICS[];

#endif
