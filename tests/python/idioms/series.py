"""Likelihoods of time series, written as people write them. Each `example_*` gives arguments."""

import math

import numpy as np
import scipy.stats as st
from numpy import exp, log, pi
from scipy.special import logsumexp


def ar1_terms(par, series):
    drift = par[0]
    rho = par[1]
    noise = par[2]
    terms = np.zeros(len(series))
    stationary = noise / (1 - rho**2)
    terms[0] = -0.5 * (
        np.log(2 * np.pi * stationary) + (series[0] - drift / (1 - rho)) ** 2 / stationary
    )
    for t in range(1, len(series)):
        shock = series[t] - drift - rho * series[t - 1]
        terms[t] = -0.5 * np.log(2 * np.pi) - 0.5 * np.log(noise) - shock**2 / (2 * noise)
    return terms


def example_ar1_terms(rng):
    return [0.1, 0.6, 1.3], rng.normal(size=40)


def garch(roots, returns):
    """Squaring the parameters keeps the variance positive."""
    base, news, memory = roots**2
    T = len(returns)
    h = np.ones(T + 1)
    h[0] = returns.var()
    for t in range(1, T + 1):
        h[t] = base + news * returns[t - 1] ** 2 + memory * h[t - 1]
    return 0.5 * ((log(h[:-1]) + returns**2 / h[:-1]).sum() + T * log(2 * pi))


def example_garch(rng):
    return np.array([0.3, 0.3, 0.9]), rng.normal(size=50)


class Arch:
    def __init__(self, order):
        self.order = order

    def variances(self, params, returns):
        weights = params[1:]
        squares = returns**2
        h = np.zeros(len(returns))
        h[0 : self.order] = np.var(returns)
        for t in range(self.order, len(returns)):
            h[t] = params[0] + weights @ squares[t - self.order : t]
        if np.any(h <= 0):
            raise ValueError("a variance is not positive")
        return h


def arch(params, returns):
    h = Arch(len(params) - 1).variances(params, returns)
    return -np.sum(st.norm.logpdf(returns, scale=np.sqrt(h)))


def example_arch(rng):
    return np.array([0.5, 0.2, 0.1]), rng.normal(size=30)


def egarch(params, r, leverage=True):
    omega, alpha, gamma, beta = params
    log_h = [math.log(np.var(r))]
    for previous in r[:-1]:
        z = previous / math.exp(log_h[-1] / 2)
        step = omega + alpha * (abs(z) - math.sqrt(2 / math.pi)) + beta * log_h[-1]
        if leverage:
            step += gamma * z
        log_h.append(step)
    log_h = np.array(log_h)
    return np.mean(log_h + r**2 / np.exp(log_h))


def example_egarch(rng):
    return (0.01, 0.1, -0.05, 0.9), rng.normal(size=30)


def ornstein_uhlenbeck(params, path, dt=1):
    speed, level, vol = params
    if speed <= 0 or vol <= 0:
        return 1e10
    steps = len(path) - 1
    decay = np.exp(-speed * dt)
    now = np.array(path[1:])
    before = np.array(path[:-1])
    variance = vol**2 * (1 - decay**2) / (2 * speed)
    errors = now - (level + (before - level) * decay)
    return steps / 2 * np.log(2 * np.pi * variance) + sum(errors**2) / (2 * variance)


def example_ornstein_uhlenbeck(rng):
    return [0.4, 1, 0.7], rng.normal(size=30)


def hawkes(params, times, horizon):
    background, jump, decay = params
    if np.any(params <= 0):
        return np.inf

    def intensity(t):
        rate = background
        for earlier in times:
            if earlier < t:
                rate += jump * np.exp(-decay * (t - earlier))
        return max(0, rate)

    ll = 0
    for t in times:
        rate = intensity(t)
        if rate <= 0:
            return np.inf
        ll += np.log(rate)
    ll -= background * horizon + jump / decay * np.sum(1 - exp(-decay * (horizon - times)))
    return -ll


def example_hawkes(rng):
    return np.array([0.5, 0.3, 1.2]), np.sort(rng.uniform(0, 20, 25)), 20


def kalman(ys, F, H, Q, R, mean0=None):
    dim = F.shape[0]
    state = np.zeros(dim) if mean0 is None else mean0
    P = np.eye(dim)
    total = 0.0
    for y in ys:
        state = F.dot(state)
        P = F @ P @ F.T + Q
        if np.isnan(y).any():
            continue
        surprise = y - H @ state
        S = H @ P @ H.T + R
        gain = P @ H.T @ np.linalg.inv(S)
        total += st.multivariate_normal.logpdf(surprise, cov=S)
        state = state + gain @ surprise
        P = (np.identity(dim) - gain @ H) @ P
    return total


def example_kalman(rng):
    ys = rng.normal(size=(12, 2))
    ys[4, 1] = np.nan
    return ys, 0.3 * rng.normal(size=(3, 3)), rng.normal(size=(2, 3)), np.eye(3), np.eye(2)


def hidden_markov(log_start, log_moves, log_emissions):
    T, K = log_emissions.shape
    assert log_moves.shape == (K, K), "the transition matrix must be square"
    forward = np.empty((T, K))
    forward[0] = log_start + log_emissions[0]
    for t in range(1, T):
        for k in range(K):
            forward[t, k] = logsumexp(forward[t - 1] + log_moves[:, k]) + log_emissions[t, k]
    return logsumexp(forward[-1])


def example_hidden_markov(rng):
    return np.log([0.2, 0.3, 0.5]), np.log(rng.dirichlet([1] * 3, 3)), rng.normal(size=(15, 3))


def regime_switching(params, returns, k=2):
    def unpack(flat):
        moves = flat[2 * k :].reshape(k, k).copy()
        for i in range(k):
            moves[i, :] = np.clip(moves[i, :], 0.001, 0.999)
            moves[i, :] /= moves[i, :].sum()
        return flat[:k], np.exp(flat[k : 2 * k]), moves

    def run_filter(means, variances, moves):
        belief = np.full(k, 1 / k)
        history = np.zeros((len(returns), k))
        ll = 0
        for t, r in enumerate(returns):
            joint = (moves.T @ belief) * st.norm.pdf(r, means, np.sqrt(variances))
            ll += np.log(joint.sum())
            belief = history[t] = joint / joint.sum()
        return ll, history

    try:
        ll, _ = run_filter(*unpack(params))
        return -ll
    except Exception:
        return 1e10


def example_regime_switching(rng):
    return rng.uniform(0.1, 0.9, 8), rng.normal(size=20)
