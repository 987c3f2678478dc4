"""The names that source files import from `suffice`, with their meanings in CPython."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, repr=False)
class Type:
    """A dtype with extents, such as `f64["n", 8]`: an annotation, or a stand-in for a value."""

    name: str
    dtype: np.dtype[Any]
    extents: tuple[int | str, ...] = ()

    def __getitem__(self, extents: int | str | tuple[int | str, ...]) -> "Type":
        extents = extents if isinstance(extents, tuple) else (extents,)
        for extent in extents:
            is_name = isinstance(extent, str) and extent.isidentifier()
            if not is_name and not (isinstance(extent, int | np.integer) and extent >= 0):
                raise TypeError(f"an extent is a count or a size's name, not {extent!r}")
        return Type(self.name, self.dtype, self.extents + extents)

    def __call__(self, value: ArrayLike) -> Any:
        """Casts, as the NumPy scalar type does."""
        return self.dtype.type(value)

    def __str__(self) -> str:
        """The type as dumps and the command line write it."""
        name = "bool" if self.name == "boolean" else self.name
        return f"{name}[{','.join(map(str, self.extents))}]" if self.extents else name

    def __repr__(self) -> str:
        extents = (f'"{e}"' if isinstance(e, str) else str(e) for e in self.extents)
        return f"{self.name}[{', '.join(extents)}]" if self.extents else self.name


boolean = Type("boolean", np.dtype(np.bool_))
u8 = Type("u8", np.dtype(np.uint8))
i32 = Type("i32", np.dtype(np.int32))
i64 = Type("i64", np.dtype(np.int64))
f32 = Type("f32", np.dtype(np.float32))
f64 = Type("f64", np.dtype(np.float64))

SCALAR_TYPES = {each.name: each for each in (boolean, u8, i32, i64, f32, f64)}


def one_hot(k: ArrayLike, depth: int | None = None) -> NDArray[np.float64]:
    """Adds a last axis that is 1.0 at each index in `k`, so that `one_hot(k) @ p` is `p[k]`.

    `depth` is that axis's extent, by default one more than the largest index.
    """
    k = np.asarray(k)
    positions = np.arange(k.max() + 1 if depth is None else depth)
    return np.asarray(np.equal.outer(positions[k], positions), np.float64)
