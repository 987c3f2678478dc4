#include "io/csv_write.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

#include "io/csv_cell.h"
#include "suffice/files.h"
#include "support/tensor.h"
#include "support/text.h"

typedef struct {
    Arena *arena;
    Draft *draft;
    char separator;
    bool is_in_row;
} Writer;

static void begin_cell(Writer *writer) {
    if (writer->is_in_row)
        draft_write(writer->draft, &writer->separator, 1);
    writer->is_in_row = true;
}

static void end_row(Writer *writer) {
    draft_write(writer->draft, "\n", 1);
    writer->is_in_row = false;
}

static bool is_date_word(const char *word, size_t length) {
    static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t i = 0; i < COUNT_OF(MONTHS); i++)
        if (length >= 3 && strncasecmp(word, MONTHS[i], length) == 0)
            return true;
    return length == 2 && (strncasecmp(word, "am", 2) == 0 || strncasecmp(word, "pm", 2) == 0);
}

/* Whether it has digits, and no words but those of dates: (5), 1.2.2020, SEPT2, 5 PM. */
static bool is_figures(const char *text) {
    static const char FIGURES[] = "0123456789 .,-/:%()";
    if (!strpbrk(text, "0123456789"))
        return false;
    for (size_t length; *(text += strspn(text, FIGURES)); text += length) {
        length = strcspn(text, FIGURES);
        if (!is_date_word(text, length))
            return false;
    }
    return true;
}

/* A spreadsheet would run such text as a formula, or read it as a number, a date, a truth value or
 * an error, unless an apostrophe comes first. */
static bool needs_apostrophe(const char *text) {
    Bytes cell = {text, strlen(text)};
    return *text &&
           (strchr("=+-@#\t\r", *text) || cell_form(cell) != FORM_WORD || cell_is_amount(cell) ||
            is_figures(text) || strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0);
}

static void write_text(Writer *writer, const char *text) {
    begin_cell(writer);
    Arena *scratch = arena_create(writer->arena);
    if (needs_apostrophe(text))
        text = arena_printf(scratch, "'%s", text);
    if (strpbrk(text, "\",;\t\r\n") || !*text)
        csv_fwrite(writer->draft->stream, text, strlen(text));
    else
        draft_write(writer->draft, text, strlen(text));
    arena_destroy(scratch);
}

static int64_t rows_of(const Tensor *tensor) { return tensor->rank > 0 ? tensor->shape[0] : 1; }
static int64_t width_of(const Tensor *tensor) { return tensor->rank == 2 ? tensor->shape[1] : 1; }

static void write_element(Writer *writer, const suffice_argument *array, int64_t position) {
    if (array->labels) {
        int64_t label = *(const int64_t *)tensor_element(&array->tensor, position);
        if (label < 0 || label >= array->label_count)
            fail(SUFFICE_ERROR_INDEX, NOWHERE, "'%s' has no label %lld", array->name,
                 (long long)label);
        write_text(writer, array->labels[label]);
        return;
    }
    char text[SUFFICE_ELEMENT_TEXT];
    suffice_format_element(&array->tensor, position, text);
    begin_cell(writer);
    draft_write(writer->draft, text, strlen(text));
}

static void check_shapes(const char *path, const suffice_argument *arrays, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Tensor *tensor = &arrays[i].tensor;
        if (tensor->rank > 2)
            file_fail(path, "'%s' has %d axes, too many for CSV; use .npz or .safetensors",
                      arrays[i].name, tensor->rank);
        if (rows_of(tensor) != rows_of(&arrays[0].tensor))
            file_fail(path,
                      "'%s' and '%s' differ in length, so they are not one table; use .npz "
                      "or .safetensors",
                      arrays[0].name, arrays[i].name);
        if (arrays[i].labels && tensor->dtype != SUFFICE_I64)
            fail(SUFFICE_ERROR_TYPE, NOWHERE, "'%s' has labels, so must be i64", arrays[i].name);
    }
}

void csv_write_columns(Arena *arena, const char *path, char separator,
                       const suffice_argument *arrays, size_t count) {
    check_shapes(path, arrays, count);
    Writer writer = {arena, draft_begin(arena, path), separator, false};
    for (size_t i = 0; i < count; i++)
        for (int64_t k = 0; k < width_of(&arrays[i].tensor); k++)
            write_text(&writer, arrays[i].tensor.rank == 2
                                    ? arena_printf(arena, "%s_%lld", arrays[i].name, (long long)k)
                                    : arrays[i].name);
    end_row(&writer);
    for (int64_t row = 0; row < rows_of(&arrays[0].tensor); row++) {
        for (size_t i = 0; i < count; i++)
            for (int64_t k = 0, width = width_of(&arrays[i].tensor); k < width; k++)
                write_element(&writer, &arrays[i], row * width + k);
        end_row(&writer);
    }
    draft_publish(writer.draft);
}
