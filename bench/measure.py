"""The measurements: speed, time to the first result, and memory."""

import gc
import re
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import suffice
from contenders import PEERS, Call, at_the_limit, flatten, numba_function, with_suffice
from workload import Arguments, Workload

TURN = 0.02  # seconds for which one contender runs
PAUSE = 0.02  # lets the last contender's threads stop spinning
LARGEST_FOR_ONE_THREAD = 10_000  # up to this size, loops are also tried without threads
SLOWEST_COMPILE = 2  # seconds
HOPELESS = 4  # a peer this many times slower than the best gets only two turns

# Each is one step of a long program, and the operations in it.
PROGRAM_SHAPES = {
    "chain": ("a = a * {c} + x", 2),
    "chain of functions": ("a = sin(a * {c}) + x", 3),
    "wide sum": ("a = a + {c} * (x - {c}) ** 2", 4),
    "deep sharing": ("a, b = (a + b) * {c}, (a - b) * {c}", 4),
}


@dataclass(frozen=True)
class Result:
    workload: Workload
    size: int
    ours: float
    limit: float
    peers: dict[str, float]

    @property
    def speedup(self) -> float:
        return min(self.peers.values()) / self.ours


def seconds_per_call(call: Call) -> float:
    """The quickest batch of one turn. A batch is long enough to hide the clock's own cost."""
    time.sleep(PAUSE)
    best, count = np.inf, 1
    end = time.perf_counter() + TURN
    while (start := time.perf_counter()) < end:
        for _ in range(count):
            call()
        best = min(best, (time.perf_counter() - start) / count)
        count = 1 + int(1e-4 / best)
    return float(best)


def warm_seconds_per_call(call: Call) -> float:
    call()
    return seconds_per_call(call)


def expected_results(workload: Workload, arguments: Arguments) -> Any:
    """From the first peer that can do the job, which is NumPy for most."""
    for peer in PEERS.values():
        if call := peer(workload, arguments, np.empty(len(next(iter(arguments.values()))))):
            return flatten(call())
    raise ValueError(f"no peer can run {workload.name}")


def check(who: str, workload: Workload, results: Any, expected: Any) -> None:
    """Loose, since the peers cut corners: the tests hold Suffice to far more."""
    tolerance = 1e-3 if expected.dtype == np.float32 else 1e-8 if who == "Suffice" else 1e-5
    step = 1 + len(expected) // 100_000
    found, wanted = flatten(results)[::step], expected[::step]
    margin = tolerance * np.abs(wanted).mean()
    np.testing.assert_allclose(
        found, wanted, tolerance, margin, err_msg=f"{who} on {workload.name}"
    )


def race(workload: Workload, size: int, peers: Collection[str], rounds: int) -> Result | None:
    """None if none of these peers can do the job."""
    arguments = workload.arguments(size)
    expected = expected_results(workload, arguments)
    calls = {"Suffice": with_suffice(workload, arguments, expected)}
    calls |= {name: call for name in peers if (call := PEERS[name](workload, arguments, expected))}
    if size <= LARGEST_FOR_ONE_THREAD and "prange" in workload.loop:
        serial = replace(workload, loop=workload.loop.replace("prange", "range"))
        for name in {"Numba", "GCC"} & set(calls):
            choices = calls[name], PEERS[name](serial, arguments, expected)
            calls[name] = min(filter(None, choices), key=warm_seconds_per_call)
    for name, call in calls.items():
        if name == "Suffice" and workload.by_hand:
            assert call().reduced
        else:
            check(name, workload, call(), expected)
    rivals = [name for name in calls if name in PEERS]
    if not rivals:
        return None
    calls["limit"] = at_the_limit(workload, arguments, expected)

    best = dict.fromkeys(calls, np.inf)
    for turn in range(rounds):
        cutoff = HOPELESS * min(best[name] for name in rivals)
        for name, call in calls.items():
            if turn < 2 or name not in rivals or best[name] <= cutoff:
                best[name] = min(best[name], seconds_per_call(call))
    return Result(workload, size, best.pop("Suffice"), best.pop("limit"), best)


def compile_seconds(workload: Workload) -> dict[str, float]:
    """From source text to the first result, in a process that has compiled before."""
    arguments = workload.arguments(1000)
    expected = expected_results(workload, arguments)
    best: dict[str, float] = {}
    contenders = {"Suffice": with_suffice, "JAX": PEERS["JAX"], "Numba": PEERS["Numba"]}
    for name, contender in 3 * list(contenders.items()):
        numba_function.cache_clear()
        gc.collect()  # code that is still loaded would be shared
        start = time.perf_counter()
        if call := contender(workload, arguments, expected):
            call()
            best[name] = min(best.get(name, np.inf), time.perf_counter() - start)
    return best


def machine_written(shape: str, operations: int) -> str:
    step, size = PROGRAM_SHAPES[shape]
    steps = (step.format(c=0.5 + k / 1e6) for k in range(operations // size))
    return "\n    ".join(["def f(x):", "a, b = x, x * x", *steps, "return a"])


def scaling_seconds(shape: str, lengths: Iterable[int]) -> Iterator[float | None]:
    """From source text to the first result. After one that is too slow, the rest are left out."""
    seconds = 0.0
    for operations in lengths:
        if seconds > SLOWEST_COMPILE:
            yield None
            continue
        source = machine_written(shape, operations)
        start = time.perf_counter()
        suffice.jit(source)(np.ones(100))
        yield (seconds := time.perf_counter() - start)


def megabytes_added(workload: Workload, rows: int) -> float:
    """How far compiling and running a reduction over a mapped file raises the peak memory."""

    def status(key: str) -> float:
        return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000

    with tempfile.TemporaryFile() as file:
        x = np.memmap(file, np.float64, "w+", shape=rows)
        x[:] = 0.5  # every page of the file is now resident
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = status("VmRSS")
        with_suffice(workload, {"x": np.asarray(x)}, None)()
        return status("VmHWM") - before
