"""Sums from statistics against exact arithmetic, and with odd rows and parameters."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import suffice
from models import Case

ULP = Fraction(1, 2**53)


def in_pieces(case, rng):
    """The model, from shards of random sizes that are merged in a random order."""
    rows = len(next(iter(case.data.values())))
    cuts = [0, *sorted(rng.integers(0, rows, 2)), rows]
    shards = [case.bind(case.part(*ends)) for ends in zip(cuts, cuts[1:], strict=False)]
    total, *rest = (shards[i] for i in rng.permutation(len(shards)))
    for shard in rest:
        total.merge(shard)
    return total


def check_least_squares(x, y, points, rng):
    """Holds sum((y - x @ w)**2) and its gradient to the documented bound."""
    case = Case("(y - X @ w)**2", {"X": x, "y": y}, {"w": points[0]})
    exact = np.vectorize(Fraction, otypes=[object])
    columns, targets = exact(x), exact(y)
    ranges = columns.max(0) - columns.min(0)
    for model in (case.model, in_pieces(case, rng)):
        for point in points:
            weights = exact(point)
            residuals = targets - columns @ weights
            moved = ULP * (abs(columns) @ abs(weights) + abs(columns @ weights) + abs(residuals))
            sizes = np.minimum(abs(columns), ranges) @ abs(weights)
            sizes += np.minimum(abs(targets), targets.max() - targets.min())
            total = residuals @ residuals
            bound = total / 10**12 + 8 * abs(residuals) @ moved + sizes @ sizes / 10**29
            value, (gradient,) = model.value_and_grad(point)
            assert value >= 0
            assert abs(Fraction(value) - total) <= bound
            errors = abs(exact(gradient) + 2 * residuals @ columns)
            assert all(errors <= (2 * abs(residuals) / 10**12 + 8 * moved) @ abs(columns))
    return case.model


def nist(data, name):
    return np.loadtxt(data / "nist" / f"{name}.dat", skiprows=60, ndmin=2)


@pytest.mark.parametrize(
    ("name", "degree", "certified"),
    [
        ("Norris", 1, 26.6173985294224),
        ("Pontius", 2, 0.155761768796992e-05),
        ("Longley", None, 836424.055505915),
        ("Wampler1", 5, 0.0),
        ("Wampler3", 5, 83554268.0),
    ],
)
def test_nist_regression(data, rng, name, degree, certified):
    table = nist(data, name)
    y = table[:, 0]
    x = np.vander(table[:, 1], degree + 1) if degree else np.c_[np.ones(len(y)), table[:, 1:]]
    with mpmath.workdps(80):
        solution = mpmath.lu_solve(mpmath.matrix(x), mpmath.matrix(y))
    best = np.array(solution.tolist(), float).ravel()
    model = check_least_squares(x, y, [best, best * (1 + 1e-9), np.zeros_like(best)], rng)
    assert model(best) == pytest.approx(certified, rel=1e-10, abs=1e-15)


@pytest.mark.parametrize("name", ["SiRstv", "AtmWtAg", "SmLs01", "SmLs04", "SmLs07"])
def test_nist_analysis_of_variance(data, rng, name):
    groups, y = nist(data, name).T
    groups = groups.astype(int) - 1
    means = np.array([y[groups == g].mean() for g in range(groups.max() + 1)])
    case = Case("(y - m[g])**2", {"y": y, "g": groups}, {"m": means})
    exact = sum((Fraction(v) - Fraction(means[g])) ** 2 for v, g in zip(y, groups, strict=True))
    assert case.model(means) == pytest.approx(float(exact), rel=1e-14)
    assert in_pieces(case, rng)(means) == pytest.approx(float(exact), rel=1e-14)


def test_nist_numacc4(data):
    x = nist(data, "NumAcc4")[:, 0]
    case = Case("(x - mu)**2", {"x": x}, {"mu": 10000000.2})
    case.check()
    assert case.model(10000000.2) == pytest.approx(10.0, rel=1e-7)


@pytest.mark.parametrize(
    ("centre", "spread", "first"),
    [(1e9, 1.0, None), (-1e15, 1.0, None), (1e9, 1e-3, 0.0), (1.0, 1e-8, 1e12), (7.1, 0.0, None)],
)
def test_offsets_and_outliers(rng, centre, spread, first):
    x = centre + spread * rng.normal(size=6000)
    x[0] = x[0] if first is None else first
    case = Case("(x - mu)**2", {"x": x}, {"mu": centre})
    differences = [Fraction(value) - Fraction(centre) for value in x]
    for model in (case.model, in_pieces(case, rng)):
        value, (gradient,) = model.value_and_grad(centre)
        assert value == pytest.approx(float(sum(d * d for d in differences)), rel=1e-14, abs=0)
        assert gradient == pytest.approx(float(-2 * sum(differences)), rel=1e-14, abs=0)


@pytest.mark.parametrize("noise", [0.0, 1e-13, 1e-7])
def test_near_perfect_fit(rng, noise):
    x = np.c_[np.ones(80), rng.normal(size=80), 1e6 + rng.normal(size=80)]
    w = rng.normal(size=3)
    check_least_squares(x, x @ w + noise * rng.normal(size=80), [w], rng)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_columns_whose_squares_overflow(rng, scale):
    x = scale * rng.normal(size=50)
    case = Case("((x - mu)/s)**2", {"x": x}, {"mu": 0.3 * scale, "s": scale})
    case.check()
    case.check(in_pieces(case, rng))


def test_gamma_with_a_large_shape(rng):
    shape = 1e7
    x = rng.gamma(shape, size=5000)
    case = Case("(a - 1)*log(x) - b*x - gammaln(a)", {"x": x}, {"a": shape, "b": 1.0})
    with mpmath.workdps(40):
        logs = mpmath.fsum(map(mpmath.log, x))
        exact = (shape - 1) * logs - mpmath.fsum(x) - x.size * mpmath.loggamma(shape)
        assert abs(case.model(shape, 1.0) - exact) <= 4 * 2.0**-53 * 4 * shape * logs


@pytest.mark.parametrize(
    ("argument", "power"),
    [
        ("x/s", 1),
        ("s/x", -1),
        ("x*x/(s*s)", 2),
        ("sqrt(x/s)", 0.5),
        ("(x/s)**3.5", 3.5),
        ("s**3/x**3", -3),
    ],
)
def test_log_of_a_ratio_near_one(rng, argument, power):
    x = 1e80 * (1 + 1e-7 * rng.normal(size=300))
    case = Case(f"log({argument})**2", {"x": x}, {"s": 1.0})
    assert case.model.reduced
    for scale in 1e80 * (1 + 1e-7 * rng.normal(size=8)):
        with mpmath.workdps(50):
            logs = [power * mpmath.log(mpmath.mpf(value) / scale) for value in x]
            exact = mpmath.fsum(value**2 for value in logs)
            bound = 1e-12 * exact + 4 * 2.0**-53 * 2 * max(1, abs(power)) * mpmath.fsum(
                map(abs, logs)
            )
            assert abs(case.model(scale) - exact) <= bound


SPECIAL = [0.0, -1.0, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    "body",
    [
        "-0.5*((x - a)/b)**2 - log(b)",
        "a*log(b) - gammaln(a) + (a - 1)*log(x) - b*x",
        "stats.gamma.logpdf(x, a, scale=b)",
        "stats.poisson.logpmf(x, a*b)",
        "stats.uniform.logpdf(x, a - 2, 5*b)",
    ],
)
def test_odd_rows_and_invalid_parameters_give_what_is_written(body):
    ordinary = np.array([1.0, 2.0, 4.0])
    case = Case(body, {"x": ordinary}, {"a": 2.0, "b": 1.5})
    assert case.model.reduced
    for value in [1.0, *SPECIAL]:
        case.check(a=value)
        case.check(b=value)
    for extra in [[value] for value in SPECIAL] + [[0.0, 0.0, 0.5], [-1.0, -2.0, 0.0]]:
        case.data = {"x": np.r_[ordinary, extra]}
        model = case.bind(case.data)
        for shape in (2.0, 1.0, 0.5):
            case.check(model, a=shape)
    case.data = {"x": ordinary[:0]}
    case.check(case.bind(case.data), b=-1.0)


def test_a_zero_probability_that_no_row_needs():
    counts = np.array([[1, 0, 2], [0, 0, 3], [2, 0, 1]])
    case = Case("xlogy(C, q)", {"C": counts}, {"q": np.array([0.5, 0.0, 0.5])})
    case.check()
    case.check(q=np.array([0.0, 0.5, 0.5]))
    case = Case("log(q[g])", {"g": np.array([0, 2, -1])}, case.point)
    case.check()


def test_masked_rows_may_hold_anything(rng):
    y = np.r_[1e9 + rng.normal(size=20), np.nan, np.nan]
    data = {"y": y, "x": rng.normal(size=22)}
    case = Case("np.where(np.isnan(y), 0.0, (y - mu)**2 + b*x)", data, {"mu": 1e9, "b": 2.0})
    assert case.model.reduced
    case.check()
    case.check_gradient()


@pytest.mark.parametrize("odd", [0.0, np.inf, np.nan])
@pytest.mark.parametrize("outer", ["{}**2", "({} - a)**3", "({} - a)*(y - a)", "xlogy({}, a)"])
def test_an_untaken_infinite_column_adds_nothing_to_the_gradient(rng, outer, odd):
    x = np.array([1.5, odd, 2.0, odd, 3.0, 4.0])
    data = {"x": x, "d": np.arange(6) % 2 == 0, "X": rng.normal(size=(6, 2)), "y": rng.random(6)}
    point = {"a": 0.3, "w": np.array([0.5, 0.7])}
    case = Case(outer.format("np.where(d, log(x), X @ w)"), data, point)
    assert case.model.reduced
    case.check()
    case.check_gradient()
    assert np.isfinite(np.hstack(case.model.value_and_grad(**point)[1])).all()


def test_says_so_when_the_statistics_cannot_tell():
    case = Case("log(x*s)", {"x": np.array([-1.0, -2.0, -3.0])}, {"s": -2.0})
    assert np.isnan(case.model(2.0))
    with pytest.raises(suffice.Error, match="the statistics cannot give this sum"):
        case.model(-2.0)


def test_a_broken_bound_times_data():
    x, body = np.array([1.0, 2.0, 3.0]), "np.where(x > a, b*x, -inf)*y"
    for sign in (1, -1):
        case = Case(body, {"x": x, "y": sign * x[::-1]}, {"a": 1.5, "b": 2.0})
        assert case.model.reduced
        case.check()
    case = Case(body, {"x": x, "y": np.array([2.0, -1.0, 1.0])}, case.point)
    case.check(a=0.5)
    with pytest.raises(suffice.Error, match="the statistics cannot give this sum"):
        case.model(**case.point)
    Case("y*stats.gamma.logpdf(x, a, scale=b)", case.data, case.point).check(b=-1.0)


def test_an_exponential_that_cannot_be_split(rng):
    small, large = rng.normal(size=9), 730 + rng.normal(size=9)
    case = Case("exp(mu - x)", {"x": large}, {"mu": 700.0})
    assert not case.model.reduced
    case.check()
    model = case.bind({"x": small})
    assert model.reduced
    model.update(x=large)
    with pytest.raises(suffice.Error, match="the statistics cannot give this sum"):
        model(700.0)


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float64])
@pytest.mark.parametrize("body", ["log(k*p + (1 - k)*(1 - p))", "log((1 - p)*(1 - k) + p*k)"])
def test_a_choice_written_as_arithmetic(body, dtype):
    for rows in ([1, 0, 0, 1, 1], [0, 0], [1, 1]):
        case = Case(body, {"k": np.array(rows, dtype)}, {"p": 0.3})
        assert case.model.reduced
        case.check_gradient()
        for p in [0.3, 1.0, 2.0, *SPECIAL]:
            case.check(p=p)


def test_a_blend_is_not_a_choice():
    case = Case("log(k*p + (1 - k)*(1 - p))", {"k": np.array([1, 0, 0.25, 0.5])}, {"p": 0.3})
    assert not case.model.reduced
    case.check()
    model = case.bind(case.part(0, 2))
    model.update(**case.part(2, 4))
    with pytest.raises(suffice.Error, match="the statistics cannot give this sum"):
        model(0.3)


def test_a_single_row_of_logs():
    Case("log(x/s)**2", {"x": np.array([123.456])}, {"s": 2.0}).check()


@pytest.mark.parametrize(
    "density", ["stats.norm.pdf(x, a, b)", "stats.gamma.pdf(x, a, scale=b)", "exp(-x/b)/b"]
)
def test_the_log_of_an_empty_product_is_zero(density):
    case = Case(f"return log(np.prod({density}))", {"x": np.zeros(0)}, {"a": 2.0, "b": 1.0})
    for scale in SPECIAL:
        assert case.model(2.0, scale) == case.written(b=scale) == 0


def whole_numbers(x):
    """Exactly, as integers over 2**1200."""
    return np.array([int(Fraction(value) * 2**1200) for value in x], object)


def changed(x, place, value):
    x[place] = value
    return x


COLUMNS = {
    "two values": lambda rng, n: np.where(rng.random(n) < 0.1, 0.0, 0.7),
    "an outlier": lambda rng, n: changed(rng.normal(size=n), n // 3 + 1, 1e9),
    "narrow until late": lambda rng, n: changed(1e9 + rng.normal(size=n), n - 2, 3.0),
    "zero until late": lambda rng, n: changed(np.zeros(n), n - 2, 1e-170),
    "growing": lambda rng, n: changed(np.logspace(-150, 150, n), n - 1, 1e-150),
    "huge": lambda rng, n: 1e200 * rng.normal(size=n),
    "tiny and narrow": lambda rng, n: -1e-200 * (1 + 1e-6 * rng.random(n)),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_perfect_fits_on_awkward_columns(rng, kind):
    squares = suffice.jit("sum((y - X @ w)**2)")
    for rows, order in [(3, "C"), (130, "F"), (1027, "C"), (2560, "C")]:
        column = COLUMNS[kind](rng, rows)
        x = np.array([column, COLUMNS["two values"](rng, rows), column[::-1]]).T
        w = rng.uniform(1, 2, 3) / np.maximum(abs(x).max(0), 1e-250)
        y = x @ w
        terms = [
            whole_numbers(own) * whole_numbers([by])[0] for own, by in zip(x.T, w, strict=True)
        ]
        residuals = whole_numbers(y) * 2**1200 - sum(terms)
        exact = float(Fraction(residuals @ residuals, 2**4800))
        sizes = np.minimum(abs(x), np.ptp(x, 0)) @ abs(w) + np.minimum(abs(y), np.ptp(y))
        moved = 2**-53 * (abs(x) @ abs(w) + abs(y))
        bound = 8 * (abs(residuals) / 2**2400).astype(float) @ moved + 1e-29 * sizes @ sizes
        assert abs(squares.bind(X=np.asarray(x, order=order), y=y)(w) - exact) <= bound


@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize("source", ["sum((y - X @ w)**2)", "sum(y * (X @ w))"])
def test_an_odd_value_anywhere_in_a_matrix(rng, source, odd):
    function = suffice.jit(source)
    for place in [(0, 0), (5, 1), (127, 2), (200, 0), (300, 1)]:
        x, y, w = changed(rng.random((301, 3)), place, odd), rng.random(301), np.ones(3)
        np.testing.assert_equal(function.bind(X=x, y=y)(w), odd)
