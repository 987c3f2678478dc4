"""A slice of the random programs in tests/programs, and the right values of what they found."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import suffice
from models import Case
from oracle import agree, all_agree

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"


def run(*arguments):
    """Gives the counts of verdicts for each comparison."""
    line = [sys.executable, PROGRAMS, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.rsplit(maxsplit=7) for line in done.stdout.splitlines()[1:]]
    return {name: [*map(int, counts[:-1])] for name, *counts in rows}


def test_a_slice():
    counts = run(0, 400, "--compiled", 0.25, "--without", "JAX")
    _, identical, within_bound, *_ = counts["programs"]
    assert identical >= 280 and identical + within_bound >= 375
    assert {"JIT, sse2", "threads", "each pass", "statistics", "differences"} <= set(counts)


@pytest.mark.parametrize(
    ("kind", "comparison"),
    [("arrays", "object"), ("sums", "statistics, compiled"), ("smooth", "JAX")],
)
def test_a_costly_comparison(kind, comparison):
    if comparison == "JAX":
        pytest.importorskip("jax")
    counts = run(1, 4, "--kind", kind, "--compare", comparison)
    _, identical, within_bound, *_ = counts[comparison]
    assert identical + within_bound >= 2


def test_a_mask_that_selects_along_two_axes():
    x = np.array([1.0, -2, 3, 4])
    expressions = ["np.outer(x[x > 0], x[x > 0])[0].sum()", "A[x > 0][:, x > 1][1].max()"]
    expressions += ["A[x > 0][:, x > 0][:, 1:].sum(axis=1).sum()"]
    all_agree(expressions, x=x, A=np.outer(x, x))


def test_select_promotes_all_its_choices_together():
    expressions = ["np.select([x > 1, x > 0], [x, 7], 1)", "np.select([x > 1, x > 0], [x, k], 0.5)"]
    expressions += ["np.select([x > 1, x > 0], [[1, 2, 3], 0.5], k)"]
    all_agree(expressions, x=np.float32([0, 1, 2]), k=np.uint8([3, 4, 5]))


def test_zeros_of_special_functions_have_scipys_signs():
    all_agree(["1 / special.entr(x)", "1 / special.cosm1(x[:2])"], x=np.array([0.0, -0.0, 1.0]))


@pytest.mark.parametrize("place", ["g", "(g, g[::-1])", "(1, g)", "g[:0]"])
def test_a_ufunc_adds_at_places_in_a_matrix(place):
    source = f"def f(A, g):\n    add.at(A, {place}, 1.5)\n    return A"
    agree(source, np.arange(9.0).reshape(3, 3), np.array([0, 2, 0, -1]))


def test_a_ufunc_reads_its_operands_before_it_adds():
    agree("def f(g):\n    add.at(g, g, g)\n    return g", np.array([1, 2, 0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_keeps_its_order(dtype, rng):
    """In any other, the parts overflow or vanish."""
    big = np.finfo(dtype).max ** 0.6
    x = (np.resize([big, 1 / big], 6000) * rng.uniform(0.99, 1.01, 6000)).astype(dtype)
    expressions = ["x.prod()", "np.arange(len(x), dtype=x.dtype).prod()", "A.prod()", "A.prod(1)"]
    expressions += ["A.T.copy().prod(0)", "B.prod((0, 2))", "B[:0].prod(0)"]
    all_agree(expressions, x=x, A=x.reshape(-1, 12), B=x.reshape(100, 3, 20))


@pytest.mark.parametrize("cpu", ["sse2", "avx512"])
def test_a_test_of_a_magnitude_says_nothing_of_the_sign(cpu, monkeypatch):
    monkeypatch.setenv("SUFFICE_CPU", cpu)
    x = np.array([-2.0, 0, 3, -0.5, np.nan])
    kept = [f"np.where(abs(x) {test} 0, x, 1)" for test in (">", ">=", "<", "<=", "==", "!=")]
    kept += ["np.where(abs(x) <= 0, 1, x)", "np.where(0 < abs(x), x, 0)"]
    all_agree([f"abs({e}), {e} < 0" for e in kept] + ["np.hypot(x, 0)"], x=x)
    loop = "def f(x):\n    s = 1.0\n    for v in x:\n        t = v if abs(v) > 0 else 1.0\n"
    agree(loop + "        s = 2 * s + abs(t) + (t < 0)\n    return s", x)


def test_the_greater_of_two_python_bools_is_a_bool():
    all_agree(["max(a > 0, b > 0)", "min(True, bool(a))", "max(a > 0, 2)"], a=1.0, b=-1.0)


def test_special_functions_that_keep_f32_beside_a_number():
    expressions = ["special.rel_entr(x, 1)", "special.boxcox(x, 0.5)", "special.binom(4, x)"]
    expressions += ["special.rel_entr([1, 2], x)", "special.xlogy(x, 2)"]
    all_agree(expressions, rtol=1e-6, x=np.float32([0.5, 2]))


def test_arrays_of_run_time_lengths_can_be_compared():
    expressions = [f"np.array_equal(x[x > {low}], x[1:])" for low in (0, 1, 2)]
    all_agree([*expressions, "np.array_equal(x[:2], np.ones(3))"], x=np.array([1.0, 2, 3]))


def test_sorting_beside_an_empty_axis():
    expressions = ["np.sort(x, 0)", "np.quantile(x, 0.25, 0)", "np.argsort(x[:0], 2)"]
    all_agree(expressions, x=np.zeros((2, 0, 3)))


@pytest.mark.parametrize(
    "term", ["x / s - log(s)", "x * sqrt(s)", "x[:, None] * sqrt(s * ones(2))"]
)
def test_a_sum_of_no_terms_adds_nothing_to_a_gradient(term):
    function = suffice.jit(f"sum({term}) + 3 * s")
    assert function.value_and_grad(x=np.zeros(0), s=0.0, wrt="s") == (0, (3,))


def test_the_evaluator_takes_a_power_of_one_half_for_a_square_root(monkeypatch):
    monkeypatch.setenv("SUFFICE_EVALUATE", "1")
    all_agree(["x**0.5", "1 / x**0.5"], x=np.array([-np.inf, -0.0, 2.0]))


def test_check_lets_a_loop_that_only_accumulates_be_reordered(rng):
    source = "def f(x):\n    s = 0.1\n    for v in x:\n        s += v\n    return s"
    report = suffice.jit(source).check(rng.normal(size=500))
    assert "differs by" in report.text and report.culprit is None


@pytest.mark.parametrize("term", ["m - y + s", "(m - y) / s + x", "(m - y + s) * y"])
def test_a_linear_sum_far_from_zero_is_as_accurate_as_written(term, rng):
    data, point = {"x": rng.random(9), "y": 1e6 + rng.random(9)}, {"m": 1e6 + 1.3, "s": 0.7}
    case = Case(term, data, point)
    np.testing.assert_allclose(case.model(**point), case.written(), rtol=1e-12)
