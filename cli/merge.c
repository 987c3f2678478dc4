#include <string.h>

#include "summary.h"

static const Option OUTPUT = OUTPUT_OPTION("save the statistics here; it may be one of the inputs");

static void merge_file(suffice_model *total, const char *first, const char *path) {
    suffice_model *shard;
    check(suffice_model_load(NULL, path, &shard));
    suffice_error *error = suffice_model_merge(total, shard);
    suffice_model_free(shard);
    if (error)
        note("cannot merge %s with %s", path, first);
    check(error);
}

static void merge(const CommandLine *line) {
    const char *output = option_required(line, &OUTPUT);
    Words files = line->words;
    if (files.count == 0)
        usage_error(line, "no statistics files are given");
    for (size_t i = 0; i < files.count; i++)
        for (size_t k = 0; k < i; k++)
            if (strcmp(files.items[i], files.items[k]) == 0)
                note("%s is given again, so its rows count again", files.items[i]);

    suffice_model *total;
    check(suffice_model_load(NULL, files.items[0], &total));
    own_model(total);
    for (size_t i = 1; i < files.count; i++)
        merge_file(total, files.items[0], files.items[i]);
    save_and_summarise(line, total, output);
}

const Command merge_command = {
    .name = "merge",
    .usage = "FILE... -o FILE [OPTION...]",
    .summary = "Combines the statistics of shards.",
    .details = "Where terms span rows, give the shards in the order of their rows.",
    .example = "suffice merge january.stats february.stats -o winter.stats",
    .options = (const Option *const[]){&OUTPUT, &OPTION_KEEP_ROWS, &OPTION_JSON, NULL},
    .run = merge,
};
