"""The library's NumPy and math, against the real ones."""

import numpy as np
import pytest
import suffice
from oracle import agree, all_agree

DTYPES = [np.bool_, np.uint8, np.int32, np.int64, np.float32, np.float64]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, np.inf, -np.inf, np.nan, 1e-30, 1e30]


def sample(rng, shape, dtype):
    if dtype is np.bool_:
        return rng.random(shape) < 0.5
    if np.issubdtype(dtype, np.integer):
        return rng.integers(0 if dtype is np.uint8 else -9, 10, shape).astype(dtype)
    return rng.normal(0, 3, shape).astype(dtype)


def with_special_values(rng, dtype):
    """Two vectors, which for floats pair every special value with every other."""
    x, y = sample(rng, 37, dtype), sample(rng, 37, dtype)
    if np.issubdtype(dtype, np.floating):
        special = np.array(SPECIAL, dtype)
        x = np.concatenate([x, np.repeat(special, len(special))])
        y = np.concatenate([y, np.tile(special, len(special))])
    return x, y


def ulps(dtype, count):
    """NumPy computes in float16 for one-byte inputs."""
    real = {np.bool_: np.float16, np.uint8: np.float16, np.float32: np.float32}.get(dtype, float)
    return count * float(np.finfo(real).eps)


def calls(names, arguments):
    return [f"np.{name}({arguments})" for name in names.split()]


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_ufuncs(rng, dtype):
    x, y = with_special_values(rng, dtype)
    expressions = calls("abs absolute fabs floor ceil trunc rint isnan isinf isfinite", "x")
    expressions += calls("signbit logical_not real imag nan_to_num isposinf isneginf", "x")
    expressions += calls("add multiply divide true_divide maximum minimum fmax fmin", "x, y")
    expressions += calls("equal not_equal less less_equal greater greater_equal", "x, y")
    expressions += calls("logical_and logical_or logical_xor heaviside copysign isclose", "x, y")
    expressions += ["np.where(x > y, x, y)", "np.clip(x, y, None)", "np.clip(x, 1, 3)"]
    expressions += ["np.select([x > 2, x > 0], [x, y], 7)", "np.allclose(x, y)"]
    if dtype is not np.bool_:
        expressions += calls("negative positive sign square round conj fix", "x")
        expressions += calls("subtract floor_divide remainder mod fmod", "x, y")
        expressions += ["*np.divmod(x, y)", "*np.modf(x)", "np.round(x, 2)", "np.round(x, -1)"]
    if np.issubdtype(dtype, np.floating):
        expressions += calls("sqrt reciprocal spacing deg2rad rad2deg radians degrees", "x")
        expressions += ["np.nextafter(x, y)", "*np.frexp(x)", "np.ldexp(x, 3)"]
        expressions += ["np.polyval(y[:4], x)", "np.nan_to_num(x, nan=1, posinf=2, neginf=3)"]
    else:
        expressions += calls("bitwise_and bitwise_or bitwise_xor", "x, y") + ["np.invert(x)"]
    if np.issubdtype(dtype, np.integer):
        expressions += calls("gcd lcm left_shift right_shift", "x, y") + ["np.power(x, abs(y))"]
    all_agree(expressions, x=x, y=y)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rounded_ufuncs(rng, dtype):
    x, y = with_special_values(rng, dtype)
    expressions = calls("sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan", "x")
    expressions += calls("arcsin acos atan sinh cosh tanh arcsinh acosh atanh", "x")
    expressions += calls("arctan2 hypot float_power", "x, y")
    all_agree(expressions, rtol=ulps(dtype, 4), atol=1e-44, x=x, y=y)
    near_zero = calls("logaddexp logaddexp2", "x, y") + ["np.sinc(x)"]
    all_agree(near_zero, rtol=ulps(dtype, 4), atol=ulps(dtype, 2), x=x, y=y)


