"""Turns a function into a test that runs its source under CPython and compiled, and compares."""

import copy
import inspect
import re

import numpy as np
import pytest
import suffice
from oracle import IMPORTS, assert_same, interpret

X = np.array([0.5, -1.25, 3.0, 2.5, -0.75, 4.0, 1.5])
Y = np.array([2.0, 0.25, -1.0, 0.5, 8.0, -3.5, 1.0])
A = np.arange(12.0).reshape(3, 4) - 2.5
CUBE = np.arange(60.0).reshape(3, 4, 5)
EMPTY = np.zeros(0)


def source_of(function):
    text = inspect.getsource(function)
    return f"{IMPORTS}\n{text[text.index(f'def {function.__name__}(') :]}"


def compare(source, calls, entry=None, rtol=1e-14):
    """Checks each call's results, and what it leaves in its arguments."""
    expected = interpret(source, entry)
    actual = suffice.jit(source, expected.__name__)
    for call in calls:
        ours, theirs = copy.deepcopy(call), copy.deepcopy(call)
        with np.errstate(all="ignore"):
            wanted = expected(*theirs)
        result = actual(*ours)
        if wanted is None:
            assert result is None
        else:
            assert_same(result, wanted, rtol)
        for one, other in zip(ours, theirs, strict=True):
            if isinstance(one, np.ndarray):
                assert_same(one, other, rtol)


def agrees(*calls):
    """Each call is a tuple of arguments, or one argument by itself."""

    def decorate(function):
        def test():
            compare(source_of(function), [c if type(c) is tuple else (c,) for c in calls])

        return test

    return decorate


def refused(words, *arguments):
    """The function must fail, with these words in its message."""

    def decorate(function):
        def test():
            with pytest.raises(suffice.Error, match=re.escape(words)):
                suffice.jit(source_of(function), function.__name__)(*copy.deepcopy(arguments))

        return test

    return decorate
