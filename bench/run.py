"""Times Suffice beside its peers, in one run, and prints the results as Markdown."""

import argparse
import os
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- bench/run.py --write replaces all that follows. -->\n"
MAPPED_ROWS = 100_000_000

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
        help="families from workloads.py, compile, memory, or all (default: %(default)s)",
    )
    parser.add_argument("-k", default="", metavar="PATTERN", help="only workloads that match")
    parser.add_argument("--sizes", type=float, nargs="+", help="in place of each family's own")
    parser.add_argument("--peers", nargs="+", help="only these peers")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets")
    parser.add_argument("--threads", type=int, help="hold everything to this many processors")
    parser.add_argument("--avx2", action="store_true", help="hold everything to AVX2")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    return parser.parse_args()


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "numexpr", "jax", "numba"))
    threads = len(os.sched_getaffinity(0))
    return f"Measured on {threads} threads of {(model or ['this machine'])[0]}, with {packages}."


def sections(options: argparse.Namespace) -> Iterator[str]:
    # The libraries read their settings as they load, so they load only now.
    import measure
    import report
    from contenders import PEERS
    from workloads import CORE, FAMILIES

    known = [*FAMILIES, "compile", "memory"]
    parts = known if "all" in options.parts else options.parts
    if unknown := set(parts) - set(known) or set(options.peers or []) - set(PEERS):
        raise SystemExit(f"unknown: {', '.join(unknown)}; there are {', '.join([*known, *PEERS])}")

    yield machine()
    results: dict[str, list[measure.Result]] = {}
    for family in (part for part in parts if part in FAMILIES):
        workloads, sizes = FAMILIES[family]
        idle = "numexpr" if workloads[0].parameters else "PyTensor"
        peers = options.peers or [peer for peer in PEERS if peer != idle]
        yield f"\n### {family.capitalize()}\n\n{report.speed_header(peers)}"
        for workload in (w for w in workloads if re.search(options.k, w.name)):
            for size in map(int, options.sizes or sizes):
                result = measure.race(workload, size, peers, options.rounds)
                results.setdefault(family, []).append(result)
                yield report.speed_row(result, peers)
        yield f"\n{report.summary(results.get(family, []))}"

    if "compile" in parts:
        titles = "workload", "JAX", "Numba", "Suffice", "speed-up"
        yield f"\n### Source text to first result\n\n{report.header(*titles)}"
        for workload in (w for w in CORE if re.search(options.k, w.name)):
            seconds = measure.compile_seconds(workload)
            speedup = min(seconds["JAX"], seconds["Numba"]) / seconds["Suffice"]
            times = (report.duration(seconds[name]) for name in titles[1:4])
            yield report.row([workload.name, *times, f"{report.figure(speedup)}x"])
    if "memory" in parts:
        added = measure.megabytes_added(CORE[4], MAPPED_ROWS)
        yield f"\n### Memory\n\nThe {CORE[4].name} over 1e8 mapped rows adds {added:.1f} MB."
    if options.write and results:
        report.draw(results, DOCS / "benchmarks.svg")


def main() -> None:
    options = parse_options()
    os.environ["SUFFICE_CACHE"] = "off"
    if options.threads:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
        for library in "SUFFICE", "OMP_NUM", "NUMBA_NUM", "NUMEXPR_NUM":
            os.environ[f"{library}_THREADS"] = str(options.threads)
    if options.avx2:
        os.environ.update(AVX2_ONLY)
    lines = []
    for line in sections(options):
        print(line, flush=True)
        lines.append(line)
    if options.write:
        page = DOCS / "benchmarks.md"
        page.write_text("\n".join([page.read_text().partition(MARK)[0] + MARK, *lines, ""]))


if __name__ == "__main__":
    main()
