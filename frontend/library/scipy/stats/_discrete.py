"""Distributions on the integers."""

from _core import Array, ArrayLike, betaln, exp, expm1, floor, gammaln, log, log1p, xlog1py, xlogy

from scipy.stats._families import Discrete, Parameters


def _is_probability(p: Array) -> Array:
    return (p >= 0) & (p <= 1)


def _is_count(n: Array) -> Array:
    return (n >= 0) & (floor(n) == n)


def _log_ways(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - (gammaln(k + 1) + gammaln(n - k + 1))


class _Bernoulli(Discrete):
    high = 1

    def _parameters(self, p: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (p,), loc, 1

    def _is_valid(self, p: Array) -> Array:
        return _is_probability(p)

    def _is_outside(self, k: Array, p: Array) -> Array:
        return super()._is_outside(k) | (k > 1)

    def _logpmf(self, k: Array, p: Array) -> Array:
        return xlogy(k, p) + xlog1py(1 - k, -p)

    def _cdf(self, k: Array, p: Array) -> Array:
        return 1 - p

    def _sf(self, k: Array, p: Array) -> Array:
        return p


class _Binom(Discrete):
    def _parameters(self, n: ArrayLike, p: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (n, p), loc, 1

    def _is_valid(self, n: Array, p: Array) -> Array:
        return _is_count(n) & _is_probability(p)

    def _is_outside(self, k: Array, n: Array, p: Array) -> Array:
        return super()._is_outside(k) | (k > n)

    def _logpmf(self, k: Array, n: Array, p: Array) -> Array:
        return _log_ways(n, k) + xlogy(k, p) + xlog1py(n - k, -p)


class _Betabinom(Discrete):
    def _parameters(
        self, n: ArrayLike, a: ArrayLike, b: ArrayLike, loc: ArrayLike = 0
    ) -> Parameters:
        return (n, a, b), loc, 1

    def _is_valid(self, n: Array, a: Array, b: Array) -> Array:
        return _is_count(n) & (a > 0) & (b > 0)

    def _is_outside(self, k: Array, n: Array, a: Array, b: Array) -> Array:
        return super()._is_outside(k) | (k > n)

    def _logpmf(self, k: Array, n: Array, a: Array, b: Array) -> Array:
        return -log1p(n) - betaln(n - k + 1, k + 1) + betaln(k + a, n - k + b) - betaln(a, b)


class _Poisson(Discrete):
    def _parameters(self, mu: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (mu,), loc, 1

    def _is_valid(self, mu: Array) -> Array:
        return mu >= 0

    def _logpmf(self, k: Array, mu: Array) -> Array:
        return xlogy(k, mu) - gammaln(k + 1) - mu


class _Nbinom(Discrete):
    def _parameters(self, n: ArrayLike, p: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (n, p), loc, 1

    def _is_valid(self, n: Array, p: Array) -> Array:
        return (n > 0) & (p > 0) & (p <= 1)

    def _logpmf(self, k: Array, n: Array, p: Array) -> Array:
        return gammaln(n + k) - gammaln(k + 1) - gammaln(n) + n * log(p) + xlog1py(k, -p)


class _Geom(Discrete):
    low = 1

    def _parameters(self, p: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (p,), loc, 1

    def _is_valid(self, p: Array) -> Array:
        return (p > 0) & (p <= 1)

    def _logpmf(self, k: Array, p: Array) -> Array:
        return xlog1py(k - 1, -p) + log(p)

    def _logsf(self, k: Array, p: Array) -> Array:
        return floor(k) * log1p(-p)

    def _sf(self, k: Array, p: Array) -> Array:
        return exp(self._logsf(k, p))

    def _cdf(self, k: Array, p: Array) -> Array:
        return -expm1(self._logsf(k, p))


class _Logser(Discrete):
    low = 1

    def _parameters(self, p: ArrayLike, loc: ArrayLike = 0) -> Parameters:
        return (p,), loc, 1

    def _is_valid(self, p: Array) -> Array:
        return (p > 0) & (p < 1)

    def _logpmf(self, k: Array, p: Array) -> Array:
        return k * log(p) - log(k) - log(-log1p(-p))


bernoulli = _Bernoulli()
binom = _Binom()
betabinom = _Betabinom()
poisson = _Poisson()
nbinom = _Nbinom()
geom = _Geom()
logser = _Logser()
