"""Rearranging, joining and splitting arrays."""

import _core

import numpy as np


def _axis(axis, rank):
    """An axis, counted from the first."""
    axis = _core.weak(_core.constant(axis))
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array of dimension {rank}")
    return axis % rank


def _is_sequence(value):
    return _core.kind(value) == "tuple" or _core.kind(value) == "list"


def _axes(axes, rank):
    """One axis or several, as a list."""
    return [_axis(axis, rank) for axis in (axes if _is_sequence(axes) else (axes,))]


def _other_axes(axes, rank):
    return [axis for axis in tuple(range(rank)) if axis not in axes]


def _pick(a, axis, index):
    return a[(slice(None),) * _axis(axis, a.ndim) + (index,)]


def shape(a):
    return np.asarray(a).shape


def ndim(a):
    return np.asarray(a).ndim


def size(a, axis=None):
    a = np.asarray(a)
    count = 1
    for extent in a.shape if axis is None else [a.shape[i] for i in _axes(axis, a.ndim)]:
        count = count * extent
    return count


def isscalar(element):
    return _core.kind(element) in ("number", "scalar", "str")


def reshape(a, shape, order="C"):
    if order == "F":
        backwards = tuple(shape)[::-1] if _is_sequence(shape) else shape
        return _core.transpose(_core.reshape(_core.transpose(a), backwards))
    if order != "C":
        raise NotImplementedError(f"the order may be 'C' or 'F', not '{order}'")
    return _core.reshape(a, shape)


def ravel(a):
    a = np.asarray(a)
    return _core.contiguous(a if a.ndim == 1 else _core.reshape(a, (size(a),)))


def transpose(a, axes=None):
    return _core.transpose(a, axes)


permute_dims = transpose


def swapaxes(a, axis1, axis2):
    a = np.asarray(a)
    one, other = _axis(axis1, a.ndim), _axis(axis2, a.ndim)
    order = [other if i == one else one if i == other else i for i in tuple(range(a.ndim))]
    return _core.transpose(a, tuple(order))


def matrix_transpose(x):
    return swapaxes(x, -1, -2)


def moveaxis(a, source, destination):
    a = np.asarray(a)
    sources, destinations = _axes(source, a.ndim), _axes(destination, a.ndim)
    old = sources + _other_axes(sources, a.ndim)
    new = destinations + _other_axes(destinations, a.ndim)
    return _core.transpose(a, tuple([old[new.index(i)] for i in tuple(range(a.ndim))]))


def expand_dims(a, axis):
    a = np.asarray(a)
    rank = a.ndim + (len(axis) if _is_sequence(axis) else 1)
    added = _axes(axis, rank)
    return a[tuple([None if i in added else slice(None) for i in tuple(range(rank))])]


def squeeze(a, axis=None):
    a = np.asarray(a)
    if axis is None:
        dropped = [i for i in tuple(range(a.ndim)) if _core.is_one(a.shape[i])]
    else:
        dropped = _axes(axis, a.ndim)
    for i in dropped:
        if a.shape[i] != 1:
            raise ValueError(f"cannot squeeze axis {i}, whose extent is {a.shape[i]}")
    return a[tuple([0 if i in dropped else slice(None) for i in tuple(range(a.ndim))]) + (...,)]


def _at_least(rank, arrays):
    results = [np.array(a, copy=False, ndmin=rank) for a in arrays]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arys):
    return _at_least(1, arys)


def atleast_2d(*arys):
    return _at_least(2, arys)


def flip(m, axis=None):
    m = np.asarray(m)
    for i in tuple(range(m.ndim)) if axis is None else _axes(axis, m.ndim):
        m = _pick(m, i, slice(None, None, -1))
    return m


def flipud(m):
    return flip(m, 0)


def fliplr(m):
    return flip(m, 1)


def _parts(arrays):
    """The arrays to join. Those in one larger array are its rows."""
    if _is_sequence(arrays):
        return arrays
    return [arrays[i] for i in tuple(range(_core.constant(len(arrays))))]


def concatenate(arrays, axis=0, *, dtype=None):
    parts = [ravel(part) if axis is None else part for part in _parts(arrays)]
    return np.asarray(_core.concatenate(parts, 0 if axis is None else axis), dtype)


concat = concatenate


