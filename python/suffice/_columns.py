"""Other libraries' arrays and columns as NumPy arrays, with no copy where the layout allows.

A library is recognised by its objects' types, so none is imported unless the caller uses it.
"""

import functools
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _errors
from ._types import SCALAR_TYPES

MAX_RANK = 8
DTYPES = frozenset(each.dtype for each in SCALAR_TYPES.values())


@dataclass
class Column:
    """An array of any rank. Where `missing` is true, `values` holds nothing of meaning."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None
    index: Any = None  # what pandas would align the rows on
    header: Any = None  # and the columns


@functools.lru_cache(maxsize=256)
def _packages(kind: type) -> frozenset[str]:
    return frozenset(str(base.__module__).partition(".")[0] for base in kind.__mro__)


def is_from(value: object, package: str) -> bool:
    """Whether a value's class, or a base of it, is the package's."""
    kind: type = type(value)
    return package in _packages(kind)


def is_array(value: object) -> bool:
    """Whether a value offers itself as an array."""
    return not isinstance(value, type) and (
        hasattr(value, "__array__") or hasattr(value, "__dlpack__")
    )


def is_lazy_frame(value: object) -> bool:
    """Whether a value is a Polars query."""
    return is_from(value, "polars") and hasattr(type(value), "collect_batches")


def is_parquet_file(value: object) -> bool:
    """Whether a value is a `pyarrow.parquet.ParquetFile`."""
    return is_from(value, "pyarrow") and hasattr(type(value), "read_row_group")


def is_stream(value: object) -> bool:
    """Whether a value yields batches of rows, and may be too large to hold."""
    if is_lazy_frame(value) or is_parquet_file(value):
        return True
    is_held = is_from(value, "pandas") or hasattr(type(value), "to_numpy")
    return hasattr(type(value), "__arrow_c_stream__") and not is_held


def column_names(value: Any) -> list[Any] | None:
    """The names in a data frame or Arrow table, and None for anything else."""
    if is_from(value, "pyarrow"):
        return getattr(value, "column_names", None)
    is_held = (is_from(value, "pandas") or is_from(value, "polars")) and is_array(value)
    return list(value.columns) if is_held and hasattr(type(value), "columns") else None


def read_column(value: Any) -> Column:
    """Reads anything that has an array's meaning."""
    if isinstance(value, Column):
        return Column(value.values, value.missing, value.index)
    if isinstance(value, np.ma.MaskedArray):
        return Column(np.asarray(value.data), np.ma.getmaskarray(value))
    if isinstance(value, np.matrix):
        raise TypeError("np.matrix gives * another meaning; pass np.asarray of it")
    if isinstance(value, np.ndarray):
        return _read_objects(value) if value.dtype == object else Column(np.asarray(value))
    if (names := column_names(value)) is not None:
        matrix = _read_frame(value, names)
        matrix.header = value.columns if is_from(value, "pandas") else None
        return matrix
    if is_stream(value):
        raise TypeError("a stream can be bound, but a call needs it collected first")
    if _is_gap(value):
        return Column(np.zeros(()), np.ones((), bool))
    if is_from(value, "pandas") and is_array(value):
        return _read_pandas(value)
    if is_from(value, "polars"):
        return _read_polars(value)
    if is_from(value, "pyarrow"):
        return _read_arrow(value)
    if is_from(value, "torch"):
        value = value.resolve_neg()  # DLPack would lose a negation that is still pending.
    if hasattr(value, "__dlpack__"):
        return Column(np.from_dlpack(value))
    if isinstance(value, list | tuple):
        value = _unmasked(value)
    array = np.array(value) if isinstance(value, list | tuple) else np.asarray(value)
    if array.dtype.kind == "U" and isinstance(value, list | tuple):
        array = np.array(value, dtype=object)  # NumPy would spell out numbers among the words.
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"a {type(value).__name__} is not a number or an array")
    return _read_objects(array) if array.dtype == object else Column(array)


def _unmasked(items: list[Any] | tuple[Any, ...]) -> list[Any]:
    """With None for each masked element, which NumPy would read as NaN."""
    if items and isinstance(items[0], list | tuple):
        return [_unmasked(item) for item in items]
    return [None if item is np.ma.masked else item for item in items]


def _spread(present: NDArray[Any], missing: NDArray[np.bool_], index: Any = None) -> Column:
    """Puts the values that are present back among the gaps."""
    values = np.zeros(missing.shape + present.shape[1:], present.dtype)
    values[~missing] = present
    return Column(values, missing, index)


def _from_objects(items: list[Any]) -> NDArray[Any]:
    words = [item for item in items if isinstance(item, str)]
    if 0 < len(words) < len(items):
        raise TypeError(f"it has the word {words[0]!r} among numbers")
    return np.array([float(item) if isinstance(item, Decimal) else item for item in items])


