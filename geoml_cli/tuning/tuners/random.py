"""Random search."""

from typing import Literal

import numpy as np
from pydantic import Field

from geoml_cli import limits
from geoml_cli.tuning.scorer import Scorer
from geoml_cli.tuning.space import Space
from geoml_cli.tuning.trials import Trial
from geoml_cli.tuning.tuner import Search


class RandomSearch(Search):
    """Candidates drawn uniformly from the (log-)scaled space."""

    wording = "random search ({iterations} candidates)"

    method: Literal["random"]
    iterations: int = Field(default=60, ge=1, le=limits.CANDIDATES)
    """Candidates drawn."""

    def count(self, space: Space) -> int:
        return self.iterations

    def propose(self, space: Space, scorer: Scorer, seed: int) -> list[Trial]:
        points = np.random.RandomState(seed).random_sample((self.iterations, len(space.axes)))
        candidates = [space.at(point) for point in points.tolist()]
        return list(map(Trial, candidates, scorer.score(candidates)))


TUNER = RandomSearch
