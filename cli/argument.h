/* One NAME=VALUE word. */
#ifndef CLI_ARGUMENT_H
#define CLI_ARGUMENT_H

#include "command.h"

typedef struct {
    suffice_argument argument; /* only its name is set if the value is in a file */
    const char *path;          /* NULL for a literal or a type */
    Words keys;
} ParsedArgument;

ParsedArgument argument_parse(const CommandLine *line, const char *word);

/* False if the text does not start as a literal. Dies if it starts as one and goes wrong. */
bool literal_parse(const char *text, suffice_argument *argument);

/* The type of an f64 array of this shape, such as "f64[2,3]". */
const char *type_of_reals(const suffice_tensor *array);

#endif
