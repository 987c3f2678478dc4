"""Times what one call from Python costs, beside Numba, NumPy and numexpr.

python bench/calls.py
"""

import timeit

import numba
import numexpr
import numpy as np
import report
import suffice
from results import Findings
from scipy.special import gammaln

CALLS = 1000


def scalars(a: float, b: float) -> float:
    return a * b + np.log(a)


def elementwise(x: np.ndarray) -> np.ndarray:
    return 2 * np.exp(x) + x


def loglik(x: np.ndarray, shape: float, rate: float) -> float:
    return np.sum(shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x)


def line(x: np.ndarray) -> np.ndarray:
    return 2 * x + 1


def line_into(x: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(x)):
        out[i] = 2 * x[i] + 1


def squares(x: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * x[i]
    return total


def seconds(statement: str, **names: object) -> float:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)
    return min(timer.repeat(50, CALLS)) / CALLS


def measure() -> list[tuple[str, float, str, float]]:
    x, out = np.random.default_rng(0).random((2, 100))
    jit, njit = suffice.jit, numba.njit(fastmath=True)
    model, in_numba = jit(loglik).bind(x=x), njit(scalars)
    rows = [
        ("two scalars", "f(1.5, 2.0)", jit(scalars), "Numba", in_numba),
        ("a bound gamma model", "f(0.9, 0.2)", model, "Numba on two scalars", in_numba),
        ("its value and gradient", "f(0.9, 0.2)", model.value_and_grad, "the same", in_numba),
        ("`2*x + 1`, 100 rows", "f(x)", jit(line), "Numba", njit(line)),
        ("the same with `out`", "f(x, out=out)", jit(line), "Numba", njit(line_into)),
        ("`sum(x*x)`, 100 rows", "f(x)", jit("sum(x*x)"), "Numba", njit(squares)),
        ("`2*exp(x) + x`, 100 rows", "f(x)", jit(elementwise), "NumPy", elementwise),
        (
            "the same by `evaluate`",
            "f('2*exp(x) + x')",
            suffice.evaluate,
            "numexpr",
            numexpr.evaluate,
        ),
        ("the gamma model, 100 rows", "f(x, 0.9, 0.2)", jit(loglik), "NumPy", loglik),
    ]
    return [
        (title, seconds(call, f=ours, x=x, out=out), peer, seconds(call, f=theirs, x=x, out=out))
        for title, call, ours, peer, theirs in rows
    ]


if __name__ == "__main__":
    print(report.calls(Findings(calls=measure())))
