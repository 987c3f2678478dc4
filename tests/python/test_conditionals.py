"""Complete conditionals: each one's log-density differs from the joint's by a constant."""

import json
import re

import numpy as np
import pytest
import suffice
from models import source_of
from oracle import interpret
from scipy import stats

RANDOM = np.random.default_rng(5)
VALUES = {
    "k": np.array([0, 1, 0, 7, 0, 0, 2, 0, 0, 1]),
    "y": RANDOM.normal(1.0, size=10),
    "x": RANDOM.gamma(2.0, size=10),
    "z": np.array([0, 1, 1, 0, 1, 1, 1, 0, 1, 1]),
    "g": np.array([0, 2, 1, 0, 2, 2, 1, 0, 0, 2]),
    "X": RANDOM.normal(size=(10, 3)),
    "m": np.array([-1.0, 0.5, 2.0]),
    "q": np.array([0.2, 0.5, 0.3]),
    "s": 1.3,
}


@pytest.fixture
def conditional(cli, tmp_path):
    """Runs the command on a joint density of v. Gives what it printed, and CPython's joint."""

    def run(body, kind, status=0):
        words = set(re.findall(r"(?<![.\w])[A-Za-z]\w*", body))
        given = {name: value for name, value in VALUES.items() if name in words}
        source = source_of(body if "return" in body else f"return {body}", ["v", *given])
        (tmp_path / "joint.py").write_text(source)
        np.savez(tmp_path / "given.npz", **given)
        arguments = [f"{name}=given.npz:{name}" for name in given] + ([f"v={kind}"] if kind else [])
        done = cli("conditional", "joint.py:f", "--of", "v", *arguments, "--json", status=status)
        joint = interpret(source, "f")
        return done, lambda v: joint(v, **given)

    return run


STANDARD = [
    ("gamma", "", "stats.gamma.logpdf(v, 2.0, scale=s) + stats.poisson.logpmf(k, v*x).sum()"),
    ("gamma", "", "stats.expon.logpdf(v) + stats.norm.logpdf(y, 1, 1/sqrt(2*v)).sum()"),
    ("gamma", "", "stats.chi2.logpdf(v, 3) + stats.expon.logpdf(x, scale=1/v).sum()"),
    ("gamma", "", "assert v > 0\nreturn -s*v"),
    ("gamma", "", "log(v**s*exp(-v)) + np.sum(log(v**k*exp(-v)))"),
    ("gamma", "f64[3]", "np.sum(log(v) - v) + stats.poisson.logpmf(k, v[g]).sum()"),
    ("gamma", "f64[3]", "np.sum(q*log(v)) - 2*np.sum(v)"),
    (
        "invgamma",
        "",
        "stats.invgamma.logpdf(v, 2, scale=s) + stats.norm.logpdf(y, 0, v**0.5).sum()",
    ),
    ("invgamma", "", "if v <= 0:\n    return -inf\nreturn -log(v) - np.sum(log(v) + y**2/v)/2"),
    ("gamma", "", "stats.gamma.logpdf(v, 2.5, s, 3) + stats.poisson.logpmf(k, (v - s)*x).sum()"),
    ("gamma", "", "assert v > s\nreturn 2*log(v - s) - v"),
    ("gamma", "", "s*log(3*v + 1) - 2*v"),
    ("gamma", "f64[3]", "stats.expon.logpdf(v, m, q).sum() - np.sum(v)"),
    ("invgamma", "", "stats.invgamma.logpdf(v, 3, loc=-s, scale=2)"),
    ("beta", "", "stats.beta.logpdf(v, 2, 3, loc=s, scale=5)"),
    ("beta", "", "p = (s - v)/4\nreturn stats.bernoulli.logpmf(z, p).sum()"),
    ("beta", "", "stats.beta.logpdf(v, 0.5, 2) + stats.bernoulli.logpmf(z, v).sum()"),
    ("beta", "", "stats.bernoulli.logpmf(z, 1 - v).sum()"),
    ("norm", "", "stats.lognorm.logpdf(x, 1, scale=exp(v)).sum()"),
    ("beta", "", "np.sum(log(v**z*(1 - v)**(1 - z)))"),
    ("beta", "", "stats.uniform.logpdf(v) + stats.binom.logpmf(k, 9, v).sum()"),
    ("norm", "0.5", "stats.norm.logpdf(v, 1, 3) + stats.norm.logpdf(y, 2*v*x - s, s).sum()"),
    ("norm", "[0,0,0]", "stats.norm.logpdf(v).sum() + stats.norm.logpdf(y, v[g], s).sum()"),
    ("multivariate_normal", "", "-np.sum(v**2) + stats.norm.logpdf(y, X @ v, s).sum()"),
    ("multivariate_normal", "f64[2]", "a, b = v\nreturn -np.sum((y - a - b*x)**2)"),
    (
        "multivariate_normal",
        "f64[3]",
        "stats.multivariate_normal.logpdf(X, v, np.diag(q) + 1).sum()",
    ),
    ("dirichlet", "f64[3]", "stats.dirichlet.logpdf(v, q) + np.sum(log(v[g]))"),
    (
        "dirichlet",
        "f64[3]",
        "stats.dirichlet.logpdf(v, q) + stats.multinomial.logpmf([1, 0, 4], 5, v)",
    ),
    ("dirichlet", "f64[3]", "assert abs(np.sum(v) - 1) < 1e-9\nreturn np.sum(q*log(v))"),
    ("dirichlet", "f64[3]", "assert np.isclose(v.sum(), 1.0)\nreturn np.sum(q*log(v))"),
    (
        "wishart",
        "f64[3,3]",
        "stats.wishart.logpdf(v, 4, np.diag(q))"
        " + stats.multivariate_normal.logpdf(X, m, np.linalg.inv(v)).sum()",
    ),
    ("wishart", "f64[3,3]", "5*np.linalg.slogdet(v)[1] - 0.5*np.sum((X @ v)*X)"),
    ("bernoulli", "", "stats.bernoulli.logpmf(v, 0.3) + stats.norm.logpdf(y, 0.2*v, s).sum()"),
    ("bernoulli", "bool", "np.where(v, log(0.3), log(0.7)) + v*s"),
    ("bernoulli", "i64[10]", "np.sum(stats.bernoulli.logpmf(v, 0.3) + stats.norm.logpdf(y, v))"),
    ("poisson", "", "stats.poisson.logpmf(v, s) + v*log(0.4)"),
    ("multinomial", "", "log(q[v]) + stats.norm.logpdf(0.3, m[v], s)"),
    ("multinomial", "i64[10]", "np.sum(log(q[v])) + stats.norm.logpdf(y, m[v], s).sum()"),
]


