#include "codegen/cache.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "support/text.h"

static void describe_number(Text *text, int64_t number) {
    text_append(text, (const char *)&number, sizeof number);
}

static void describe_nodes(Text *text, const Node *const *nodes, size_t count) {
    describe_number(text, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        describe_number(text, nodes[i]->id);
}

/* Names and messages are left out: code finds them in whichever graph it is run with. */
static void describe_region(Text *text, const Region *region) {
    describe_number(text, (int64_t)region->nodes.count);
    for (size_t i = 0; i < region->nodes.count; i++) {
        const Node *node = region->nodes.items[i];
        describe_number(text, node->op | node->type.dtype << 16 | (int64_t)node->facts.known << 32);
        describe_number(text, node->number);
        describe_nodes(text, node->operands, node->operand_count);
        if (node->type.shape)
            describe_nodes(text, node->type.shape->extents, (size_t)node_rank(node));
        if (node->op == OP_ARRAY)
            text_append(text, node->data, (size_t)node->number);
        for (size_t k = 0; k < COUNT_OF(node->regions) && node->regions[k]; k++)
            describe_region(text, node->regions[k]);
    }
    describe_nodes(text, region->parameters.items, region->parameters.count);
    describe_nodes(text, region->results.items, region->results.count);
}

CodeKey code_key(Arena *arena, const Graph *graph, const Target *target) {
    Text text = {.arena = arena};
    text_printf(&text, "%s %s %s\n", target->triple, target->cpu, target->features);
    describe_region(&text, graph->root);
    describe_nodes(&text, graph->inputs.items, graph->inputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++)
        describe_number(&text, graph->outputs.items[i].node->id);

    XXH128_hash_t hash = XXH3_128bits(text.bytes, text.length);
    CodeKey key;
    snprintf(key.text, sizeof key.text, "code_%016llx%016llx", (unsigned long long)hash.high64,
             (unsigned long long)hash.low64);
    return key;
}
