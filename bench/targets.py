"""The project's targets for speed, each beside its measured figure."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import geometric_mean

from report import duration, escaped, figure, ratio, size_name, table
from results import (
    ALL_THREADS,
    AVX2,
    ONE_THREAD,
    Findings,
    Result,
    compile_speedup,
    mean_speedup,
)

Target = tuple[str, str, bool]  # what is wanted, what was measured, and whether that meets it

CORE_SIZES = 100_000, 20_000_000
SHOWN_MODEL = ALL_THREADS, "models", "linear, 8 columns", 8_000_000
# The speed-ups that are wanted at 1e6 rows, by family, workload and size.
WANTED = {
    ("models", "linear, 8 columns", 8_000_000): 500,
    ("models", "normal means, 100 groups", 1_000_000): 500,
    ("models", "negative binomial on counts", 1_000_000): 500,
    ("models", "logistic, 8 columns", 8_000_000): 3,
    ("models", "Poisson, 8 columns", 8_000_000): 3,
    ("passes", "linear, 8 columns", 8_000_000): 2,
    ("passes", "normal means, 100 groups", 1_000_000): 2,
}
MOST_MEGABYTES = 10  # far less than one byte for each of the most rows


def named(result: Result) -> str:
    return f"{escaped(result.workload)} at {size_name(result.size)}"


def share(target: str, passes: list[bool]) -> Iterator[Target]:
    if passes:
        yield target, f"{sum(passes)} of {len(passes)}", all(passes)


def speed(results: list[Result], setting: str) -> Iterator[Target]:
    if roomy := [r for r in results if r.has_room]:
        yield (
            f"On {setting}, a mean of 2.5x where the best peer takes over twice the limit",
            f"{figure(mean_speedup(roomy))}x over {len(roomy)} measurements",
            mean_speedup(roomy) >= 2.5,
        )
    rest = [r.is_at_limit or r.speedup >= 1 for r in results if not r.has_room]
    yield from share("The rest are within 15% of the limit, or ahead of every peer", rest)
    if results:
        behind, worst = sum(r.is_behind for r in results), min(results, key=lambda r: r.speedup)
        yield (
            "Nothing is over 10% behind a peer",
            f"{behind} of {len(results)} are; the worst is {named(worst)}, {ratio(worst.speedup)}x",
            behind == 0,
        )


def special_cases(findings: Findings) -> Iterator[Target]:
    results = findings.row_by_row(ALL_THREADS)
    core = [r for r in results if r.family == "core" and r.size in CORE_SIZES]
    yield from share(
        "At 1e5 and 2e7, each core workload is at 2x or within 15% of the limit",
        [r.speedup >= 2 or r.is_at_limit for r in core],
    )
    if products := [r for r in results if r.family == "products" and "NumPy" in r.peers]:
        largest = max(products, key=lambda r: r.size)
        against = largest.peers["NumPy"] / largest.ours
        yield "A large matrix product matches BLAS", f"{ratio(against)}x NumPy", against >= 1 / 1.1
    if held := findings.row_by_row(AVX2) if findings.has_avx512 else results:
        mean = mean_speedup(held)
        yield "Held to AVX2, ahead in the mean", f"{figure(mean)}x over {len(held)}", mean > 1


def models(findings: Findings) -> Iterator[Target]:
    for r in findings.speeds:
        if r.setting == ALL_THREADS and (wanted := WANTED.get((r.family, r.workload, r.size))):
            work = "binding" if r.family == "passes" else "value and gradient"
            target = f"At 1e6 rows, {wanted}x for {work}: {r.workload}"
            yield target, f"{ratio(r.speedup)}x", r.speedup >= wanted


def compiling(findings: Findings) -> Iterator[Target]:
    if speedups := list(map(compile_speedup, findings.compiles.values())):
        mean = geometric_mean(speedups)
        yield (
            "Compiling is 5x the quicker of JAX and Numba, in the mean",
            f"{figure(mean)}x",
            mean >= 5,
        )
        yield from share("It is 4x on each core workload", [x >= 4 for x in speedups])
    if times := findings.scaling:
        growth = {s: max(b / a for a, b in pairwise(times[s].values())) for s in times}
        shape = max(growth, key=growth.__getitem__)
        yield (
            "Ten times the operations take at most 15x as long to compile",
            f"at worst {ratio(growth[shape])}x, for {shape}",
            growth[shape] <= 15,
        )
        seconds, shape = max((times[s][10_000], s) for s in times)
        yield (
            "10,000 operations compile in 2 s",
            f"at worst {duration(seconds)}, for {shape}",
            seconds < 2,
        )
    if findings.start_up:
        seconds = findings.start_up
        yield "`suffice run -e '1+2'` takes under 40 ms", duration(seconds), seconds < 0.04


def memory(findings: Findings) -> Iterator[Target]:
    found = [(r.megabytes, named(r)) for r in findings.speeds if r.family != "products"]
    for name, added in findings.memory.items():
        found += [(megabytes, f"{name} at {size_name(n)}") for n, megabytes in added.items()]
    if found:
        most, where = max(found)
        measured = f"at most {most:.1f} MB, for {where}"
        yield "Peak memory does not grow with the rows", measured, most < MOST_MEGABYTES


def summary(findings: Findings) -> str:
    targets = [
        *speed(findings.row_by_row(ALL_THREADS), ALL_THREADS),
        *speed(findings.row_by_row(ONE_THREAD), ONE_THREAD),
        *special_cases(findings),
        *models(findings),
        *compiling(findings),
        *memory(findings),
    ]
    rows = [[wanted, measured, "yes" if met else "**no**"] for wanted, measured, met in targets]
    failures = "".join(f"\n\n**Failed:** {escaped(failure)}" for failure in findings.failures)
    return f"### Targets\n\n{table(['target', 'measured', 'met'], rows)}{failures}"


def headline(findings: Findings) -> str:
    results = findings.row_by_row(ALL_THREADS)
    roomy = [r for r in results if r.has_room]
    ours = [seconds["Suffice"] * 1e3 for seconds in findings.compiles.values()]
    quicker = geometric_mean(map(compile_speedup, findings.compiles.values()))
    rows = [
        [
            f"{len(roomy)} measurements where memory does not limit the best peer",
            f"{figure(mean_speedup(roomy))}x, in the geometric mean",
        ],
        [
            "source text to first result",
            f"{min(ours):.0f} to {max(ours):.0f} ms: {ratio(quicker)}x JAX or Numba",
        ],
    ]
    for r in findings.speeds:
        if (r.setting, r.family, r.workload, r.size) == SHOWN_MODEL:
            work = "value and gradient of a linear regression from statistics, 1e6 rows by 8"
            rows.append([work, f"{duration(r.ours)}: {r.speedup:,.0f}x"])
    return (
        "Against the fastest of NumPy, numexpr, Numba, JAX and C under `gcc -O3 -ffast-math"
        f" -fopenmp`, on\n{findings.machine.partition(', with ')[0]}:\n\n"
        f"{table(['work', 'result'], rows)}\n\n"
        f"It is over 10% behind a peer in {sum(r.is_behind for r in results)} of {len(results)}"
        " measurements."
    )
