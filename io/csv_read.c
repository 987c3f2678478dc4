/* Streams a CSV file through a buffer. Threads convert pieces of it that are cut at line ends, on
 * the guess that no cut falls inside a quoted cell; after a wrong guess, it is cut no more. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "io/csv_piece.h"
#include "io/csv_scan.h"
#include "io/names.h"
#include "io/reader.h"
#include "runtime/threads.h"
#include "support/tensor.h"
#include "support/text.h"

enum {
    BUFFER_BYTES = 4 << 20,
    PIECE_BYTES = 128 << 10,
    MOST_PIECES = BUFFER_BYTES / PIECE_BYTES,
    PIECES_A_THREAD = 4,
    COMPARED_LABELS = 1000, /* a column with more holds identifiers, where case may count */
    FIRST_CELLS = 6 << 20,
};

struct CsvReader {
    Arena *arena;
    CsvLayout layout;
    suffice_missing missing;
    int threads, descriptor;

    char *buffer; /* its text is followed by a zero byte */
    size_t start, end;
    bool is_drained;
    size_t piece_bytes;
    int64_t lines, bytes_read, file_bytes;

    /* The rows that are converted and not yet passed over. */
    Arena *values_arena;
    double **values; /* for each binding, row-major */
    size_t rows, capacity;
    int64_t dropped;
    Labels *labels;    /* for each column */
    Map folded_labels; /* from a column's position and a label's folded form, to the label */
    const char *caution;
};

static void refill(CsvReader *reader, const char *path) {
    size_t kept = reader->end - reader->start, room = BUFFER_BYTES - kept;
    memmove(reader->buffer, reader->buffer + reader->start, kept);
    size_t count = reader->is_drained
                       ? 0
                       : file_read_some(reader->descriptor, path, reader->buffer + kept, room);
    reader->is_drained |= count < room;
    reader->bytes_read += (int64_t)count;
    reader->start = 0;
    reader->end = kept + count;
    reader->buffer[reader->end] = '\0';
}

/* The whole lines that are in the buffer. */
static Bytes waiting_text(const CsvReader *reader) {
    Bytes text = {reader->buffer + reader->start, reader->end - reader->start};
    return (Bytes){text.start, reader->is_drained ? text.length : whole_lines(text)};
}

static void require_text(const CsvReader *reader, const char *path) {
    if (memchr(reader->buffer, '\0', reader->end < 512 ? reader->end : 512))
        file_fail(path, "it is not UTF-8 text (it may be UTF-16, a workbook or compressed); save "
                        "it as CSV with the UTF-8 encoding");
}

static void refuse_labels_in_matrices(const CsvLayout *layout) {
    for (size_t i = 0; i < layout->bindings.count; i++) {
        const Binding *binding = &layout->bindings.items[i];
        for (size_t k = 0; binding->width > 1 && k < binding->width; k++) {
            int index = binding->columns[k];
            if (index != COLUMN_OF_ONES && layout->columns.items[index].kind == COLUMN_LABELS)
                file_fail(layout->source.path,
                          "column '%s' holds labels, so it cannot be part of the matrix '%s'; pass "
                          "it by itself, and use it as an index or in one_hot",
                          layout->columns.items[index].name, binding->name);
        }
    }
}

