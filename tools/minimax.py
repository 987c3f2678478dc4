"""Best polynomial and rational approximations on a grid of points, by Remez's exchange."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from mpmath import mp, mpf

Function = Callable[[mpf], mpf]

GRID_POINTS = 400
MOST_TERMS = 30


@dataclass(frozen=True)
class Sample:
    x: mpf
    value: mpf
    weight: mpf


@dataclass(frozen=True)
class Fit:
    """Coefficients start with the constant term, which is 1 in the denominator."""

    numerator: list[mpf]
    denominator: list[mpf]
    error: mpf


def grid(low: float, high: float) -> list[mpf]:
    """Chebyshev points, which crowd towards the ends as the extrema of the error do."""
    middle, radius = (mpf(low) + high) / 2, (mpf(high) - low) / 2
    return [middle - radius * mp.cospi((k + mpf(0.5)) / GRID_POINTS) for k in range(GRID_POINTS)]


def sample(function: Function, points: Sequence[mpf], weight: Function | None) -> list[Sample]:
    """With no weight, errors are relative."""
    values = map(function, points)
    return [Sample(x, y, abs(weight(x) if weight else 1 / y)) for x, y in zip(points, values)]


def evaluate(coefficients: Sequence[mpf], x: mpf) -> mpf:
    total = mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def level(reference: Sequence[Sample], terms: int, poles: int) -> Fit:
    """The fit whose weighted errors at the reference points are equal, with alternating signs."""
    denominator = [mpf(1)]
    # The error multiplies the denominator, so a rational fit is found by substitution.
    for _ in range(4 if poles else 1):
        rows = [
            [s.x**k for k in range(terms)]
            + [-s.value * s.x**k for k in range(1, poles + 1)]
            + [(-1) ** i * evaluate(denominator, s.x) / s.weight]
            for i, s in enumerate(reference)
        ]
        *unknowns, error = mp.lu_solve(rows, [s.value for s in reference])
        denominator = [mpf(1), *unknowns[terms:]]
    return Fit(unknowns[:terms], denominator, abs(error))


def extrema(errors: Sequence[mpf], count: int) -> list[int]:
    """The positions of up to `count` alternating extrema, the largest among them."""

    def size(i: int) -> mpf:
        return abs(errors[i])

    found = list(range(len(errors)))
    while True:
        found = [max(run, key=size) for _, run in groupby(found, lambda i: errors[i] > 0)]
        if len(found) <= count:
            return found
        found.remove(min([found[0], found[-1]] if len(found) == count + 1 else found, key=size))


def remez(samples: Sequence[Sample], terms: int, poles: int) -> Fit:
    count = terms + poles + 1
    reference = [(2 * k + 1) * len(samples) // (2 * count + 1) for k in range(count)]
    for _ in range(30):
        fit = level([samples[i] for i in reference], terms, poles)
        errors = [
            (evaluate(fit.numerator, s.x) / evaluate(fit.denominator, s.x) - s.value) * s.weight
            for s in samples
        ]
        worst = max(map(abs, errors))
        reference = extrema(errors, count)
        if worst < 1.01 * fit.error or len(reference) < count:
            break
    return Fit(fit.numerator, fit.denominator, worst)


def shortest(samples: Sequence[Sample], tolerance: mpf, *, rational: bool = False) -> Fit:
    """The fit with the fewest terms that meets the tolerance."""
    for terms in range(1, MOST_TERMS):
        fit = remez(samples, terms, terms if rational else 0)
        if fit.error <= tolerance:
            return fit
    raise ArithmeticError(f"no fit of under {MOST_TERMS} terms is within {tolerance}")
