/* Statistics files. docs/statistics-files.md describes the format. One function lists what a file
 * holds, and serves both to write and to read it. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/arguments.h"
#include "driver/model/checksum.h"
#include "driver/model/model.h"
#include "io/safetensors.h"
#include "ir/dump.h"
#include "ir/verify.h"

#define FORMAT "suffice.statistics"
enum { VERSION = 1, MOST_ENTRIES = 1 << 20 };

typedef struct {
    Arena *scratch;
    Arena *home; /* of what is read; NULL when writing */
    Archive archive;
    const char *path;
} File;

#define KEY(file, ...) arena_printf((file)->scratch, __VA_ARGS__)

static _Noreturn void damaged(const File *file, const char *key) {
    file_fail(file->path, "the statistics are damaged: '%s' is missing or wrong", key);
}

/* A text that may be NULL. */
static void optional_text(File *file, const char *key, const char **text) {
    if (file->home) {
        const char *value = archive_metadata(&file->archive, key);
        *text = value ? arena_string(file->home, value) : NULL;
    } else if (*text) {
        PUSH(file->scratch, &file->archive.metadata, (Metadatum){key, *text});
    }
}

static void text_entry(File *file, const char *key, const char **text) {
    optional_text(file, key, text);
    if (!*text)
        damaged(file, key);
}

/* Writes `value`, or reads a number from 0 to `most`. */
static int64_t number_entry(File *file, const char *key, int64_t value, int64_t most) {
    const char *text = KEY(file, "%" PRId64, value);
    text_entry(file, key, &text);
    char *end;
    errno = 0;
    value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < 0 || value > most)
        damaged(file, key);
    return value;
}

#define LIST_ENTRY(file, key, list)                                                                \
    do {                                                                                           \
        (list)->count = (size_t)number_entry(file, key, (int64_t)(list)->count, MOST_ENTRIES);     \
        if ((file)->home)                                                                          \
            (list)->items = arena_allocate((file)->home, (list)->count, sizeof *(list)->items);    \
    } while (0)

static void program_entry(File *file, const char *key, const Graph **graph, bool is_needed) {
    Text dump = {.arena = file->scratch};
    if (*graph)
        dump_write(&dump, *graph, (DumpStyle){0});
    const char *text = *graph ? text_string(&dump) : NULL;
    (is_needed ? text_entry : optional_text)(file, key, &text);
    if (!file->home || !text)
        return;
    Source *source = NEW(file->home, Source);
    *source = (Source){arena_printf(file->home, "%s:%s", file->path, key), text};
    *graph = dump_read(file->home, source);
    if (graph_is_fused(*graph))
        damaged(file, key);
}

/* The host relies on these much of a part's programs. Running them checks the rest. */
static bool is_well_formed(const Part *part) {
    const Graph *const *programs = part->programs;
    const Graph *keys = programs[PROGRAM_KEYS], *accumulate = programs[PROGRAM_ACCUMULATE];
    for (int i = 0; i < PROGRAM_COUNT; i++) {
        if (i != PROGRAM_RESIDUAL && !programs[i] != !keys)
            return false;
        for (size_t k = 0; programs[i] && k < programs[i]->outputs.count; k++) {
            const Output *output = &programs[i]->outputs.items[k];
            if (!output->name || node_rank(output->node) == 0)
                return false;
        }
    }
    return !keys ||
           (keys->outputs.count > 0 && keys->inputs.count == accumulate->inputs.count &&
            programs[PROGRAM_ACCUMULATE_CELLS]->outputs.count == accumulate->outputs.count &&
            programs[PROGRAM_MERGE]->outputs.count == accumulate->outputs.count);
}

