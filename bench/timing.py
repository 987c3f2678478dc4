"""Calls, and how long they take."""

import math
import os
import threading
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TURN = 0.003  # seconds for which one contender runs, unless a call takes longer
THREADED_TURN = (
    0.012  # longer, for calls that threads may share: they take time to find their cores
)
LEAST_THREADED = 5e-6  # seconds
BATCH = 1e-4  # seconds, enough to hide the cost of the clock
LONGEST_SPIN = 0.05  # seconds


@dataclass(frozen=True)
class Call:
    results: Callable[[], Any]  # makes the call once
    seconds: Callable[[int], float]  # makes it this many times


def from_python(function: Callable[..., Any], *values: Any, **keywords: Any) -> Call:
    """The call is timed as a user would write it, with no wrapper and no * or **."""
    names = {f"argument{k}": value for k, value in enumerate(values)}
    statement = f"function({', '.join([*names, *(f'{name}={name}' for name in keywords)])})"
    timer = timeit.Timer(statement, globals=names | keywords | {"function": function})
    return Call(lambda: function(*values, **keywords), timer.timeit)


def filling(out: Any, call: Call) -> Call:
    """For a call that leaves its results in `out`."""
    return Call(lambda: (call.results(), out)[1], call.seconds)


def another_thread_runs() -> bool:
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):  # it has ended
            state = (task / "stat").read_bytes().rpartition(b") ")[2][:1]
            if state == b"R" and int(task.name) != threading.get_native_id():
                return True
    return False


def take_turn(call: Call) -> float:
    """Seconds for a call in the quickest batch, once the last contender's threads are asleep."""
    patience = time.perf_counter() + LONGEST_SPIN
    while another_thread_runs() and time.perf_counter() < patience:
        time.sleep(0.001)
    best, count = math.inf, 1
    long_turn = THREADED_TURN if len(os.sched_getaffinity(0)) > 1 else TURN
    start = time.perf_counter()
    while best == math.inf or time.perf_counter() - start < (
        TURN if best < LEAST_THREADED else long_turn
    ):
        best = min(best, call.seconds(count) / count)
        count = 1 + int(BATCH / best)
    return best
