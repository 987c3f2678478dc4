#include "driver/debug/history.h"

#include <string.h>

#include "codegen/codegen.h"
#include "driver/arguments.h"
#include "driver/debug/calls.h"
#include "driver/model_programs.h"
#include "driver/state.h"
#include "ir/inputs.h"
#include "ir/verify.h"
#include "support/clock.h"

typedef struct {
    Arena *arena;
    History history;
    const char *program;
    const char *after;
    Pipeline pipeline;
} Recorder;

static const Step *last_step(const History *history) {
    return &history->steps.items[history->steps.count - 1];
}

static bool is_done(const Recorder *recorder) {
    return strcmp(last_step(&recorder->history)->name, recorder->after) == 0;
}

static void record_first(Recorder *recorder, const char *name, const Graph *graph, double seconds) {
    PUSH(recorder->arena, &recorder->history.steps,
         (Step){name, recorder->program, 1, true, true, graph, seconds, {0}});
}

static void record_pass(void *user, const PassStep *pass) {
    Recorder *recorder = user;
    /* Inlining undoes the calls that were put back for show. */
    bool changed = pass->graph != last_step(&recorder->history)->graph;
    PUSH(recorder->arena, &recorder->history.steps,
         (Step){pass->pass->name, recorder->program, pass->round, changed, false, pass->graph,
                pass->seconds, pass->notes});
}

static void record_lowering(Recorder *recorder, suffice_function *function, bool shows_calls) {
    History *history = &recorder->history;
    double start = clock_seconds();
    history->lowered = function_lower(recorder->arena, function, &history->lowering);
    double seconds = clock_seconds() - start;
    const Graph *graph = history->lowered.graph;
    if (shows_calls && function->module)
        graph = graph_with_calls(recorder->arena, graph, history->lowered.assignments);
    record_first(recorder, "lower", graph, seconds);
}

/* Each program starts afresh, and only the one that evaluates has gradients. */
static void record_separation(Recorder *recorder, const suffice_dump_options *options) {
    const Graph *canonical = pipeline_run(&recorder->pipeline, recorder->history.lowered.graph,
                                          STAGE_PREPARE, STAGE_CANONICAL);
    if (is_done(recorder))
        return;
    NamedGraph *programs;
    double start = clock_seconds();
    size_t count = model_separate_programs(recorder->arena, canonical, options->data_names,
                                           options->data_count, &programs);
    double seconds = clock_seconds() - start;
    for (size_t i = 0; i < count; i++) {
        recorder->program = programs[i].name;
        record_first(recorder, "separate", programs[i].graph, i == 0 ? seconds : 0);
        Pipeline pipeline = recorder->pipeline;
        if (strcmp(programs[i].name, "evaluate") != 0)
            pipeline.gradient_count = 0;
        if (!is_done(recorder))
            pipeline_run(&pipeline, programs[i].graph, STAGE_PREPARE, STAGE_FUSED);
    }
}

static bool is_pass(const char *step) {
    return strcmp(step, "all") != 0 && strcmp(step, "lower") != 0 && strcmp(step, "separate") != 0;
}

History history_record(Arena *arena, suffice_function *function, const suffice_request *request,
                       const suffice_dump_options *options, bool needs_values) {
    REQUIRE_POINTER(function);
    names_check(options->data_names, options->data_count, "data arguments");
    if (strcmp(options->after, "separate") == 0 && options->data_count == 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "to separate, name the arguments that are data");
    if (options->passes && options->data_count > 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a list of passes cannot be combined with separation");

    Recorder recorder = {.arena = arena, .after = options->after};
    History *history = &recorder.history;
    Pipeline *pipeline = &recorder.pipeline;
    *pipeline =
        (Pipeline){.arena = arena,
                   .avoids_tables = code_avoids_tables(),
                   .explain = options->why,
                   .keep_graphs = true,
                   .stop = is_pass(options->after) ? pass_named(arena, options->after) : NULL,
                   .observe = record_pass,
                   .user = &recorder};
    history->lowering = function_lower_request(arena, function, request);
    history->lowering.infer_missing = !needs_values;
    history->lowering.row_names = options->data_names;
    history->lowering.row_count = options->data_count;
    if (function->state)
        history->lowering.state =
            state_snapshot(arena, function->state, &history->lowering.state_count);
    record_lowering(&recorder, function, !options->passes);
    if (is_done(&recorder))
        return *history;

    const Graph *graph = history->lowered.graph;
    pipeline->gradients = gradients_missing(arena, graph, request, &pipeline->gradient_count);
    if (options->passes)
        pipeline_run_list(pipeline, graph, options->passes);
    else if (options->data_count > 0)
        record_separation(&recorder, options);
    else if (!graph_is_fused(graph) || pipeline->stop || pipeline->gradient_count > 0)
        pipeline_run(pipeline, graph, STAGE_PREPARE, STAGE_FUSED);
    if (pipeline->stop && !is_done(&recorder))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the %s pass is not in the list of passes",
             options->after);
    return *history;
}

const Tensor *history_inputs(Arena *arena, const History *history) {
    const Graph *graph = history->lowered.graph;
    Tensor *inputs = NEW_ARRAY(arena, Tensor, graph->inputs.count);
    function_bind_inputs(arena, graph, history->lowered.input_arguments, &history->lowering,
                         inputs);
    inputs_require(arena, graph, inputs);
    return inputs;
}

const Step *history_step_named(const History *history, const char *name) {
    for (size_t i = 0; i < history->steps.count; i++)
        if (strcmp(history->steps.items[i].name, name) == 0)
            return &history->steps.items[i];
    return NULL;
}

bool history_ends_at(const History *history, size_t index) {
    const Step *step = &history->steps.items[index];
    return step == last_step(history) || (step[1].is_first && step->program);
}

const char *history_default_step(const suffice_request *request,
                                 const suffice_dump_options *options, const char *otherwise) {
    if (options->passes)
        return "all";
    if (request->gradient_count > 0)
        return "gradient";
    return options->data_count > 0 ? "separate" : otherwise;
}

const char *step_title(Arena *arena, const Step *step) {
    Text title = {.arena = arena};
    text_printf(&title, "%s", step->name);
    if (step->round > 1)
        text_printf(&title, ", round %d", step->round);
    if (step->program)
        text_printf(&title, " (%s)", step->program);
    return text_string(&title);
}
