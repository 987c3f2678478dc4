"""Reference gradients, and the verdict on another. These run in a worker."""

import ast
import dataclasses
import functools
import math
from typing import Any

import engines
import numpy as np
from program import Argument, Program, place
from reference import MARGIN, Failure, Reference, Verdict, are_identical

# Gradient code has no written form to bound its error. This is of the largest derivative, or of 1.
TOLERANCE = 1e-11
NUDGE, TRIALS = 1e-13, 8
STEP = 1e-6


class WithoutMutation(ast.NodeTransformer):
    """JAX's arrays cannot change, so `a[i] = v` becomes `a = a.at[i].set(v)`."""

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        return self.visit(ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value)))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target = node.targets[0]
        if not isinstance(target, ast.Subscript):
            return node
        name, place, value = map(ast.unparse, (target.value, target, node.value))
        return ast.parse(
            f"{name} = np.asarray({name}).at{place.removeprefix(name)}.set({value})"
        ).body[0]


@functools.cache
def jax_scope() -> dict[str, Any]:
    import jax
    import jax.scipy

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)  # its time is nearly all compiling
    return {"jax": jax, "np": jax.numpy, "special": jax.scipy.special, "math": jax.numpy}


def by_jax(program: Program) -> list[np.ndarray] | None:
    """None if JAX cannot run the program."""
    scope = dict(jax_scope())
    jax, arguments = scope["jax"], place(program.calls[0])
    tree = ast.fix_missing_locations(WithoutMutation().visit(ast.parse(program.text)))
    exec(ast.unparse(tree), scope | {"float": lambda x: x * 1.0}, found := {})
    try:
        arguments = {name: jax.numpy.asarray(value) for name, value in arguments.items()}
        gradients = jax.grad(lambda arguments: found["f"](**arguments))(arguments)
    except (AttributeError, IndexError, NotImplementedError, TypeError, ValueError):
        return None
    return [np.array(gradients[name]) for name in program.parameters]


def from_rows(program: Program) -> list[np.ndarray] | None:
    (answer,) = engines.differentiated(program, {"SUFFICE_EVALUATE": "1"})
    return None if isinstance(answer, engines.Raised) else answer


def nudged(program: Program, rng: np.random.Generator) -> Program:
    call = dict(program.calls[0])
    for name, argument in call.items():
        if np.asarray(argument.value).dtype == np.float64:
            noise = NUDGE * rng.uniform(-1, 1, np.shape(argument.value))
            call[name] = Argument(argument.value * (1 + noise), argument.layout)
    return dataclasses.replace(program, calls=[call])


def flat(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])


def is_singular(program: Program, derivatives: np.ndarray) -> bool:
    """Whether a derivative that is not finite may come from a step whose own is infinite."""
    if np.isfinite(derivatives).all():
        return False
    return Reference(program.source, program.calls[0]).is_singular()


def judge(gradient_of: Any, program: Program, actual: list[np.ndarray]) -> Verdict:
    """Allows more only where nudging the arguments moves the reference itself."""
    expected = gradient_of(program)
    if expected is None:
        return Verdict.NO_ANSWER
    if [array.shape for array in actual] != [array.shape for array in expected]:
        raise Failure("type", "a gradient has the wrong shape")
    if are_identical(actual, expected):
        return Verdict.IDENTICAL
    ours, theirs = flat(actual), flat(expected)
    if not np.isfinite(theirs).all() or is_singular(program, ours):
        return Verdict.ILL_CONDITIONED
    gaps = np.nan_to_num(np.abs(ours - theirs), nan=math.inf, posinf=math.inf)
    largest = max(np.abs(argument.value).max(initial=0) for argument in program.calls[0].values())
    bound = TOLERANCE * np.abs(theirs).max(initial=1) + np.nan_to_num(np.spacing(float(largest)))
    if (gaps <= bound).all():
        return Verdict.WITHIN_BOUND
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        other = gradient_of(nudged(program, rng))
        if other is None or not (gaps.max() > MARGIN * np.abs(flat(other) - theirs).max()):
            return Verdict.ILL_CONDITIONED
    at = np.argmax(gaps)
    raise Failure("gradient", f"derivative {at} is {ours[at]!r}, not {theirs[at]!r}")


def judge_by_differences(program: Program, actual: list[np.ndarray]) -> Verdict:
    """Compares the slope in one direction. It is cheap, and NumPy can run what JAX cannot."""
    rng, call = np.random.default_rng(0), program.calls[0]
    direction = {n: rng.uniform(-1, 1, np.shape(call[n].value)) for n in program.parameters}

    def value_at(step: float) -> float:
        moved = {name: Argument(call[name].value + step * d) for name, d in direction.items()}
        reference = Reference(program.source, call | moved)
        return math.nan if reference.error else float(reference.expected[0])

    values = np.array([value_at(k * STEP) for k in range(-2, 3)])
    slopes = np.diff(values) / STEP
    terms = flat(actual) * flat(list(direction.values()))
    size = 1 + np.abs(slopes).max()
    # The spread of the four slopes shows a kink, a curve or the function's own rounding.
    bound = MARGIN * np.ptp(slopes) + 1e-14 * (abs(values[2]) + 100 * size) / STEP
    if not bound < 1e-3 * size or is_singular(program, terms):
        return Verdict.ILL_CONDITIONED
    if not abs(terms.sum() - slopes.mean()) <= bound:
        raise Failure("gradient", f"the slope is {terms.sum()!r}, not {slopes.mean()!r}")
    return Verdict.WITHIN_BOUND
