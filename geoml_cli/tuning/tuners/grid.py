"""Grid search."""

from typing import Literal

from geoml_cli.tuning.scorer import Scorer
from geoml_cli.tuning.space import Space
from geoml_cli.tuning.trials import Trial
from geoml_cli.tuning.tuner import Search


class GridSearch(Search):
    """Every combination. A parameter that the kernel ignores does not multiply the grid."""

    wording = "grid search"

    method: Literal["grid"]

    def count(self, space: Space) -> int:
        return space.grid_size()

    def propose(self, space: Space, scorer: Scorer, seed: int) -> list[Trial]:
        candidates = space.grid()
        return list(map(Trial, candidates, scorer.score(candidates)))


TUNER = GridSearch