@pytest.mark.parametrize(("family", "kind", "body"), STANDARD)
def test_differs_from_the_joint_by_a_constant(conditional, rng, family, kind, body):
    done, joint = conditional(body, kind)
    found = json.loads(done.stdout)
    assert found["family"] == family
    parameters = {name: np.array(value)[()] for name, value in found["parameters"].items()}
    distribution = getattr(stats, family)(**parameters)
    is_discrete = family in ("bernoulli", "poisson", "multinomial")
    own = distribution.logpmf if is_discrete else distribution.logpdf
    differences = []
    for _ in range(12):
        if family == "multinomial":
            draw = rng.multinomial(1, parameters["p"])
        else:
            draw = np.squeeze(distribution.rvs(random_state=rng))[()]

        differences.append(
            joint(draw.argmax(-1) if family == "multinomial" else draw) - np.sum(own(draw))
        )
    assert np.ptp(differences) < 1e-10


def test_gamma_prior_with_poisson_counts(conditional):
    body = "stats.gamma.logpdf(v, 0.5, scale=1/1.75) + stats.poisson.logpmf(k, v).sum()"
    found = json.loads(conditional(body, "")[0].stdout)
    assert found["parameters"] == pytest.approx({"a": 11.5, "scale": 1 / 11.75}, rel=1e-15)


