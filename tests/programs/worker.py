"""A process that runs Suffice, so that a crash or a hang is a finding and not the end of a run."""

import multiprocessing
import os
import time
import warnings
from typing import Any

import numpy as np
from reference import Failure

SECONDS = 60


def serve(connection: Any, parents_end: Any, environment: dict[str, str]) -> None:
    parents_end.close()  # so that this process ends with its parent
    os.environ.update(environment)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    while True:
        function, arguments = connection.recv()
        start = time.process_time()
        try:
            answer = function(*arguments)
        except Failure as failure:
            answer = failure
        connection.send((answer, time.process_time() - start))


class Worker:
    def __init__(self, **environment: str):
        self.environment = environment
        self.process = None
        self.seconds = 0.0  # of processor time

    def __call__(self, function: Any, *arguments: Any) -> Any:
        if self.process is None:
            context = multiprocessing.get_context("fork")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(
                target=serve, args=(theirs, self.connection, self.environment), daemon=True
            )
            self.process.start()
            theirs.close()
        self.connection.send((function, arguments))
        if not self.connection.poll(SECONDS):
            self.stop()
            raise Failure("hang", f"no answer in {SECONDS} s")
        try:
            answer, seconds = self.connection.recv()
        except EOFError:
            self.process.join()
            raise Failure("crash", f"exit status {self.stop()}") from None
        self.seconds += seconds
        if isinstance(answer, Failure):
            raise answer
        return answer

    def stop(self) -> int | None:
        process, self.process = self.process, None
        if process is None:
            return None
        process.kill()
        process.join()
        return process.exitcode
