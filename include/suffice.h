/* Suffice: a JIT compiler for NumPy-style functions and their sufficient statistics.
 *
 * This is the one header that programs include. A call that can fail returns NULL or an error that
 * the caller frees. The library never prints, exits or aborts on anything a caller passes. */
#ifndef SUFFICE_H
#define SUFFICE_H

#include "suffice/build.h"
#include "suffice/builder.h"
#include "suffice/conditional.h"
#include "suffice/core.h"
#include "suffice/debug.h"
#include "suffice/files.h"
#include "suffice/fit.h"
#include "suffice/function.h"
#include "suffice/model.h"
#include "suffice/names.h"

#endif
