"""New arrays."""

import _core
from _core import Array, ArrayLike, DType, Shape

import numpy as np


def array(
    object: ArrayLike,
    dtype: DType = None,
    *,
    copy: bool = True,
    order: str | None = None,
    ndmin: int = 0,
) -> Array:
    result = np.asarray(object, dtype, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def copy(a: ArrayLike, order: str | None = None) -> Array:
    return array(a)


def astype(x: ArrayLike, dtype: DType, order: str | None = None, *, copy: bool = True) -> Array:
    return _core.astype(x, dtype) if copy else np.asarray(x, dtype)


def asanyarray(a: ArrayLike, dtype: DType = None) -> Array:
    return np.asarray(a, dtype)


def ascontiguousarray(a: ArrayLike, dtype: DType = None) -> Array:
    return _core.contiguous(np.atleast_1d(np.asarray(a, dtype)))


def full(
    shape: Shape, fill_value: ArrayLike, dtype: DType = None, order: str | None = None
) -> Array:
    fill_value = np.asarray(fill_value, dtype)
    if fill_value.ndim == 0:
        return _core.full(shape, fill_value, fill_value.dtype)
    return _core.copy(np.broadcast_to(fill_value, shape))


def zeros(shape: Shape, dtype: DType = None, order: str | None = None) -> Array:
    return _core.full(shape, 0, _core.f64 if dtype is None else dtype)


def ones(shape: Shape, dtype: DType = None, order: str | None = None) -> Array:
    return _core.full(shape, 1, _core.f64 if dtype is None else dtype)


empty = zeros


def full_like(
    a: ArrayLike, fill_value: ArrayLike, dtype: DType = None, *, shape: Shape = None
) -> Array:
    a = np.asarray(a)
    return full(
        a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype
    )


def zeros_like(a: ArrayLike, dtype: DType = None, *, shape: Shape = None) -> Array:
    return full_like(a, 0, dtype, shape=shape)


def ones_like(a: ArrayLike, dtype: DType = None, *, shape: Shape = None) -> Array:
    return full_like(a, 1, dtype, shape=shape)


empty_like = zeros_like


def arange(
    start: ArrayLike = None, stop: ArrayLike = None, step: ArrayLike = 1, dtype: DType = None
) -> Array:
    if stop is None:
        start, stop = 0, start
    elif start is None:
        start = 0
    natural = np.result_type(_core.i64, start, stop, step)
    if step == 0:
        raise ValueError("the step of arange must not be zero")
    if natural.kind == "f":
        count = _core.i64(_core.ceil((stop - start) / step))
    elif _core.is_constant(step) and step == 1:
        count = stop - start
    else:
        count = -((start - stop) // step)
    dtype = natural if dtype is None else _core.dtype(dtype)
    positions = np.asarray(_core.arange(max(count, 0)), dtype)
    # NumPy takes the step from the first two elements, after they are rounded.
    first = dtype(start)
    stride = dtype(start + step) - first
    if _core.is_constant(first) and _core.is_constant(stride) and first == 0 and stride == 1:
        return positions
    return first + positions * stride


def linspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, *, dtype: DType = None
) -> Array:
    if num < 0:
        raise ValueError(f"the number of samples must not be negative, but it is {num}")
    span = _core.sub(_core.mul(stop, 1.0), start)
    if _core.kind(start) == "number" or _core.kind(stop) == "number":
        span = np.asarray(span, np.result_type(start, stop, 1.0))
    steps = num - 1 if endpoint else num
    positions = _core.arange(num)[(...,) + (None,) * span.ndim]
    result = _core.astype(positions, span.dtype) * (span / span.dtype(max(steps, 1))) + start
    result = _core.where((positions == steps) & (steps > 0), stop, result)
    if dtype is not None and _core.dtype(dtype).kind != "f":
        result = _core.floor(result)
    return np.asarray(result, dtype)


def logspace(
    start: ArrayLike, stop: ArrayLike, num: int = 50, endpoint: bool = True, base: ArrayLike = 10.0
) -> Array:
    return _core.pow(base, linspace(start, stop, num, endpoint))


def _offsets(rows: int, columns: int | None) -> Array:
    """How far each element of a matrix lies above the diagonal."""
    return _core.arange(rows if columns is None else columns) - _core.arange(rows)[:, None]


def eye(N: int, M: int | None = None, k: int = 0, dtype: DType = float) -> Array:
    return _core.astype(_offsets(N, M) == k, dtype)


def identity(n: int, dtype: DType = float) -> Array:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DType = float) -> Array:
    return _core.astype(_offsets(N, M) <= k, dtype)


def tril(m: ArrayLike, k: int = 0) -> Array:
    m = _core.with_rank(m, 2)
    return _core.where(_offsets(m.shape[-2], m.shape[-1]) <= k, m, m.dtype(0))


def triu(m: ArrayLike, k: int = 0) -> Array:
    m = _core.with_rank(m, 2)
    return _core.where(_offsets(m.shape[-2], m.shape[-1]) >= k, m, m.dtype(0))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    return np.nonzero(_offsets(n, m) <= k)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    return np.nonzero(_offsets(n, m) >= k)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    return (_core.arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    return diag_indices(arr.shape[0], arr.ndim)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    a = np.moveaxis(_core.with_rank(a, 2), (axis1, axis2), (-2, -1))
    offset = _core.constant(offset)
    if offset != 0:
        a = a[..., offset:] if offset > 0 else a[..., -offset:, :]
    positions = _core.arange(min(a.shape[-2], a.shape[-1]))
    result = _core.view_of(a, (..., positions, positions))
    return np.broadcast_to(result, result.shape)  # Read-only, as NumPy's view is.


def diag(v: ArrayLike, k: int = 0) -> Array:
    v = _core.with_rank(v, 1)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("diag takes a vector or a matrix")
    k = _core.constant(k)
    if k != 0:
        v = _core.concatenate([v, zeros(abs(k), v.dtype)])
    return _core.where(_offsets(v.shape[0], None) == k, v[:, None] if k > 0 else v, v.dtype(0))


def fill_diagonal(a: ArrayLike, val: ArrayLike) -> None:
    if a.ndim != 2:
        raise NotImplementedError("fill_diagonal is supported only for matrices")
    positions = _core.arange(min(a.shape[0], a.shape[1]))
    a[positions, positions] = val


def meshgrid(*xi: ArrayLike, indexing: str = "xy", sparse: bool = False) -> tuple[Array, ...]:
    count = len(xi)
    axes = [1 - i if indexing == "xy" and count > 1 and i < 2 else i for i in tuple(range(count))]
    lines = [np.ravel(x)[(...,) + (None,) * (count - 1 - axis)] for x, axis in zip(xi, axes)]
    if _core.constant(sparse):
        return tuple([array(line, ndmin=count) for line in lines])
    return tuple([_core.copy(grid) for grid in np.broadcast_arrays(*lines)])


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    x = _core.with_rank(x, 1)
    x = np.asarray(x, np.result_type(x, _core.i64))
    columns = [ones_like(x)]
    for _ in tuple(range(1, _core.constant(x.shape[0] if N is None else N))):
        columns.append(columns[-1] * x)
    return np.stack(columns if increasing else columns[::-1], 1)