def stack(arrays, axis=0, *, dtype=None):
    return concatenate([expand_dims(part, axis) for part in _parts(arrays)], axis, dtype=dtype)


def hstack(tup):
    parts = [atleast_1d(part) for part in _parts(tup)]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tup):
    return concatenate([atleast_2d(part) for part in _parts(tup)])


def column_stack(tup):
    return concatenate([part if ndim(part) > 1 else atleast_2d(part).T for part in _parts(tup)], 1)


def append(arr, values, axis=None):
    return concatenate((arr, values), axis)


class _Joiner:
    """np.r_ and np.c_."""

    def __init__(self, join):
        self.join = join

    def __getitem__(self, key):
        parts = key if _core.kind(key) == "tuple" else (key,)
        parts = [np.asarray(part) if _is_sequence(part) else part for part in parts]
        dtype = np.result_type(*parts)
        return self.join([np.asarray(part, dtype) for part in parts])


r_ = _Joiner(lambda parts: concatenate([atleast_1d(part) for part in parts]))
c_ = _Joiner(column_stack)


def array_split(ary, indices_or_sections, axis=0):
    ary = _core.with_rank(ary, 1)
    extent = size(ary, axis)
    if _is_sequence(indices_or_sections) or ndim(indices_or_sections) > 0:
        cuts = list(_parts(indices_or_sections))
    else:
        count = _core.constant(indices_or_sections)
        if count <= 0:
            raise ValueError("the number of sections must be positive")
        cuts = [i * (extent // count) + min(i, extent % count) for i in tuple(range(1, count))]
    return [_pick(ary, axis, slice(a, b)) for a, b in zip([None] + cuts, cuts + [None])]


def split(ary, indices_or_sections, axis=0):
    if not _is_sequence(indices_or_sections) and ndim(indices_or_sections) == 0:
        extent = size(_core.with_rank(ary, 1), axis)
        if extent % indices_or_sections != 0:
            raise ValueError(
                f"{extent} elements do not split into {indices_or_sections} equal parts"
            )
    return array_split(ary, indices_or_sections, axis)


def take(a, indices, axis=None):
    indices = _core.index(indices)
    return _core.copy(ravel(a)[indices] if axis is None else _pick(np.asarray(a), axis, indices))


def take_along_axis(arr, indices, axis=-1):
    axis = _axis(axis, arr.ndim)
    lines = [
        indices if i == axis else _core.arange(arr.shape[i])[(...,) + (None,) * (arr.ndim - 1 - i)]
        for i in tuple(range(arr.ndim))
    ]
    return arr[tuple(lines)]


def roll(a, shift, axis=None):
    a = np.asarray(a)
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    extent = size(a, axis)
    return take(a, (_core.arange(extent) - shift) % extent, axis)


def repeat(a, repeats, axis=None):
    a = ravel(a) if axis is None else np.asarray(a)
    axis = 0 if axis is None else axis
    repeats = _core.index(repeats)
    if _core.any(repeats < 0):
        raise ValueError("repeats must not be negative")
    if repeats.ndim == 0:
        return take(a, _core.arange(size(a, axis) * repeats) // repeats, axis)
    ends = np.cumsum(np.broadcast_to(repeats, (size(a, axis),)))
    total = _core.sum(np.broadcast_to(repeats, ends.shape))
    return take(a, np.searchsorted(ends, _core.arange(total), "right"), axis)


def tile(A, reps):
    reps = tuple(reps) if _is_sequence(reps) else (reps,)
    A = np.array(A, ndmin=len(reps))
    for axis, count in enumerate(reps, A.ndim - len(reps)):
        A = take(A, _core.arange(A.shape[axis] * count) % A.shape[axis], axis)
    return A


def delete(arr, obj, axis=None):
    arr = ravel(arr) if axis is None else np.asarray(arr)
    axis = 0 if axis is None else axis
    is_kept = np.ones(size(arr, axis), _core.boolean)
    is_kept[obj] = False
    return take(arr, _core.nonzero(is_kept), axis)


def insert(arr, obj, values):
    """Inserts before one position of the flattened array."""
    arr = ravel(arr)
    if not -arr.shape[0] <= obj <= arr.shape[0]:
        raise IndexError(f"index {obj} is out of bounds for {arr.shape[0]} elements")
    return concatenate([arr[:obj], ravel(np.asarray(values, arr.dtype)), arr[obj:]])
