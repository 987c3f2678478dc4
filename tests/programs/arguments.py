"""Random arguments: dtypes, shapes, layouts and values."""

import dataclasses
import random

import numpy as np
from program import LAYOUTS, Argument, Call

DTYPES = [np.dtype(name) for name in ("bool", "uint8", "int32", "int64", "float32", "float64")]
# Either side of the widths of vectors, of unrolled axes and of tiles.
SHORT = [0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 7, 8, 9, 16, 17, 20]
FEW_ROWS = [0, 1, 2, 3, 5, 6, 7, 8, 11, 13, 15, 16, 17, 31, 32, 33, 47]
MANY_ROWS = [81, 95, 96, 97, 127, 128, 129, 150]
SHAPES = ["n"] * 6 + ["np"] * 4 + ["p", "p", "", "", "", "pq", "pn", "pp", "n1", "1p", "npq", "qnp"]


def special_values(dtype: np.dtype, is_extreme: bool) -> list[float]:
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return [0, 1, limits.max, limits.min, limits.max - 1, limits.max // 2 + 1]
    limits = np.finfo(dtype)
    extreme = [limits.max, -limits.max, limits.tiny, limits.smallest_subnormal, 1e-20, 1e20, 2**53]
    return [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, *extreme * is_extreme]


def values(rng: np.random.Generator, dtype: np.dtype, shape: list[int], style: str) -> np.ndarray:
    if dtype.kind == "b":
        return np.array(rng.random(shape) < 0.5)
    if dtype.kind != "f":
        array = rng.integers(0 if dtype.kind == "u" or style == "positive" else -6, 10, shape)
    elif style == "whole":
        array = rng.integers(-8, 9, shape) / 2
    else:
        array = rng.uniform(0.1 if style == "positive" else -3, 3, shape)
    array = np.array(array, dtype)
    if style in ("special", "extreme"):
        pool = np.array(special_values(dtype, style == "extreme"), dtype)
        share = (0.02, 0.3, 0.8)[rng.integers(3)]
        array = np.where(
            rng.random(shape) < share, pool[rng.integers(len(pool), size=shape)], array
        )
    return array


@dataclasses.dataclass
class Parameter:
    dtype: np.dtype
    axes: str  # a letter for each
    layout: str
    style: str
    is_weak: bool  # a Python number


class Signature:
    """The types of a function's arguments. `n` counts the rows, and `p` and `q` are short."""

    def __init__(self, choose: random.Random, is_smooth: bool = False):
        self.rng = np.random.default_rng(choose.getrandbits(32))
        self.rows = choose.choice(choose.choice([FEW_ROWS, FEW_ROWS, MANY_ROWS]))
        self.extents = {"p": choose.choice(SHORT), "q": choose.choice(SHORT[:10]), "1": 1}
        if choose.random() < 0.03:
            self.extents["p"] = choose.choice([33, 70, 257, 300])
        styles = ["plain", "positive", "whole"]
        styles += choose.choice([[], ["special"] * 3, [], ["special", "extreme", "extreme"]])
        dtypes = choose.choice([DTYPES, DTYPES + DTYPES[3:] * 2, DTYPES[5:], DTYPES[3::2]])
        if is_smooth:
            # JAX compiles each operation once for each shape, so there are few of them.
            self.rows, self.extents = 19, {"p": 3, "q": 3, "1": 1}
            styles, dtypes = styles[:2], DTYPES[5:]
        self.parameters = {}
        for name in "xyzw"[: choose.randint(2, 4)]:
            axes = choose.choice(SHAPES[:10] if name == "x" else SHAPES)
            layout = choose.choice(LAYOUTS) if choose.random() < 0.4 else "rows"
            self.parameters[name] = Parameter(
                choose.choice(dtypes), axes, layout, choose.choice(styles), choose.random() < 0.6
            )

    def call(self, rows: int) -> Call:
        extents = {**self.extents, "n": rows}
        call = {}
        for name, parameter in self.parameters.items():
            shape = [extents[axis] for axis in parameter.axes]
            is_weak = parameter.is_weak and not shape
            # Python's integers never wrap, so they start small.
            style = "plain" if is_weak and parameter.dtype.kind != "f" else parameter.style
            value = values(self.rng, parameter.dtype, shape, style)
            value = value.item() if is_weak else value if shape else value[()]
            call[name] = Argument(value, parameter.layout)
        return call
