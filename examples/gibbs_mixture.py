"""A Gibbs sampler for a mixture of Gaussians, on simulated data.

python examples/gibbs_mixture.py

Each step draws from a complete conditional that Suffice finds in the joint density.
"""

import numpy as np
import suffice
from scipy import stats
from suffice import f64, i64

Array = np.ndarray


@suffice.jit
def log_joint(x: Array, z: Array, weights: Array, means: Array, variances: Array) -> float:
    prior = stats.dirichlet.logpdf(weights, np.full(len(weights), 2.0))
    prior += np.sum(stats.norm.logpdf(means, 0, 10) + stats.invgamma.logpdf(variances, 2, scale=1))
    rows = np.log(weights[z]) + stats.norm.logpdf(x, means[z], np.sqrt(variances[z]))
    return prior + np.sum(rows)


def sample(x: Array, k: int, steps: int, rng: np.random.Generator) -> dict[str, Array]:
    model = log_joint.bind(x=x, z=i64["n"], weights=f64[k], means=f64[k], variances=f64[k])
    state = {
        "z": np.zeros(len(x), int),
        "weights": np.full(k, 1 / k),
        "means": np.quantile(x, (np.arange(k) + 0.5) / k),
        "variances": np.ones(k),
    }
    draws: dict[str, list[Array]] = {"weights": [], "means": [], "variances": []}
    for _ in range(steps):
        # SciPy's multinomial draws one row at a time, and NumPy's all at once.
        state["z"] = rng.multinomial(1, model.conditional("z", **state).p).argmax(1)
        for name, history in draws.items():
            state[name] = model.conditional(name, **state).rvs(random_state=rng).reshape(k)
            history.append(state[name])
    return {name: np.array(history) for name, history in draws.items()}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    component = rng.choice(3, 2000, p=[0.2, 0.5, 0.3])
    x = rng.normal(np.array([-4.0, 0.0, 5.0])[component], np.array([0.5, 1.0, 1.5])[component])
    for name, values in sample(x, 3, 500, rng).items():
        print(f"{name:9}", values[100:].mean(0).round(2), "±", values[100:].std(0).round(2))
