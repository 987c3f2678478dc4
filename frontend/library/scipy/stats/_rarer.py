"""Less common continuous distributions, in a file that is read only when one is asked for."""

import numpy as np
from _core import (
    Array,
    ArrayLike,
    abs,
    arctan2,
    betaln,
    exp,
    expit,
    expm1,
    gammaln,
    log,
    log1p,
    log_ndtr,
    softplus,
    where,
    xlog1py,
    xlogy,
)

from scipy.stats._continuous import _LOG_2, _LOG_2PI, _LOG_PI, _ByLogSurvival, _Positive, gamma
from scipy.stats._families import Continuous, Parameters


class _Chi(Continuous):
    low = 0

    def _parameters(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (df,), loc, scale

    def _logpdf(self, z: Array, df: Array) -> Array:
        return xlogy(df - 1, z) - 0.5 * z**2 + (_LOG_2 * (1 - df / 2) - gammaln(df / 2))


class _Maxwell(Continuous):
    low = 0

    def _logpdf(self, z: Array) -> Array:
        return 2 * log(z) - 0.5 * z**2 + 0.5 * (_LOG_2 - _LOG_PI)


class _Nakagami(Continuous):
    low = 0

    def _parameters(self, nu: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (nu,), loc, scale

    def _logpdf(self, z: Array, nu: Array) -> Array:
        return xlogy(2 * nu - 1, z) - nu * z**2 + (_LOG_2 + xlogy(nu, nu) - gammaln(nu))


class _Betaprime(_Positive):
    def _parameters(
        self, a: ArrayLike, b: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1
    ) -> Parameters:
        return (a, b), loc, scale

    def _logpdf(self, z: Array, a: Array, b: Array) -> Array:
        return xlogy(a - 1, z) - xlog1py(a + b, z) - betaln(a, b)


class _Powerlaw(Continuous):
    def _parameters(self, a: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (a,), loc, scale

    def _is_outside(self, z: Array, a: Array) -> Array:
        return (z < 0) | (z > 1) | ((z <= 0) & (a < 1))

    def _logpdf(self, z: Array, a: Array) -> Array:
        return xlogy(a - 1, z) + log(a)


class _Lomax(_ByLogSurvival):
    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return log(c) - (c + 1) * log1p(z)

    def _logsf(self, z: Array, c: Array) -> Array:
        return -c * log1p(z)


class _GumbelR(Continuous):
    def _logpdf(self, z: Array) -> Array:
        return -z - exp(-z)

    def _logcdf(self, z: Array) -> Array:
        return -exp(-z)

    def _cdf(self, z: Array) -> Array:
        return exp(-exp(-z))

    def _sf(self, z: Array) -> Array:
        return -expm1(-exp(-z))


class _Gengamma(Continuous):
    def _parameters(
        self, a: ArrayLike, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1
    ) -> Parameters:
        return (a, c), loc, scale

    def _is_valid(self, a: Array, c: Array) -> Array:
        return (a > 0) & (c != 0)

    def _is_outside(self, z: Array, a: Array, c: Array) -> Array:
        return (z < 0) | ((z <= 0) & ~(c > 0))

    def _logpdf(self, z: Array, a: Array, c: Array) -> Array:
        return xlogy(c * a - 1, z) - z**c + (log(abs(c)) - gammaln(a))


class _Invweibull(_Positive):
    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return log(c) - (c + 1) * log(z) - z**-c

    def _cdf(self, z: Array, c: Array) -> Array:
        return exp(-(z**-c))

    def _sf(self, z: Array, c: Array) -> Array:
        return -expm1(-(z**-c))


class _Fisk(Continuous):
    low = 0

    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return log(c) + xlogy(c - 1, z) - 2 * softplus(c * log(z))

    def _cdf(self, z: Array, c: Array) -> Array:
        return expit(c * log(z))

    def _sf(self, z: Array, c: Array) -> Array:
        return expit(-c * log(z))


class _Skewnorm(Continuous):
    def _parameters(self, a: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (a,), loc, scale

    def _is_valid(self, a: Array) -> Array:
        return np.isfinite(a)

    def _logpdf(self, z: Array, a: Array) -> Array:
        return log_ndtr(where(a == 0, 0, a * z)) - 0.5 * z**2 + (_LOG_2 - 0.5 * _LOG_2PI)


class _Loggamma(Continuous):
    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return c * z - exp(z) - gammaln(c)


class _Genlogistic(Continuous):
    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return log(c) - c * log1p(exp(-z)) - log1p(exp(z))


class _Halfcauchy(Continuous):
    low = 0

    def _logpdf(self, z: Array) -> Array:
        return (_LOG_2 - _LOG_PI) - log1p(z * z)

    def _cdf(self, z: Array) -> Array:
        return 2 / np.pi * arctan2(z, 1)

    def _sf(self, z: Array) -> Array:
        return 2 / np.pi * arctan2(1, z)


class _Gennorm(Continuous):
    def _parameters(self, beta: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (beta,), loc, scale

    def _logpdf(self, z: Array, beta: Array) -> Array:
        return (log(0.5 * beta) - gammaln(1 / beta)) - abs(z) ** beta


class _Truncnorm(Continuous):
    def _parameters(
        self, a: ArrayLike, b: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1
    ) -> Parameters:
        return (a, b), loc, scale

    def _is_valid(self, a: Array, b: Array) -> Array:
        return a < b

    def _is_outside(self, z: Array, a: Array, b: Array) -> Array:
        return (z < a) | (z > b)

    def _logpdf(self, z: Array, a: Array, b: Array) -> Array:
        # Mirrored into the left tail, where probabilities keep their digits.
        lower, upper = log_ndtr(where(a > 0, -b, a)), log_ndtr(where(a > 0, -a, b))
        return -0.5 * z**2 - (0.5 * _LOG_2PI + upper + log(-expm1(lower - upper)))


class _Truncexpon(Continuous):
    def _parameters(self, b: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (b,), loc, scale

    def _is_outside(self, z: Array, b: Array) -> Array:
        return (z < 0) | (z > b)

    def _logpdf(self, z: Array, b: Array) -> Array:
        return -z - log(-expm1(-b))


chi = _Chi()
maxwell = _Maxwell()
nakagami = _Nakagami()
erlang = gamma
betaprime = _Betaprime()
powerlaw = _Powerlaw()
lomax = _Lomax()
gumbel_r = _GumbelR()
gengamma = _Gengamma()
invweibull = _Invweibull()
fisk = _Fisk()
skewnorm = _Skewnorm()
loggamma = _Loggamma()
genlogistic = _Genlogistic()
halfcauchy = _Halfcauchy()
gennorm = _Gennorm()
truncnorm = _Truncnorm()
truncexpon = _Truncexpon()
