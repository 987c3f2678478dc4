/* The names that a function takes from around it, for hosts that supply their own. */
#ifndef SUFFICE_NAMES_H
#define SUFFICE_NAMES_H

#include "function.h"

typedef struct {
    const char *name;
    int line, column; /* from 1, columns in bytes */
} suffice_name_use;

/* Each read, in the entry function and all inside it, of a name that is not one of its variables,
 * whether or not anything defines it. The caller releases `*uses`, names and all, with free(). */
SUFFICE_API suffice_error *suffice_free_names(const suffice_source *source, suffice_name_use **uses,
                                              size_t *count);

#endif
