/* Continuous families. The statistics narrow the choice and the support settles it. A statistic's
 * coefficient is read from the gradient at a point so extreme that the other statistic is lost in
 * rounding, so nothing cancels. */
#include <math.h>

#include "driver/conditional/query.h"
#include "driver/fit/metric.h"

typedef enum { BELOW_ZERO = 1, UP_TO_ONE = 2, ABOVE_ONE = 4 } Stretch;

typedef enum { NORMAL, GAMMA, INVERSE_GAMMA, BETA } Kind;

typedef struct {
    const char *name, *parameters[2];
    unsigned statistics, support;
} Distribution;

static const Distribution FAMILIES[] = {
    [NORMAL] = {"norm",
                {"loc", "scale"},
                OF_V | OF_SQUARE | OF_PRODUCTS,
                BELOW_ZERO | UP_TO_ONE | ABOVE_ONE},
    [GAMMA] = {"gamma", {"a", "scale"}, OF_LOG | OF_V, UP_TO_ONE | ABOVE_ONE},
    [INVERSE_GAMMA] = {"invgamma", {"a", "scale"}, OF_LOG | OF_INVERSE, UP_TO_ONE | ABOVE_ONE},
    [BETA] = {"beta", {"a", "b"}, OF_LOG | OF_LOG_ONE_MINUS, UP_TO_ONE},
};

static _Noreturn void refuse_nowhere(Query *query) {
    query_refuse(
        query, NULL,
        arena_printf(query->arena, "has no finite density at these values of the others%s%s%s",
                     query->complaint ? " (" : "", query->complaint ? query->complaint : "",
                     query->complaint ? ")" : ""));
}

/* The derivatives of a family's two statistics. */
static void slopes_at(Kind kind, double v, double slopes[2]) {
    slopes[0] = kind == NORMAL ? 1 : 1 / v;
    const double second[] = {
        [NORMAL] = 2 * v, [GAMMA] = 1, [INVERSE_GAMMA] = -1 / (v * v), [BETA] = -1 / (1 - v)};
    slopes[1] = second[kind];
}

/* Each element's two coefficients. Less extreme points serve a density that underflows at these. */
static void find_coefficients(Query *query, Kind kind, double *first, double *second) {
    for (int exponent = 100; exponent > 0; exponent /= 3) {
        double far = ldexp(1, exponent), near = 1 / far;
        const double points[][2] = {[NORMAL] = {0, far},
                                    [GAMMA] = {near, far},
                                    [INVERSE_GAMMA] = {far, near},
                                    [BETA] = {near / 2, 1 - (fmax(near, 0x1p-50) / 2)}};
        double slopes[2][2], *gradients[2];
        for (int side = 0; side < 2; side++) {
            slopes_at(kind, points[kind][side], slopes[side]);
            query_fill(query, points[kind][side]);
            gradients[side] = query_gradient(query);
        }
        if (!gradients[0] || !gradients[1])
            continue;
        double determinant = (slopes[0][0] * slopes[1][1]) - (slopes[0][1] * slopes[1][0]);
        for (int64_t i = 0; i < query->size; i++) {
            double a = gradients[0][i], b = gradients[1][i];
            first[i] = ((a * slopes[1][1]) - (b * slopes[0][1])) / determinant;
            second[i] = ((b * slopes[0][0]) - (a * slopes[1][0])) / determinant;
            if (fabs(second[i] * slopes[0][1] / slopes[0][0]) > 1e5 * fmax(1, fabs(first[i])))
                query_refuse(query, NULL, "has a scale too far from 1 to be found accurately");
            if (fabs(second[i] * slopes[1][1]) < 1e-6 * fabs(b))
                second[i] = 0;
        }
        return;
    }
    refuse_nowhere(query);
}

/* An element with no log of its own may be the one that the tests have left out. */
static void require_bounded(Query *query, int64_t element, double outside) {
    query_fill(query, 0.5);
    ((double *)query->point.data)[element] = outside;
    if (query->size > 1 && isfinite(query_value(query)))
        query_refuse(query, NULL, "does not have the same support in every element");
}

static void give_independent(Query *query, Kind kind) {
    const Distribution *family = &FAMILIES[kind];
    double *a = query_give(query, family->name, family->parameters[0], 0);
    double *b = query_give(query, family->name, family->parameters[1], 0);
    find_coefficients(query, kind, a, b);
    for (int64_t i = 0; i < query->size; i++) {
        if (kind != NORMAL && a[i] + 1 == 1)
            require_bounded(query, i, -1);
        if (kind == BETA && b[i] + 1 == 1)
            require_bounded(query, i, 2);
        const double values[][2] = {[NORMAL] = {-0.5 * a[i] / b[i], sqrt(-0.5 / b[i])},
                                    [GAMMA] = {a[i] + 1, -1 / b[i]},
                                    [INVERSE_GAMMA] = {-a[i] - 1, -b[i]},
                                    [BETA] = {a[i] + 1, b[i] + 1}};
        a[i] = values[kind][0];
        b[i] = values[kind][1];
        if (!(isfinite(a[i]) && isfinite(b[i]) && b[i] > 0 && (kind == NORMAL || a[i] > 0)))
            query_refuse(query, NULL, IMPROPER);
    }
}

