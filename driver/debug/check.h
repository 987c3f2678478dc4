/* Finding the stage at which a program's results go wrong. */
#ifndef DRIVER_DEBUG_CHECK_H
#define DRIVER_DEBUG_CHECK_H

#include "driver/debug/report.h"

/* Runs each step of the inquiry's history that changed, and then the machine code for the last. An
 * output is held to the first step that has it. */
void check_history(Inquiry *inquiry);

#endif
