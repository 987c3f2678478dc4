/* Compiling a module's functions on several threads. */
#ifndef CODEGEN_PARTS_H
#define CODEGEN_PARTS_H

#include "codegen/builder.h"

/* Objects that call each other, as one image in the builder's arena. The names of the functions
 * that they share start with `prefix`. The module is used up. */
Image compile_in_parts(Builder *b, const char *prefix);

/* Takes the first object off such an image. False when there is none left. */
bool take_part(Image *parts, Image *object);

#endif
