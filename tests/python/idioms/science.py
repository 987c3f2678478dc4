"""Posteriors and formulas, written as people write them. Each `example_*` gives arguments."""

import logging
import math
from functools import partial

import numpy as np
import scipy as sp
from scipy.integrate import odeint
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import norm

log = logging.getLogger(__name__)

LIMITS = {"slope": (-5.0, 5.0), "level": (-10.0, 10.0), "jitter": (-10.0, 1.0)}
PER_LINE = 3
NODES = np.array([-1.2247448713915890, 0.0, 1.2247448713915890])
WEIGHTS = np.array([0.2954089751509193, 1.1816359006036772, 0.2954089751509193])
DAY = 24 * 3600.0


def flat_prior(theta):
    for value, (low, high) in zip(theta, LIMITS.values()):
        if not low < value < high:
            return -np.inf
    return 0.0


def line_with_jitter(theta, t, flux, error):
    prior = flat_prior(theta)
    if not np.isfinite(prior):
        return -np.inf
    slope, level, jitter = theta
    trend = slope * t + level
    spread = error**2 + np.exp(2 * jitter) * trend**2
    return prior - 0.5 * np.sum(np.log(spread) + (flux - trend) ** 2 / spread)


def example_line_with_jitter(rng):
    return np.array([1.0, 0.5, -1.0]), *rng.random((3, 20))


def spectrum(theta, wavelength, observed, sigma):
    depths, centres, widths = theta[1::PER_LINE], theta[2::PER_LINE], theta[3::PER_LINE]
    if any(w <= 0 for w in widths) or not all(0 <= d <= 1 for d in depths):
        return -np.inf
    model = np.full_like(wavelength, theta[0])
    for i in range(len(depths)):
        model *= 1 - depths[i] * np.exp(-0.5 * ((wavelength - centres[i]) / widths[i]) ** 2)
    return -0.5 * np.sum(((observed - model) / sigma) ** 2 + np.log(2 * np.pi * sigma**2))


def example_spectrum(rng):
    return rng.uniform(0.2, 0.8, 7), np.linspace(0, 1, 30), rng.random(30), 0.1


def three_bins(theta, measured, errors):
    a, b = theta
    predicted = [a * z**b for z in (0.5, 1.0, 2.0)]
    for i in range(len(predicted)):
        if np.isnan(predicted[i]):
            return -1e6
    precision = [[1 / errors[0] ** 2, 0, 0], [0, 1 / errors[1] ** 2, 0], [0, 0, 1 / errors[2] ** 2]]
    gaps = [p - m for p, m in zip(predicted, measured)]
    return -0.5 * np.matmul(np.matmul(np.transpose(gaps), precision), gaps)


def example_three_bins(rng):
    return (0.04, 0.9), [0.02, 0.04, 0.06], [0.1, 0.15, 0.4]


def gamma_ratio(x):
    return sp.special.gamma((x - 1) / 2) / sp.special.gamma(x / 2)


def lens_dispersion(theta, radius, speed, speed_error):
    """Parameters
    ----------
    theta : list
        The two slopes and the anisotropy.
    """
    mass, light, anisotropy = theta
    xi = mass + light - 2
    shape = (gamma_ratio(xi) - anisotropy * gamma_ratio(xi + 2)) / (
        gamma_ratio(mass) * gamma_ratio(light)
    )
    predicted = np.sqrt(np.abs(2 / np.sqrt(np.pi) * shape * radius ** (2 - mass)))
    return -(np.linalg.norm((predicted - speed) / speed_error) ** 2) / 2


def example_lens_dispersion(rng):
    return [2.0, 2.4, 0.2], *rng.uniform(0.5, 1.5, (3, 15))