def test_python_numbers_are_weak_until_a_ufunc_has_seen_them():
    expressions = ["x * math.sqrt(a)", "x * np.sqrt(a)", "np.clip(x, 0, a)", "np.maximum(x, a)"]
    expressions += ["x * np.square(a)", "x * np.floor(a)", "x * math.floor(a)", "x * np.pi"]
    expressions += ["x / x.size", "x * np.mean(x)", "x * x[0].item()", "np.heaviside(x, a)"]
    all_agree(expressions, x=np.array([1, 0, -3, 8], np.float32), a=6.25)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions_in_every_dtype(rng, dtype):
    names = "sum mean var std min max any all argmin argmax count_nonzero cumsum"
    expressions = calls(names, "x, axis=1") + ["np.prod(x[:, :3], -1)", "np.cumprod(x[:, :3], 1)"]
    expressions += ["np.diff(x)", "x.sum()", "x.argmax()", "np.trace(x)", "x @ x.T"]
    all_agree(
        expressions,
        rtol=ulps(dtype if dtype is np.float32 else float, 200),
        x=abs(sample(rng, (5, 19), dtype)),
    )


@pytest.mark.parametrize("axis", ["None", "0", "-1", "(0, 2)"])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions_over_axes(rng, axis, keepdims):
    names = "sum prod mean var std min max ptp count_nonzero average"
    names += "" if "(" in axis else " argmin argmax"
    x = rng.random((3, 4, 9)).transpose(1, 0, 2)[::-1, :, ::2]
    all_agree(calls(names, f"x, axis={axis}, keepdims={keepdims}"), rtol=1e-14, x=x)


def test_reductions_with_nan_and_options(rng):
    x = rng.random((4, 6))
    x[0], x[1, 2], x[2, 1:] = np.nan, np.nan, np.nan
    w = rng.random((4, 6))
    expressions = calls("nansum nanprod nanmean nanvar nanstd nanmax nanmin", "x, axis=1")
    expressions += calls("argmax argmin max min", "x, 1") + ["np.nanvar(x, 1, ddof=1)"]
    expressions += ["w.var(ddof=1)", "w.std(0, ddof=4)", "np.sum(w, where=w > 0.5)"]
    expressions += ["np.mean(w, 1, where=w > 0.2)", "np.average(w, 1, w[0])", "np.trapezoid(w)"]
    expressions += ["np.average(w, weights=w)", "np.trapezoid(w, w[0].cumsum())"]
    expressions += ["np.sum(w > 0.5, dtype=np.float32)", "np.cov(w)", "np.cov(w[0], w[1])"]
    expressions += ["np.cov(w, rowvar=False, bias=True)", "np.corrcoef(w)", "np.cov(w[0])"]
    expressions += ["np.logaddexp.reduce(w)", "np.add.reduce(w, 1)", "np.subtract.outer(w[0], w)"]
    expressions += ["np.maximum.accumulate(w, 1)", "np.logaddexp.accumulate(w[0])"]
    all_agree(expressions, rtol=1e-12, x=x, w=w)


@pytest.mark.parametrize("cpu", ["avx512", "avx2", "sse2"])
def test_every_length_around_each_vector_width(rng, cpu, monkeypatch):
    monkeypatch.setenv("SUFFICE_CPU", cpu)
    source = "def f(x): return x.var(), x.argmax(), np.cumsum(x), np.diff(x), np.sort(x)"
    compiled = suffice.jit(f"import numpy as np\n{source}")
    for length in [*range(1, 36), 63, 64, 65, 127, 128, 129]:
        x = rng.normal(size=length)
        variance, position, running, steps, ordered = compiled(x)
        assert variance == pytest.approx(x.var(), rel=1e-14)
        assert position == x.argmax()
        np.testing.assert_array_equal(running, np.cumsum(x))
        np.testing.assert_array_equal(steps, np.diff(x))
        np.testing.assert_array_equal(ordered, np.sort(x))


@pytest.mark.parametrize(
    ("cpu", "dtype"), [("avx2", np.float32), ("avx2", np.uint8), ("sse2", np.float64)]
)
def test_ufuncs_at_narrower_widths(rng, cpu, dtype, monkeypatch):
    monkeypatch.setenv("SUFFICE_CPU", cpu)
    test_exact_ufuncs(rng, dtype)
    test_rounded_ufuncs(rng, dtype)