def _unboxed(present: NDArray[Any]) -> NDArray[Any]:
    """A column of objects in which all are missing is taken for text."""
    if present.dtype != object:
        return present
    return _from_objects(present.tolist()) if present.size else present.astype(str)


def _is_gap(item: object) -> bool:
    return item is None or item is np.ma.masked or type(item).__name__ == "NAType"


def _read_objects(array: NDArray[Any]) -> Column:
    missing = np.array([_is_gap(item) for item in array.flat], bool).reshape(array.shape)
    return _spread(_from_objects(array[~missing].tolist()), missing)


def _read_pandas(series: Any) -> Column:
    index = getattr(series, "index", None)
    missing = np.asarray(series.isna())
    has_gaps = bool(missing.any())
    present = _unboxed((series[~missing] if has_gaps else series).to_numpy())
    return _spread(present, missing, index) if has_gaps else Column(present, None, index)


def _has_inner_nulls(series: Any) -> bool:
    if not series.dtype.is_nested():
        return bool(series.null_count())
    parts = series.struct.unnest() if hasattr(series.dtype, "fields") else [series.explode()]
    return any(map(_has_inner_nulls, parts))


def _read_polars(series: Any) -> Column:
    if series.dtype.is_nested() and _has_inner_nulls(series):
        return _read_nested(series.to_arrow())
    present = _unboxed((series.drop_nulls() if series.null_count() else series).to_numpy())
    return _spread(present, series.is_null().to_numpy()) if series.null_count() else Column(present)


def _read_nested(array: Any) -> Column:
    """A column of structs or of equal lists, as a matrix. NumPy would read inner nulls as NaN."""
    import pyarrow

    array = array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array
    if pyarrow.types.is_struct(array.type):
        return join_columns(array.type.names, [_read_arrow(field) for field in array.flatten()])
    lengths = array.value_lengths().drop_null().unique().to_pylist()
    if len(lengths) > 1:
        raise TypeError("its lists differ in length")
    inner, is_null = _read_arrow(array.flatten()), np.asarray(array.is_null())
    shape = (len(array) - array.null_count, sum(lengths), *inner.values.shape[1:])
    values = inner.values.reshape(shape)
    if inner.missing is None and not array.null_count:
        return Column(values)
    gaps = np.zeros(shape, bool) if inner.missing is None else inner.missing.reshape(shape)
    return Column(_spread(values, is_null).values, ~_spread(~gaps, is_null).values)


def _read_arrow(array: Any) -> Column:
    import pyarrow.compute

    if pyarrow.types.is_run_end_encoded(array.type):
        array = pyarrow.compute.run_end_decode(array)
    if pyarrow.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)  # Its dictionary may hold a null.
    if pyarrow.types.is_nested(array.type):
        return _read_nested(array)
    present = _unboxed(np.asarray(array.drop_null() if array.null_count else array))
    return _spread(present, np.asarray(array.is_null())) if array.null_count else Column(present)


def _read_frame(frame: Any, names: list[Any]) -> Column:
    """A frame as the matrix of its columns."""
    index = frame.index if is_from(frame, "pandas") else None
    if index is not None and len(set(frame.dtypes)) == 1 and frame.dtypes.iloc[0] in DTYPES:
        values = frame.to_numpy()
        return Column(values, np.isnan(values) if values.dtype.kind == "f" else None, index)
    if len(set(names)) < len(names):
        raise TypeError("two of its columns have one name")
    return join_columns(names, [read_column(frame[name]) for name in names])


def join_columns(names: list[Any], columns: list[Column]) -> Column:
    """The matrix that has these columns."""
    for name, column in zip(names, columns, strict=True):
        if column.values.dtype.kind not in "biuf":
            raise _errors.TypeError(f"the column {name!r} does not hold numbers")
    masks = [np.zeros(len(c.values), bool) if c.missing is None else c.missing for c in columns]
    index = next((column.index for column in columns if column.index is not None), None)
    return Column(np.array([column.values for column in columns]).T, np.array(masks).T, index)


def to_plain(name: str, array: NDArray[Any]) -> object:
    """An array that the extension takes as it is; text becomes positions and their labels."""
    if array.ndim > MAX_RANK:
        raise _errors.LimitError(f"{name} has {array.ndim} axes, and the most is {MAX_RANK}")
    if array.dtype.kind in "UT":
        labels, positions = np.unique(array, return_inverse=True)
        return positions.reshape(array.shape), tuple(labels.tolist())
    native = array.dtype.newbyteorder("=")
    if native not in DTYPES:
        raise _errors.TypeError(
            f"{name} has dtype {array.dtype.name}; cast it to one of "
            "bool, uint8, int32, int64, float32 and float64"
        )
    if array.dtype.isnative and array.flags.aligned:
        return array
    return read_only(array.astype(native))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that compiled code will not assign into, for when the caller would not see that."""
    view = array.view()
    view.flags.writeable = False
    return view
