#include "driver/debug/markup.h"

#include <string.h>

/* Graphviz decodes entities in labels too. XML cannot hold control characters at all. */
static void append_escaped(Text *text, char c) {
    if (strchr("&<>\"'", c))
        text_printf(text, "&#%d;", c);
    else if ((unsigned char)c < ' ' && c != '\t' && c != '\n')
        text_printf(text, "\xef\xbf\xbd");
    else
        text_append(text, &c, 1);
}

void text_append_html(Text *text, const char *string, size_t length) {
    for (size_t i = 0; i < length; i++)
        append_escaped(text, string[i]);
}

void text_append_dot_label(Text *text, const char *string) {
    text_printf(text, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '\n')
            text_printf(text, "\\n");
        else if (*c == '\\' || *c == '"')
            text_printf(text, "\\%c", *c);
        else
            append_escaped(text, *c);
    }
    text_printf(text, "\"");
}

const char *abbreviate(Arena *arena, const char *string, size_t limit) {
    if (strlen(string) <= limit)
        return string;
    while (limit > 0 && (string[limit] & 0xc0) == 0x80)
        limit--;
    return arena_printf(arena, "%.*s\xe2\x80\xa6", (int)limit, string);
}
