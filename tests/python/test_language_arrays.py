"""Promotion, indexing, products, and assignment with its aliases, against NumPy."""

import itertools

import numpy as np
import pytest
from language import CUBE, EMPTY, A, X, Y, agrees, compare, refused
from oracle import IMPORTS, all_agree

DTYPES = [np.bool_, np.uint8, np.int32, np.int64, np.float32, np.float64]
INDICES = [
    *("1", "-1", "1, 2", "1, 2, 3", ":, 1", "..., -2", "1, ..., None", "None, :, None, 2"),
    *("1:, ::2", "::-1, 1:3, ::-2", "i", "i, j", ":, i", "i, :, j", "1, :, j", ":, i, j"),
    *("i[:, None], j", "..., j", "None, i, None, j", "[2, 0], 1:", "rows", "rows, 1", "a > 30"),
    *(":, a[0] > 7", "rows, :, 2", "()", "...", "k", "k:, :k"),
]
INDEX_ARGUMENTS = {
    "a": CUBE,
    "i": np.array([2, 0, -2]),
    "j": np.array([1, 3, 0], np.int32),
    "rows": np.array([True, False, True]),
    "k": 1,
}


@pytest.mark.parametrize("dtype", DTYPES)
def test_promotion(dtype):
    others = {f"y{n}": np.array([1, 2, 1]).astype(other) for n, other in enumerate(DTYPES)}
    expressions = [f"x {op} {name}" for name in others for op in ("+", "*", "/", "<")]
    expressions += ["x + 2", "x * 2.5", "x + True", "x / 3", "x < 300", "x == -1", "x + y3[0]"]
    expressions += ["x * y5[0]", "x + k", "x * r", "np.where(x > 1, x, 0.5)", "x.sum()", "abs(x)"]
    all_agree(expressions, x=np.array([3, 0, 100]).astype(dtype), k=3, r=0.1, **others)


def test_python_numbers():
    all_agree(
        [
            *("a / b", "a // b", "a % b", "-a // b", "a ** 2", "a ** -1", "2 ** -2", "a << 2"),
            *("t + t", "t & t", "-t", "+t", "t * 2.5", "a < r", "a == 7.0", "r // 2", "-r % 2"),
            *("-a**2", "2**b**2", "1_000 + 0x10 + 0o7 + 0b11", "4.0e-9 * a + 1E3", ".5 + 5."),
        ],
        rtol=1e-15,
        a=7,
        b=2,
        r=5.5,
        t=True,
    )


def test_reading_by_index():
    all_agree([f"a[{index}]" for index in INDICES], **INDEX_ARGUMENTS)


@pytest.mark.parametrize("value", ["-1", "a[{}] * 2 + 1"])
def test_assigning_by_index(value):
    lines = [
        f"    b{n} = a.copy(); b{n}[{index}] = {value.format(index)}"
        for n, index in enumerate(INDICES)
    ]
    results = ", ".join(f"b{n}" for n in range(len(INDICES)))
    header = f"{IMPORTS}\ndef f({', '.join(INDEX_ARGUMENTS)}):"
    compare("\n".join([header, *lines, f"    return {results}"]), [tuple(INDEX_ARGUMENTS.values())])


def test_slices_at_every_length():
    bounds = ["", "0", "2", "-1", "-3", "k", "len(x) - 2"]
    slices = [f"x[{a}:{b}:{c}]" for a, b in itertools.product(bounds, bounds) for c in ("", "-2")]
    source = f"def f(x, k):\n    return {', '.join(slices)}"
    compare(source, [(X[:n], k) for n in (0, 2, 3, 7) for k in (-9, -2, 1, 9)] + [(X[:1], 0)])


def test_products():
    all_agree(
        [
            *("a @ v", "v @ a.T", "v @ v", "a @ a.T", "a @ c", "c.transpose(0, 2, 1) @ v"),
            *("(a > 0) @ (v > 0)", "a[:, :1] @ a[:1]", "np.einsum('ij,kj->ik', a, a)"),
            *("np.einsum('ii', a[:, :3])", "np.einsum('ii->i', a[:, 1:])", "np.einsum('ji', a)"),
            *("np.einsum('i,ij,j', v[:3], a, v)", "np.einsum('...j,j->...', a, v)"),
            *("np.einsum('bij,bi->jb', c, a)", "np.einsum('i,j', v, v)"),
        ],
        a=A,
        v=X[:4],
        c=CUBE,
    )


@agrees((X, Y), (X, Y[:1]), (X[:1], Y), (EMPTY, Y[:1]), (A, X[:4]), (A[:, :1], X), (X[::-2], Y[:4]))
def test_broadcasting(a, b):
    return a * b + 1


