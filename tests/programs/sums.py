"""Writes sums over rows that mix data with parameters, to be evaluated from statistics."""

import random

import numpy as np
from forms import lines
from program import Argument, Program, assemble

DATA = lines("""
    x ; x ; y ; y ; (1.0*k) ; X[:, 1] ; np.log(x) ; (1.0*d) ; (x - y) ; np.mean(y) ; (1.0*len(x))
    x[0] ; x.max() ; np.where(d, x, y) ; (k == 1)*1.0
""")
PARAMETERS = lines("a ; a ; b ; b ; w[0] ; m[g] ; np.where(d, a, b) ; 2.0 ; 0.5 ; 1 ; (X @ w)")
FORMS = [
    *3 * ["({} + {})", "({} - {})", "({}*{})"],
    *2 * ["({}/{})", "({})**2", "np.log(x*abs({}))"],
    *lines("""
    (-{}) ; ({})**3 ; (1.0*{})**-1.0 ; np.sqrt({}) ; np.exp(0.1*{}) ; np.abs({}) ; np.cos({})
    np.log({}) ; np.sin({})
    np.log1p({}) ; special.xlogy({}, {}) ; np.where(d, {}, {}) ; np.abs({})**1.5
    np.where(x > a, {}, -np.inf) ; np.where(y > 0, {}, 0.0) ; np.mean({} + 0*x)
    np.sum((X - w)*({} + 0*x)[:, None], axis=1) ; np.log(d*{} + (1 - d)*{})
    stats.norm.logpdf(y, {}, b) ; stats.gamma.logpdf(x, b, scale={}) ; stats.poisson.logpmf(k, {})
    """),
]
TOTALS = lines("""
    np.sum({}) ; np.sum({}) ; np.sum({}) ; np.sum({}) ; np.mean({}) ; np.sum({}[1:]*y[:-1])
    np.sum({}[y > 0]) ; np.dot({}, y) ; np.log(np.prod(abs({}))) ; np.var({}) ; np.max({})
""")


def expression(choose: random.Random, depth: int) -> str:
    if depth == 0 or choose.random() < 0.15:
        return choose.choice(choose.choice([DATA, PARAMETERS]))
    form = choose.choice(FORMS)
    return form.format(*(expression(choose, depth - 1) for _ in range(form.count("{}"))))


def write(choose: random.Random) -> Program:
    rng, rows = np.random.default_rng(choose.getrandbits(32)), choose.choice([5, 14, 14, 40])
    centre = choose.choice([0, 0, 0, 1e6])  # far from zero, textbook moments cancel
    data = {
        "x": rng.uniform(0.5, 3, rows),
        "y": rng.normal(1 + centre, 1, rows),
        "k": rng.integers(0, 4, rows),
        "d": rng.random(rows) < 0.5,
        "g": rng.integers(0, 3, rows),
        "X": rng.normal(size=(rows, 2)),
    }
    if choose.random() < 0.2:
        data[choose.choice("xxy")][rng.integers(rows)] = choose.choice([0, -1, np.inf, np.nan])
    point = {"a": 0.4, "b": 1.7, "w": rng.uniform(0.5, 1, 2), "m": rng.uniform(0.5, 2, 3) + centre}
    other = choose.choice([{"a": -0.3}, {"a": 1.2, "b": -2.0}, {"a": 0.0}, {"a": 1.0 + centre}])
    # NumPy's floats, unlike Python's, may be divided by zero.
    calls = [
        {name: Argument(np.float64(v) if type(v) is float else v) for name, v in values.items()}
        for values in (data | point, data | point | other)
    ]
    term = expression(choose, choose.choice([2, 2, 3]))
    term += choose.choice([" + 0*x", " + 0*x", " - a*x", "*y/b"])
    total = choose.choice(TOTALS).format(f"({term})")
    return assemble([f"return {total}"], calls, parameters=point)
