"""What distributions share: location and scale, the support, invalid parameters, frozen forms."""

import _core
import numpy as np


def real(x):
    return np.asarray(x, _core.f64)


def is_positive(*shapes):
    result = np.True_
    for shape in shapes:
        result = result & (shape > 0)
    return result


def _is_always(value, number):
    return _core.is_constant(value) and value == number


class Frozen:
    """A distribution with its parameters given."""

    def __init__(self, family, args, kwds):
        self.dist = family
        self.args = args
        self.kwds = kwds

    def logpdf(self, x):
        return self.dist.logpdf(x, *self.args, **self.kwds)

    def pdf(self, x):
        return self.dist.pdf(x, *self.args, **self.kwds)

    def logpmf(self, k):
        return self.dist.logpmf(k, *self.args, **self.kwds)

    def pmf(self, k):
        return self.dist.pmf(k, *self.args, **self.kwds)

    def cdf(self, x):
        return self.dist.cdf(x, *self.args, **self.kwds)

    def sf(self, x):
        return self.dist.sf(x, *self.args, **self.kwds)

    def logcdf(self, x):
        return self.dist.logcdf(x, *self.args, **self.kwds)

    def logsf(self, x):
        return self.dist.logsf(x, *self.args, **self.kwds)


class Family:
    def __call__(self, *args, **kwds):
        return Frozen(self, args, kwds)


class Univariate(Family):
    """A subclass describes the standard variable z, and need not be right outside its support.

    `_parameters` has SciPy's signature, and gives the shapes, the location and the scale.
    """

    low = None
    high = None

    def _parameters(self, loc=0, scale=1):
        return (), loc, scale

    def _is_valid(self, *shapes):
        return is_positive(*shapes)

    def _standardise(self, x, args, kwds):
        shapes, loc, scale = self._parameters(*args, **kwds)
        shapes, scale = [real(shape) for shape in shapes], real(scale)
        z = real(x) if _is_always(loc, 0) else real(x) - real(loc)
        z = z if _is_always(scale, 1) else z / scale
        return z, shapes, scale, self._is_valid(*shapes) & (scale > 0)

    def _is_below(self, z):
        """Where the distribution function is 0."""
        return z == -np.inf if self.low is None else z <= self.low

    def _tail(self, function, below, above, x, args, kwds):
        z, shapes, _, is_valid = self._standardise(x, args, kwds)
        inside = _core.where(np.isnan(z), np.nan, function(z, *shapes))
        is_above = z >= (np.inf if self.high is None else self.high)
        value = _core.where(self._is_below(z), below, _core.where(is_above, above, inside))
        return _core.where(is_valid, value, np.nan)

    def cdf(self, x, *args, **kwds):
        return self._tail(self._cdf, 0.0, 1.0, x, args, kwds)

    def sf(self, x, *args, **kwds):
        return self._tail(self._sf, 1.0, 0.0, x, args, kwds)

    def logcdf(self, x, *args, **kwds):
        return self._tail(self._logcdf, -np.inf, 0.0, x, args, kwds)

    def logsf(self, x, *args, **kwds):
        return self._tail(self._logsf, 0.0, -np.inf, x, args, kwds)

    def _cdf(self, z, *shapes):
        raise NotImplementedError("this distribution's cdf and sf are not supported")

    def _sf(self, z, *shapes):
        return 1 - self._cdf(z, *shapes)

    def _logcdf(self, z, *shapes):
        return _log_of(self._cdf(z, *shapes), self._sf(z, *shapes))

    def _logsf(self, z, *shapes):
        return _log_of(self._sf(z, *shapes), self._cdf(z, *shapes))


def _log_of(probability, complement):
    return _core.where(probability < 0.5, _core.log(probability), _core.log1p(-complement))


class Continuous(Univariate):
    def _is_outside(self, z, *shapes):
        """False for NaN, which the density then passes on."""
        if self.low is None:
            return np.False_
        return z < self.low if self.high is None else (z < self.low) | (z > self.high)

    def _pdf(self, z, *shapes):
        return _core.exp(self._logpdf(z, *shapes))

    def logpdf(self, x, *args, **kwds):
        z, shapes, scale, is_valid = self._standardise(x, args, kwds)
        inside = self._logpdf(z, *shapes) - _core.log(scale)
        return _core.where(
            is_valid, _core.where(self._is_outside(z, *shapes), -np.inf, inside), np.nan
        )

    def pdf(self, x, *args, **kwds):
        z, shapes, scale, is_valid = self._standardise(x, args, kwds)
        inside = self._pdf(z, *shapes) / scale
        return _core.where(is_valid, _core.where(self._is_outside(z, *shapes), 0.0, inside), np.nan)


class Discrete(Univariate):
    low = 0

    def _is_below(self, z):
        return z < self.low

    def _is_outside(self, k, *shapes):
        """False for NaN, which the mass function then passes on."""
        return (k < self.low) | (_core.floor(k) < k)

    def logpmf(self, k, *args, **kwds):
        k, shapes, _, is_valid = self._standardise(k, args, kwds)
        value = _core.where(self._is_outside(k, *shapes), -np.inf, self._logpmf(k, *shapes))
        return _core.where(is_valid, value, np.nan)

    def pmf(self, k, *args, **kwds):
        return _core.exp(self.logpmf(k, *args, **kwds))
