"""Suffice and its peers. Each turns a workload and its arguments into a call to be timed.

A contender is also given the expected results, as a pattern for output buffers. Those that can
write into a buffer do, so that page faults are not what gets timed. None means that it has no
reasonable way to do the job.
"""

import ast
import ctypes
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numba
import numexpr
import numpy as np
import scipy.special
import suffice
from c_loop import Translation
from workload import Arguments, Workload

Call = Callable[[], Any]
Contender = Callable[[Workload, Arguments, Any], Call | None]

GCC = ["gcc", "-O3", "-ffast-math", "-fopenmp", "-fPIC"]

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]


def flatten(results: Any) -> Any:
    leaves = [np.ravel(leaf) for leaf in jax.tree.leaves(results)]
    return leaves[0] if len(leaves) == 1 else np.concatenate(leaves)


def define(source: str, *namespaces: Any) -> Any:
    names = {name: x for namespace in namespaces for name, x in namespace.items()}
    exec(source, names)
    return names["f"]


def with_suffice(workload: Workload, arguments: Arguments, expected: Any) -> Call:
    f = suffice.jit(re.sub(r"\bsum\(", "np.sum(", workload.source(workload.array)))
    if workload.parameters:
        data = {name: x for name, x in arguments.items() if name not in workload.parameters}
        shapes = {name: np.shape(arguments[name]) for name in workload.parameters}
        model = f.bind(**data, **{name: suffice.f64[s] for name, s in shapes.items() if s})
        if workload.by_hand:
            return lambda: (model.update(**data), model)[1]  # the same pass, already compiled
        evaluate = model.value_and_grad
        point = [arguments[name] for name in workload.parameters]
        return lambda: evaluate(*point)
    values = list(arguments.values())
    first = f(*values)
    if isinstance(first, np.ndarray) and first.ndim > 0:
        return lambda: f(*values, out=first)
    return lambda: f(*values)


def with_numpy(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    if workload.scalar_code or (workload.parameters and not workload.by_hand):
        return None
    f = define(
        workload.source(workload.by_hand or workload.array),
        vars(scipy.special),
        vars(np),
    )
    values = list(arguments.values())
    return lambda: f(*values)


def with_numexpr(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    nodes = [node for term in workload.terms for node in ast.walk(ast.parse(term))]
    called = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
    if not workload.terms or not called <= set(numexpr.expressions.functions):
        return None
    out = np.empty_like(next(x for x in arguments.values() if np.ndim(x)))

    def call() -> Any:
        names, results = dict(arguments), []
        for term in workload.terms:
            target, assigns, value = term.partition(" = ")
            if assigns:
                names[target] = numexpr.evaluate(value, names)
            else:
                # Its own sum runs on one thread, and is slower than NumPy's over a temporary.
                numexpr.evaluate(term.removeprefix("sum"), names, out=out, casting="same_kind")
                results.append(out.sum() if term.startswith("sum(") else out)
        return results

    return call


def with_jax(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    if workload.scalar_code or workload.by_hand:
        return None
    source = workload.source(workload.jax_form or workload.array)
    f = define(source, vars(jax.scipy.special), vars(jax.numpy))
    if workload.parameters:
        f = jax.value_and_grad(f, tuple(map(list(arguments).index, workload.parameters)))
    compiled = jax.jit(f)
    values = [jax.device_put(x) for x in arguments.values()]
    return lambda: jax.block_until_ready(compiled(*values))  # type: ignore[no-untyped-call]


def with_pytensor(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    if not workload.parameters or workload.by_hand:
        return None
    import pytensor  # slow to load, and only the models need it
    import pytensor.tensor as pt

    inputs = [pt.tensor(shape=np.shape(arguments[name])) for name in workload.parameters]
    data = {name: pytensor.shared(x, borrow=True) for name, x in arguments.items()}
    f = define(workload.source(workload.array), vars(pt))
    value = f(**data | dict(zip(workload.parameters, inputs)))
    compiled = pytensor.function(inputs, [value, *pytensor.grad(value, inputs)], trust_input=True)
    point = [np.asarray(arguments[name]) for name in workload.parameters]
    return lambda: compiled(*point)


class _SinglePrecision(ast.NodeTransformer):
    """Numba widens float32 to meet a Python number."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Call(ast.Name("float32"), [node], []) if isinstance(node.value, float) else node


@cache
def numba_function(source: str) -> Any:
    scalars = {"prange": numba.prange, "abs": abs, "gammaln": math.lgamma}
    f = define(source, vars(math), vars(np), scalars)
    return numba.njit(f, fastmath=True, parallel="prange" in source, error_model="numpy")


def with_numba(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    if not workload.loop:
        return None
    out = np.empty_like(expected)
    source = workload.source(workload.loop, "out")
    if out.dtype == np.float32:
        source = ast.unparse(_SinglePrecision().visit(ast.parse(source)))
    compiled = numba_function(source)
    values = [*arguments.values(), out]
    return lambda: (compiled(*values), out)[1]


@cache
def load_c(source: str) -> ctypes.CDLL:
    held = os.environ.get("SUFFICE_CPU") == "avx2"
    flags = ["-march=x86-64-v3"] if held else ["-march=native", "-mprefer-vector-width=512"]
    with tempfile.TemporaryDirectory() as folder:
        code, library = f"{folder}/loop.o", f"{folder}/loop.so"
        subprocess.run(
            [*GCC, *flags, "-xc", "-c", "-", "-o", code],
            input=source.encode(),
            check=True,
        )
        # Linked without -ffast-math, which would make the whole process flush subnormals.
        subprocess.run(["gcc", "-shared", "-fopenmp", code, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(library)


def c_arguments(x: Any) -> list[Any]:
    if not np.ndim(x):
        return [np.ctypeslib.as_ctypes_type(np.asarray(x).dtype)(x)]
    sizes = [*x.shape, *(stride // x.itemsize for stride in x.strides)]
    return [x.ctypes.data_as(ctypes.c_void_p), *map(ctypes.c_long, sizes)]


def with_gcc(workload: Workload, arguments: Arguments, expected: Any) -> Call | None:
    if not workload.loop:
        return None
    out = np.empty_like(expected)
    everything = arguments | {"out": out}
    f = load_c(Translation(workload.source(workload.loop, "out"), everything).text).f
    values = [value for x in everything.values() for value in c_arguments(x)]
    return lambda: (f(*values), out)[1]


def at_the_limit(workload: Workload, arguments: Arguments, expected: Any) -> Call:
    move = load_c(Path(__file__).with_name("limit.c").read_text()).move
    spans = [np.lib.array_utils.byte_bounds(x) for x in arguments.values() if np.ndim(x)]
    out = np.empty_like(expected)
    values = [
        ctypes.c_long(len(spans)),
        (ctypes.c_void_p * len(spans))(*(start for start, _ in spans)),
        (ctypes.c_long * len(spans))(*(end - start for start, end in spans)),
        out.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_long(out.nbytes),
    ]
    return lambda: move(*values)


PEERS: dict[str, Contender] = {
    "NumPy": with_numpy,
    "numexpr": with_numexpr,
    "JAX": with_jax,
    "PyTensor": with_pytensor,
    "Numba": with_numba,
    "GCC": with_gcc,
}
