"""What a run finds. Only the standard library is loaded here, as the others take settings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean

NEAR_LIMIT = 1.15
BEHIND = 1 / 1.1

# What the contenders are held to.
ALL_THREADS, ONE_THREAD, AVX2 = "all threads", "one thread", "AVX2"
# The ways to call from C. The last is the peer of the others.
C_API, OBJECT, GCC_FROM_C = "C API", "built object", "GCC from C"


@dataclass(frozen=True)
class Result:
    """One workload at one size. Times are seconds for a call."""

    setting: str
    family: str
    workload: str
    size: int
    ours: float
    limit: float
    peers: dict[str, float]
    from_c: dict[str, float]
    megabytes: float  # that a call adds to the peak
    skips_rows: bool  # it is a model that is evaluated from statistics

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def speedup(self) -> float:
        return self.peers[self.fastest_peer] / self.ours

    @property
    def has_room(self) -> bool:
        return self.peers[self.fastest_peer] > 2 * self.limit

    @property
    def is_behind(self) -> bool:
        return self.speedup < BEHIND

    @property
    def is_at_limit(self) -> bool:
        """A peer may beat the plain loop, and is then the limit."""
        return self.ours <= NEAR_LIMIT * min(self.limit, *self.peers.values())


@dataclass
class Findings:
    machine: str = ""
    has_avx512: bool = False
    speeds: list[Result] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    calls: list[tuple[str, float, str, float]] = field(default_factory=list)
    compiles: dict[str, dict[str, float]] = field(default_factory=dict)  # by workload and contender
    scaling: dict[str, dict[int, float]] = field(default_factory=dict)  # by shape and operations
    start_up: float | None = None
    memory: dict[str, dict[int, float]] = field(default_factory=dict)  # by workload and rows

    def row_by_row(self, setting: str) -> list[Result]:
        """The results that the targets count. A model that skips its rows would swamp a mean."""
        return [r for r in self.speeds if r.setting == setting and not r.skips_rows]


def mean_speedup(results: Iterable[Result]) -> float:
    return geometric_mean(result.speedup for result in results)


def compile_speedup(seconds: dict[str, float]) -> float:
    return min(seconds["JAX"], seconds["Numba"]) / seconds["Suffice"]
