"""One expression over named arrays, with numexpr's interface."""

import functools
import re
import sys
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from . import _errors
from ._function import Function
from ._program import EXPRESSION, Program, Source


@functools.lru_cache(maxsize=256)
def _compile(expression: str) -> tuple[Function, tuple[str, ...], tuple[str, ...]]:
    """The function, its parameters, and the constants in it that a variable could override."""
    function = Function(Program(Source(EXPRESSION, expression.strip(), "<expression>")))
    constants = re.findall(r"(?<![\w.])(?:e|pi|inf|nan)\b", expression)
    return function, function.parameters, tuple(set(constants))


def evaluate(
    ex: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: np.ndarray[Any, Any] | None = None,
    order: Literal["K", "A", "C", "F"] = "K",
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    **variables: Any,
) -> Any:
    """Evaluates an expression such as `"a*b + log(c)"`, as `numexpr.evaluate` does.

    A name is looked up in the keywords, `local_dict` and `global_dict`, and those two default to
    the caller's variables. `out` receives the result, and may overlap an input.
    """
    function, names, constants = _compile(ex)
    scopes = (
        variables,
        sys._getframe(1).f_locals if local_dict is None else local_dict,
        sys._getframe(1).f_globals if global_dict is None else global_dict,
    )
    named = {}
    for name in names + constants:
        for scope in scopes:
            if name in scope:
                named[name] = scope[name]
                break
        else:
            if name in names:
                raise _errors.NameError(f"name {name!r} is not defined, in {ex!r}")
    if out is None:
        result = function(**named)
        return np.asfortranarray(result) if order == "F" and result.ndim > 1 else result
    if casting == "same_kind" and "out" not in names:
        return function(out=out, **named)
    np.copyto(out, function(**named), casting)
    return out
