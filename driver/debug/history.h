/* Every graph that a function passes through on its way to machine code. The arena owns them. */
#ifndef DRIVER_DEBUG_HISTORY_H
#define DRIVER_DEBUG_HISTORY_H

#include "driver/function.h"
#include "passes/pipeline.h"

typedef struct {
    const char *name;    /* "lower", "separate" or a pass */
    const char *program; /* from the separation on, which of its programs this is; else NULL */
    int round;
    bool changed;
    bool is_first; /* of its program: the step before is not what it was made from */
    const Graph *graph;
    double seconds;
    RuleNotes notes;
} Step;

typedef struct {
    LIST(Step) steps;
    Lowered lowered; /* its assignments name the nodes of the first step */
    LowerRequest lowering;
} History;

/* Goes as far as `options->after`, which is "all" or a step's name. With `needs_values`, every
 * parameter must have an argument or a default. */
History history_record(Arena *arena, suffice_function *function, const suffice_request *request,
                       const suffice_dump_options *options, bool needs_values);

/* The tensors for the graphs' inputs, from the request's arguments and a copy of the state. */
const Tensor *history_inputs(Arena *arena, const History *history);

/* The first step of that name, or NULL. */
const Step *history_step_named(const History *history, const char *name);

/* Whether it is the last step of its program, and so what `after` asked for. */
bool history_ends_at(const History *history, size_t index);

/* The first step that shows all that was asked for. */
const char *history_default_step(const suffice_request *request,
                                 const suffice_dump_options *options, const char *otherwise);

/* Such as "log, round 2" or "fuse (accumulate)". */
const char *step_title(Arena *arena, const Step *step);

#endif
