"""Finds the text of a live function, and the places in it that read names from outside."""

import ast
import bisect
import dis
import functools
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import NamedTuple, TypeAlias

from . import _core, _errors
from ._notebooks import magic_bodies, path_of
from ._program import MODULE, Origin, Source

Node: TypeAlias = ast.FunctionDef | ast.Lambda


class Span(NamedTuple):
    """Characters of a definition's text."""

    start: int
    end: int


class Parameter(NamedTuple):
    """The parts of one parameter."""

    span: Span
    annotation: Span | None
    default: Span | None


@dataclass(frozen=True)
class Definition:
    """A function as a top-level `def` with no decorators."""

    text: str
    origins: tuple[Origin, ...]  # one for each line
    name: Span
    parameters: dict[str, Parameter]
    # The dotted names that start with a name that is not local. For a method, `self` is not.
    uses: tuple[tuple[Span, ...], ...]
    assigned_globals: frozenset[str]
    assigned_attributes: frozenset[int]  # where each `a.b` that is assigned ends


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _outline(code: CodeType) -> Iterator[tuple[str, object]]:
    """The steps of code, less those details that depend on the module or the cell around it."""
    padding = {"COPY_FREE_VARS", "EXTENDED_ARG", "NOP", "PUSH_NULL"}
    steps = [step for step in dis.get_instructions(code) if step.opname not in padding]
    offsets = [step.offset for step in steps]
    for step in steps:
        if isinstance(step.argval, CodeType):
            yield from _outline(step.argval)
        elif step.opcode in dis.hasjrel:
            yield step.opname, bisect.bisect_left(offsets, step.argval)
        elif step.opname == "KW_NAMES" or isinstance(step.argval, frozenset):
            yield step.opname, code.co_consts[step.arg or 0]
        else:
            yield "LOAD" if step.opname.startswith("LOAD") else step.opname, repr(step.argval)


@functools.lru_cache(maxsize=8)
def _compile(text: str) -> tuple[ast.Module, CodeType] | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(text)
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            return tree, compile(tree, "", "exec", flags, dont_inherit=True)
        except SyntaxError:
            return None


def _is_written_in(code: CodeType, module: CodeType) -> bool:
    """False if the file has been edited since the code was loaded from it."""
    # pytest rewrites asserts with names that no source can have, and then nothing compares.
    is_rewritten = any(name.startswith("@") for c in _nested(code) for name in c.co_names)
    return any(
        (other.co_name, other.co_firstlineno) == (code.co_name, code.co_firstlineno)
        and (is_rewritten or [*_outline(other)] == [*_outline(code)])
        for other in _nested(module)
    )


