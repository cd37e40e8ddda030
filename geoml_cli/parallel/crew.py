"""Workers that each keep the same inner folds, and so their caches, from request to request.

BAS asks for three candidates at a time, a few milliseconds of work. joblib takes longer than
that to hand out a task, and cannot promise that a fold returns to the same worker.
"""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

from geoml_cli.parallel import CAN_FORK, become_worker

R = TypeVar("R")


class Crew(Generic[R]):
    """Runs `work(part, request)` for every part. This process takes a share of the parts."""

    def __init__(self, work: Callable[[int, Any], R], parts: int, jobs: int) -> None:
        self.work = work
        self.parts = parts
        self.jobs = max(1, min(jobs, parts))
        self.members: list[tuple[Any, Connection]] = []

    def __enter__(self) -> "Crew[R]":
        return self

    def __exit__(self, *_: object) -> None:
        for process, pipe in self.members:
            process.kill()
            process.join()
            pipe.close()

    def ask(self, request: Any = None) -> list[R]:
        if self.jobs > 1 and not CAN_FORK:
            with ThreadPoolExecutor(self.jobs) as threads:
                return list(threads.map(self.work, range(self.parts), [request] * self.parts))
        self.members += [self._start(share) for share in range(len(self.members) + 1, self.jobs)]
        for _, pipe in self.members:
            with suppress(ConnectionError):
                pipe.send(request)
        results = self._do(0, request)
        for share, (_, pipe) in enumerate(self.members, 1):
            try:
                results |= pipe.recv()
            except (EOFError, ConnectionError):
                # The worker was killed or failed. Redoing its share here raises any true error.
                results |= self._do(share, request)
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
        finally:
            os._exit(0)


def each_part(work: Callable[[int], R], parts: int, jobs: int) -> list[R]:
    with Crew(lambda part, _: work(part), parts, jobs) as crew:
        return crew.ask()
