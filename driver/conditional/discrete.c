/* Whole-number variables: Poisson by its statistics, and the rest by trying each value. */
#include <math.h>

#include "driver/conditional/query.h"

enum { MOST_CATEGORIES = 4096, LONGEST_GAP = 64, MOST_PROBES = 256 };

static const char NOWHERE_FINITE[] = "has no finite density at these values of the others";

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

typedef LIST(const double *) Logits;

/* The least or greatest value that was found possible for an element, or NaN. */
static double end_of_support(Logits logits, int64_t element, bool greatest) {
    for (size_t step = 0; step < logits.count; step++) {
        size_t k = greatest ? logits.count - 1 - step : step;
        if (logits.items[k] && isfinite(logits.items[k][element]))
            return (double)k;
    }
    return NAN;
}

/* Whether some element can take this value while the others are at their least. */
static bool allows_alone(Query *query, Logits logits, double value) {
    for (int64_t i = 0; i < query->size; i++)
        query_set(query, i, end_of_support(logits, i, false));
    for (int64_t i = 0; i < query->size; i += 1 + ((query->size - 1) / MOST_PROBES)) {
        query_set(query, i, value);
        if (isfinite(query_value(query)))
            return true;
        query_set(query, i, end_of_support(logits, i, false));
    }
    return false;
}

/* Values are tried with all the elements alike. A test of the whole vector, such as any(v == 0),
 * may answer otherwise when they differ. */
static void require_untied(Query *query, Logits logits) {
    if (query->size < 2 || !query->variable->dependence.is_tested)
        return;
    for (int64_t i = 0; i < query->size; i++) {
        double end = end_of_support(logits, i, i % 2);
        if (isnan(end))
            query_refuse(query, NULL, NOWHERE_FINITE);
        query_set(query, i, end);
    }
    bool is_tied = !isfinite(query_value(query));
    for (size_t k = 0; k < logits.count; k++)
        is_tied = is_tied || (!logits.items[k] && allows_alone(query, logits, (double)k));
    double next = (double)logits.count;
    if (!is_tied && query->variable->input->type.dtype != SUFFICE_BOOL && !logits_at(query, next))
        is_tied = query->refusal != SUFFICE_ERROR_INDEX && allows_alone(query, logits, next);
    if (is_tied)
        query_refuse(query, NULL, "is truncated, by a test of the whole vector");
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
    require_untied(query, (Logits){.items = at, .count = COUNT_OF(at)});
}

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
        query_refuse(query, NULL, NOWHERE_FINITE);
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
    require_untied(query, logits);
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
