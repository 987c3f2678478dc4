"""Linear algebra. What NumPy raises as LinAlgError is the ValueError that it derives from."""

from collections.abc import Sequence
from typing import NamedTuple

import _core
from _core import Array, ArrayLike, Axes, Value

import numpy as np
import numpy._factorisations as _matrices
from numpy._reductions import _inexact
from numpy._shapes import _axes


def cholesky(a: ArrayLike, *, upper: bool = False) -> Array:
    a = _matrices.square_matrix(a)
    if upper:
        return cholesky(a.mT).mT
    return _matrices.over_stacks(_matrices.cholesky, a)


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    return _matrices.solve_with(_matrices.general_solver, a, b)


def inv(a: ArrayLike) -> Array:
    def invert(matrix: ArrayLike) -> Array:
        return _matrices.general_solver(matrix)(np.eye(matrix.shape[0]))

    return _matrices.over_stacks(invert, _matrices.square_matrix(a))


class SlogdetResult(NamedTuple):
    sign: float
    logabsdet: float


def slogdet(a: ArrayLike) -> SlogdetResult:
    pivots = _matrices.over_stacks(_matrices.pivots, _matrices.square_matrix(a))
    logabsdet = _core.sum(_core.log(_core.abs(pivots)), -1)
    return SlogdetResult(_core.prod(np.sign(pivots), -1), logabsdet)


def det(a: ArrayLike) -> Array:
    pivots = _matrices.over_stacks(_matrices.pivots, _matrices.square_matrix(a))
    # Exponents apart, since a partial product may overflow where the whole does not.
    fractions, exponents = np.frexp(pivots)
    product = _core.prod(pivots, -1)
    scaled = np.ldexp(_core.prod(fractions, -1), _core.sum(exponents, -1))
    return _core.where(np.isfinite(product) & (product != 0), product, scaled)


def _vector_norm(x: ArrayLike, order: float | None, axis: Axes, keepdims: bool) -> Array:
    if order is None or order == 2:
        return _core.sqrt(_core.sum(x * x, axis, keepdims))
    if order == 0:
        return _core.astype(np.count_nonzero(x, axis, keepdims=keepdims), x.dtype)
    if abs(order) == np.inf:
        return (_core.max if order > 0 else _core.min)(_core.abs(x), axis, keepdims)
    if order == 1:
        return _core.sum(_core.abs(x), axis, keepdims)
    return _core.sum(_core.abs(x) ** order, axis, keepdims) ** (1 / order)


def norm(x: ArrayLike, ord: Value = None, axis: Axes = None, keepdims: bool = False) -> Array:
    x = _inexact(_core.with_rank(x, 1))
    if ord is None or (_core.kind(ord) == "str" and ord == "fro"):
        return _vector_norm(x, None, axis, keepdims)
    axes = list(range(x.ndim)) if axis is None else _axes(axis, x.ndim)
    order = None if _core.kind(ord) == "str" else _core.weak(_core.constant(ord))
    if len(axes) == 1 and order is not None:
        return _vector_norm(x, order, axis, keepdims)
    if len(axes) != 2 or order is None or not (abs(order) == 1 or abs(order) == np.inf):
        raise NotImplementedError("the supported norms of a matrix are 'fro', 1, -1, inf and -inf")
    sums = _core.sum(_core.abs(x), axes[0] if abs(order) == 1 else axes[1], True)
    return (_core.max if order > 0 else _core.min)(sums, tuple(axes), keepdims)


def matrix_power(a: ArrayLike, n: int) -> Array:
    a = _matrices.square_matrix(a)
    n = _core.weak(_core.constant(n))
    if n < 0:
        a, n = inv(a), -n
    if n == 0:
        return np.full(a.shape, np.eye(a.shape[-1]), a.dtype)
    result = None
    for bit in tuple(range(63)):
        if n >> bit == 0:
            break
        if (n >> bit) & 1:
            result = a if result is None else result @ a
        a = a @ a
    return result


def multi_dot(arrays: Sequence[ArrayLike]) -> Array:
    product = arrays[0]
    for factor in arrays[1:]:
        product = np.dot(product, factor)
    return product
