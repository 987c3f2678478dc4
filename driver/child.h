/* Running another program to its end. The arena passed owns what it wrote. */
#ifndef DRIVER_CHILD_H
#define DRIVER_CHILD_H

#include "suffice/core.h"
#include "support/text.h"

typedef struct {
    int start_error; /* an errno; if it is not 0, the rest are not set */
    bool succeeded;
    const char *output, *messages;
} Outcome;

/* `words` ends with NULL, and the first is looked for on the path. `input` may be NULL. An
 * interrupt ends the child. */
Outcome child_run(Arena *arena, const char *const *words, const Text *input,
                  const suffice_run_options *options);

#endif
