"""The parts of functools that numerical code uses."""


class partial:
    def __init__(self, func, *args, **keywords):
        self.func = func
        self.args = args
        self.keywords = keywords

    def __call__(self, *args, **keywords):
        return self.func(*self.args, *args, **{**self.keywords, **keywords})


def reduce(function, iterable, *initial):
    result = initial[0] if len(initial) > 0 else iterable[0]
    for item in iterable if len(initial) > 0 else iterable[1:]:
        result = function(result, item)
    return result
