"""Models: functions bound to their data."""

import os
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core, _errors
from ._arguments import Pairs, prepare

if TYPE_CHECKING:
    from ._function import Function


class _Evaluator(_core.Caller):
    """Calls a model, with or without gradients."""

    def _point_at(self, handle: _core.Handle, gradients: tuple[str, ...] | None) -> None:
        self._handle, self._gradients = handle, gradients
        self._aim(handle, gradients, (), ())

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        pairs = prepare(self._handle.parameters, args, kwargs.items())
        return _core.call(self._handle, pairs, self._gradients, None)


class Model(_Evaluator):
    """A function bound to its data. Call it with the remaining parameters, by position or name.

    `model.value_and_grad(...)` takes the same, and gives the value and a tuple of its gradients by
    every parameter.
    """

    def __init__(self, handle: _core.Handle, function: "Function | None") -> None:
        self._function = function
        self._lock = threading.RLock()  # for everything but calls
        self.value_and_grad = _Evaluator()
        self._adopt(handle)

    def _adopt(self, handle: _core.Handle) -> None:
        self._point_at(handle, None)
        self.value_and_grad._point_at(handle, handle.parameters)

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that remain."""
        return self._handle.parameters

    @property
    def rows(self) -> int:
        """How many rows the statistics cover."""
        with self._lock:
            return _core.rows(self._handle)

    @property
    def reduced(self) -> bool:
        """False while any term still needs rows, distinct or not."""
        with self._lock:
            return _core.reduced(self._handle)

    @property
    def statistics(self) -> dict[str, Any]:
        """The value of each statistic, by its expression, such as `"sum(log(x))"`."""
        with self._lock:
            return dict(_core.statistics(self._handle))

    def _prepare(self, data: dict[str, Any]) -> Pairs:
        if self._function is None:
            return prepare((), (), data.items())
        program = self._function._as_written()[0]
        return self._function._prepare(program, (), data, self._function._missing)

    def update(self, /, **data: Any) -> None:
        """Adds rows, in place. On an error the model stays as it was."""
        with self._lock:
            _core.update(self._handle, self._prepare(data))

    def merge(self, other: "Model") -> None:
        """Adds the rows of another model of the same function, in place."""
        if not isinstance(other, Model):
            raise _errors.TypeError(f"merge takes a model, not a {type(other).__name__}")
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            _core.merge(self._handle, other._handle)

    def save(self, path: str | os.PathLike[str], keep_rows: bool = False) -> None:
        """Writes a statistics file. One that would hold rows needs `keep_rows`."""
        with self._lock:
            _core.save(self._handle, os.fsencode(path), keep_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self.save(path, keep_rows=True)
            return _unpickle, (path.read_bytes(), self._function)

    def __repr__(self) -> str:
        state = "reduced" if self.reduced else "not reduced"
        return f"<suffice.Model ({', '.join(self.parameters)}): {self.rows} rows, {state}>"


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a statistics file, which needs no source. `Function.load` also checks whose it is."""
    return Model(_core.load(None, os.fsencode(path), _errors.explain), None)


def _unpickle(content: bytes, function: "Function | None") -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(content)
        return Model(load(path)._handle, function)
