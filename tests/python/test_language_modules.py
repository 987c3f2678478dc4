"""Whole files: what is passed over, module-level names, state, annotations and messages."""

import json
import textwrap

import numpy as np
import pytest
import suffice
from language import X, Y, compare
from oracle import agree, assert_same

SCRIPT = '''
"""A model, among other things."""
from __future__ import annotations
import sys, os.path as path
import numpy as np
import jax.numpy as jnp
import matplotlib.pyplot as plt
from . import sibling
from scipy.special import (gammaln as lgamma, sph_harm,)
try:
    import numba
except ImportError as error:
    numba = None
finally:
    pass

class Plotter[T](Base, metaclass=Meta):
    async def draw(self, /, *series: T, **style) -> None:
        async with self.lock as held, other:
            async for point in (await self.points()):
                yield {p for p in point if p}, b"\\x00", 1j, 10**30, 123456789012345678901234567890
    def label(self, match):
        match match:
            case {"a": [1, *rest]} if rest:
                return f"{rest!r:>{self.width}} {{}} {self.names["x"]=}" r'\\d' """
"""
        with (open("a") as a, open("b") as b):
            del a[1:2, ::3], b.c
        type Alias = int

K = 2
WEIGHTS = np.zeros(3)
for k in range(3):
    WEIGHTS[k] = k * K
SHARED = WEIGHTS
SHARED[0] = 5
K = K + 1
data = np.loadtxt(sys.argv[1])
plt.plot(WEIGHTS); print(WEIGHTS)

@numba.njit(fastmath=False)
def loglik(x: np.ndarray, μ: float = 0.5, *, σ: "float" = 2.0) -> float:
    """Scores x."""
    z = (x - \\
         μ) / σ  # standardised
    return jnp.sum(z) * K + WEIGHTS @ WEIGHTS + lgamma(1.0)

if __name__ == "__main__":
    K = 100
    print(loglik(data))
'''

COUNTER = """
import numpy as np
calls = 0
total = 0
recent = np.zeros(2, dtype=np.float32)
figure = None

def note(x):
    global calls, total, recent
    calls += 1
    assert x[0] > 0
    total += x.sum()
    recent[calls % 2] = x[0]
    return total / calls

def plot():
    global figure
    figure = 1
"""


def error_of(source, *arguments, entry=None):
    with pytest.raises(suffice.Error) as caught:
        suffice.jit(textwrap.dedent(source), entry)(*arguments)
    return caught.value


@pytest.mark.parametrize(
    "text",
    [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n"), SCRIPT.replace("    ", "\t").rstrip()],
    ids=["plain", "windows", "tabs"],
)
def test_only_what_is_reached_is_compiled(text):
    assert_same(suffice.jit(text)(X), np.sum((X - 0.5) / 2) * 3 + 45, rtol=1e-14)


@pytest.mark.parametrize(
    "script",
    [
        "if len(TABLE) > 1: TABLE.fill(4)",
        "row = TABLE[1:]; alias = row; alias += 2",
        "np.floor_divide(TABLE, 0.5, out=TABLE)",
        "def poke(a): a[0] = 7; return 0\nstatus = poke(TABLE)",
        "def inner(): TABLE[1] = 8\ndef setup(): inner()\nsetup()",
        "def setup():\n    global SCALE\n    SCALE = 5.0\nsetup()",
        "class Box:\n    def grow(self): self.n = 6.0\nbox = Box(); box.grow(); SCALE = box.n",
    ],
)
def test_top_level_changes_are_seen(script):
    header = "import numpy as np\nTABLE = np.ones(3)\nSCALE = 2.0"
    agree(f"{header}\n{script}\ndef f(x):\n    return x * TABLE * SCALE", 1.5)


def test_a_change_outside_the_language_is_not_passed_over():
    source = "import numpy as np\nA = np.arange(3)\nnp.random.shuffle(A)\ndef f(): return A"
    assert "numpy.random is not in" in error_of(source).message


def test_names_are_normalised_as_in_python():
    agree("def f(\u00b5):\n    return \u03bc + 1", 2.0)


def test_named_tuples_and_dataclasses():
    source = """
        from dataclasses import dataclass
        from typing import NamedTuple

        class Pair(NamedTuple):
            low: float
            high: float = 9.0

        @dataclass
        class Box:
            width: float
            def __post_init__(self):
                self.area = self.width**2

        def f(a):
            low, high = pair = Pair(a)
            return low + high + pair.low + pair[1] + Box(width=a).area
    """
    compare(textwrap.dedent(source), [(2.0,)])


def test_fields_are_inputs_of_their_own():
    f = suffice.jit("def f(x, p):\n    return (x - p.mu) / p['sigma']")
    assert_same(f(X, {"mu": 1.0, "sigma": 2.0}), (X - 1) / 2)
    assert "input(p.sigma, f64)" in f.dump(X, {"mu": 1.0, "sigma": 2.0})


def test_state_persists_and_a_failed_call_leaves_it():
    note = suffice.jit(COUNTER, "note")
    assert list(note.state) == ["calls", "total", "recent"]
    assert note(X) == X.sum()
    with pytest.raises(AssertionError):
        note(-X)
    assert note(Y) == (X.sum() + Y.sum()) / 2
    assert_same(note.state["recent"], np.array([Y[0], X[0]], np.float32))


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        ("return a * b", ["a, f64)", "b, f64)"]),
        ("u, v = a; return u + b[0, v > 0 and 1 or 0]", ["a, f64[2])", "b, f64[n,m])"]),
        ("return a[b]", ["a, f64[n])", "b, i64)"]),
        ("return zeros((4, 3)) @ a[:-1] + sum(b.T for _ in range(2))", ["a, f64[4])", "b, f64)"]),
        ("return a.shape[1] + len(b)", ["a, f64[n,m])", "b, f64[n3])"]),
        ("return sum(u * v for u, v in zip(a, b))", ["a, f64[n])", "b, f64[n])"]),
    ],
)
def test_missing_parameters_take_the_least_rank(body, inputs):
    dump = suffice.jit(f"def f(a, b):\n    {body}").dump()
    assert [line.split("input(")[1] for line in dump.splitlines() if "input(" in line] == inputs