/* Minus the Hessian, which is the same everywhere. */
static double *find_precision(Query *query) {
    int64_t n = query->size;
    query_fill(query, 0);
    const double *origin = query_gradient(query);
    double *precision = NEW_ARRAY(query->arena, double, (size_t)(n * n)),
           *point = query->point.data;
    for (int64_t i = 0; i < n; i++) {
        const double *gradient = NULL;
        for (int exponent = 100; exponent > 0 && origin && !gradient; exponent /= 3) {
            point[i] = ldexp(1, exponent);
            gradient = query_gradient(query);
        }
        if (!gradient)
            refuse_nowhere(query);
        for (int64_t k = 0; k < n; k++)
            precision[(i * n) + k] = (origin[k] - gradient[k]) / point[i];
        point[i] = 0;
    }
    return precision;
}

static void give_multivariate_normal(Query *query) {
    enum { MOST_ELEMENTS = 4096, NEWTON_STEPS = 3 };
    int64_t n = query->size;
    if (query->point.rank != 1 || n > MOST_ELEMENTS)
        query_refuse(query, NULL,
                     "is jointly normal, but is not a vector of at most 4096 elements");
    double *mean = query_give(query, "multivariate_normal", "mean", 0);
    double *covariance = query_give(query, "multivariate_normal", "cov", n);
    if (!invert_positive_definite(query->arena, find_precision(query), n, covariance))
        query_refuse(query, NULL, IMPROPER);
    /* One step from zero reaches the mean. The others recover what a poor condition has lost. */
    double *point = query->point.data;
    for (int step = 0; step < NEWTON_STEPS; step++) {
        const double *gradient = query_gradient(query);
        for (int64_t i = 0; gradient && i < n * n; i++)
            point[i / n] += covariance[i] * gradient[i % n];
    }
    for (int64_t i = 0; i < n; i++)
        mean[i] = point[i];
}

static void give_dirichlet(Query *query) {
    double share = 1 / (double)query->size;
    if (query->variable->dependence.statistics & ~OF_LOG)
        query_refuse(query, query->variable->dependence.other, "sums to 1, but is not Dirichlet");
    if (!query->variable->dependence.assumes_sum &&
        (query_allows(query, 0.99 * share) || query_allows(query, 1.01 * share)))
        query_refuse(query, NULL, "is truncated by a test of its sum");
    query_fill(query, share);
    const double *gradient = query_gradient(query);
    if (!gradient)
        refuse_nowhere(query);
    double *alpha = query_give(query, "dirichlet", "alpha", 0);
    for (int64_t i = 0; i < query->size; i++) {
        alpha[i] = (gradient[i] * share) + 1;
        if (!(alpha[i] > 0))
            query_refuse(query, NULL, IMPROPER);
    }
}

/* Every test is against 0 or 1, so one point speaks for each stretch between them. */
static unsigned find_support(Query *query) {
    const Dependence *dependence = &query->variable->dependence;
    if (!dependence->is_tested && !(dependence->statistics & ~FAMILIES[NORMAL].statistics))
        return FAMILIES[NORMAL].support;
    return (query_allows(query, -0.75) ? BELOW_ZERO : 0U) |
           (query_allows(query, 1.25) ? ABOVE_ONE : 0U) |
           (query_allows(query, 0.75) ? UP_TO_ONE : 0U);
}

void find_continuous(Query *query) {
    const Dependence *dependence = &query->variable->dependence;
    bool is_square = query->point.rank == 2 && query->point.shape[0] == query->point.shape[1];
    if (is_square && (dependence->statistics & OF_OTHER) && find_wishart(query))
        return;
    bool fits_any = false;
    for (size_t kind = 0; kind < COUNT_OF(FAMILIES); kind++)
        fits_any |= !(dependence->statistics & ~FAMILIES[kind].statistics);
    if (!fits_any)
        query_refuse(query, dependence->other, "is not standard: no family has its statistics");
    if (dependence->bound)
        query_refuse(query, dependence->bound, "is truncated, by a bound other than 0 or 1");
    if (dependence->tests_sum) {
        give_dirichlet(query);
        return;
    }
    unsigned support = find_support(query);
    if (!support)
        refuse_nowhere(query);
    for (Kind kind = NORMAL; kind <= BETA; kind++) {
        if ((dependence->statistics & ~FAMILIES[kind].statistics) ||
            support != FAMILIES[kind].support)
            continue;
        if (dependence->statistics & OF_PRODUCTS)
            give_multivariate_normal(query);
        else
            give_independent(query, kind);
        return;
    }
    query_refuse(query, NULL,
                 "is truncated or improper: no family has its statistics on its support");
}
