"""What `choose` lets through: listed forms within 4 ULP, and everything else bit for bit."""

import mpmath
import numpy as np
import pytest
import suffice
from oracle import agree

TINY = [s * 10.0**k for k in (-300, -40, -17, -9, -3) for s in (1, -1)]
ANY = [*TINY, 0.3, -0.3, -0.7, 0.99, 1 + 1e-9, 2.5, -2.5, 37.0, -37.0, 700.0, -700.0, 1e5, 1e200]
MODERATE = [x for x in ANY if abs(x) < 1e3]

LISTED = {
    "log(1 + x)": ANY,
    "log(1 - x)": ANY,
    "log(1 + exp(x))": [*MODERATE, 1e5],
    "log1p(exp(x))": [*MODERATE, 1e5],
    "log(1 - exp(x))": MODERATE,
    "log(exp(x))": [*MODERATE, 1e5, -1e5],
    "log(x**2)": ANY,
    "log(x**3)": ANY,
    "log(x**-1.7)": ANY,
    "log(sqrt(x))": ANY,
    "log(x**a)": ANY,
    "log(1 / (1 + exp(-x)))": [*MODERATE, -1e5],
    "log(1 - exp(x) / (1 + exp(x)))": MODERATE,
    "exp(x) - 1": MODERATE,
    "1 - exp(x)": MODERATE,
    "x**4": [x for x in ANY if 1e-50 < abs(x) < 1e50],
}


@pytest.mark.parametrize("text", LISTED)
def test_listed_forms_are_within_4_ulp(text, rng):
    points = np.concatenate([LISTED[text], rng.uniform(-3, 3, 40)])
    for a in (1.7, 4.0) if "a" in text else (None,):
        found = suffice.evaluate(text, {"x": points, "a": a})
        with mpmath.workprec(2200):
            for x, value in zip(points, found, strict=True):
                exact = eval(text, {**vars(mpmath), "x": mpmath.mpf(x), "a": a})
                if isinstance(exact, mpmath.mpc):
                    assert np.isnan(value), x
                else:
                    assert abs(value - exact) <= 4 * np.spacing(abs(float(exact))), x


def test_the_log_of_a_power_keeps_its_special_values():
    x = np.array([0.0, 0.0, 0.0, 1.0, -2.0, -2.0, -2.0, np.inf, np.nan])
    a = np.array([0.0, 2.0, -1.0, np.inf, 0.0, 3.0, 0.5, 0.0, 0.0])
    agree("log(x**a)", x=x, a=a)


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(x**2)",
        "sqrt(x) ** 2",
        "1 / (1 / x)",
        "x * (y + 3) - x * y",
        "(x + y) ** 2",
        "x / 3 * 3 + x / 4",
        "(x + y) - y",
        "1 - (1 - x)",
        "x / x",
        "x * 0",
        "x + 0",
        "x - 0",
        "-(-x) * 1",
        "float64(float32(x))",
    ],
)
def test_other_forms_keep_their_bits(text, rng):
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-320, 1e300, -1e300]
    x = np.concatenate([special, rng.normal(size=50) * 10.0 ** rng.integers(-9, 9, 50)])
    arguments = {"x": x, "y": rng.permutation(x)} if "y" in text else {"x": x}
    found = agree(text, **arguments)
    with np.errstate(all="ignore"):
        expected = eval(text, {**vars(np), **arguments})
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))
