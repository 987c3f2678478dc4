"""What distributions share: location and scale, the support, invalid parameters, frozen forms."""

import _core
import numpy as np
from _core import Array, ArrayLike, Function, Value

Parameters = tuple[tuple[ArrayLike, ...], ArrayLike, ArrayLike]  # shapes, location and scale


def real(x: ArrayLike) -> Array:
    return np.asarray(x, _core.f64)


def is_positive(*shapes: ArrayLike) -> Array:
    result = np.True_
    for shape in shapes:
        result = result & (shape > 0)
    return result


def _is_always(value: Array, number: Array) -> bool:
    return _core.is_constant(value) and value == number


class Frozen:
    """A distribution with its parameters given."""

    def __init__(self, family: Value, args: Value, kwds: Value) -> None:
        self.dist = family
        self.args = args
        self.kwds = kwds

    def logpdf(self, x: ArrayLike) -> Array:
        return self.dist.logpdf(x, *self.args, **self.kwds)

    def pdf(self, x: ArrayLike) -> Array:
        return self.dist.pdf(x, *self.args, **self.kwds)

    def logpmf(self, k: ArrayLike) -> Array:
        return self.dist.logpmf(k, *self.args, **self.kwds)

    def pmf(self, k: ArrayLike) -> Array:
        return self.dist.pmf(k, *self.args, **self.kwds)

    def cdf(self, x: ArrayLike) -> Array:
        return self.dist.cdf(x, *self.args, **self.kwds)

    def sf(self, x: ArrayLike) -> Array:
        return self.dist.sf(x, *self.args, **self.kwds)

    def logcdf(self, x: ArrayLike) -> Array:
        return self.dist.logcdf(x, *self.args, **self.kwds)

    def logsf(self, x: ArrayLike) -> Array:
        return self.dist.logsf(x, *self.args, **self.kwds)


class Family:
    def __call__(self, *args: Value, **kwds: Value) -> Frozen:
        return Frozen(self, args, kwds)


class Univariate(Family):
    """A subclass describes the standard variable z, and need not be right outside its support.

    `_parameters` has SciPy's signature, and gives the shapes, the location and the scale.
    """

    low: int | None = None
    high: int | None = None

    def _parameters(self, loc: ArrayLike = 0, scale: ArrayLike = 1) -> Parameters:
        return (), loc, scale

    def _is_valid(self, *shapes: Array) -> Array:
        return is_positive(*shapes)

    def _standardise(
        self, x: Array, args: Value, kwds: Value
    ) -> tuple[Array, list[Array], Array, Array]:
        given, loc, scale = self._parameters(*args, **kwds)
        shapes, scale = [real(shape) for shape in given], real(scale)
        z = real(x) if _is_always(loc, 0) else real(x) - real(loc)
        z = z if _is_always(scale, 1) else z / scale
        return z, shapes, scale, self._is_valid(*shapes) & (scale > 0)

    def _is_below(self, z: Array) -> Array:
        """Where the distribution function is 0."""
        return z == -np.inf if self.low is None else z <= self.low

    def _tail(
        self, function: Function, below: float, above: float, x: Array, args: Value, kwds: Value
    ) -> Array:
        z, shapes, _, is_valid = self._standardise(x, args, kwds)
        inside = _core.where(np.isnan(z), np.nan, function(z, *shapes))
        is_above = z >= (np.inf if self.high is None else self.high)
        value = _core.where(self._is_below(z), below, _core.where(is_above, above, inside))
        return _core.where(is_valid, value, np.nan)

    def cdf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return self._tail(self._cdf, 0.0, 1.0, x, args, kwds)

    def sf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return self._tail(self._sf, 1.0, 0.0, x, args, kwds)

    def logcdf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return self._tail(self._logcdf, -np.inf, 0.0, x, args, kwds)

    def logsf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return self._tail(self._logsf, 0.0, -np.inf, x, args, kwds)

    def _cdf(self, z: Array, *shapes: Array) -> Array:
        raise NotImplementedError("this distribution's cdf and sf are not supported")

    def _sf(self, z: Array, *shapes: Array) -> Array:
        return 1 - self._cdf(z, *shapes)

    def _logcdf(self, z: Array, *shapes: Array) -> Array:
        return _log_of(self._cdf(z, *shapes), self._sf(z, *shapes))

    def _logsf(self, z: Array, *shapes: Array) -> Array:
        return _log_of(self._sf(z, *shapes), self._cdf(z, *shapes))


def _log_of(probability: Array, complement: Array) -> Array:
    return _core.where(probability < 0.5, _core.log(probability), _core.log1p(-complement))


class Continuous(Univariate):
    _logpdf: Function

    def _is_outside(self, z: Array, *shapes: Array) -> Array:
        """False for NaN, which the density then passes on."""
        if self.low is None:
            return np.False_
        return z < self.low if self.high is None else (z < self.low) | (z > self.high)

    def _pdf(self, z: Array, *shapes: Array) -> Array:
        return _core.exp(self._logpdf(z, *shapes))

    def logpdf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        z, shapes, scale, is_valid = self._standardise(x, args, kwds)
        inside = self._logpdf(z, *shapes) - _core.log(scale)
        return _core.where(
            is_valid, _core.where(self._is_outside(z, *shapes), -np.inf, inside), np.nan
        )

    def pdf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        z, shapes, scale, is_valid = self._standardise(x, args, kwds)
        inside = self._pdf(z, *shapes) / scale
        return _core.where(is_valid, _core.where(self._is_outside(z, *shapes), 0.0, inside), np.nan)


class Discrete(Univariate):
    _logpmf: Function
    low = 0

    def _is_below(self, z: Array) -> Array:
        return z < self.low

    def _is_outside(self, k: Array, *shapes: Array) -> Array:
        """False for NaN, which the mass function then passes on."""
        return (k < self.low) | (_core.floor(k) < k)

    def logpmf(self, k: ArrayLike, *args: Value, **kwds: Value) -> Array:
        k, shapes, _, is_valid = self._standardise(k, args, kwds)
        value = _core.where(self._is_outside(k, *shapes), -np.inf, self._logpmf(k, *shapes))
        return _core.where(is_valid, value, np.nan)

    def pmf(self, k: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return _core.exp(self.logpmf(k, *args, **kwds))
