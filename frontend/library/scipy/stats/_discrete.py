"""Distributions on the integers."""

from _core import betaln, exp, expm1, floor, gammaln, log, log1p, xlog1py, xlogy

from scipy.stats._families import Discrete


def _is_probability(p):
    return (p >= 0) & (p <= 1)


def _is_count(n):
    return (n >= 0) & (floor(n) == n)


def _log_ways(n, k):
    return gammaln(n + 1) - (gammaln(k + 1) + gammaln(n - k + 1))


class _Bernoulli(Discrete):
    high = 1

    def _parameters(self, p, loc=0):
        return (p,), loc, 1

    def _is_valid(self, p):
        return _is_probability(p)

    def _is_outside(self, k, p):
        return super()._is_outside(k) | (k > 1)

    def _logpmf(self, k, p):
        return xlogy(k, p) + xlog1py(1 - k, -p)

    def _cdf(self, k, p):
        return 1 - p

    def _sf(self, k, p):
        return p


class _Binom(Discrete):
    def _parameters(self, n, p, loc=0):
        return (n, p), loc, 1

    def _is_valid(self, n, p):
        return _is_count(n) & _is_probability(p)

    def _is_outside(self, k, n, p):
        return super()._is_outside(k) | (k > n)

    def _logpmf(self, k, n, p):
        return _log_ways(n, k) + xlogy(k, p) + xlog1py(n - k, -p)


class _Betabinom(Discrete):
    def _parameters(self, n, a, b, loc=0):
        return (n, a, b), loc, 1

    def _is_valid(self, n, a, b):
        return _is_count(n) & (a > 0) & (b > 0)

    def _is_outside(self, k, n, a, b):
        return super()._is_outside(k) | (k > n)

    def _logpmf(self, k, n, a, b):
        return -log1p(n) - betaln(n - k + 1, k + 1) + betaln(k + a, n - k + b) - betaln(a, b)


class _Poisson(Discrete):
    def _parameters(self, mu, loc=0):
        return (mu,), loc, 1

    def _is_valid(self, mu):
        return mu >= 0

    def _logpmf(self, k, mu):
        return xlogy(k, mu) - gammaln(k + 1) - mu


class _Nbinom(Discrete):
    def _parameters(self, n, p, loc=0):
        return (n, p), loc, 1

    def _is_valid(self, n, p):
        return (n > 0) & (p > 0) & (p <= 1)

    def _logpmf(self, k, n, p):
        return gammaln(n + k) - gammaln(k + 1) - gammaln(n) + n * log(p) + xlog1py(k, -p)


class _Geom(Discrete):
    low = 1

    def _parameters(self, p, loc=0):
        return (p,), loc, 1

    def _is_valid(self, p):
        return (p > 0) & (p <= 1)

    def _logpmf(self, k, p):
        return xlog1py(k - 1, -p) + log(p)

    def _logsf(self, k, p):
        return floor(k) * log1p(-p)

    def _sf(self, k, p):
        return exp(self._logsf(k, p))

    def _cdf(self, k, p):
        return -expm1(self._logsf(k, p))


class _Logser(Discrete):
    low = 1

    def _parameters(self, p, loc=0):
        return (p,), loc, 1

    def _is_valid(self, p):
        return (p > 0) & (p < 1)

    def _logpmf(self, k, p):
        return k * log(p) - log(k) - log(-log1p(-p))


bernoulli = _Bernoulli()
binom = _Binom()
betabinom = _Betabinom()
poisson = _Poisson()
nbinom = _Nbinom()
geom = _Geom()
logser = _Logser()
