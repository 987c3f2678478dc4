"""Writes the bodies of functions over the whole language: assignments, branches and loops."""

import random

import forms
import numpy as np
from arguments import MANY_ROWS, Signature
from expressions import MODULES, Expressions, IllTyped, Term
from program import Program, assemble, indent, place


class Statements(Expressions):
    """Runs each simple statement once as it is written, to know the variables' types."""

    def __init__(self, choose: random.Random, groups: list, variables: dict, shares_memory: bool):
        super().__init__(choose, groups, variables)
        self.shares_memory = shares_memory  # views and arguments may be assigned into
        self.copies: set[str] = set()
        self.hidden: set[str] = set()  # not to be returned
        self.names = 0
        self.has_loops = False

    def fresh(self, letter: str) -> str:
        self.names += 1
        return f"{letter}{self.names}"

    def run(self, line: str) -> list[str]:
        scope = {**MODULES, **self.variables}
        try:
            exec(line, scope)
        except Exception as error:
            raise IllTyped from error
        if any(np.shape(scope[name]) != np.shape(old) for name, old in self.variables.items()):
            raise IllTyped
        return [line]

    def define(self, text: str | None = None) -> list[str]:
        term = self.term(text) if text else self.any(self.pick([1, 2, 2, 3]))
        if term.shape and not self.shares_memory and not text:
            term = self.term(f"({term.text} * 1)")
        name = self.fresh("v")
        self.variables[name] = term.value
        return [f"{name} = {term.text}"]

    def reassign(self) -> list[str]:
        target = self.variable(lambda term: term.text[0] != "i")
        if not target.shape and self.chance(0.6):
            operator, value = self.pick("++-*"), self.scalar(1).text
            is_whole = type(target.value) is int  # which would outgrow 64 bits
            if (
                self.term(f"({target.text} {operator} {value})").type == target.type
                and not is_whole
            ):
                return [f"{target.text} {operator}= {value}"]
        value = self.typed(self.pick([1, 2]), target)
        is_copied = target.shape and not (self.shares_memory and self.chance(0.1))
        return [f"{target.text} = {value.text}" + ".copy()" * bool(is_copied)]

    def target(self) -> Term:
        return self.variable(
            lambda term: (
                term.shape
                and term.value.flags.writeable
                and (self.shares_memory or term.text in self.copies)
            )
        )

    def assign_into(self) -> list[str]:
        array = self.target()
        form = self.pick(["{0}[{index}]"] * 5 + ["{0}[{mask}]", "{0}[{at}]", "{0}"])
        part = self.term(self.fill(form, 1, (array,)))
        if part.text.endswith("[()]"):
            raise IllTyped
        value = self.broadcasting(1, [part]) if part.shape else self.scalar(1)
        if len(value.shape) > len(part.shape):
            raise IllTyped
        value = self.convert(value, "i" if array.dtype.kind in "iu" else "x")
        if array.dtype.kind in "iu" and not np.can_cast(value.dtype, array.dtype):
            value = self.term(f"np.asarray({value.text}).astype(np.{array.dtype})")
        # NumPy's own `at` reads past the end of values that it has to broadcast.
        has_full_shape = value.shape in ((), part.shape)
        if form == "{0}[{at}]" and self.shares_memory and has_full_shape and self.chance(0.7):
            positions = part.text[len(array.text) + 1 : -1]
            function = self.pick(["add", "add", "maximum", "subtract"])
            return self.run(f"np.{function}.at({array.text}, {positions}, {value.text})")
        operator = self.pick(["=", "=", "=", "+=", "+=", "-=", "*="][3 * (form == "{0}") :])
        if operator != "=" and not np.can_cast(value.dtype, array.dtype, "same_kind"):
            raise IllTyped
        return self.run(f"{part.text} {operator} {value.text}")

    def into_out(self) -> list[str]:
        array = self.target()
        function = self.pick(["add", "multiply", "maximum", "subtract"])
        where = self.pick(["", ", where={mask}"])
        operands = self.fill("{like}, {x}, out={0}" + where, 1, (array,))
        return self.run(f"np.{function}({operands})") if self.shares_memory else []

    def copy(self) -> list[str]:
        form = self.pick(["{A}.copy()", "np.zeros({A}.shape)", "({A} * 2)", "np.float64(0)"])
        lines = self.define(self.fill(form, 0))
        self.copies.add(list(self.variables)[-1])
        return lines

    def branch(self, depth: int) -> list[str]:
        lines = [f"if {self.test(1)}:", *self.block(depth - 1)]
        if self.loops and self.chance(0.3):
            lines += indent([self.pick(["break", "continue"])])
        if self.chance(0.15):
            lines += [f"elif {self.test(0)}:", *self.block(depth - 1)]
        return [*lines, "else:", *self.block(depth - 1)] if self.chance(0.4) else lines

    def loop(self, depth: int) -> list[str]:
        array, i, item = self.variable(lambda term: term.shape), self.fresh("i"), self.fresh("e")
        extent = f"{array.text}.shape[{self.choose.randrange(len(array.shape))}]"
        if self.loops:
            extent = f"min({extent}, 4)"
        ranges = [extent] * 4 + [f"1, {extent}", f"{extent} - 1, -1, -1", f"0, {extent}, 2", "2"]
        head, new = [f"for {i} in range({self.pick(ranges)}):"], {i: 0}
        if self.chance(0.15):
            test = f"{i} + 1 < {extent} and ({self.test(0)})"
            head = [f"{i} = -1", f"while {test}:", f"    {i} += 1"]
        elif self.chance(0.2) and not self.loops:
            head = [f"for {i}, {item} in enumerate({array.text}):"]
            new = {i: 0, item: self.term(f"{array.text}[0]").value}
        self.loops += 1
        body = self.block(depth - 1, new)
        self.loops -= 1
        self.has_loops = True
        return [*head, *body, *(["else:", *self.block(0)] if self.chance(0.08) else [])]

    def closure(self) -> list[str]:
        """A function that changes the variables around it, and may leave early."""
        name, shared = self.fresh("h"), ", ".join(self.variables)
        leaving = [f"if {self.test(0)}:", "    return"]
        body = [*self.block(0), *indent(leaving), *self.block(1)]
        calls = self.pick([[f"{name}()"], [f"if {self.test(0)}:", f"    {name}()"]])
        return [f"def {name}():", f"    nonlocal {shared}", *body, *calls]

    def collect(self) -> list[str]:
        """A list whose length is known only at run time."""
        array, items, i = self.variable(lambda term: term.shape), self.fresh("l"), self.fresh("i")
        first = self.scalar(0)
        self.variables[i] = 0
        self.loops += 1
        try:
            self.variables[last := self.fresh("e")] = first.value
            item = self.typed(1, self.term(last))
        finally:
            self.loops -= 1
            self.variables.pop(i)
            self.variables.pop(last, None)
        name, self.has_loops = self.fresh("v"), True
        self.variables[name] = np.array([first.value] + [item.value] * array.shape[0])
        loop = [f"{last} = {items}[-1]", f"{items}.append({item.text})"]
        head = [f"{items} = [{first.text}]", f"for {i} in range(len({array.text})):"]
        return [*head, *indent(loop), f"{name} = np.array({items})"]

    def statement(self, writers: list) -> list[str]:
        for _ in range(6):
            try:
                return self.pick(writers)()
            except IllTyped:
                pass
        return []

    def control(self, depth: int) -> list:
        return [lambda: self.branch(depth), lambda: self.loop(depth)] if depth > 0 else []

    def block(self, depth: int, new: dict | None = None) -> list[str]:
        outer = dict(self.variables)
        self.variables.update(new or {})
        lines = self.statement([self.define]) if self.chance(0.2) else []
        writers = [self.reassign, self.assign_into] * 2 + self.control(depth)
        for _ in range(self.pick([1, 1, 2])):
            lines += self.statement(writers)
        self.variables = outer
        return indent(lines or ["pass"])

    def body(self, has_effects: bool) -> list[str]:
        if not has_effects:
            return [line for _ in range(self.pick([1, 1, 2])) for line in self.define()]
        lines = self.statement([self.copy, self.copy, self.define])
        writers = [self.define, self.assign_into] * 3 + self.control(2) * 2
        writers.append(self.pick([self.collect, self.closure, self.into_out]))
        for _ in range(self.pick([1, 1, 2, 3])):
            lines += self.statement(writers)
        return lines

    def early_return(self, results: list[Term]) -> list[str]:
        others = ", ".join(self.typed(0, result).text for result in results)
        return [f"if {self.test(0)}:", f"    return {others},"]

    def assertion(self) -> list[str]:
        """One that holds in the first call, for the compiler to learn from."""
        claims = ["{x} > 0", "{x} >= 0", "{x} != 0", "{x} < {x}", "abs({x}) <= 9", "{x} <= 0"]
        claims += ["np.isfinite({x})", "{x} == np.floor({0})", "{x} >= 1"]
        test = self.fill(self.pick(["np.all({})", "not np.any({})"]).format(self.pick(claims)), 0)
        if not self.term(test).value:
            raise IllTyped
        return [f"assert {test}"]

    def selection(self) -> list[str]:
        """Puts the rows that one mask selects in place of the arguments."""
        first = self.term("x")
        column = self.term(f"x[:{', 0' * (len(first.shape) - 1)}]")
        lines = self.define(self.convert(column, "b").text)
        mask = list(self.variables)[-1]
        for name in [name for name in self.variables if name != mask]:
            if self.term(name).shape[:1] == column.shape:
                lines += self.define(f"{name}[{mask}]")
                del self.variables[name]
        del self.variables[mask]
        self.hidden = set(self.variables)
        return lines


