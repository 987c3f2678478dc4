"""A program under test: the text of a function `f`, and the arguments of each call to it."""

import dataclasses
import re
from typing import Any

import numpy as np

IMPORTS = "import math\nimport numpy as np\nfrom scipy import linalg, special, stats\n"
LAYOUTS = ["rows", "columns", "reversed", "strided", "inside", "rolled"]


@dataclasses.dataclass(frozen=True)
class Argument:
    value: Any
    layout: str = "rows"

    def place(self) -> Any:
        """A fresh copy. If it has gaps, they hold a number that shows when it is read."""
        value = self.value
        if not isinstance(value, np.ndarray):
            return value
        if self.layout in ("rows", "columns"):
            return value.copy("C" if self.layout == "rows" else "F")
        if self.layout == "rolled":
            return np.moveaxis(np.moveaxis(value, 0, -1).copy(), -1, 0)
        if self.layout == "reversed":
            return np.flip(np.flip(value).copy())
        window = slice(1, -1, 2 if self.layout == "strided" else 1)
        shape = [extent * window.step + 2 for extent in value.shape]
        view = np.full(shape, 113, value.dtype)[(window,) * value.ndim]
        view[...] = value
        return view

    def __str__(self) -> str:
        if not isinstance(self.value, np.ndarray):
            return repr(self.value)
        array = self.value
        items = array.tolist() if array.size <= 40 else f"{array.flat[:8].tolist()}..."
        return f"{items}  # {array.dtype}{list(array.shape)}, {self.layout}"


Call = dict[str, Argument]


def place(call: Call) -> dict[str, Any]:
    return {name: argument.place() for name, argument in call.items()}


@dataclasses.dataclass(frozen=True)
class Program:
    text: str
    calls: list[Call]
    parameters: tuple[str, ...] = ()  # to differentiate by, and to leave out of `bind`

    @property
    def source(self) -> str:
        return IMPORTS + self.text

    def __str__(self) -> str:
        lines = [self.text]
        for call in self.calls:
            lines += ["# called with", *(f"{name} = {value}" for name, value in call.items())]
        return "\n".join(lines)


def indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def assemble(body: list[str], calls: list[Call], parameters=(), helpers=()) -> Program:
    """Leaves out the arguments that the body does not read."""
    words = set(re.findall(r"(?<![\w.])\w+", "\n".join(body)))
    calls = [{name: call[name] for name in call if name in words} for call in calls]
    text = "\n".join([*helpers, f"def f({', '.join(calls[0])}):", *indent(body)])
    return Program(text, calls, tuple(name for name in parameters if name in words))


def outcome(result: Any, arguments: dict[str, Any]) -> list[np.ndarray]:
    """All that a call can change: its results, then the memory around each array argument."""
    results = result if isinstance(result, tuple) else (result,)
    arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
    return [*map(np.array, results), *(a if a.base is None else a.base for a in arrays)]
