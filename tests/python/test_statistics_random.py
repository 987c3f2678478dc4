"""Random sums, bound in two pieces, against NumPy on the rows. STATISTICS_ROUNDS asks for more."""

import os
import random

import numpy as np
import pytest
import suffice
from models import Case

ROWS = 14
DATA = ["x", "y", "k", "X[:, 1]", "log(x)", "d", "(x - y)", "np.mean(y)", "len(x)", "x[0]"]
PARAMETERS = ["a", "b", "w[0]", "m[g]", "np.where(d, a, b)", "2.0", "0.5", "(X @ w)"]
FORMS = [
    *3 * ["({} + {})", "({} - {})", "({}*{})"],
    *2 * ["({}/{})", "({})**2"],
    "-{}",
    "({})**3",
    "({})**-1.0",
    "log({})",
    "sqrt({})",
    "exp(0.1*{})",
    "np.abs({})",
    "cos({})",
    "xlogy({}, {})",
    "np.where(d, {}, {})",
    "np.where(x > a, {}, -inf)",
    "np.where(y > 0, {}, 0.0)",
    "np.sum((X - w)*({} + 0*x)[:, None], axis=1)",
    "np.mean({} + 0*x)",
]


def expression(choose, depth):
    if depth == 0 or choose.random() < 0.15:
        atom = choose.choice(choose.choice([DATA, PARAMETERS]))
        return f"(1.0*{atom})" if atom in ("d", "k", "len(x)") else atom
    form = choose.choice(FORMS)
    return form.format(*(expression(choose, depth - 1) for _ in range(form.count("{}"))))


def random_case(seed):
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    data = {
        "x": rng.uniform(0.5, 3, ROWS),
        "y": rng.normal(1, 1, ROWS),
        "k": rng.integers(0, 4, ROWS),
        "d": rng.random(ROWS) < 0.5,
        "g": rng.integers(0, 3, ROWS),
        "X": rng.normal(size=(ROWS, 2)),
    }
    if seed % 5 == 0:
        data["x"][rng.integers(ROWS)] = choose.choice([0.0, -1.0, np.inf, np.nan])
    point = {"a": 0.4, "b": 1.7, "w": rng.uniform(0.5, 1, 2), "m": rng.uniform(0.5, 2, 3)}
    body = f"({expression(choose, 3)} + 0*x)" + choose.choice(["", "", "[1:]*y[:-1]"])
    return Case(body, data, point)


@pytest.mark.parametrize("batch", range(int(os.environ.get("STATISTICS_ROUNDS", "2"))))
def test_random_sums(batch, monkeypatch):
    monkeypatch.setenv("SUFFICE_EVALUATE", "1")
    answered = reduced = 0
    for seed in range(100 * batch, 100 * (batch + 1)):
        case = random_case(seed)
        model = case.bind(case.part(0, 5))
        model.update(**case.part(5, ROWS))
        reduced += model.reduced
        for changes in ({}, {"a": -0.3}, {"a": 1.2, "b": -2.0}):
            try:
                value = model(**case.point | changes)
            except suffice.Error as error:
                if "the statistics cannot give" not in str(error):
                    raise
                continue
            answered += 1
            message = f"seed {seed}, {changes}: {case.source.splitlines()[-1]}"
            np.testing.assert_allclose(value, case.written(**changes), 1e-9, 1e-9, err_msg=message)
    assert answered >= 285
    assert reduced >= 50
