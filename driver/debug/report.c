#include "driver/debug/report.h"

#include "driver/arguments.h"

typedef struct {
    suffice_report report;
    Arena *arena;
} OwnedReport;

void suffice_report_free(suffice_report *report) {
    if (report)
        arena_destroy(((OwnedReport *)report)->arena);
}

suffice_run_options options_for_inquiry(const suffice_request *request) {
    suffice_run_options options = request->options;
    options.allocate = NULL;
    options.print = NULL;
    return options;
}

suffice_error *inquiry_run(suffice_function *function, const suffice_request *request,
                           const char *after, void (*inquire)(Inquiry *inquiry),
                           suffice_report **report) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(report);
    *report = NULL;
    Arena *arena = guard_arena(&guard), *scratch = arena_create(arena);
    Inquiry inquiry = {.arena = scratch, .text = {.arena = arena}, .report.row = -1};
    inquiry.history =
        history_record(scratch, function, request, &(suffice_dump_options){.after = after}, true);
    inquiry.inputs = history_inputs(scratch, &inquiry.history);
    inquiry.options = options_for_inquiry(request);
    inquire(&inquiry);

    OwnedReport *owned = NEW(arena, OwnedReport);
    owned->report = inquiry.report;
    owned->report.text = text_string(&inquiry.text);
    if (inquiry.report.culprit)
        owned->report.culprit = arena_string(arena, inquiry.report.culprit);
    arena_destroy(scratch);
    owned->arena = guard_keep_arena(&guard);
    *report = &owned->report;
    return guard_leave(&guard);
}

const char *output_title(Arena *arena, const Graph *graph, size_t index) {
    const Output *output = &graph->outputs.items[index];
    switch (output->kind) {
    case OUTPUT_GRADIENT:
        return arena_printf(arena, "the gradient by %s", output->name);
    case OUTPUT_STATE:
        return arena_printf(arena, "the state variable %s", output->name);
    case OUTPUT_ARGUMENT:
        return arena_printf(arena, "the argument %s", output->name);
    case OUTPUT_RESULT:
        break;
    }
    return graph->returns_tuple ? arena_printf(arena, "result %zu", index) : "the result";
}
