#include "driver/debug/page.h"

#include <string.h>

#include "driver/debug/graphviz.h"
#include "driver/debug/markup.h"
#include "driver/debug/profile.h"
#include "ir/dump.h"

/* page.html, with a mark for the title and then one for the data. */
static const unsigned char TEMPLATE[] = {
#include "page_bytes.inc"
    0};
#define MARK "<!--mark-->"

static void append_html(Text *text, const char *string) {
    text_append_html(text, string, strlen(string));
}

static const Source *source_of(const Graph *graph) {
    for (size_t i = 0; i < graph->root->nodes.count; i++) {
        const Source *source = position_in_program(graph->root->nodes.items[i]->position).source;
        if (source && source->text)
            return source;
    }
    return NULL;
}

static void write_source(Text *text, const Source *source) {
    text_printf(text, "<template id=\"source-lines\">");
    for (const char *line = source ? source->text : ""; *line;) {
        size_t length = strcspn(line, "\r\n");
        text_printf(text, "<div>");
        text_append_html(text, line, length);
        text_printf(text, "</div>");
        line += length;
        line += strncmp(line, "\r\n", 2) == 0 ? 2 : *line != '\0';
    }
    text_printf(text, "</template>\n");
}

static void write_dump(Text *text, const Graph *graph, const Source *source) {
    Arena *scratch = arena_create(text->arena);
    const uint32_t *numbers = dump_numbers(scratch, graph);
    DumpLines lines = dump_lines(scratch, graph, (DumpStyle){.types = true, .numbers = numbers});
    text_printf(text, "<div>");
    for (size_t i = 0; i < lines.count; i++) {
        const Node *node = lines.items[i].node;
        text_printf(text, "<div");
        if (node)
            text_printf(text, " data-node=\"n%u\"", numbers[node->id]);
        if (node && source && position_in_program(node->position).source == source)
            text_printf(text, " data-line=\"%d\"", position_in_program(node->position).line);
        text_printf(text, ">");
        append_html(text, lines.items[i].text);
        text_printf(text, "</div>");
    }
    text_printf(text, "</div>\n");
    arena_destroy(scratch);
}

/* A step that changed nothing is empty, and the page shows the one before it. */
static void write_step(Text *text, const Step *step, const char *picture, const Source *source,
                       bool is_first_shown) {
    Arena *arena = text->arena;
    text_printf(text, "<template class=\"step\"%s data-title=\"",
                is_first_shown ? " data-first" : "");
    append_html(text, step_title(arena, step));
    if (!step->changed) {
        text_printf(text, "\" data-note=\"no change\"></template>\n");
        return;
    }
    text_printf(text, "\" data-note=\"%zu nodes, %s\">", dump_order(arena, step->graph).count,
                duration_name(arena, step->seconds));
    write_dump(text, step->graph, source);
    if (picture)
        text_printf(text, "%s", strstr(picture, "<svg"));
    else
        text_printf(text, "<p>This step is past the limit of %d nodes in a picture.</p>",
                    MAX_LAYOUT_NODES);
    text_printf(text, "</template>\n");
}

/* Copies the template up to its next mark, and returns what follows that. */
static const char *copy_to_mark(Text *text, const char *from) {
    const char *mark = strstr(from, MARK);
    text_append(text, from, (size_t)(mark - from));
    return mark + strlen(MARK);
}

void page_write(Text *text, const char *title, const History *history, const char *const *pictures,
                const Step *first_shown) {
    const char *rest = copy_to_mark(text, (const char *)TEMPLATE);
    append_html(text, title);
    rest = copy_to_mark(text, rest);
    const Source *source = source_of(history->steps.items[0].graph);
    write_source(text, source);
    for (size_t i = 0; i < history->steps.count; i++) {
        const Step *step = &history->steps.items[i];
        if (step->changed || step->round == 1)
            write_step(text, step, pictures[i], source, step == first_shown);
    }
    text_printf(text, "%s", rest);
}