def test_empty_arrays():
    expressions = calls("sum prod mean var any all cumsum diff sort count_nonzero flatnonzero", "x")
    all_agree(
        [
            *expressions,
            "np.bincount(k)",
            "x @ x",
            "x.max(initial=2)",
            "np.tile(x, 2)",
        ],
        x=np.zeros(0),
        k=np.zeros(0, int),
    )


def test_counting_and_searching(rng):
    x, k = rng.normal(size=23).round(1), rng.integers(0, 5, 23)
    expressions = ["np.bincount(k)", "np.bincount(k, minlength=9)", "np.bincount(k, k * 0.5)"]
    expressions += ["np.argsort(x, kind='stable')", "np.median(x)", "np.median(k[1:])"]
    expressions += ["np.sort(np.where(k == 0, np.nan, x))", "np.isin(k, [1, 3])"]
    expressions += [f"np.searchsorted(np.arange(4), k, '{side}')" for side in ("left", "right")]
    expressions += ["*np.nonzero(k)", "*np.where(k > 2)", "np.argwhere(k[:20].reshape(4, 5))"]
    expressions += ["np.interp(x, [-1, 0, 0.5], [3, 1, 2])", "np.interp(x, [0, 1], [1, 2], 7, 8)"]
    expressions += ["np.array_equal(k, k)", "np.array_equal(k, k[1:])", "np.diff(x, 2, prepend=0)"]
    all_agree(expressions, x=x, k=k)