@pytest.mark.parametrize(
    ("words", "kind", "body"),
    [
        (
            "no family has its statistics. Its statistics are: v**-2, log(v)",
            "",
            "stats.norm.logpdf(y, 0, v).sum()",
        ),
        ("Its statistics are: v, gammaln(v)", "", "stats.gamma.logpdf(x, v).sum()"),
        ("truncated", "", "stats.halfnorm.logpdf(v) + stats.norm.logpdf(y, v).sum()"),
        ("truncated", "", "stats.uniform.logpdf(v, 0, 9) + stats.poisson.logpmf(k, v).sum()"),
        ("truncated", "", "assert v < 1\nreturn log(v) - v"),
        ("truncated", "", "if v > s:\n    return -inf\nreturn -v*v"),
        ("truncated", "", "if v > 50:\n    raise ValueError('large')\nreturn -v*v"),
        ("truncated", "", "assert v < 50\nreturn stats.poisson.logpmf(v, s)"),
        ("truncated", "f64[3]", "assert np.sum(v) < 5\nreturn np.sum(log(v))"),
        ("truncated", "", "-v*v + log(1.0*(v > -3))"),
        (
            "truncate",
            "f64[2,2]",
            "assert v[0, 0] < 100*v[1, 1]\nreturn stats.wishart.logpdf(v, 5, np.eye(2))",
        ),
        (
            "truncate",
            "f64[2,2]",
            "assert abs(v[0, 0] - 3) > 0.01\nreturn stats.wishart.logpdf(v, 5, np.eye(2))",
        ),
        (
            "no family",
            "f64[2,2]",
            "assert 0.99 - v[0, 1]**2/(v[0, 0]*v[1, 1]) > 0\n"
            "return stats.wishart.logpdf(v, 5, np.eye(2))",
        ),
        ("mirror image", "", "log(s - v) + v"),
        ("function of the rows", "", "stats.gamma.logpdf(v, 2, loc=x.min())"),
        ("no family", "", "log(v - s) + log(v - 1) - v"),
        ("no family", "", "assert v > 3\nreturn log(v - s) - v"),
        ("truncated", "", "stats.halfnorm.logpdf(v, s)"),
        ("truncated", "", "assert v < s\nreturn log(v) - v"),
        ("improper", "", "log(v - s) + v"),
        ("improper", "", "-s*v"),
        ("improper", "", "s*log(v)"),
        ("improper", "", "-s*log(1/v)"),
        ("improper", "", "-2*log(v) - v"),
        ("improper", "", "s*v*v"),
        ("improper", "", "log(v*v) - v"),
        ("improper", "f64[3]", "-(v[0] - v[1])**2 - v[2]**2"),
        ("same support", "f64[2]", "assert v[0] > 0\nreturn -np.sum(v)"),
        ("too many values", "i64", "-np.abs(v - 3.0)"),
        ("independent", "i64[10]", "np.sum(log(q[v])) - (np.sum(m[v]) - 2)**2"),
        ("independent", "i64[10]", "np.sum(log(q[v])) + np.sum(m[v[1:]]*m[v[:-1]])"),
    ],
)
def test_is_not_passed_off_as_standard(conditional, words, kind, body):
    done, _ = conditional(body, kind, status=1)
    assert words in done.stderr


@pytest.mark.parametrize("scale", [1e-200, 1e-31, 1e31, 1e200])
@pytest.mark.parametrize("family", ["gamma", "invgamma"])
def test_scales_far_from_one(family, scale):
    source = source_of(f"return stats.{family}.logpdf(v, 3.25, scale=s)", ["v", "s"])
    found = suffice.jit(source).bind().conditional("v", s=scale)
    assert found.kwds == pytest.approx({"a": 3.25, "scale": scale}, rel=1e-13, abs=0)


def test_a_shift_follows_the_other_parameters():
    source = source_of("return stats.gamma.logpdf(v, 3.25, s, 0.5)", ["v", "s"])
    model = suffice.jit(source).bind()
    for shift in [0.0, -0.1, 1e9]:
        expected = {"a": 3.25, "loc": shift, "scale": 0.5}
        assert model.conditional("v", s=shift).kwds == pytest.approx(expected, rel=1e-13)


def test_labels_are_shown(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("g,y\nowl,1\nbat,4\nowl,2\n")
    line = ["conditional", "-e", "-sum((y - mu[g])**2)", "--of", "mu", "--data", "rows.csv"]
    assert re.search(r"loc\n +bat +4.0\n +owl +1.5\n", cli(*line).stdout)
    assert json.loads(cli(*line, "--json").stdout)["labels"]["loc"] == [["bat", "owl"]]


@pytest.mark.parametrize("term", ["0*log(5 - v)", "log(5 - v) - log(5 - v)", "0*np.arcsin(v/9)"])
def test_a_term_that_vanishes_still_truncates(term):
    model = suffice.jit(source_of(f"log(v) - v*x + ({term})", ["v", "x"]), "f").bind(x=VALUES["x"])
    with pytest.raises(suffice.Error, match="is truncated"):
        model.conditional("v")


@pytest.mark.parametrize(
    "body",
    [
        "assert v[0] < 1 or v[1] > 1\nreturn np.sum(log(v) - v)",
        "assert v[0] >= 0 or v[1] <= 0\nreturn -v @ v",
        "return np.where(np.all(v >= 0) | np.all(v < 0), -np.sum((y - X @ v)**2), -inf)",
    ],
)
def test_a_support_that_ties_elements_together(conditional, body):
    done, _ = conditional(body, "f64[3]", status=1)
    assert "is truncated" in done.stderr


@pytest.mark.parametrize(
    "test", ["np.any(v == 0)", "np.all(v <= m + 1)", "np.all(v == 0) | np.all(v == 1)"]
)
@pytest.mark.parametrize("form", ["assert {}\nreturn {}", "return np.where({}, {}, -inf)"])
def test_a_test_of_a_whole_discrete_vector(conditional, form, test):
    body = form.format(test, "stats.bernoulli.logpmf(v, q).sum()")
    done, _ = conditional(body, "i64[3]", status=1)
    assert "is truncated" in done.stderr
