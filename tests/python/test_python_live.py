"""Live functions: helpers, closures, globals, methods, errors and pickling."""

import copy
import dataclasses
import functools
import importlib.util
import inspect
import pickle
import textwrap
from math import sqrt as root
from pathlib import Path

import numpy as xp
import pytest
import suffice
from scipy import stats
from scipy.special import gammaln as lgam
from suffice import f32

np = xp


@pytest.fixture
def module(tmp_path):
    """Imports a text as a new module."""

    def load(text, name="user"):
        path = tmp_path / f"{name}.py"
        path.write_text(textwrap.dedent(text))
        spec = importlib.util.spec_from_file_location(name, path)
        loaded = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(loaded)
        return loaded

    return load


PRIOR = stats.gamma(2.0, scale=3.0)


def helper(x, power=2):
    return xp.abs(x) ** power


@suffice.jit
def decorated(x, shift=root(2)):  # noqa: B008
    """Has a docstring."""
    return xp.sum(helper(x) + lgam(x) + PRIOR.logpdf(x)) + root(shift)


def test_helpers_aliases_defaults_and_frozen_distributions():
    x = np.array([0.5, 1.5, 4.0])
    assert decorated(x) == pytest.approx(decorated.__wrapped__(x), rel=1e-14)
    assert decorated.__doc__ == "Has a docstring."
    assert list(inspect.signature(decorated).parameters) == ["x", "shift"]


def test_lambdas_on_one_line_partials_and_decorators():
    double, triple = (lambda x: 2 * x), (lambda x: 3 * x)
    cube = functools.partial(helper, power=3)

    def negated(function):
        @functools.wraps(function)
        def wrapper(*args):
            return -function(*args)

        return wrapper

    @negated
    def combined(x):
        return double(x) + 10 * triple(x) + cube(x)

    assert suffice.jit(triple)(2) == 6
    assert suffice.jit(combined)(2) == -72


def test_annotations_fix_types():
    from suffice import i32 as index

    @suffice.jit
    def f(x: f32["n"], k: index, note: "str | None" = None) -> np.ndarray:  # noqa: F821, UP037
        return x[k]

    assert "f32[n]" in f.dump() and "i32" in f.dump()


def test_nothing_that_changes_is_stale(module):
    user = module("""
        import numpy as np
        SCALE, WEIGHTS, TERMS, OPTIONS, link = 2, np.ones(3), [1, 2], {"shift": 0.0}, np.exp
        def helper(x, bonus=0):
            return link(x) * SCALE + bonus
        def f(x):
            return helper(x) + WEIGHTS.sum() + sum(TERMS) + OPTIONS["shift"] + abs(x)
    """)
    f = suffice.jit(user.f)
    changes = [
        "SCALE = 3",
        "SCALE = 0.5",
        "SCALE = np.float32(7)",
        "WEIGHTS[0] = 5",
        "WEIGHTS = np.arange(9)",
        "TERMS.append(4)",
        "TERMS[0] = 8",
        "OPTIONS['shift'] = 1.5",
        "link = np.sin",
        "helper.__defaults__ = (11,)",
        "abs = np.square",
        "helper = np.cos",
    ]
    for change in ["pass", *changes]:
        exec(change, vars(user))
        assert [f(0.25), f(0.25)] == pytest.approx([user.f(0.25)] * 2, rel=1e-14), change
    del user.WEIGHTS
    with pytest.raises(NameError, match="WEIGHTS"):
        f(0.25)


def test_a_number_that_keeps_changing_stops_being_compiled_in():
    rate = 1.0
    f = suffice.jit(lambda x: x * rate)
    for rate in (2.5, 3.5, 4.5):
        assert f(2.0) == 2 * rate
    assert "4.5" not in f.dump(2.0)


def test_modules_keep_their_own_names(module):
    other = module("K = 10\ndef scale(x):\n    return K * sum([x, x])", "other")
    user = module("from numpy import sum\nK = 2\ndef scale(x):\n    return other.scale(sum(x)) + K")
    user.other = other
    f = suffice.jit(user.scale)
    assert f(np.ones(3)) == 62
    other.K = 100
    assert f(np.ones(3)) == 602


