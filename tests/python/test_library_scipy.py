"""The library's special functions, linear algebra and distributions, against SciPy and NumPy."""

import numpy as np
import pytest
import suffice
from oracle import IMPORTS, all_agree, interpret

EDGES = [0.0, 1.0, -1.0, 0.5, 0.5 + 1e-12, 1e-20, 30.0, -30.0, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32, np.float32, np.float64])
def test_special_functions(rng, dtype):
    x, y = rng.uniform(0, 6, (2, 41)).astype(dtype)
    if np.issubdtype(dtype, np.floating):
        x, y = np.append(x, EDGES).astype(dtype), np.append(y, EDGES[::-1]).astype(dtype)
    names = "gammaln digamma erf erfc ndtr log_ndtr expit log_expit logit i0e i1e entr exprel"
    expressions = [f"special.{name}(x)" for name in names.split()]
    expressions += [f"special.{name}(x, y)" for name in ("xlogy", "xlog1py", "rel_entr")]
    expressions += ["special.i0(x[:41])", "special.xlogy(x, 2.0)", "special.logit(x[:41] / 6)"]
    # SciPy's erfc and ndtr round the square of x, which costs them 1e-13 in the far tail.
    rtol, atol = (1e-6, 1e-7) if dtype is np.float32 else (2e-13, 1e-300)
    all_agree(expressions, rtol=rtol, atol=atol, x=x, y=y)


def test_functions_built_on_gamma(rng):
    expressions = [f"special.{name}(x, y)" for name in ("beta", "betaln", "boxcox", "binom")]
    expressions += [
        f"special.{name}(x)" for name in "gamma loggamma erfcx i1 cosm1 softplus".split()
    ]
    expressions += ["special.polygamma(1, x)", "special.multigammaln(x + 1, 3)", "np.i0(x)"]
    expressions += ["special.factorial(k)", "special.comb(30, k)", "special.i0(x + 706)"]
    x, y = rng.uniform(0.1, 6, (2, 20))
    all_agree(expressions, rtol=2e-13, x=x / 2, y=y, k=np.arange(-2, 33))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_logsumexp_and_softmax(rng, dtype):
    x = rng.normal(0, 3, (7, 5)).astype(dtype)
    x[0], x[1, 0], x[2, 1], x[3], x[4] = -np.inf, np.inf, np.nan, [0, -40, -50, -60, -70], 1000
    expressions = ["special.logsumexp(x, 1)", "special.logsumexp(x[3:])"]
    expressions += [
        "special.logsumexp(x, 0, keepdims=True)",
        "special.logsumexp(x[5], b=x[6] ** 2)",
    ]
    expressions += ["special.softmax(x, 1)", "special.softmax(x[5:])"]
    expressions += ["special.logsumexp(x[0, :0])", "special.logsumexp(x[:, :0], 1)"]
    all_agree(expressions, rtol=40 * np.finfo(dtype).eps, x=x)
    # SciPy takes the log of a sum near 1, so its error there is absolute.
    tolerance = 4 * np.finfo(dtype).eps
    all_agree(["special.log_softmax(x, -1)"], rtol=tolerance, atol=tolerance, x=x)


def test_the_gradient_of_logsumexp_is_shared_among_ties():
    f = suffice.jit(f"{IMPORTS}\ndef f(x): return special.logsumexp(x)")
    _, (gradient,) = f.value_and_grad(np.log([2.0, 2.0, 1.0]), wrt="x")
    np.testing.assert_allclose(gradient, [0.4, 0.4, 0.2], rtol=1e-15)


def matrices(rng, count, stack=()):
    """A general matrix that needs pivoting, and a positive definite one."""
    a = rng.normal(size=(*stack, count, count)) + count * np.eye(count)[::-1]
    return a, a @ a.mT


@pytest.mark.parametrize(("count", "dtype"), [(1, np.float64), (3, np.float32), (17, np.float64)])
def test_numpy_linalg(rng, count, dtype):
    a, s = (m.astype(dtype) for m in matrices(rng, count))
    b = rng.normal(size=(count, 2)).astype(dtype)
    calls = ["cholesky(s)", "solve(a, b)", "solve(a, b[:, 0])", "inv(a)", "det(a)"]
    expressions = [f"np.linalg.{call}" for call in calls] + ["*np.linalg.slogdet(a)"]
    tolerance = 100 * np.finfo(dtype).eps
    all_agree(expressions, rtol=tolerance, atol=tolerance, a=a, s=s, b=b)


def test_stacks_norms_and_powers(rng):
    a, s = matrices(rng, 3, (2,))
    calls = [
        "cholesky(s, upper=True)",
        "solve(a, v)",
        "solve(a[0], s)",
        "det(a)",
        "slogdet(a).logabsdet",
        "slogdet(a[0])[0]",
        "matrix_power(a, 0)",
        "matrix_power(a / np.eye(3), 1)",
    ]
    calls += ["norm(a)", "norm(v, 1)", "norm(v, np.inf)", "norm(v, 3)", "norm(a, axis=-1)"]
    calls += ["norm(a[0], 'fro')", "norm(a[0], 1)", "norm(a[0], -np.inf)", "matrix_power(a, 5)"]
    calls += ["det(np.outer(v, [1, 0, 2]))", "det(np.diag(v * 0 + [1e200, 1e200, 1e-300]))"]
    expressions = [f"np.linalg.{call}" for call in calls]
    all_agree(expressions, rtol=1e-12, atol=1e-14, a=a, s=s, v=rng.normal(size=3))


