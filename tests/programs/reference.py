"""What CPython gives for a call, and the verdict on another answer."""

import contextlib
import enum
import functools
import signal
from collections.abc import Iterator
from typing import Any

import numpy as np
from program import Call, outcome, place
from rounding import Rounding, instrument

TRIALS = 48
CPU_SECONDS = 3
# Random errors seldom all fall the worst way, so the spread that they show is doubled.
MARGIN = 2
# An answer whose spread is more than this share of it, or of 1, says too little to count.
MOST_SPREAD = {4: 1e-2, 8: 1e-7}


class Verdict(enum.IntEnum):
    """Of several, the greatest stands for them all."""

    NO_ANSWER = 0  # the reference raises, or lacks what the program needs
    IDENTICAL = 1
    WITHIN_BOUND = 2
    ILL_CONDITIONED = 3
    REFUSED = 4  # for a reason that the manual gives
    FAILED = 5


class Failure(Exception):
    """`kind` stays the same while a program shrinks."""

    def __init__(self, kind: str, detail: str = ""):
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


def differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Bit for bit, except that all NaNs are alike."""
    if one.dtype.kind != "f":
        return one != other
    same = (one == other) & (np.signbit(one) == np.signbit(other))
    return ~(same | np.isnan(one) & np.isnan(other))


def distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Zeros of opposite signs are the least distance apart, and unlike integers the greatest."""
    if one.dtype.kind != "f":
        return np.where(one != other, np.inf, 0)
    gap = np.maximum(np.abs(np.float64(one) - np.float64(other)), 5e-324)
    return np.where(differs(one, other), np.where(np.isnan(gap), np.inf, gap), 0)


def types(arrays: list[np.ndarray]) -> list[str]:
    return [f"{array.dtype}{list(array.shape)}" for array in arrays]


def are_identical(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    return len(ours) == len(theirs) and all(
        (a.dtype, a.shape) == (b.dtype, b.shape)
        and (a.tobytes() == b.tobytes() or not differs(a, b).any())
        for a, b in zip(ours, theirs)
    )


@functools.lru_cache(2)
def function_of(source: str) -> Any:
    scope: dict[str, Any] = {}
    exec(source, scope)
    return scope["f"]


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Shrinking may leave a loop that never ends."""

    def stop(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Reference:
    def __init__(self, source: str, call: Call, from_statistics: bool = False):
        self.source, self.call, self.from_statistics = source, call, from_statistics
        self.error: Exception | None = None
        self.trials = 0
        self.is_unstable = False
        try:
            self.expected = self.run(function_of(source))
        except Exception as error:
            self.error = error

    def run(self, function: Any) -> list[np.ndarray]:
        arguments = place(self.call)
        with time_limit():
            arrays = outcome(function(**arguments), {} if self.from_statistics else arguments)
        if any(array.dtype.kind in "cO" for array in arrays):
            raise OverflowError("a Python number went complex, or beyond 64 bits")
        return arrays

    def run_with(self, rounding: Rounding) -> list[np.ndarray]:
        def note_range(*_: Any) -> None:
            rounding.may_be_rescued = True

        scope = {"rounding": rounding, "sum": rounding.add_up}
        exec(self.instrumented, scope)
        with np.errstate(over="call", under="call", call=note_range):
            return self.run(scope["f"])

    def try_rounding(self) -> None:
        if self.trials == 0:
            self.instrumented = instrument(self.source)
            self.exact = Rounding(0, None, self.from_statistics)
            with contextlib.suppress(TimeoutError):
                self.run_with(self.exact)
            self.spreads = [np.zeros(array.shape) for array in self.expected]
        self.trials += 1
        try:
            arrays = self.run_with(Rounding(self.trials, self.exact, self.from_statistics))
        except (ArithmeticError, AssertionError, IndexError, TimeoutError, ValueError):
            arrays = []
        if types(arrays) != types(self.expected):
            self.is_unstable = True
            return
        for i, array in enumerate(arrays):
            self.spreads[i] = np.maximum(self.spreads[i], distance(array, self.expected[i]))

    def is_singular(self) -> bool:
        self.try_rounding()
        return self.exact.is_singular

    def has_no_bound(self) -> bool:
        """Rounding changes a shape or an error, or a rewrite may get past an overflow."""
        while self.trials < TRIALS and not self.is_unstable:
            self.try_rounding()
        exact = self.exact
        return (
            self.is_unstable or exact.outgrew_integers or exact.may_be_rescued and exact.is_inexact
        )

    def judge(self, actual: list[np.ndarray]) -> Verdict:
        if are_identical(actual, self.expected):
            return Verdict.IDENTICAL
        if types(actual) == types(self.expected):
            failure = self.first_outside_bound(actual)
        else:
            failure = Failure("type", f"{types(actual)}, not {types(self.expected)}")
        if failure and not self.has_no_bound():
            raise failure
        return Verdict.ILL_CONDITIONED if failure or self.is_loose(actual) else Verdict.WITHIN_BOUND

    def first_outside_bound(self, actual: list[np.ndarray]) -> Failure | None:
        for i, (ours, theirs) in enumerate(zip(actual, self.expected)):
            gaps = distance(ours, theirs)
            while self.trials == 0 or (gaps > MARGIN * self.spreads[i]).any():
                if self.trials == TRIALS or self.is_unstable:
                    at = np.unravel_index(np.argmax(gaps > MARGIN * self.spreads[i]), gaps.shape)
                    return Failure(
                        "value",
                        f"result {i}{[*map(int, at)]} is {ours[at]!r}, not within "
                        f"{MARGIN * self.spreads[i][at]:.2g} of {theirs[at]!r}",
                    )
                self.try_rounding()
        return None

    def is_loose(self, actual: list[np.ndarray]) -> bool:
        for ours, theirs, spread in zip(actual, self.expected, self.spreads):
            most = MOST_SPREAD.get(theirs.itemsize, 0) * np.fmax(np.abs(np.float64(theirs)), 1)
            if (differs(ours, theirs) & ((spread > most) | np.isinf(spread))).any():
                return True
        return False
