"""Makes a failing program smaller, a step at a time, for as long as it fails in the same way."""

import ast
import dataclasses
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from program import Argument, Call, Program

MOST_ATTEMPTS = 300


def is_step(statement: ast.stmt) -> bool:
    """Of the counter that ends a `while`."""
    return isinstance(statement, ast.AugAssign) and ast.unparse(statement.target)[0] == "i"


def smaller_blocks(block: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    for i, statement in reversed(list(enumerate(block))):
        if len(block) > 1 and not is_step(statement):
            yield block[:i] + block[i + 1 :]
        if isinstance(statement, ast.If | ast.For | ast.While):
            yield block[:i] + statement.body + block[i + 1 :]
            if statement.orelse:
                yield block[:i] + statement.orelse + block[i + 1 :]
        if isinstance(statement, ast.Assign) and isinstance(block[-1], ast.Return):
            yield [*block[:i], ast.Return(statement.value)]


def smaller_expressions(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.Name | ast.Constant | ast.Slice | ast.Starred):
        return
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    if isinstance(node, ast.Call):
        parts = [getattr(node.func, "value", node.func), *node.args]
    for part in parts:
        if ast.unparse(part).split(".")[0] not in ("np", "special", "stats") or "(" in ast.unparse(
            part
        ):
            yield part
    if not isinstance(node, ast.Attribute | ast.Tuple):
        yield ast.Constant(1)


def smaller_texts(text: str) -> Iterator[str]:
    tree = ast.parse(text)
    for node in list(ast.walk(tree)):
        for field, old in ast.iter_fields(node):
            if isinstance(old, ast.expr):
                options = smaller_expressions(old)
            elif old and isinstance(old, list) and isinstance(old[0], ast.stmt):
                options = itertools.chain([[]] * (field == "orelse"), smaller_blocks(old))
            elif old and isinstance(old, list) and isinstance(old[0], ast.expr):
                options = (
                    [*old[:i], new, *old[i + 1 :]]
                    for i, item in enumerate(old)
                    for new in smaller_expressions(item)
                )
            else:
                continue
            for new in options:
                setattr(node, field, new)
                yield ast.unparse(tree)
            setattr(node, field, old)


def smaller_calls(call: Call) -> Iterator[Call]:
    arrays = {name: a for name, a in call.items() if isinstance(a.value, np.ndarray)}
    for extent in sorted({n for a in arrays.values() for n in a.value.shape if n > 2})[::-1]:
        half = max(extent // 2, 2)
        for part in (slice(half), slice(-half, None), slice(-1), slice(1, None)):
            yield call | {
                name: Argument(
                    a.value[tuple(part if n == extent else slice(None) for n in a.value.shape)],
                    a.layout,
                )
                for name, a in arrays.items()
            }
    for name, argument in arrays.items():
        if argument.layout != "rows":
            yield call | {name: Argument(argument.value)}


def smaller_programs(program: Program) -> Iterator[Program]:
    if len(program.calls) > 1:
        for call in program.calls:
            yield dataclasses.replace(program, calls=[call])
    for text in smaller_texts(program.text):
        yield dataclasses.replace(program, text=text)
    for call in smaller_calls(program.calls[0]):
        yield dataclasses.replace(program, calls=[call])


def shrink(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """After a success, goes on from the same place in the list, and round again at its end."""
    attempts, start = 0, 0
    while attempts < MOST_ATTEMPTS:
        candidates = itertools.islice(enumerate(smaller_programs(program)), start, None)
        for position, candidate in candidates:
            attempts += 1
            if still_fails(candidate):
                program, start = candidate, position
                break
            if attempts >= MOST_ATTEMPTS:
                break
        else:
            if start == 0:
                break
            start = 0
    return program
