#include "driver/debug/palette.h"

#include <math.h>

static const struct {
    const char *name, *colour;
} PAINTS[PAINT_COUNT] = {
    [PAINT_INPUT] = {"input", "#bfe8c5"},
    [PAINT_CONSTANT] = {"constant", "#eceff1"},
    [PAINT_STATE] = {"state", "#f9d9a8"},
    [PAINT_OUTPUT] = {"output", "#b6d4fb"},
    [PAINT_UNUSED] = {"unused", "#c2c2c2"},
    [PAINT_VALUE] = {"intermediate", "#fdfbf3"},
    [PAINT_ELEMENTWISE] = {"elementwise", "#e8f1fd"},
    [PAINT_REDUCTION] = {"reduction", "#ffe3a3"},
    [PAINT_SHAPE] = {"shape", "#d3f3ef"},
    [PAINT_INDEXING] = {"indexing", "#f6dcf0"},
    [PAINT_ALLOCATION] = {"allocation", "#e6dccb"},
    [PAINT_BRANCH] = {"branch", "#ddd5fa"},
    [PAINT_LOOP] = {"loop", "#dcefb4"},
    [PAINT_ANNOTATION] = {"annotation", "#ffffff"},
    [PAINT_EFFECT] = {"check or print", "#fbd3cd"},
    [PAINT_DATA] = {"data", "#1668c7"},
    [PAINT_PARAMETERS] = {"parameters", "#df7400"},
    [PAINT_BOTH] = {"both", "#8c35b0"},
    [PAINT_STATISTIC] = {"statistic", "#0a3a75"},
    [PAINT_VIEW] = {"view", "#0b9c8d"},
    [PAINT_IN_PLACE] = {"overwritten in place", "#d92d20"},
    [PAINT_NEXT] = {"next iteration", "#6f9a1b"},
};

const char *paint_colour(Palette *palette, Paint paint) {
    palette->is_used[paint] = true;
    return PAINTS[paint].colour;
}

const char *heat_colour(Arena *arena, double share) {
    double heat = fmin(fmax(share, 0), 1);
    return arena_printf(arena, "#ff%02x%02x", (unsigned)(250 - 80 * heat),
                        (unsigned)(225 - 80 * heat));
}

static void write_cell(Text *text, Paint paint) {
    const char *name = PAINTS[paint].name, *colour = PAINTS[paint].colour;
    if (paint < PAINT_DATA)
        text_printf(text, "<td border=\"1\" color=\"#98a2b3\" bgcolor=\"%s\"%s>%s</td>", colour,
                    paint_is_box(paint) ? "" : " style=\"rounded\"", name);
    else if (paint < PAINT_VIEW)
        text_printf(text, "<td border=\"%d\" color=\"%s\" style=\"rounded\">%s</td>",
                    paint == PAINT_STATISTIC ? 4 : 2, colour, name);
    else
        text_printf(text, "<td><font color=\"%s\">&#8594; %s</font></td>", colour, name);
}

void palette_write_legend(Text *text, const Palette *palette) {
    static const struct {
        const char *title;
        Paint first, end;
    } ROWS[] = {
        {"values", PAINT_INPUT, PAINT_ELEMENTWISE},
        {"operations", PAINT_ELEMENTWISE, PAINT_DATA},
        {"depends on", PAINT_DATA, PAINT_VIEW},
        {"edges", PAINT_VIEW, PAINT_COUNT},
    };
    text_printf(text, "<<table border=\"0\" cellspacing=\"5\" cellpadding=\"3\">\n"
                      "    <tr><td align=\"right\"><b>Legend</b></td></tr>\n");
    for (size_t row = 0; row < COUNT_OF(ROWS); row++) {
        Text cells = {.arena = text->arena};
        for (Paint paint = ROWS[row].first; paint < ROWS[row].end; paint++)
            if (palette->is_used[paint])
                write_cell(&cells, paint);
        if (cells.length > 0)
            text_printf(text, "    <tr><td align=\"right\">%s</td>%s</tr>\n", ROWS[row].title,
                        text_string(&cells));
    }
    text_printf(text, "  </table>>");
}
