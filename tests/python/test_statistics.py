"""What separates, into which statistics, and that the model then gives the written form's value."""

import re

import numpy as np
import pytest
import suffice
from models import Case

ROWS = 200
RANDOM = np.random.default_rng(20)
COLUMNS = {
    "x": RANDOM.gamma(3.0, size=ROWS) + 0.5,
    "y": RANDOM.normal(2.0, size=ROWS),
    "u": RANDOM.uniform(0.05, 0.95, ROWS),
    "k": RANDOM.poisson(3.0, ROWS),
    "z": RANDOM.integers(0, 2, ROWS),
    "d": RANDOM.random(ROWS) < 0.3,
    "g": RANDOM.integers(0, 4, ROWS),
    "h": RANDOM.integers(0, 3, ROWS),
    "X": RANDOM.normal(size=(ROWS, 3)),
    "P": RANDOM.dirichlet([2, 3, 4], ROWS),
    "C": RANDOM.multinomial(9, [0.2, 0.3, 0.5], ROWS),
}
PARAMETERS = {
    "mu": 0.4,
    "s": 1.3,
    "a": 2.5,
    "b": 0.7,
    "p": 0.3,
    "w": np.array([0.5, -1.0, 2.0]),
    "q": np.array([0.2, 0.5, 0.3]),
    "m": np.array([1.0, 2.0, 0.5, 1.5]),
    "t": np.array([0.7, 1.1, 1.9, 1.2]),
    "S": np.array([[2.0, 0.3, 0.1], [0.3, 1.0, 0.2], [0.1, 0.2, 1.5]]),
}


def case_of(body):
    """Takes the columns and parameters that the body names."""
    words = set(re.findall(r"(?<![.\w])[A-Za-z]\w*", body))
    data = {name: value for name, value in COLUMNS.items() if name in words}
    return Case(body, data, {name: value for name, value in PARAMETERS.items() if name in words})


FAMILIES = {
    "-0.5*((y - mu)/s)**2 - log(s) - 0.5*log(2*pi)": ["sum(y)", "sum(y**2)"],
    "-log(x*s*sqrt(2*pi)) - (log(x) - mu)**2/(2*s**2)": ["sum(log(x))", "sum(log(x)**2)"],
    "a*log(b) - gammaln(a) + (a - 1)*log(x) - b*x": ["sum(log(x))", "sum(x)"],
    "a*log(b) - gammaln(a) - (a + 1)*log(x) - b/x": ["sum(log(x))", "sum(1/x)"],
    "log(b*exp(-b*x))": ["sum(x)"],
    "(a - 1)*log(u) + (b - 1)*log1p(-u) - betaln(a, b)": ["sum(log(u))", "sum(log1p(-u))"],
    "k*log(a) - a - gammaln(k + 1)": ["sum(k)", "sum(gammaln(k + 1))"],
    "log(p**z * (1 - p)**(1 - z))": ["sum(z)", "sum(1 - z)"],
    "0.5*log(a/(2*pi*x**3)) - a*(x - s)**2/(2*s**2*x)": None,
}


@pytest.mark.parametrize("body", FAMILIES)
def test_family_written_by_hand(body):
    case = case_of(body)
    assert case.model.reduced
    case.check()
    case.check_gradient()
    statistics = case.model.statistics
    assert statistics.pop("count") == ROWS
    if FAMILIES[body]:
        assert sorted(statistics) == sorted(FAMILIES[body])
    for expression, value in statistics.items():
        written = Case(f"return np.{expression}", case.data, {}).written()
        assert value == pytest.approx(written, rel=1e-13)


NORMAL_SPELLINGS = [
    "stats.norm.logpdf(y, mu, s)",
    "stats.norm(mu, s).logpdf(y)",
    "log(stats.norm.pdf(y, mu, s))",
    "log(exp(-(y - mu)**2/(2*s*s))/sqrt(2*pi*s**2))",
    "0.5*log(s) - 0.5*s*(y - mu)*(y - mu)",
    "-s - 0.5*np.square((mu - y)*exp(-s))",
    "return -len(y)*log(s) - np.dot(y - mu, y - mu)/(2*s**2)",
    "return np.mean((y - mu)**2)",
    "return np.var(y) + (np.mean(y) - mu)**2",
    """
    if s <= 0:
        return -inf
    total = 0.0
    for i in range(len(y)):
        total += -0.5*((y[i] - mu)/s)**2 - log(s)
    return total
    """,
    """
    centre, log_scale, _ = w
    def one(value):
        return -0.5*((value - centre)/exp(log_scale))**2 - log_scale
    return sum(one(value) for value in y)
    """,
]


@pytest.mark.parametrize("body", NORMAL_SPELLINGS)
def test_spellings_reduce_alike(body):
    case = case_of(body)
    assert case.model.reduced
    assert sorted(case.model.statistics) == ["count", "sum(y)", "sum(y**2)"]
    case.check()


