"""Where a run's work goes, and the one place where a lost worker's work is done again."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from geoml_cli.messages import Message
from geoml_cli.parallel import WorkerLost

R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    @classmethod
    def of(cls, jobs: int | None, scheduler: str | None = None) -> "Workers":
        """By default, every core of this machine."""
        from joblib import cpu_count

        from geoml_cli.parallel.cluster import check_address

        if scheduler:
            check_address(scheduler)
        return cls(jobs or cpu_count(), scheduler)

    def is_local(self, tasks: int) -> bool:
        """Whether the tasks run in this very process."""
        return not self.scheduler and min(self.jobs, tasks) <= 1

    def jobs_within(self, tasks: int) -> int:
        """The cores that each task may use for its inner folds."""
        return 1 if self.scheduler else max(1, self.jobs // tasks)

    def in_order(self, function: Callable[..., R], tasks: Sequence[tuple]) -> Iterator[R]:
        """`function(*task)` for each task. If a worker is lost, the rest are tried once more."""
        done = 0
        try:
            for result in self._attempt(function, tasks):
                done += 1
                yield result
        except WorkerLost:
            logging.getLogger("geoml").warning(Message("experiment.retrying"))
            yield from self._attempt(function, tasks[done:])

    def _attempt(self, function: Callable[..., R], tasks: Sequence[tuple]) -> Iterator[R]:
        from geoml_cli.parallel import cluster, processes

        if self.is_local(len(tasks)):
            return (function(*task) for task in tasks)
        if self.scheduler:
            return cluster.in_order(function, tasks, self.scheduler)
        return processes.in_order(function, tasks, self.jobs)
