"""Data that comes as a table, in batches or in partitions."""

import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _errors
from ._columns import (
    column_names,
    is_from,
    is_lazy_frame,
    is_parquet_file,
    is_stream,
    join_columns,
    read_column,
)

# For each parameter, a column's name, or several for a matrix, in which 1 is an intercept.
Choice: TypeAlias = Mapping[str, str | Sequence[str | int]]
Arguments: TypeAlias = dict[str, Any]


def batches_of(table: Any, wanted: Callable[[Any], list[Any]]) -> Iterator[Any]:
    """The tables in a stream or an iterator, or else the one table itself.

    A source that can leave columns unread keeps those that are `wanted` of an empty table.
    """
    if isinstance(table, Iterator) and not is_stream(table):
        yield from table
    elif not is_stream(table):
        yield table
    elif is_lazy_frame(table):
        empty = table.clear().collect()
        batches = iter(table.select(wanted(empty)).collect_batches())
        yield next(batches, empty)
        yield from batches
    elif is_parquet_file(table):
        empty = table.schema_arrow.empty_table()
        if table.metadata.num_rows == 0:
            yield empty
        # A row group at a time: pyarrow buffers all that one iterator will read.
        for group in range(table.num_row_groups):
            yield from table.iter_batches(row_groups=[group], columns=wanted(empty))
    else:
        import pyarrow

        with pyarrow.RecordBatchReader.from_stream(table) as reader:
            yield next(iter(reader), None) or reader.schema.empty_table()
            yield from reader


def names_in(table: Any) -> list[Any]:
    """The names of a table's columns."""
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names)
    names = list(table.columns) if is_from(table, "dask") else column_names(table)
    if names is None:
        raise _errors.TypeError(
            f"expected a table, not a {type(table).__name__}; give arrays by name, as in bind(x=x)"
        )
    return names


def choose_columns(table: Any, choice: Choice | None, is_wanted: Callable[[str], bool]) -> Choice:
    """Adds to the user's choice each wanted parameter that has a column of its name."""
    names = names_in(table)
    chosen = {**{n: n for n in names if isinstance(n, str) and is_wanted(n)}, **(choice or {})}
    listed = ", ".join(map(str, names))
    if not chosen:
        raise _errors.NameError(f"no column has the name of a parameter; the columns are {listed}")
    for name in columns_in(chosen):
        if names.count(name) != 1:
            amount = "several columns" if name in names else "no column"
            near = difflib.get_close_matches(str(name), [str(n) for n in names if n != name], 1)
            hint = f"; did you mean {near[0]!r}?" if near and name not in names else ""
            raise _errors.NameError(f"the table has {amount} named {name!r}: {listed}{hint}")
    return chosen


def columns_in(choice: Choice) -> list[Any]:
    """The columns that a choice reads."""
    lists = ([each] if isinstance(each, str) else each for each in choice.values())
    return list(dict.fromkeys(name for names in lists for name in names if name != 1))


def pick(table: Any, choice: Choice) -> Arguments:
    """The arguments that a choice makes of a table."""
    arguments = {}
    for parameter, names in choice.items():
        if isinstance(names, str):
            arguments[parameter] = table[names]
        else:
            ones = np.ones(len(table[names_in(table)[0]]))
            columns = [read_column(ones if name == 1 else table[name]) for name in names]
            arguments[parameter] = join_columns(list(names), columns)
    return arguments


def split_into_batches(
    table: Any, choice: Choice | None, data: Arguments, is_wanted: Callable[[str], bool]
) -> tuple[Iterable[Arguments], Arguments]:
    """Gives the arguments that come in batches, and those that are the same for every batch."""
    streams = [name for name, value in data.items() if is_stream(value)]
    if len(streams) + (table is not None) > 1:
        raise _errors.TypeError("only one table or stream can be read at a time")
    rest = {name: value for name, value in data.items() if name not in streams}
    if streams:
        return ({streams[0]: batch} for batch in batches_of(data[streams[0]], names_in)), rest
    if table is None:
        return [{}], rest

    def is_free(name: str) -> bool:
        return name not in data and is_wanted(name)

    batches = batches_of(table, lambda empty: columns_in(choose_columns(empty, choice, is_free)))
    return (pick(batch, choose_columns(batch, choice, is_free)) for batch in batches), rest


def peek(batches: Iterable[Arguments]) -> tuple[Arguments, Iterator[Arguments] | None]:
    """The first batch, and the others if there are any."""
    remaining = iter(batches)
    first, second = next(remaining, None), next(remaining, None)
    if first is None:
        raise _errors.ValueError("the stream has no batches, so its columns are unknown")
    return first, None if second is None else itertools.chain([second], remaining)
