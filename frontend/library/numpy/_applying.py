"""Applying a function to each element or each line of an array."""

import _core
from _core import Array, ArrayLike, DType, Function, Value

import numpy as np


def fromiter(iter: Value, dtype: DType) -> Array:
    return np.array(list(iter), dtype)


def apply_along_axis(func1d: Function, axis: int, arr: ArrayLike, *args: Value) -> Array:
    arr = _core.with_rank(arr, 1)
    if arr.ndim == 1:
        return np.asarray(func1d(arr, *args))
    lines = np.moveaxis(arr, axis, -1)
    results = np.array([apply_along_axis(func1d, -1, line, *args) for line in lines])
    first, added = _core.constant(axis) % arr.ndim, tuple(range(results.ndim - arr.ndim + 1))
    return np.moveaxis(results, [arr.ndim - 1 + i for i in added], [first + i for i in added])
