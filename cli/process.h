/* Messages, failure and memory. The process owns whatever a command acquires, and releases it at
 * exit, so that any function may end the process. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <suffice.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

/* These write to standard error. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Dies with the error's report, if there is one. */
void check(suffice_error *error);

/* Draws a bar on a terminal. `share` is negative if unknown. Any message takes the bar away. */
void progress_show(double share, int64_t rows);
void progress_clear(void);

/* Dies if any of standard output could not be written. */
void flush_output(void);

/* Zeroed. */
void *allocate(size_t count, size_t size);
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each hands its argument to the process, and returns it. */
void *own_memory(void *memory);
suffice_function *own_function(suffice_function *function);
suffice_model *own_model(suffice_model *model);
suffice_results *own_results(suffice_results *results);
suffice_reader *own_reader(suffice_reader *reader);
void *own(void *resource, void (*release)(void *));

/* Releases one of those early. */
void release_now(const void *resource);
/* Releases early all that has been acquired since a mark was taken. */
const void *owned_mark(void);
void release_since(const void *mark);

#endif
