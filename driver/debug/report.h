/* The frame of a call that runs a program in order to report on it. */
#ifndef DRIVER_DEBUG_REPORT_H
#define DRIVER_DEBUG_REPORT_H

#include "driver/debug/history.h"
#include "suffice/debug.h"

typedef struct {
    Arena *arena; /* goes when the report is complete */
    History history;
    const Tensor *inputs;
    suffice_run_options options; /* the caller's, but for memory and printing */
    Text text;
    suffice_report report; /* its text is taken from above */
} Inquiry;

/* Records the history up to the step named, binds the inputs, and has `inquire` do the rest. */
suffice_error *inquiry_run(suffice_function *function, const suffice_request *request,
                           const char *after, void (*inquire)(Inquiry *inquiry),
                           suffice_report **report);

suffice_run_options options_for_inquiry(const suffice_request *request);

/* Such as "the result", "result 2" or "the gradient by rate". */
const char *output_title(Arena *arena, const Graph *graph, size_t index);

#endif
