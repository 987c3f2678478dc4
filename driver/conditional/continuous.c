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

/* A family's two coefficients are the intercept and the slope of a line. Along it runs this
 * function of the coordinate, against the gradient, which but for a normal is times the coordinate.
 */
static double abscissa(Kind kind, double u) {
    const double values[] = {
        [NORMAL] = 2 * u, [GAMMA] = u, [INVERSE_GAMMA] = -1 / u, [BETA] = -u / (1 - u)};
    return values[kind];
}

/* The coordinate whose abscissa is about this large. */
static double coordinate_for(Kind kind, double size) {
    if (kind == BETA)
        return size < 1 ? size / 2 : 1 - fmax(0.5 / size, 0x1p-51);
    return kind == INVERSE_GAMMA ? 1 / size : size;
}

/* A point of each element's line. */
typedef struct {
    double *x, *y;
} Reading;

/* At abscissas 2**exponent times the centres. False if the density or its gradient is not finite.
 */
static bool read_line(Query *query, Kind kind, const double *centres, int exponent,
                      Reading *reading) {
    for (int64_t i = 0; i < query->size; i++)
        query_set(
            query, i,
            kind == NORMAL && exponent < 0 ? 0 : coordinate_for(kind, ldexp(centres[i], exponent)));
    reading->y = query_gradient(query);
    reading->x = NEW_ARRAY(query->arena, double, (size_t)query->size);
    const double *u = coordinate_at_point(query);
    for (int64_t i = 0; reading->y && i < query->size; i++) {
        reading->x[i] = abscissa(kind, u[i]);
        reading->y[i] *= kind == NORMAL ? 1 : u[i] / (query->slopes ? query->slopes[i] : 1);
    }
    return reading->y != NULL;
}

/* Less extreme points serve a density that underflows, or a shift that rounds them away. */
static bool read_far_out(Query *query, Kind kind, const double *centres, int sign,
                         Reading *reading) {
    for (int exponent = 100; exponent > 0; exponent /= 3)
        if (read_line(query, kind, centres, sign * exponent, reading))
            return true;
    return false;
}

typedef struct {
    double *first, *second, *centres;
    bool has_moved;
} Lines;

/* Where one coefficient is lost beside the other at both points, the scale is far from the centre,
 * which then moves. A slope that is lost counts as zero. */
static bool fit_lines(Query *query, Kind kind, Lines *lines) {
    Reading near, far;
    if (!read_far_out(query, kind, lines->centres, -1, &near) ||
        !read_far_out(query, kind, lines->centres, 1, &far))
        return false;
    lines->has_moved = false;
    for (int64_t i = 0; i < query->size; i++) {
        double slope = (far.y[i] - near.y[i]) / (far.x[i] - near.x[i]), centre = lines->centres[i];
        double rise = fabs(slope * far.x[i]), size = fmax(fabs(far.y[i]), kind != NORMAL);
        lines->first[i] = near.y[i] - (slope * near.x[i]);
        lines->second[i] = rise < 1e-6 * size ? 0 : slope;
        if (fabs(slope * near.x[i]) > fmax(1, fabs(lines->first[i])))
            lines->centres[i] = fabs(1 / slope);
        else if (kind != BETA && rise <= 0.25 * size)
            lines->centres[i] = fmin(centre * 0x1p100, 0x1p800);
        lines->has_moved |= lines->centres[i] != centre;
    }
    return true;
}

/* So far from 1, a gradient may underflow, which would look like a slope. A further point tells. */
static void confirm_lines(Query *query, Kind kind, const Lines *lines) {
    for (int64_t i = 0; i < query->size; i++)
        lines->centres[i] = lines->second[i] == 0 ? 1
                                                  : fmax(fabs(lines->first[i]), kind != NORMAL) /
                                                        fabs(lines->second[i]);
    Reading third;
    bool holds = read_line(query, kind, lines->centres, 3, &third);
    for (int64_t i = 0; holds && i < query->size; i++) {
        double rise = lines->second[i] * third.x[i], first = lines->first[i];
        holds = lines->second[i] == 0 ||
                fabs(third.y[i] - first - rise) <= 1e-10 * (fabs(first) + fabs(rise));
    }
    if (!holds)
        query_refuse(query, NULL, "is improper, or has a scale too far from 1 to be found");
}

