"""Python's math: functions of one number at a time, which give Python numbers."""

import _core
import numpy as np
from _core import Array, Function, Value

pi = np.pi
e = np.e
tau = 2 * np.pi
inf = _core.inf
nan = _core.nan


def _real(x: Value) -> Array:
    if x.ndim != 0:
        raise TypeError("math's functions take numbers, not arrays; use NumPy's")
    return _core.f64(x)


def _of_one(function: Function) -> Function:
    return lambda x: _core.weak(function(_real(x)))


def _of_two(function: Function) -> Function:
    return lambda x, y: _core.weak(function(_real(x), _real(y)))


def _to_integer(function: Function) -> Function:
    return lambda x: int(function(_real(x)) if x.dtype.kind == "f" else x)


sqrt = _of_one(_core.sqrt)
cbrt = _of_one(_core.cbrt)
exp = _of_one(_core.exp)
exp2 = _of_one(_core.exp2)
expm1 = _of_one(_core.expm1)
log2 = _of_one(_core.log2)
log10 = _of_one(_core.log10)
log1p = _of_one(_core.log1p)
sin = _of_one(_core.sin)
cos = _of_one(_core.cos)
tan = _of_one(_core.tan)
asin = _of_one(_core.arcsin)
acos = _of_one(_core.arccos)
atan = _of_one(_core.arctan)
sinh = _of_one(_core.sinh)
cosh = _of_one(_core.cosh)
tanh = _of_one(_core.tanh)
asinh = _of_one(_core.arcsinh)
acosh = _of_one(_core.arccosh)
atanh = _of_one(_core.arctanh)
erf = _of_one(_core.erf)
erfc = _of_one(_core.erfc)
gamma = _of_one(_core.gamma)
lgamma = _of_one(_core.gammaln)
fabs = _of_one(_core.abs)
degrees = _of_one(np.degrees)
radians = _of_one(np.radians)
isnan = _of_one(np.isnan)
isinf = _of_one(np.isinf)
isfinite = _of_one(np.isfinite)
atan2 = _of_two(_core.arctan2)
copysign = _of_two(_core.copysign)
fmod = _of_two(_core.fmod)
nextafter = _of_two(_core.nextafter)
pow = _of_two(_core.pow)
floor = _to_integer(_core.floor)
ceil = _to_integer(_core.ceil)
trunc = _to_integer(_core.trunc)


def log(x: float, base: float | None = None) -> float:
    natural = _core.log(_real(x))
    return _core.weak(natural if base is None else natural / _core.log(_real(base)))


def hypot(*coordinates: float) -> float:
    length = _core.f64(0)
    for coordinate in coordinates:
        length = _core.hypot(length, _real(coordinate))
    return _core.weak(length)


def ldexp(x: float, i: int) -> float:
    return _core.weak(np.ldexp(_real(x), i))


def frexp(x: float) -> tuple[Value, ...]:
    return tuple([_core.weak(part) for part in np.frexp(_real(x))])


def modf(x: float) -> tuple[Value, ...]:
    return tuple([_core.weak(part) for part in np.modf(_real(x))])


def isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    tolerance = max(rel_tol * max(fabs(a), fabs(b)), abs_tol)
    return bool(a == b or (isfinite(a) and isfinite(b) and fabs(a - b) <= tolerance))


def prod(iterable: Value, *, start: Value = 1) -> Value:
    for factor in iterable:
        start = start * factor
    return start


def gcd(*integers: int) -> int:
    divisor = 0
    for integer in integers:
        divisor = int(np.gcd(divisor, _core.i64(_core.index(integer))))
    return divisor


def _count(n: int) -> int:
    n = int(_core.index(n))
    if n < 0:
        raise ValueError(f"{n} is negative, and so not a count")
    return n


def _times(a: int, b: int) -> int:
    """Python's integers would grow, where these would wrap."""
    if a > 9223372036854775807 // b:
        raise ValueError("the result does not fit in 64 bits; use lgamma")
    return a * b


def factorial(n: int) -> int:
    result = 1
    for factor in _core.loop(2, _count(n) + 1):
        result = _times(result, factor)
    return result


def comb(n: int, k: int) -> int:
    n, k = _count(n), _count(k)
    result = 1 if k <= n else 0
    for i in _core.loop(1, min(k, n - k) + 1):
        shared = gcd(result, i)
        result = _times(result // shared, (n - i + 1) // (i // shared))
    return result
