"""Programs past a limit are refused, and long ones below it are lowered."""

import numpy as np
import pytest
import suffice

DOUBLING = "\n".join(f"def f{n + 1}(x): return f{n}(f{n}(x))" for n in range(60))
PAST_A_LIMIT = {
    "brackets": ("(" * 5000 + "x" + ")" * 5000, "nested more than 200 deep"),
    "signs": ("-" * 5000 + "x", "nested more than 200 deep"),
    "powers": ("x" + "**x" * 5000, "nested more than 200 deep"),
    "attributes": ("x" + ".T" * 5000, "nested more than 200 deep"),
    "comparisons": ("x" + " < -x" * 5000, "past the limit of 200 levels"),
    "source": ("x" + " " * (17 << 20) + "+ 1", "longer than the limit of 16 MiB"),
    "integer": ("x + 10**10**10", "does not fit in 64 bits"),
    "array": ("x + zeros(10**15)", "past the limit of 2..44 elements"),
    "product": ("x + zeros((2**32, 2**32))", "past the limit of 2..44 elements"),
    "rank": ("x + zeros((1,) * 9)", "rank 9 is past the limit of 8"),
    "repeats": ("x + len((1, 2) * 10**12)", "past the limit"),
    "unrolling": ("x + len(tuple(range(10**9)))", "past the limit"),
    "recursion": ("def f(x): return f(x)", "calls nest more than 100 deep"),
    "inlining": (f"def f0(x): return x\n{DOUBLING}", "past the limit of"),
    "cycle": ("def f(x):\n    a = []\n    a.append(a)\n    return a", "nested more than"),
}


@pytest.mark.parametrize(("source", "words"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_refusal(source, words):
    with pytest.raises(suffice.Error, match=words):
        suffice.jit(source).dump(x=1.0)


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
