#include "driver/fit/kink.h"

#include <math.h>

enum { MAX_DOUBLINGS = 40, MAX_BISECTIONS = 80 };

/* The minimum lies between two points, at the first of which the value is still falling. */
typedef struct {
    Objective *objective;
    size_t index;
    double direction;
    Point before, beyond, trial;
} Bracket;

/* Moves one end to here. True if that is the far one. */
static bool try_end(Bracket *bracket, double x) {
    Point *trial = &bracket->trial;
    point_copy(bracket->objective, trial, &bracket->before);
    trial->x[bracket->index] = x;
    objective_evaluate(bracket->objective, &bracket->before, trial);
    bool is_beyond =
        isinf(trial->value) || trial->gradient[bracket->index] * bracket->direction >= 0;
    point_copy(bracket->objective, is_beyond ? &bracket->beyond : &bracket->before, trial);
    return is_beyond;
}

static double change_in(const Bracket *bracket, size_t index) {
    return fabs(bracket->beyond.gradient[index] - bracket->before.gradient[index]);
}

/* Returns the gradient's change across the first valid bracket. Zero, where the absolute value of a
 * parameter has its kink, is tried exactly. */
static double narrow(Bracket *bracket) {
    double change = 0;
    for (int i = 0; i < MAX_BISECTIONS; i++) {
        double a = bracket->before.x[bracket->index], b = bracket->beyond.x[bracket->index];
        double middle = (a < 0 && b > 0) || (a > 0 && b < 0) ? 0 : a + ((b - a) / 2);
        if (change == 0 && isfinite(bracket->beyond.value))
            change = change_in(bracket, bracket->index);
        if (middle == a || middle == b)
            break;
        try_end(bracket, middle);
    }
    return change;
}

static Bend bend_of(const Bracket *bracket, const Metric *metric, double first_change) {
    double jump = change_in(bracket, bracket->index);
    if (jump <= sqrt(bracket->objective->epsilon) * first_change)
        return BEND_SMOOTH;
    double slight = cbrt(bracket->objective->epsilon) * jump * metric->scale[bracket->index];
    for (size_t k = 0; k < metric->size; k++)
        if (k != bracket->index && change_in(bracket, k) * metric->scale[k] > slight)
            return BEND_OTHER;
    return BEND_KINK;
}

static Bend settle(Bracket *bracket, const Metric *metric, Point *point) {
    size_t index = bracket->index;
    double step = 1e-3 * fmax(fabs(point->x[index]), metric->scale[index]);
    point_copy(bracket->objective, &bracket->before, point);
    for (int i = 0; !try_end(bracket, point->x[index] + (bracket->direction * ldexp(step, i))); i++)
        if (i == MAX_DOUBLINGS)
            return BEND_OTHER;
    double change = narrow(bracket);
    if (isinf(bracket->beyond.value))
        return BEND_OTHER;
    /* Of two points that rounding alone tells apart, the one whose slope is between the two sides'.
     */
    const Point *best = &bracket->before, *other = &bracket->beyond;
    if (other->x[index] == 0 ||
        (best->x[index] != 0 && fabs(other->gradient[index]) < fabs(best->gradient[index])))
        best = other;
    if (best->value > point->value + (1e4 * bracket->objective->epsilon * fabs(point->value)))
        return BEND_OTHER;
    point_copy(bracket->objective, point, best);
    return bend_of(bracket, metric, change);
}

Bend settle_element(Objective *objective, const Metric *metric, Point *point, size_t index) {
    Objective brief = *objective;
    brief.arena = arena_create(objective->arena);
    Bracket bracket = {objective,
                       index,
                       point->gradient[index] > 0 ? -1 : 1,
                       point_create(&brief),
                       point_create(&brief),
                       point_create(&brief)};
    Bend bend = settle(&bracket, metric, point);
    arena_destroy(brief.arena);
    return bend;
}
