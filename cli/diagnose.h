/* The options of `run` that report on the program before it runs. */
#ifndef CLI_DIAGNOSE_H
#define CLI_DIAGNOSE_H

#include "program.h"

extern const Option OPTION_CHECK, OPTION_FIND_NAN, OPTION_PROFILE;

#define DIAGNOSE_OPTIONS &OPTION_CHECK, &OPTION_FIND_NAN, &OPTION_PROFILE

/* Writes the reports that were asked for to standard error. Dies if a check fails. */
void diagnose(const Program *program, const suffice_request *request);

#endif
