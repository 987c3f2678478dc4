"""Builds small models, and compares them with CPython running the same text on the rows."""

import textwrap
import warnings

import numpy as np
import suffice
from oracle import interpret

HEADER = """
import numpy as np
from numpy import cos, exp, inf, log, log1p, pi, sin, sqrt
from scipy import stats
from scipy.special import betaln, expit, gammaln, i0, xlog1py, xlogy
from suffice import one_hot
"""


def source_of(body, names):
    """A module whose function `f` sums an expression, or has these lines as its body."""
    body = textwrap.dedent(body).strip()
    body = body if "return" in body else f"return np.sum({body})"
    return f"{HEADER}\ndef f({', '.join(names)}):\n{textwrap.indent(body, '    ')}\n"


def types_of(parameters):
    """The types of the parameters that are arrays, whose first extent stays open."""
    shapes = {name: np.shape(value) for name, value in parameters.items()}
    return {name: suffice.f64[shape] for name, shape in shapes.items() if shape}


class Case:
    """A model of `data`, whose parameters are like those of `point`."""

    def __init__(self, body, data, point):
        self.data, self.point = data, point
        self.source = source_of(body, [*data, *point])
        self.function = suffice.jit(self.source, "f")
        self.model = self.bind(data)

    def bind(self, data):
        return self.function.bind(**data, **types_of(self.point))

    def written(self, **changes):
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return interpret(self.source, "f")(**self.data, **{**self.point, **changes})

    def check(self, model=None, **changes):
        value = (model or self.model)(**{**self.point, **changes})
        np.testing.assert_allclose(value, self.written(**changes), rtol=2e-13)

    def check_gradient(self):
        """Against the gradient of the same function, compiled over the rows."""
        _, found = self.model.value_and_grad(**self.point)
        _, expected = self.function.value_and_grad(**self.data, **self.point, wrt=list(self.point))
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-10, atol=1e-10)

    def part(self, start, stop):
        return {name: value[start:stop] for name, value in self.data.items()}
