"""What follows from putting values in order."""

import _core
from _core import Array, ArrayLike, Value

import numpy as np


def _sorted_along(a: ArrayLike, axis: int | None) -> Array:
    """With that axis first."""
    return np.sort(a, None) if axis is None else np.moveaxis(np.sort(a, axis), axis, 0)


def median(a: ArrayLike, axis: int | None = None) -> Array:
    ordered = _sorted_along(a, axis)
    count = ordered.shape[0]
    middle = np.mean(ordered[(count - 1) // 2 : count // 2 + 1], 0)
    return _core.where(_core.any(np.isnan(ordered), 0), np.nan, middle)


def quantile(a: ArrayLike, q: ArrayLike, axis: int | None = None) -> Array:
    ordered = _sorted_along(a, axis)
    if not _core.all((np.asarray(q) >= 0) & (np.asarray(q) <= 1)):
        raise ValueError("a quantile must be from 0 to 1, and a percentile from 0 to 100")
    if ordered.dtype != _core.f64 and ordered.dtype.kind != "i":
        raise NotImplementedError("quantiles are supported for f64, i32 and i64")
    place = np.asarray(q, _core.f64) * (ordered.shape[0] - 1)
    below = _core.i64(place)
    low, high = ordered[below], ordered[_core.minimum(below + 1, ordered.shape[0] - 1)]
    share = (place - below)[(...,) + (None,) * (ordered.ndim - 1)]
    # From the nearer end, as NumPy does it.
    step = high - low
    between = _core.where(share >= 0.5, high - step * (1 - share), low + step * share)
    return _core.where(np.isnan(ordered[-1]), np.nan, between)


def percentile(a: ArrayLike, q: ArrayLike, axis: int | None = None) -> Array:
    return quantile(a, np.asarray(q, _core.f64) / 100, axis)


def unique(ar: ArrayLike, *, return_inverse: bool = False, return_counts: bool = False) -> Value:
    ordered = np.sort(ar, None)
    before = np.roll(ordered, 1)
    is_first = (_core.arange(len(ordered)) == 0) | ((ordered != before) & ~np.isnan(before))
    values = ordered[is_first]
    results = [values]
    if _core.constant(return_inverse):
        results.append(np.searchsorted(values, ar))
    if _core.constant(return_counts):
        results.append(np.searchsorted(ordered, values, "right") - _core.nonzero(is_first))
    return tuple(results) if len(results) > 1 else values


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    bins = _core.with_rank(bins, 1)
    if not _core.all(bins[1:] >= bins[:-1]):
        raise ValueError("digitize supports only bins that increase")
    return np.searchsorted(bins, x, "left" if _core.constant(right) else "right")
