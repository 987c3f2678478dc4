/* Respells, before separation, the reductions over rows that are sums in another guise. */
#include "ir/formula.h"
#include "ir/rewrite.h"
#include "passes/canonical.h"
#include "passes/pipeline.h"
#include "passes/separate/separator.h"

typedef struct {
    Arena *arena;
    const Binding *bindings;
    bool has_changed;
} Respeller;

static bool is_over_rows(const Rewrite *rewrite, const Node *old) {
    const Respeller *respeller = rewrite->state;
    for (size_t i = 0; i < rewrite->from->inputs.count && node_rank(old) > 0; i++)
        if (respeller->bindings[i].kind == BOUND_ROWS &&
            node_extent(rewrite->from->inputs.items[i], 0) == node_extent(old, 0))
            return true;
    return false;
}

static bool is_never_negative(const Node *node) {
    return facts_hold(node->facts, FACT_NONNEGATIVE) || written_form(node)->op == OP_EXP;
}

/* Whether the node can be negative only where this operand, or another such, is. */
static bool takes_sign_from(void *state, const Node *user, size_t operand) {
    (void)state;
    if (node_is_scalar(user) || is_never_negative(user))
        return false;
    if (user->op == OP_BROADCAST || user->op == OP_POW || op_family(user->op) == FAMILY_ANNOTATION)
        return operand == 0;
    return user->op == OP_WHERE ? operand > 0
                                : user->op == OP_MUL || user->op == OP_DIV || user->op == OP_ADD;
}

/* A bool that is true if any element is negative, and at times when none is. It is built from the
 * signs of the parts, so that it needs no rows. */
static const Node *may_be_negative(Arena *arena, Graph *graph, const Node *root) {
    Map answers = {.arena = arena};
    Nodes cone = cone_of(arena, root, takes_sign_from, NULL);
    for (size_t i = 0; i < cone.count; i++) {
        const Node *node = cone.items[i], *const *x = node->operands, *answer = NULL;
        for (size_t k = 0; k < node->operand_count; k++) {
            const Node *own = node_map_get(&answers, x[k]);
            if (takes_sign_from(NULL, node, k))
                answer = answer ? BUILD(graph, OP_OR, answer, own) : own;
        }
        if (answer && node->op == OP_WHERE && node_is_scalar(x[0]))
            answer = BUILD(graph, OP_WHERE, x[0], node_map_get(&answers, x[1]),
                           node_map_get(&answers, x[2]));
        if (!answer)
            answer = is_never_negative(node)
                         ? build_bool(graph, false)
                         : build_reduce_all(graph, OP_ANY, FORMULA(graph, "x: x < 0", node));
        node_map_put(&answers, node, answer);
    }
    return node_map_get(&answers, root);
}

/* A product has no statistics, but its log is a sum, unless negative factors pair up. */
static const Node *sum_of_logs(Rewrite *rewrite, const Node *old) {
    const Node *log = old->op == OP_EITHER ? old->operands[0] : old;
    const Node *product = log->op == OP_LOG ? written_form(log->operands[0]) : old;
    if (old->op != OP_EITHER || product->op != OP_PROD || !node_is_scalar(old) ||
        !is_over_rows(rewrite, product->operands[0]))
        return NULL;
    Graph *graph = rewrite->to;
    const Node *factors = rewritten_operand(rewrite, product, 0);
    const Node *sum = build_reduce_all(graph, OP_SUM, BUILD(graph, OP_LOG, factors));
    const Node *doubt = may_be_negative(((Respeller *)rewrite->state)->arena, graph, factors);
    build_check(graph, SUFFICE_ERROR_VALUE, CANNOT_MESSAGE,
                NODES(FORMULA(graph, "sum, doubt: sum == sum | ~doubt", sum, doubt)));
    return sum;
}

static bool follow_elements(void *state, const Node *user, size_t operand) {
    (void)state;
    return is_scalar_arithmetic(user) && !node_is_scalar(user->operands[operand]) &&
           (user->op != OP_EITHER || operand == 0);
}

static const Node *keep_scalar(Copy *copy, const Node *node) {
    (void)copy;
    return node_is_scalar(node) ? node : NULL;
}

/* A reduction of every element does not mind their shape: f(X.ravel()) is taken as f(X). */
static const Node *without_reshape(Rewrite *rewrite, const Node *old) {
    if (op_family(old->op) != FAMILY_REDUCTION || !node_is_scalar(old) || old->operand_count > 1)
        return NULL;
    Arena *arena = ((Respeller *)rewrite->state)->arena;
    Copy copy = {rewrite->to, {.arena = arena}, .replace = keep_scalar};
    const Shape *shape = NULL;
    Nodes cone = cone_of(arena, old->operands[0], follow_elements, NULL);
    for (size_t i = 0; i < cone.count; i++) {
        const Node *node = cone.items[i];
        if (is_scalar_arithmetic(node))
            continue;
        if (node->op != OP_RESHAPE || node_rank(node->operands[0]) <= node_rank(node) ||
            !is_over_rows(rewrite, node->operands[0]) ||
            (shape && shape != node->operands[0]->type.shape))
            return NULL;
        shape = node->operands[0]->type.shape;
        node_map_put(&copy.done, rewritten(rewrite, node), rewritten_operand(rewrite, node, 0));
    }
    if (!shape)
        return NULL;
    const Node *flat = rewritten_operand(rewrite, old, 0), *whole = copy_node(&copy, flat);
    const Node *counts[] = {build_element_count(rewrite->to, whole->type.shape),
                            build_element_count(rewrite->to, flat->type.shape)};
    build_check(rewrite->to, SUFFICE_ERROR_VALUE, "cannot reshape {} elements into {}",
                NODES(build_op(rewrite->to, OP_EQUAL, counts, 2), counts[0], counts[1]));
    return build_reduce_all(rewrite->to, old->op, whole);
}

static const Node *respell_node(Rewrite *rewrite, const Node *old) {
    const Node *other = sum_of_logs(rewrite, old);
    other = other ? other : without_reshape(rewrite, old);
    ((Respeller *)rewrite->state)->has_changed |= other != NULL;
    return other ? other : rewrite_copy(rewrite, old);
}

const Graph *respell(Arena *arena, const Graph *graph, const Binding *bindings) {
    Respeller respeller = {arena, bindings, false};
    graph = graph_rewrite(arena, graph, respell_node, &respeller);
    if (!respeller.has_changed)
        return graph;
    return pipeline_run(&(Pipeline){.arena = arena}, graph, STAGE_CANONICAL, STAGE_CANONICAL);
}
