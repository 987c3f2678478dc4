/* The least work that can call a program. */
#ifndef DRIVER_SHORTCUT_H
#define DRIVER_SHORTCUT_H

#include "driver/program.h"
#include "suffice/function.h"

/* For the request's extents alone; NULL unless it and the program qualify. Input i takes the
 * request's argument number `input_arguments[i]`, or is always `inputs[i]` where that is -1. The
 * outputs must be the results and then the gradients. The shortcut borrows the program and the
 * fixed inputs' memory; it lives in `arena`, which suffice_shortcut_free destroys. */
suffice_shortcut *shortcut_create(Arena *arena, const Program *program, const Tensor *inputs,
                                  const int *input_arguments, const suffice_request *request);

#endif