def test_creation(rng):
    expressions = ["np.zeros(n)", "np.ones((n, 2), int)", "np.full(n, 2)", "np.full((2, 4), x[0])"]
    expressions += ["np.zeros_like(x, bool)", "np.ones_like(x)", "np.full_like(x, 2, np.int32)"]
    expressions += ["np.empty((n, 0))", "np.empty_like(x).shape[1]", "np.array(n, ndmin=2)"]
    expressions += ["np.arange(n)", "np.arange(n, 0, -2)", "np.arange(0.1, n, 0.7)"]
    expressions += ["np.arange(n, 1)", "np.arange(n, dtype=float)", "np.arange(1, 20, n)"]
    expressions += ["np.linspace(0.1, 2, n)", "np.linspace(0, 1, n, endpoint=False)"]
    expressions += ["np.linspace(2, 3, 1)", "np.linspace(x[0], x[1], 3)", "np.identity(2, int)"]
    expressions += ["np.eye(n)", "np.eye(2, n, 1)", "np.tri(n, k=-1)", "np.tril(x)"]
    expressions += ["np.triu(x, 1)", "*np.tril_indices(n)", "*np.triu_indices(3, 1)"]
    expressions += ["np.diag(x)", "np.diag(x, 2)", "np.diag(x, -1)", "np.diag(x[0])"]
    expressions += ["np.diag(x[0], 1)", "np.diag(x[0], -2)", "*np.meshgrid(x[0], x[:, 0])"]
    expressions += ["*np.meshgrid(x[0], x[:, 0], indexing='ij')", "np.vander(x[0], 3)"]
    expressions += ["np.array([[n, 1.5], [x[0, 0], True]])", "np.asarray(x, np.float32)"]
    all_agree(expressions, x=rng.normal(size=(3, 4)), n=5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_shapes(rng, order):
    expressions = [
        "x.T",
        "x.mT",
        "x.reshape(-1, 6)",
        "x.reshape((4, -1))",
        "x.flatten()",
        "x.flatten('F')",
        "x.reshape(4, 6, order='F')",
        "x.itemsize",
        "x.min(1, initial=0)",
    ]
    expressions += ["x.transpose(1, 0, 2)", "x.swapaxes(0, -1)", "np.moveaxis(x, 0, -1)"]
    expressions += ["np.moveaxis(x, [0, 1], [2, 0])", "np.expand_dims(v, (0, 2))", "np.ndim(x)"]
    expressions += ["np.squeeze(x[:1, :, :1])", "np.squeeze(x[:1], 0)", "np.size(x, 1)"]
    expressions += ["np.atleast_1d(v[0])", "np.atleast_2d(v)", "np.flip(x)", "np.flip(x, 1)"]
    expressions += ["np.concatenate([x, x], -1)", "np.concatenate(x)", "np.append(x, 1)"]
    expressions += ["np.stack([v, 2 * v], 1)", "np.hstack([v, 1])", "np.vstack([x[0], v])"]
    expressions += ["np.column_stack([v, x[0].T])", "np.r_[0, v, [1, 2]]", "np.c_[v, v]"]
    expressions += ["*np.split(v, 2)", "*np.split(x, [1, 3], 2)", "*np.array_split(v, 3)"]
    expressions += ["np.take(x, [2, -1], 1)", "np.take(x, 7)", "np.roll(x, 5)", "np.roll(x, -1, 1)"]
    expressions += ["np.repeat(x, 2, 1)", "np.repeat(v, [1, 0, 3, 2])", "np.tile(v, (2, 3))"]
    expressions += ["np.delete(x, 1, 1)", "np.insert(v, 1, 9)", "np.broadcast_to(v, (2, 4))"]
    expressions += ["np.take_along_axis(x, x.argmax(1, keepdims=True), 1)", "np.isscalar(v)"]
    all_agree(
        expressions, x=np.asarray(rng.normal(size=(2, 3, 4)), order=order), v=rng.normal(size=4)
    )


def test_products(rng):
    expressions = ["np.dot(x, v)", "v.dot(v)", "np.dot(2, v)", "np.dot(x[0], x.mT)"]
    expressions += ["np.inner(x, x[0])", "np.vdot(x, x)", "np.vecdot(x, v)", "np.outer(v, x)"]
    expressions += ["np.tensordot(x, x[0])", "np.tensordot(x, x, ([0, 2], [0, 2]))"]
    expressions += ["np.einsum('ijk,k->ji', x, v, optimize=True)", "np.trace(x, 1, 1, 2)"]
    expressions += ["np.kron(x[0], v)", "np.cross(x[..., :3], v[1:])", "np.matmul(x, x.mT)"]
    all_agree(expressions, x=rng.integers(-9, 9, (2, 3, 4)) * 0.5, v=rng.integers(-9, 9, 4))


def test_functions_that_assign(rng):
    source = """
        import numpy as np
        def f(k, w):
            totals, highest, square = np.zeros(5), np.empty(5), np.outer(w[:3], w[:3])
            highest.fill(-1.0)
            np.add.at(totals, k, w)
            np.maximum.at(highest, k, w)
            np.fill_diagonal(square, 7)
            alias, copied = np.asarray(totals), np.array(totals)
            alias[0] = -1
            highest.sort()
            return totals, highest, square, copied
    """
    agree(source, rng.integers(-5, 5, 30), rng.integers(0, 99, 30) / 8)


def test_limits_of_dtypes():
    fields = "eps epsneg max min tiny smallest_subnormal resolution bits nmant precision".split()
    expressions = [f"np.finfo({d}).{field}" for d in ("float", "x.dtype") for field in fields]
    for dtype in ("np.uint8", "np.int32", "int"):
        expressions += [f"np.iinfo({dtype}).min", f"np.iinfo({dtype}).max"]
    all_agree(expressions, x=np.float32(1))


def test_math():
    names = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh "
    names += "tanh asinh atanh erf erfc gamma lgamma fabs degrees radians isnan isinf isfinite "
    expressions = [f"math.{name}(x)" for name in (names + "floor ceil trunc").split()]
    names = "atan2 copysign fmod nextafter pow log hypot isclose ldexp"
    expressions += [f"math.{name}(x, n)" for name in names.split()]
    expressions += ["*math.frexp(x)", "*math.modf(x)", "math.prod([x, n])", "math.acosh(n)"]
    expressions += ["math.factorial(n)", "math.comb(62, 4 * n)", "math.gcd(n, -21)", "math.tau"]
    all_agree(expressions, rtol=2e-15, x=0.3, n=7)


def test_a_polynomial_regression_reduces(rng):
    x, y, w = rng.normal(size=(3, 20))
    model = suffice.jit("sum((y - polyval(w, x)) ** 2)").bind(x=x, y=y, w=suffice.f64[4])
    assert model.reduced
    assert model(w[:4]) == pytest.approx(np.sum((y - np.polyval(w[:4], x)) ** 2), rel=1e-13)
    all_agree(["np.polyval(w, x)"], w=w, x=x)


def test_one_hot():
    source = "from suffice import one_hot\ndef f(k, p): return one_hot(k), one_hot(k, len(p)) @ p"
    agree(source, np.array([2, 0, -1, 2]), np.array([0.5, 1.5, 2.5, 3.5]))


@pytest.mark.parametrize(
    ("expression", "kind", "message"),
    [
        ("np.swapaxes(x, 0, 1)", ValueError, "axis 1 is out of bounds"),
        ("np.split(x, 2)[0]", ValueError, "3 elements do not split into 2"),
        ("np.argmax(x[:0])", ValueError, "no elements|empty|zero-size"),
        ("np.bincount(x.astype(int))", ValueError, "negative"),
        ("np.average(x, weights=x)", ValueError, "sum to zero"),
        ("np.squeeze(x, 0)", ValueError, "extent is 3"),
        ("np.quantile(x, 2)", ValueError, "from 0 to 1"),
        ("math.exp(x)", TypeError, "not arrays"),
        ("math.factorial(7 * len(x))", ValueError, "64 bits"),
    ],
)
def test_errors_point_at_the_call(expression, kind, message):
    source = f"import math\nimport numpy as np\ndef f(x):\n    return {expression}"
    with pytest.raises(kind, match=message) as caught:
        suffice.jit(source)(np.array([-1.0, 0.0, 1.0]))
    assert (caught.value.path, caught.value.line) == ("<string>", 4)


def test_squeeze_serves_any_number_of_rows():
    f = suffice.jit("def f(x, m): return ((x.squeeze() - m) ** 2).sum(), x.squeeze().ndim")
    assert [f(np.ones((n, 1)), 0.0) for n in (1, 300, 2)] == [(1, 0), (300, 1), (2, 1)]
    assert "f64[n,1]" in f.dump(suffice.f64["n", 1], 0.0).replace(" ", "")
    agree("def f(x): return x[1:].squeeze()", np.ones((2, 3)))


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_order_statistics(rng, dtype):
    a = sample(rng, (4, 5, 6), dtype)
    a[1, 2] = a[1, 2, 0]
    if dtype is np.float64:
        a[0, 0, :2] = np.nan
    expressions = calls("sort median", "a, axis=1") + [
        "np.argsort(a, 0, stable=True)",
        "np.sort(a)",
    ]
    expressions += ["np.quantile(a, [0, 0.3, 0.75, 1], axis=-1)", "np.percentile(a[1:], 42.5)"]
    expressions += [
        "*np.unique(a[:2], return_inverse=True, return_counts=True)",
        "np.unique(a[:0])",
    ]
    expressions += ["np.digitize(a, [-1, 0, 2])", "np.digitize(a, [-1, 0, 2], right=True)"]
    all_agree(expressions, rtol=1e-15, a=a)


def test_lines_pads_and_masks(rng):
    a, k = rng.normal(size=(3, 4)), np.array([0, 1, -1, 7, -(2**63), 2**63 - 1])
    expressions = ["np.apply_along_axis(lambda v: np.outer(v, v[:2]), 0, a)"]
    expressions += [
        "np.apply_along_axis(np.max, 1, a)",
        "np.fromiter((v * v for v in a[0]), float)",
    ]
    expressions += ["np.pad(a, 1)", "np.pad(a, ((0, 2), (1, 0)), constant_values=3)"]
    expressions += ["a[np.ix_(k[:3], a[0] > 0)]", "np.matvec(a, a[0])", "np.vecmat(a[:, 0], a)"]
    expressions += ["np.max(a, 0, where=a < 0, initial=-9)", "np.min(a[:0], 0, initial=2)"]
    expressions += ["np.bitwise_count(k)", "np.reciprocal(k[1:])", "a[0, 0].is_integer()"]
    all_agree(expressions, rtol=1e-14, a=a, k=k)
