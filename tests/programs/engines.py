"""The ways to run a program with Suffice. Each gives an answer for each call, in a worker."""

import ctypes
import os
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import suffice
from program import Program, outcome, place


class Raised(NamedTuple):
    kind: str
    message: str


Answer = list[np.ndarray] | Raised


def answers(program: Program, settings: dict[str, str], run: Any) -> list[Any]:
    os.environ.update({"SUFFICE_EVALUATE": "0", "SUFFICE_CPU": "", **settings})
    found, function = [], None
    for call in program.calls:
        try:
            function = function or suffice.jit(program.source, "f")
            found.append(run(function, place(call)))
        except suffice.Error as error:
            found.append(Raised(type(error).__name__, error.message))
    return found


def called(program: Program, settings: dict[str, str]) -> list[Answer]:
    return answers(program, settings, lambda f, arguments: outcome(f(**arguments), arguments))


def differentiated(program: Program, settings: dict[str, str]) -> list[Answer]:
    def run(function: suffice.Function, arguments: dict[str, Any]) -> Answer:
        return outcome(function.value_and_grad(**arguments, wrt=program.parameters)[1], {})

    return answers(program, settings, run)


def checked(program: Program, settings: dict[str, str]) -> list[tuple[str | None, str] | Raised]:
    def run(function: suffice.Function, arguments: dict[str, Any]) -> tuple[str | None, str]:
        report = function.check(**arguments, grad=program.parameters)
        return report.culprit, report.text

    return answers(program, settings, run)


def bound(program: Program, settings: dict[str, str], with_gradient: bool) -> list[Answer]:
    """Binds the data in three shards: one to start with, one to add and one to merge."""

    def run(function: suffice.Function, arguments: dict[str, Any]) -> Answer:
        point = {name: arguments.pop(name) for name in program.parameters}
        types = {name: suffice.f64[np.shape(v)] for name, v in point.items() if np.ndim(v)}
        rows = len(next(iter(arguments.values())))
        cuts = [0, rows // 3 + 1, rows - rows // 4, rows]
        shards = [{n: v[a:b] for n, v in arguments.items()} for a, b in zip(cuts, cuts[1:])]
        model = function.bind(**shards[0], **types)
        model.update(**shards[1])
        model.merge(function.bind(**shards[2], **types))
        return outcome(model.value_and_grad(**point)[1] if with_gradient else model(**point), {})

    return answers(program, settings, run)


C_TYPES = {"bool": "?", "uint8_t": "B", "int32_t": "i", "int64_t": "l", "float": "f", "double": "d"}


def c_arguments(header: str, arrays: dict[str, np.ndarray]) -> list[Any]:
    """The arguments of `f`, in the order of its prototype."""
    values: dict[str, Any] = dict(arrays)
    for name, array in arrays.items():
        values |= {f"{name}_capacity": array.size, f"{name}_shape": np.array(array.shape)}
        declared = re.search(rf"^ \*   {name} +\w+((?:\[\w+\])+)$", header, re.MULTILINE)
        values |= dict(zip(re.findall(r"\w+", declared[1] if declared else ""), array.shape))
    prototype = re.search(r"^int f\((.*?)\);", header, re.MULTILINE | re.DOTALL)[1]
    return [
        values[name].ctypes
        if star or bracket
        else np.ctypeslib.as_ctypes_type(C_TYPES[c_type])(np.asarray(values[name]).item())
        for c_type, star, name, bracket in re.findall(
            r"(?:const )?(\w+) (\*?)(\w+)(\[?)", prototype
        )
    ]


def built(program: Program, cpu: str, expected: list[np.ndarray]) -> list[Answer]:
    """Calls a shared library. `expected` is the outcome, which gives the room that results need."""

    def run(function: suffice.Function, arguments: dict[str, Any]) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            function.build(f"{folder}/f.so", **arguments, cpu=cpu or None)
            library, header = ctypes.CDLL(f"{folder}/f.so"), Path(folder, "f.h").read_text()
        arrays = {name: np.array(value, order="C") for name, value in arguments.items()}
        changed = {name: array.copy() for name, array in arrays.items() if array.ndim}
        results = [np.zeros_like(a, order="C") for a in expected[: len(expected) - len(changed)]]
        arrays |= {f"{name}_out": array for name, array in changed.items()}
        arrays |= {"out": results[0], **{f"out{i}": array for i, array in enumerate(results)}}
        if status := library.f(*c_arguments(header, arrays)):
            meaning = re.search(rf'^ \* +{status}  "?(.*)', header, re.MULTILINE)[1]
            return Raised("status", meaning)
        for name, array in changed.items():
            arguments[name][...] = array
        return outcome(tuple(results), arguments)

    return answers(program, {}, run)
