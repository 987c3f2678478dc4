/* suffice_draw: which graphs of a history to draw, and in what format. */
#include <string.h>

#include "driver/arguments.h"
#include "driver/debug/dot.h"
#include "driver/debug/graphviz.h"
#include "driver/debug/page.h"
#include "driver/debug/report.h"
#include "driver/model_programs.h"
#include "driver/results.h"
#include "ir/verify.h"

typedef struct {
    Arena *arena;
    suffice_draw_options options;
    suffice_run_options run_options;
    const char *title;
    History history;
    const Profile *profile;
} Artist;

/* Without names to go by, arrays are data. Inputs that separation added are made from data. */
static bool is_data(const Artist *artist, const Node *input) {
    if (artist->options.data_count == 0)
        return !node_is_scalar(input);
    for (size_t i = 0; i < artist->options.data_count; i++)
        if (strcmp(artist->options.data_names[i], input->text) == 0)
            return true;
    return graph_input_named(artist->history.lowered.graph, input->text) < 0;
}

static Figure figure_of(const Artist *artist, const Step *step) {
    const Nodes *inputs = &step->graph->inputs;
    bool *input_is_data = NEW_ARRAY(artist->arena, bool, inputs->count);
    for (size_t i = 0; i < inputs->count; i++)
        input_is_data[i] = is_data(artist, inputs->items[i]);
    bool is_timed = artist->profile && step >= history_step_named(&artist->history, "fuse");
    Figure figure = {.title = step->program, .graph = step->graph, .input_is_data = input_is_data};
    if (is_timed)
        figure.times = profile_match(artist->arena, artist->profile, step->graph);
    if (step == artist->history.steps.items)
        figure.assignments = artist->history.lowered.assignments;
    return figure;
}

static void draw_page(Text *text, const Artist *artist, const Step *first_shown) {
    const History *history = &artist->history;
    const char **pictures = NEW_ARRAY(artist->arena, const char *, history->steps.count);
    for (size_t i = 0; i < history->steps.count; i++) {
        const Step *step = &history->steps.items[i];
        if (!step->changed || step->graph->node_count > MAX_LAYOUT_NODES)
            continue;
        Text dot = {.arena = artist->arena};
        Figure figure = figure_of(artist, step);
        dot_write(&dot, &figure, 1, artist->options.values);
        pictures[i] = graphviz_svg(artist->arena, &dot, &artist->run_options);
    }
    page_write(text, artist->title, history, pictures, first_shown);
}

static void draw_figures(Text *text, const Figure *figures, size_t count,
                         const suffice_draw_options *options, const suffice_run_options *run) {
    if (options->format == SUFFICE_DRAW_DOT) {
        dot_write(text, figures, count, options->values);
        return;
    }
    size_t nodes = 0;
    for (size_t i = 0; i < count; i++)
        nodes += figures[i].graph->node_count;
    if (nodes > MAX_LAYOUT_NODES)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE,
             "the graph has %zu nodes, past the limit of %d in a picture; DOT has no limit", nodes,
             MAX_LAYOUT_NODES);
    Text dot = {.arena = text->arena};
    dot_write(&dot, figures, count, options->values);
    text_printf(text, "%s", graphviz_svg(text->arena, &dot, run));
}

/* After separation, a step has a graph for each program. Merging is no part of the flow from rows
 * to result, and is left out. */
static void draw_step(Text *text, const Artist *artist, const Step *shown) {
    LIST(Figure) figures = {0};
    for (size_t i = 0; i < artist->history.steps.count; i++) {
        const Step *step = &artist->history.steps.items[i];
        bool is_sibling = shown->program && step->program && step->round == shown->round &&
                          strcmp(step->name, shown->name) == 0;
        if (is_sibling ? !program_is_merge(step->program) : step == shown)
            PUSH(artist->arena, &figures, figure_of(artist, step));
    }
    draw_figures(text, figures.items, figures.count, &artist->options, &artist->run_options);
}

