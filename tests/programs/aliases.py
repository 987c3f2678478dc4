"""Writes programs of branches, loops and jumps over integers and arrays that share memory."""

import random

import numpy as np
from program import Argument, Program

SCALARS = "abc"
ARRAYS = "uvw"
CALLS = [(np.arange(4) * k - 3, k, n) for k, n in [(1, 0), (2, 1), (-3, 3), (5, 4)]]


class Writer:
    """Integers keep the comparison exact, and remainders keep them small."""

    def __init__(self, choose):
        self.random = choose
        self.pick = self.random.choice
        self.counters = 0

    def index(self):
        return self.pick(["0", "-1", "2", f"{self.pick(SCALARS)} % 4"])

    def scalar(self, depth=2):
        if depth == 0:
            element = f"{self.pick(ARRAYS)}[{self.index()}]"
            return self.pick([*SCALARS, "n", "2", element, "box['s']", "box['t'][1]"])
        x, y = self.scalar(depth - 1), self.scalar(depth - 1)
        forms = [f"({x} + {y}) % 11", f"({x} * {y}) % 7 - 3", f"({x} if {self.test(0)} else {y})"]
        forms += [f"({x} or {y})", f"{self.pick(ARRAYS)}.sum() % 5", f"max({x}, {y})", x, x]
        forms += [f"sum(e + {x} for e in {self.pick(ARRAYS)} if e > {y}) % 9"]
        return self.pick(forms)

    def test(self, depth=1):
        x, y = self.scalar(depth), self.scalar(0)
        return self.pick(
            [f"{x} < {y}", f"{x} % 2 == 0", f"-1 < {x} <= {y}", f"{x} > 0 and {y} < 2"]
        )

    def simple(self):
        s, p, q = self.pick(SCALARS), self.pick(ARRAYS), self.pick(ARRAYS)
        x = self.scalar()
        forms = [f"{s} = {x}", f"{s} += {x}", f"{p}[{self.index()}] = {x}", f"{p} = {q} % 5 + {x}"]
        forms += [f"{p} += {x}", f"{p}[1:] = {q}[:-1]", f"box['s'] = {x}", f"poke({p}, {x})"]
        forms += [
            f"{p}[{p} > {x}] = 1",
            f"{s} = {x}",
            f"box['t'] = ({x}, {s})",
            f"{p} = {q}.copy()",
        ]
        forms += [f"{p} = {q}", f"{p}, {q} = {q}, {p}", f"{p} = {q}[::-1]", "a, b = b, a"]
        return self.pick(forms)

    def loop(self, depth, in_loop):
        self.counters += 1
        i = f"i{self.counters}"
        if self.random.random() < 0.3:
            head = [f"{i} = 0", f"while {i} < n and {self.test(0)}:", f"    {i} += 1"]
        else:
            items = self.pick(["range(n)", "range(2)", "range(9)", "(1, 5)", self.pick(ARRAYS)])
            head = [f"for {i} in {items}:", f"    {self.pick(SCALARS)} += {i} % 3"]
        tail = ["else:", *self.block(depth - 1, in_loop)] if self.random.random() < 0.3 else []
        return [*head, *self.block(depth - 1, True), *tail]

    def statement(self, depth, in_loop):
        chance = self.random.random()
        if depth == 0 or chance < 0.5:
            return [self.simple()]
        if chance < 0.7:
            return self.loop(depth, in_loop)
        lines = [f"if {self.test()}:", *self.block(depth - 1, in_loop)]
        if self.random.random() < 0.5:
            jumps = [f"return {self.result()}"] + ["break", "continue"] * in_loop
            lines.append(f"    {self.pick(jumps)}")
        if self.random.random() < 0.5:
            lines += ["else:", *self.block(depth - 1, in_loop)]
        return lines

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def result(self):
        return f"a, b, c, box['s'], {self.pick(ARRAYS)}, {self.pick(ARRAYS)}"

    def program(self):
        lines = [
            "def poke(array, value):",
            "    if value > 3:",
            "        return",
            "    array[1] = value",
            "def f(x, a, n):",
            "    b, c, box = 1, a + n, {'s': 0, 't': (a, 2)}",
            f"    u, v, w = {self.pick(['x', 'x + 1'])}, x * 2, x - a",
            *self.block(self.pick([1, 2, 3]), False),
            *self.block(1, False),
            f"    return {self.result()}",
        ]
        return "\n".join(lines)


def write(choose: random.Random) -> Program:
    calls = [dict(zip("xan", map(Argument, call))) for call in CALLS]
    return Program(Writer(choose).program(), calls)