static void part_entries(File *file, size_t index, Part *part, int64_t edge) {
    text_entry(file, KEY(file, "part.%zu.size", index), &part->size);
    text_entry(file, KEY(file, "part.%zu.grouping", index), &part->grouping);
    for (int i = 0; i < PROGRAM_COUNT; i++)
        program_entry(file, KEY(file, "part.%zu.%s", index, part_program_name(i)),
                      &part->programs[i], false);
    bool is_used = part->programs[PROGRAM_KEYS] || part->programs[PROGRAM_RESIDUAL];
    part->lag =
        number_entry(file, KEY(file, "part.%zu.lag", index), part->lag, is_used ? edge : INT32_MAX);
    if (!is_well_formed(part))
        damaged(file, KEY(file, "part.%zu", index));
}

static void leftover_entries(File *file, size_t index, Leftover *leftover) {
    text_entry(file, KEY(file, "leftover.%zu.expression", index), &leftover->expression);
    text_entry(file, KEY(file, "leftover.%zu.reason", index), &leftover->reason);
    Position place = leftover->position;
    Source source = {place.source ? place.source->path : NULL, NULL};
    optional_text(file, KEY(file, "leftover.%zu.path", index), &source.path);
    place.line =
        (int)number_entry(file, KEY(file, "leftover.%zu.line", index), place.line, INT32_MAX);
    place.column =
        (int)number_entry(file, KEY(file, "leftover.%zu.column", index), place.column, INT32_MAX);
    if (file->home)
        leftover->position = (Position){arena_copy(file->home, &source, 1, sizeof source),
                                        place.line, place.column, NULL};
}

static void labelled_axis_entries(File *file, size_t index, LabelledAxis *axis, size_t inputs) {
    axis->is_result =
        number_entry(file, KEY(file, "labelled.%zu.is_result", index), axis->is_result, 1);
    axis->index = (size_t)number_entry(file, KEY(file, "labelled.%zu.index", index),
                                       (int64_t)axis->index, MOST_ENTRIES);
    axis->axis =
        (int)number_entry(file, KEY(file, "labelled.%zu.axis", index), axis->axis, MAX_RANK - 1);
    axis->input = (size_t)number_entry(file, KEY(file, "labelled.%zu.input", index),
                                       (int64_t)axis->input, (int64_t)inputs - 1);
}

/* When writing, each entry is handed a copy, since threads may be reading the plan. */
#define EACH_ITEM(file, key, list, ...)                                                            \
    do {                                                                                           \
        LIST_ENTRY(file, key, list);                                                               \
        for (size_t i = 0; i < (list)->count; i++) {                                               \
            __typeof__(*(list)->items) item = (list)->items[i];                                    \
            __VA_ARGS__;                                                                           \
            if ((file)->home)                                                                      \
                (list)->items[i] = item;                                                           \
        }                                                                                          \
    } while (0)

static size_t input_entry(File *file, const char *key, size_t input, const Plan *plan) {
    return (size_t)number_entry(file, key, (int64_t)input, (int64_t)plan_rows(plan)->count - 1);
}

/* A file leaves the list out if it is empty. */
static void label_pair_entries(File *file, Plan *plan) {
    const char *stored = NULL;
    optional_text(file, "paired", &stored);
    if (stored || plan->label_pairs.count > 0)
        EACH_ITEM(
            file, "paired", &plan->label_pairs,
            item.first = input_entry(file, KEY(file, "paired.%zu.first", i), item.first, plan),
            item.second = input_entry(file, KEY(file, "paired.%zu.second", i), item.second, plan));
}

static void plan_entries(File *file, Plan *plan) {
    Separation *separation = &plan->separation;
    text_entry(file, "name", &plan->name);
    text_entry(file, "fingerprint", &plan->fingerprint);
    plan->holds_data = number_entry(file, "holds_data", plan->holds_data, 1);
    separation->edge = number_entry(file, "edge", separation->edge, INT32_MAX);
    program_entry(file, "function", &plan->canonical, false);
    program_entry(file, "rows", &separation->rows, true);
    program_entry(file, "evaluate", &separation->evaluate, true);
    EACH_ITEM(file, "parts", &separation->parts, part_entries(file, i, &item, separation->edge));
    EACH_ITEM(file, "leftovers", &separation->leftovers, leftover_entries(file, i, &item));
    EACH_ITEM(file, "constants", &plan->constants,
              text_entry(file, KEY(file, "constant.%zu.name", i), &item.name),
              text_entry(file, KEY(file, "constant.%zu.hash", i), &item.hash));
    EACH_ITEM(file, "labelled", &plan->labelled_axes,
              labelled_axis_entries(file, i, &item, plan_rows(plan)->count));
    label_pair_entries(file, plan);
}

