"""The methods and properties of arrays and numbers."""

import _core
from _core import Array, ArrayLike, DType, Value

import numpy as np
from numpy._shapes import _is_sequence


def _spread(arguments: Value) -> Value:
    """Methods take a shape or axes either as one sequence or as separate arguments."""
    return arguments[0] if len(arguments) == 1 and _is_sequence(arguments[0]) else arguments


class ndarray:
    all = np.all
    any = np.any
    argmax = np.argmax
    argmin = np.argmin
    argsort = np.argsort
    astype = np.astype
    clip = np.clip
    conj = np.conj
    cumprod = np.cumprod
    cumsum = np.cumsum
    diagonal = np.diagonal
    dot = np.dot
    max = np.max
    mean = np.mean
    min = np.min
    nonzero = np.nonzero
    prod = np.prod
    repeat = np.repeat
    round = np.round
    searchsorted = np.searchsorted
    squeeze = np.squeeze
    std = np.std
    sum = np.sum
    swapaxes = np.swapaxes
    take = np.take
    trace = np.trace
    var = np.var

    @property
    def T(self: Array) -> Array:
        return _core.transpose(self)

    @property
    def mT(self: Array) -> Array:
        return np.matrix_transpose(self)

    @property
    def size(self: Array) -> int:
        return np.size(self)

    @property
    def real(self: Array) -> Array:
        return self

    @property
    def at(self: Array) -> "_Updater":
        return _Updater(self, None)

    def copy(self: Array, order: str | None = None) -> Array:
        return _core.copy(self)

    @property
    def itemsize(self: Array) -> int:
        return self.dtype.itemsize

    def ravel(self: Array, order: str = "C") -> Array:
        return np.ravel(self) if order == "C" else np.reshape(self, self.size, order)

    def flatten(self: Array, order: str = "C") -> Array:
        return _core.copy(self.ravel(order))

    def reshape(self: Array, *shape: Value, order: str = "C") -> Array:
        return np.reshape(self, _spread(shape), order)

    def sort(self: Array) -> None:
        self[...] = np.sort(self)

    def transpose(self: Array, *axes: Value) -> Array:
        return _core.transpose(self, _spread(axes) if len(axes) > 0 else None)

    def fill(self: Array, value: ArrayLike) -> None:
        self[...] = value

    def item(self: Array) -> Value:
        return _core.weak(self if self.ndim == 0 else _core.reshape(self, ())[()])

    def is_integer(self: Array) -> bool:
        return _core.weak(np.isfinite(self) & (np.floor(self) == self))

    def tolist(self: Array) -> Value:
        if self.ndim == 0:
            return self.item()
        return [self[i].tolist() for i in tuple(range(_core.constant(self.shape[0])))]

    def to_numpy(self: Array, dtype: DType = None) -> Array:
        """Columns of pandas and Polars arrive as arrays."""
        return np.asarray(self, dtype)

    @property
    def values(self: Array) -> Array:
        return self


class _Updater:
    """JAX's `x.at[index].set(value)`, which gives a changed copy."""

    def __init__(self, array: ArrayLike, index: Value) -> None:
        self.array = array
        self.index = index

    def __getitem__(self, index: Value) -> "_Updater":
        return _Updater(self.array, index)

    def set(self, values: ArrayLike) -> Array:
        result = _core.copy(self.array)
        result[self.index] = values
        return result

    def add(self, values: ArrayLike) -> Array:
        result = _core.copy(self.array)
        if _core.kind(self.index) == "number" or _core.kind(self.index) == "slice":
            result[self.index] += values
        else:
            np.add.at(result, self.index, values)
        return result
