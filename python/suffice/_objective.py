"""A model as a function of one flat vector, for optimisers and samplers."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _errors

if TYPE_CHECKING:
    from ._model import Model

Vector = NDArray[np.float64]

# What a function raises to say that its parameters are not valid.
REJECTIONS = (_errors.AssertionError, _errors.ValueError)


class Objective:
    """`sign` times a model. Calling it gives the value and the gradient. See `Model.objective`."""

    def __init__(
        self, model: "Model", start: Mapping[str, Vector], fixed: Mapping[str, Any], sign: float
    ) -> None:
        self._model, self._fixed, self._sign = model, dict(fixed), sign
        self._shapes = {name: value.shape for name, value in start.items()}
        self._evaluate = model._evaluator(tuple(start))
        self._worst: float | None = None
        self.start = self.pack(start)

    def pack(self, parameters: Mapping[str, ArrayLike]) -> Vector:
        """The vector for the parameters' values."""
        parts = [np.broadcast_to(parameters[name], shape) for name, shape in self._shapes.items()]
        return np.concatenate([part.ravel() for part in parts], dtype=np.float64)

    def unpack(self, vector: ArrayLike) -> dict[str, Any]:
        """The parameters' values in a vector, or in each along the last axis of an array."""
        vector = np.asarray(vector, np.float64)
        if vector.shape[-1:] != self.start.shape:
            raise _errors.ValueError(
                f"expected {self.start.size} numbers, not shape {vector.shape}"
            )
        parameters, start = {}, 0
        for name, shape in self._shapes.items():
            end = start + math.prod(shape)
            parameters[name] = vector[..., start:end].reshape(vector.shape[:-1] + shape)
            start = end
        return parameters

    def __call__(self, vector: ArrayLike) -> tuple[float, Vector]:
        parameters = self.unpack(vector)
        try:
            value, gradients = self._evaluate(**parameters, **self._fixed)
        except REJECTIONS:
            if self._worst is None:  # Nothing shows yet that the parameters are what is wrong.
                raise
            value = math.nan
        if not math.isfinite(value):
            return self._penalty(), np.zeros_like(self.start)
        value = self._sign * float(value)
        worse = max if self._sign < 0 else min
        self._worst = value if self._worst is None else worse(self._worst, value)
        return value, self._sign * np.concatenate([np.ravel(part) for part in gradients])

    def _penalty(self) -> float:
        """A value worse than any so far. Given infinity, L-BFGS-B would stop and claim success."""
        if self._worst is None:
            return -self._sign * math.inf
        return self._worst - math.copysign(1 + abs(self._worst), self._sign)

    def value(self, vector: ArrayLike) -> float:
        """The value alone. Where the model is NaN or rejects the parameters, it counts as -inf."""
        parameters = self.unpack(vector)
        try:
            value = float(self._model(**parameters, **self._fixed))
        except REJECTIONS:
            value = math.nan
        return self._sign * (-math.inf if math.isnan(value) else value)

    def hessian(self, vector: ArrayLike) -> NDArray[np.float64]:
        """The exact Hessian, or the identity where the model is not finite."""
        if not math.isfinite(self.value(vector)):
            return np.eye(self.start.size)
        parameters = {**self.unpack(vector), **self._fixed}
        return self._sign * self._model.hessian(wrt=tuple(self._shapes), **parameters)
