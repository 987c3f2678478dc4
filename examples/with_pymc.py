"""Samples a hierarchical regression in PyMC, with its own likelihood and with Suffice's.

python examples/with_pymc.py randhie.csv

The log of doctor visits in the RAND Health Insurance Experiment is regressed on chronic diseases
and physical limitation, with an intercept for each insurance plan.
"""

import sys
import time

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import suffice
from scipy import stats

Array = np.ndarray


@suffice.jit
def loglik(
    y: Array, X: Array, plan: Array, intercepts: Array, slopes: Array, sigma: float
) -> float:
    return np.sum(stats.norm.logpdf(y, intercepts[plan] + X @ slopes, sigma))


def sample(table: pd.DataFrame, use_suffice: bool, draws: int = 1000) -> pd.DataFrame:
    """A summary of the posterior. The time includes binding and compiling."""
    y = np.log1p(table["mdvis"].to_numpy())
    X = stats.zscore(table[["disea", "physlm"]].to_numpy())
    plan = table.groupby(["lncoins", "idp"]).ngroup().to_numpy()
    began = time.perf_counter()
    with pm.Model():
        centre, spread = pm.Normal("centre", 0, 2), pm.HalfNormal("spread", 1)
        intercepts = pm.Normal("intercepts", centre, spread, shape=int(plan.max()) + 1)
        slopes, sigma = pm.Normal("slopes", 0, 1, shape=2), pm.HalfNormal("sigma", 2)
        if use_suffice:
            model = loglik.bind(y=y, X=X, plan=plan)
            pm.Potential("y", model.pytensor(intercepts, slopes, sigma))
        else:
            pm.Normal("y", intercepts[plan] + X @ slopes, sigma, observed=y)
        trace = pm.sample(draws, tune=draws, chains=2, cores=1, random_seed=0, progressbar=False)
    seconds = time.perf_counter() - began
    summary = az.summary(trace, round_to="none")
    return summary.assign(
        ess_per_second=summary["ess_bulk"] / trace.posterior.attrs["sampling_time"], seconds=seconds
    )


def disagreement(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """The largest gap between posterior means, in Monte Carlo standard errors."""
    gaps = (one["mean"] - other["mean"]).abs() / np.hypot(one["mcse_mean"], other["mcse_mean"])
    return float(gaps.max())


if __name__ == "__main__":
    rows = pd.read_csv(sys.argv[1])
    summaries = {"PyMC": sample(rows, False), "Suffice": sample(rows, True)}
    print(pd.concat(summaries, axis=1).loc[:, (slice(None), ["mean", "sd"])].round(4))
    print(f"means differ by at most {disagreement(*summaries.values()):.1f} standard errors")
    for name, summary in summaries.items():
        rate, seconds = summary["ess_per_second"].min(), summary["seconds"].max()
        print(f"{name}: {rate:.0f} effective samples a second of sampling; {seconds:.1f} s in all")
