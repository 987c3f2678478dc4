#include "driver/debug/diff.h"

#include <string.h>

Numbering numbering_start(Arena *arena, const Graph *graph) {
    return (Numbering){graph, dump_numbers(arena, graph), (uint32_t)dump_order(arena, graph).count};
}

/* The items that share a key, in order. Each is taken once. */
typedef struct {
    LIST(const void *) items;
    size_t taken;
} Queue;

static void enqueue(Map *queues, const char *key, const void *item) {
    Queue *queue = map_get(queues, key, strlen(key));
    if (!queue)
        map_put(queues, key, strlen(key), queue = NEW(queues->arena, Queue));
    PUSH(queues->arena, &queue->items, item);
}

static const void *dequeue(const Map *queues, const char *key) {
    Queue *queue = map_get(queues, key, strlen(key));
    return queue && queue->taken < queue->items.count ? queue->items.items[queue->taken++] : NULL;
}

static const char *exact_key(Arena *arena, const Node *node, const uint32_t *numbers) {
    Text key = {.arena = arena};
    dump_write_operation(&key, node, numbers);
    return text_string(&key);
}

/* The same op from the same place, whose operands a pass may have replaced. */
static const char *loose_key(Arena *arena, const Node *node) {
    Position at = node->position;
    return arena_printf(arena, "%d %d %d %p", node->op, at.line, at.column,
                        (const void *)at.caller);
}

/* Numbers the graph after the old one, and marks the old nodes that it takes. If `is_kept` is
 * given, an old node that is not marked there may stand for one that has only the same loose key.
 */
static Numbering match(Arena *arena, const Numbering *old, const Graph *graph, const bool *is_kept,
                       bool *is_taken) {
    uint32_t *numbers = NEW_ARRAY(arena, uint32_t, graph->node_count), unused = old->unused;
    Arena *scratch = arena_create(arena);
    Map exact = {.arena = scratch}, loose = {.arena = scratch};
    Nodes before = dump_order(scratch, old->graph), after = dump_order(scratch, graph);
    for (size_t i = 0; i < before.count; i++) {
        const Node *node = before.items[i];
        enqueue(&exact, exact_key(scratch, node, old->numbers), node);
        if (is_kept && !is_kept[node->id] && node->operand_count > 0)
            enqueue(&loose, loose_key(scratch, node), node);
    }
    for (size_t i = 0; i < after.count; i++) {
        const Node *node = after.items[i];
        const Node *partner = dequeue(&exact, exact_key(scratch, node, numbers));
        if (!partner || is_taken[partner->id]) {
            const char *key = loose_key(scratch, node);
            do
                partner = dequeue(&loose, key);
            while (partner && is_taken[partner->id]);
        }
        if (partner)
            is_taken[partner->id] = true;
        numbers[node->id] = partner ? old->numbers[partner->id] : unused++;
    }
    arena_destroy(scratch);
    return (Numbering){graph, numbers, unused};
}

Numbering numbering_follow(Arena *arena, const Numbering *old, const Graph *graph) {
    bool *is_kept = NEW_ARRAY(arena, bool, old->graph->node_count);
    match(arena, old, graph, NULL, is_kept);
    return match(arena, old, graph, is_kept, NEW_ARRAY(arena, bool, old->graph->node_count));
}

typedef struct {
    DumpLines lines;
    bool *is_shown;
    size_t written;
    const char *sign, *colour;
} Side;

static bool is_brace(const DumpLine *line) { return line->text[strspn(line->text, " ")] == '}'; }

static Side make_side(Arena *arena, const Numbering *numbering, DumpStyle style, const char *sign,
                      const char *colour) {
    style.numbers = numbering->numbers;
    Side side = {dump_lines(arena, numbering->graph, style), .sign = sign, .colour = colour};
    side.is_shown = NEW_ARRAY(arena, bool, side.lines.count);
    memset(side.is_shown, true, side.lines.count);
    return side;
}

/* A brace is shown with the line that opened it. */
static void match_braces(Side *side) {
    bool open[MAX_REGION_DEPTH + 1] = {0};
    int depth = 0;
    for (size_t i = 0; i < side->lines.count; i++) {
        const DumpLine *line = &side->lines.items[i];
        if (line->node && line->node->regions[0]) {
            open[++depth] = side->is_shown[i];
        } else if (is_brace(line)) {
            side->is_shown[i] = open[depth];
            depth -= !strchr(line->text, '{');
        }
    }
}

static void write_up_to(Text *text, Side *side, size_t end) {
    for (; side->written < end; side->written++)
        if (side->is_shown[side->written])
            text_printf(text, "%s%s %s%s\n", side->colour, side->sign,
                        side->lines.items[side->written].text, *side->colour ? "\x1b[0m" : "");
}

void diff_write(Text *text, const Numbering *old, const Numbering *new, DumpStyle style,
                bool colour) {
    Arena *scratch = arena_create(text->arena);
    Side before = make_side(scratch, old, style, "-", colour ? "\x1b[31m" : "");
    Side after = make_side(scratch, new, style, "+", colour ? "\x1b[32m" : "");
    Map lines = {.arena = scratch};
    for (size_t i = 0; i < before.lines.count; i++)
        enqueue(&lines, before.lines.items[i].text, &before.lines.items[i]);
    const DumpLine **twins = NEW_ARRAY(scratch, const DumpLine *, after.lines.count);
    for (size_t i = 0; i < after.lines.count; i++) {
        twins[i] = dequeue(&lines, after.lines.items[i].text);
        if (twins[i])
            after.is_shown[i] = before.is_shown[twins[i] - before.lines.items] = false;
    }
    match_braces(&before);
    match_braces(&after);
    for (size_t i = 0; i < after.lines.count; i++) {
        /* Constants move about, and so are poor landmarks. */
        if (twins[i] && twins[i]->node && twins[i]->node->operand_count > 0) {
            write_up_to(text, &before, (size_t)(twins[i] - before.lines.items));
            write_up_to(text, &after, i);
        }
    }
    write_up_to(text, &before, before.lines.count);
    write_up_to(text, &after, after.lines.count);
    arena_destroy(scratch);
}
