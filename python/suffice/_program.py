"""What the C library is given to compile: a text, with the values that it leaves undefined."""

import os
import re
import textwrap
import tokenize
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _core, _errors

# suffice_source_kind
MODULE, EXPRESSION, DUMP = range(3)


class Origin(NamedTuple):
    """Where a line of generated text was written."""

    path: str
    line: int
    shift: int  # to add to a column
    text: str

    def error(self, kind: type[_errors.Error], message: str, column: int) -> _errors.Error:
        """The exception for a column of the generated line."""
        column = max(column + self.shift, 1)
        margin = re.sub(r"\S", " ", self.text[: column - 1])
        report = f"{self.path}:{self.line}:{column}: {message}\n    {self.text}\n    {margin}^"
        number = _errors.KINDS.index(kind)
        return _errors.explain(number, message, report, self.path, self.line, column)


@dataclass(frozen=True)
class Source:
    """A text to parse. Equal sources compile to the same code and report the same errors."""

    kind: int
    text: str
    path: str | None = None
    entry: str | None = None
    origins: tuple[tuple[int, Origin], ...] = ()  # by line of the text
    refusals: tuple[tuple[str, str], ...] = ()  # names left undefined, and why

    def parse(self) -> _core.Handle:
        """Makes the library's function."""
        return _core.parse(self.kind, self.text, self.path, self.entry, self.explain)

    def explain(
        self, kind: int, message: str, report: str, path: str | None, line: int, column: int
    ) -> _errors.Error:
        """Makes an error's exception, which points at what the user wrote."""
        origin = dict(self.origins).get(line) if path == self.path else None
        if origin is None:
            return _errors.explain(kind, message, report, path, line, column)
        word = re.match(r"\w*", self.text.split("\n")[line - 1][max(column - 1, 0) :])
        reason = dict(self.refusals).get(word.group() if word else "")
        if reason and _errors.KINDS[kind] is _errors.NameError:
            return origin.error(_errors.UnsupportedError, reason, column)
        return origin.error(_errors.KINDS[kind], message, column)


@dataclass(frozen=True)
class Program:
    """A source as of now: it stays right for as long as its guards hold."""

    source: Source
    hidden: tuple[tuple[str, Any], ...] = ()  # arguments that supply module-level names
    guards: "tuple[_core.Guard, ...]" = ()
    # For each state variable of a live function, the globals that hold it.
    homes: dict[str, dict[str, Any]] = field(default_factory=dict)


def read_source(text: str | os.PathLike[str], entry: str | None) -> Source:
    """The source in a string or a file: Python that defines functions, an expression or a dump."""
    if isinstance(text, str):
        path, text = "<string>", textwrap.dedent(text)
    else:
        path = os.fspath(text)
        with tokenize.open(path) as file:
            text = file.read()
    if path.endswith(".py") or re.search(r"^\s*def\s", text, re.MULTILINE):
        return Source(MODULE, text, path, entry)
    if re.search(r"^%\d+ = ", text, re.MULTILINE):
        return Source(DUMP, text, path, entry)
    return Source(EXPRESSION, text.strip(), path, entry)
