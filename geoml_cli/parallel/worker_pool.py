"""Workers that each keep the same inner folds, and so their caches, from request to request.

BAS asks for three candidates at a time, a few milliseconds of work. joblib takes longer than
that to hand out a task, and cannot promise that a fold returns to the same worker.
"""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from geoml_cli.parallel import CAN_FORK, WorkerLost, become_worker

R = TypeVar("R")


class WorkerPool(Generic[R]):
    """Runs `work(part, request)` for every part. This process takes a share of the parts."""

    def __init__(self, work: Callable[[int, Any], R], parts: int, jobs: int) -> None:
        self.work = work
        self.parts = parts
        self.jobs = max(1, min(jobs, parts))
        self.members: list[tuple[Any, Connection]] = []

    def close(self) -> None:
        for process, pipe in self.members:
            process.kill()
            process.join()
            pipe.close()

    def ask(self, request: Any = None) -> list[R]:
        if self.jobs > 1 and not CAN_FORK:
            with ThreadPoolExecutor(self.jobs) as threads:
                return list(threads.map(self.work, range(self.parts), [request] * self.parts))
        self.members += [self._start(share) for share in range(len(self.members) + 1, self.jobs)]
        try:
            for _, pipe in self.members:
                pipe.send(request)
        except ConnectionError:
            raise WorkerLost("experiment.worker_lost") from None
        results = self._do(0, request)
        for _, pipe in self.members:
            results |= _receive(pipe)
        return [results[part] for part in range(self.parts)]

    def _do(self, share: int, request: Any) -> dict[int, R]:
        return {part: self.work(part, request) for part in range(share, self.parts, self.jobs)}

    def _start(self, share: int) -> tuple[Any, Connection]:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(share, theirs, os.getpid()))
        process.start()
        theirs.close()
        return process, ours

    def _serve(self, share: int, pipe: Connection, parent: int) -> None:
        try:
            become_worker(parent)
            while True:
                pipe.send(self._do(share, pipe.recv()))
        except Exception as error:  # noqa: BLE001  (the parent raises it)
            pipe.send(error)
        finally:
            os._exit(0)


def _receive(pipe: Connection) -> dict:
    try:
        answer = pipe.recv()
    except (EOFError, ConnectionError):
        raise WorkerLost("experiment.worker_lost") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def map_parts(work: Callable[[int], R], parts: int, jobs: int) -> list[R]:
    """`work(part)` for each part, on up to `jobs` cores."""
    with closing(WorkerPool(lambda part, _: work(part), parts, jobs)) as pool:
        return pool.ask()