def transit(theta, phase, flux, period=3.5):
    depth, impact, distance, amplitude = theta
    if np.abs(depth) > 0.4 or (impact < 0.0 or impact > distance):
        return -np.inf
    tilt = np.rad2deg(np.arccos(impact / distance))
    log.debug("inclination %.1f", tilt)
    inside = np.abs(phase) < 0.1
    seconds = phase[inside] * period * DAY
    dip = 1 - depth * np.sin(np.deg2rad(tilt)) * np.cos(seconds / DAY)
    curve = 1 + amplitude * (1 - np.cos(2 * np.pi * phase[~inside])) / 2
    misfit = np.concatenate((flux[inside] - dip, flux[~inside] - curve))
    return -0.5 * np.sum(np.power(misfit, 2)) / np.std(flux) ** 2


def example_transit(rng):
    return [0.1, 0.3, 8, 0.01], np.linspace(-0.5, 0.5, 40), rng.normal(1, 0.05, 40)


def two_gaussians(params, data, weights=(0.3, 0.7)):
    if not np.isclose(sum(weights), 1.0):
        raise ValueError(f"the weights sum to {sum(weights)}, not 1")
    if data is None or len(data) < 2:
        raise ValueError("need at least two points")
    means, sds = np.split(np.asarray(params), 2)
    if min(sds) <= 1e-6:
        return np.inf
    density = sum(w * norm.pdf(data, loc=m, scale=s) for w, m, s in zip(weights, means, sds))
    with np.errstate(divide="ignore"):
        return -np.log(np.maximum(density, 1e-9)).sum()


def example_two_gaussians(rng):
    return [-1, 1, 0.5, 0.8], rng.normal(size=30)


def squared_exponential(x, length, height=1.0):
    gaps = np.zeros((len(x), len(x)))
    gaps[:] = x
    gaps.T[:] -= x.T
    return height * np.exp(-0.5 * gaps**2 / length**2)


def gaussian_process(log_length, x, y, nugget=1e-2):
    kernel = partial(squared_exponential, height=2.0)
    K = kernel(x, np.exp(log_length))
    K[np.diag_indices_from(K)] += nugget
    L, lower = cho_factor(K)
    complexity = np.sum(np.log(np.maximum(np.diagonal(L), 1e-200)))
    return -0.5 * y.T.dot(cho_solve((L, lower), y)) - complexity - len(y) / 2 * math.log(math.tau)


def example_gaussian_process(rng):
    return -1.0, *rng.normal(size=(2, 12))


def random_intercepts(params, y, membership):
    level, spread = params

    def at_node(z):
        eta = level + math.sqrt(2) * spread * z
        return np.exp((y * eta - np.log1p(np.exp(eta))).dot(membership))

    each = np.sum([at_node(NODES[i]) * WEIGHTS[i] for i in range(len(WEIGHTS))], axis=0)
    return -np.sum(np.log(each / np.sqrt(np.pi)))


def example_random_intercepts(rng):
    return np.array([0.2, 0.8]), rng.integers(0, 2, 24), np.eye(4)[rng.integers(0, 4, 24)]


def structural_var(params, pattern, covariance, rows):
    A = pattern.copy()
    free = np.isnan(A)
    count = len(A[free])
    A[free] = params[:count]
    sign, log_det = np.linalg.slogdet(A)
    fit = np.trace(np.dot(np.dot(A.T, A), covariance))
    return -rows / 2.0 * (A.shape[0] * np.log(2 * np.pi) - 2 * log_det * sign**2 + fit)


def example_structural_var(rng):
    pattern = np.where(np.tri(3, k=-1) > 0, np.nan, np.eye(3))
    return rng.normal(size=3), pattern, np.cov(rng.normal(size=(3, 20))), 20


def tumour_growth(theta, days, volumes):
    curve = odeint(lambda v, t, rate: rate * v, y0=[volumes[0]], t=days, args=(theta[0],))
    return np.sum(norm.logpdf(volumes, curve[:, 0], theta[-1]))


def example_tumour_growth(rng):
    return np.array([0.1, 0.5]), np.arange(6.0), 1 + rng.random(6)


if __name__ == "__main__":
    generator = np.random.default_rng()
    print(transit(*example_transit(generator)))
