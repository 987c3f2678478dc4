"""Writes loops over rows, of the kinds that the compiler tries to reorder."""

import random

import numpy as np
from program import Argument, Program

START = """def f(x, g, M):
    n = len(x)
    a = x * 2
    h = np.zeros(4)
    none = np.ones(4)
    B = M + 1
    s = 1.0
    t = 0.0
"""


class Writer:
    """Values stay small whole numbers, so that every order of summation gives the same bits."""

    def __init__(self, choose):
        self.random = choose
        self.pick = lambda *options: self.random.choice(options)
        self.counters = []

    def row(self):
        return self.pick("i", "i", "i", "i", "i - 1", "0", "n - 1 - i", "(i + 1) % n")

    def column(self):
        return self.pick("0", "2", "-1", *self.counters[1:] * 5)

    def place(self):
        cell = f"B[{self.row()}, {self.column()}]"
        bin_ = f"h[{self.pick('g[i]', 'g[i]', '1', self.column())}]"
        return self.pick("s", "s", "t", f"a[{self.row()}]", f"a[{self.row()}]", bin_, cell)

    def value(self, depth=2):
        if depth > 0 and self.random.random() < 0.5:
            form = self.pick("({} + {})", "({} - {})", "np.maximum({}, {})", "({} * {} % 7)")
            return form.format(self.value(depth - 1), self.value(depth - 1))
        if self.random.random() < 0.15:
            return f"({self.place()} % 5)"
        cell = f"M[{self.row()}, {self.column()}]"
        return self.pick(f"x[{self.row()}]", cell, "2.0", "float(i)", "M[i].sum()")

    def statement(self, depth):
        choice = self.random.random()
        if depth > 0 and choice < 0.25:
            test = self.pick(f"{self.value(1)} > 0", "i % 2 == 0", "n > 3")
            other = ["else:", *self.block(depth - 1)] if self.random.random() < 0.4 else []
            return [f"if {test}:", *self.block(depth - 1), *other]
        if depth > 0 and choice < 0.4 and len(self.counters) == 1:
            self.counters.append("j")
            body = self.block(depth - 1)
            self.counters.pop()
            return ["for j in range(len(h) - int(g[0] > 9)):", *body]
        if 0.85 < choice < 0.9:
            test = self.pick("x[i] > 3", "x[i] > 4 or M[i, 0] < -3", f"{self.value(1)} > 3")
            return [f"if {test}:", f"    return x, none, M, -1.0, {self.pick(-2.0, -2.0, 't')}"]
        if choice > 0.93:
            return [f"B[{self.row()}] {self.pick('=', '+=')} M[{self.row()}]"]
        return [f"{self.place()} {self.pick('+=', '+=', '-=', '=')} {self.value()}"]

    def block(self, depth):
        count = self.pick(1, 1, 2, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth)]

    def program(self):
        self.counters = ["i"]
        head = f"for i in range({self.pick('n', 'n', '1, n', 'n - 1', 'n - 1, -1, -1')}):"
        lines = [head, *self.block(2), "return a, h, B, s, t"]
        return START + "".join(f"    {line}\n" for line in lines)


def write(choose: random.Random) -> Program:
    rng, calls = np.random.default_rng(choose.getrandbits(32)), []
    for n in choose.choice([(0,), (2,), (21, 22), (21, 70), (33, 70)]):
        x, M = (rng.integers(-4, 5, shape).astype(float) for shape in (n, (n, 4)))
        calls.append({"x": Argument(x), "g": Argument(rng.integers(0, 4, n)), "M": Argument(M)})
    return Program(Writer(choose).program(), calls)
