"""A call that follows one of its kind takes a shortcut, and must do just what the first would."""

import itertools
import sys

import numpy as np
import pytest
import suffice

WEIGHTS = np.arange(3.0)


def test_every_kind_of_argument_in_turn():
    f = suffice.jit("x * a + x")
    base = np.arange(48.0)
    matrix = base.reshape(6, 8)
    unaligned = np.frombuffer(b"." + base.tobytes(), offset=1)
    arrays = [base, base[:5], base[:1], base[:0], base[::2], base[::-1], unaligned]
    arrays += [base.astype(">f8"), base.astype("f4"), base.astype("i8"), np.array(2.0)]
    arrays += [matrix, matrix[:2], matrix.T, matrix[:, :3], base.reshape(12, 4), base]
    cases = [*itertools.product(arrays, [2.5])]
    cases += itertools.product([base.astype("f4")], [3, 4, True, np.float32(2), np.float64(2), 0.5])
    for x, a in cases * 2:
        for _ in range(70):  # enough to displace another kind
            found = f(x, a)
        np.testing.assert_array_equal(found, x * a + x, strict=True)


def test_sizes_must_still_agree():
    f = suffice.jit("sum(x * y)")
    for n in 4, 4, 7:
        assert f(np.ones(n), np.ones(n)) == n
    assert f(np.ones(7), np.full(1, 2.0)) == 14
    with pytest.raises(ValueError, match="7"):
        f(np.ones(7), np.ones(6))


def test_an_extent_of_one_never_shares_code_with_another():
    for order in (300, 1, 2), (1, 1, 300, 300, 1, 2):
        f = suffice.jit("def f(x): return x.squeeze().ndim + 0 * x[0, 0]")
        assert [f(np.ones((n, 1))) for n in order] == [int(n != 1) for n in order]


def test_out():
    f = suffice.jit("x[::-1] * a")
    x, out = np.arange(20.0), np.empty(20)
    for a in 1.0, 2.0, 3.0:
        assert f(x, a, out=out) is out and list(out) == list(x[::-1] * a)
        assert f(x, out=out, a=-a) is out and list(out) == list(x[::-1] * -a)
    for other in np.empty(40)[::2], np.empty(20, "f4"), np.empty(20, ">f8"), np.ma.zeros(20):
        assert f(x, 2.0, out=other) is other and list(other) == list(x[::-1] * 2)
    assert list(f(x, 1.0, out=x)) == list(range(19, -1, -1))
    with pytest.raises(ValueError, match="shape"):
        f(x, 2.0, out=np.empty(19))
    out.flags.writeable = False
    for refused in out, [0.0] * 20:
        with pytest.raises(TypeError, match="writeable"):
            f(x, 2.0, out=refused)


def test_results_are_fresh_and_keep_their_types():
    f = suffice.jit(
        "def f(x):\n    assert x[0] < 9\n    return x + 1, x.argmax(), x[0] > 0, x.sum()"
    )
    results = [f(np.full(3, k, "f4")) for k in range(3)]
    for k, (shifted, *scalars) in enumerate(results):
        assert list(shifted) == [k + 1] * 3 and scalars == [0, k > 0, 3 * k]
        assert list(map(type, scalars)) == [np.int64, np.bool_, np.float32]
    with pytest.raises(AssertionError):
        f(np.full(3, 9, "f4"))


def test_a_call_that_fails_keeps_no_reference_to_out():
    f = suffice.jit("x[k]")
    x, out = np.arange(3.0), np.empty(2)
    for _ in range(2):
        assert list(f(x, np.array([2, 0]), out=out)) == [2, 0]
    before = sys.getrefcount(out)
    with pytest.raises(IndexError):
        f(x, np.array([2, 3]), out=out)
    assert sys.getrefcount(out) == before


def test_a_global_array_is_read_afresh():
    f = suffice.jit(lambda x: np.sum(x * WEIGHTS))
    for k in range(4):
        WEIGHTS[0] = k
        assert f(np.ones(3)) == k + 3


def test_a_model_with_an_array_of_parameters():
    X, y = np.arange(12.0).reshape(4, 3), np.arange(4.0)
    model = suffice.jit("sum((y - X @ w) ** 2)").bind(X=X, y=y, w=suffice.f64[3])
    for copies in 1, 2:
        for w in np.ones(3), np.arange(3.0), np.arange(6.0)[::2], np.arange(3):
            value, (slope,) = model.value_and_grad(w)
            assert value == pytest.approx(copies * np.sum((y - X @ w) ** 2))
            np.testing.assert_allclose(slope, -2 * copies * (y - X @ w) @ X)
        model.update(X=X, y=y)
    with pytest.raises(ValueError, match="'w'"):
        model.value_and_grad(np.ones(2))
