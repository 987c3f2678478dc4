#include "summary.h"

#include <stdio.h>

#include "output.h"

typedef struct {
    const suffice_model *model;
    const suffice_statistic *statistics;
    const suffice_leftover *leftovers;
    size_t count, leftover_count;
} Summary;

static NamedValue *name_statistics(const Summary *summary) {
    NamedValue *values = allocate(summary->count, sizeof *values);
    for (size_t i = 0; i < summary->count; i++) {
        const suffice_statistic *statistic = &summary->statistics[i];
        values[i] =
            (NamedValue){statistic->expression, statistic->value, {statistic->groups}, NULL};
        if (statistic->grouping)
            values[i].name = format_text("%s by %s", statistic->expression, statistic->grouping);
        if (statistic->coefficient)
            values[i].remark = format_text("times %s", statistic->coefficient);
    }
    return values;
}

static const char *place_of(const suffice_leftover *leftover) {
    return format_text("%s:%d:%d", leftover->path, leftover->line, leftover->column);
}

static void print_leftovers(FILE *stream, const Summary *summary) {
    for (size_t i = 0; i < summary->leftover_count; i++) {
        const suffice_leftover *leftover = &summary->leftovers[i];
        fprintf(stream, "%s%sneeds the rows: %s\n    %s\n",
                leftover->path ? place_of(leftover) : "", leftover->path ? ": " : "",
                leftover->expression, leftover->reason);
    }
}

static void print_text(const Summary *summary) {
    long long rows = suffice_model_rows(summary->model);
    printf("%lld row%s, ", rows, rows == 1 ? "" : "s");
    if (suffice_model_reduced(summary->model))
        printf("reduced to %zu statistic%s\n", summary->count, summary->count == 1 ? "" : "s");
    else
        printf("not reduced: each call visits %lld\n",
               (long long)suffice_model_kept_rows(summary->model));
    print_values(name_statistics(summary), summary->count);
    print_leftovers(stdout, summary);
}

/* Prints nothing for NULL. */
static void print_member(const char *key, const char *text) {
    if (!text)
        return;
    printf(", \"%s\": ", key);
    print_json_string(text);
}

static void print_json_statistic(const suffice_statistic *statistic) {
    printf("{\"expression\": ");
    print_json_string(statistic->expression);
    printf(", \"value\": ");
    print_json_tensor(&statistic->value);
    print_member("coefficient", statistic->coefficient);
    print_member("grouping", statistic->grouping);
    if (statistic->groups) {
        printf(", \"groups\": ");
        print_json_strings(statistic->groups, statistic->value.shape[0]);
    }
    printf("}");
}

static void print_json(const Summary *summary) {
    printf("{\"rows\": %lld, \"reduced\": %s, \"statistics\": [",
           (long long)suffice_model_rows(summary->model),
           suffice_model_reduced(summary->model) ? "true" : "false");
    for (size_t i = 0; i < summary->count; i++) {
        printf("%s", i ? ", " : "");
        print_json_statistic(&summary->statistics[i]);
    }
    printf("], \"kept_rows\": %lld, \"leftovers\": [",
           (long long)suffice_model_kept_rows(summary->model));
    for (size_t i = 0; i < summary->leftover_count; i++) {
        const suffice_leftover *leftover = &summary->leftovers[i];
        printf("%s{\"expression\": ", i ? ", " : "");
        print_json_string(leftover->expression);
        print_member("reason", leftover->reason);
        print_member("place", leftover->path ? place_of(leftover) : NULL);
        printf("}");
    }
    printf("]}\n");
}

void save_and_summarise(const CommandLine *line, suffice_model *model, const char *output) {
    Summary summary = {.model = model};
    check(suffice_model_statistics(model, &summary.statistics, &summary.count));
    summary.leftover_count = suffice_model_leftovers(model, &summary.leftovers);
    if (output && is_table_path(output)) {
        write_long_table(output, name_statistics(&summary), summary.count);
    } else if (output) {
        bool keep_rows = option_given(line, &OPTION_KEEP_ROWS);
        if (!keep_rows && !suffice_model_reduced(model))
            print_leftovers(stderr, &summary); /* they explain the refusal that follows */
        check(suffice_model_save(model, output, keep_rows));
    }
    if (option_given(line, &OPTION_JSON))
        print_json(&summary);
    else
        print_text(&summary);
}
