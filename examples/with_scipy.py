"""Fits a gamma distribution with scipy.optimize.minimize.

python examples/with_scipy.py strikes.csv duration
"""

import sys

import numpy as np
import pandas as pd
import suffice
from scipy import optimize, stats


@suffice.jit
def loglik(x: np.ndarray, shape: float, rate: float) -> float:
    return np.sum(stats.gamma.logpdf(x, shape, scale=1 / rate))


def estimate(x: pd.Series, method: str = "L-BFGS-B") -> dict[str, float]:
    objective = loglik.bind(x=x).objective(shape=1.0, rate=1.0)
    result = optimize.minimize(objective, objective.start, jac=True, method=method)
    return {name: float(value) for name, value in objective.unpack(result.x).items()}


if __name__ == "__main__":
    print(estimate(pd.read_csv(sys.argv[1])[sys.argv[2]]))
