"""Samples a log-normal distribution's parameters with emcee.

python examples/with_emcee.py strikes.csv duration
"""

import sys

import emcee
import numpy as np
import pandas as pd
import suffice
from scipy import stats


@suffice.jit
def log_posterior(x: np.ndarray, mu: float, sigma: float) -> float:
    if sigma <= 0:
        return -np.inf
    return np.sum(stats.lognorm.logpdf(x, sigma, scale=np.exp(mu))) - np.log(sigma)


def sample(x: pd.Series, walkers: int = 16, steps: int = 1000) -> dict[str, np.ndarray]:
    density = log_posterior.bind(x=x).objective(sign=+1, mu=3.0, sigma=1.0)
    rng = np.random.RandomState(0)
    start = density.start + 0.1 * rng.randn(walkers, density.start.size)
    sampler = emcee.EnsembleSampler(walkers, density.start.size, density.value)
    sampler.run_mcmc(emcee.State(start, random_state=rng.get_state()), steps)
    return density.unpack(sampler.get_chain(discard=steps // 5, flat=True))


if __name__ == "__main__":
    for name, draws in sample(pd.read_csv(sys.argv[1])[sys.argv[2]]).items():
        print(f"{name} = {draws.mean():.3f} ± {draws.std():.3f}")
