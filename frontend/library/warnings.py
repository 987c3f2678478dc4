"""A warning is printed, each time it is reached."""

from _core import Value


def warn(message: Value, category: Value = None, stacklevel: int = 1) -> None:
    print("warning:", message)