def test_scipy_linalg(rng):
    a, s = matrices(rng, 5)
    calls = ["cholesky(np.triu(s))", "cholesky(np.tril(s), lower=True)", "solve(a, b)", "inv(a)"]
    calls += ["cho_solve(linalg.cho_factor(s), b)", "cho_solve((np.tril(s), True), b[:, 0])"]
    calls += ["solve_triangular(s, b)", "solve_triangular(s, b[:, 0], lower=True)", "det(a)"]
    calls += ["solve_triangular(a, b, 'T', unit_diagonal=True)", "solve(s, b, assume_a='pos')"]
    calls += ["solve(a, b, assume_a='sym')", "toeplitz(b[:, 0])", "norm(b)"]
    expressions = [f"linalg.{call}" for call in calls]
    all_agree(expressions, rtol=1e-12, atol=1e-14, a=a, s=s, b=rng.normal(size=(5, 2)))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("np.linalg.cholesky(a)", "not positive definite"),
        ("np.linalg.solve(a, a[0])", "singular"),
        ("np.linalg.inv(a[:1])", "do not agree: 1 and 2"),
        ("linalg.cholesky(a / 0)", "infs or NaNs"),
        ("stats.multivariate_normal.logpdf(a, a[0], -a)", "not positive definite"),
        ("stats.dirichlet.logpdf(a[0] / 4, a[1])", "sum to 1"),
        ("stats.wishart.logpdf(np.eye(2), a[0, 0], np.eye(2))", "degrees of freedom"),
    ],
)
def test_what_scipy_raises_for_is_an_error(expression, message):
    with pytest.raises(ValueError, match=message):
        suffice.jit(f"{IMPORTS}\ndef f(a): return {expression}")(np.array([[1.0, 2], [2, 4]]))


@pytest.mark.parametrize(
    "expression",
    [
        "np.linalg.solve(a, a[0]) @ a[1] + np.linalg.slogdet(a)[1] + np.linalg.det(a)",
        "stats.multivariate_normal.logpdf(a, a[0], a @ a.T).sum()",
        "np.sum(np.cumsum(a, 1) ** 2) + np.sort(a[0]) @ a[1] + a.std()",
        "special.logit(a / 5).sum() + special.i0(a).sum()",
        "stats.t.logpdf(a[0], a[1], a[2]).sum() + stats.cauchy.logpdf(a).sum()",
        "stats.invgauss.logsf(a[0], a[1]).sum() + stats.weibull_min.logcdf(a[0], a[1]).sum()",
    ],
)
def test_gradients_pass_through_the_library(expression, rng):
    source = f"{IMPORTS}\ndef f(a): return {expression}"
    a, direction = rng.uniform(0.5, 1, (3, 3)) + 2 * np.eye(3)[::-1], rng.normal(size=(3, 3))
    _, (gradient,) = suffice.jit(source).value_and_grad(a, wrt="a")
    f, step = interpret(source), 1e-5
    slope = (f(a + step * direction) - f(a - step * direction)) / (2 * step)
    assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-6)


TAILS = ["cdf", "sf", "logcdf", "logsf"]
CONTINUOUS = {
    "norm": ("", TAILS),
    "lognorm": ("a,", TAILS),
    "halfnorm": ("", TAILS),
    "expon": ("", TAILS),
    "gamma": ("a,", []),
    "invgamma": ("a,", []),
    "chi2": ("a,", []),
    "beta": ("a, 2.5,", []),
    "t": ("a,", []),
    "cauchy": ("", TAILS),
    "laplace": ("", TAILS),
    "logistic": ("", TAILS),
    "weibull_min": ("a,", TAILS),
    "pareto": ("a,", TAILS),
    "uniform": ("", TAILS),
    "rayleigh": ("", TAILS),
    "invgauss": ("a,", TAILS),
    "vonmises": ("a,", []),
    "chi": ("a,", []),
    "maxwell": ("", []),
    "nakagami": ("a,", []),
    "erlang": ("a,", []),
    "betaprime": ("a, 2.5,", []),
    "powerlaw": ("a,", []),
    "lomax": ("a,", TAILS),
    "gumbel_r": ("", TAILS),
    "halfcauchy": ("", TAILS),
    "fisk": ("a,", TAILS),
    "skewnorm": ("a,", []),
    "gennorm": ("a,", []),
    "gengamma": ("1.5, a,", []),
    "genlogistic": ("a,", []),
    "invweibull": ("a / 2,", TAILS),  # SciPy takes the log of a pdf, which must not underflow.
    "loggamma": ("a,", []),
    "truncnorm": ("a, 1.25,", []),
    "truncexpon": ("a,", []),
}


