"""A function's state variables."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from . import _core
from ._arguments import prepare


class State(Mapping[str, Any]):
    """The module-level names that a function assigns under `global`. Reading one gives a copy."""

    def __init__(self, open_handle: Callable[[], AbstractContextManager[_core.Handle]]) -> None:
        self._open = open_handle

    def _names(self) -> list[str]:
        with self._open() as handle:
            return _core.state_names(handle)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __getitem__(self, name: str) -> Any:
        with self._open() as handle:
            if name not in _core.state_names(handle):
                raise KeyError(name)
            return _core.state_get(handle, name)

    def __setitem__(self, name: str, value: Any) -> None:
        """Assigns a value of the variable's dtype and shape."""
        with self._open() as handle:
            _core.state_set(handle, prepare((), (), [(name, value)]))

    def __repr__(self) -> str:
        return f"State({dict(self)})"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes them all to a safetensors file, atomically."""
        with self._open() as handle:
            _core.state_save(handle, os.fsencode(path))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Reads them all. A file that does not match changes nothing."""
        with self._open() as handle:
            _core.state_restore(handle, os.fsencode(path))
