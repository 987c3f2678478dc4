#include "ir/special.h"

#include <math.h>

static const long double PI = 3.141592653589793238462643383279502884L;
static const long double ROOT_HALF = 0.707106781186547524400844362104849039L;
static const double DIGAMMA_ROOT = 1.4616321449683622;

/* B(2), B(4), ... */
static const long double BERNOULLI[] = {1.0L / 6,  -1.0L / 30,     1.0L / 42, -1.0L / 30,
                                        5.0L / 66, -691.0L / 2730, 7.0L / 6,  -3617.0L / 510};

/* Where the asymptotic series below are good to the last bit of a long double. */
enum { ASYMPTOTIC = 30 };

const char *libm_name(Op op) {
    static const char *const NAMES[OP_COUNT] = {
        [OP_POW] = "pow",      [OP_HYPOT] = "hypot", [OP_EXP] = "exp",
        [OP_EXP2] = "exp2",    [OP_EXPM1] = "expm1", [OP_LOG] = "log",
        [OP_LOG2] = "log2",    [OP_LOG1P] = "log1p", [OP_SIN] = "sin",
        [OP_COS] = "cos",      [OP_TAN] = "tan",     [OP_ARCSIN] = "asin",
        [OP_ARCCOS] = "acos",  [OP_ARCTAN] = "atan", [OP_ARCTAN2] = "atan2",
        [OP_GAMMA] = "tgamma", [OP_ERF] = "erf",     [OP_GAMMALN] = "lgamma_r",
    };
    return NAMES[op];
}

long double special_logaddexp(double a, double b) {
    long double gap = a == b ? 0 : fabsl((long double)a - b);
    return fmax(a, b) + log1pl(expl(-gap));
}

static long double log_gamma(long double x) {
    int sign = 0;
    return lgammal_r(x, &sign);
}

long double special_gammaln(double x) { return isinf(x) ? x : log_gamma(x); }

void cotangent_derivative(int order, long double *coefficients) {
    coefficients[0] = 0;
    coefficients[1] = 1;
    /* The derivative of p(cot) is -(1 + cot**2) * p'(cot). */
    for (int degree = 1; degree <= order; degree++) {
        long double below = 0;
        for (int k = 0; k <= degree + 1; k++) {
            long double here = k <= degree ? k * coefficients[k] : 0;
            long double above = k < degree ? (k + 1) * coefficients[k + 1] : 0;
            coefficients[k] = -(below + above);
            below = here;
        }
    }
}

long double polygamma_coefficient(int order, int k) {
    long double ratio = 1; /* of (order + 2k - 1)! to order! * (2k)! */
    for (int i = 1; i < 2 * k; i++)
        ratio *= (long double)(order + i) / (i + 1);
    return BERNOULLI[k - 1] * ratio;
}

static long double power(long double x, int n) {
    long double product = 1;
    for (int i = 0; i < n; i++)
        product *= x;
    return product;
}

static long double positive_polygamma(int n, long double x) {
    long double sum = 0;
    int steps = x < ASYMPTOTIC + (2 * n) ? ASYMPTOTIC + (2 * n) : 0;
    for (int k = 0; k < steps; k++)
        sum += 1 / power(k == 0 ? x : x + k, n + 1); /* -0.0 keeps its sign */
    x += steps;
    long double series = 0;
    for (int k = POLYGAMMA_TERMS; k >= 1; k--)
        series = (series + polygamma_coefficient(n, k)) / (x * x);
    series += 0.5L / x;
    sum += n == 0 ? series - logl(x) : (series + (1.0L / n)) / power(x, n);
    return (n % 2 ? sum : -sum) * tgammal(n + 1);
}

/* Beside its positive root the sum above cancels, so digamma is a Taylor series there. */
static long double digamma_near_root(double x) {
    long double step = (x - DIGAMMA_ROOT) - 9.549995429965697e-17L;
    long double sum = 0;
    for (int k = 10; k >= 1; k--)
        sum = (sum + positive_polygamma(k, DIGAMMA_ROOT)) * step / k;
    return sum;
}

