#include "suffice/core.h"

const char *suffice_version(void) { return SUFFICE_VERSION; }
