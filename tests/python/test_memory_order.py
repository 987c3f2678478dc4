"""Column-major arguments and results."""

import tracemalloc

import numpy as np
import pytest
import suffice
from oracle import interpret

MAPS = ["2 * X + Y", "(X - X[0]) * Y[:, :1]", "X[1:] > Y[:-1]", "X.T - 1", "X * X.sum()"]


@pytest.mark.parametrize("expression", MAPS)
@pytest.mark.parametrize("orders", ["FF", "CC", "FC"])
def test_a_map_keeps_the_order_that_numpy_gives(expression, orders, rng):
    f = suffice.jit(f"def f(X, Y): return {expression}")
    for shape in [(70, 3), (5000, 21), (6, 5, 4)]:
        X, Y = (np.asarray(rng.integers(0, 9, shape), float, order) for order in orders)
        found, expected = f(X, Y), interpret(expression)(X=X, Y=Y)
        np.testing.assert_array_equal(found, expected)
        if orders != "FC":
            assert found.strides == expected.strides


@pytest.mark.parametrize("orders", ["FF", "CF", "FC"])
def test_out_is_written_directly_in_either_order(orders, rng):
    X = np.asarray(rng.random((3000, 40)), order=orders[0])
    out = np.empty(X.shape, order=orders[1])
    f = suffice.jit("X * 2 + 1")
    f(X, out=out)
    out[...] = 0
    tracemalloc.start()
    assert f(X, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 10
    np.testing.assert_array_equal(out, X * 2 + 1)


def test_out_may_be_the_column_major_argument(rng):
    X = np.asfortranarray(rng.random((50, 50)))
    expected = X + X.T
    assert suffice.jit("X + X.T")(X, out=X) is X
    np.testing.assert_array_equal(X, expected)


def test_an_array_in_one_order_that_is_also_stored_in_the_other(rng):
    source = (
        "def f(X, g):\n    E = X * X + 1\n    s = E[g].sum()\n    return (E * X * s).sum(), E * s"
    )
    X, g = np.asfortranarray(rng.integers(0, 9, (300, 30)), float), rng.integers(0, 300, 500)
    for found, expected in zip(suffice.jit(source)(X, g), interpret(source)(X, g), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_reductions_down_long_columns(rng):
    f = suffice.jit("X.sum(axis=0), X.max(axis=1), (X * X).sum()")
    one = suffice.jit("X.sum(axis=0)")
    for shape in [(17, 40), (4097, 40), (40_001, 20), (100, 3000)]:
        X = np.asfortranarray(rng.integers(0, 9, shape), float)
        columns, rows, total = f(X)
        np.testing.assert_array_equal([columns, one(X)], [X.sum(axis=0)] * 2)
        np.testing.assert_array_equal(rows, X.max(axis=1))
        assert total == (X * X).sum()


def test_evaluate_gives_the_order_asked_for():
    X = np.ones((4, 3), order="F")
    assert suffice.evaluate("X + 1", {"X": X}).flags.f_contiguous
    assert suffice.evaluate("X + 1", {"X": X}, order="C").flags.c_contiguous
