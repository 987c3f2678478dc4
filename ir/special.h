/* What the C library has and lacks of the functions in math_ops.def. The values here are for
 * folding and for the reference evaluator: slow, in long double, and with SciPy's special cases. */
#ifndef IR_SPECIAL_H
#define IR_SPECIAL_H

#include "ir/op.h"

enum { MAX_POLYGAMMA_ORDER = 20, POLYGAMMA_TERMS = 8 };

/* The function on doubles that compiled code calls for an op that `expand` left, or NULL if it
 * never leaves that op. lgamma_r takes the address of an int as well. */
const char *libm_name(Op op);

long double special_logaddexp(double a, double b);
long double special_gammaln(double x);
long double special_polygamma(double order, double x);
long double special_betaln(double a, double b);
long double special_erfcx(double x);
long double special_ndtr(double x);
long double special_log_ndtr(double x);
/* exp(-abs(x)) times the modified Bessel function of order 0 or 1. */
long double special_scaled_bessel(int order, double x);

/* The coefficient of x**-(order + 2k) in the asymptotic series of abs(polygamma) / order!, for k
 * from 1 to POLYGAMMA_TERMS. */
long double polygamma_coefficient(int order, int k);
/* The derivative of cot of this order is a polynomial in cot. Gives its order + 2 coefficients,
 * the constant first. */
void cotangent_derivative(int order, long double *coefficients);

#endif
