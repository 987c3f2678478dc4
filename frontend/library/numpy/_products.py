"""Products of vectors and matrices."""

import _core
from _core import Array, ArrayLike, Value

import numpy as np
from numpy._shapes import _axes, _is_sequence, _other_axes

_LETTERS = ("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p")


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = _core.with_rank(a, 1), _core.with_rank(b, 1)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def inner(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = _core.with_rank(a, 1), _core.with_rank(b, 1)
    return a * b if a.ndim == 0 or b.ndim == 0 else tensordot(a, b, (-1, -1))


def vdot(a: ArrayLike, b: ArrayLike) -> Array:
    return np.ravel(a) @ np.ravel(b)


def vecdot(x1: ArrayLike, x2: ArrayLike, *, axis: int = -1) -> Array:
    return _core.einsum("...i,...i->...", np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1))


def outer(a: ArrayLike, b: ArrayLike) -> Array:
    return np.ravel(_core.with_rank(a, 1))[:, None] * np.ravel(_core.with_rank(b, 1))


def einsum(subscripts: str, *operands: ArrayLike, optimize: bool = False) -> Array:
    return _core.einsum(subscripts, *operands)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Value = 2) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    if not _is_sequence(axes):
        count = _core.constant(axes)
        axes = (tuple(range(-count, 0)), tuple(range(count)))
    left, right = _axes(axes[0], a.ndim), _axes(axes[1], b.ndim)
    if len(left) != len(right):
        raise ValueError("tensordot needs as many axes of one array as of the other")
    a_letters = [_LETTERS[i] for i in tuple(range(a.ndim))]
    b_letters = [
        a_letters[left[right.index(i)]] if i in right else _LETTERS[8 + i]
        for i in tuple(range(b.ndim))
    ]
    kept = [a_letters[i] for i in _other_axes(left, a.ndim)]
    kept = kept + [b_letters[i] for i in _other_axes(right, b.ndim)]
    return _core.einsum("".join(a_letters + [","] + b_letters + ["->"] + kept), a, b)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return _core.sum(np.diagonal(a, offset, axis1, axis2), -1)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    rank = max(np.ndim(a), np.ndim(b))
    a, b = np.array(a, ndmin=rank), np.array(b, ndmin=rank)
    product = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return np.reshape(product, tuple([m * n for m, n in zip(a.shape, b.shape)]))


def cross(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = _core.with_extent(np.asarray(a), -1, 3), _core.with_extent(np.asarray(b), -1, 3)
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.stack(parts, -1)


def matvec(x1: ArrayLike, x2: ArrayLike) -> Array:
    return _core.einsum("...ij,...j->...i", x1, x2)


def vecmat(x1: ArrayLike, x2: ArrayLike) -> Array:
    return _core.einsum("...i,...ij->...j", x1, x2)