@dataclasses.dataclass
class Line:
    x: np.ndarray
    slope: float

    @property
    def doubled(self):
        return 2 * self.slope

    def predict(self, intercept):
        return self.doubled * self.x + intercept

    @suffice.jit
    def total(self, intercept):
        return self.predict(intercept).sum()


def test_methods_read_their_instance():
    one, other = Line(np.arange(3.0), 1.0), Line(np.ones(2), 5.0)
    assert (one.total(1), other.total(0)) == (9, 20)
    one.slope = 2.0
    clone = copy.copy(one)
    clone.x = np.zeros(1)
    assert (one.total(1), clone.total(1)) == (15, 1)
    assert suffice.jit(one.predict)(0).tolist() == [0, 4, 8]
    assert pickle.loads(pickle.dumps(one)).total(1) == 15


class Scaler:
    """A plain class, with a private attribute."""

    def __init__(self, factor):
        self.__factor = self.factor = factor

    def __call__(self, x, link=np.exp, offsets=[np.float32(1), 2.0]):  # noqa: B006, B008
        return link(x) * self.__factor + sum(offsets)

    def remember(self, x):
        self.factor = x
        return x


def test_plain_objects():
    scaler = Scaler(3.0)
    assert suffice.jit(scaler)(0.0) == suffice.jit(lambda x: scaler(x))(0.0) == 6
    assert suffice.jit(lambda p: p.factor * 2)(scaler) == 6
    with pytest.raises(suffice.UnsupportedError, match="cannot assign self.factor") as caught:
        suffice.jit(scaler.remember)(1.0)
    assert (caught.value.path, caught.value.column) == (__file__, 9)


def test_objects_of_scipys():
    normal, logpdf = stats.multivariate_normal([0, 1], [[2, 1], [1, 2]]), stats.norm(1, 2).logpdf

    def f(x):
        return normal.logpdf(x) + logpdf(x)

    np.testing.assert_allclose(suffice.jit(f)(np.ones(2)), f(np.ones(2)), rtol=1e-14)


def test_a_record_passed_whole():
    line = Line(np.arange(3.0), 2.0)

    def use(p):
        return p.x * p.slope

    f = suffice.jit(lambda k: use(line)[k])
    assert f(2) == 4
    line.slope = 3.0
    assert f(2) == 6


def test_state_variables_are_the_modules_globals(module, tmp_path):
    user = module("""
        import numpy as np
        calls, total = 0, np.zeros(2)
        def mean():
            return total / calls
        def step(x):
            global calls, total
            assert x[0] >= 0
            calls += 1
            total = total + x
            return mean()
    """)
    step = suffice.jit(user.step)
    step(np.array([1.0, 2.0]))
    step.state.save(tmp_path / "state")
    assert step(np.array([3.0, 4.0])).tolist() == [2, 3]
    assert user.calls == 2 and type(user.calls) is int
    user.calls = 3
    assert step(np.zeros(2)).tolist() == [1, 1.5]
    with pytest.raises(AssertionError):
        step(np.array([-1.0, 0.0]))
    assert user.calls == step.state["calls"] == 4
    step.state.restore(tmp_path / "state")
    assert (user.calls, user.total.tolist()) == (1, [1, 2])


def test_errors_point_at_the_users_file(module):
    other = module("class Box:\n    def pick(self, x):\n        return 1 + x[7]\n", "other")
    pick = other.Box().pick
    with pytest.raises(IndexError) as caught:
        suffice.jit(lambda x: pick(x))(np.ones(2))
    error = caught.value
    assert (error.path, error.line) == (other.__file__, 3) and error.column in (20, 21)
    assert "        return 1 + x[7]" in str(error)


def test_what_cannot_be_compiled_is_refused_only_where_it_is_reached():
    gamma = np.random.default_rng(0).gamma

    @suffice.jit
    def f(x, noise=None):
        return x if noise is None else x + gamma(noise)

    assert f(1.0) == 1
    with pytest.raises(suffice.UnsupportedError, match="cannot use gamma") as caught:
        f(1.0, 2.0)
    assert caught.value.path == __file__


