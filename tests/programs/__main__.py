"""Compares Suffice with its references on the random programs of some seeds."""

import argparse
import collections
import gc
import random
import sys
import time
import warnings

import aliases
import numpy as np
import row_loops
import statements
import sums
from comparisons import COMPARISONS, WORKERS, Trial
from program import Program
from reference import Failure, Verdict
from shrink import shrink

# Each kind of program, with its share of the seeds.
KINDS = {
    "arrays": (statements.arrays, 32),
    "rewrites": (statements.rewrites, 12),
    "selections": (statements.selections, 5),
    "effects": (statements.effects, 18),
    "elementwise": (statements.elementwise, 10),
    "smooth": (statements.smooth, 8),
    "sums": (sums.write, 10),
    "row-loops": (row_loops.write, 4),
    "aliases": (aliases.write, 1),
}
COMPILERS = {
    "JIT, widest": 30,
    "JIT, avx2": 25,
    "JIT, sse2": 35,
    "each pass": 8,
    "object": 1.5,
    "object, any processor": 0.5,
}
THREADED_ROWS = 600
SHRINKING_SECONDS = 8


def plan(choose: random.Random, kind: str, program: Program, compiled: float) -> list[str]:
    """The cheapest come first, so that a failure is shrunk with the cheapest that shows it."""
    compiles, turn = choose.random() < compiled, choose.random()
    names = ["evaluator"]
    if kind == "smooth" and turn < 0.03:
        return [*names, "differences", "JAX"]
    if kind == "smooth":
        names += ["differences"]
        return names + [choose.choice(["differences, compiled", "each pass"])] * compiles
    if kind == "sums":
        names += ["statistics", "statistics, gradient"]
        if compiles and turn < 0.1:
            return [*names, "statistics, compiled"]
    shapes = [np.shape(argument.value) for argument in program.calls[-1].values()]
    if any(extent >= THREADED_ROWS for shape in shapes for extent in shape):
        return ["threads"]
    if not compiles:
        return [*names[1:], "evaluator" if turn < 0.15 else "evaluator, fused"]
    return names + choose.choices(list(COMPILERS), list(COMPILERS.values()))


def report(seed: int, name: str, program: Program, failure: Failure, shrinks: bool) -> None:
    deadline = seconds() + SHRINKING_SECONDS
    has_answers = not all(reference.error for reference in Trial(program).references())

    def still_fails(candidate: Program) -> bool:
        nonlocal failure
        trial = Trial(candidate)
        if seconds() > deadline:
            return False
        if has_answers and any(reference.error for reference in trial.references()):
            return False
        try:
            COMPARISONS[name](trial)
        except Failure as other:
            if other.kind == failure.kind:
                failure = other
                return True
        return False

    if shrinks and failure.kind != "hang":
        program = shrink(program, still_fails)
    print(f"=== seed {seed}, {name}: {failure.kind}: {failure.detail}\n{program}", flush=True)


def seconds() -> float:
    return time.process_time() + sum(worker.seconds for worker in WORKERS)


def examine(seed: int, options: argparse.Namespace, counts: collections.Counter) -> None:
    choose = random.Random(seed)
    kind = choose.choices(list(KINDS), [share for _, share in KINDS.values()])[0]
    kind = options.kind or kind
    trial = Trial(KINDS[kind][0](choose))
    if options.show:
        print(f"=== seed {seed}, {kind}\n{trial.program}")
    verdicts = []
    names = options.compare or plan(choose, kind, trial.program, options.compiled)
    for name in (name for name in names if name not in options.without):
        start = seconds()
        try:
            verdicts.append(COMPARISONS[name](trial))
        except Failure as failure:
            verdicts.append(Verdict.FAILED)
            report(seed, name, trial.program, failure, options.shrink)
        counts[name, verdicts[-1]] += 1
        counts[name, "seconds"] += seconds() - start
        if verdicts[-1] >= Verdict.REFUSED:
            break
    counts["programs", max(verdicts, default=Verdict.NO_ANSWER)] += 1


def print_counts(counts: collections.Counter) -> None:
    counts["programs", "seconds"] = seconds()
    columns = {verdict.name.lower().replace("_", " "): verdict for verdict in Verdict}
    columns["CPU seconds"] = "seconds"
    print(f"{'':21}", *columns, sep="  ")
    for name in [*COMPARISONS, "programs"]:
        if counts[name, "seconds"]:
            cells = [f"{counts[name, key]:{len(title)}.0f}" for title, key in columns.items()]
            print(f"{name:21}", *cells, sep="  ")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python tests/programs", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--kind", choices=KINDS, help="for every seed, in place of its own")
    parser.add_argument(
        "--compare", action="append", choices=COMPARISONS, help="in place of each seed's own"
    )
    parser.add_argument("--without", action="append", choices=COMPARISONS, default=[])
    parser.add_argument(
        "--compiled", type=float, default=1, help="the share of programs to make machine code of"
    )
    parser.add_argument("--show", action="store_true", help="print every program")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    gc.freeze()  # the collector need not walk NumPy and SciPy again and again
    counts: collections.Counter = collections.Counter()
    try:
        for seed in range(options.first, options.first + options.count):
            examine(seed, options, counts)
    finally:  # an interrupted run reports too
        for worker in WORKERS:
            worker.stop()
        print_counts(counts)
    return 1 if counts["programs", Verdict.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
