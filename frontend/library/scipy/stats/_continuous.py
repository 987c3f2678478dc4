"""Continuous distributions of one variable."""

import numpy as np
from _core import (
    Array,
    ArrayLike,
    abs,
    arctan2,
    betaln,
    erf,
    exp,
    expit,
    expm1,
    gammaln,
    i0e,
    log,
    log1p,
    log_ndtr,
    minimum,
    ndtr,
    sin,
    softplus,
    where,
    xlog1py,
    xlogy,
)

from scipy.stats._families import Continuous, Parameters

_LOG_2 = 0.6931471805599453
_LOG_PI = 1.1447298858494002
_LOG_2PI = 1.8378770664093453
_SQRT_2 = 1.4142135623730951


class _Symmetric(Continuous):
    def _sf(self, z: Array) -> Array:
        return self._cdf(-z)

    def _logsf(self, z: Array) -> Array:
        return self._logcdf(-z)


class _Positive(Continuous):
    """The support leaves out 0 and infinity."""

    low = 0

    def _is_outside(self, z: Array, *shapes: Array) -> Array:
        return (z <= 0) | (z >= np.inf)


class _ByLogSurvival(Continuous):
    low = 0

    def _sf(self, z: Array, *shapes: Array) -> Array:
        return exp(self._logsf(z, *shapes))

    def _cdf(self, z: Array, *shapes: Array) -> Array:
        return -expm1(self._logsf(z, *shapes))


class _Norm(_Symmetric):
    def _logpdf(self, z: Array) -> Array:
        return -0.5 * z**2 - 0.5 * _LOG_2PI

    def _cdf(self, z: Array) -> Array:
        return ndtr(z)

    def _logcdf(self, z: Array) -> Array:
        return log_ndtr(z)


