/* Statistics files: loaded, listed, called, merged and saved. Anyone can work out a checksum, so
 * the input is given the right one. */
#include <stdlib.h>
#include <string.h>

#include "driver/model/checksum.h"
#include "fuzz.h"
#include "suffice/model.h"

static void release_model(void *model) { suffice_model_free(model); }

static suffice_model *decode(Arena *arena, Bytes file) {
    suffice_model *model;
    suffice_error *error = suffice_model_decode(NULL, file.start, file.length, &model);
    if (error)
        fail_with(error);
    arena_defer(arena, release_model, model);
    return model;
}

static void call(Arena *arena, suffice_model *model) {
    size_t count = suffice_model_parameter_count(model);
    suffice_argument *arguments = NEW_ARRAY(arena, suffice_argument, count);
    for (size_t i = 0; i < count; i++) {
        Tensor type = suffice_model_parameter_type(model, i);
        for (int axis = 0; axis < type.rank; axis++)
            if (type.shape[axis] < 0)
                type.shape[axis] = 3;
        arguments[i].tensor = sample_tensor(arena, type.dtype, type.rank, type.shape);
    }
    int polls;
    suffice_request request = {arguments, count, .options = brief_run(&polls)};
    suffice_results *results;
    if (!refused(suffice_model_call(model, &request, &results)))
        suffice_results_free(results);
}

void fuzz(Arena *arena, Bytes input) {
    setenv("SUFFICE_EVALUATE", "fused", true); /* it checks every access, and needs no LLVM */
    Archive archive = safetensors_decode(arena, with_header_length(arena, input), "input");
    for (size_t i = 0; i < archive.metadata.count; i++)
        if (strcmp(archive.metadata.items[i].key, "checksum") == 0)
            archive.metadata.items[i].value = statistics_checksum(arena, &archive);
    Bytes file = safetensors_encode(arena, &archive);

    suffice_model *model = decode(arena, file);
    const suffice_statistic *statistics;
    size_t count;
    refused(suffice_model_statistics(model, &statistics, &count));
    call(arena, model);
    if (!refused(suffice_model_merge(model, decode(arena, file))))
        call(arena, model);
    void *bytes;
    if (!refused(suffice_model_encode(model, true, &bytes, &count)))
        free(bytes);
}
