"""Writes expressions. NumPy evaluates each as it is written, and so serves as the type checker."""

import random
import re
from typing import Any, NamedTuple

import numpy as np
from arguments import DTYPES
from program import IMPORTS

MOST_ELEMENTS, MOST_IN_A_LOOP = 12_000, 700
LITERALS = ["0", "1", "2", "3", "(-1)", "7", "0.5", "2.0", "1.0", "0.0", "(-1.5)", "0.1", "3.0"]
RARE_LITERALS = ["True", "np.inf", "np.nan", "(-0.0)", "(-np.inf)", "np.float32(0.3)", "255"]
MODULES: dict[str, Any] = {}
exec(IMPORTS, MODULES)


class IllTyped(Exception):
    """What was being written does not fit; the writer tries something else."""


class Term(NamedTuple):
    text: str
    value: Any
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def type(self) -> tuple[Any, ...]:
        return type(self.value), self.dtype, self.shape


def broadcasts(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return all(a == b or 1 in (a, b) for a, b in zip(one[::-1], other[::-1]))


class Expressions:
    def __init__(self, choose: random.Random, groups: list, variables: dict[str, Any]):
        self.choose, self.pick = choose, choose.choice
        self.groups, self.weights = zip(*groups)
        self.variables = variables
        self.largest = 0
        self.loops = 0  # around what is being written

    def chance(self, share: float) -> bool:
        return self.choose.random() < share

    def term(self, text: str) -> Term:
        try:
            value = self.variables[text] if text in self.variables else self.evaluate(text)
            array = np.asarray(value)
        except Exception as error:
            raise IllTyped from error
        if array.dtype == np.uint64:
            return self.term(f"{text}.astype(np.int64)")
        if array.dtype not in DTYPES or array.ndim > 5:
            raise IllTyped
        if array.size > (MOST_IN_A_LOOP if self.loops else MOST_ELEMENTS) and not text.isalnum():
            raise IllTyped
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return self.term(f"{text}[()]")
        self.largest = max(self.largest, array.size)
        return Term(text, value, array.shape, array.dtype)

    def evaluate(self, text: str) -> Any:
        return eval(text, {**MODULES, **self.variables})

    def variable(self, fits=lambda term: True) -> Term:
        """Favours the latest, so that values build on each other."""
        names = list(self.variables)
        self.choose.shuffle(names)
        for name in list(self.variables)[-1:] * self.chance(0.3) + names:
            if fits(term := self.term(name)):
                return term
        raise IllTyped

    def literal(self) -> Term:
        return self.term(self.pick(RARE_LITERALS if self.chance(0.08) else LITERALS))

    def any(self, depth: int, fits=lambda term: True) -> Term:
        for _ in range(4 if depth > 0 else 0):
            try:
                form = self.pick(self.choose.choices(self.groups, self.weights)[0])
                if fits(term := self.term(self.fill(form, depth - 1))):
                    return term
            except IllTyped:
                pass
        return self.variable(fits)

    def fill(self, form: str, depth: int, operands: tuple[Term, ...] = ()) -> str:
        """Fills the holes from left to right, each to suit the operands before it."""
        found = list(operands)

        def fill_hole(match: re.Match) -> str:
            inner = depth - self.chance(0.4)
            filling = self.operand(match[1], inner, found) or self.syntax(match[1], inner, found)
            if isinstance(filling, str):
                return filling
            found.append(filling)
            return filling.text

        return re.sub(r"\{(\w+)\}", fill_hole, form)

    def operand(self, hole: str, depth: int, before: list[Term]) -> Term | None:
        first = before[0] if before else None
        match hole:
            case "0":
                return first
            case "x" | "f" | "d" | "i" | "b":  # any dtype, a float, f64, an integer, a bool
                return self.convert(self.broadcasting(depth, before), hole)
            case "positive":
                inner = self.operand("d", depth, before).text
                return self.term(f"(np.minimum(abs({inner}), 6.0) + 0.5)")
            case "A":
                return self.any(depth, lambda term: term.shape)
            case "F":
                return self.convert(self.operand("A", depth, before), "f")
            case "V":
                array = self.operand("A", depth, before)
                return self.term(array.text + f"[:{', -1' * (len(array.shape) - 1)}]")
            case "M":
                return self.any(depth, lambda term: len(term.shape) > 1)
            case "s":
                return self.scalar(depth)
            case "like":
                return self.shaped(depth, first.shape)
            case "twin":
                return self.typed(depth, first)
            case "mask":
                return self.convert(self.shaped(depth, first.shape), "b")
            case "row":
                return self.shaped(depth, first.shape[-1:])
            case "groups":
                return self.term(f"({self.convert(self.operand('V', depth, []), 'i').text} % 4)")
            case "definite":
                matrix = f"np.tanh({self.convert(self.operand('M', 0, []), 'd').text}[:4, :4])"
                return self.term(f"({matrix}.T @ {matrix} + np.eye({matrix}.shape[1]))")
        return None

    def syntax(self, hole: str, depth: int, before: list[Term]) -> str:
        rank = len(before[0].shape) if before else 0
        match hole:
            case "bit":
                return self.pick("01")
            case "k":
                return self.pick("012233")
            case "signed":
                return self.pick(["-2", "-1", "0", "1", "3"])
            case "literal":
                return self.literal().text
            case "integer":
                return f"({self.convert(self.scalar(depth), 'i').text} % 7)"
            case "test":
                return self.test(depth)
            case "axis":
                return str(self.choose.randrange(-rank, rank) if rank else 0)
            case "axes":
                some = tuple(axis for axis in range(rank) if self.chance(0.6))
                axes = self.pick([None, some, *range(-rank, rank)])
                return f", axis={axes}" + ", keepdims=True" * self.chance(0.2)
            case "at":
                return self.positions(depth, before[0], 0, self.operand("A", depth, []))
            case "index":
                return self.subscript(depth, before[0])
        raise KeyError(hole)

    def convert(self, term: Term, kind: str) -> Term:
        text, now = term.text, term.dtype.kind
        if kind == "b" and now != "b":
            return self.term(f"({text} {self.pick(['>', '<', '>=', '!='])} {self.pick('012')})")
        if kind in "fd" and (now != "f" or kind == "d" and term.dtype != np.float64):
            return self.term(f"np.float64({text})" if now == "f" else f"({text} * 0.5)")
        if kind == "i" and now not in "iu":
            # The cast of a float that is out of range is unspecified.
            safe = f"np.fmin(abs({text}), 99)" if now == "f" else f"np.asarray({text})"
            return self.term(f"{safe}.astype(np.{self.pick(['int64', 'int64', 'int32', 'uint8'])})")
        return term

    def broadcasting(self, depth: int, before: list[Term]) -> Term:
        if before and self.chance(0.2):
            return self.literal()
        return self.any(depth, lambda new: all(broadcasts(new.shape, t.shape) for t in before))

    def scalar(self, depth: int) -> Term:
        term = self.literal() if self.chance(0.2) else self.any(depth)
        if not term.shape:
            return term
        if 0 in term.shape or self.chance(0.2):
            return self.term(f"{term.text}.sum()")
        positions = [self.position(0, term, axis) for axis in range(len(term.shape))]
        return self.term(f"{term.text}[{', '.join(positions)}]")

    def test(self, depth: int) -> str:
        forms = ["{s} < {s}", "{s} > 0", "{s} >= 1", "{integer} > 2", "np.any({x} > 2)", "{s} != 0"]
        forms += ["{s} > 0 and {s} < 2", "np.all({x} > -2)", "not {s} <= 1 or {s} < 0"]
        return self.fill(self.pick(forms), depth)

    def shaped(self, depth: int, shape: tuple[int, ...]) -> Term:
        return self.any(depth, lambda term: term.shape == shape)

    def typed(self, depth: int, model: Term) -> Term:
        """Of just the model's type, which a variable must have on every path."""
        if model.shape:
            text = self.any(depth, lambda term: broadcasts(term.shape, model.shape)).text
            text = f"({text} + {model.text})" if self.term(text).shape != model.shape else text
        else:
            text = self.scalar(depth).text
        term = self.term(text)
        if term.type != model.type:
            text = self.convert(term, "i" if model.dtype.kind in "iu" else "x").text
            cast = type(model.value).__name__
            is_weak = type(model.value) in (bool, int, float)
            cast = f"{cast}({text})" if is_weak else f"np.asarray({text}).astype(np.{model.dtype})"
            term = self.term(f"({cast} % 100)" if type(model.value) is int else cast)
        if term.type != model.type:
            raise IllTyped
        return term

    def position(self, depth: int, array: Term, axis: int) -> str:
        counters = [name for name in self.variables if name[0] == "i"]
        extent = f"{array.text}.shape[{axis}]" if array.text.isalnum() else array.shape[axis]
        if counters and self.chance(0.8):
            counter = self.pick(counters)
            return self.pick([counter] * 3 + [f"{counter} - 1", f"({counter} * 3 + 1) % {extent}"])
        if depth > 0 and self.chance(0.3):
            return f"int({self.syntax('integer', 0, [])}) % {extent}"
        return self.pick(["0", "-1", "1", "-2"][: 2 * array.shape[axis]] or ["0"])

    def positions(self, depth: int, array: Term, axis: int, source: Term) -> str:
        extent = f"{array.text}.shape[{axis}]" if array.text.isalnum() else array.shape[axis]
        whole = self.convert(source, "i")
        text = whole.text if whole.dtype == np.int64 else f"{whole.text}.astype(np.int64)"
        # Of several values for one place, NumPy keeps the last in the index's memory.
        text += ".copy()" * (len(whole.shape) > 1)
        return f"{text} % {extent}" + self.pick(["", "", " - 1"])

    def subscript(self, depth: int, array: Term) -> str:
        slices = [":", ":", ":", "1:", ":-1", "::-1", "::2", "1::3", ":2", "-3:", "2:0:-1", "3:1"]
        parts, source = [], None
        for axis in range(self.choose.randint(1, len(array.shape))):
            choice = self.choose.random()
            if choice < 0.5:
                parts.append(self.pick(slices))
            elif choice < 0.58:
                parts.append(self.fill(self.pick([":{integer}", "{integer}:", "{integer}::-2"]), 0))
            elif choice < 0.82:
                parts.append(self.position(depth, array, axis))
            elif choice < 0.92:
                source = source or self.operand("A", 0, [])
                parts.append(self.positions(depth, array, axis, source))
            elif choice < 0.96:
                parts.append(self.convert(self.shaped(0, array.shape[axis : axis + 1]), "b").text)
            else:
                parts.append(self.pick(["[0, -1, 0]", "None, :", ":, None"]))
        return "..., " * (len(array.shape) > 1 and self.chance(0.1)) + ", ".join(parts)