long double special_polygamma(double order, double x) {
    if (!(order >= 0 && order <= MAX_POLYGAMMA_ORDER) || order != floor(order))
        return NAN;
    int n = (int)order;
    if (n == 0 && fabs(x - DIGAMMA_ROOT) < 0.02)
        return digamma_near_root(x);
    if (x > 0 || isnan(x) || (x == 0 && n == 0))
        return positive_polygamma(n, x);
    if (x == floor(x))
        return n == 0 ? NAN : n % 2 ? INFINITY : -INFINITY;

    long double coefficients[MAX_POLYGAMMA_ORDER + 2];
    cotangent_derivative(n, coefficients);
    long double turn = x - rint(x);
    long double cotangent = fabsl(turn) == 0.5L ? 0 : 1 / tanl(PI * turn);
    long double derivative = 0;
    for (int k = n + 1; k >= 0; k--)
        derivative = (derivative * cotangent) + coefficients[k];
    long double mirrored = positive_polygamma(n, 1.0L - x);
    return (n % 2 ? -mirrored : mirrored) - (power(PI, n + 1) * derivative);
}

/* What Stirling's formula lacks of log_gamma(x). */
static long double stirling_remainder(long double x) {
    long double sum = 0;
    for (int k = (int)COUNT_OF(BERNOULLI); k >= 1; k--)
        sum = (sum / (x * x)) + (BERNOULLI[k - 1] / (2 * k * ((2 * k) - 1)));
    return sum / x;
}

static bool is_pole(long double x) { return x <= 0 && x == floorl(x); }

long double special_betaln(double a, double b) {
    long double small = a < b ? a : b;
    long double large = a < b ? b : a;
    long double sum = small + large;
    if (is_pole(small) && large > 0 && large == floorl(large) && sum <= 0 && small > -0x1p31)
        return special_betaln((double)(1 - sum), (double)large); /* two poles cancel */
    if (is_pole(small) || is_pole(large))
        return INFINITY;
    if (large == INFINITY && isfinite(small))
        return -small * large;
    if (!(large > ASYMPTOTIC && sum > ASYMPTOTIC && isfinite(large)))
        return log_gamma(small) + (log_gamma(large) - log_gamma(sum));
    return log_gamma(small) + small - (small * logl(sum)) -
           ((large - 0.5L) * log1pl(small / large)) + stirling_remainder(large) -
           stirling_remainder(sum);
}

static long double scaled_erfc(long double x) {
    if (!(x > ASYMPTOTIC))
        return expl(x * x) * erfcl(x);
    long double sum = 1;
    for (int k = 10; k >= 1; k--)
        sum = 1 - (sum * (k - 0.5L) / (x * x));
    return sum / (x * sqrtl(PI));
}

long double special_erfcx(double x) { return scaled_erfc(x); }

long double special_ndtr(double x) { return erfcl(-x * ROOT_HALF) / 2; }

long double special_log_ndtr(double x) {
    if (x > 0)
        return log1pl(-erfcl(x * ROOT_HALF) / 2);
    return logl(scaled_erfc(-x * ROOT_HALF) / 2) - ((long double)x * x / 2);
}

long double special_scaled_bessel(int order, double x) {
    long double size = fabs(x);
    bool asymptotic = size > ASYMPTOTIC;
    long double term = asymptotic ? 1 / sqrtl(2 * PI * size) : expl(-size) * power(size / 2, order);
    long double sum = term;
    for (int k = 1; k <= 2 * ASYMPTOTIC; k++) {
        if (asymptotic)
            term *= ((((2 * k) - 1) * ((2 * k) - 1)) - (4 * order)) / (8 * k * size);
        else
            term *= size * size / (4 * k * (k + order));
        sum += term;
    }
    return order == 1 ? copysignl(sum, x) : sum;
}
