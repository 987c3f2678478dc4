/* Looking into a compilation: checks, NaNs, profiles and pictures. Dumps are in function.h. Nothing
 * here changes a function's state or its arguments, or passes on what the program prints. */
#ifndef SUFFICE_DEBUG_H
#define SUFFICE_DEBUG_H

#include "model.h"

/* Read-only for callers. The strings live until suffice_report_free. */
typedef struct {
    const char *text;    /* for people */
    const char *culprit; /* NULL if nothing is amiss; else a stage's or an operation's name */
    int line;            /* the culprit's, in the source; 0 when there is none */
    int64_t row;         /* the first index of the element, or else the loop's iteration, or -1 */
} suffice_report;

SUFFICE_API void suffice_report_free(suffice_report *report);

/* Evaluates the program after every pass, and then runs its machine code. The culprit is the first
 * stage whose results leave the accuracy bound. */
SUFFICE_API suffice_error *suffice_check(suffice_function *function, const suffice_request *request,
                                         suffice_report **report);

/* The culprit is the operation that made the first NaN or infinity among the results. */
SUFFICE_API suffice_error *suffice_find_nan(suffice_function *function,
                                            const suffice_request *request,
                                            suffice_report **report);

/* Runs the program a few times. The text is a table of its kernels and their speeds. */
SUFFICE_API suffice_error *suffice_profile(suffice_function *function,
                                           const suffice_request *request, suffice_report **report);

/* SVG and HTML run Graphviz's `dot`, which must be on the PATH. */
typedef enum { SUFFICE_DRAW_DOT, SUFFICE_DRAW_SVG, SUFFICE_DRAW_HTML } suffice_draw_format;

typedef struct {
    suffice_draw_format format;
    /* The step to draw, as for suffice_dump. A page holds every step, and opens at this one. */
    const char *after;
    const char *const *data_names; /* separate these arguments from the parameters */
    size_t data_count;
    bool values;  /* gives every intermediate value a box */
    bool profile; /* runs the program, and colours its kernels by their share of the time */
} suffice_draw_options;

/* Without `profile`, arguments may be types, or missing. The caller releases `*text` with free().
 */
SUFFICE_API suffice_error *suffice_draw(suffice_function *function, const suffice_request *request,
                                        const suffice_draw_options *options, char **text);

/* How a model goes from rows to statistics to a result, as DOT or SVG. */
SUFFICE_API suffice_error *suffice_model_draw(const suffice_model *model,
                                              suffice_draw_format format, char **text);

#endif
