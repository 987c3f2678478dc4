"""The parts of a run under one setting. Each prints its tables as they are measured."""

import argparse
import os
import re
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import calls
import costs
import measure
import report
from contenders import PEERS
from results import ALL_THREADS, AVX2, Findings, Result
from workload import Workload
from workloads import CORE, FAMILIES

OPERATIONS = 1000, 10_000, 100_000
MAPPED_ROWS = 1_000_000, 10_000_000, 100_000_000
SIZE_HELD_TO_AVX2 = 1_000_000
VECTOR_FEATURES = {"avx2": "AVX2", "fma": "FMA", "avx512f": "AVX-512", "asimd": "NEON"}


def describe_machine() -> Findings:
    info = Path("/proc/cpuinfo").read_text()
    model = [*re.findall(r"model name\s*: (.*)", info), "this machine"][0]
    features = [name for flag, name in VECTOR_FEATURES.items() if flag in info.split()]
    lacking = ", but no AVX-512" if "AVX2" in features and "AVX-512" not in features else ""
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "numexpr", "jax", "numba"))
    threads = len(os.sched_getaffinity(0))
    return Findings(
        f"{threads} thread{'s' * (threads > 1)} of {model}"
        f" ({' and '.join(features) or 'SSE2'}{lacking}), with {packages}",
        has_avx512="AVX-512" in features,
    )


class Run:
    def __init__(self, options: argparse.Namespace, setting: str) -> None:
        self.options, self.setting = options, setting
        self.findings = describe_machine()
        self.others = {
            "calls": self.calls,
            "compile": self.compile,
            "scaling": self.scaling,
            "start": self.start,
            "memory": self.memory,
        }
        known = [*self.others, *FAMILIES]
        self.parts = known if "all" in options.parts else options.parts
        for asked, choices in (self.parts, known), (options.peers or [], PEERS):
            if unknown := [name for name in asked if name not in choices]:
                sys.exit(f"there is no '{unknown[0]}': choose from {', '.join(choices)}")

    def measure(self) -> Findings:
        print(
            f"\nMeasured on {self.findings.machine}"
            + ", held to AVX2" * (self.setting == AVX2)
            + "."
        )
        for part in self.parts:
            if part in FAMILIES:
                self.speed(part)
            elif self.setting == ALL_THREADS:
                print(f"\n{self.others[part]()}", flush=True)
        return self.findings

    def chosen(self, workloads: Iterable[Workload]) -> list[Workload]:
        return [workload for workload in workloads if re.search(self.options.k, workload.name)]

    def speed(self, family: str) -> None:
        workloads, sizes = FAMILIES[family]
        if not self.chosen(workloads):
            return
        idle = "numexpr" if workloads[0].parameters else "PyTensor"
        peers = self.options.peers or [peer for peer in PEERS if peer != idle]
        if self.setting != ALL_THREADS:  # it is slow to compile, and seldom close
            peers = [peer for peer in peers if peer != "PyTensor"]
        sizes = self.options.sizes or ([SIZE_HELD_TO_AVX2] if self.setting == AVX2 else sizes)
        print(f"\n### {family.capitalize()}\n\n{report.times_header(peers)}")
        for workload in self.chosen(workloads):
            results: list[Result] = []
            for size in (int(size) for size in sizes if size >= workload.groups):
                labels = self.setting, family
                try:
                    result = measure.race(
                        labels, workload, size, peers, self.options.rounds, results
                    )
                except Exception as error:  # noqa: BLE001 - the rest of a long run is still wanted
                    cause = [*str(error).splitlines(), type(error).__name__][0]
                    failure = (
                        f"{workload.name} at {report.size_name(size)}, {self.setting}: {cause}"
                    )
                    self.findings.failures.append(failure)
                    print(f"FAILED: {failure}", file=sys.stderr)
                    continue
                if result:
                    results.append(result)
                    print(report.times_row(result, peers), flush=True)
            self.findings.speeds += results

    def calls(self) -> str:
        self.findings.calls = calls.measure()
        return report.calls(self.findings)

    def compile(self) -> str:
        self.findings.compiles = {w.name: costs.compile_seconds(w) for w in self.chosen(CORE)}
        return report.compiles(self.findings)

    def scaling(self) -> str:
        self.findings.scaling = {
            shape: {length: costs.scaling_seconds(shape, length) for length in OPERATIONS}
            for shape in costs.PROGRAM_SHAPES
            if re.search(self.options.k, shape)
        }
        return report.scaling(self.findings)

    def start(self) -> str:
        self.findings.start_up = costs.start_up_seconds()
        return f"`suffice run -e '1+2'` takes {report.duration(self.findings.start_up)}."

    def memory(self) -> str:
        self.findings.memory = {
            workload.name: costs.megabytes_by_rows(workload, MAPPED_ROWS)
            for workload in self.chosen(CORE)
            if workload.name in ("mixture", "four functions")
        }
        return report.memory(self.findings)