static void table_entries(File *file, const char *name, Table *table) {
    Tensor *columns = NEW_ARRAY(file->scratch, Tensor, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *key = KEY(file, "%s.%zu", name, i);
        const Tensor *stored = file->home ? archive_tensor(&file->archive, key) : NULL;
        if (stored)
            columns[i] = *stored;
        else if (file->home && (i > 0 && columns[0].rank > 0))
            damaged(file, key);
        else if (!file->home && table->rows > 0)
            PUSH(file->scratch, &file->archive.tensors, (NamedTensor){key, table->columns[i]});
    }
    if (table->column_count && columns[0].rank > 0)
        table_append(table, columns);
}

/* Labels are stored as their bytes, with a zero after each. */
static void label_entries(File *file, const char *key, Arena *storage, suffice_labels *labels) {
    if (!file->home && labels->items) {
        Text bytes = {.arena = file->scratch};
        for (int64_t i = 0; i < labels->count; i++)
            text_append(&bytes, labels->items[i], strlen(labels->items[i]) + 1);
        Tensor tensor = suffice_tensor_view(text_string(&bytes), SUFFICE_U8, 1,
                                            (int64_t[]){(int64_t)bytes.length});
        PUSH(file->scratch, &file->archive.tensors, (NamedTensor){key, tensor});
    }
    const Tensor *stored = file->home ? archive_tensor(&file->archive, key) : NULL;
    if (!stored)
        return;
    const char *next = stored->data, *end = next + (stored->rank == 1 ? stored->shape[0] : 0);
    if (stored->dtype != SUFFICE_U8 || (end > next && end[-1] != '\0'))
        damaged(file, key);
    LIST(const char *) items = {0};
    for (; next < end; next += strlen(next) + 1) {
        if (items.count && strcmp(items.items[items.count - 1], next) >= 0)
            damaged(file, key);
        PUSH(file->scratch, &items, next);
    }
    *labels = labels_union(storage, (suffice_labels){items.items, (int64_t)items.count},
                           (suffice_labels){0});
}

static void summary_entries(File *file, const suffice_model *model) {
    const Plan *plan = model->plan;
    for (size_t i = 0; i < plan->separation.parts.count; i++) {
        PartData *data = &model->summary.parts[i];
        table_entries(file, KEY(file, "part.%zu.cells", i), &data->cells);
        table_entries(file, KEY(file, "part.%zu.kept", i), &data->kept);
        int64_t total =
            number_entry(file, KEY(file, "part.%zu.kept_total", i), data->kept_total, INT64_MAX);
        bool is_spread = number_entry(file, KEY(file, "part.%zu.is_spread", i), data->is_spread, 1);
        if (file->home)
            *data = (PartData){data->cells, data->kept, total, is_spread};
    }
    for (size_t i = 0; i < plan->sets.count; i++) {
        SetData *data = &model->summary.sets[i];
        int64_t rows = number_entry(file, KEY(file, "set.%zu.rows", i), data->rows, INT64_MAX / 2);
        if (file->home)
            data->rows = rows;
        table_entries(file, KEY(file, "set.%zu.all", i), &data->all);
        table_entries(file, KEY(file, "set.%zu.head", i), &data->head);
        table_entries(file, KEY(file, "set.%zu.tail", i), &data->tail);
    }
    for (size_t i = 0; i < plan_rows(plan)->count; i++)
        label_entries(file, KEY(file, "labels.%s", plan_rows(plan)->items[i]->text),
                      model->label_storage, &model->labels[i]);
}

