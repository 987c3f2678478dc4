"""Logging as it is before it is configured: warnings and errors are printed, and nothing else."""

from _core import Value


def debug(msg: Value, *args: Value) -> None:
    return None


def warning(msg: Value, *args: Value) -> None:
    print(msg, *args)


info = debug
error = warning


class Logger:
    def debug(self, msg: Value, *args: Value) -> None:
        debug(msg, *args)

    def info(self, msg: Value, *args: Value) -> None:
        info(msg, *args)

    def warning(self, msg: Value, *args: Value) -> None:
        warning(msg, *args)

    def error(self, msg: Value, *args: Value) -> None:
        error(msg, *args)


def getLogger(name: str | None = None) -> Logger:
    return Logger()
