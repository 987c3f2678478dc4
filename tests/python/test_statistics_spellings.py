"""Sums in other guises reduce, and say so where statistics cannot stand for their rows."""

import numpy as np
import pytest
import suffice
from models import Case

X = np.array([0.3, 2.5, 1.1, 0.7, 4.0, 1.9])
K = np.array([1, 0, 0, 1, 1, 1])
POINT = {"a": 1.3, "s": 0.7}


@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("-np.logaddexp(0, -(2*x - 1)*a)*s", K * 1.0),
        ("log(1/(1 + exp((1 - 2*x)*a))) + s", K),
        ("stats.norm.logcdf(a*x - s)", K > 0),
        ("stats.norm.logpdf(x.ravel(), a, s)", X.reshape(2, 3)),
        ("return s*np.mean((x - a).reshape(-1)**2)", X.reshape(3, 2)),
        ("return log(np.prod(stats.norm.pdf(x, a, s)))", X),
        ("return log(np.prod(stats.gamma.pdf(x, a, scale=s)))", X),
        ("return log(np.prod(stats.expon.pdf(x, scale=s))) + a", X),
    ],
)
def test_reduces(body, x):
    case = Case(body, {"x": x}, POINT)
    assert case.model.reduced
    case.check()
    case.check(s=-1.0)
    case.check_gradient()


def test_signs_of_a_column_that_is_not_binary():
    case = Case("np.logaddexp(0, -(2*x - 1)*a)*s", {"x": X}, POINT)
    case.check()
    model = case.bind({"x": K * 1.0})
    model.update(x=X)
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        model(**POINT)


def test_a_flattening_that_does_not_fit():
    function = suffice.jit("sum((x.reshape(2*len(x)) - a)**2)")
    with pytest.raises(suffice.Error, match="reshape"):
        function.bind(x=X.reshape(2, 3))(1.0)


def test_negative_factors_of_a_product():
    model = suffice.jit("log(prod(a*x))").bind(x=X)
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        model(-1.0)


def test_an_infinite_weight_of_a_term_that_is_split():
    case = Case("(cos(k*a) - 2)*y", {"k": X[:2], "y": np.array([1, np.inf])}, {"a": 0.4})
    case.check(a=1.0)
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        case.model(0.4)


def test_infinite_rows_under_weights_of_both_signs():
    body, k = "stats.poisson.logpmf(k, a)*y", np.array([0, 3, 2])
    assert Case(body, {"k": k, "y": X[:3]}, {"a": 1.0}).model(0.0) == -np.inf
    model = Case(body, {"k": k, "y": np.array([-0.05, 0.08, -0.9])}, {"a": 1.0}).model
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        model(0.0)


def test_the_gradient_of_no_rows_is_zero():
    model = Case("stats.norm.logpdf(x, a, s)", {"x": X[:0]}, POINT).model
    assert model.value_and_grad(1.0, 0.0) == (0, (0, 0))


def test_an_infinite_multiple_of_a_difference():
    data = {"x": np.array([1.0, 2, 5]), "y": np.array([0.0, 3, 4])}
    model = Case("(x + b - y)/a", data, {"a": 1.0, "b": 0.0}).model
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        model(0.0, 0.0)


def test_the_log_of_zero_under_weights_of_both_signs():
    data = {"x": X[:4], "y": np.array([0.26, 1.94, -0.2, -0.24])}
    model = Case("(log(x*b)*y)[1:]*y[:-1]", data, {"b": 1.0}).model
    with pytest.raises(suffice.Error, match="cannot give this sum"):
        model(0.0)


def test_a_bounded_constant_as_the_factor_of_a_log():
    case = Case("xlogy(np.where(x > a, 2.0, -inf), s)", {"x": X}, {"a": 0.1, "s": 2.0})
    case.check()
    case.check(a=1.0)
