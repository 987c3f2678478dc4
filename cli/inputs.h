/* A program's arguments, with one reader for each file that they come from. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "program.h"

typedef struct {
    const char *path, *name; /* the second for messages */
    suffice_selection *selections;
    size_t selection_count;
    suffice_reader *reader;
    suffice_batch batch;
    int64_t rows; /* read so far, the batch's included */
} InputFile;

typedef struct {
    const Program *program;
    suffice_argument *arguments; /* those that come from no file, then the files' batches */
    size_t fixed_count;
    InputFile *files;
    size_t file_count;
    bool may_drop; /* the function is known not to span rows */
} Inputs;

/* Leaves each file at an empty batch, which shows its arguments. */
Inputs inputs_open(const Program *program, const suffice_model *model);
/* Takes the next batch of every file that has one. */
void inputs_read(Inputs *inputs, int64_t rows);
/* Lengthens every file's batch to so many rows. */
void inputs_extend(Inputs *inputs, int64_t rows);
/* For the present batches. Dies if dropping rows has changed their meaning. */
suffice_request inputs_request(Inputs *inputs);
/* Tells of dropped rows and doubtful labels. */
void inputs_report(const Inputs *inputs);

#endif
