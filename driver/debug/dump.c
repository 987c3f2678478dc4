/* suffice_dump: a function's history as text. */
#include <string.h>

#include "codegen/codegen.h"
#include "driver/arguments.h"
#include "driver/debug/diff.h"
#include "driver/debug/history.h"
#include "driver/results.h"

typedef struct {
    Text *text;
    const History *history;
    suffice_dump_options options;
    bool shows_every_step, shows_graphs;
    Numbering numbering;
    Map notes; /* the lines written, which later rounds would repeat */
} Writer;

static void write_heading(Writer *writer, const Step *step) {
    Text *text = writer->text;
    bool colour = writer->options.colour;
    text_printf(text, "%s# after %s: ", colour ? "\x1b[1m" : "", step_title(text->arena, step));
    if (step->changed)
        text_printf(text, "%zu nodes", dump_order(text->arena, step->graph).count);
    else
        text_printf(text, "no change");
    int microseconds = (int)(1e6 * step->seconds + 0.5);
    text_printf(text, ", %d.%03d ms%s\n", microseconds / 1000, microseconds % 1000,
                colour ? "\x1b[0m" : "");
}

static void write_note(Writer *writer, const Step *step, const RuleNote *note) {
    Text line = {.arena = writer->text->arena};
    text_printf(&line, "# ");
    if (note->position.source) {
        dump_write_position(&line, note->position);
        text_printf(&line, ": ");
    }
    text_printf(&line, "%s: %s ", step->name, note->rule);
    if (note->missing)
        text_printf(&line, "lacked a fact: %s", note->missing);
    else
        text_printf(&line, "fired");
    if (map_get(&writer->notes, line.bytes, line.length))
        return;
    map_put(&writer->notes, line.bytes, line.length, note);
    text_printf(writer->text, "%s\n", text_string(&line));
}

static void write_graph(Writer *writer, const Step *step, const Numbering *old) {
    const suffice_dump_options *options = &writer->options;
    DumpStyle style = {.types = options->types, .positions = options->positions};
    if (options->diff && !step->is_first)
        diff_write(writer->text, old, &writer->numbering, style, options->colour);
    else
        dump_write(writer->text, step->graph, style);
}

static void write_step(Writer *writer, size_t index) {
    const Step *step = &writer->history->steps.items[index];
    Arena *arena = writer->text->arena;
    Numbering old = writer->numbering;
    /* A lone diff is numbered like the dump of the step before it. */
    bool is_end = history_ends_at(writer->history, index);
    if (writer->options.diff && (step->is_first || !(writer->shows_every_step || is_end)))
        writer->numbering = numbering_start(arena, step->graph);
    else if (writer->options.diff && step->changed)
        writer->numbering = numbering_follow(arena, &old, step->graph);

    if (writer->shows_every_step)
        write_heading(writer, step);
    else if (is_end && step->program && writer->shows_graphs)
        text_printf(writer->text, "# %s\n", step->program);
    for (size_t i = 0; i < step->notes.count; i++)
        write_note(writer, step, &step->notes.items[i]);
    if (!writer->shows_graphs || !(writer->shows_every_step ? step->changed : is_end))
        return;
    if (writer->options.diff && !step->changed)
        write_heading(writer, step);
    else
        write_graph(writer, step, &old);
    if (writer->shows_every_step || index + 1 < writer->history->steps.count)
        text_printf(writer->text, "\n");
}

static void write_code(Text *text, const History *history, suffice_emit emit) {
    for (size_t i = 0; i < history->steps.count; i++) {
        const Step *step = &history->steps.items[i];
        if (!history_ends_at(history, i))
            continue;
        if (step->program)
            text_printf(text, "%s %s\n", emit == SUFFICE_EMIT_LLVM ? ";" : "#", step->program);
        (emit == SUFFICE_EMIT_LLVM ? code_write_llvm : code_write_assembly)(text, step->graph);
    }
}

static void write_history(Text *text, suffice_function *function, const suffice_request *request,
                          suffice_dump_options options) {
    bool is_code = options.emit != SUFFICE_EMIT_IR;
    if (is_code && (options.after || options.passes || options.diff || options.why))
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "LLVM IR and assembly come after all the usual passes, and have no diffs or reasons");
    Writer writer = {
        .text = text,
        .shows_every_step = options.after ? strcmp(options.after, "all") == 0 : options.diff,
        .shows_graphs = options.after || options.passes || options.diff || !options.why,
        .notes = {.arena = text->arena},
    };
    if (!options.after && (is_code || options.diff || options.why))
        options.after = "all";
    if (!options.after)
        options.after =
            history_default_step(request, &options, function->graph ? "lower" : "inline");
    History history = history_record(text->arena, function, request, &options, false);
    if (is_code) {
        write_code(text, &history, options.emit);
        return;
    }
    writer.history = &history;
    writer.options = options;
    for (size_t i = 0; i < history.steps.count; i++)
        write_step(&writer, i);
    if (options.why && writer.notes.count == 0)
        text_printf(text, "# no rule matched\n");
}

suffice_error *suffice_dump(suffice_function *function, const suffice_request *request,
                            const suffice_dump_options *options, char **text) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(text);
    *text = NULL;
    REQUIRE_POINTER(function);
    suffice_dump_options chosen = options ? *options : (suffice_dump_options){0};
    if ((unsigned)chosen.emit > SUFFICE_EMIT_ASM)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "'emit' is not IR, LLVM IR or assembly");

    Text dump = {.arena = guard_arena(&guard)};
    if (!chosen.after || strcmp(chosen.after, "activity") != 0)
        write_history(&dump, function, request ? request : &(suffice_request){0}, chosen);
    else if (function->module)
        module_write_activity(&dump, function->module);
    else
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a dump has no names or scopes: activity needs source");
    return text_return(&guard, &dump, text);
}
