/* A model that visits a sample of another's kept rows, on which a search can do most of its work.
 */
#include "driver/model/model.h"

enum {
    FEWEST_ROWS = 1 << 14,
    ROWS_FOR_AN_ELEMENT = 128,
    LEAST_STRIDE = 8,
    MOST_STRIDE = 64,
};

/* One row from each run of `stride`, at a place that follows no period of the data. */
static Table thinned(Arena *arena, const Table *kept, int64_t stride) {
    int64_t count = kept->rows / stride, *rows = NEW_ARRAY(arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        rows[i] =
            (i * stride) + (int64_t)((hash_word(hash_word((uint64_t)i)) >> 32) % (uint64_t)stride);
    Table sample = table_start(arena, kept->columns, kept->column_count, kept->key_count);
    table_reserve(&sample, count);
    table_truncate(&sample, count);
    for (size_t i = 0; i < kept->column_count; i++)
        rows_move(&sample.columns[i], NULL, &kept->columns[i], rows, count);
    int64_t *repeats = sample.columns[kept->key_count].data;
    for (int64_t i = 0; i < count; i++)
        repeats[i] *= stride;
    return sample;
}

suffice_model *model_sample(Arena *arena, const suffice_model *model, size_t elements) {
    size_t count = model->plan->separation.parts.count;
    suffice_model *sample = NEW(arena, suffice_model);
    *sample = (suffice_model){arena, model->plan, model->summary, .labels = model->labels};
    sample->summary.parts = arena_copy(arena, model->summary.parts, count, sizeof(PartData));
    for (size_t i = 0; i < count; i++) {
        PartData *data = &sample->summary.parts[i];
        int64_t stride =
            data->kept.rows / (FEWEST_ROWS + (ROWS_FOR_AN_ELEMENT * (int64_t)elements));
        if (stride < LEAST_STRIDE)
            continue;
        data->kept = thinned(arena, &data->kept, stride < MOST_STRIDE ? stride : MOST_STRIDE);
    }
    if (2 * suffice_model_kept_rows(sample) >= suffice_model_kept_rows(model))
        return NULL;
    model_refresh(sample);
    sample->no_repeats = model->no_repeats;
    return sample;
}