class _Lognorm(_Positive):
    def _parameters(self, s: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (s,), loc, scale

    def _logpdf(self, z: Array, s: Array) -> Array:
        return -(log(z) ** 2) / (2 * s**2) - log(z) - (log(s) + 0.5 * _LOG_2PI)

    def _cdf(self, z: Array, s: Array) -> Array:
        return ndtr(log(z) / s)

    def _sf(self, z: Array, s: Array) -> Array:
        return ndtr(-log(z) / s)

    def _logcdf(self, z: Array, s: Array) -> Array:
        return log_ndtr(log(z) / s)

    def _logsf(self, z: Array, s: Array) -> Array:
        return log_ndtr(-log(z) / s)


class _Halfnorm(Continuous):
    low = 0

    def _logpdf(self, z: Array) -> Array:
        return -0.5 * z**2 + 0.5 * (_LOG_2 - _LOG_PI)

    def _cdf(self, z: Array) -> Array:
        return erf(z / _SQRT_2)

    def _sf(self, z: Array) -> Array:
        return 2 * ndtr(-z)

    def _logsf(self, z: Array) -> Array:
        return where(z < 1, log1p(-self._cdf(z)), _LOG_2 + log_ndtr(-z))


class _Expon(_ByLogSurvival):
    def _logpdf(self, z: Array) -> Array:
        return -z

    def _logsf(self, z: Array) -> Array:
        return -z


class _Gamma(Continuous):
    low = 0

    def _parameters(self, a: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (a,), loc, scale

    def _logpdf(self, z: Array, a: Array) -> Array:
        return xlogy(a - 1, z) - z - gammaln(a)


class _Invgamma(_Positive):
    def _parameters(self, a: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (a,), loc, scale

    def _logpdf(self, z: Array, a: Array) -> Array:
        return -(a + 1) * log(z) - 1 / z - gammaln(a)


class _Chi2(Continuous):
    low = 0

    def _parameters(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (df,), loc, scale

    def _logpdf(self, z: Array, df: Array) -> Array:
        return xlogy(df / 2 - 1, z) - z / 2 - (gammaln(df / 2) + _LOG_2 * df / 2)


class _Beta(Continuous):
    low = 0
    high = 1

    def _parameters(
        self, a: ArrayLike, b: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1
    ) -> Parameters:
        return (a, b), loc, scale

    def _logpdf(self, z: Array, a: Array, b: Array) -> Array:
        return xlogy(a - 1, z) + xlog1py(b - 1, -z) - betaln(a, b)


class _T(Continuous):
    def _parameters(self, df: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (df,), loc, scale

    def _logpdf(self, z: Array, df: Array) -> Array:
        # Far below this many degrees of freedom it is the normal, which infinity also means.
        df = minimum(df, 1e100)
        constant = where(df > 1e16, 0.5 * _LOG_2PI, betaln(df / 2, 0.5) + 0.5 * log(df))
        return -(df + 1) / 2 * log1p(z * z / df) - constant


class _Cauchy(_Symmetric):
    def _logpdf(self, z: Array) -> Array:
        # Beyond the limit the square would overflow, and adding 1 to it changes nothing.
        near = minimum(abs(z), 1e150)
        return -log1p(near * near) - 2 * log(np.maximum(abs(z) / 1e150, 1)) - _LOG_PI

    def _pdf(self, z: Array) -> Array:
        return 1 / np.pi / (1 + z * z)

    def _cdf(self, z: Array) -> Array:
        return arctan2(1, -z) / np.pi


class _Laplace(_Symmetric):
    def _logpdf(self, z: Array) -> Array:
        return -abs(z) - _LOG_2

    def _cdf(self, z: Array) -> Array:
        tail = 0.5 * exp(-abs(z))
        return where(z > 0, 1 - tail, tail)

    def _logcdf(self, z: Array) -> Array:
        return where(z > 0, log1p(-0.5 * exp(-abs(z))), z - _LOG_2)


class _Logistic(_Symmetric):
    def _logpdf(self, z: Array) -> Array:
        return -abs(z) - 2 * log1p(exp(-abs(z)))

    def _cdf(self, z: Array) -> Array:
        return expit(z)

    def _logcdf(self, z: Array) -> Array:
        return -softplus(-z)


class _WeibullMin(_ByLogSurvival):
    def _parameters(self, c: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (c,), loc, scale

    def _logpdf(self, z: Array, c: Array) -> Array:
        return xlogy(c - 1, z) - z**c + log(c)

    def _logsf(self, z: Array, c: Array) -> Array:
        return -(z**c)


class _Pareto(_ByLogSurvival):
    low = 1

    def _parameters(self, b: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (b,), loc, scale

    def _logpdf(self, z: Array, b: Array) -> Array:
        return log(b) - (b + 1) * log(z)

    def _pdf(self, z: Array, b: Array) -> Array:
        return b * z ** (-b - 1)

    def _sf(self, z: Array, b: Array) -> Array:
        return z**-b

    def _logsf(self, z: Array, b: Array) -> Array:
        return -b * log(z)


class _Uniform(Continuous):
    low = 0
    high = 1

    def _logpdf(self, z: Array) -> Array:
        return where(z <= 1, 0.0, np.nan)

    def _cdf(self, z: Array) -> Array:
        return z


class _Rayleigh(_ByLogSurvival):
    def _is_outside(self, z: Array, *shapes: Array) -> Array:
        return (z <= 0) | (z >= np.inf)

    def _logpdf(self, z: Array) -> Array:
        return log(z) - 0.5 * z**2

    def _logsf(self, z: Array) -> Array:
        return -0.5 * z**2


class _Invgauss(_Positive):
    def _parameters(self, mu: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (mu,), loc, scale

    def _logpdf(self, z: Array, mu: Array) -> Array:
        return -1.5 * log(z) - (z / mu - 1) ** 2 / (2 * z) - 0.5 * _LOG_2PI

    def _log_terms(self, z: Array, mu: Array, side: int) -> tuple[Array, Array]:
        """The logs of the two normal probabilities that a tail is made of."""
        root = np.sqrt(z)
        return log_ndtr(side * (z / mu - 1) / root), 2 / mu + log_ndtr(-(z / mu + 1) / root)

    def _logcdf(self, z: Array, mu: Array) -> Array:
        first, second = self._log_terms(z, mu, 1)
        return first + log1p(exp(second - first))

    def _logsf(self, z: Array, mu: Array) -> Array:
        first, second = self._log_terms(z, mu, -1)
        return first + log1p(-exp(second - first))

    def _cdf(self, z: Array, mu: Array) -> Array:
        return exp(self._logcdf(z, mu))

    def _sf(self, z: Array, mu: Array) -> Array:
        return exp(self._logsf(z, mu))


class _Vonmises(Continuous):
    def _parameters(self, kappa: ArrayLike, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (kappa,), loc, scale

    def _is_valid(self, kappa: Array) -> Array:
        return kappa >= 0

    def _logpdf(self, z: Array, kappa: Array) -> Array:
        return -2 * kappa * sin(0.5 * z) ** 2 - (_LOG_2PI + log(i0e(kappa)))


norm = _Norm()
lognorm = _Lognorm()
halfnorm = _Halfnorm()
expon = _Expon()
gamma = _Gamma()
invgamma = _Invgamma()
chi2 = _Chi2()
beta = _Beta()
t = _T()
cauchy = _Cauchy()
laplace = _Laplace()
logistic = _Logistic()
weibull_min = _WeibullMin()
pareto = _Pareto()
uniform = _Uniform()
rayleigh = _Rayleigh()
invgauss = _Invgauss()
vonmises = _Vonmises()