def write(choose: random.Random, groups: list, has_effects: bool, opening=None) -> Program:
    signature = Signature(choose)
    calls = [signature.call(signature.rows)]
    writer = Statements(choose, groups, place(calls[0]), shares_memory=True)
    body = writer.statement([lambda: opening(writer)]) if opening else []
    body += writer.body(has_effects)
    names = [name for name in writer.variables if name not in {*calls[0], *writer.hidden}]
    names = [name for name in names[:-1] if writer.chance(0.5)] + (names or [*writer.variables])[
        -1:
    ]
    if has_effects and writer.chance(0.15):
        body += writer.statement([lambda: writer.early_return([*map(writer.term, names)])])
    body.append(f"return {', '.join(names)},")

    # Further calls cost little if they need no other code.
    has_many_rows = signature.rows in MANY_ROWS
    calls.append(signature.call(choose.choice(MANY_ROWS) if has_many_rows else signature.rows))
    if has_many_rows and writer.chance(0.02 if writer.has_loops else 0.08):
        most = 700 if writer.has_loops else 40_000 * signature.rows // max(writer.largest, 1)
        if writer.largest <= (8 if writer.has_loops else 24) * signature.rows:
            calls[1] = signature.call(choose.randint(600, min(most, 40_000)))
    return assemble(body, calls)