CsvReader *csv_open(Arena *arena, const char *path, const suffice_selection *selections,
                    size_t count, const suffice_read_options *options) {
    CsvReader *reader = NEW(arena, CsvReader);
    *reader = (CsvReader){.arena = arena,
                          .missing = options->missing,
                          .threads = options->threads,
                          .descriptor = file_open(arena, path),
                          .buffer = arena_allocate_data(arena, BUFFER_BYTES + 1),
                          .piece_bytes = PIECE_BYTES,
                          .folded_labels = {.arena = arena}};
    struct stat status;
    if (fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        reader->file_bytes = status.st_size;
    path = strcmp(path, "-") == 0 ? "standard input" : path;
    refill(reader, path);
    require_text(reader, path);
    if (strncmp(reader->buffer, "\xEF\xBB\xBF", 3) == 0)
        reader->start = 3;

    CsvLayout *layout = &reader->layout;
    *layout = csv_find_header(arena, waiting_text(reader), path, selections, count, options);
    reader->start += layout->body;
    reader->lines = layout->body_line;
    csv_survey(arena, layout, waiting_text(reader), options);
    refuse_labels_in_matrices(layout);

    reader->labels = NEW_ARRAY(arena, Labels, layout->columns.count);
    for (size_t i = 0; i < layout->columns.count; i++)
        reader->labels[i].numbers.arena = arena;
    reader->values = NEW_ARRAY(arena, double *, layout->bindings.count);
    return reader;
}

const CsvLayout *csv_layout(const CsvReader *reader) { return &reader->layout; }

/* A long file gets room for a usual batch at once: pages cost nothing until they are filled. */
static void reserve(CsvReader *reader, size_t rows) {
    if (rows < reader->capacity)
        return;
    const CsvLayout *layout = &reader->layout;
    size_t least = reader->is_drained ? 0 : FIRST_CELLS / (layout->columns.count + 1);
    size_t capacity = MAX(2 * rows + 1, least);
    Arena *arena = arena_create(reader->arena);
    for (size_t i = 0; i < layout->bindings.count; i++) {
        size_t row_bytes = layout->bindings.items[i].width * sizeof(double);
        double *values = arena_allocate_data(arena, capacity * row_bytes);
        if (reader->rows > 0)
            memcpy(values, reader->values[i], reader->rows * row_bytes);
        reader->values[i] = values;
    }
    arena_destroy(reader->values_arena);
    reader->values_arena = arena;
    reader->capacity = capacity;
}

static void compare_label(CsvReader *reader, const Column *column, const char *label) {
    Arena *arena = reader->arena;
    const char *key = arena_printf(arena, "%zu %s", column->position, label_fold(arena, label));
    const char *other = map_get(&reader->folded_labels, key, strlen(key));
    if (!other)
        map_put(&reader->folded_labels, key, strlen(key), label);
    else if (!reader->caution)
        reader->caution = arena_printf(arena,
                                       "'%.60s' and '%.60s' in column '%s' count as two labels; "
                                       "spell them alike, or pass --labels if they are two",
                                       other, label, column->name);
}

static size_t add_label(CsvReader *reader, size_t index, const char *label) {
    const Column *column = &reader->layout.columns.items[index];
    Labels *labels = &reader->labels[index];
    size_t known = labels->texts.count;
    size_t number = labels_number(labels, (Bytes){label, strlen(label)});
    if (number == known && known < COMPARED_LABELS && !column->is_declared)
        compare_label(reader, column, labels->texts.items[number]);
    return number;
}

/* From the piece's own numbers for its labels to the reader's. */
static void renumber_labels(CsvReader *reader, Piece *piece, size_t column) {
    const Labels *own = &piece->labels[column];
    double *numbers = NEW_ARRAY(piece->arena, double, own->texts.count);
    for (size_t i = 0; i < own->texts.count; i++) {
        const char *label = label_normalise(piece->arena, own->texts.items[i]);
        numbers[i] = (double)add_label(reader, column, label);
    }
    for (size_t row = 0; row < piece->rows; row++) {
        double *value = &piece->values[row * reader->layout.columns.count + column];
        *value = numbers[(size_t)*value];
    }
}

static void accept_piece(CsvReader *reader, Piece *piece) {
    const CsvLayout *layout = &reader->layout;
    size_t count = layout->columns.count;
    for (size_t column = 0; column < count; column++)
        if (layout->columns.items[column].kind == COLUMN_LABELS)
            renumber_labels(reader, piece, column);

    reserve(reader, reader->rows + piece->rows);
    for (size_t i = 0; i < layout->bindings.count; i++) {
        const Binding *binding = &layout->bindings.items[i];
        for (size_t k = 0; k < binding->width; k++) {
            double *to = reader->values[i] + reader->rows * binding->width + k;
            int column = binding->columns[k];
            for (size_t row = 0; row < piece->rows; row++)
                to[row * binding->width] =
                    column == COLUMN_OF_ONES ? 1 : piece->values[row * count + column];
        }
    }
    reader->rows += piece->rows;
    reader->dropped += (int64_t)piece->dropped;
    reader->start += piece->used_bytes;
    reader->lines += piece->used_lines;
}

typedef struct {
    const CsvReader *reader;
    Piece pieces[MOST_PIECES];
    bool failed[MOST_PIECES];
    int count;
} Round;

static void cut_pieces(Arena *arena, Round *round, Bytes text) {
    const CsvReader *reader = round->reader;
    int most = MIN(MOST_PIECES, PIECES_A_THREAD * threads_available(reader->threads));
    while (text.length > 0 && round->count < most) {
        size_t length = 0;
        if (text.length > reader->piece_bytes)
            length = whole_lines((Bytes){text.start, reader->piece_bytes});
        length = length ? length : text.length;
        round->pieces[round->count++] = (Piece){
            .arena = arena_create(arena),
            .text = {text.start, length},
            .ends_file = reader->is_drained && length == text.length,
        };
        text = (Bytes){text.start + length, text.length - length};
    }
}

static void try_piece(void *context, int64_t index, int thread) {
    (void)thread;
    Round *round = context;
    Guard guard;
    if (GUARD_FAILED(&guard)) {
        suffice_error_free(guard.error);
        round->failed[index] = true;
        return;
    }
    piece_convert(&round->pieces[index], &round->reader->layout, round->reader->missing);
    guard_leave(&guard);
}

/* False if the text was cut inside a quoted cell. */
static bool convert_round(CsvReader *reader, Bytes text) {
    Arena *scratch = arena_create(reader->arena);
    Round round = {.reader = reader};
    cut_pieces(scratch, &round, text);
    threads_run(reader->threads, round.count, try_piece, &round);

    bool is_whole = true;
    for (int i = 0; i < round.count && is_whole; i++) {
        Piece *piece = &round.pieces[i];
        piece->lines_before = reader->lines;
        if (round.failed[i]) /* again, now that the message can have the right line */
            piece_convert(piece, &reader->layout, reader->missing);
        accept_piece(reader, piece);
        is_whole = piece->used_bytes == piece->text.length;
    }
    arena_destroy(scratch);
    return is_whole;
}

static void convert_buffer(CsvReader *reader) {
    refill(reader, reader->layout.source.path);
    for (Bytes text; (text = waiting_text(reader)).length > 0;) {
        if (convert_round(reader, text))
            continue;
        if (reader->piece_bytes == BUFFER_BYTES)
            break;
        reader->piece_bytes = BUFFER_BYTES;
    }
    if (reader->start == 0 && reader->end > 0)
        fail(SUFFICE_ERROR_LIMIT, csv_position(&reader->layout, reader->lines),
             "the row is longer than the limit of %d MiB; is a quote never closed?",
             BUFFER_BYTES >> 20);
}

static bool is_finished(const CsvReader *reader) {
    return reader->is_drained && reader->start == reader->end;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(**(const char **const *)left, **(const char **const *)right);
}

/* Turns label numbers into positions in the sorted list of the labels that occur. */
static void give_labels(Arena *arena, suffice_argument *argument, const Labels *labels) {
    const double *numbers = argument->tensor.data;
    int64_t rows = argument->tensor.shape[0];
    int64_t *places = NEW_ARRAY(arena, int64_t, labels->texts.count);
    LIST(const char **) present = {0};
    for (int64_t row = 0; row < rows; row++)
        if (places[(size_t)numbers[row]]++ == 0)
            PUSH(arena, &present, &labels->texts.items[(size_t)numbers[row]]);
    if (present.count > 0)
        qsort((void *)present.items, present.count, sizeof *present.items, compare_texts);

    const char **sorted = NEW_ARRAY(arena, const char *, present.count);
    for (size_t i = 0; i < present.count; i++) {
        sorted[i] = *present.items[i];
        places[present.items[i] - labels->texts.items] = (int64_t)i;
    }
    argument->kind = SUFFICE_ARGUMENT_TENSOR;
    argument->labels = sorted;
    argument->label_count = (int64_t)present.count;
    argument->tensor = tensor_allocate(arena, SUFFICE_I64, 1, &rows);
    for (int64_t row = 0; row < rows; row++)
        ((int64_t *)argument->tensor.data)[row] = places[(size_t)numbers[row]];
}

/* They stay 0.0 and 1.0 if one is NaN. */
static void give_bools(Arena *arena, suffice_argument *argument) {
    const double *values = argument->tensor.data;
    for (int64_t row = 0; row < argument->tensor.shape[0]; row++)
        if (isnan(values[row]))
            return;
    argument->kind = SUFFICE_ARGUMENT_TENSOR;
    argument->tensor = tensor_copy(arena, &argument->tensor, SUFFICE_BOOL);
}

static suffice_argument make_argument(Arena *arena, const CsvReader *reader, size_t index,
                                      int64_t rows) {
    const Binding *binding = &reader->layout.bindings.items[index];
    bool is_matrix = binding->width > 1;
    int64_t shape[] = {rows, (int64_t)binding->width};
    suffice_argument argument = {
        .name = binding->name,
        .kind = SUFFICE_ARGUMENT_LOOSE,
        .tensor = suffice_tensor_view(reader->values[index], SUFFICE_F64, 1 + is_matrix, shape),
    };
    ColumnKind kind =
        is_matrix ? COLUMN_NUMBERS : reader->layout.columns.items[binding->columns[0]].kind;
    if (kind == COLUMN_LABELS)
        give_labels(arena, &argument, &reader->labels[binding->columns[0]]);
    if (kind == COLUMN_BOOLS)
        give_bools(arena, &argument);
    return argument;
}

suffice_batch csv_read(Arena *arena, CsvReader *reader, int64_t skip, int64_t rows) {
    const CsvLayout *layout = &reader->layout;
    reserve(reader, 0);
    reader->rows -= (size_t)skip;
    for (size_t i = 0; i < layout->bindings.count; i++) {
        size_t width = layout->bindings.items[i].width;
        memmove(reader->values[i], reader->values[i] + skip * width,
                reader->rows * width * sizeof(double));
    }
    while (reader->rows <= (size_t)rows && !is_finished(reader))
        convert_buffer(reader);

    size_t count = layout->bindings.count;
    suffice_argument *arguments = NEW_ARRAY(arena, suffice_argument, count);
    const char **keys = NEW_ARRAY(arena, const char *, count);
    suffice_batch batch = {.arguments = arguments, .keys = keys, .count = count, .progress = -1};
    batch.is_last = reader->rows <= (size_t)rows;
    batch.rows = batch.is_last ? (int64_t)reader->rows : rows;
    batch.dropped = reader->dropped;
    batch.caution = reader->caution ? reader->caution : layout->typo;
    if (reader->file_bytes > 0)
        batch.progress = (double)reader->bytes_read / (double)reader->file_bytes;
    for (size_t i = 0; i < count; i++) {
        arguments[i] = make_argument(arena, reader, i, batch.rows);
        keys[i] = layout->bindings.items[i].key;
    }
    return batch;
}