def test_annotations():
    f = suffice.jit('def f(X: f32["rows", 2], y: f64["rows"], k: i32):\n    return X * k')
    assert "input(X, f32[rows,2])" in f.dump()
    design = np.ones((7, 2), np.float32)
    assert_same(f(design, Y, 3), design * np.int32(3))
    for arguments, words in [
        ((design, Y[:3], 1), "7 .the length of 'X'. and 3 .the length of 'y'."),
        ((design.astype(float), Y, 1), "'X' is declared f32, but its argument is f64"),
        ((design[:, :1], Y, 1), "axis 1 of 'X' is declared as 2"),
        ((design, design, 1), "'y' is declared with rank 1"),
    ]:
        with pytest.raises(suffice.Error, match=words):
            f(*arguments)


def test_loose_numbers_become_indices(cli):
    result = cli("run", "-e", "x[k - 1] + sum(ones(n))", "x=[5,6,7]", "k=[1,3]", "n=2", "--json")
    assert json.loads(result.stdout)["outputs"] == [[7.0, 9.0]]


def test_an_argument_wins_over_a_library_name():
    assert suffice.jit("e * gamma + pi")(gamma=2.0, e=3.0) == 6 + np.pi
    assert suffice.jit("e * gamma(x)")(x=3.0) == pytest.approx(2 * np.e, rel=1e-15)


def test_lags_share_one_extent():
    dump = suffice.jit("x[2:] - x[1:][1:] + x[:-2] * x[1:-1] + x[: len(x) - 2]").dump(x=X)
    assert "reshape" not in dump


def test_a_row_loop_shares_the_length_of_what_it_indexes():
    source = "def f(x, y):\n    return sum(y[i] - x[i - 1] for i in range(1, len(x)))"
    assert "input(y, f64[n])" in suffice.jit(source).dump(X, Y)
    compare(source, [(X, Y), (X[:3], Y)])


def test_a_short_vector_beside_long_data_has_a_constant_length():
    dump = suffice.jit("sum(x) * sum(w)").dump(x=np.ones(100), w=np.ones(3))
    assert "input(x, f64[n])" in dump
    assert "input(w, f64[3])" in dump


def test_print(capsys):
    suffice.jit('def f(x):\n    for i in range(len(x)):\n        print(f"x[{i}] is", x[i])')(X[:2])
    assert capsys.readouterr().out == "x[0] is 0.5\nx[1] is -1.25\n"


def test_activity():
    source = """
        def f(x, p, a):
            total = 0
            for i in range(3):
                if x > i:
                    y = p.mu
                else:
                    y = total
                a[i] = y
                total += y
            return total
    """
    expected = """\
        function f, line 1
          parameters: x, p, a
          read: x, p, a, total, range, i, p.mu, y
          modified: a, total, i, y
          created: total, i, y
          returned: total
          arguments range, line 3
          loop for, line 3
            read: i, x, p, p.mu, y, total, a
            modified: i, y, total, a
            created: i, y
            branch then, line 5
              read: p, p.mu
              modified: y
              created: y
            branch else, line 7
              read: total
              modified: y
              created: y
          uses:
            3:14 range: global
            4:12 x: parameter
            4:16 i: local, modified
            5:17 p: parameter
            7:17 total: local, modified
            8:16 y: local, modified
            8:9 a: parameter, modified
            8:11 i: local, modified
            9:9 total: local, modified
            9:18 y: local, modified
            10:12 total: local, modified
    """
    dump = suffice.jit(textwrap.dedent(source).strip()).dump(after="activity")
    assert dump.strip() == textwrap.dedent(expected).strip()


