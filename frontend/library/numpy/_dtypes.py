"""Dtypes and their limits."""

import _core
from _core import DType, Value

dtype = _core.dtype
bool = _core.boolean
bool_ = _core.boolean
uint8 = _core.u8
int32 = _core.i32
int64 = _core.i64
int_ = _core.i64
intp = _core.i64
float32 = _core.f32
single = _core.f32
float64 = _core.f64
double = _core.f64

True_ = _core.boolean(True)
False_ = _core.boolean(False)


class finfo:
    def __init__(self, dtype: DType) -> None:
        real = _core.dtype(dtype)
        if real.kind != "f":
            raise ValueError(f"{real.name} is not a float dtype")
        is_double = real.itemsize == 8
        self.dtype = real
        self.bits = 8 * real.itemsize
        self.nmant = 52 if is_double else 23
        self.precision = 15 if is_double else 6
        self.resolution = real(1e-15 if is_double else 1e-6)
        self.eps = real(2.220446049250313e-16 if is_double else 1.1920928955078125e-07)
        self.epsneg = self.eps / 2
        self.max = real(1.7976931348623157e308 if is_double else 3.4028234663852886e38)
        self.min = -self.max
        self.tiny = real(2.2250738585072014e-308 if is_double else 1.1754943508222875e-38)
        self.smallest_normal = self.tiny
        self.smallest_subnormal = self.tiny * self.eps


class iinfo:
    def __init__(self, int_type: DType) -> None:
        whole = _core.dtype(int_type)
        if whole.kind != "i" and whole.kind != "u":
            raise ValueError(f"{whole.name} is not an integer dtype")
        self.dtype = whole
        self.bits = 8 * whole.itemsize
        self.max = 255 if self.bits == 8 else 2147483647 if self.bits == 32 else 9223372036854775807
        self.min = 0 if self.bits == 8 else -self.max - 1


class errstate:
    """Compiled code never warns, so only a request to do more than that is refused."""

    def __init__(self, **settings: str) -> None:
        for setting in settings.values():
            if setting != "ignore" and setting != "warn":
                raise NotImplementedError(f"errstate supports 'ignore' and 'warn', not '{setting}'")

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: Value) -> None:
        return None


def seterr(**settings: str) -> None:
    errstate(**settings)
