/* From source text to a graph. The arena passed owns the result, and a module outlives the graphs
 * lowered from it. Lowering leaves the module unchanged, so threads may share one. */
#ifndef FRONTEND_FRONTEND_H
#define FRONTEND_FRONTEND_H

#include "ir/graph.h"
#include "suffice/function.h"
#include "support/text.h"

typedef struct Module Module;

/* Parses a module or an expression, and picks the entry function. */
Module *module_parse(Arena *arena, const suffice_source *source);

const char *module_entry_name(const Module *module);
size_t module_parameter_count(const Module *module);
const char *module_parameter(const Module *module, size_t index);
/* Hashes the syntax that the entry reaches, blind to comments, docstrings and layout. */
void module_fingerprint(const Module *module, uint64_t fingerprint[2]);
void module_write_activity(Text *text, const Module *module);

size_t module_state_count(const Module *module);
/* A state variable's name, and a copy of the value that the module's top level gives it. */
suffice_argument module_state_initial(Arena *arena, const Module *module, size_t index);

typedef struct {
    const suffice_argument *arguments;
    size_t argument_count;
    /* The state variables' present values, by name; one that is missing has its initial value. */
    const suffice_argument *state;
    size_t state_count;
    /* A parameter with no argument and no default is an input of the least rank, not an error. */
    bool infer_missing;
    /* Arguments whose first axis must stay a named size even where its extent is 1. */
    const char *const *row_names;
    size_t row_count;
} LowerRequest;

/* A value that the user's source gives to a variable. */
typedef struct {
    const char *name;
    const Node *node; /* NULL if nothing needs it */
} Assignment;

typedef LIST(Assignment) Assignments;

/* The graph is right for all arguments that match the types and layouts of its inputs, have the
 * same kinds and strings as those given, and the same values where `is_baked`. */
typedef struct {
    Graph *graph;
    /* For each input, its position in `arguments`, or -1 for state and for missing parameters. */
    const int *input_arguments;
    const bool *is_baked;       /* for each argument: its value was needed at compile time */
    const bool *output_is_weak; /* for each output: it is a Python number */
    Assignments assignments;
} Lowered;

/* The arguments' shapes are examples. An extent becomes a constant only if the code needs that, or
 * if it is short and either not the first axis or much shorter than another argument's. Otherwise
 * it is a size, shared where extents must agree. */
Lowered module_lower(Arena *arena, const Module *module, const LowerRequest *request);

#endif
