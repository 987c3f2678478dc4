#include "driver/results.h"

#include <string.h>

suffice_results *results_create(Guard *guard, size_t output_count, size_t gradient_count) {
    Arena *arena = guard_arena(guard);
    size_t bytes = sizeof(suffice_results) + (output_count + gradient_count) * sizeof(Tensor);
    suffice_results *results = arena_allocate(arena, 1, bytes);
    results->arena = arena;
    results->output_count = output_count;
    results->gradient_count = gradient_count;
    return results;
}

void results_label(suffice_results *results, size_t index, int axis, const char *const *labels) {
    Arena *arena = results->arena;
    if (!results->labels)
        results->labels =
            NEW_ARRAY(arena, AxisLabels, results->output_count + results->gradient_count);
    size_t count = (size_t)results->tensors[index].shape[axis];
    const char **copies = NEW_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = arena_string(arena, labels[i]);
    results->labels[index].axes[axis] = copies;
}

suffice_error *results_return(Guard *guard, suffice_results *results, suffice_results **out) {
    guard_keep_arena(guard);
    *out = results;
    return guard_leave(guard);
}

suffice_error *text_return(Guard *guard, const Text *text, char **out) {
    *out = strdup(text_string(text));
    if (!*out)
        fail_out_of_memory();
    return guard_leave(guard);
}

size_t suffice_results_count(const suffice_results *results) {
    return results ? results->output_count : 0;
}

bool suffice_results_are_tuple(const suffice_results *results) {
    return results && results->is_tuple;
}

const suffice_tensor *suffice_results_output(const suffice_results *results, size_t index) {
    return index < suffice_results_count(results) ? &results->tensors[index] : NULL;
}

const suffice_tensor *suffice_results_gradient(const suffice_results *results, size_t index) {
    if (!results || index >= results->gradient_count)
        return NULL;
    return &results->tensors[results->output_count + index];
}

const char *const *suffice_results_labels(const suffice_results *results,
                                          const suffice_tensor *tensor, int axis) {
    if (!results || !results->labels)
        return NULL;
    for (size_t i = 0; i < results->output_count + results->gradient_count; i++)
        if (tensor == &results->tensors[i] && axis >= 0 && axis < tensor->rank)
            return results->labels[i].axes[axis];
    return NULL;
}

void suffice_results_free(suffice_results *results) {
    if (results)
        arena_destroy(results->arena);
}
