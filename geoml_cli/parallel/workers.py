"""Where a run's work goes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def is_local(self, tasks: int) -> bool:
        """Whether the tasks run in this very process."""
        return not self.scheduler and min(self.jobs, tasks) <= 1

    def jobs_within(self, tasks: int) -> int:
        """The cores that each task may use for its inner folds."""
        return 1 if self.scheduler else max(1, self.jobs // tasks)

    def in_order(self, function: Callable[..., R], tasks: Sequence[tuple]) -> Iterator[R]:
        """`function(*task)` for each task."""
        if self.is_local(len(tasks)):
            return (function(*task) for task in tasks)
        if self.scheduler:
            from geoml_cli.parallel import cluster

            return cluster.in_order(function, tasks, self.scheduler)
        from geoml_cli.parallel import pool

        return pool.in_order(function, tasks, self.jobs)
