"""What Suffice costs besides running: compiling, starting and memory."""

import gc
import math
import shutil
import subprocess
import tempfile
import time
import timeit
from collections.abc import Iterable

import numpy as np
import suffice
from contenders import PEERS, numba_function
from measure import megabytes_added
from native import library_path
from workload import Workload

COMPILES = 5  # of which the quickest counts
ENOUGH_SECONDS = 1  # after which a compilation is not repeated

# Each is one step of a long program, and the operations in it.
PROGRAM_SHAPES = {
    "chain": ("a = a * {c} + x", 2),
    "chain of functions": ("a = sin(a * {c}) + x", 3),
    "wide sum": ("a = a + {c} * (x - {c}) ** 2", 4),
    "deep sharing": ("a, b = (a + b) * {c}, (a - b) * {c}", 4),
    "separate sums": ("a = a + np.sum(abs(x - {c}))", 4),
}


def first_result_seconds(source: str, *values: object) -> float:
    gc.collect()  # code that is still loaded would be shared
    start = time.perf_counter()
    suffice.jit(source)(*values)
    return time.perf_counter() - start


def compile_seconds(workload: Workload) -> dict[str, float]:
    """From source text to the first result, in a process that has compiled before."""
    arguments = workload.arguments(1000)
    best = dict.fromkeys(["JAX", "Numba", "Suffice"], math.inf)
    for _ in range(COMPILES):
        for peer in "JAX", "Numba":
            numba_function.cache_clear()
            start = time.perf_counter()
            if call := PEERS[peer](workload.without_threads(), arguments, np.empty(1000)):
                call.results()
                best[peer] = min(best[peer], time.perf_counter() - start)
        seconds = first_result_seconds(workload.for_suffice, *arguments.values())
        best["Suffice"] = min(best["Suffice"], seconds)
    return best


def machine_written(shape: str, operations: int) -> str:
    step, size = PROGRAM_SHAPES[shape]
    steps = (step.format(c=0.5 + k / 1e6) for k in range(operations // size))
    return "\n    ".join(["def f(x):", "a, b = x, x * x", *steps, "return a"])


def scaling_seconds(shape: str, operations: int) -> float:
    source, times = machine_written(shape, operations), list[float]()
    while len(times) < COMPILES and sum(times) < ENOUGH_SECONDS:
        times.append(first_result_seconds(source, np.ones(100)))
    return min(times)


def start_up_seconds() -> float:
    """The whole process of `suffice run -e '1+2'`. In a build tree it is beside the library."""
    program = shutil.which(library_path().with_name("suffice")) or "suffice"
    command = [program, "run", "-e", "1+2"]
    return min(timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=20))


def megabytes_by_rows(workload: Workload, lengths: Iterable[int]) -> dict[int, float]:
    """What compiling and running over a mapped file adds, beyond the input and the output."""

    def added(rows: int) -> float:
        with tempfile.TemporaryFile() as file:
            x = np.asarray(np.memmap(file, np.float64, "w+", shape=rows))
            x[:] = 0.5  # every page of the file is now resident
            out = {} if "sum(" in workload.array else {"out": np.ones(rows)}
            return megabytes_added(lambda: suffice.jit(workload.for_suffice)(x, **out))

    return {rows: added(rows) for rows in lengths}
