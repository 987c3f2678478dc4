"""Special functions. Like SciPy's, they compute in f64 unless every argument is f32."""

import _core
import numpy as np
from _core import Array, ArrayLike, Axes, Function
from numpy._elementwise import _floating
from numpy._reductions import _inexact as _real


def _reals(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    x, y = _real(x), _real(y)
    dtype = np.result_type(x, y)
    return np.asarray(x, dtype), np.asarray(y, dtype)


def _narrow_reals(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """For the functions that promote as NumPy's do, so that `f32` and a number give `f32`."""
    dtype = np.result_type(np.result_type(x, y), _core.f32)
    return np.asarray(x, dtype), np.asarray(y, dtype)


def _of_one(function: Function) -> Function:
    return lambda x: function(_real(x))


def _of_two(function: Function) -> Function:
    return lambda x, y: function(*_reals(x, y))


def _in_double(function: Function) -> Function:
    """For a formula whose steps would lose too much in f32."""

    def rounded(*arguments: ArrayLike) -> Array:
        dtype = np.result_type(*[_real(each) for each in arguments])
        return np.asarray(function(*[np.asarray(each, _core.f64) for each in arguments]), dtype)[()]

    return rounded


gamma = _of_one(_core.gamma)
gammaln = _of_one(_core.gammaln)
digamma = _of_one(_core.digamma)
erf = _of_one(_core.erf)
erfc = _of_one(_core.erfc)
erfcx = _of_one(_core.erfcx)
ndtr = _of_one(_core.ndtr)
log_ndtr = _of_one(_core.log_ndtr)
expit = _of_one(_core.expit)
softplus = _of_one(_core.softplus)
i0e = _of_one(_core.i0e)
i1e = _of_one(_core.i1e)
log1p = _of_one(_core.log1p)
expm1 = _of_one(_core.expm1)
exp2 = _of_one(_core.exp2)
cbrt = _of_one(_core.cbrt)
betaln = _of_two(_core.betaln)
xlogy = _of_two(_core.xlogy)
xlog1py = _of_two(_core.xlog1py)
psi = digamma


def loggamma(z: ArrayLike) -> Array:
    z = _real(z)
    return _core.where(z < 0, np.nan, _core.gammaln(z))


def polygamma(n: int, x: ArrayLike) -> Array:
    x = np.asarray(x, _core.f64)
    n = _core.constant(n)
    return _core.digamma(x) if n == 0 else _core.polygamma(float(n), x)


def multigammaln(a: ArrayLike, d: int) -> Array:
    a = np.asarray(a, _core.f64)
    if _core.any(a <= 0.5 * (d - 1)):
        raise ValueError("multigammaln needs a > (d - 1) / 2")
    terms = _core.gammaln(a[..., None] - 0.5 * _core.arange(_core.index(d)))
    return 0.25 * d * (d - 1) * 1.1447298858494002 + _core.sum(terms, -1)


def _gamma_sign(x: ArrayLike) -> Array:
    return _core.where((x < 0) & (_core.floor(x) % 2 != 0), -1.0, 1.0)


def _beta(a: ArrayLike, b: ArrayLike) -> Array:
    """The quotient of gammas is the more accurate, for as long as they stay in range."""
    first, second, joint = _core.gamma(a), _core.gamma(b), _core.gamma(a + b)
    quotient = first / joint * second
    smallest = np.minimum(np.minimum(abs(first), abs(second)), abs(joint))
    sign = _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(a + b)
    is_ordinary = np.isfinite(quotient) & (quotient != 0) & (smallest > 1e-300)
    return _core.where(is_ordinary, quotient, sign * _core.exp(_core.betaln(a, b)))


beta = _in_double(_beta)


def factorial(n: ArrayLike) -> Array:
    n = np.asarray(n, _core.f64)
    return _core.where(n < 0, 0.0, _core.gamma(n + 1))


def _choose(n: ArrayLike, k: ArrayLike) -> Array:
    ways = 1 / ((n + 1) * _beta(n - k + 1, k + 1))
    is_whole = (_core.floor(n) == n) & (_core.floor(k) == k)
    return _core.where(is_whole, _core.rint(ways), ways)


def comb(N: ArrayLike, k: ArrayLike) -> Array:
    N, k = np.asarray(N, _core.f64), np.asarray(k, _core.f64)
    return _core.where((k >= 0) & (k <= N), _choose(N, k), 0.0)


def _binom(n: ArrayLike, k: ArrayLike) -> Array:
    is_whole = (_core.floor(n) == n) & (_core.floor(k) == k)
    ways = _core.where(is_whole & ((k < 0) | (k > n)), 0.0, _choose(n, k))
    return _core.where((n < 0) & (_core.floor(n) == n), np.nan, ways)


def binom(x: ArrayLike, y: ArrayLike) -> Array:
    return _in_double(_binom)(*_narrow_reals(x, y))


def log_expit(x: ArrayLike) -> Array:
    return -_core.softplus(-_real(x))


def logit(x: ArrayLike) -> Array:
    x = _real(x)
    # Near one half the quotient is near 1, where log would magnify its rounding.
    is_central = (x > 0.3) & (x < 0.65)
    return _core.where(is_central, 2 * _core.arctanh(2 * x - 1), _core.log(x / (1 - x)))


def _unscaled(scaled: Function) -> Function:
    def function(x: ArrayLike) -> Array:
        # In two halves, since exp(x) overflows before the product does.
        half = _core.exp(0.5 * _core.abs(x))
        return scaled(x) * half * half

    return _in_double(function)


i0 = _unscaled(_core.i0e)
i1 = _unscaled(_core.i1e)


def exprel(x: ArrayLike) -> Array:
    x = _real(x)
    return _core.where(x == 0, 1, _core.where(x == np.inf, x, _core.expm1(x) / x))


def cosm1(x: ArrayLike) -> Array:
    return 0 - 2 * np.square(_core.sin(0.5 * _real(x)))  # a zero is positive


def entr(x: ArrayLike) -> Array:
    x = _floating(x)
    return _core.where(x < 0, -np.inf, _core.xlogy(-x, x))


def _rel_entr(x: ArrayLike, y: ArrayLike) -> Array:
    is_near = (x > 0.5 * y) & (x < 2 * y)
    ratio = x / y
    is_normal = (ratio > 2.3e-308) & (ratio < np.inf)
    logarithm = _core.where(is_normal, _core.log(ratio), _core.log(x) - _core.log(y))
    inside = x * _core.where(is_near, _core.log1p((x - y) / y), logarithm)
    edge = _core.where((x == 0) & (y >= 0), 0.0, np.inf)
    return _core.where(((x > 0) & (y > 0)) | np.isnan(x) | np.isnan(y), inside, edge)


def rel_entr(x: ArrayLike, y: ArrayLike) -> Array:
    return _in_double(_rel_entr)(*_narrow_reals(x, y))


def boxcox(x: ArrayLike, lmbda: ArrayLike) -> Array:
    x, lmbda = _narrow_reals(x, lmbda)
    logarithm = _core.log(x)
    return _core.where(_core.abs(lmbda) < 1e-19, logarithm, _core.expm1(lmbda * logarithm) / lmbda)


def _peak(a: ArrayLike, axis: Axes) -> Array:
    """What to subtract so that no exponential overflows."""
    peak = _core.max(a, axis, True, may_be_empty=True)
    return _core.where(np.isfinite(peak), peak, 0)


def logsumexp(
    a: ArrayLike, axis: Axes = None, b: ArrayLike = None, keepdims: bool = False
) -> Array:
    a = _real(_core.with_rank(a, 1))
    if b is not None:
        a = _core.where(_core.equal(b, 0), -np.inf, a)
    peak = _peak(a, axis)
    terms = _core.exp(a - peak)
    if b is None:
        # A largest term is exactly 1. Summing the others apart keeps their digits.
        ones = _core.astype(a == peak, a.dtype)
        others = _core.sum(terms - ones, axis, True) + (_core.sum(ones, axis, True) - 1)
        result = _core.log1p(others) + peak
    else:
        result = _core.log(_core.sum(b * terms, axis, True)) + peak
    return result if keepdims else np.squeeze(result, axis)[()]


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    x = _real(_core.with_rank(x, 1))
    terms = _core.exp(x - _core.max(x, axis, True))
    return terms / _core.sum(terms, axis, True)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    x = _real(_core.with_rank(x, 1))
    shifted = x - _peak(x, axis)
    return shifted - _core.log(_core.sum(_core.exp(shifted), axis, True))