/* Each element's two coefficients. */
static void find_coefficients(Query *query, Kind kind, Lines lines) {
    enum { MOST_MOVES = 12 };
    static const double STARTS[] = {1, 0x1p-300, 0x1p300, 0x1p-600, 0x1p600};
    lines.centres = NEW_ARRAY(query->arena, double, (size_t)query->size);
    size_t tries = 0;
    do {
        if (tries == COUNT_OF(STARTS))
            refuse_nowhere(query);
        for (int64_t i = 0; i < query->size; i++)
            lines.centres[i] = STARTS[tries];
        tries++;
    } while (!fit_lines(query, kind, &lines));
    if (tries == 1 && !lines.has_moved)
        return;
    for (int moves = 0; lines.has_moved && moves < MOST_MOVES; moves++)
        if (!fit_lines(query, kind, &lines))
            break;
    confirm_lines(query, kind, &lines);
}

/* An element with no log of its own may be the one that the tests have left out. */
static void require_bounded(Query *query, int64_t element, double outside) {
    query_fill(query, 0.5);
    query_set(query, element, outside);
    if (query->size > 1 && isfinite(query_value(query)))
        query_refuse(query, NULL, "does not have the same support in every element");
}

/* From the coordinate's distribution to the variable's. */
static void give_shift(Query *query, Kind kind, double *a, double *b) {
    double *locs = query_give(query, FAMILIES[kind].name, "loc", 0);
    double *scales = kind == BETA ? query_give(query, FAMILIES[kind].name, "scale", 0) : b;
    for (int64_t i = 0; i < query->size; i++) {
        locs[i] = query->locs[i];
        scales[i] = (kind == BETA ? 1 : b[i]) / fabs(query->slopes[i]);
        if (query->slopes[i] > 0)
            continue;
        if (kind != BETA)
            query_refuse(query, query->variable->dependence.coordinate,
                         "is the mirror image of a standard one");
        double other = a[i];
        a[i] = b[i];
        b[i] = other;
        locs[i] -= scales[i];
    }
}

static void give_independent(Query *query, Kind kind) {
    const Distribution *family = &FAMILIES[kind];
    double *a = query_give(query, family->name, family->parameters[0], 0);
    double *b = query_give(query, family->name, family->parameters[1], 0);
    find_coefficients(query, kind, (Lines){a, .second = b});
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
    if (query->slopes)
        give_shift(query, kind, a, b);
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
    query->result->parameters[1].labels[1] = query->labels[0];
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

/* Support is tried with all the elements alike. A test inside it, as in `v[0] < 1 or v[1] > 1`, may
 * pass there and still cut out points whose elements differ. */
static bool may_cut_across(const Query *query, unsigned support) {
    const Dependence *dependence = &query->variable->dependence;
    return query->size > 1 && ((dependence->splits_at_zero && (support & BELOW_ZERO)) ||
                               (dependence->splits_at_one && (support & ABOVE_ONE)));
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
    coordinate_start(query);
    unsigned support = find_support(query);
    if (!support)
        refuse_nowhere(query);
    for (Kind kind = NORMAL; kind <= BETA; kind++) {
        if ((dependence->statistics & ~FAMILIES[kind].statistics) ||
            support != FAMILIES[kind].support)
            continue;
        if (may_cut_across(query, support))
            query_refuse(query, NULL, "is truncated, by a test of its elements");
        if (dependence->statistics & OF_PRODUCTS)
            give_multivariate_normal(query);
        else
            give_independent(query, kind);
        return;
    }
    query_refuse(query, NULL,
                 "is truncated or improper: no family has its statistics on its support");
}
