/* The folder of numbered dumps that SUFFICE_DUMP_DIR asks for. */
#ifndef DRIVER_DEBUG_FOLDER_H
#define DRIVER_DEBUG_FOLDER_H

#include "passes/pipeline.h"

/* If the variable is set, makes a new subfolder, writes the graph there, and has the pipeline add
 * each changed graph as it goes. */
void dump_folder_attach(Pipeline *pipeline, const Graph *graph);

#endif
