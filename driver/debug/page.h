/* The self-contained HTML page that steps through a history. */
#ifndef DRIVER_DEBUG_PAGE_H
#define DRIVER_DEBUG_PAGE_H

#include "driver/debug/history.h"

/* `pictures` has an SVG document for each step that changed, or NULL where it is too large. */
void page_write(Text *text, const char *title, const History *history, const char *const *pictures,
                const Step *first_shown);

#endif
