"""Compares compiled code with CPython, NumPy and SciPy running the same text."""

import ast
import copy
import textwrap
import warnings

import numpy as np
import pytest
import scipy.special
import suffice

# The results that have no dtype of their own here.
WIDENED = {np.dtype(np.uint64): np.int64, np.dtype(np.float16): np.float32}
IMPORTS = "import math\nimport numpy as np\nfrom scipy import linalg, special, stats"


def interpret(source, entry=None):
    """CPython's function for a module (`entry`, or else its last `def`) or for an expression."""
    source = textwrap.dedent(source).strip()
    body = ast.parse(source).body
    names = {**vars(scipy.special), **vars(np), "one_hot": suffice.one_hot}
    names = {name: value for name, value in names.items() if not name.startswith("_")}
    functions = [node.name for node in body if isinstance(node, ast.FunctionDef)]
    if not functions:
        del names["abs"], names["round"], names["pow"], names["bool"], names["divmod"]
        return lambda **arguments: eval(source, {**names, **arguments})
    has_imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in body)
    scope = {} if has_imports else {n: v for n, v in names.items() if n not in __builtins__}
    scope["__name__"] = __name__
    exec(compile(source, "<oracle>", "exec", dont_inherit=True), scope)
    return scope[entry or functions[-1]]


def assert_same(actual, expected, rtol=0.0, atol=0.0):
    """Checks shapes, dtypes and values. With no tolerance, they must be equal; NaN equals NaN."""
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        assert len(actual) == len(expected)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rtol, atol)
        return
    expected = np.asarray(expected)
    expected = expected.astype(WIDENED.get(expected.dtype, expected.dtype))
    if expected.dtype.kind == "f" and (rtol or atol):
        np.testing.assert_allclose(np.asarray(actual), expected, rtol, atol, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def agree(source, /, *args, entry=None, rtol=0.0, atol=0.0, **kwargs):
    """Runs a module or an expression both ways, compares, and gives the compiled result.

    An expression takes its arguments by name.
    """
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        function = interpret(source, entry)
        expected = function(*copy.deepcopy(args), **copy.deepcopy(kwargs))
    is_module = function.__name__ != "<lambda>"
    actual = suffice.jit(source, function.__name__ if is_module else None)(*args, **kwargs)
    assert_same(actual, expected, rtol, atol)
    return actual


def all_agree(expressions, rtol=0.0, atol=0.0, **arguments):
    """Compiles the expressions together, which is quick; a failure then names the one at fault."""

    def check(part):
        header = f"{IMPORTS}\ndef f({', '.join(arguments)}):"
        agree(f"{header}\n    return {', '.join(part)},", rtol=rtol, atol=atol, **arguments)

    try:
        check(expressions)
    except (AssertionError, suffice.Error):
        failures = []
        for expression in expressions:
            try:
                check([expression])
            except (AssertionError, suffice.Error) as error:
                failures.append(f"{expression}: {error}")
        if not failures:
            raise
        raise pytest.fail.Exception("\n".join(failures), pytrace=False) from None
