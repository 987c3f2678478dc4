"""Times whole fits, with compiling and binding, beside statsmodels and scipy.stats."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import report
import suffice
from scipy import special, stats
from statsmodels.discrete import discrete_model

COLUMNS = 10

REGRESSIONS = {
    "Logit": "def f(X, y, w):\n z = X @ w\n return sum(y * z - log1p(exp(z)))",
    "Poisson": "def f(X, y, w):\n z = X @ w\n return sum(y * z - exp(z) - gammaln(y + 1))",
    "NegativeBinomial": """def f(X, y, w, alpha):
 z, r = X @ w, 1 / alpha
 return sum(gammaln(y + r) - gammaln(r) - gammaln(y + 1) + r * log(r) + y * z
            - (y + r) * log(r + exp(z)))""",
}

# A family's true shapes, what SciPy is told to hold still, and the start.
DISTRIBUTIONS: dict[str, tuple[tuple[float, ...], dict[str, float], dict[str, float]]] = {
    "beta": ((2.0, 5.0), {"floc": 0, "fscale": 1}, {"a": 1.0, "b": 1.0}),
    "weibull_min": ((1.7,), {"floc": 0}, {"c": 1.0, "scale": 2.0}),
    "t": ((4.0,), {}, {"df": 10.0, "loc": 1.0, "scale": 2.0}),
    "cauchy": ((), {}, {"loc": 1.0, "scale": 2.0}),
    "logistic": ((), {}, {"loc": 1.0, "scale": 2.0}),
}


@dataclass(frozen=True)
class Job:
    name: str
    source: str
    data: dict[str, Any]
    start: dict[str, Any]
    peer: Callable[[], Any]  # gives the estimates

    def ours(self) -> Any:
        fit = suffice.jit(self.source).bind(**self.data).fit(**self.start)
        assert fit.converged, fit.message
        return np.concatenate([np.ravel(value) for value in fit.estimates.values()])


def with_statsmodels(family: str, data: dict[str, Any]) -> Any:
    result = getattr(discrete_model, family)(data["y"], data["X"]).fit(disp=False)
    assert np.isfinite(result.bse).all()
    return result.params


def with_scipy(family: str, x: Any, held: dict[str, float]) -> Any:
    *shapes, loc, scale = getattr(stats, family).fit(x, **held)
    return [*shapes, *[loc] * ("floc" not in held), *[scale] * ("fscale" not in held)]


def jobs(rows: int) -> Iterator[Job]:
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(rows), rng.uniform(-1, 1, (rows, COLUMNS - 1))])
    z = X @ np.linspace(0.5, -0.5, COLUMNS)
    responses = {
        "Logit": rng.binomial(1, special.expit(z)),
        "Poisson": rng.poisson(np.exp(z)),
        "NegativeBinomial": rng.negative_binomial(2, 2 / (2 + np.exp(z))),
    }
    for family, source in REGRESSIONS.items():
        data = {"X": X, "y": responses[family].astype(float)}
        start = {"w": np.zeros(COLUMNS), **({"alpha": 1.0} if "alpha" in source else {})}
        yield Job(
            f"statsmodels {family}", source, data, start, partial(with_statsmodels, family, data)
        )
    for family, (shapes, held, first) in DISTRIBUTIONS.items():
        x = getattr(stats, family).rvs(*shapes, size=rows, random_state=rng)
        source = (
            f"import numpy as np\nfrom scipy import stats\ndef f(x, {', '.join(first)}):\n"
            f" return np.sum(stats.{family}.logpdf(x, {', '.join(f'{k}={k}' for k in first)}))"
        )
        yield Job(
            f"scipy.stats.{family}", source, {"x": x}, first, partial(with_scipy, family, x, held)
        )


def timed(call: Callable[[], Any], rounds: int) -> tuple[float, Any]:
    best, result = np.inf, None
    for _ in range(rounds):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
    return best, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e6)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("-k", default="", metavar="TEXT", help="only jobs whose names hold this")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(report.table(["peer", "its time", "Suffice", "speed-up"]))
    for job in (job for job in jobs(int(options.rows)) if options.k in job.name):
        ours, found = timed(job.ours, options.rounds)
        theirs, expected = timed(job.peer, options.rounds)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3, err_msg=job.name)
        times = map(report.duration, (theirs, ours))
        print(report.row([job.name, *times, f"{report.figure(theirs / ours)}x"]), flush=True)


if __name__ == "__main__":
    main()
