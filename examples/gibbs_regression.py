"""A Gibbs sampler for Bayesian linear regression, on simulated data.

python examples/gibbs_regression.py

Each step draws from a complete conditional that Suffice finds in the joint density. After `bind`,
no step visits the rows.
"""

import numpy as np
import suffice
from scipy import stats

Array = np.ndarray


@suffice.jit
def log_joint(X: Array, y: Array, w: Array, variance: float) -> float:
    prior = np.sum(stats.norm.logpdf(w, 0, 10)) + stats.invgamma.logpdf(variance, 2, scale=1)
    return prior + np.sum(stats.norm.logpdf(y, X @ w, np.sqrt(variance)))


def sample(X: Array, y: Array, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
    model = log_joint.bind(X=X, y=y)
    weights, variances = [], [1.0]
    for _ in range(steps):
        weights.append(model.conditional("w", variance=variances[-1]).rvs(random_state=rng))
        variances.append(model.conditional("variance", w=weights[-1]).rvs(random_state=rng))
    return np.array(weights), np.array(variances[1:])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 3))
    y = X @ [1.0, -2.0, 0.5] + rng.normal(0, 3, len(X))
    weights, variances = sample(X, y, 2000, rng)
    print("weights ", weights[100:].mean(0).round(3), "±", weights[100:].std(0).round(3))
    print("variance", variances[100:].mean().round(3), "±", variances[100:].std().round(3))
