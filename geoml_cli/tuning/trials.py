"""The record of a search, and the choice made from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from geoml_cli.models.declaration import Params, spell
from geoml_cli.models.details import ResultTable
from geoml_cli.tuning.scorer import Score
from geoml_cli.tuning.space import Space


@dataclass(frozen=True)
class Trial:
    candidate: Params
    score: Score
    # The tuner's own columns in tuning.csv.
    notes: dict[str, Any] = field(default_factory=dict)


def best_of(trials: Sequence[Trial], smooth: bool = False) -> int:
    """By metric, then the tie-break metric, then the margin if `smooth`, then the first tried."""
    return max(range(len(trials)), key=lambda at: trials[at].score.rank[: 3 if smooth else 2])


def simplest_near(trials: Sequence[Trial], best: int, space: Space) -> int:
    """The one-standard-error rule (Breiman, Friedman, Olshen and Stone 1984)."""
    top = trials[best].score
    floor = top.rank[0] - (0 if math.isnan(top.std_error) else top.std_error)
    near = [at for at, trial in enumerate(trials) if trial.score.rank[0] >= floor]
    return min(near, key=lambda at: space.complexity(trials[at].candidate))


def candidates_table(candidates: Sequence[Params], names: Sequence[str]) -> ResultTable:
    return {name: [_cell(candidate, name) for candidate in candidates] for name in names}


def trials_table(
    trials: Sequence[Trial], names: Sequence[str], chosen: int, tie: bool
) -> ResultTable:
    table = candidates_table([trial.candidate for trial in trials], names)
    table["score"] = [trial.score.value for trial in trials]
    table["status"] = [trial.score.status for trial in trials]
    table["chosen"] = [int(at == chosen) for at in range(len(trials))]
    table |= {note: [trial.notes[note] for trial in trials] for note in trials[0].notes}
    if tie:
        table["tie_break"] = [trial.score.tie_break for trial in trials]
    table["std_error"] = [trial.score.std_error for trial in trials]
    per_fold = zip(*(trial.score.per_fold.tolist() for trial in trials), strict=True)
    return table | {f"fold_{fold}": values for fold, values in enumerate(per_fold, 1)}


def _cell(candidate: Params, name: str) -> Any:
    """Empty where the parameter has no effect."""
    value = candidate.get(name, "")
    return value if type(value) in (int, float) else spell(value)
