"""What a bare expression sees before Python's builtins."""

# ruff: noqa: F401 - the imports are for the expression

import math

import _builtins
import _core
import numpy
import numpy as np
import scipy
from _core import ArrayLike, Function, Value
from numpy import linalg
from scipy import special, stats


def _reduction(name: str) -> Function:
    """NumPy's function for one array, and Python's for anything else."""

    def reduce(first: Value, *rest: Value, **keywords: Value) -> Value:
        has_axis = name == "sum" or name == "any" or name == "all"
        if _core.kind(first) in ("array", "scalar", "number") and (has_axis or len(rest) == 0):
            return _core.getattr(np, name)(first, *rest, **keywords)
        return _core.getattr(_builtins, name)(first, *rest, **keywords)

    return reduce


sum = _reduction("sum")
min = _reduction("min")
max = _reduction("max")
any = _reduction("any")
all = _reduction("all")


def round(number: ArrayLike, ndigits: int | None = None) -> Value:
    """Python's refuses arrays, which numexpr's takes."""
    if _core.kind(number) == "array":
        return np.round(number, 0 if ndigits is None else ndigits)
    return _builtins.round(number, ndigits)