@agrees(X, X[:2])
def test_computed_extents(x):
    n = len(x)
    lagged = np.concatenate([[0.0], x[:-1]])
    return x[1:] - x[: n - 1], x - lagged, np.ones(n - 1) * x[1:], x - x[:1], x[x > 0] * x[x > 0]


@agrees((X[:5], A))
def test_packed_parameters(theta, a):
    return a @ theta[:-1] + theta[-1], theta[1:].reshape(2, -1)


@agrees(X)
def test_aliases_see_a_change(x):
    a = x * 2
    b = a
    c = a.copy()
    head = a[:3]
    picked = a[[0, 1]]
    first = a[0]
    b[0] = 100
    head += 1
    return a, b, c, head, picked, first


@agrees(A)
def test_views_write_through(a):
    a = a.copy()
    row = a[1]
    row[2] = 50
    a.T[0] *= 2
    a[2][1:][::2] = 7
    for line in a:
        line -= line[0]
    v = np.zeros(6)
    v.reshape(2, 3)[1] = 1
    diagonal = np.diagonal(a)
    a[0, 0] = 5
    return a, row, v, diagonal


@agrees((X, Y))
def test_the_callers_array_changes(x, y):
    def clear(v):
        v[v < 0] = 0

    clear(x)
    y[1:] += y[:-1]


@agrees((X, 1.0), (X, -1.0))
def test_assignment_in_a_branch(x, a):
    out = np.zeros_like(x)
    view = out[2:]
    if a > 0:
        out[3] = a
    else:
        view[:] = x[2:]
    return out, view


@agrees(X, X[:2])
def test_recurrence_in_place(x):
    out = np.empty(len(x))
    out[0] = x[0]
    for t in range(1, len(x)):
        out[t] = 0.5 * out[t - 1] + x[t]
    return out


@agrees((X, 3), (X, 4), (X, 0))
def test_swapped_buffers(x, steps):
    old, new = x.copy(), np.zeros(len(x))
    for _ in range(steps):
        new[1:-1] = 0.5 * (old[2:] + old[:-2])
        old, new = new, old
    return old, new


@agrees(X)
def test_casts_on_assignment(x):
    whole = np.zeros(len(x), dtype=int)
    whole[:] = x
    whole[[0, 0, 1]] += 1
    single = x.astype(np.float32)
    single *= x
    return whole, single


@agrees(X)
def test_lists_share_their_arrays(x):
    a = x.copy()
    items = [a, a + 1]
    same = items
    same.append(x)
    items[0][0] = 9
    items += [a]
    numbers = [1.0] * 7
    numbers += x  # NumPy's addition comes before the list's
    return a, len(same), items[-1], same.pop(1), numbers


@refused("assigns into 'b', which on some paths is also 'a'", X, 1.0)
def test_alias_that_depends_on_a_branch(x, s):
    a = x * 2
    b = a if s > 0 else x * 3
    b[0] = 1
    return a


@refused("on some paths is also 'previous'", X)
def test_alias_from_the_last_iteration(x):
    current = x.copy()
    previous = x * 2
    total = 0.0
    for i in range(len(x)):
        current[i] = 0
        total += previous[i]
        previous = current
    return total


@refused("on some paths is also 'saved'", X)
def test_appended_array_that_changes(x):
    saved = []
    state = np.zeros(2)
    for v in x:
        state += v
        saved.append(state)
    return np.array(saved)


@refused("depends on its layout in memory", A)
def test_write_through_a_reshape(a):
    a.reshape(-1)[0] = 1
    return a


@refused("7 (the length of 'x') does not agree with 3 (the length of 'y')", X, Y[:3])
def test_lengths_that_disagree(x, y):
    return x + y


@refused("index 7 is out of bounds", X, 7)
def test_index_out_of_bounds(x, i):
    return x[i]


@refused("an index must be an integer, not a float", X, 1.0)
def test_float_index(x, i):
    return x[i]


@refused("cannot take in place", np.arange(3))
def test_float_into_integers(k):
    k += 0.5


@refused("300 is out of bounds for u8", np.zeros(2, np.uint8), 300)
def test_python_integer_that_does_not_fit(x, k):
    return x + k


@refused("negative integer power", np.array([1, -1]))
def test_negative_integer_power(k):
    return 2**k


@refused("expected 2 items to unpack, but there are 7 (the length of 'theta')", X)
def test_unpacking_the_wrong_length(theta):
    a, b = theta
    return a + b
