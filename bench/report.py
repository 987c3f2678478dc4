"""Findings as Markdown tables, as a CSV file and as a chart."""

import csv
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

from results import (
    ALL_THREADS,
    C_API,
    GCC_FROM_C,
    OBJECT,
    ONE_THREAD,
    Findings,
    Result,
    compile_speedup,
    mean_speedup,
)

Key = TypeVar("Key")

SHOWN_SIZE = 1_000_000  # at which the page gives times
SETTINGS = ALL_THREADS, ONE_THREAD


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(titles: Sequence[str], rows: Iterable[Iterable[str]] = ()) -> str:
    return "\n".join(map(row, [titles, ["---"] * len(titles), *rows]))


def section(title: str, titles: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    return f"### {title}\n\n{table(titles, rows)}" if rows else ""


def figure(x: float) -> str:
    return f"{x:.0f}" if x >= 99.95 else f"{x:#.3g}"


def ratio(x: float) -> str:
    return f"{x:.0f}" if x >= 9.95 else f"{x:.1f}" if x >= 1.5 else f"{x:.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    units = ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)
    name, unit = next((pair for pair in units if seconds >= pair[1]), units[-1])
    return f"{figure(seconds / unit)} {name}"


def size_name(size: int) -> str:
    return str(size) if size < 1000 else f"{size:.0e}".replace("e+0", "e")


def escaped(name: str) -> str:
    return name.replace("*", r"\*")


def grouped(results: Iterable[Result], key: Callable[[Result], Key]) -> dict[Key, list[Result]]:
    groups: dict[Key, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def marked_speedup(result: Result) -> str:
    text = ratio(result.speedup)
    if result.is_behind:
        return f"**{text}**"
    return f"{text}†" if result.is_at_limit and result.speedup < 2 else text


def times_header(peers: Sequence[str]) -> str:
    return table(["workload", "size", *peers, "limit", "Suffice", "speed-up", C_API, OBJECT])


def times_row(result: Result, peers: Sequence[str]) -> str:
    times = map(duration, [*map(result.peers.get, peers), result.limit, result.ours])
    from_c = (duration(result.from_c.get(route)) for route in (C_API, OBJECT))
    name = escaped(result.workload)
    return row([name, size_name(result.size), *times, marked_speedup(result), *from_c])


def by_size(results: Sequence[Result], cell: Callable[[list[Result]], str]) -> dict[int, str]:
    """For each size, what `cell` says of each setting's results."""
    cells = {}
    for size, group in sorted(grouped(results, lambda r: r.size).items()):
        settings = grouped(group, lambda r: r.setting)
        cells[size] = " / ".join(cell(settings[name]) for name in SETTINGS if name in settings)
    return cells


def size_table(title: str, first: str, rows: dict[str, dict[int, str]]) -> str:
    sizes = sorted({size for cells in rows.values() for size in cells})
    lines = [[name, *(cells.get(size, "") for size in sizes)] for name, cells in rows.items()]
    return section(title, [first, *map(size_name, sizes)], lines)


def means(findings: Findings) -> str:
    families = grouped((r for r in findings.speeds if not r.skips_rows), lambda r: r.family)
    rows = {
        name: by_size(all_of, lambda rs: ratio(mean_speedup(rs)))
        for name, all_of in families.items()
    }
    return size_table("Geometric means of the speed-ups", "family", rows)


def from_c(findings: Findings) -> str:
    rows = {}
    for route in C_API, OBJECT:
        timed = [r for r in findings.speeds if {route, GCC_FROM_C} <= r.from_c.keys()]

        def mean(results: list[Result], route: str = route) -> str:
            return ratio(geometric_mean(r.from_c[GCC_FROM_C] / r.from_c[route] for r in results))

        if timed:
            rows[route] = by_size(timed, mean)
    return size_table("From C: mean speed-ups over GCC's loop", "through", rows)


def family(name: str, results: Sequence[Result]) -> str:
    sizes = sorted({result.size for result in results})
    rows = []
    for workload, group in grouped(results, lambda r: r.workload).items():
        cells = by_size(group, lambda only: marked_speedup(only[0]))
        shown = [r for r in group if (r.size, r.setting) == (SHOWN_SIZE, ALL_THREADS)]
        times = [[duration(r.ours), r.fastest_peer] for r in shown] or [["", ""]]
        label = escaped(workload) + " ‡" * any(r.skips_rows for r in group)
        rows.append([label, *(cells.get(size, "") for size in sizes), *times[0]])
    titles = ["workload", *map(size_name, sizes), f"time at {size_name(SHOWN_SIZE)}", "best peer"]
    return section(name.capitalize(), titles, rows)


def calls(findings: Findings) -> str:
    rows = [[what, duration(ours), peer, duration(its)] for what, ours, peer, its in findings.calls]
    return section("One call from Python", ["call", "Suffice", "peer", "its time"], rows)


def compiles(findings: Findings) -> str:
    rows = [
        [name, *map(duration, seconds.values()), ratio(compile_speedup(seconds))]
        for name, seconds in findings.compiles.items()
    ]
    titles = ["workload", "JAX", "Numba", "Suffice", "speed-up"]
    return section("Source text to first result", titles, rows)


def scaling(findings: Findings) -> str:
    rows = {
        shape: {length: duration(seconds) for length, seconds in times.items()}
        for shape, times in findings.scaling.items()
    }
    return size_table("Compiling long programs, by their operations", "shape", rows)


def memory(findings: Findings) -> str:
    rows = {
        name: {length: f"{megabytes:.1f} MB" for length, megabytes in added.items()}
        for name, added in findings.memory.items()
    }
    return size_table("Peak memory beyond inputs and outputs, by mapped rows", "workload", rows)


def tables(findings: Findings) -> list[str]:
    families = grouped(findings.speeds, lambda r: r.family)
    overviews = [part(findings) for part in (means, from_c, calls, compiles, scaling, memory)]
    return [*filter(None, overviews), *(family(name, group) for name, group in families.items())]


def write_times(results: Sequence[Result], path: Path) -> None:
    """Every time that was measured, in seconds."""
    times = [{"Suffice": r.ours, "limit": r.limit} | r.peers | r.from_c for r in results]
    columns = list(dict.fromkeys(name for each in times for name in each))
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["setting", "family", "workload", "size", *columns])
        for r, each in zip(results, times, strict=True):
            cells = (f"{each[name]:.3g}" if name in each else "" for name in columns)
            writer.writerow([r.setting, r.family, r.workload, r.size, *cells])


def draw(results: Iterable[Result], path: Path) -> None:
    """One dot for each measurement, in a row for each family."""
    import matplotlib.pyplot as plt

    families = grouped(results, lambda r: r.family)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "suffice"})
    chart, axes = plt.subplots(figsize=(8, 1 + 0.4 * len(families)), layout="constrained")
    for name, group in reversed(families.items()):
        axes.scatter([r.speedup for r in group], [name] * len(group), alpha=0.4, color="C0")
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle="--")
    axes.set(xscale="log", xlabel="speed-up over the fastest peer (the lines are 1x and 2x)")
    axes.xaxis.set_major_formatter("{x:g}x")
    chart.savefig(path, metadata={"Date": None})
