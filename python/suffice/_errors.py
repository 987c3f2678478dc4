"""The library's errors as exceptions: each is a suffice.Error and the builtin of its kind."""

import builtins


class Error(Exception):
    """Anything that the compiler reports. Its text shows the place, the cause and the source."""

    message = ""
    path: str | None = None
    line = 0
    column = 0

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""


class SyntaxError(Error, builtins.SyntaxError):
    """Text that does not parse."""


class NameError(Error, builtins.NameError):
    """An unknown or unbound name."""


class TypeError(Error, builtins.TypeError):
    """A wrong dtype, rank or list of arguments."""


class ValueError(Error, builtins.ValueError):
    """A wrong value or shape, or a `raise` in the function."""


class IndexError(Error, builtins.IndexError):
    """An index out of bounds."""


class AssertionError(Error, builtins.AssertionError):
    """A failed `assert` in the function."""


class UnsupportedError(Error, NotImplementedError):
    """Valid Python that is outside the language."""


class FileError(Error, OSError):
    """A file that is missing, damaged or cannot be written."""


class LimitError(Error, builtins.ValueError):
    """Input past a documented limit."""


class MemoryError(Error, builtins.MemoryError):
    """Too little memory."""


class InterruptedError(Error, builtins.InterruptedError):
    """A call that was stopped."""


class InternalError(Error, RuntimeError):
    """A fault in Suffice itself."""


# In the order of suffice_error_kind.
KINDS: tuple[type[Error], ...] = (
    SyntaxError,
    NameError,
    TypeError,
    ValueError,
    IndexError,
    AssertionError,
    UnsupportedError,
    FileError,
    LimitError,
    MemoryError,
    InterruptedError,
    InternalError,
)


def explain(
    kind: int, message: str, report: str, path: str | None, line: int, column: int
) -> Error:
    """Makes the exception for the fields of a suffice_error."""
    error = KINDS[kind](report.rstrip())
    error.message, error.path, error.line, error.column = message, path, line, column
    return error
