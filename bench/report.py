"""Results as Markdown and as a chart."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from measure import Result

NEAR_LIMIT = 1.15
BEHIND = 1 / 1.1


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header(*titles: str) -> str:
    return f"{row(titles)}\n{row('---' for _ in titles)}"


def figure(x: float) -> str:
    return f"{x:.0f}" if x >= 100 else f"{x:#.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{figure(seconds * 1e6)} µs" if seconds < 1e-3 else f"{figure(seconds * 1e3)} ms"


def size_name(size: int) -> str:
    return f"{size:.0e}".replace("e+0", "e")


def label(result: Result) -> str:
    return result.workload.name.replace("*", r"\*")


def verdict(result: Result) -> str:
    if result.speedup >= 2:
        return ""
    if result.speedup < BEHIND:
        return "**behind**"
    limit = min(result.limit, *result.peers.values())  # a peer may beat the plain loop
    return "at the limit" if result.ours <= NEAR_LIMIT * limit else "under 2x"


def speed_header(peers: Sequence[str]) -> str:
    return header("workload", "size", *peers, "limit", "Suffice", "speed-up", "note")


def speed_row(result: Result, peers: Sequence[str]) -> str:
    times = [*map(result.peers.get, peers), result.limit, result.ours]
    ending = f"{figure(result.speedup)}x", verdict(result)
    return row([label(result), size_name(result.size), *map(duration, times), *ending])


def summary(results: Sequence[Result]) -> str:
    verdicts = list(map(verdict, results))
    text = (
        f"Of {len(results)} measurements, {verdicts.count('')} are at least twice the fastest peer,"
        f" {verdicts.count('at the limit')} more are within 15% of the limit, and"
        f" {verdicts.count('**behind**')} are over 10% behind a peer."
    )
    if room := [r.speedup for r in results if min(r.peers.values()) > 2 * r.limit]:
        text += (
            f" Over the {len(room)} where the fastest peer takes more than twice the limit, the"
            f" geometric mean of the speed-ups is {figure(geometric_mean(room))}x."
        )
    return text


def draw(families: dict[str, list[Result]], path: Path) -> None:
    """One dot for each measurement, in a row for each family."""
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "suffice"})
    chart, axes = plt.subplots(figsize=(8, 1 + 0.4 * len(families)), layout="constrained")
    for family, results in reversed(families.items()):
        axes.scatter([r.speedup for r in results], [family] * len(results), alpha=0.5, color="C0")
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle="--")
    axes.set(xscale="log", xlabel="speed-up over the fastest peer (the lines are 1x and 2x)")
    axes.xaxis.set_major_formatter("{x:g}x")
    chart.savefig(path, metadata={"Date": None})
