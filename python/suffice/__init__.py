"""A JIT compiler for NumPy-style functions and their sufficient statistics.

>>> f = suffice.jit(loglik)
>>> f(x, 0.9, 0.02)
>>> model = f.bind(x=x)
>>> model.value_and_grad(0.9, 0.02)
"""

# First, so that an environment with its own C++ runtime, as conda has, keeps that one.
import numpy as _numpy  # noqa: F401

from ._core import version as __version__
from ._errors import Error, UnsupportedError
from ._evaluate import evaluate
from ._function import Function, clear_cache, jit
from ._model import Model, load
from ._objective import Objective
from ._reports import Fit, Picture, Report
from ._state import State
from ._types import Type, boolean, f32, f64, i32, i64, one_hot, u8

__all__ = [
    "Error",
    "Fit",
    "Function",
    "Model",
    "Objective",
    "Picture",
    "Report",
    "State",
    "Type",
    "UnsupportedError",
    "__version__",
    "boolean",
    "clear_cache",
    "evaluate",
    "f32",
    "f64",
    "i32",
    "i64",
    "jit",
    "load",
    "one_hot",
    "u8",
]
