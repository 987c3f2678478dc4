"""Where a plain translation would silently differ from CPython: it must agree, or refuse."""

import numpy as np
import pytest
import suffice
from language import A, X, Y, agrees, refused
from oracle import agree

BYTES = np.array([200, 7], np.uint8)


@refused("does not fit in 64 bits", 25)
def test_factorial_that_overflows(n):
    product = 1
    for i in range(n):
        product *= i + 1
    return np.log(product * 1.0)


@refused("does not fit in 64 bits", 100)
def test_fibonacci_that_overflows(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


@refused("does not fit in 64 bits", 5)
def test_power_that_overflows(n):
    return n**30 / 2


@refused("does not fit in 64 bits", 70)
def test_shift_that_overflows(n):
    return 1 << n


@agrees((0, 5000), (5, 3), (-7, 62))
def test_large_integers_that_fit(n, shift):
    seed = n
    for _ in range(20):
        seed = (seed * 1103515245 + 12345) % 2**31
    return seed, n**21, (n > 0) * n << shift, np.int64(n) ** 40


@refused("an array of u8", BYTES, 1.0)
def test_bytes_on_one_path(x, scale):
    y = x if scale == 1 else x * scale
    return y + y


@refused("an array of bool", X, 1.0)
def test_bools_on_one_path(x, weight):
    y = x > 0 if weight == 1 else (x > 0) * 2
    return ~y


@refused("integers on some paths and floats on others", np.arange(3), 1.0)
def test_assigning_into_a_promoted_array(k, scale):
    y = k.copy() if scale == 1 else k * scale
    y[0] = 2.5
    return y


@refused("depends on its layout in memory", X)
def test_ravel_of_a_strided_view(x):
    x[::2].ravel()[0] = 9


@refused("depends on its layout in memory", A)
def test_contiguous_form_of_a_transpose(a):
    np.ascontiguousarray(a.T)[0] = 9


@refused("depends on its layout in memory", np.eye(3))
def test_diagonal_by_einsum(a):
    np.einsum("ii->i", a)[:] += 1


@agrees(X)
def test_forms_that_share_a_dense_vector(x):
    x.ravel()[0] = 9
    np.ascontiguousarray(x)[1] = 8
    np.float64(x)[2] = 7


@refused("rank 0 may be shared", X)
def test_second_name_for_rank_zero(x):
    total = np.zeros(())
    other = total
    for v in x:
        total += v
    return other


@refused("rank 0 may be shared", 2.0)
def test_rank_zero_changed_by_a_helper(v):
    def bump(a):
        a += v

    total = np.array(1.0)
    bump(total)
    return total


@agrees(X)
def test_rank_zero_with_one_name(x):
    total = np.array(0.0)
    for v in x:
        total += v
    return total


@refused("Python might not run it to its end", X)
def test_any_of_items_with_effects(x):
    def take(i):
        x[i] = 0
        return i > 1

    return any(take(i) for i in range(len(x)))


@agrees(X)
def test_sum_of_items_with_effects(x):
    def take(i):
        x[i] = 0
        return i

    return sum(take(i) for i in range(len(x))), any(v > 0 for v in x if v < 1 and v != 2)


def test_state_of_another_function_is_not_reached():
    source = "n = 0\ndef count():\n    global n\n    n += 1\n"
    source += "def read(): return n\ndef f(x): return x"
    assert list(suffice.jit(source, "read").state) == ["n"]
    assert list(suffice.jit(source, "f").state) == []


def test_data_with_no_type_is_a_column():
    dump = suffice.jit("def f(x, a): return sum(a * x)").dump(data_args="x", after="lower")
    assert "input(x, f64[n])" in dump
    assert "input(a, f64)" in dump


@pytest.mark.parametrize(
    ("top", "body", "words"),
    [
        ("b = a", "global a; a += 1; return b", "shares its array with another name"),
        ("b = a[1:]", "global a, b; a += 1; b += 1", "shares its array with another name"),
        ("b = a.copy()", "global a, b; a += 1; b = a", "may be left as one array"),
    ],
)
def test_state_that_shares_an_array(top, body, words):
    with pytest.raises(suffice.Error, match=words):
        suffice.jit(f"import numpy as np\na = np.zeros(3)\n{top}\ndef f():\n    {body}")()


@agrees({"a": 2.0, "b": 5.0}, {"0": 1.0})
def test_loop_over_a_dict_argument(p):
    return sum(p[key] for key in p if key != "b") + len(p)


@refused("this loop changes 'x', which its generator reads", X)
def test_loop_that_feeds_its_generator(x):
    for i, v in enumerate(x[k] for k in range(len(x) - 1)):
        x[i + 1] = v + 1


def test_dict_of_parameters_for_a_model():
    f = suffice.jit("def f(x, p): return sum(x * p[key] for key in p).sum()")
    model = f.bind(x=X, p={"a": suffice.f64, "b": suffice.f64})
    assert model({"a": 2.0, "b": 1.0}) == 3 * X.sum()


def test_argument_of_rank_zero():
    f = suffice.jit("def f(a):\n    a += 1\n    return a")
    assert f(np.float64(2)) == 3
    with pytest.raises(suffice.Error, match="rank 0 may be shared"):
        f(np.array(2.0))


def test_an_index_of_rank_zero_copies():
    body = "A = np.ones((2, 2)) * x[0]\n row = A[np.array(1)]\n row[0] = 5\n return A, row"
    agree(f"import numpy as np\ndef f(x):\n {body}", X)


def test_a_view_of_rank_zero_changes_only_through_its_array():
    agree("def f(x):\n y = x * 1\n y[..., 0] += 1\n return y", X)
    with pytest.raises(suffice.Error, match="rank 0 may be shared"):
        suffice.jit("def f(x):\n y = x * 1\n v = y[..., 0]\n v += 1\n return y")(X)


@pytest.mark.parametrize("view", ["y[..., 0]", "y[:1].reshape(())", "np.squeeze(y[:1])"])
@pytest.mark.parametrize("change", ["y[0] = 9", "for i in range(len(x)): y[i] += v"])
def test_a_view_of_rank_zero_is_never_stale(view, change):
    source = f"import numpy as np\ndef f(x):\n y = x * 1\n v = {view}\n {change}\n return v + y"
    with pytest.raises(suffice.Error, match="its array has since been assigned into"):
        suffice.jit(source)(X)
    agree(source.replace(view, f"{view}.copy()"), X)


def test_a_view_of_rank_zero_is_read_before_its_array_changes():
    agree("def f(x):\n y = x * 1\n y[..., 1] = y[..., 0] + y[..., 2]\n return y", X)


@agrees((X, Y), (X.astype(np.float32), Y.astype(np.float32)))
def test_out_and_where(x, y):
    ratio = np.divide(y, x, out=np.zeros_like(x), where=x > 0)
    same = np.maximum(x, 0, out=x)
    np.add(same, y, y)
    np.square(y[:3], out=y[1:4])
    np.negative(x, out=ratio, where=y > 4)
    np.clip(y, -1, 3, out=y)
    totals = np.ones(2, x.dtype)
    np.max(np.stack([x, y]), axis=1, out=totals)
    return ratio, totals, np.sum(np.stack([x, y]) > 0, 0, where=y > 0, out=np.zeros(7, np.int64))


@agrees((X, Y))
def test_a_mask_that_is_its_own_output(x, y):
    mask = x > 0
    return np.greater(y, 1, out=mask, where=mask)


@refused("`out` must have the result's dtype, f32", X.astype(np.float32))
def test_a_reduction_into_another_dtype(x):
    return np.cumsum(x, out=np.zeros(len(x)))


@agrees(A)
def test_where_does_not_mask_the_output_of_a_reduction(a):
    return np.max(a, 0, keepdims=True, where=a > 0, initial=0, out=a[:1])
