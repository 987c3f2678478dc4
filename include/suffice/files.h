/* Data files: CSV, npy, npz and safetensors. */
#ifndef SUFFICE_FILES_H
#define SUFFICE_FILES_H

#include "core.h"

#endif
