"""Times Suffice beside its peers, in one run, and prints the results as Markdown."""

import argparse
import os
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- bench/run.py --write replaces all that follows. -->\n"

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
        help="families from workloads.py, compile, scaling, memory or all (default: %(default)s)",
    )
    parser.add_argument("-k", default="", metavar="PATTERN", help="only workloads that match")
    parser.add_argument("--sizes", type=float, nargs="+", help="in place of each family's own")
    parser.add_argument("--peers", nargs="+", help="only these peers")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets")
    parser.add_argument("--threads", type=int, help="hold everything to this many processors")
    parser.add_argument("--avx2", action="store_true", help="hold everything to AVX2")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    return parser.parse_args()


def hold_to(options: argparse.Namespace) -> None:
    os.environ["SUFFICE_CACHE"] = "off"
    # By default its threads spin for 2**28 cycles, well into the next contender's turn.
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"
    if options.threads:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
        for library in "SUFFICE", "OMP_NUM", "NUMBA_NUM", "NUMEXPR_NUM":
            os.environ[f"{library}_THREADS"] = str(options.threads)
    if options.avx2:
        os.environ.update(AVX2_ONLY)


def main() -> None:
    options = parse_options()
    hold_to(options)
    # The libraries read their settings as they load.
    from report import draw
    from sections import Run

    run = Run(options)
    lines = []
    for line in run.lines():
        print(line, flush=True)
        lines.append(line)
    if options.write:
        page = DOCS / "benchmarks.md"
        if run.results:
            draw(run.results, DOCS / "benchmarks.svg")
            lines.insert(0, "![Speed-ups over the fastest peer, by family](benchmarks.svg)\n")
        page.write_text("\n".join([page.read_text().partition(MARK)[0] + MARK, *lines, ""]))


if __name__ == "__main__":
    main()
