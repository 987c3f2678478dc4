/* A determinant is found by loops that no rule reads, so the Wishart family is recognised by its
 * values: two gradients fix a * logdet(V) + sum(B * V), which must then give the log-density at
 * matrices of other shapes and sizes. */
#include <math.h>

#include "driver/conditional/query.h"
#include "driver/fit/metric.h"

static double *gradient_at_multiple(Query *query, int64_t n, double scale) {
    query_fill(query, 0);
    for (int64_t i = 0; i < n; i++)
        ((double *)query->point.data)[i * (n + 1)] = scale;
    return query_gradient(query);
}

/* Sets the point to L * L.T for a triangular L with no pattern, and gives its log-determinant. */
static double set_test_matrix(Query *query, int64_t n, int trial, double scale) {
    double *lower = NEW_ARRAY(query->arena, double, (size_t)(n * n)), *point = query->point.data,
           logs = 0;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t k = 0; k <= i; k++) {
            double wobble = sin((double)(trial + 1) * (double)((7 * i) + (3 * k) + 2));
            lower[(i * n) + k] = sqrt(scale) * (i == k ? exp(wobble) : wobble / (double)n);
        }
        logs += 2 * log(lower[i * (n + 1)]);
    }
    query_fill(query, 0);
    for (int64_t i = 0; i < n * n; i++)
        for (int64_t k = 0; k < n; k++)
            point[i] += lower[(i / n * n) + k] * lower[(i % n * n) + k];
    return logs;
}

/* Sets the point to a matrix whose correlations are all but 1 in size, of signs that change with
 * the trial, and whose diagonal is far from even. Gives its log-determinant. */
static double set_extreme_matrix(Query *query, int64_t n, int trial) {
    const double spike = 300;
    double *root = NEW_ARRAY(query->arena, double, (size_t)n), *point = query->point.data;
    double logs = log1p(spike * (double)n);
    for (int64_t i = 0; i < n; i++) {
        double size = exp(1.5 * sin((double)(trial + 1) * (double)((5 * i) + 1)));
        root[i] = has_axis(trial, (int)(i % 3)) ? -size : size;
        logs += 2 * log(size);
    }
    for (int64_t i = 0; i < n * n; i++)
        point[i] = root[i / n] * root[i % n] * (spike + (i / n == i % n));
    return logs;
}

static bool matches(Query *query, int64_t n, double a, const double *linear) {
    static const double SCALES[] = {1, 1, 0.3, 7, 1e-3, 1e3, 1e-8, 1e8, 1e-20, 1e20};
    enum { EXTREME_TRIALS = 8 };
    double constant = 0, base = 0;
    for (int trial = 0; trial < (int)COUNT_OF(SCALES) + EXTREME_TRIALS; trial++) {
        bool is_extreme = trial >= (int)COUNT_OF(SCALES);
        double logs = is_extreme ? set_extreme_matrix(query, n, trial)
                                 : set_test_matrix(query, n, trial, SCALES[trial]);
        double model = a * logs, size = fabs(model);
        for (int64_t i = 0; i < n * n; i++) {
            model += linear[i] * ((double *)query->point.data)[i];
            size += fabs(linear[i] * ((double *)query->point.data)[i]);
        }
        double value = query_value(query);
        if (trial == 0) {
            constant = value - model;
            base = size + fabs(value);
        }
        /* An extreme matrix is there to find a cut, and inverting it loses digits. */
        double tolerance = is_extreme ? 1e-5 : 1e-10;
        if (!(fabs(value - model - constant) <= tolerance * (size + base)))
            return false;
    }
    return true;
}

bool find_wishart(Query *query) {
    int64_t n = query->point.shape[0];
    const double far = 0x1p60;
    const double *small = gradient_at_multiple(query, n, 1 / far),
                 *large = gradient_at_multiple(query, n, far);
    if (!small || !large)
        return false;
    double a = (small[0] - large[0]) / far;
    double *linear = NEW_ARRAY(query->arena, double, (size_t)(n * n)),
           *inverse = NEW_ARRAY(query->arena, double, (size_t)(n * n));
    for (int64_t i = 0; i < n * n; i++) {
        linear[i] = (0.5 * (large[i] + large[(i % n * n) + (i / n)])) - (i % (n + 1) ? 0 : a / far);
        inverse[i] = -2 * linear[i];
    }
    if (!matches(query, n, a, linear))
        return false;
    if (query->variable->dependence.cut)
        query_refuse(query, query->variable->dependence.cut,
                     "is a Wishart that this test may truncate");
    double *scale = query_give(query, "wishart", "scale", 0);
    query->point.rank = 0;
    double *degrees = query_give(query, "wishart", "df", 0);
    *degrees = (2 * a) + (double)n + 1;
    if (!(*degrees > (double)n - 1) || !(inverse[0] > 1e-9 * fabs(a) / far) ||
        !invert_positive_definite(query->arena, inverse, n, scale))
        query_refuse(query, NULL, IMPROPER);
    return true;
}
