"""Sorting is stable and exact, on both sides of the length at which its method changes."""

import numpy as np
import pytest
import suffice

SOURCE = "def f(x): return np.argsort(x), np.sort(x)"


def awkward_values(dtype):
    if dtype is bool:
        return np.array([False, True])
    if np.issubdtype(dtype, np.integer):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, 0, 1, high // 2, high - 1, high], dtype)
    info = np.finfo(dtype)
    positive = np.array([0, info.smallest_subnormal, 1, 1 + info.eps, info.max, np.inf, np.nan])
    return np.concatenate([positive, -positive]).astype(dtype)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.int64, np.float32, np.float64])
def test_order_is_that_of_a_stable_sort(dtype, rng):
    f, awkward = suffice.jit(SOURCE), awkward_values(dtype)
    for length in 0, 2, 37, 128, 129, 5000:
        ordinary = rng.uniform(0, 200, length).astype(dtype)
        for x in rng.choice(awkward, length), ordinary, np.full(length, awkward[-1]):
            order, ordered = f(x)
            expected = np.argsort(x, kind="stable")
            np.testing.assert_array_equal(order, expected)
            assert ordered.tobytes() == x[expected].tobytes()


@pytest.mark.parametrize("shape", [(200, 3), (3, 300)])
def test_each_row_is_sorted_alone(shape, rng):
    x = rng.integers(-70_000, 70_000, shape)
    order, ordered = suffice.jit(SOURCE)(x)
    np.testing.assert_array_equal(order, np.argsort(x, kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(x))