@pytest.mark.parametrize(
    ("old", "new"),
    [("+", "-"), ("return x", "return -x"), ("     x = 2", " x = 2"), ("ndigits", "digits")],
)
def test_a_file_edited_since_import_is_not_trusted(module, old, new):
    text = "def f(x):\n if x:\n     x = round(x, ndigits=1)\n     x = 2 * x\n return x + 1\n"
    user = module(text)
    Path(user.__file__).write_text(text.replace(old, new) + "# edited\n")
    with pytest.raises(suffice.Error, match="has changed since it was loaded"):
        suffice.jit(user.f)(1)


def test_dataclasses_and_named_tuples_are_made_in_compiled_code(module):
    user = module("""
        import collections, dataclasses, typing
        Pair = collections.namedtuple("Pair", "a b", defaults=[7.0])
        class Span(typing.NamedTuple):
            low: float
            high: float = 9.0
            def width(self): return self.high - self.low
        @dataclasses.dataclass
        class Centre:
            mu: float
        @dataclasses.dataclass
        class Normal(Centre):
            sigma: float = 2.0
            def __post_init__(self): self.variance = self.sigma**2
            def z(self, x): return (x - self.mu) / self.variance
        @dataclasses.dataclass
        class Bag:
            items: list = dataclasses.field(default_factory=list)
        def f(x):
            a, b = Pair(x)
            return a * b + Span(x).width() + Span(1, high=x)[1] + Normal(1.0).z(x)
        def g(x): return len(Bag().items)
    """)
    assert suffice.jit(user.f)(3.0) == user.f(3.0)
    with pytest.raises(NotImplementedError, match="cannot use Bag: a dataclass may have only"):
        suffice.jit(user.g)(3.0)


def test_a_function_with_no_source():
    with pytest.raises(suffice.Error, match="pass its source as a string"):
        suffice.jit(eval("lambda x: x"))(1)


def test_pickling():
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    weights = np.arange(3.0)
    closure = suffice.jit(lambda x: helper(x) * weights)
    assert pickle.loads(pickle.dumps(closure))(-2.0).tolist() == [0, 4, 8]
    counter = suffice.jit("n = 0\ndef f():\n    global n\n    n += 1\n    return n")
    counter()
    assert (pickle.loads(pickle.dumps(counter))(), counter()) == (2, 2)


def test_a_live_function_and_its_file_share_statistics(module, tmp_path):
    user = module("""
        import numpy as np
        from scipy.special import gammaln
        HALF = 0.5
        def term(x, a, b=1):
            return (a - HALF) * np.log(x) - b * x - gammaln(a)
        def loglik(x, a):
            return np.sum(term(x, a))
    """)
    x = np.array([1.0, 2.0, 5.0])
    suffice.jit(Path(user.__file__)).bind(x=x).save(tmp_path / "stats")
    live = suffice.jit(user.loglik)
    assert live.load(tmp_path / "stats")(3.0) == pytest.approx(user.loglik(x, 3.0), rel=1e-14)
    user.HALF = 1.0
    with pytest.raises(suffice.Error):
        live.load(tmp_path / "stats")


def test_changes_inside_dicts_partials_distributions_and_classes_show():
    class Base:
        factor = 1.0

        def scale(self, x):
            return self.factor * x

    class Derived(Base):
        pass

    def shift(x, by):
        return x + by

    steps, shifted = {"a": 1.0, "b": 2.0}, functools.partial(shift, by=1.0)
    prior, joint = stats.norm(0, scale=1), stats.multivariate_normal(np.zeros(2))

    def f(x):
        for step in steps.values():
            x = 2 * x + step
        return shifted(Derived().scale(x)) + prior.logpdf(x) + joint.logpdf(x)

    compiled, x = suffice.jit(f), np.array([1.0, 2.0])
    for change in [
        lambda: None,
        lambda: steps.update(a=steps.pop("a")),
        lambda: shifted.keywords.update(by=5.0),
        lambda: setattr(Derived, "factor", 3.0),
        lambda: setattr(prior, "args", (2,)),
        lambda: prior.kwds.update(scale=3),
        lambda: setattr(joint, "mean", np.ones(2)),
    ]:
        change()
        np.testing.assert_allclose(compiled(x), f(x), rtol=1e-13)
