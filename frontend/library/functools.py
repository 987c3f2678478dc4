"""The parts of functools that numerical code uses."""

from _core import Function, Value


class partial:
    def __init__(self, func: Function, *args: Value, **keywords: Value) -> None:
        self.func = func
        self.args = args
        self.keywords = keywords

    def __call__(self, *args: Value, **keywords: Value) -> Value:
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


def reduce(function: Function, iterable: Value, *initial: Value) -> Value:
    result = initial[0] if len(initial) > 0 else iterable[0]
    for item in iterable if len(initial) > 0 else iterable[1:]:
        result = function(result, item)
    return result
