"""Spells a workload's loop in C, statement for statement, with OpenMP for its prange."""

import ast
from collections.abc import Iterator

import numpy as np
from workload import Arguments

PRELUDE = """#include <stdlib.h>
#include <tgmath.h>
static void release(double **memory) { free(*memory); }
#define FREED __attribute__((cleanup(release)))
"""
C_TYPES = {
    "float64": "double",
    "float32": "float",
    "int64": "long",
    "int32": "int",
    "bool": "_Bool",
}
FUNCTIONS = {"abs": "fabs", "gammaln": "lgamma", "maximum": "fmax", "minimum": "fmin"}
OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.BitXor: "^",
    ast.RShift: ">>",
    ast.Lt: "<",
    ast.Gt: ">",
    ast.And: "&&",
}


class Translation:
    """`text` is a function f that takes, for each array, its address, extents and strides."""

    def __init__(self, source: str, arguments: Arguments) -> None:
        self.suffix = "f" if arguments["out"].dtype == np.float32 else ""
        self.strides: dict[str, list[str]] = {}
        parameters = [p for name, x in arguments.items() for p in self.declare(name, np.asarray(x))]
        function = ast.parse(source).body[0]
        assert isinstance(function, ast.FunctionDef)
        body = self.block(function.body, set(arguments))
        self.text = f"{PRELUDE}int f({', '.join(parameters)}) {{ {body} return 0; }}"

    def declare(self, name: str, x: np.ndarray) -> Iterator[str]:
        yield f"{C_TYPES[x.dtype.name]} {'*restrict ' if x.ndim else ''}{name}"
        yield from (f"long {name}_{what}{k}" for what in ("shape", "stride") for k in range(x.ndim))
        self.strides[name] = [
            "1" if stride == x.itemsize else f"{name}_stride{k}"
            for k, stride in enumerate(x.strides)
        ]

    def expression(self, node: ast.expr) -> str:
        c = self.expression
        match node:
            case ast.Constant(float(value)):
                return f"{value!r}{self.suffix}"
            case ast.Constant() | ast.Name():
                return ast.unparse(node)
            case ast.UnaryOp(ast.USub(), x):
                return f"(-{c(x)})"
            case ast.BinOp(a, ast.Pow(), b):
                return f"pow{self.suffix}({c(a)}, {c(b)})"
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) | ast.BoolOp(op, [a, b]):
                return f"({c(a)} {OPERATORS[type(op)]} {c(b)})"
            case ast.IfExp(condition, a, b):
                return f"({c(condition)} ? {c(a)} : {c(b)})"
            case ast.Call(ast.Name(name), operands):
                name = FUNCTIONS.get(name, name.replace("arc", "a"))
                return f"{name}({', '.join(map(c, operands))})"
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), axis):
                return f"{name}_shape{c(axis)}"
            case ast.Subscript(ast.Name(name), index):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                steps = (f"{c(i)} * {step}" for i, step in zip(indices, self.strides[name]))
                return f"{name}[{' + '.join(steps)}]"
        raise NotImplementedError(ast.unparse(node))

    def block(self, statements: list[ast.stmt], outer: set[str]) -> str:
        known = set(outer)
        return "{\n" + "".join(self.statement(s, known) + "\n" for s in statements) + "}"

    def statement(self, node: ast.stmt, known: set[str]) -> str:
        c = self.expression
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("zeros"), [ast.Tuple(extents)])):
                self.strides[name] = [*map(c, extents[1:]), "1"]
                size = " * ".join(map(c, extents))
                return f"double *restrict {name} = calloc({size}, 8), *own_{name} FREED = {name};"
            case ast.Assign([ast.Name(name)], value) if name not in known:
                known.add(name)
                return f"__auto_type {name} = {c(value)};"
            case ast.Assign([target], value):
                return f"{c(target)} = {c(value)};"
            case ast.AugAssign(target, op, value):
                return f"{c(target)} {OPERATORS[type(op)]}= {c(value)};"
            case ast.While(condition, body):
                return f"while ({c(condition)}) {self.block(body, known)}"
            case ast.For(ast.Name(i), ast.Call(ast.Name(kind), bounds), body):
                start, stop = ["0", *map(c, bounds)][-2:]
                loop = f"for (long {i} = {start}; {i} < {stop}; {i}++) {self.block(body, known)}"
                return pragma(body, known) + loop if kind == "prange" else loop
        raise NotImplementedError(ast.unparse(node))


def pragma(body: list[ast.stmt], outer: set[str]) -> str:
    inside = [node for statement in body for node in ast.walk(statement)]
    totals = {ast.unparse(node.target) for node in inside if isinstance(node, ast.AugAssign)}
    simd = "" if any(isinstance(node, ast.For | ast.While) for node in inside) else " simd"
    clauses = "".join(f" reduction(+ : {name})" for name in sorted(totals & outer))
    return f"#pragma omp parallel for{simd}{clauses}\n"
