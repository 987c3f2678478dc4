"""Checks on indices go only where they cannot fail."""

import random

import numpy as np
import pytest
import suffice
from oracle import interpret

INSERTION_SORT = """
def f(x):
    a = x.copy()
    for i in range(1, len(a)):
        v, j = a[i], i - 1
        while j >= 0 and a[j] > v:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = v
    return a
"""

SMOOTHING = """
def f(x):
    a = x.copy()
    for i in range(len(a)):
        for j in range(i, len(a) - 1):
            if j > i:
                a[j - i - 1] = a[j + 1] - a[len(a) - 1 - j]
    return a
"""


@pytest.mark.parametrize(("source", "checks"), [(INSERTION_SORT, 1), (SMOOTHING, 0)])
def test_inner_loops_lose_their_checks(source, checks, rng):
    x, f = rng.random(300), suffice.jit(source)
    assert f.dump(x, after="fuse").count("= index(") > checks
    assert f.dump(x, after="bounds").count("= index(") == checks
    np.testing.assert_array_equal(f(x), interpret(source)(x))


def random_loop(seed):
    choose = random.Random(seed)

    def pick(*options):
        return choose.choice(options)

    def near(*names):
        return f"{pick(*names)} + {pick(-1, 0, 0, 1)}"

    index = near("j", "j", "j - i", "n - 1 - j", "2 * j", "min(j, n - 1)", "max(j, 0)", "j + m")
    guard = pick("True", f"{index} {pick('<', '<=')} n", f"not {index} < 0 and {index} < n")
    body = f"if {guard}:\n                s = (s * 3 + x[{index}]) % 1009"
    loop, then = "\n        while", ":\n            j"
    inner = pick(
        f"for j in range({near('0', 'i', '1')}, {near('i', 'n', 'n - i', 'm')}):",
        f"j = {near('i', 'n - 1')}{loop} j {pick('>', '>=')} {near('0')}{then} -= 1",
        f"j = {near('i', '0')}{loop} j < {near('n - 1', 'm')} and s >= 0{then} += 1",
    )
    return f"""
def f(x, m):
    n, s = len(x), 0.0
    for i in range({near("n", "n - 1")}):
        {inner}
            {body}
    return s
"""


@pytest.mark.parametrize("seed", range(60))
def test_a_random_index_fails_or_wraps_as_in_python(seed):
    source = random_loop(seed)
    compiled, expected = suffice.jit(source), interpret(source)
    for m in [-3, 0, 20, 21]:
        x = np.arange(1000.0)[300:320]
        try:
            wanted = expected(x, m)
        except IndexError:
            with pytest.raises(IndexError):
                compiled(x, m)
        else:
            assert compiled(x, m) == wanted


def test_a_guard_that_wraps_proves_nothing():
    source = """
def f(x, k):
    s = 0.0
    for i in range(len(x)):
        if k[i] >= 0 and k[i] + 5 < len(x):
            s = s * 0.5 + x[k[i]]
    return s
"""
    with pytest.raises(IndexError):
        suffice.jit(source)(np.ones(30), np.full(30, 2**63 - 2))
