"""Likelihoods with their gradients, and the passes that find their statistics. Sizes count rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from shapes import in_chunks
from workload import Maker, Workload, integers, matrix, uniform


def regression(name: str, columns: int, y: Maker, term: str, slope: str) -> Workload:
    """`term` is a row's log-likelihood and `slope` its derivative, in the linear predictor z."""
    loop = in_chunks(
        "X.shape[0]",
        "X.shape[1] + 1",
        "z = 0.0",
        "for j in range(width - 1):",
        "    z += X[i, j] * w[j]",
        f"partial[chunk, 0] += {term.replace('y', 'y[i]')}",
        f"slope = {slope.replace('y', 'y[i]')}",
        "for j in range(width - 1):",
        "    partial[chunk, 1 + j] += slope * X[i, j]",
    )
    inputs = {
        "X": matrix(columns, rows_per_size=1),
        "y": y,
        "w": np.linspace(-1, 1, columns) / 4,
    }
    array = f"z = X @ w\nreturn sum({term})"
    return Workload(f"{name}, {columns} columns", array, loop, inputs, ("w",))


def coin(rng: np.random.Generator, n: int) -> Any:
    return rng.integers(0, 2, n).astype(float)


def counts(rng: np.random.Generator, n: int) -> Any:
    return rng.negative_binomial(2, 0.4, n).astype(float)


def logistic(columns: int) -> Workload:
    return regression("logistic", columns, coin, "y * z - log1p(exp(z))", "y - 1 / (1 + exp(-z))")


def group_means(groups: int) -> Workload:
    loop = in_chunks(
        "y.shape[0]",
        "mu.shape[0] + 1",
        "gap = y[i] - mu[g[i]]",
        "partial[chunk, 0] -= 0.5 * gap * gap",
        "partial[chunk, 1 + g[i]] += gap",
    )
    inputs = {
        "y": uniform(-1, 1),
        "g": integers(groups),
        "mu": np.linspace(-1, 1, groups),
    }
    array = "return sum(-0.5 * (y - mu[g]) ** 2)"
    return Workload(f"normal means, {groups} groups", array, loop, inputs, ("mu",))


def likelihood(name: str, body: str, parameters: dict[str, Any], **data: Maker) -> Workload:
    """For the contenders that differentiate by themselves."""
    return Workload(name, body, "", data | parameters, tuple(parameters))


LINEAR = regression("linear", 8, uniform(-1, 1), "-0.5 * (y - z) ** 2", "y - z")

MODELS = [
    LINEAR,
    *map(group_means, [100, 50_000]),
    *map(logistic, [3, 8, 50]),
    regression("Poisson", 8, counts, "y * z - exp(z)", "y - exp(z)"),
    likelihood(
        "negative binomial on counts",
        "return sum(gammaln(y + r) - gammaln(r) - gammaln(y + 1) + r * log(p) + y * log1p(-p))",
        {"r": 2.5, "p": 0.4},
        y=counts,
    ),
    likelihood(
        "Student-t",
        "return sum(-log(s) - (nu + 1) / 2 * log1p(((x - mu) / s) ** 2 / nu))",
        {"mu": 0.3, "s": 1.7, "nu": 4.0},
        x=uniform(-4, 4),
    ),
    likelihood(
        "censored Weibull",
        "return sum(seen * (log(k / s) + (k - 1) * log(t / s)) - (t / s) ** k)",
        {"k": 1.4, "s": 30.0},
        t=uniform(10, 50),
        seen=coin,
    ),
    likelihood(
        "mixture of 4",
        "return sum(log(sum(exp(-0.5 * ((x[:, None] - mu) / s) ** 2) / s, axis=1)))",
        {"mu": np.linspace(-2, 2, 4), "s": np.linspace(0.5, 1, 4)},
        x=uniform(-3, 3),
    ),
    likelihood(
        "softmax regression, 8 by 4",
        "Z = X @ W\nreturn sum(Y * Z) - sum(log(sum(exp(Z), axis=1)))",
        {"W": np.linspace(-1, 1, 32).reshape(8, 4)},
        X=matrix(8, rows_per_size=1),
        Y=lambda rng, n: np.eye(4)[rng.integers(0, 4, n)],
    ),
    likelihood(
        "logistic, 1000 intercepts",
        "z = a[g] + b * x\nreturn sum(y * z - log1p(exp(z))) - 0.5 * sum(a * a)",
        {"a": np.linspace(-1, 1, 1000), "b": 0.5},
        x=uniform(-1, 1),
        g=integers(1000),
        y=coin,
    ),
]

PASSES = [
    replace(LINEAR, loop="", by_hand="return X.T @ X, X.T @ y"),
    replace(group_means(100), loop="", by_hand="return bincount(g), bincount(g, y), y @ y"),
]