def grid(*axes):
    return (each.ravel() for each in np.meshgrid(*axes))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_distributions(name):
    """Inside the support, at its ends and outside it, with valid and invalid parameters."""
    shapes, tails = CONTINUOUS[name]
    z = [-np.inf, -9, -0.25, 0, 0.125, 0.75, 1, 1.5, 9, np.nan]
    z, a, scale = grid(z, [-1, 0, 0.5, 1, 3.25, np.nan], [-1, 0, 0.5, 2, np.nan])
    methods = ["logpdf", "pdf", *tails]
    expressions = [f"stats.{name}.{method}(x, {shapes} 1.5, scale=scale)" for method in methods]
    x = 1.5 + z * np.where(scale > 0, scale, 1)
    all_agree(expressions, rtol=2e-13, atol=1e-300, x=x, a=a, scale=scale)


DISCRETE = {
    "bernoulli": ("p", ["cdf", "sf", "logsf"]),  # SciPy's logcdf can be 0 at an invalid p.
    "binom": ("n, p", []),
    "betabinom": ("n, p, 2", []),
    "poisson": ("n", []),
    "nbinom": ("n, p", []),
    "geom": ("p", TAILS),
    "logser": ("p", []),
}


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distributions(name):
    shapes, tails = DISCRETE[name]
    k = [-1, 0, 0.5, 1, 2, 7, 12, np.nan]
    k, n, p = grid(k, [-1, 0, 2.5, 7, np.nan], [-0.5, 0, 0.3, 1, 1.5, np.nan])
    methods = ["logpmf", "pmf", *tails]
    expressions = [f"stats.{name}.{method}(k + 2, {shapes}, loc=2)" for method in methods]
    all_agree(expressions, rtol=1e-13, atol=1e-15, k=k, n=n, p=p)


def test_frozen_forms_keywords_and_extremes():
    calls = ["norm(1, 2).logpdf(x)", "gamma(a=2, scale=3).pdf(x)", "expon().sf(x)"]
    calls += ["poisson(mu=2).logpmf(k)", "binom.pmf(k=k, n=5, p=0.5)", "norm.logpdf(x=k)"]
    calls += [
        "t.logpdf(x, np.inf)",
        "t.logpdf(x, df=1e15)",
        "t.logpdf(x, 50.5)",
        "cauchy.logpdf(k * 1e200)",
    ]
    calls += [
        "norm.logsf(x * 100)",
        "bernoulli.logcdf(k - 2, 0.2)",
        "bernoulli.logpmf(k > 1, 0.2)",
        "cauchy.sf(x * 1e20)",
    ]
    x, k = np.array([0.5, 1.5, 4], np.float32), np.array([0, 2, 3], np.int32)
    all_agree([f"stats.{call}" for call in calls], rtol=1e-13, x=x, k=k)


def test_a_tail_with_no_closed_form_is_refused():
    with pytest.raises(NotImplementedError, match="cdf and sf are not supported"):
        suffice.jit(f"{IMPORTS}\ndef f(x): return stats.gamma.cdf(x, 2)")(1.0)


def test_multivariate_normal(rng):
    calls = ["logpdf(x, m, s)", "pdf(x[0], mean=m, cov=s)", "logpdf(x, m)", "logpdf(x, cov=s)"]
    calls += ["logpdf(x, m, np.diag(s))", "logpdf(x[:, 0], 1.0, 2.0)"]
    expressions = [f"stats.multivariate_normal.{call}" for call in calls]
    expressions += ["stats.multivariate_normal(m, s).logpdf(np.stack([x, x]))"]
    expressions += ["stats.multivariate_normal(m, s).logpdf([x[0]])"]
    x, m, s = rng.normal(size=(11, 3)), rng.normal(size=3), matrices(rng, 3)[1]
    all_agree(expressions, rtol=1e-13, x=x, m=m, s=s)


def test_dirichlet_multinomial_and_wishart(rng):
    p, s = rng.dirichlet([1, 2, 3], 5), matrices(rng, 3, (4,))[1]
    k = np.array([[1, 2, 3], [6, 0, 0], [1, 1, 1], [-1, 4, 3]])
    calls = ["dirichlet.logpdf(p.T, [1, 0.5, 3])", "dirichlet(p[1]).pdf(p[0, :2])"]
    calls += ["multinomial.logpmf(k, 6, p[0])", "multinomial(6, [1, 0, 0]).pmf(k)"]
    calls += ["multinomial.logpmf(k, k.sum(1), p[:4])", "multinomial.logpmf(k, 6, [2, -1, 0])"]
    calls += ["wishart.logpdf(s[0][..., None], 4.5, s[1])"]
    calls += ["wishart.logpdf(s[0], 4.5, s[1])", "wishart(df=3, scale=s[0]).logpdf(s.T)"]
    all_agree([f"stats.{call}" for call in calls], rtol=1e-13, p=p, s=s, k=k)
