/* Spells nodes in terms of the data and the parameters, whatever separation has put in their place.
 */
#include <string.h>

#include "passes/separate/separator.h"
#include "passes/spelling.h"

static const Node *data_of_leaf(void *context, const Node *node) {
    Separator *separator = context;
    const Leaf *leaf = node->op == OP_INPUT ? node_map_get(&separator->leaves, node) : NULL;
    return leaf && leaf->data != node ? leaf->data : NULL;
}

static const char *known_name(void *context, const Node *node) {
    Separator *separator = context;
    const char *known = node_map_get(&separator->descriptions, node);
    if (known || node->op != OP_INPUT || !is_held_input(node) || data_of_leaf(context, node))
        return known;
    const char *last = strchr(strchr(node->text, '.') + 1, '.');
    return last ? last + 1 : NULL;
}

static const char *written(Separator *separator, const Node *node, Binds needed) {
    Spelling spelling = {.meaning = data_of_leaf, .name = known_name, .context = separator};
    return node_spelling(separator->arena, node, &spelling, needed);
}

const char *describe(Separator *separator, const Node *node) {
    return written(separator, node, LOOSEST);
}

const char *describe_factor(Separator *separator, const Node *node, bool tight) {
    return written(separator, node, tight ? TIGHTEST : MULTIPLIES);
}
