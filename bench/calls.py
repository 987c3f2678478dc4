"""Times what one call from Python costs, beside Numba, NumPy and numexpr.

python bench/calls.py
"""

import timeit

import numba
import numexpr
import numpy as np
import suffice
from scipy.special import gammaln

CALLS = 2000


def scalars(a: float, b: float) -> float:
    return a * b + np.log(a)


def elementwise(x: np.ndarray) -> np.ndarray:
    return 2 * np.exp(x) + x


def loglik(x: np.ndarray, shape: float, rate: float) -> float:
    return np.sum(shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x)


def nanoseconds(statement: str, **names: object) -> str:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)
    return f"{min(timer.repeat(50, CALLS)) / CALLS * 1e9:,.0f} ns"


def main() -> None:
    x = np.random.default_rng(0).random(100)
    model, in_numba = suffice.jit(loglik).bind(x=x), numba.njit(scalars)
    rows = [
        ("two scalars", "f(1.5, 2.0)", suffice.jit(scalars), "Numba", in_numba),
        ("a bound gamma model", "f(0.9, 0.2)", model, "Numba on two scalars", in_numba),
        ("its value and gradient", "f(0.9, 0.2)", model.value_and_grad, "the same", in_numba),
        ("`2*exp(x) + x`, 100 rows", "f(x)", suffice.jit(elementwise), "NumPy", elementwise),
        ("the gamma model, 100 rows", "f(x, 0.9, 0.2)", suffice.jit(loglik), "NumPy", loglik),
        (
            "`evaluate`, 100 rows",
            "f('2*exp(x) + x')",
            suffice.evaluate,
            "numexpr",
            numexpr.evaluate,
        ),
    ]
    print("| call | Suffice | peer | its time |\n| --- | --- | --- | --- |")
    for title, statement, ours, peer, theirs in rows:
        times = [nanoseconds(statement, f=f, x=x) for f in (ours, theirs)]
        print(f"| {title} | {times[0]} | {peer} | {times[1]} |")


if __name__ == "__main__":
    main()
