/* Terms that separate because a column holds only zeros and ones. Unless it is a bool, that is
 * presumed where the formula makes no sense otherwise, and is checked on the rows. */
#include "ir/formula.h"
#include "passes/canonical.h"
#include "passes/rules.h"
#include "passes/separate/separator.h"

/* For each cell, whether the presumption holds. */
static const Node *presume_binary(Analysis *analysis, const Node *k) {
    Separator *separator = analysis->separator;
    Leaf *leaf =
        leaf_for(separator, analysis->span,
                 FORMULA(separator->data, "k: k == 0 | k == 1", leaf_of(separator, k)->data));
    leaf->is_guard = separator->presumes = true;
    return leaf_at(separator, leaf, AT_LOW);
}

/* A column times a function of keys and parameters. */
typedef struct {
    const Node *column, *value;
} Option;

static bool match_option(Analysis *analysis, const Node *node, Option *option) {
    node = written_form(node);
    for (size_t i = 0; node->op == OP_MUL && i < 2; i++) {
        const Node *column = node->operands[i], *value = node->operands[1 - i];
        if (!role_is_data(role_of(analysis->separator, column)))
            continue;
        bool is_over_rows = role_of(analysis->separator, value).span != NULL;
        *option = (Option){column, is_over_rows ? form_of(analysis, value)->cell : value};
        return option->value != NULL;
    }
    return false;
}

static const Node *before_casts(const Node *node) {
    node = written_form(node);
    while (node->op == OP_ASTYPE && node->operands[0]->type.dtype != SUFFICE_F64 &&
           (node->operands[0]->type.dtype != SUFFICE_F32 || node_is_float(node)))
        node = written_form(node->operands[0]);
    return node;
}

/* Whether `rest` is 1 - k, or ~k for a bool. */
static bool is_complement(const Node *rest, const Node *k) {
    rest = before_casts(rest);
    bool is_not = rest->op == OP_INVERT && rest->type.dtype == SUFFICE_BOOL;
    const Node *taken = is_not ? rest->operands[0] : match_one_minus(rest);
    return taken && before_casts(taken) == before_casts(k);
}

/* The option that is not taken is still multiplied by zero, which need not give zero. */
static Polynomial option_terms(Analysis *analysis, Option taken, Option other) {
    Separator *separator = analysis->separator;
    const Node *column = leaf_of(separator, taken.column)->data;
    const Node *log = FORMULA(separator->graph, "a, b: log(a + where(abs(b) < inf, real(0), nan))",
                              taken.value, other.value);
    return polynomial_scale(separator, polynomial_weight(separator, analysis->span, column), OP_MUL,
                            log);
}

bool log_of_choice(Analysis *analysis, const Node *log, Form *form) {
    Separator *separator = analysis->separator;
    if (log->op != OP_LOG || node_rank(log) != 1 || log->type.dtype != SUFFICE_F64)
        return false;
    const Node *sum = written_form(log->operands[0]);
    Option a, b;
    if (sum->op != OP_ADD || !match_option(analysis, sum->operands[0], &a) ||
        !match_option(analysis, sum->operands[1], &b))
        return false;
    const Node *k = is_complement(a.column, b.column) ? b.column : a.column;
    bool is_bool = before_casts(k)->type.dtype == SUFFICE_BOOL;
    if ((k != b.column && !is_complement(b.column, k)) || (!is_bool && !separator->may_presume))
        return false;
    *form = (Form){.polynomial = polynomial_add(separator, option_terms(analysis, a, b),
                                                option_terms(analysis, b, a)),
                   .holds = build_bool(separator->graph, true)};
    if (!is_bool)
        form->holds = presume_binary(analysis, k);
    return form->polynomial.terms.count > 0;
}

/* Whether the node is 2*k - 1 or 1 - 2*k, which turn zeros and ones into signs. */
static bool gives_signs(const Node *node) {
    for (size_t i = 0; node->op == OP_SUB && i < 2; i++) {
        const Node *twice = written_form(node->operands[i]);
        if (node_is_constant(node->operands[1 - i], 1) && twice->op == OP_MUL &&
            (node_is_constant(twice->operands[0], 2) || node_is_constant(twice->operands[1], 2)))
            return true;
    }
    return false;
}

/* Whether a walk to the columns that a node reads stops here. */
static bool is_column(Separator *separator, const Node *node) {
    Role role = role_of(separator, node);
    return !is_scalar_arithmetic(node) || (role_is_data(role) && node->type.dtype == SUFFICE_BOOL);
}

static bool leads_to_column(void *state, const Node *user, size_t operand) {
    return !is_column(state, user) && role_of(state, user->operands[operand]).span &&
           (user->op != OP_EITHER || operand == 0);
}

static const Node *keep_unless_over_rows(Copy *copy, const Node *node) {
    return role_of(copy->state, node).span ? NULL : node;
}

bool function_of_choice(Analysis *analysis, const Node *node, Form *form) {
    Separator *separator = analysis->separator;
    if (node_rank(node) != 1 || node->type.dtype != SUFFICE_F64 || is_column(separator, node))
        return false;
    Copy copy = {
        separator->graph, {.arena = separator->arena}, keep_unless_over_rows, .state = separator};
    Nodes cone = cone_of(separator->arena, node, leads_to_column, separator);
    const Node *k = NULL;
    bool has_signs = false;
    for (size_t i = 0; i < cone.count; i++) {
        const Node *step = cone.items[i];
        bool is_data = role_is_data(role_of(separator, step));
        has_signs |= is_data && gives_signs(step);
        if (!is_column(separator, step))
            continue;
        if (is_data ? k != NULL : !form_of(analysis, step)->cell)
            return false;
        if (is_data)
            k = step;
        else
            node_map_put(&copy.done, step, form_of(analysis, step)->cell);
    }
    bool is_bool = k && k->type.dtype == SUFFICE_BOOL;
    if (!k || !(is_bool || (has_signs && separator->may_presume)))
        return false;
    const Node *key =
        node_at(separator, is_bool ? k : FORMULA(separator->graph, "k: k == 1", k), AT_KEYS);
    node_map_put(&copy.done, k, build_astype(separator->graph, key, k->type.dtype));
    *form =
        (Form){.polynomial = polynomial_constant(separator, analysis->span, copy_node(&copy, node)),
               .holds = is_bool ? build_bool(separator->graph, true) : presume_binary(analysis, k)};
    return true;
}
