"""Times Suffice beside its peers, in one run, and prints the results as Markdown."""

import argparse
import multiprocessing
import os
import re
import shlex
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import report
import targets
from results import ALL_THREADS, AVX2, ONE_THREAD, Findings

ROOT = Path(__file__).parent.parent
WRITTEN = re.compile(r"(<!-- bench/run.py writes[^\n]*\n).*(<!-- up to here -->)", re.DOTALL)

AVX2_ONLY = {
    "SUFFICE_CPU": "avx2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Haswell",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["core", "compile", "memory"],
        help="families from workloads.py, calls, compile, scaling, start or memory; or all, which"
        " also runs on one thread and held to AVX2 (default: %(default)s)",
    )
    parser.add_argument("-k", default="", metavar="PATTERN", help="only workloads that match")
    parser.add_argument("--sizes", type=float, nargs="+", help="in place of each family's own")
    parser.add_argument("--peers", nargs="+", help="only these peers")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender gets")
    parser.add_argument("--threads", type=int, help="hold everything to this many processors")
    parser.add_argument("--avx2", action="store_true", help="hold everything to AVX2")
    parser.add_argument("--write", action="store_true", help="with all, update the docs")
    options = parser.parse_args()
    if options.write and "all" not in options.parts:
        parser.error("--write needs all")
    return options


def hold_to(threads: int | None, avx2: bool) -> None:
    os.environ["SUFFICE_CACHE"] = "off"
    # By default its threads spin for 2**28 cycles, well into the next contender's turn.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"
    if threads:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
        for library in "SUFFICE", "OMP_NUM", "NUMBA_NUM", "NUMEXPR_NUM":
            os.environ[f"{library}_THREADS"] = str(threads)
    if avx2:
        os.environ.update(AVX2_ONLY)


def measure(options: argparse.Namespace, setting: str) -> Findings:
    hold_to(1 if setting == ONE_THREAD else options.threads, options.avx2 or setting == AVX2)
    from sections import Run  # the libraries read their settings as they load

    return Run(options, setting).measure()


def measure_apart(options: argparse.Namespace, setting: str) -> Findings:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, options, setting).result()


def measure_all(options: argparse.Namespace) -> Findings:
    findings = measure_apart(options, ALL_THREADS)
    for setting in [ONE_THREAD, AVX2] if findings.has_avx512 else [ONE_THREAD]:
        more = measure_apart(options, setting)
        findings.speeds += more.speeds
        findings.failures += more.failures
    return findings


def write_into(path: Path, text: str) -> None:
    path.write_text(
        WRITTEN.sub(lambda marks: f"{marks[1]}\n{text}\n\n{marks[2]}", path.read_text())
    )


def write(findings: Findings) -> None:
    docs = ROOT / "docs"
    report.write_times(findings.speeds, docs / "benchmarks.csv")
    parts = [
        f"Measured on {findings.machine}.\n"
        f"The command was `python bench/run.py {shlex.join(sys.argv[1:])}`.",
        "![Speed-ups over the fastest peer, by family](benchmarks.svg)",
        targets.summary(findings),
        *report.tables(findings),
    ]
    write_into(docs / "benchmarks.md", "\n\n".join(parts))
    report.draw(findings.row_by_row(ALL_THREADS), docs / "benchmarks.svg")
    write_into(ROOT / "README.md", targets.headline(findings))


def main() -> None:
    options = parse_options()
    findings = measure_all(options) if "all" in options.parts else measure(options, ALL_THREADS)
    print(f"\n{targets.summary(findings)}")
    if options.write:
        write(findings)
    sys.exit(bool(findings.failures))


if __name__ == "__main__":
    main()
