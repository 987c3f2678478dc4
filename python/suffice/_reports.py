"""What looking into a function or fitting a model gives back."""

import html
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core, _errors

Format: TypeAlias = Literal["dot", "svg", "html"]
Status: TypeAlias = Literal["converged", "not converged", "singular", "boundary", "kink"]


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of `check`, `find_nan` or `profile`. It prints as its text."""

    text: str
    culprit: str | None  # a stage or an operation; None if nothing is amiss
    line: int | None
    row: int | None

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Picture:
    """A drawing of a program, which a notebook shows."""

    text: str
    format: Format

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the text to a file, atomically."""
        _core.write_file(os.fsencode(path), self.text.encode(), _errors.explain)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if self.format == "html":
            style = "width: 100%; height: 40em; border: 0"
            frame = f'<iframe style="{style}" srcdoc="{html.escape(self.text)}"></iframe>'
            return {"text/html": frame}
        return {"image/svg+xml" if self.format == "svg" else "text/plain": self.text}

    def __repr__(self) -> str:
        return f"<suffice.Picture: {len(self.text)} characters of {self.format}>"


def svg_or_none(draw: Callable[[], Picture]) -> str | None:
    """Drawing may need arguments, or Graphviz. Given None, a notebook shows the repr."""
    try:
        return draw().text
    except _errors.Error:
        return None


class Statistic(NamedTuple):
    """A sufficient statistic. With `groups`, the value's first axis runs over them."""

    expression: str
    value: Any
    coefficient: str | None
    grouping: str | None  # such as "g" or "g, h"
    groups: list[str]


class Leftover(NamedTuple):
    """A term that still visits the rows."""

    expression: str
    reason: str
    path: str | None
    line: int


@dataclass(frozen=True, repr=False)
class Fit:
    """The outcome of `fit`. Unless it converged, the estimates are only the best point found, and
    the standard errors and the covariance are NaN."""

    status: Status
    message: str
    value: float
    estimates: dict[str, Any]
    standard_errors: dict[str, Any]
    elements: list[str]  # the rows of the covariance, such as "mu[Adelie]"
    covariance: NDArray[np.float64]

    @property
    def converged(self) -> bool:
        """Whether the estimates are a proper optimum."""
        return self.status == "converged"

    def __repr__(self) -> str:
        estimates = [x for value in self.estimates.values() for x in np.ravel(value)]
        errors = [x for value in self.standard_errors.values() for x in np.ravel(value)]
        width = max(map(len, ["parameter", *self.elements]))
        lines = [f"{'parameter':{width}}  {'estimate':>14}  {'standard error':>14}"]
        lines += [
            f"{name:{width}}  {estimate:14.8g}  {error:14.4g}"
            for name, estimate, error in zip(self.elements, estimates, errors, strict=True)
        ]
        return "\n".join([*lines, f"value {self.value:.12g}: {self.message}"])