static const char *step_to_show(const suffice_draw_options *options,
                                const suffice_request *request) {
    if (options->after && strcmp(options->after, "all") != 0)
        return options->after;
    if (options->after && options->format != SUFFICE_DRAW_HTML)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "only an HTML page can show all the passes");
    return history_default_step(request, &(suffice_dump_options){.data_count = options->data_count},
                                "lower");
}

static void draw(Text *text, suffice_function *function, const suffice_request *request,
                 suffice_draw_options options) {
    Arena *arena = text->arena;
    if (options.profile && options.data_count > 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a profile runs the whole function, not its separation");
    const char *name = step_to_show(&options, request);
    bool needs_all = options.profile || options.format == SUFFICE_DRAW_HTML;
    suffice_dump_options wanted = {.after = needs_all ? "all" : name,
                                   .data_names = options.data_names,
                                   .data_count = options.data_count};
    Artist artist = {arena,
                     options,
                     options_for_inquiry(request),
                     function->name,
                     history_record(arena, function, request, &wanted, options.profile),
                     NULL};
    Profile profile;
    if (options.profile) {
        profile = profile_measure(arena, &artist.history, history_inputs(arena, &artist.history),
                                  &artist.run_options);
        artist.profile = &profile;
        name = options.after && strcmp(options.after, "all") != 0
                   ? name
                   : profile_step(&artist.history)->name;
    }
    const Step *shown = history_step_named(&artist.history, name);
    if (!shown)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "this program does not go through the step '%s'",
             strcmp(name, "separate") == 0 ? name : pass_named(arena, name)->name);
    if (options.format == SUFFICE_DRAW_HTML)
        draw_page(text, &artist, shown);
    else if (options.profile && shown < history_step_named(&artist.history, "fuse"))
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "a profile shows kernels, which appear after fuse");
    else
        draw_step(text, &artist, shown);
}

suffice_error *suffice_draw(suffice_function *function, const suffice_request *request,
                            const suffice_draw_options *options, char **text) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(text);
    *text = NULL;
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(options);
    if ((unsigned)options->format > SUFFICE_DRAW_HTML)
        fail(SUFFICE_ERROR_VALUE, NOWHERE, "the format is not DOT, SVG or HTML");
    Text picture = {.arena = guard_arena(&guard)};
    draw(&picture, function, request ? request : &(suffice_request){0}, *options);
    return text_return(&guard, &picture, text);
}

static Figure figure_of_program(Arena *arena, const suffice_model *model, NamedGraph program) {
    size_t count = program.graph->inputs.count;
    bool *input_is_data = NEW_ARRAY(arena, bool, count);
    memset(input_is_data, true, count);
    for (size_t i = 0; i < suffice_model_parameter_count(model); i++) {
        int input = graph_input_named(program.graph, suffice_model_parameter(model, i));
        if (input >= 0)
            input_is_data[input] = false;
    }
    return (Figure){.title = program.name, .graph = program.graph, .input_is_data = input_is_data};
}

suffice_error *suffice_model_draw(const suffice_model *model, suffice_draw_format format,
                                  char **text) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(text);
    *text = NULL;
    REQUIRE_POINTER(model);
    if (format != SUFFICE_DRAW_DOT && format != SUFFICE_DRAW_SVG)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "a model has no passes to step through: draw it as DOT or SVG");
    Text picture = {.arena = guard_arena(&guard)};
    NamedGraph *programs;
    size_t count = model_programs(picture.arena, model, &programs);
    LIST(Figure) figures = {0};
    for (size_t i = 0; i < count; i++)
        if (!program_is_merge(programs[i].name))
            PUSH(picture.arena, &figures, figure_of_program(picture.arena, model, programs[i]));
    draw_figures(&picture, figures.items, figures.count, &(suffice_draw_options){.format = format},
                 NULL);
    return text_return(&guard, &picture, text);
}
