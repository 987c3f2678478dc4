/* Graphs in Graphviz's DOT language. */
#ifndef DRIVER_DEBUG_DOT_H
#define DRIVER_DEBUG_DOT_H

#include <string.h>

#include "driver/debug/profile.h"

typedef struct {
    const char *title; /* NULL for a picture's only figure */
    const Graph *graph;
    const bool *input_is_data;
    const KernelTime *const *times; /* from profile_match, or NULL */
    Assignments assignments;        /* known only for the program as written */
} Figure;

static inline bool program_is_merge(const char *name) {
    return strncmp(name, "merge", strlen("merge")) == 0;
}

/* One picture of the figures, joined where one's result is another's input, and a legend. What
 * stands for line %N of a dump has the class "nN". With `shows_values`, each intermediate value has
 * a box, and not only those with names. */
void dot_write(Text *text, const Figure *figures, size_t count, bool shows_values);

#endif
