/* The factorisation is written here because loading LAPACK takes longer than most fits do. */
#include "driver/fit/metric.h"

#include <math.h>
#include <string.h>

Metric metric_create(const Objective *objective) {
    size_t n = objective->size;
    return (Metric){.size = n,
                    .hessian = NEW_ARRAY(objective->arena, double, n *n),
                    .scale = NEW_ARRAY(objective->arena, double, n),
                    .factor = NEW_ARRAY(objective->arena, double, n *n)};
}

static double dot(const double *a, const double *b, size_t count) {
    enum { LANES = 8 };
    double sums[LANES] = {0}, total = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

/* An entry that is not finite counts as zero off the diagonal, and forces a shift on it. */
static double scaled_entry(const Metric *metric, size_t i, size_t k) {
    if (metric->scale[i] == 0 || metric->scale[k] == 0)
        return i == k;
    double entry = metric->hessian[(i * metric->size) + k] * metric->scale[i] * metric->scale[k];
    return isfinite(entry) ? entry : 0;
}

/* Cholesky's method. Returns false if the shifted matrix is not positive definite. */
static bool factorise(Metric *metric) {
    size_t n = metric->size;
    for (size_t i = 0; i < n; i++) {
        double *row = &metric->factor[i * n];
        for (size_t k = 0; k < i; k++) {
            const double *above = &metric->factor[k * n];
            row[k] = (scaled_entry(metric, i, k) - dot(row, above, k)) / above[k];
        }
        double pivot = scaled_entry(metric, i, i) + metric->shift - dot(row, row, i);
        if (!(pivot > 1e-14))
            return false;
        row[i] = sqrt(pivot);
    }
    return true;
}

void metric_update(Metric *metric, Objective *objective, const Point *point, const bool *is_held) {
    objective_hessian(objective, point, metric->hessian);
    bool is_flat_somewhere = false;
    for (size_t i = 0; i < metric->size; i++) {
        double curvature = fabs(metric->hessian[i * (metric->size + 1)]);
        if (!isnormal(curvature)) { /* then a unit step is as long as the element is large */
            curvature = fabs(point->gradient[i]) / fmax(fabs(point->x[i]), 1);
            is_flat_somewhere |= !is_held[i] && isnormal(curvature);
        }
        metric->scale[i] = is_held[i] ? 0 : isnormal(curvature) ? 1 / sqrt(curvature) : 1;
    }
    metric->shift = is_flat_somewhere ? 1 : 0;
    while (!factorise(metric) && isfinite(metric->shift))
        metric->shift = metric->shift == 0     ? 1e-10
                        : metric->shift < 1e-3 ? metric->shift * 100
                                               : metric->shift * 4;
    /* A shift that barely suffices would send the step far along one direction. */
    if (metric->shift > 0) {
        metric->shift *= 2;
        factorise(metric);
    }
}

void metric_round_gradient(const Metric *metric, double *gradient) {
    for (size_t i = 0; i < metric->size; i++) {
        const double *row = &metric->factor[i * metric->size];
        gradient[i] = (gradient[i] * metric->scale[i] - dot(row, gradient, i)) / row[i];
    }
}

void metric_plain_step(const Metric *metric, double *step) {
    for (size_t i = metric->size; i-- > 0;) {
        const double *row = &metric->factor[i * metric->size];
        double solved = step[i] / row[i];
        for (size_t k = 0; k < i; k++)
            step[k] -= row[k] * solved;
        step[i] = solved * metric->scale[i];
    }
}

double metric_newton_step(const Metric *metric, const double *gradient, double *step) {
    for (size_t i = 0; i < metric->size; i++)
        step[i] = -gradient[i];
    metric_round_gradient(metric, step);
    double decrement = dot(step, step, metric->size);
    metric_plain_step(metric, step);
    return decrement;
}

void metric_inverse_row(const Metric *metric, size_t index, double *row) {
    memset(row, 0, metric->size * sizeof(double));
    row[index] = 1;
    metric_round_gradient(metric, row);
    metric_plain_step(metric, row);
}

bool invert_positive_definite(Arena *arena, const double *matrix, int64_t size, double *inverse) {
    size_t n = (size_t)size;
    Metric metric = metric_create(&(Objective){.arena = arena, .size = n});
    memcpy(metric.hessian, matrix, n * n * sizeof(double));
    for (size_t i = 0; i < n; i++) {
        if (!(matrix[i * (n + 1)] > 0))
            return false;
        metric.scale[i] = 1 / sqrt(matrix[i * (n + 1)]);
    }
    if (!factorise(&metric))
        return false;
    for (size_t i = 0; i < n; i++) {
        metric_inverse_row(&metric, i, &inverse[i * n]);
        for (size_t k = 0; k < i; k++)
            inverse[(k * n) + i] = inverse[(i * n) + k];
    }
    return true;
}
