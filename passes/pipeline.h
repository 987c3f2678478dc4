/* Running passes in order, with the verifier between them. The graph given is never destroyed. The
 * graphs in between are, and the last belongs to the pipeline's arena, unless no pass had anything
 * to do: then it is the graph given. */
#ifndef PASSES_PIPELINE_H
#define PASSES_PIPELINE_H

#include "passes/pass.h"

typedef enum { STAGE_PREPARE, STAGE_CANONICAL, STAGE_LOWER, STAGE_FUSED } Stage;

typedef struct {
    const char *name;
    Stage stage;
    PassFunction *run;
} Pass;

/* Fails on an unknown name, with the list of known ones. */
const Pass *pass_named(Arena *arena, const char *name);

/* One run of one pass. */
typedef struct {
    const Pass *pass;
    int round; /* from 1; above it only while the canonical stage repeats */
    bool changed;
    const Graph *graph; /* the result */
    double seconds;
    RuleNotes notes; /* empty unless the pipeline explains; they live in its arena */
} PassStep;

/* All but `arena` may be zero. */
typedef struct {
    Arena *arena;
    const char *const *gradients;
    size_t gradient_count;
    bool avoids_tables; /* see PassContext */
    bool explain;
    bool keep_graphs; /* leaves every step's graph in the arena */
    const Pass *stop; /* ends the run when this pass has first run */
    void (*observe)(void *user, const PassStep *step);
    void *user;
} Pipeline;

/* Runs the stages from `first` to `last`, the canonical one to a fixed point. */
const Graph *pipeline_run(const Pipeline *pipeline, const Graph *graph, Stage first, Stage last);
/* Runs each pass of a comma-separated list once. */
const Graph *pipeline_run_list(const Pipeline *pipeline, const Graph *graph, const char *names);

#endif