def _is_node_of(node: Node, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = min([node.lineno, *(part.lineno for part in node.decorator_list)])
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    body = node.body
    extent = (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
    starts = {(line, column) for line, _, column, end in code.co_positions() if column or end}
    return (
        code.co_name == "<lambda>"
        and node.lineno == code.co_firstlineno
        and (extent in code.co_positions() or (body.lineno, body.col_offset) in starts)
    )


def _candidates(function: FunctionType) -> Iterator[str]:
    """The texts that a function may have been compiled from."""
    path = function.__code__.co_filename
    if path.startswith("<"):
        yield from magic_bodies(function)
    text = "".join(linecache.getlines(path, function.__globals__))
    yield sys.orig_argv[-len(sys.argv)] if not text and sys.argv[:1] == ["-c"] else text
    linecache.checkcache(path)
    yield "".join(linecache.getlines(path, function.__globals__))


def _find(function: FunctionType) -> tuple[Node, list[str]]:
    code = function.__code__
    for text in _candidates(function):
        compiled = _compile(text)
        if compiled and _is_written_in(code, compiled[1]):
            for node in ast.walk(compiled[0]):
                if isinstance(node, ast.FunctionDef | ast.Lambda) and _is_node_of(node, code):
                    return node, text.split("\n")
            raise _errors.UnsupportedError(f"{code.co_name} is not a plain function")
    if text:
        cause = f"{code.co_filename} has changed since it was loaded; reload it"
    else:
        cause = "define it in a file or a notebook, or pass its source as a string"
    raise _errors.FileError(f"cannot find the source of {code.co_name}: {cause}")


def _column(line: str, byte_offset: int | None) -> int:
    return len(line.encode()[:byte_offset].decode())


def _extract(node: Node, lines: list[str], path: str) -> list[tuple[str, Origin]]:
    """The lines of a `def` at the margin, each with its origin."""
    part = node if isinstance(node, ast.FunctionDef) else node.body
    indent = _column(lines[part.lineno - 1], part.col_offset)
    written = lines[part.lineno - 1 : part.end_lineno]
    kept = [*written[:-1], written[-1][: _column(written[-1], part.end_col_offset)]]
    extracted = []
    for offset, line in enumerate(kept):
        shift = min(indent, len(line) - len(line.lstrip())) if offset else indent
        extracted.append((line[shift:], Origin(path, part.lineno + offset, shift, written[offset])))
    if isinstance(node, ast.Lambda):
        head = f"def function({ast.unparse(node.args)}): return ("
        (first, origin), *rest = extracted
        extracted = [(head + first, origin._replace(shift=indent - len(head))), *rest]
        extracted[-1] = (extracted[-1][0] + ")", extracted[-1][1])
    return extracted


class _Text:
    """Converts the positions of syntax to spans."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def offset(self, line: int | None, byte_offset: int | None) -> int:
        assert line is not None
        return self.starts[line - 1] + _column(self.lines[line - 1], byte_offset)

    def span(self, node: ast.expr | ast.arg) -> Span:
        start = self.offset(node.lineno, node.col_offset)
        return Span(start, self.offset(node.end_lineno, node.end_col_offset))

    def dotted(self, start: int) -> tuple[Span, ...]:
        """The spans of `a`, `b` and `c`, for an `a.b.c` that begins at `start`."""
        chain = re.compile(r"\w+(?:\.\w+)*").match(self.text, start)
        words = re.compile(r"\w+").finditer(self.text, start, chain.end() if chain else start)
        return tuple(Span(*word.span()) for word in words)


def _parameters(text: _Text, arguments: ast.arguments) -> dict[str, Parameter]:
    positional = [*arguments.posonlyargs, *arguments.args]
    padding = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*padding, *arguments.defaults, *arguments.kw_defaults]
    return {
        each.arg: Parameter(
            text.span(each),
            text.span(each.annotation) if each.annotation else None,
            text.span(default) if default else None,
        )
        for each, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True)
    }


def _free_reads(text: _Text, origins: tuple[Origin, ...]) -> set[int]:
    """Where the activity analysis finds a read of a name that is not local."""
    source = Source(MODULE, text.text, origins[0].path, None, tuple(enumerate(origins, 1)))
    places = _core.free_names(source.text, source.path, source.explain)
    return {text.offset(line, column) for line, column in places}


def _without_first_parameter(text: str) -> str:
    """Blanks out `self`, which keeps every column and makes its uses free names."""
    node = ast.parse(text).body[0]
    assert isinstance(node, ast.FunctionDef)
    start, end = _Text(text).span([*node.args.posonlyargs, *node.args.args][0])
    comma = re.compile(r"\s*,(\s*/\s*,?)?").match(text, end)
    end = comma.end() if comma else end
    return text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]


def _analyse(function: FunctionType, is_method: bool) -> Definition:
    extracted = _extract(*_find(function), path_of(function))
    written = "\n".join(line for line, _ in extracted)
    text = _Text(_without_first_parameter(written) if is_method else written)
    node = ast.parse(text.text).body[0]
    name = re.match(r"def\s+(\w+)", text.text)
    assert isinstance(node, ast.FunctionDef) and name
    declared = {n for part in ast.walk(node) if isinstance(part, ast.Global) for n in part.names}
    origins = tuple(origin for _, origin in extracted)
    return Definition(
        text.text,
        origins,
        Span(*name.span(1)),
        _parameters(text, node.args),
        tuple(text.dotted(start) for start in sorted(_free_reads(text, origins))),
        frozenset(declared),
        frozenset(
            text.span(part).end
            for part in ast.walk(node)
            if isinstance(part, ast.Attribute) and not isinstance(part.ctx, ast.Load)
        ),
    )


def definition_of(
    function: FunctionType, is_method: bool, known: dict[object, tuple[CodeType, Definition]]
) -> Definition:
    """Analyses each code object once. Equal ones from different places are kept apart."""
    key = (id(function.__code__), is_method)
    if key not in known:
        known[key] = function.__code__, _analyse(function, is_method)
    return known[key][1]
