"""Regressions, written as people write them. Each `example_*` gives arguments."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
import scipy as sp
import scipy.special
from scipy import stats
from scipy.special import factorial, gammaln
from scipy.stats import norm

SLOPES = 2
TINY = 1e-12


def design(rng, rows=30, columns=3):
    return np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])


def least_squares(param, X, y):
    coefficients = param[0 : SLOPES + 1]
    variance = np.exp(param[SLOPES + 1])
    each = np.log(stats.norm.pdf(y - np.dot(X, coefficients), 0, np.sqrt(variance)))
    return -sum(each)


def example_least_squares(rng):
    return np.array([1, 1, 0, 0]), design(rng), rng.normal(size=30)


def robust(params, X, y):
    spread, freedom, intercept, *slopes = params
    residuals = y - (intercept + X @ slopes)
    if spread <= 0 or freedom <= 0:
        return 1e10
    return -np.sum(stats.t.logpdf(residuals / spread, df=freedom) - np.log(spread))


def example_robust(rng):
    return [1.5, 5.0, 0.2, 0.1, -0.3], rng.normal(size=(30, 2)), rng.normal(size=30)


def calibration(params, scores: np.ndarray, labels: np.ndarray) -> float:
    def squash(x, slope, shift):
        return 1 / (1 + np.exp(slope * x + shift))

    chance = squash(scores, *params)
    eps = np.finfo(float).eps
    chance = np.clip(chance, eps, 1 - eps)
    return float(-np.mean(labels * np.log(chance) + (1 - labels) * np.log(1 - chance)))


def example_calibration(rng):
    return np.array([-1.0, 0.2]), rng.normal(size=30), rng.integers(0, 2, 30)


def dose_response(θ, dose, responded):
    """θ holds the midpoint and the log of the steepness."""
    μ, log_β = θ
    η = -np.exp(log_β) * (dose - μ)
    return -np.sum(responded * η - np.logaddexp(0, η))


def example_dose_response(rng):
    return (0.3, -0.2), rng.normal(size=30), rng.random(30) < 0.5


def tobit(params, X, y):
    p = X.shape[1]
    fitted = np.dot(X, params[0:p])
    sigma = np.exp(params[p])
    at_zero = y == 0
    above = y > 0
    ll = np.empty(len(y))
    ll[at_zero] = np.log(norm.cdf(-fitted[at_zero] / sigma))
    ll[above] = norm.logpdf((y - fitted)[above] / sigma) - np.log(sigma)
    return -ll


def example_tobit(rng):
    return rng.normal(size=4), design(rng), np.maximum(rng.normal(size=30), 0)


def two_sided_tobit(params, X, y, status, low=None, high=None):
    if (~np.isin(status, [-1, 0, 1])).any():
        warnings.warn("a status is not -1, 0 or 1", stacklevel=2)
    low = 0 if low is None else low
    if high is None:
        high = 1
    s = params[-1]
    fitted = X.dot(params[:-1])
    left, right = np.where(status == -1, 1, 0), np.where(status == 1, 1, 0)
    seen = 1 - left - right
    parts = [
        left * norm.logcdf(low, fitted, s),
        right * norm.logsf(high, fitted, s),
        seen * norm.logpdf(y, fitted, s),
    ]
    return np.sum(parts, axis=0).sum()


def example_two_sided_tobit(rng):
    return np.array([0.1, 0.2, 0.3, 1.1]), design(rng), rng.random(30), rng.integers(-1, 2, 30)


def interval_censored(vec: np.array, table: np.array) -> float:
    centre, width = vec[0], vec[1]
    if width > 0:
        mass = norm.cdf(table[:, 1], loc=centre, scale=width) - norm.cdf(
            table[:, 0], loc=centre, scale=width
        )
        mass[mass < TINY] = TINY
        result = -np.sum(np.log(mass))
    else:
        result = float("inf")
    return result


def example_interval_censored(rng):
    return np.array([0.0, 0.2]), np.sort(rng.normal(size=(30, 2)))


def split_tobit(xs, ys, params):
    x_seen, x_cut = xs
    y_seen, y_cut = ys
    b, s = params[:-1], params[-1]
    total = 0
    if len(y_cut) > 0:
        total += np.log(norm.cdf((np.dot(x_cut, b) - y_cut) / s)).sum()
    standard = (y_seen - np.dot(x_seen, b)) / s
    total += (norm.logpdf(standard) - np.log(max(np.finfo("float").resolution, s))).sum()
    return -total


def example_split_tobit(rng):
    xs, ys = (design(rng, 20), design(rng, 7)), (rng.normal(size=20), np.ones(7))
    return xs, ys, np.array([0.1, 0.2, 0.3, 1.4])


def poisson_with_offset(params, exog, endog, offset=None):
    if offset is not None:
        if offset.ndim == 1:
            offset = offset[:, None]
        offset = offset.ravel()
    else:
        offset = 0.0
    rate = np.exp(offset + np.dot(exog, params))
    return -np.log(np.exp(-rate) * rate**endog / factorial(endog)).sum(0)


def example_poisson_with_offset(rng):
    return np.array([0.5, 0.1, -0.2]), design(rng), rng.poisson(2, 30), rng.random(30)


class NegativeBinomial:
    def __init__(self, endog, exog, **options):
        self.endog = np.asarray(endog, dtype=float)
        self.exog = exog
        self.link = options.get("link", "log")

    def loglike(self, params):
        linear = np.dot(self.exog, params[:-1])
        if self.link == "log":
            mean = np.exp(linear)
        elif self.link == "identity":
            mean = linear
        else:
            raise ValueError("unknown link: %s" % self.link)  # noqa: UP031
        size = 1 / params[-1]
        chance = size / (size + mean)
        ways = gammaln(size + self.endog) - gammaln(self.endog + 1) - gammaln(size)
        return np.sum(ways + self.endog * np.log(1 - chance) + size * np.log(chance))


def negative_binomial(params, y, X):
    return NegativeBinomial(y, X).loglike(params)


def example_negative_binomial(rng):
    return np.array([0.5, 0.1, -0.2, 0.7]), rng.poisson(2, 30), design(rng)


def cox(beta, X, time, event):
    order = np.argsort(-time)
    score = (X @ beta)[order]
    score -= score.max()
    at_risk = np.cumsum(np.exp(score))
    return -np.sum((score - np.log(at_risk))[event[order] == 1])


def example_cox(rng):
    return rng.normal(size=3), design(rng), rng.exponential(size=30), rng.integers(0, 2, 30)


def item_response(ability, slopes, difficulty, right, tried):
    def widen(like, *arrays):
        return [np.reshape(a, np.shape(a) + (1,) * (np.ndim(like) - np.ndim(a))) for a in arrays]

    ability = np.asanyarray(ability)
    P = sp.special.expit(slopes * np.add.outer(ability, -difficulty))
    right, tried = widen(P, right, tried)
    return np.sum(right * np.log(P) + (tried - right) * np.log(1 - P), axis=0)


def example_item_response(rng):
    return [-1.0, 0.0, 1.0], rng.random(4), rng.normal(size=4), np.array([1, 3, 4]), np.full(3, 5)


def football(params, home, away, home_goals, away_goals, weights):
    from scipy.special import gammaln as log_gamma

    n = (len(params) - 2) // 2
    attack, defence = params[:n], params[n : 2 * n]
    advantage, rho = params[2 * n], params[2 * n + 1]
    at_home = np.exp(attack[home] + defence[away] + advantage)
    visiting = np.exp(attack[away] + defence[home])
    pmf: Callable = lambda k, rate: np.exp(k * np.log(rate) - rate - log_gamma(k + 1))  # noqa: E731
    fix = np.ones_like(at_home)
    goalless = (home_goals == 0) & (away_goals == 0)
    fix[goalless] = 1 - at_home[goalless] * visiting[goalless] * rho
    fix[(home_goals == 1) & (away_goals == 1)] = 1 - rho
    chance = np.maximum(fix * pmf(home_goals, at_home) * pmf(away_goals, visiting), 1e-10)
    return -float(np.dot(weights, np.log(chance)))


def example_football(rng):
    teams, goals = rng.integers(0, 4, (2, 40)), rng.poisson(1, (2, 40))
    return rng.normal(0, 0.2, 10), *teams, *goals, rng.random(40)


def discounting(params, choices, amounts, delays):
    bias, patience = params
    ll = 0
    for chose_later, (small, large), (soon, late) in zip(choices, amounts, delays):
        if soon == 0:
            near = small
        else:
            near = bias * patience**soon * small
        far = bias * patience**late * large
        p = 1 / (1 + np.exp(near - far))
        ll += chose_later * np.log(p + 1e-10) + (1 - chose_later) * np.log(1 - p + 1e-10)
    return -ll


def example_discounting(rng):
    pairs = np.sort(rng.integers(0, 5, (2, 20, 2)))
    return [0.9, 0.95], rng.integers(0, 2, 20), *pairs


def kernel_residuals(params, x, y):
    residuals = y - np.polyval(params, x)
    density = stats.gaussian_kde(residuals)
    return -np.sum(np.log(density.pdf(residuals) + 1e-10))


def example_kernel_residuals(rng):
    return np.array([1.0, 0.5]), *rng.normal(size=(2, 30))
