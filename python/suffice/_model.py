"""Models: functions bound to their data."""

import collections
import contextlib
import copy
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from . import _core, _errors
from ._arguments import Pairs, as_names, position_in, prepare
from ._columns import is_from
from ._distributions import freeze
from ._objective import Objective
from ._reports import Fit, Format, Leftover, Picture, Statistic, Status, svg_or_none
from ._tables import Arguments, Choice, peek, split_into_batches

if TYPE_CHECKING:
    from ._function import Function


class _Evaluator(_core.Caller):
    """Calls a model, with or without gradients."""

    def __init__(self, handle: _core.Handle, gradients: tuple[str, ...] | None) -> None:
        self._handle, self._gradients = handle, gradients
        self._parameters = handle.parameters
        self._aim(handle, gradients, (), (), None)

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        pairs = prepare(self._parameters, args, kwargs.items())
        return _core.call(self._handle, pairs, self._gradients, None)


class _Gradient(_Evaluator):
    """Gives a model's value, and a tuple of its gradients."""

    def __init__(self, model: "Model", names: tuple[str, ...]) -> None:
        super().__init__(model._handle, names)
        self._lock = model._lock

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return _restore_gradient, (_core.encode(self._handle), self._gradients)


class Model(_Evaluator):
    """A function bound to its data. Call it with the remaining parameters, by position or name.

    `model.value_and_grad(...)` takes the same, and gives the value and a tuple of its gradients by
    every parameter that is a float.
    """

    def __init__(self, handle: _core.Handle, function: "Function | None") -> None:
        super().__init__(handle, None)
        self._function = function
        self._lock = threading.RLock()  # for everything but calls
        self.value_and_grad = self._evaluator(tuple(self._real_shapes()))

    def _evaluator(self, gradients: tuple[str, ...]) -> _Gradient:
        return _Gradient(self, gradients)

    @contextlib.contextmanager
    def _held(self) -> Iterator[_core.Handle]:
        with self._lock:
            yield self._handle

    def _real_shapes(self) -> dict[str, tuple[int, ...]]:
        with self._held() as handle:
            types = zip(handle.parameters, _core.parameter_shapes(handle), strict=True)
        return {name: shape for name, (dtype, shape) in types if dtype in ("f32", "f64")}

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that remain."""
        return self._parameters

    @property
    def rows(self) -> int:
        """How many rows the statistics cover."""
        with self._held() as handle:
            return _core.summary(handle)[1]

    @property
    def reduced(self) -> bool:
        """False while any term still needs rows, distinct or not."""
        with self._held() as handle:
            return _core.summary(handle)[2]

    @property
    def statistics(self) -> dict[str, Any]:
        """The value of each statistic, by its expression, such as `"sum(log(x))"`.

        Where an expression occurs under several groupings, keys read like `"count by g"`.
        """
        terms = self.terms
        uses = collections.Counter(term.expression for term in terms)
        return {
            f"{expression} by {by}" if by and uses[expression] > 1 else expression: value
            for expression, value, _, by, _ in terms
        }

    @property
    def terms(self) -> list[Statistic]:
        """The statistics, with their coefficients and their groups."""
        with self._held() as handle:
            return [Statistic(*fields) for fields in _core.statistics(handle)]

    @property
    def leftovers(self) -> list[Leftover]:
        """The terms that did not reduce, and why."""
        with self._held() as handle:
            return [Leftover(*fields) for fields in _core.leftovers(handle)]

    def labels(self, argument: str) -> list[str]:
        """The labels that a bound column of text has had, in the order of their positions."""
        with self._held() as handle:
            return _core.describe_argument(handle, argument)[1]

    def _streams(self, name: str) -> bool:
        return _core.describe_argument(self._handle, name)[0]

    def _prepare(self, data: Arguments) -> Pairs:
        if self._function is None:
            return prepare((), (), data.items())
        return self._function._prepare_data(data)[1]

    def _check_streams(self, pairs: Pairs, batch: Arguments) -> None:
        """Refuses to cut up a constant, or to count rows again with every batch."""
        for name, _ in pairs:
            is_batched = str(name).partition(".")[0] in batch
            if is_batched != self._streams(str(name)):
                cause = "is not summed over" if is_batched else "is rows, like the other data"
                verb = "cannot" if is_batched else "must"
                raise _errors.ValueError(f"{name} {cause}, so it {verb} come in batches")

    def _add_batches(self, batches: Iterable[Arguments], constants: Arguments) -> None:
        for batch in batches:
            pairs = self._prepare({**batch, **constants})
            self._check_streams(pairs, batch)
            _core.update(self._handle, pairs)

    def update(self, table: Any = None, columns: Choice | None = None, /, **data: Any) -> None:
        """Adds rows, given as to `bind`, in place. On an error the model stays as it was."""
        if any(is_from(value, "dask") for value in (table, *data.values())):
            raise _errors.TypeError("to add Dask data, use model.merge(function.bind(...))")
        with self._held() as handle:
            batches, constants = split_into_batches(table, columns, data, self._streams)
            first, rest = peek(batches)
            if rest is None:
                _core.update(handle, self._prepare({**first, **constants}))
                return
            grown = copy.copy(self)
            grown._add_batches([first], constants)
            grown._add_batches(rest, constants)
            _core.swap(handle, grown._handle)

    def merge(self, other: "Model") -> None:
        """Adds the rows of another model of the same function, in place."""
        if not isinstance(other, Model):
            raise _errors.TypeError(f"merge takes a model, not a {type(other).__name__}")
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            _core.merge(self._handle, other._handle)

    def save(self, path: str | os.PathLike[str], keep_rows: bool = False) -> None:
        """Writes a statistics file. One that would hold rows needs `keep_rows`."""
        with self._held() as handle:
            _core.save(handle, os.fsencode(path), keep_rows)

    def hessian(
        self, /, *args: Any, wrt: str | Sequence[str] | None = None, **kwargs: Any
    ) -> NDArray[np.float64]:
        """The exact Hessian over the elements of the parameters in `wrt`, by default all."""
        names = tuple(self._real_shapes()) if wrt is None else as_names(wrt)
        with self._held() as handle:
            pairs = prepare(handle.parameters, args, kwargs.items())
            return np.asarray(_core.hessian(handle, pairs, names))

    def fit(
        self,
        /,
        *args: Any,
        fixed: Mapping[str, Any] | None = None,
        minimize: bool = False,
        **start: Any,
    ) -> Fit:
        """Maximises from the starting values, with any other parameters held at `fixed`."""
        with self._held() as handle:
            varied = prepare(handle.parameters, args, start.items())
            pairs = varied + prepare((), (), (fixed or {}).items())
            status, message, value, found, elements, covariance = _core.fit(
                handle, pairs, len(varied), minimize
            )
        estimates = {name: estimate for name, estimate, _ in found}
        errors = {name: error for name, _, error in found}
        return Fit(
            get_args(Status)[status], message, value, estimates, errors, elements, covariance
        )

    def conditional(self, variable: str, /, **others: Any) -> Any:
        """One parameter's distribution given the others, as a frozen `scipy.stats` distribution.

        The model is taken as a joint log-density. A value for the variable gives only its shape.
        """
        with self._held() as handle:
            family, parameters = _core.conditional(
                handle, variable, prepare((), (), others.items())
            )
        return freeze(family, dict(parameters))

    def objective(
        self, /, *, sign: float = -1.0, fixed: Mapping[str, Any] | None = None, **start: Any
    ) -> Objective:
        """`sign` times the model, as a function of one flat vector of the parameters in `start`.

        >>> objective = model.objective(shape=1.0, rate=1.0)
        >>> scipy.optimize.minimize(objective, objective.start, jac=True)

        A number stands for every element of a parameter. One left out starts at zero.
        """
        shapes, fixed = self._real_shapes(), fixed or {}
        for name in (*start, *fixed):
            if name not in self.parameters:
                raise _errors.TypeError(f"{name} is not one of {', '.join(self.parameters)}")
        values = {}
        for name, shape in shapes.items():
            value = np.asarray(start.get(name, 0.0), np.float64)
            if name in fixed:
                continue
            if value.ndim == 0 and -1 in shape:
                raise _errors.TypeError(f"the shape of {name} is open; give it a starting array")
            values[name] = np.broadcast_to(value, shape) if value.ndim == 0 else value
        return Objective(self, values, fixed, sign)

    def pytensor(self, /, *args: Any, **kwargs: Any) -> Any:
        """The model's value at PyTensor variables, with gradients: a term for `pm.Potential`."""
        from ._pytensor import ModelOp

        given = dict(zip(self.parameters, args, strict=False)) | kwargs
        if len(args) + len(kwargs) != len(given) or set(given) != set(self.parameters):
            raise _errors.TypeError(f"give each of {', '.join(self.parameters)} once")
        return ModelOp(self).make_node(*(given[name] for name in self.parameters)).outputs[0]

    def graph(self, format: Format = "svg") -> Picture:
        """Draws the programs that accumulate, merge and evaluate, as "svg" or "dot"."""
        with self._held() as handle:
            return Picture(_core.draw_model(handle, position_in(format, Format)), format)

    def _repr_svg_(self) -> str | None:
        return svg_or_none(self.graph)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._held() as handle:
            return _restore, (_core.encode(handle), self._function)

    def __repr__(self) -> str:
        with self._held() as handle:
            name, rows, is_reduced = _core.summary(handle)
        state = "reduced" if is_reduced else "not reduced"
        return f"<suffice.Model {name}({', '.join(self.parameters)}): {rows} rows, {state}>"


def load(path: str | os.PathLike[str]) -> Model:
    """Reads a statistics file, which needs no source. `Function.load` also checks whose it is."""
    return Model(_core.load(None, os.fsencode(path), _errors.explain), None)


def _restore(content: bytes, function: "Function | None") -> Model:
    return Model(_core.decode(content, _errors.explain), function)


def _restore_gradient(content: bytes, names: tuple[str, ...]) -> _Gradient:
    return _restore(content, None)._evaluator(names)
