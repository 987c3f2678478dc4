#include "passes/pipeline.h"

#include <string.h>

#include "ir/verify.h"
#include "support/clock.h"
#include "support/text.h"

/* The canonical rules terminate. This only bounds the time that a long cascade of them can take:
 * every round's graph is correct, whether or not it is the fixed point. */
enum { MAX_ROUNDS = 12 };

static const Pass PASSES[] = {
#define PASS(name, stage) {#name, stage, pass_##name},
#include "passes/passes.def"
};

const Pass *pass_named(Arena *arena, const char *name) {
    Text known = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(PASSES); i++)
        if (strcmp(PASSES[i].name, name) == 0)
            return &PASSES[i];
    for (size_t i = 0; i < COUNT_OF(PASSES); i++)
        text_printf(&known, "%s%s", i ? ", " : "", PASSES[i].name);
    fail(SUFFICE_ERROR_NAME, NOWHERE, "there is no pass '%s'; the passes are %s", name,
         text_string(&known));
}

/* What a pass removes for good. */
static unsigned removed_by(const Pass *pass) {
    if (pass->run == pass_inline)
        return HOLDS_CALLS;
    if (pass->run == pass_choose)
        return HOLDS_EITHER;
    return pass->run == pass_fuse ? HOLDS_ARRAY_OPS : 0;
}

/* A list of passes, or a dump, can present a pass with a graph that it is not made for. */
static void require_ready(const Pass *pass, const Graph *graph) {
    if ((pass->stage != STAGE_FUSED || pass->run == pass_fuse) && graph_is_fused(graph))
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "this needs a dump from before fusion: the %s pass cannot run on kernels", pass->name);
    for (const Pass *earlier = PASSES; earlier < pass; earlier++) {
        /* Expansion is as good on arrays as on scalars. */
        unsigned removed = removed_by(earlier) & ~(unsigned)HOLDS_ARRAY_OPS;
        if (removed && graph_find(graph, removed))
            fail(SUFFICE_ERROR_VALUE, NOWHERE, "the %s pass needs the %s pass to run before it",
                 pass->name, earlier->name);
    }
}

static void verify(Arena *scratch, const Pass *pass, const Graph *before, const Graph *after) {
    Fault fault = graph_fault(scratch, after);
    unsigned illegal = removed_by(pass) | (pass->stage == STAGE_FUSED ? 0 : HOLDS_KERNEL_OPS);
    if (!fault.message && illegal && (fault.node = graph_find(after, illegal)))
        fault.message = arena_printf(scratch, "this %s is not allowed", op_name(fault.node->op));
    if (!fault.message && after->inputs.count != before->inputs.count)
        fault.message = "the inputs have changed";
    if (fault.message)
        fail(SUFFICE_ERROR_INTERNAL, fault.node ? fault.node->position : NOWHERE,
             "the %s pass made a faulty graph: %s", pass->name, fault.message);
}

typedef struct {
    const Pipeline *pipeline;
    const Graph *given, *graph;
    bool stopped;
} Run;

static void discard(const Run *run, const Graph *graph) {
    if (graph != run->given && !run->pipeline->keep_graphs)
        graph_destroy((Graph *)graph);
}

/* Returns whether the pass changed the graph. */
static bool run_pass(Run *run, const Pass *pass, int round) {
    const Pipeline *pipeline = run->pipeline;
    PassStep step = {.pass = pass, .round = round};
    PassContext context = {
        .arena = pipeline->arena,
        .scratch = arena_create(pipeline->arena),
        .notes = pipeline->explain ? &step.notes : NULL,
        .gradients = pipeline->gradients,
        .gradient_count = pipeline->gradient_count,
        .avoids_tables = pipeline->avoids_tables,
    };
    double start = clock_seconds();
    const Graph *result = pass->run(&context, run->graph);
    step.seconds = clock_seconds() - start;

    if (result != run->graph || removed_by(pass))
        verify(context.scratch, pass, run->graph, result);
    step.changed = !graph_equal(context.scratch, run->graph, result);
    arena_destroy(context.scratch);
    if (result != run->graph)
        discard(run, step.changed ? run->graph : result);
    if (step.changed)
        run->graph = result;
    step.graph = run->graph;

    if (pipeline->observe)
        pipeline->observe(pipeline->user, &step);
    run->stopped = pass == pipeline->stop;
    return step.changed;
}

/* Repeats the passes of one stage until each in turn has left the graph as it was. */
static void run_to_fixed_point(Run *run, const Pass *first, size_t count) {
    size_t quiet = 0;
    for (size_t i = 0; quiet < count && i < MAX_ROUNDS * count && !run->stopped; i++)
        quiet = run_pass(run, &first[i % count], (int)(i / count) + 1) ? 0 : quiet + 1;
}

const Graph *pipeline_run(const Pipeline *pipeline, const Graph *graph, Stage first, Stage last) {
    Run run = {pipeline, graph, graph, false};
    const Pass *end = PASSES + COUNT_OF(PASSES), *pass = PASSES;
    while (pass->stage < first)
        pass++;
    require_ready(pass, graph);
    while (pass < end && pass->stage <= last && !run.stopped) {
        size_t count = 1;
        if (pass->stage == STAGE_CANONICAL) {
            while (pass[count].stage == STAGE_CANONICAL)
                count++;
            run_to_fixed_point(&run, pass, count);
        } else {
            run_pass(&run, pass, 1);
        }
        pass += count;
    }
    return run.graph;
}

const Graph *pipeline_run_list(const Pipeline *pipeline, const Graph *graph, const char *names) {
    LIST(const Pass *) passes = {0};
    char *rest;
    for (char *name = strtok_r(arena_string(pipeline->arena, names), ", ", &rest); name;
         name = strtok_r(NULL, ", ", &rest))
        PUSH(pipeline->arena, &passes, pass_named(pipeline->arena, name));

    Run run = {pipeline, graph, graph, false};
    for (size_t i = 0; i < passes.count && !run.stopped; i++) {
        require_ready(passes.items[i], run.graph);
        run_pass(&run, passes.items[i], 1);
    }
    return run.graph;
}