def arrays(choose: random.Random) -> Program:
    return write(choose, forms.EVERYTHING, has_effects=False)


def elementwise(choose: random.Random) -> Program:
    return write(choose, forms.ELEMENTWISE, has_effects=False)


def rewrites(choose: random.Random) -> Program:
    opening = choose.choice([None, Statements.assertion])
    return write(choose, forms.REWRITES, has_effects=choose.random() < 0.1, opening=opening)


def selections(choose: random.Random) -> Program:
    return write(choose, forms.SELECTIONS, has_effects=False, opening=Statements.selection)


def effects(choose: random.Random) -> Program:
    return write(choose, forms.EVERYTHING, has_effects=True)


def smooth(choose: random.Random) -> Program:
    """A float to differentiate. No two names share memory, so that JAX can run it."""
    signature = Signature(choose, is_smooth=True)
    call = signature.call(signature.rows)
    writer = Statements(choose, forms.SMOOTH, place(call), shares_memory=False)
    body = writer.body(has_effects=writer.chance(0.5))
    names = [name for name in writer.variables if name not in call][-2:]
    # The cosine gives each element a weight of its own.
    total = " + ".join(f"np.sum(np.cos({name} * 0.5))" for name in names or ["x"])
    return assemble([*body, f"return {total}"], [call], parameters=call)
