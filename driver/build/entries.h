/* From a function and the types of its arguments to the graphs of an object. The arena owns them.
 */
#ifndef DRIVER_BUILD_ENTRIES_H
#define DRIVER_BUILD_ENTRIES_H

#include "codegen/object.h"
#include "suffice/build.h"

/* The first entry point is the function itself. `form` is left for the caller to set.
 * The request and the options may be NULL. */
ObjectRequest entries_describe(Arena *arena, suffice_function *function,
                               const suffice_request *request,
                               const suffice_build_options *options);

#endif
