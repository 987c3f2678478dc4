"""Loops that overwrite what they read, hold kernels, or index from either end."""

import random

import numpy as np
import pytest
import suffice
from oracle import IMPORTS, agree


def function(parameters, body):
    return f"{IMPORTS}\ndef f({parameters}):\n" + "".join(
        f"    {line}\n" for line in body.strip("\n").split("\n")
    )


def whole(rng, *shape):
    """Sums of these are exact in any order."""
    return rng.integers(-4, 5, shape).astype(float)


def random_update(pick):
    def vector():
        return pick("u", "v", "x", "u[::-1]", "np.roll(v, 1)", "s", "A[:, 1]", "A.sum(1)")

    def matrix():
        return pick("A", "A", "M", "A[::-1]", "u[:, None]", "A[k]", "A[:, :1]", "A[0, 1]")

    def part():
        return pick("u", "u", "v") + pick("[1:]", "[:-1]", "[:0:-1]")

    return pick(
        f"u = (u + {vector()} * {vector()}) % 11",
        f"v = (v - {vector()}) % 11",
        f"u, v = (v + {vector()}) % 11, (u + {vector()}) % 11",
        f"A = (A + {matrix()} * {matrix()}) % 11",
        f"s = np.sum(u * {vector()}) % 11",
        f"{part()} = ({part()} + {part()}) % 11",
        f"{part()} += {part()} % 3",
        f"A[k] = (A[k] + A[{pick('k', '0', '-1', 'k - 1')}]) % 11",
        f"A[k:] = (A[k:] + A[k:, :1] * A[{pick('k', '-1')}]) % 11",
        "A[k, 1:] += A[k, :-1] % 3",
        "u[g] = (u[g] + 1) % 11",
        f"if s > 4:\n        u = (u + {vector()}) % 11",
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_updates_of_carried_arrays(seed):
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    steps = [random_update(lambda *all: choose.choice(all)) for _ in range(choose.randint(1, 4))]
    body = "u, v, A, s = x + 1, x * 2, M + 1, 1.0\nfor k in range(len(x) // 9):\n"
    body += "".join(f"    {step}\n" for step in steps) + "return u, v, A, s"
    n = choose.choice([45, 600])
    matrix = whole(rng, n, choose.choice([3, 40]))
    agree(function("x, M, g", body), whole(rng, n), matrix, rng.integers(-n, n, n))


@pytest.mark.parametrize(
    "step",
    ["u = u * 0.5 + x", "u[1:] += x[1:]", "u[2:-1] = u[2:-1] * x[3:]", "u = u + np.sum(u * x)"],
)
def test_an_update_in_step_needs_no_second_array(step):
    source = function("x, m", f"u = x + 1\nfor k in range(m):\n    {step}\nreturn u")
    assert suffice.jit(source).dump(np.ones(99), 3, after="fuse").count("alloc(") == 1


SPARSE = """
y, z, t = np.zeros(len(x)), np.ones(len(x)), np.zeros((len(x), 20))
for i in range(len(x)):
    for k in range(p[i], p[i + 1]):
        y[i] += v[k] * x[c[k]]
for i in range(len(x)):
    for k in range(p[i], p[i + 1]):
        z[c[k]] -= v[k] * x[i]
for i in range(len(x)):
    t[i] = np.sum(v[p[i] : p[i + 1]]) + np.arange(20)
return y, z, t
"""


@pytest.mark.parametrize("level", ["avx512", "avx2", "sse2"])
def test_rows_of_a_sparse_matrix(level, rng, monkeypatch):
    monkeypatch.setenv("SUFFICE_CPU", level)
    starts = np.cumsum([0, *range(70), 300, *rng.integers(0, 40, 500)])
    n, count = len(starts) - 1, starts[-1]
    columns = rng.integers(0, n, count)
    columns[::50] -= n
    agree(function("p, c, v, x", SPARSE), starts, columns, whole(rng, count), whole(rng, n))


def test_adding_to_one_element_leaves_the_rest_of_the_array_alone():
    body = (
        "y = x + 1\nfor i in range(len(x)):\n    for k in range(i):\n        y[j] += x[k]\nreturn y"
    )
    source = function("x, j", body)
    assert "scatter" not in suffice.jit(source).dump(np.ones(99), 3, after="loops")
    agree(source, np.arange(40.0), -3)
    agree(source, np.ones(1), 5)
    with pytest.raises(IndexError, match="index 40 is out of bounds"):
        suffice.jit(source)(np.ones(40), 40)


@pytest.mark.parametrize("level", ["avx512", "avx2", "sse2"])
def test_neighbours_that_cross_the_start_of_an_array(level, rng, monkeypatch):
    monkeypatch.setenv("SUFFICE_CPU", level)
    source = function("x, a, n", "i = np.arange(n)\nreturn x[i + a], x[a - i], np.sum(x[i + a])")
    x, compiled = whole(rng, 100), suffice.jit(source)
    for start, count in [(0, 100), (-13, 80), (-50, 50), (40, 60), (7, 3)]:
        i = np.arange(count)
        forward, backward, total = compiled(x, start, count)
        np.testing.assert_array_equal(forward, x[i + start])
        np.testing.assert_array_equal(backward, x[start - i])
        assert total == x[i + start].sum()
    with pytest.raises(IndexError, match="index 100 is out of bounds"):
        compiled(x, 41, 60)
