/* Whole-number variables: Poisson by its statistics, and the rest by trying each value. */
#include <math.h>

#include "driver/conditional/query.h"

enum { MOST_CATEGORIES = 4096, LONGEST_GAP = 64 };

/* Each element's log-density at one value, up to a constant; or NULL outside the support. */
static const double *logits_at(Query *query, double value) {
    query_fill(query, value);
    if (query->point.rank > 0)
        return query_terms(query);
    double *logit = NEW(query->arena, double);
    *logit = query_value(query);
    return query->refusal == SUFFICE_ERROR_INTERNAL ? logit : NULL;
}

static bool any_possible(const Query *query, const double *logits) {
    for (int64_t i = 0; logits && i < query->size; i++)
        if (isfinite(logits[i]))
            return true;
    return false;
}

static void give_poisson(Query *query) {
    const Dependence *dependence = &query->variable->dependence;
    const double *at[] = {logits_at(query, 0), logits_at(query, 1), logits_at(query, 2)};
    if (dependence->bound || !at[0] || !at[1] || !at[2])
        query_refuse(query, dependence->bound, "is truncated");
    double *rates = query_give(query, "poisson", "mu", 0);
    for (int64_t i = 0; i < query->size; i++) {
        double factorials = ((2 * at[1][i]) - at[0][i] - at[2][i]) / M_LN2;
        if (!(fabs(factorials - 1) <= 1e-9 + (1e-14 * fabs(at[0][i]))))
            query_refuse(query, NULL,
                         "is truncated, or has another power of the factorial than a Poisson's");
        rates[i] = exp(at[1][i] - at[0][i]);
    }
}

typedef LIST(const double *) Logits;

/* Up to the last value that is possible. A long gap, or an index out of bounds, is the end. */
static Logits try_values(Query *query) {
    Logits logits = {0};
    size_t possible = 0,
           most = query->variable->input->type.dtype == SUFFICE_BOOL ? 2 : MOST_CATEGORIES;
    size_t gap =
        query->variable->dependence.bound || query->variable->dependence.is_index ? LONGEST_GAP : 2;
    while (logits.count < most && logits.count < possible + gap) {
        const double *own = logits_at(query, (double)logits.count);
        if (query->refusal == SUFFICE_ERROR_INDEX) {
            possible = logits.count;
            break;
        }
        PUSH(query->arena, &logits, own);
        possible = any_possible(query, own) ? logits.count : possible;
    }
    if (possible + gap > MOST_CATEGORIES ||
        (most > 2 && any_possible(query, logits_at(query, 1e6))))
        query_refuse(query, NULL,
                     "is not standard: it is not Poisson, and has too many values to list");
    if (most > 2 && !query->variable->dependence.is_index &&
        any_possible(query, logits_at(query, -1)))
        query_refuse(query, NULL, "is not standard: it can be negative");
    logits.count = possible < 2 ? 2 : possible;
    return logits;
}

/* One element's probabilities. NaN counts as impossible. */
static void normalise(const Query *query, Logits logits, int64_t element, double *shares) {
    double top = -INFINITY, total = 0;
    for (size_t k = 0; k < logits.count; k++) {
        shares[k] = logits.items[k] && !isnan(logits.items[k][element]) ? logits.items[k][element]
                                                                        : -INFINITY;
        top = fmax(top, shares[k]);
    }
    if (!isfinite(top))
        query_refuse(query, NULL, "has no finite density at these values of the others");
    for (size_t k = 0; k < logits.count; k++)
        total += shares[k] = exp(shares[k] - top);
    for (size_t k = 0; k < logits.count; k++)
        shares[k] /= total;
}

void find_discrete(Query *query) {
    const Dependence *dependence = &query->variable->dependence;
    if (query->point.rank > 0 && !query->variable->by_element)
        query_refuse(query, NULL,
                     "is not standard: it is not a vector whose elements are independent");
    if ((dependence->statistics | OF_V) == (OF_V | OF_LOG_FACTORIAL) &&
        query->variable->input->type.dtype != SUFFICE_BOOL) {
        give_poisson(query);
        return;
    }
    Logits logits = try_values(query);
    if (logits.count == 2 && !dependence->is_index) {
        double *chances = query_give(query, "bernoulli", "p", 0), shares[2];
        for (int64_t i = 0; i < query->size; i++) {
            normalise(query, logits, i, shares);
            chances[i] = shares[1];
        }
        return;
    }
    static const int64_t ONE_DRAW = 1;
    query->result->parameters[query->result->parameter_count++] = (suffice_family_parameter){
        "n", .value = suffice_tensor_view(&ONE_DRAW, SUFFICE_I64, 0, NULL)};
    double *shares = query_give(query, "multinomial", "p", (int64_t)logits.count);
    for (int64_t i = 0; i < query->size; i++)
        normalise(query, logits, i, shares + ((size_t)i * logits.count));
}
