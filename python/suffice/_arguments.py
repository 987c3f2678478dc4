"""From whatever users pass to the flat list of plain values that the extension takes."""

import dataclasses
import functools
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from . import _errors
from ._columns import DTYPES, Column, column_names, is_array, read_column, read_only, to_plain
from ._types import Type

Missing: TypeAlias = Literal["error", "nan", "drop"]
Pairs: TypeAlias = tuple[tuple[str | None, object], ...]


@functools.lru_cache(maxsize=16)
def _words_in(source: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", source)))


def is_record(value: object) -> bool:
    """Whether a value is nothing but its attributes: a dataclass, a namespace or the like."""
    has_attributes = hasattr(value, "__dict__") or dataclasses.is_dataclass(value)
    is_other = isinstance(value, Type | Column | type | FunctionType | ModuleType | np.ufunc)
    is_other |= isinstance(value, int | float | str | Sequence) or is_array(value)
    return has_attributes and not is_other and column_names(value) is None


def _fields_of(value: Any, source: str) -> dict[str, Any] | None:
    """The fields of a dict or named tuple, or those of a record that the source mentions."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if not is_record(value):
        return None
    names = _words_in(source) if source else list(getattr(value, "__dict__", ()))
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return {name: field for name, field in fields.items() if not callable(field)}


def _holds_numbers(items: Sequence[Any]) -> bool:
    """Whether a list or tuple is the spelling of an array, and not a bundle of other things."""
    if all(isinstance(item, list | tuple) for item in items) and items:
        return len(set(map(len, items))) == 1 and all(map(_holds_numbers, items))
    scalars = (int, float, str, np.generic, type(None), type(np.ma.masked))
    return all(issubclass(kind, scalars) for kind in set(map(type, items)))


def _picked_columns(name: str, frame: Any, source: str) -> dict[str, Any]:
    """The columns of a frame that the source picks by name."""
    owner = re.escape(name.rpartition(".")[2])
    picked = {}
    for column in column_names(frame) or ():
        key = re.escape(str(column))
        if isinstance(column, str) and re.search(rf"""(['"]){key}\1|\b{owner}\.{key}\b""", source):
            picked[column] = frame[column]
            # A record's length would count its columns.
            for counted in re.findall(r"\blen\((\w+)\)", source):
                if counted == owner or re.search(rf"""\b{counted}(\.|\[['"]){key}\b""", source):
                    raise _errors.UnsupportedError(
                        f"{counted} is a frame; for its length use len({counted}[{column!r}])"
                    )
    return picked


def _parts(name: str, value: Any, source: str) -> dict[str, Any] | None:
    """A composite argument's fields."""
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return None if _holds_numbers(value) else {str(i): item for i, item in enumerate(value)}
    fields = _fields_of(value, source) or _picked_columns(name, value, source)
    for key in fields:
        if not isinstance(key, str) or "." in key:
            raise _errors.TypeError(f"{name} has the key {key!r}; keys are strings with no dot")
    if name.count(".") > 16:
        raise _errors.LimitError(f"{name} is nested more than 16 deep")
    if fields and source and isinstance(value, Mapping):
        return {**fields, "__dict__": None}  # so that loops in the source get its keys
    return fields or None


def _flatten(name: str, value: Any, source: str) -> Iterator[tuple[str, Any]]:
    parts = None if isinstance(value, np.ndarray | float | int) else _parts(name, value, source)
    if parts is None:
        yield name, value
    else:
        for key, part in parts.items():
            yield from _flatten(f"{name}.{key}", part, source)


def _read(name: str, value: Any) -> object:
    """A plain scalar, a type's text or a Column."""
    if isinstance(value, Type):
        return str(value).encode()
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, np.generic) and value.dtype in DTYPES:
        return value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise _errors.ValueError(f"{name} does not fit in 64 bits; pass it as a float")
        return int(value)
    if callable(value):
        raise _errors.TypeError(
            f"{name} is a function; let a closure or a global supply it instead"
        )
    try:
        column = read_column(value)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise _errors.TypeError(f"cannot read {name}: {error}") from error
    if not isinstance(value, np.ndarray) or column.values.dtype != value.dtype:
        column.values = read_only(column.values)
    return column


def _plain(name: str, value: object, given: object) -> object:
    """What the extension takes. An array that was given as a list goes in a tuple of one."""
    if not isinstance(value, Column):
        return value
    plain = to_plain(name, value.values)
    return (plain,) if isinstance(given, list | tuple) and isinstance(plain, np.ndarray) else plain


def _is_misaligned(names: Any, others: Any) -> bool:
    """Whether two pandas indexes of one length have a name in common, at different places."""
    if len(names) != len(others) or names.equals(others):
        return False
    places = {name: place for place, name in enumerate(names)}
    return any(places.get(name, place) != place for place, name in enumerate(others))


def _check_lookups(columns: Mapping[str, Column]) -> None:
    """Refuses a series that labels would index by their sorted order, against its own index."""
    texts = {name: c for name, c in columns.items() if c.values.dtype.kind in "UT"}
    for (name, text), (other, table) in itertools.product(texts.items(), columns.items()):
        if table.index is None or table.index.inferred_type not in ("string", "categorical"):
            continue
        is_beside = table.index.equals(text.index) or np.array_equal(table.index, text.values)
        if is_beside or not table.index.is_unique:
            continue
        labels = np.unique(text.values).tolist()
        if set(labels) <= set(table.index) and labels != list(table.index[: len(labels)]):
            raise _errors.ValueError(
                f"the labels in {name} index by their sorted order, which is not that of "
                f"{other}'s index; pass {other}.loc[sorted(set({name}))]"
            )


def _check_indexes(columns: Mapping[str, Column]) -> None:
    """Refuses columns that pandas would align where arrays would pair them by position."""
    indexed = [(name, column) for name, column in columns.items() if column.index is not None]
    for (one, first), (other, second) in itertools.permutations(indexed, 2):
        pair_up = len(first.index) == len(second.index) or len(second.index) == 1
        across = second.index if second.header is None else second.header
        is_reordered = first.header is not None and _is_misaligned(first.header, across)
        if is_reordered or (pair_up and not first.index.equals(second.index)):
            raise _errors.ValueError(
                f"{one} and {other} have different indexes, on which pandas would align them; "
                "align them first, or pass .to_numpy() to pair them by position"
            )


def _drop_rows(columns: Mapping[str, Column], gaps: Mapping[str, Any]) -> str:
    lengths = {mask.shape[:1] for mask in gaps.values()}
    if len(lengths) > 1 or () in lengths:
        raise _errors.ValueError(f"cannot drop rows: {', '.join(gaps)} are not rows of one table")
    dropped = np.any([mask.reshape(len(mask), -1).any(axis=1) for mask in gaps.values()], axis=0)
    for column in columns.values():
        if column.values.shape[:1] == dropped.shape:
            column.values = read_only(column.values[~dropped])
    return f"dropped {dropped.sum()} of {dropped.size} rows for missing values"


def _apply_missing_rule(columns: Mapping[str, Column], rule: Missing) -> str | None:
    """Gives a note on any rows that were dropped."""
    gaps = {n: c.missing for n, c in columns.items() if c.missing is not None and c.missing.any()}
    if gaps and rule == "drop":
        return _drop_rows(columns, gaps)
    for name, mask in gaps.items():
        values = columns[name].values
        if rule == "error" or values.dtype.kind not in "biuf":
            place = f"[{', '.join(map(str, np.argwhere(mask)[0]))}]" if mask.ndim else ""
            choices = "'nan' or 'drop'" if rule == "error" else "'drop', as labels cannot be NaN"
            raise _errors.ValueError(f"{name}{place} is missing; fill it, or use missing={choices}")
        columns[name].values = read_only(np.where(mask, np.nan, values))
    return None


def position_in(choice: str, choices: Any) -> int:
    """Checks a string against a Literal, and gives its position there."""
    if choice not in get_args(choices):
        raise ValueError(f"{choice!r} is not one of {', '.join(get_args(choices))}")
    return get_args(choices).index(choice)


def prepare(
    parameters: Sequence[str],
    args: Sequence[Any],
    named: Iterable[tuple[str, Any]],
    source: str = "",
    missing: Missing = "error",
    spans_rows: Callable[[Pairs], bool] | None = None,
) -> Pairs:
    """Flattens composite arguments to `p.mu`, reads columns and applies the missing-data rule."""
    parameters = list(dict.fromkeys(name.partition(".")[0] for name in parameters))
    flat: list[tuple[str, Any]] = []
    unnamed = 0  # Once one argument has to go by name, so do all after it.
    for position, value in enumerate(args):
        name = parameters[position] if position < len(parameters) else f"argument {position + 1}"
        flat += _flatten(name, value, source)
        if unnamed == position and flat[position:] and flat[position][0] == name:
            unnamed += 1
    for name, value in named:
        flat += _flatten(name, value, source)

    read = [(name, _read(name, value)) for name, value in flat]
    columns = {name: value for name, value in read if isinstance(value, Column)}
    _check_indexes(columns)
    dropped = _apply_missing_rule(columns, missing)
    _check_lookups(columns)
    pairs = tuple(
        (None if position < unnamed else name, _plain(name, value, flat[position][1]))
        for position, (name, value) in enumerate(read)
    )
    if dropped and spans_rows and spans_rows(pairs):
        raise _errors.ValueError("cannot drop rows with missing values, as terms span rows")
    if dropped:
        warnings.warn(dropped, stacklevel=5)
    return pairs


def as_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Names, given as a sequence or with commas between them."""
    return tuple(map(str.strip, names.split(",")) if isinstance(names, str) else names)
