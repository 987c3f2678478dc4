"""Binding Dask arrays and data frames: statistics for each partition, merged in a tree."""

import copy
from typing import TYPE_CHECKING, Any

from dask import delayed

from . import _core, _errors
from ._columns import is_from
from ._model import Model
from ._tables import Arguments, Choice, choose_columns, columns_in, pick

if TYPE_CHECKING:
    from ._function import Function

FAN_IN = 8


def _partitions(collections: Arguments) -> dict[str, list[Any]]:
    """Cuts each collection at the same rows."""
    arrays = [value for value in collections.values() if hasattr(type(value), "rechunk")]
    parts = {}
    for name, value in collections.items():
        if any(value is array for array in arrays):
            cuts = dict.fromkeys(range(1, value.ndim), -1) | {0: arrays[0].chunks[0]}
            parts[name] = list(value.rechunk(cuts).to_delayed().ravel())
        else:
            parts[name] = value.to_delayed()
    if len(set(map(len, parts.values()))) > 1:
        raise _errors.ValueError(f"{', '.join(parts)} have different numbers of partitions")
    return parts


def _bind_partition(
    job: tuple["Function", Arguments, Choice | None], parts: Arguments, is_one_of_many: bool
) -> Model:
    function, constants, choice = job
    rows = pick(parts[""], choice) if choice else parts
    handle, pairs = function._prepare_data({**rows, **constants})
    model = Model(_core.bind(handle, pairs), None)  # The function need not travel back.
    if is_one_of_many:
        model._check_streams(pairs, rows)
    return model


def _merge(first: Model, *others: Model) -> Model:
    merged = copy.copy(first)  # Dask may run a task again, so its inputs stay as they are.
    for other in others:
        merged.merge(other)
    return merged


def bind(function: "Function", table: Any, choice: Choice | None, data: Arguments) -> Model:
    """Computes on the current scheduler. Rows keep their order."""
    collections = {name: value for name, value in data.items() if is_from(value, "dask")}
    constants = {name: value for name, value in data.items() if name not in collections}
    if table is not None:
        if collections:
            raise _errors.TypeError("give either a Dask data frame, or Dask collections by name")
        wanted = set(function.parameters) - set(data)
        choice = choose_columns(table, choice, wanted.__contains__)
        collections = {"": table[columns_in(choice)]}
    parts = _partitions(collections)
    job = delayed((function, constants, choice), traverse=False)
    rows = list(zip(*parts.values(), strict=True))
    level = [
        delayed(_bind_partition)(job, dict(zip(parts, row, strict=True)), len(rows) > 1)
        for row in rows
    ]
    while len(level) > 1:
        level = [delayed(_merge)(*level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
    model: Model = level[0].compute()
    model._function = function
    return model
