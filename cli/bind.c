/* Binding data in bounded memory. The model of the first batch says whether the rest can follow in
 * batches; if it cannot, the files are bound whole. */
#include <malloc.h>

#include "inputs.h"

enum { BATCH_BYTES = 16 << 20, SHORT_BATCH_ROWS = 40000, MANY_LABELS = 1024 };

typedef struct {
    const InputFile *file;
    const char *name;
    bool is_cut; /* into batches, if its file has more than one */
} Streamed;

typedef struct {
    Streamed *arguments;
    size_t count;
    int64_t batch_rows;
} Plan;

/* In a file's first, empty batch, the arguments that it cuts are those without rows. */
static Plan make_plan(const Inputs *inputs) {
    size_t total = 0, row_bytes = 1;
    for (size_t i = 0; i < inputs->file_count; i++)
        total += inputs->files[i].batch.count;
    Plan plan = {.arguments = allocate(total, sizeof(Streamed))};
    for (size_t i = 0; i < inputs->file_count; i++)
        for (size_t k = 0; k < inputs->files[i].batch.count; k++) {
            const suffice_argument *argument = &inputs->files[i].batch.arguments[k];
            suffice_tensor row = argument->tensor;
            bool is_cut = row.rank > 0 && row.shape[0] == 0;
            row.shape[0] = 1;
            row_bytes += is_cut ? (size_t)suffice_tensor_count(&row) * sizeof(double) : 0;
            plan.arguments[plan.count++] = (Streamed){&inputs->files[i], argument->name, is_cut};
        }
    plan.batch_rows = (int64_t)(BATCH_BYTES / row_bytes) + 2;
    return plan;
}

/* Each group of a batch takes several times the memory of a row, so with many labels the batches
 * are short. Their tables then come and go often, and malloc must not keep what they leave. */
static void read_first_batch(Inputs *inputs, Plan *plan) {
    int64_t rows = plan->batch_rows < SHORT_BATCH_ROWS ? plan->batch_rows : SHORT_BATCH_ROWS;
    inputs_read(inputs, rows);
    bool has_many = false;
    for (size_t i = 0; i < inputs->file_count; i++)
        for (size_t k = 0; k < inputs->files[i].batch.count; k++)
            has_many |= inputs->files[i].batch.arguments[k].label_count > MANY_LABELS;
    plan->batch_rows = has_many ? rows : plan->batch_rows;
    if (!has_many)
        inputs_extend(inputs, plan->batch_rows);
    else
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
}

/* A file that has more batches, or NULL. */
static const InputFile *unfinished_file(const Inputs *inputs) {
    for (size_t i = 0; i < inputs->file_count; i++)
        if (!inputs->files[i].batch.is_last)
            return &inputs->files[i];
    return NULL;
}

static bool can_stream(const Plan *plan, const suffice_model *model) {
    for (size_t i = 0; i < plan->count; i++) {
        const Streamed *argument = &plan->arguments[i];
        bool has_more = argument->is_cut && !argument->file->batch.is_last;
        if (has_more != suffice_model_streams(model, argument->name))
            return false;
    }
    return true;
}

/* NULL if the first batch cannot stand for the whole. */
static suffice_model *bind_first_batch(Inputs *inputs, const Plan *plan) {
    suffice_request request = inputs_request(inputs);
    suffice_model *model = NULL;
    suffice_error *error = suffice_bind(inputs->program->function, &request, &model);
    /* Cutting an array that is not rows can cause these. */
    if (error && (error->kind == SUFFICE_ERROR_VALUE || error->kind == SUFFICE_ERROR_INDEX)) {
        suffice_error_free(error);
        return NULL;
    }
    check(error);
    if (can_stream(plan, model))
        return own_model(model);
    suffice_model_free(model);
    return NULL;
}

static void require_equal_lengths(const Inputs *inputs, const InputFile *lead, int64_t batch_rows) {
    for (size_t i = 0; i < inputs->file_count; i++) {
        const InputFile *file = &inputs->files[i];
        bool is_streamed = file->rows > batch_rows;
        if (!is_streamed ||
            (file->rows == lead->rows && file->batch.is_last == lead->batch.is_last))
            continue;
        bool is_shorter = file->rows < lead->rows || !lead->batch.is_last;
        const InputFile *shorter = is_shorter && file->batch.is_last ? file : lead;
        die("the lengths disagree: %s has %lld rows, and %s has more", shorter->name,
            (long long)shorter->rows, (shorter == file ? lead : file)->name);
    }
}

static void update_with_the_rest(Inputs *inputs, const Plan *plan, suffice_model *model) {
    for (const InputFile *lead; (lead = unfinished_file(inputs));) {
        progress_show(lead->batch.progress, lead->rows);
        inputs_read(inputs, plan->batch_rows);
        require_equal_lengths(inputs, lead, plan->batch_rows);
        suffice_request request = inputs_request(inputs);
        check(suffice_model_update(model, &request));
    }
    progress_clear();
}

static bool has_array(suffice_request request) {
    for (size_t i = 0; i < request.argument_count; i++)
        if (request.arguments[i].tensor.rank > 0)
            return true;
    return false;
}

suffice_model *program_bind(const Program *program) {
    Inputs inputs = inputs_open(program, NULL);
    if (program->needs_data && !has_array(inputs_request(&inputs)))
        die("no data is given: pass an array for an argument, as NAME=FILE or with --data FILE");
    Plan plan = make_plan(&inputs);
    read_first_batch(&inputs, &plan);
    suffice_model *model = unfinished_file(&inputs) ? bind_first_batch(&inputs, &plan) : NULL;
    if (model) {
        update_with_the_rest(&inputs, &plan, model);
    } else {
        if (unfinished_file(&inputs))
            note("reading all the rows at once: this program cannot take them in batches");
        inputs_extend(&inputs, SUFFICE_ALL_ROWS);
        suffice_request request = inputs_request(&inputs);
        check(suffice_bind(program->function, &request, &model));
        own_model(model);
    }
    inputs_report(&inputs);
    for (size_t i = 0; i < inputs.file_count; i++)
        release_now(inputs.files[i].reader);
    return model;
}
