/* What a model holds, as `stats` and `merge` report it. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "command.h"

/* Saves the model to `output`, if that is set, and prints its statistics. A name that ends in .csv
 * or .tsv gets their table instead. Heeds --json and --keep-rows. */
void save_and_summarise(const CommandLine *line, suffice_model *model, const char *output);

#endif
