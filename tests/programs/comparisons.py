"""The comparisons. Each gives a verdict on a program, or raises a Failure."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from typing import Any

import derivatives
import engines
import numpy as np
from engines import Raised
from program import Program
from reference import Failure, Reference, Verdict, are_identical
from worker import Worker

# The limits that the manual states, and two mistakes that NumPy passes over in silence.
REFUSALS = re.compile(
    "which on some paths is also|depends on its layout in memory|has a length that is worked out"
    "|the statistics cannot give|is a constant of the model|the Python integer .* is out of bounds"
    "|the mask's length, 0,|cannot merge statistics|quantiles are supported"
    r"|shape \(\?.* does not fit|the length of this loop must be known|has no one type"
)
EVALUATOR = {"SUFFICE_EVALUATE": "1"}

WORKERS = worker, one_thread, jax_worker = Worker(), Worker(SUFFICE_THREADS="1"), Worker()


class Trial:
    """A program, with the references that its comparisons share."""

    def __init__(self, program: Program):
        self.program = program
        self.reference = functools.cache(lambda i: Reference(program.source, program.calls[i]))

    def references(self) -> Iterator[Reference]:
        return map(self.reference, range(len(self.program.calls)))

    def first_call(self) -> Program:
        return dataclasses.replace(self.program, calls=self.program.calls[:1])


def is_unbroadcast(message: str) -> bool:
    """An extent that only turns out to be 1 is not broadcast. The message counts elements."""
    sizes = sorted(map(int, re.findall(r"\d+", message.partition("agree")[0])))
    return message.startswith("sizes ") and (not sizes or sizes[0] == 0 or sizes[1] % sizes[0] == 0)


def judge_error(raised: Raised, reference: Reference) -> Verdict:
    if REFUSALS.search(raised.message) or is_unbroadcast(raised.message):
        return Verdict.REFUSED
    if reference.has_no_bound():
        return Verdict.ILL_CONDITIONED
    raise Failure(f"{raised.kind}: {re.sub(r'[-0-9]+', 'N', raised.message)[:40]}", raised.message)


def judge(answer: engines.Answer, reference: Reference) -> Verdict:
    if isinstance(answer, Raised) and "internal" in answer.message.lower():
        raise Failure("internal error", answer.message)
    if isinstance(reference.error, AssertionError) and not isinstance(answer, Raised):
        raise Failure("assertion", "an assertion that fails has passed")
    if reference.error:
        # An operation that fails is dropped if its result is not used, so there may be no error.
        return Verdict.NO_ANSWER
    return judge_error(answer, reference) if isinstance(answer, Raised) else reference.judge(answer)


def with_numpy(trial: Trial, **settings: str) -> Verdict:
    return max(map(judge, worker(engines.called, trial.program, settings), trial.references()))


def on_evaluator(trial: Trial, stage: str) -> Verdict:
    """The evaluator is slow, so it gets the first call alone."""
    (answer,) = worker(engines.called, trial.first_call(), {"SUFFICE_EVALUATE": stage})
    return judge(answer, trial.reference(0))


def across_threads(trial: Trial) -> Verdict:
    """The last call is the large one."""
    program = dataclasses.replace(trial.program, calls=trial.program.calls[-1:])
    (many,), (one,) = worker(engines.called, program, {}), one_thread(engines.called, program, {})
    verdict = judge(many, trial.reference(len(trial.program.calls) - 1))
    is_error = isinstance(many, Raised) or isinstance(one, Raised)
    if not (type(many) is type(one) and many == one if is_error else are_identical(many, one)):
        raise Failure("bits", "one thread and several give different answers")
    return verdict


def after_each_pass(trial: Trial, **settings: str) -> Verdict:
    (report,), reference = worker(engines.checked, trial.first_call(), settings), trial.reference(0)
    if reference.error or isinstance(report, Raised):
        return judge(report, reference)
    culprit, text = report
    if culprit and not reference.has_no_bound():
        raise Failure(f"after {culprit}", text)
    if "Every stage is within" not in text:
        return Verdict.ILL_CONDITIONED
    return Verdict.WITHIN_BOUND if "differs" in text else Verdict.IDENTICAL


def as_object(trial: Trial, cpu: str) -> Verdict:
    reference = trial.reference(0)
    if reference.error:
        return Verdict.NO_ANSWER
    (answer,) = worker(engines.built, trial.first_call(), cpu, reference.expected)
    return judge(answer, reference)


def from_statistics(trial: Trial, **settings: str) -> Verdict:
    program = trial.program
    references = [Reference(program.source, call, from_statistics=True) for call in program.calls]
    return max(map(judge, worker(engines.bound, program, settings, False), references))


def gradient(engine: Any, judge_gradient: Any, trial: Trial, **settings: str) -> Verdict:
    program, reference = trial.first_call(), trial.reference(0)
    if reference.error or not program.parameters or not np.isfinite(reference.expected[0]).all():
        return Verdict.NO_ANSWER
    (answer,) = worker(engine, program, settings)
    if isinstance(answer, Raised):
        return judge(answer, reference)
    return judge_gradient(program, answer)


with_differences = functools.partial(
    gradient, engines.differentiated, derivatives.judge_by_differences
)
with_jax = functools.partial(
    gradient,
    engines.differentiated,
    functools.partial(jax_worker, derivatives.judge, derivatives.by_jax),
)
with_rows = functools.partial(
    gradient,
    functools.partial(engines.bound, with_gradient=True),
    functools.partial(worker, derivatives.judge, derivatives.from_rows),
)

COMPARISONS = {
    "evaluator": functools.partial(on_evaluator, stage="1"),
    "evaluator, fused": functools.partial(on_evaluator, stage="fused"),
    "JIT, widest": with_numpy,
    "JIT, avx2": functools.partial(with_numpy, SUFFICE_CPU="avx2"),
    "JIT, sse2": functools.partial(with_numpy, SUFFICE_CPU="sse2"),
    "threads": across_threads,
    "each pass": after_each_pass,
    "object": functools.partial(as_object, cpu="native"),
    "object, any processor": functools.partial(as_object, cpu=""),
    "statistics": functools.partial(from_statistics, **EVALUATOR),
    "statistics, compiled": from_statistics,
    "statistics, gradient": functools.partial(with_rows, **EVALUATOR),
    "differences": functools.partial(with_differences, SUFFICE_EVALUATE="fused"),
    "differences, compiled": with_differences,
    "JAX": with_jax,
}
