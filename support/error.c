#include "support/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

/* How much of a long source line is quoted on each side of the caret, and how many callers. */
enum { QUOTE_BYTES = 100, CALLERS_SHOWN = 8 };

/* An error lives in an arena of its own. */
typedef struct {
    suffice_error error;
    Arena *arena;
} OwnedError;

static const OwnedError OUT_OF_MEMORY = {
    .error = {.kind = SUFFICE_ERROR_MEMORY, .message = "out of memory", .report = "out of memory"}};

static _Thread_local Guard *innermost;

Guard *guard_enter(Guard *guard) {
    guard->outer = innermost;
    guard->arena = NULL;
    guard->error = NULL;
    guard->thread_cap = innermost ? innermost->thread_cap : 0;
    innermost = guard;
    return guard;
}

void guard_cap_threads(int cap) { innermost->thread_cap = cap; }
int guard_thread_cap(void) { return innermost->thread_cap; }

Arena *guard_arena(Guard *guard) {
    if (!guard->arena)
        guard->arena = arena_create(NULL);
    return guard->arena;
}

Arena *guard_keep_arena(Guard *guard) {
    Arena *arena = guard_arena(guard);
    guard->arena = NULL;
    return arena;
}

suffice_error *guard_leave(Guard *guard) {
    innermost = guard->outer;
    arena_destroy(guard->arena);
    guard->arena = NULL;
    return NULL;
}

void fail_with(suffice_error *error) {
    Guard *guard = innermost;
    guard_leave(guard);
    guard->error = error;
    longjmp(guard->unwind, 1);
}

void fail_out_of_memory(void) { fail_with((suffice_error *)&OUT_OF_MEMORY.error); }

void suffice_error_free(suffice_error *error) {
    if (error)
        arena_destroy(((OwnedError *)error)->arena);
}

void error_release(void *error) { suffice_error_free(error); }

static bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

static const char *find_line(const char *text, int line) {
    for (; line > 1 && *text; line--) {
        text += strcspn(text, "\r\n");
        text += strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
    }
    return text;
}

/* The source line of a position, and where its column is. */
typedef struct {
    const char *start, *caret, *end;
} Quote;

static Quote find_quote(Position position) {
    const char *start = find_line(position.source->text, position.line);
    const char *end = start + strcspn(start, "\r\n");
    return (Quote){start, position.column - 1 < end - start ? start + position.column - 1 : end,
                   end};
}

static bool can_quote(Position position) {
    return position.source->text && position.line > 0 && position.column > 0;
}

static int character_column(Position position) {
    if (!can_quote(position))
        return position.column;
    Quote quote = find_quote(position);
    int column = 1;
    for (const char *at = quote.start; at < quote.caret; at++)
        column += starts_character(*at);
    return column;
}

static void write_place(Text *report, Position position) {
    text_printf(report, "%s", position.source->path ? position.source->path : "<source>");
    if (position.line > 0)
        text_printf(report, ":%d", position.line);
    if (position.line > 0 && position.column > 0)
        text_printf(report, ":%d", character_column(position));
}

static void write_quote(Text *report, Quote quote) {
    if (quote.caret - quote.start > QUOTE_BYTES)
        quote.start = quote.caret - QUOTE_BYTES;
    if (quote.end - quote.caret > QUOTE_BYTES)
        quote.end = quote.caret + QUOTE_BYTES;
    while (quote.start < quote.caret && !starts_character(*quote.start))
        quote.start++;
    while (quote.end > quote.caret && !starts_character(*quote.end))
        quote.end--;
    text_printf(report, "\n    %.*s\n    ", (int)(quote.end - quote.start), quote.start);
    for (const char *at = quote.start; at < quote.caret; at++)
        text_append(report, *at == '\t' ? "\t" : " ", starts_character(*at));
    text_printf(report, "^");
}

static const char *write_report(Arena *arena, Position position, const char *message) {
    Text report = {.arena = arena};
    write_place(&report, position);
    text_printf(&report, ": %s", message);
    if (can_quote(position))
        write_quote(&report, find_quote(position));
    const CallSite *call = position.caller;
    for (int shown = 0; call && call->position.source && shown < CALLERS_SHOWN; shown++) {
        text_printf(&report, "\n  in %s, called at ", call->function);
        write_place(&report, call->position);
        call = call->position.caller;
    }
    return text_string(&report);
}

static suffice_error *make_error(suffice_error_kind kind, Position position, const char *format,
                                 va_list values) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error; // NOLINT(clang-analyzer-core.StackAddressEscape): failing left it
    Arena *arena = guard_arena(&guard);
    Text message = {.arena = arena};
    text_vprintf(&message, format, values);

    OwnedError *owned = NEW(arena, OwnedError);
    suffice_error *error = &owned->error;
    error->kind = kind;
    error->report = error->message = text_string(&message);
    if (position.source) {
        error->report = write_report(arena, position, error->message);
        error->path = position.source->path ? arena_string(arena, position.source->path) : NULL;
        error->line = position.line;
        error->column = character_column(position);
    }
    owned->arena = guard_keep_arena(&guard);
    guard_leave(&guard);
    return error;
}

void fail(suffice_error_kind kind, Position position, const char *format, ...) {
    va_list values;
    va_start(values, format);
    suffice_error *error = make_error(kind, position, format, values);
    va_end(values);
    fail_with(error);
}
