"""Bound models in scipy.optimize, emcee and PyMC, through the examples."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import suffice
from scipy import optimize, stats

EXAMPLES = Path(__file__).parents[2] / "examples"
GAMMA = """
    import numpy as np
    from scipy.special import gammaln
    def f(x, shape, rate):
        assert shape > 0
        return np.sum(shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x)
"""
METHODS = "Nelder-Mead Powell CG BFGS Newton-CG L-BFGS-B TNC COBYLA COBYQA SLSQP trust-constr"
HESSIAN_METHODS = "dogleg trust-ncg trust-exact trust-krylov"


@pytest.fixture(scope="module")
def waits():
    x = np.random.default_rng(0).gamma(0.6, 4, 200)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    return suffice.jit(GAMMA).bind(x=x), [shape, 1 / scale]


@pytest.mark.filterwarnings("ignore:Method .* does not use gradient")
@pytest.mark.parametrize("method", METHODS.split() + HESSIAN_METHODS.split())
def test_every_method_backs_off_from_invalid_parameters(method, waits):
    model, expected = waits
    objective = model.objective(shape=1.0, rate=0.8)
    hessian = objective.hessian if method in HESSIAN_METHODS else None
    result = optimize.minimize(objective, objective.start, jac=True, hess=hessian, method=method)
    np.testing.assert_allclose(result.x, expected, rtol=5e-3)


def test_the_flat_vector():
    f = suffice.jit("sum((y - X @ w) ** 2) * s + t")
    model = f.bind(X=np.eye(2), y=np.ones(2), w=suffice.f64[2])
    objective = model.objective(sign=+1, fixed={"t": 5.0}, w=3.0, s=2.0)
    assert objective.start.tolist() == [3, 3, 2]
    value, gradient = objective(objective.start)
    assert (value, gradient.tolist()) == (21, [8, 8, 8])
    assert objective.value([3, 3, np.nan]) == -np.inf
    with pytest.raises(ValueError, match="expected 3 numbers"):
        objective([1.0])


def test_fit(waits):
    model, expected = waits
    fit = model.fit(shape=1.0, rate=1.0)
    assert fit.converged and fit.value == pytest.approx(model(*expected), rel=1e-12)
    np.testing.assert_allclose(list(fit.estimates.values()), expected, rtol=1e-7)
    np.testing.assert_allclose(fit.covariance, np.linalg.inv(-model.hessian(*expected)), rtol=1e-6)
    assert [line.split()[0] for line in repr(fit).splitlines()[1:3]] == ["shape", "rate"]


def test_the_scipy_example(data):
    x = pd.read_csv(data / "real/strikes.csv")["duration"]
    shape, _, scale = stats.gamma.fit(x, floc=0)
    estimates = runpy.run_path(EXAMPLES / "with_scipy.py")["estimate"](x)
    assert estimates == pytest.approx({"shape": shape, "rate": 1 / scale}, rel=1e-3)


def test_the_emcee_example(data):
    pytest.importorskip("emcee")
    x = pd.read_csv(data / "real/strikes.csv")["duration"]
    draws = runpy.run_path(EXAMPLES / "with_emcee.py")["sample"](x)["mu"]
    exact = stats.t(len(x) - 1, np.log(x).mean(), np.log(x).sem())
    assert draws.mean() == pytest.approx(exact.mean(), abs=0.2 * exact.std())
    assert draws.std() == pytest.approx(exact.std(), rel=0.15)


def test_the_pymc_example(data):
    pytest.importorskip("pymc")
    example = runpy.run_path(EXAMPLES / "with_pymc.py")
    rows = pd.read_csv(data / "real/randhie.csv")[::5]
    ours, theirs = (example["sample"](rows, use_suffice, 400) for use_suffice in (True, False))
    assert example["disagreement"](ours, theirs) < 4.5
    np.testing.assert_allclose(ours["sd"], theirs["sd"], rtol=0.35)


def test_conditionals_are_frozen_distributions_of_their_own():
    source = """
        from scipy.stats import gamma, poisson
        def f(k, rate, a):
            return gamma.logpdf(rate, a, scale=1 / 1.75) + poisson.logpmf(k, rate).sum()
    """
    model = suffice.jit(source).bind(k=[0, 1, 0, 7, 0, 0, 2, 0, 0, 1])
    one, other = model.conditional("rate", a=0.5), model.conditional("rate", a=2.0)
    expected = stats.gamma(a=11.5, scale=1 / 11.75)
    assert type(one) is type(expected) and one.support() == expected.support()
    assert (one.ppf(0.3), other.mean()) == pytest.approx((expected.ppf(0.3), 13 / 11.75))
    one.random_state, expected.random_state, other.random_state = 1, 1, 2
    assert one.rvs() == pytest.approx(expected.rvs())


def test_the_gibbs_sampler_for_regression(rng):
    X = rng.normal(size=(2000, 3))
    y = X @ [1.0, -2.0, 0.5] + rng.normal(0, 3, len(X))
    weights, variances = runpy.run_path(EXAMPLES / "gibbs_regression.py")["sample"](X, y, 600, rng)
    best, (squares,), *_ = np.linalg.lstsq(X, y)
    errors = np.sqrt(np.diag(np.linalg.inv(X.T @ X)) * squares / len(X))
    assert np.all(abs(weights[10:].mean(0) - best) < 0.2 * errors)
    np.testing.assert_allclose(weights[10:].std(0), errors, rtol=0.15)
    assert variances[10:].mean() == pytest.approx(squares / len(X), rel=0.01)


def test_the_gibbs_sampler_for_a_mixture(rng):
    parts = [rng.normal(-6, 0.5, 300), rng.normal(4, 1.5, 700)]
    draws = runpy.run_path(EXAMPLES / "gibbs_mixture.py")["sample"](
        np.concatenate(parts), 2, 200, rng
    )
    found = {name: values[50:].mean(0) for name, values in draws.items()}
    np.testing.assert_allclose(found["weights"], [0.3, 0.7], atol=0.01)
    np.testing.assert_allclose(found["means"], [part.mean() for part in parts], atol=0.02)
    np.testing.assert_allclose(found["variances"], [part.var() for part in parts], rtol=0.05)
