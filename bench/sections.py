"""The parts of a run, each as lines of Markdown that come as they are measured."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import measure
import report
from contenders import PEERS
from workload import Workload
from workloads import CORE, FAMILIES

LENGTHS = 1000, 10_000, 100_000
MAPPED_ROWS = 100_000_000


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "numexpr", "jax", "numba"))
    threads = len(os.sched_getaffinity(0))
    return f"Measured on {threads} threads of {(model or ['this machine'])[0]}, with {packages}."


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results: dict[str, list[measure.Result]] = {}
        self.others = {"compile": self.compile, "scaling": self.scaling, "memory": self.memory}
        known = [*FAMILIES, *self.others]
        self.parts = known if "all" in options.parts else options.parts
        for asked, choices in (self.parts, known), (options.peers or [], PEERS):
            if unknown := [name for name in asked if name not in choices]:
                sys.exit(f"there is no '{unknown[0]}': choose from {', '.join(choices)}")

    def lines(self) -> Iterator[str]:
        yield machine()
        yield f"The command was `python bench/run.py {shlex.join(sys.argv[1:])}`."
        for part in self.parts:
            yield from self.speed(part) if part in FAMILIES else self.others[part]()
        everything = [result for family in self.results.values() for result in family]
        apart = [result for result in everything if not result.workload.parameters]
        if apart and len(self.results) > 1:
            yield "\n### In all\n\nThis leaves out the models and their passes."
            yield report.summary(apart)

    def chosen(self, workloads: Iterable[Workload]) -> list[Workload]:
        return [workload for workload in workloads if re.search(self.options.k, workload.name)]

    def speed(self, family: str) -> Iterator[str]:
        workloads, sizes = FAMILIES[family]
        idle = "numexpr" if workloads[0].parameters else "PyTensor"
        peers = self.options.peers or [peer for peer in PEERS if peer != idle]
        results = self.results[family] = []
        yield f"\n### {family.capitalize()}\n\n{report.speed_header(peers)}"
        for workload in self.chosen(workloads):
            for size in map(int, self.options.sizes or sizes):
                if result := measure.race(workload, size, peers, self.options.rounds):
                    results.append(result)
                    yield report.speed_row(result, peers)
        yield f"\n{report.summary(results)}"

    def compile(self) -> Iterator[str]:
        contenders = "JAX", "Numba", "Suffice"
        yield "\n### Source text to first result\n"
        yield report.header("workload", *contenders, "speed-up")
        for workload in self.chosen(CORE):
            seconds = measure.compile_seconds(workload)
            speedup = min(seconds["JAX"], seconds["Numba"]) / seconds["Suffice"]
            times = (report.duration(seconds[name]) for name in contenders)
            yield report.row([workload.name, *times, f"{report.figure(speedup)}x"])

    def scaling(self) -> Iterator[str]:
        yield "\n### Compiling long programs\n"
        yield report.header("shape", *(f"{length:,} operations" for length in LENGTHS))
        for shape in measure.PROGRAM_SHAPES:
            times = measure.scaling_seconds(shape, LENGTHS)
            yield report.row([shape, *(report.duration(t) or "not tried" for t in times)])

    def memory(self) -> Iterator[str]:
        (mixture,) = (workload for workload in CORE if workload.name == "mixture")
        added = measure.megabytes_added(mixture, MAPPED_ROWS)
        yield "\n### Memory\n"
        yield f"Compiling and running the mixture over 1e8 mapped rows adds {added:.1f} MB."
