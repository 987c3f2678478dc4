#include "driver/model/checksum.h"

#include <string.h>
#include <xxhash.h>

#include "driver/model/model.h"
#include "ir/inputs.h"

static uint64_t hash_string(const char *string, uint64_t seed) {
    return XXH3_64bits_withSeed(string, strlen(string), seed);
}

const char *statistics_checksum(Arena *arena, const Archive *archive) {
    uint64_t sums[2] = {0, 0};
    for (size_t i = 0; i < archive->metadata.count; i++) {
        Metadatum entry = archive->metadata.items[i];
        if (strcmp(entry.key, "checksum") != 0)
            sums[0] += hash_string(entry.value, hash_string(entry.key, 0));
    }
    for (size_t i = 0; i < archive->tensors.count; i++) {
        const NamedTensor *entry = &archive->tensors.items[i];
        const Tensor *tensor = &entry->tensor;
        uint64_t seed = hash_string(tensor_type_name(arena, tensor), hash_string(entry->name, 0));
        sums[1] += XXH3_64bits_withSeed(
            tensor->data, tensor_bytes(tensor->dtype, tensor->rank, tensor->shape), seed);
    }
    return hash_text(arena, sums[0], sums[1]);
}
