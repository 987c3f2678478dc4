"""The types for annotations, and one_hot."""

import _core
import numpy as np
from _core import Array, ArrayLike

boolean = _core.boolean
u8 = _core.u8
i32 = _core.i32
i64 = _core.i64
f32 = _core.f32
f64 = _core.f64


def one_hot(k: ArrayLike, depth: int | None = None) -> Array:
    k = _core.index(k)
    if depth is None:
        return np.eye(_core.max(k) + 1)[k]
    return np.eye(depth)[_core.require_label_count(k, depth)]
