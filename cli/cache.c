#include <stdio.h>

#include "command.h"

static const Option CLEAR = {"--clear", NULL, NULL, "remove every entry", OPTION_ONCE};

static void cache(const CommandLine *line) {
    if (line->words.count > 0)
        usage_error(line, "unexpected argument '%s'", line->words.items[0]);
    char *folder;
    check(suffice_cache_folder(&folder));
    if (!folder) {
        note("the cache is off");
        return;
    }
    own_memory(folder);
    if (option_given(line, &CLEAR))
        check(suffice_cache_clear());
    else
        puts(folder);
}

const Command cache_command = {
    .name = "cache",
    .usage = "[--clear]",
    .summary = "Prints where compiled code is cached, or clears it.",
    .details = "SUFFICE_CACHE names another folder, or is 'off'. SUFFICE_CACHE_MB caps its size.",
    .example = "suffice cache --clear",
    .options = (const Option *const[]){&CLEAR, NULL},
    .run = cache,
};