REDUCED = [
    "stats.lognorm.logpdf(x, s, scale=a)",
    "stats.halfnorm.logpdf(x, scale=s)",
    "stats.expon.logpdf(x, mu, s)",
    "stats.gamma.logpdf(x, a, scale=s)",
    "stats.invgamma.logpdf(x, a, scale=s)",
    "stats.chi2.logpdf(x, a)",
    "stats.beta.logpdf(u, a, b)",
    "stats.pareto.logpdf(x, a, scale=mu)",
    "stats.uniform.logpdf(u, -mu, a)",
    "stats.rayleigh.logpdf(x, scale=s)",
    "stats.invgauss.logpdf(x, b, scale=s)",
    "stats.vonmises.logpdf(y, a, mu)",
    "stats.weibull_min.logpdf(x, 1.5, scale=s)",
    "stats.laplace.logpdf(y, 2.0, s)",
    "stats.bernoulli.logpmf(z, p)",
    "stats.binom.logpmf(k, 20, p)",
    "stats.poisson.logpmf(k, a)",
    "stats.poisson.logpmf(k, a*x)",
    "stats.nbinom.logpmf(k, 3, p)",
    "stats.geom.logpmf(k + 1, p)",
    "stats.multinomial.logpmf(C, 9, q)",
    "stats.dirichlet.logpdf(P.T, q)",
    "stats.multivariate_normal.logpdf(X, w, S)",
    "((X - w) @ S)*(X - w)",
    "(X - w).T*np.linalg.solve(S, (X - w).T)",
    "return np.einsum('ij,jk,ik->', X - w, S, X - w)",
    "stats.norm.logpdf(X, w, q)",
    "a*cos(y - mu) - log(2*pi*i0(a))",
    "stats.norm.logpdf(y, mu + X @ w, s)",
    "x*(y - X @ w)**2",
    "stats.norm.logpdf(y, mu + b*x + u, s*sqrt(x))",
    "(y - mu - a*x - b*x**2 - p*x*u)**2",
    "(y - (mu + x*(a + x*b)))**2",
    "(y - w[0] - X[:, 1:] @ w[1:])**2",
    "(y - mu)**4 - (y - mu)**3",
    "return X.T @ (y - X @ w)",
    "stats.norm.logpdf(y[1:], mu + b*y[:-1], s)",
    """
    r = y - X @ w
    return np.sum((r[1:] - b*r[:-1])**2) + (1 - b*b)*r[0]**2 + y[-1]
    """,
    "(y[2:] - a*x[1:-1] - b*u[:-2])**2",
    "np.where(d, log(b) - b*x, -b*x)",
    "d*log(b) - b*x",
    "np.abs(y - mu)**2",
    "return log(np.prod(exp(-0.01*(y - mu)**2/s)/sqrt(s)))",
    "return log(np.prod(p**z*(1 - p)**(1 - z)))",
    "np.where(d, stats.expon.logpdf(x, scale=s), stats.expon.logsf(x, scale=s))",
    "stats.norm.logpdf(y, X @ w, s/sqrt(x))",
    "k*(mu + u) - exp(mu + u)",
    "return np.bincount(g, minlength=4) @ log(t) + np.bincount(g, y) @ m",
    "log(S[h[:-1], h[1:]])",
    "(y[x > 3] - mu)**2",
    "(y - np.where(d, mu, a))**2",
    "stats.norm.logpdf(y, m[g], t[g])",
    "(y - m[g] - t[g]*x)**2",
    "return np.sum((y - m[g] - w[h])**2) + np.sum(stats.norm.logpdf(m, 0, s))",
    "log(q[h])",
    "one_hot(h, 3)*log(q)",
    "(y - one_hot(g, 4) @ m)**2",
    "np.where((u >= 0) & (u <= s), -log(s), -inf)",
    """
    assert np.all(x > 0)
    if np.any(x < mu) or mu > y.max():
        return -inf
    return np.sum(log(a) + a*log(mu) - (a + 1)*log(x))
    """,
    "return np.sum(k)*log(a) + np.count_nonzero(d)*a + np.max(y - mu)",
]


@pytest.mark.parametrize("body", REDUCED)
def test_reduces(body):
    case = case_of(body)
    assert case.model.leftovers == []
    assert case.model.reduced
    case.check()
    pieces = case.bind(case.part(0, 3))
    pieces.update(**case.part(3, 4))
    pieces.merge(case.bind(case.part(4, ROWS)))
    case.check(pieces)


@pytest.mark.parametrize(
    "body",
    [
        "stats.norm.logpdf(y, mu + X @ w, s)",
        "stats.norm.logpdf(y, m[g] + b*x, t[g])",
        "np.where(d, log(b) - b*x, -b*x*s)",
        "k*(X @ w) - exp(X @ w)",
    ],
)
def test_gradient_and_hessian(body):
    case = case_of(body)
    case.check_gradient()
    columns = []
    for name, value in case.point.items():
        for step in 1e-6 * np.eye(np.size(value)).reshape(-1, *np.shape(value)):
            ends = [case.point | {name: value + side * step} for side in (1, -1)]
            up, down = (np.hstack(case.model.value_and_grad(**end)[1]) for end in ends)
            columns.append((up - down) / 2e-6)
    hessian = case.model.hessian(**case.point)
    np.testing.assert_allclose(hessian, columns, atol=1e-7 * np.abs(hessian).max())