@pytest.mark.parametrize(
    ("body", "line", "column", "words"),
    [
        ("return x +", 3, 15, "expected an expression, but found the end of the line"),
        ("return (x", 3, 12, "this '(' is never closed"),
        ("return 2x", 3, 13, "expected an operator"),
        ("return x \u2212 1", 3, 14, "invalid character '\u2212' (U+2212)"),
        ("return 'x", 3, 12, "this string is never closed"),
        ("y = x\n  return y", 4, 3, "indentation matches no outer level"),
        ("x + 1 = 2", 3, 5, "cannot be assigned to"),
        ("break", 3, 5, "'break' is outside any loop"),
        ("sigma = 1\n    return x / sigme", 4, 16, "did you mean 'sigma'?"),
        ("return np.lgo(x)", 3, 15, "did you mean 'log'?"),
        ("return log(x)", 3, 12, "import it from numpy"),
        ("z[0] = 1", 3, 5, "the name 'z' is not defined"),
        ("return y\n    y = 1", 3, 12, "'y' is read before it is assigned"),
        ("return x * 1j", 3, 16, "a complex number is outside the language"),
        ("return pd.Series(x)", 3, 15, "pandas.Series is outside the language"),
        ("return np.var(x, axis=2)", 3, 12, "axis 2 is out of bounds"),
        ("return x.astype('float16')", 3, 12, "float16 is not one of the dtypes"),
        ("return 'a'", 2, 1, "a result must be a number or an array"),
        ("TABLE[0] = 1", 3, 5, "'TABLE' belongs to the module"),
        ("return LOADED", 1, 68, "numpy.load is not in Suffice's library"),
        ("global other\n    other = x", 4, 5, "only a state variable can"),
    ],
)
def test_errors_name_the_place_and_the_cause(body, line, column, words):
    header = "import numpy as np, pandas as pd; TABLE = np.zeros(2); LOADED = np.load('x')"
    error = error_of(f"{header}\ndef f(x):\n    {body}\n", X)
    assert words in error.message
    assert (error.line, error.column) == (line, column)


def test_the_entry_must_be_clear():
    source = "def a(x): return c(x)\ndef b(x): return c(x)\ndef c(x): return x"
    assert error_of(source).message.endswith(": a, b")
    assert "there is no function 'other'" in error_of(source, entry="other").message


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("sqrt(x * x)", [-5.0, 0.5], [5.0, 0.5]),
        ("log(x**x)", [0.0, 1.0], [0.0, 0.0]),
        ("log(x**4)", [-1.0], [0.0]),
        ("log(x + 2) + log(-1 * x)", [-1.0], [0.0]),
        ("0 * x", [2.0, np.nan, -np.inf], [0.0, np.nan, np.nan]),
        ("0 * x + 7", [1, 2], [7, 7]),
        ("isnan(2 * x)", [np.nan, 0.0], [True, False]),
        ("minimum(x, x[::-1])", [np.nan, 1.0], [np.nan, np.nan]),
        ("x**-2.0", [1, 2], [1.0, 0.25]),
        ("0.5 * x**2", np.float32([3.0]), np.float32([4.5])),
        ("7 % x + 7 // x", [0, 0], [0, 0]),
        ("x // 4 * 100 + x % -4", np.int32([-9, 9]), np.int32([-301, 197])),
        ("x // -1", [-(2**63)], [-(2**63)]),
        ("ones((0, 2)).sum(axis=0) + x", [1.0, 2.0], [1.0, 2.0]),
        ("sum(x + zeros((2, 0)) @ zeros(0))", [1.0, 2.0], 3.0),
        ("-x**2 + 3**x**3", [2], [6557]),
        ("2.5e-1*x + 1E2", [4.0], [101.0]),
        ("sum((x - mean(x))**2)", [4e9, 4e9 + 2, 4e9 + 4], 8.0),
        ("-max(x) / sum(x)", [1.0, 3.0], -0.75),
        ("sum(log(x))", [-2.0, -2.0, 1.0], np.nan),
        ("sum(log(x))", [0.0, 3.0], -np.inf),
        ("where(x > 0, log(x), x)", [-1.0, 1.0], [-1.0, 0.0]),
    ],
)
def test_cases_that_optimisers_get_wrong(expression, x, expected):
    assert_same(suffice.jit(expression)(x=np.asarray(x)), np.asarray(expected))
