"""Maps over bytes alone have more lanes than other kernels."""

import numpy as np
import pytest
import suffice
from oracle import interpret

BODIES = [
    "return np.where(u > v, u - v, v - u), u * v + 3, (u < 9) ^ (v > u)",
    "return u // (v | 1), u % 7, u >> (v & 15), np.minimum(u[::-1], v)",
    "return u + np.arange(u.shape[-1]).astype(np.uint8), ~u[..., 1:] & v[..., :-1]",
    "w = u.copy(); w[u > v] = 5; return w, u[..., ::2] + v[..., ::2]",
]


@pytest.mark.parametrize("body", BODIES)
def test_every_length_matches_numpy(body, rng):
    source = f"import numpy as np\ndef f(u, v): {body}"
    compiled, expected = suffice.jit(source), interpret(source)
    for shape in [*range(2, 140), 100_003, (50, 3), (9, 301)]:
        u, v = (rng.integers(0, 256, shape, np.uint8) for _ in range(2))
        for found, wanted in zip(compiled(u, v), expected(u, v), strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)
