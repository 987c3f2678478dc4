/* Users' text inside DOT and HTML, where it must stay text. */
#ifndef DRIVER_DEBUG_MARKUP_H
#define DRIVER_DEBUG_MARKUP_H

#include "support/text.h"

/* For element content and quoted attributes. */
void text_append_html(Text *text, const char *string, size_t length);
/* A label in its quotes. Line breaks are kept. */
void text_append_dot_label(Text *text, const char *string);

/* At most about `limit` bytes of the string, with an ellipsis for the rest. */
const char *abbreviate(Arena *arena, const char *string, size_t limit);

#endif
