"""Long programs below the limits are lowered."""

import numpy as np
import suffice


def test_a_flat_sum_of_100000_terms():
    dump = suffice.jit(" + ".join(["x"] * 100_001)).dump(x=np.ones(3))
    assert dump.count(" = add(") == 100_000


def test_a_function_of_100000_statements():
    lines = [f"    v{n + 1} = sin(v{n})" for n in range(100_000)]
    dump = suffice.jit("\n".join(["def f(v0):", *lines, "    return v100000"])).dump(np.ones(3))
    assert dump.count(" = sin(") == 100_000


def test_many_columns_get_one_length():
    columns = {f"x{n}": np.ones(3) for n in range(2000)}
    assert suffice.jit(" + ".join(columns)).dump(**columns).count("f64[n]") == 2000