static Archive archive_of(Arena *arena, const suffice_model *model, bool keep_rows) {
    model_require_usable(model);
    if (!keep_rows && !suffice_model_reduced(model))
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "'%s' is not reduced, so its file would hold the data's rows; to save it even so, use "
             "--keep-rows (keep_rows=True)",
             model->plan->name);
    File file = {arena, .path = model->plan->name};
    text_entry(&file, "format", &(const char *){FORMAT});
    number_entry(&file, "version", VERSION, VERSION);
    Plan plan = {0};
    memcpy(&plan, model->plan, offsetof(Plan, sets)); /* what threads do not change */
    plan_entries(&file, &plan);
    summary_entries(&file, model);
    text_entry(&file, "checksum", &(const char *){statistics_checksum(arena, &file.archive)});
    return file.archive;
}

static void require_readable(File *file) {
    const char *format = archive_metadata(&file->archive, "format");
    if (!format || strcmp(format, FORMAT) != 0)
        file_fail(file->path, "this is a safetensors file, but not one of statistics");
    int64_t version = number_entry(file, "version", 0, INT32_MAX);
    if (version != VERSION)
        file_fail(file->path,
                  "the statistics are in format version %" PRId64
                  ", and this release reads version %d",
                  version, VERSION);
    const char *stored = archive_metadata(&file->archive, "checksum");
    if (!stored || strcmp(stored, statistics_checksum(file->scratch, &file->archive)) != 0)
        file_fail(file->path, "the statistics are damaged: their checksum does not match");
}

/* With no bytes, they come from the file at the path. */
static suffice_error *load(suffice_function *function, const char *path, const Bytes *bytes,
                           suffice_model **model) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(model);
    *model = NULL;
    REQUIRE_POINTER(path);
    if (bytes)
        REQUIRE_POINTER(bytes->start);
    Arena *arena = guard_arena(&guard);
    Plan *plan = plan_create(arena);
    File file = {arena_create(arena), plan->arena, .path = path};
    file.archive = bytes ? safetensors_decode(file.scratch, *bytes, path)
                         : safetensors_read(file.scratch, path);
    require_readable(&file);
    plan_entries(&file, plan);
    if (function &&
        strcmp(plan->fingerprint, function_fingerprint_text(file.scratch, function)) != 0)
        fail(SUFFICE_ERROR_VALUE, NOWHERE,
             "%s holds the statistics of a different model: they were made for '%s', whose code is "
             "not that of this '%s'",
             path, plan->name, suffice_function_name(function));
    plan_complete(plan);
    suffice_model *made = model_create(arena, plan);
    summary_entries(&file, made);
    model_refresh(made);
    arena_destroy(file.scratch);
    guard_keep_arena(&guard);
    *model = made;
    return guard_leave(&guard);
}

suffice_error *suffice_model_load(suffice_function *function, const char *path,
                                  suffice_model **model) {
    return load(function, path, NULL, model);
}

suffice_error *suffice_model_decode(suffice_function *function, const void *bytes, size_t length,
                                    suffice_model **model) {
    return load(function, "<bytes>", &(Bytes){bytes, length}, model);
}

suffice_error *suffice_model_save(const suffice_model *model, const char *path, bool keep_rows) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(path);
    Archive archive = archive_of(guard_arena(&guard), model, keep_rows);
    safetensors_write(guard_arena(&guard), path, &archive);
    return guard_leave(&guard);
}

suffice_error *suffice_model_encode(const suffice_model *model, bool keep_rows, void **bytes,
                                    size_t *length) {
    Guard guard;
    if (GUARD_FAILED(&guard))
        return guard.error;
    REQUIRE_POINTER(bytes);
    REQUIRE_POINTER(length);
    Archive archive = archive_of(guard_arena(&guard), model, keep_rows);
    Bytes encoded = safetensors_encode(guard_arena(&guard), &archive);
    *bytes = malloc(encoded.length);
    if (!*bytes)
        fail_out_of_memory();
    memcpy(*bytes, encoded.start, encoded.length);
    *length = encoded.length;
    return guard_leave(&guard);
}