LEFT_OVER = {
    "z*(X @ w) - log1p(exp(X @ w))": ("exp(X @ w)", ["X.T @ z"]),
    "stats.poisson.logpmf(k, exp(X @ w))": ("exp(X @ w)", ["X.T @ k"]),
    "(mu + s + a + b + y)**40": ("**40", []),
    "np.abs(y - mu) + a*x": ("abs(y - mu)", ["sum(x)"]),
    "np.where(y > mu, y*a, s)": ("y > mu", []),
    "return np.max(a*x + b*y)": ("max(", []),
    "(np.cumsum(y) - mu)**2": ("", []),
    "(y - b*np.arange(len(y)))**2 + a*x": ("arange", []),
    "return (y - mu)*s": ("(y - mu)*s", []),
}


@pytest.mark.parametrize("body", LEFT_OVER)
def test_what_does_not_reduce_is_named_and_still_right(body):
    case = case_of(body)
    culprit, statistics = LEFT_OVER[body]
    assert not case.model.reduced
    assert culprit in case.model.leftovers[0].expression
    assert case.model.leftovers[0].line == len(case.source.splitlines())
    assert set(statistics) <= set(case.model.statistics)
    case.check()
    copies = {name: value.copy() for name, value in case.part(0, 50).items()}
    pieces = case.bind(copies)
    for value in copies.values():
        value[...] = 0
    pieces.update(**case.part(50, ROWS))
    case.check(pieces)


def test_repeated_rows_collapse(cli, rng, tmp_path):
    counts = rng.poisson(4.0, 100_000)
    data = {"k": counts, "y": rng.normal(size=counts.size)}
    case = Case("stats.nbinom.logpmf(k, a, p) - (y - p)**2", data, {"a": 2.5, "p": 0.3})
    case.check()
    case.model.save(tmp_path / "k.stats", keep_rows=True)
    report = cli("merge", "k.stats", "k.stats", "--keep-rows", "-o", "twice.stats").stdout
    assert f"each call visits {len(np.unique(counts))}\n" in report
    assert suffice.load(tmp_path / "twice.stats")(2.5, 0.3) == pytest.approx(2 * case.written())


def test_coefficients_are_the_natural_parameters():
    terms = case_of("-(y - mu)**2/(2*s**2) - log(s)").model.terms
    coefficients = {term.expression: term.coefficient for term in terms}
    assert coefficients["sum(y)"] == "mu/s**2"
    assert coefficients["sum(y**2)"] == "-0.5/s**2"
    terms = case_of("(y - X @ w)**2").model.terms
    coefficients = {term.expression: term.coefficient for term in terms}
    assert coefficients["X.T @ X"] == "outer(w, w)"
    assert coefficients["X.T @ y"] == "-2*w"


def test_statistics_by_group():
    y, g = COLUMNS["y"], COLUMNS["g"]
    statistics = case_of("(y - m[g])**2").model.statistics
    np.testing.assert_array_equal(statistics["count"], np.bincount(g))
    np.testing.assert_allclose(statistics["sum(y**2)"], np.bincount(g, y * y), rtol=1e-14)


def test_a_group_out_of_bounds_is_an_error():
    with pytest.raises(IndexError, match="out of bounds"):
        Case("(y - m[g])**2", {"y": np.ones(3), "g": np.arange(3)}, {"m": np.ones(2)}).check()


def test_two_samples_and_a_constant():
    data = {"x": COLUMNS["x"], "y": COLUMNS["y"][:70], "prior": np.array([1.0, 2.0, 3.0])}
    body = "return np.sum((x - w[0])**2) + np.sum((y - w[1])**2) + np.sum((w - prior)**2)"
    case = Case(body, data, {"w": PARAMETERS["w"]})
    assert case.model.reduced
    pieces = case.bind(data | {"x": data["x"][:9]})
    pieces.update(x=data["x"][9:])
    case.check(pieces)
    with pytest.raises(ValueError, match="'prior' is a constant"):
        pieces.update(x=data["x"], prior=np.zeros(3))
    case.check(pieces)


@pytest.mark.parametrize("body", ["(y - X @ w)**2", "(y - m[g])**2 + a*log(x)"])
def test_many_chunks_give_the_same_bits_on_any_threads(body, rng, monkeypatch):
    small = case_of(body)
    rows = rng.integers(0, ROWS, 150_000)
    data = {name: np.asfortranarray(value[rows]) for name, value in small.data.items()}
    case = Case(body, data, small.point)
    case.check()
    monkeypatch.setenv("SUFFICE_THREADS", "1")
    assert case.bind(data)(**case.point) == case.model(**case.point)
