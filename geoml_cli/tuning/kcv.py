"""The K-CV procedure of Wang Xueqing and others: reshuffle until the mean score is acceptable.

Stopping at the first good mean flatters it, so the mean over all attempts is reported too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from geoml_cli.config.tune_schema import Kcv
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.models.fitted import OK
from geoml_cli.tuning.scorer import Score
from geoml_cli.tuning.trials import Trial


def attempts(tune: Kcv, score_attempt: Callable[[int], Score]) -> list[Trial]:
    sign, trials = METRICS[str(tune.metric)].sign, []
    assert tune.accept is not None
    for attempt in range(1, tune.max_attempts + 1):
        score = score_attempt(attempt)
        accepted = score.rank[0] >= sign * tune.accept
        trials.append(Trial({}, score, {"attempt": attempt, "accepted": int(accepted)}))
        if accepted:
            break
    return trials


def summary(tune: Kcv, trials: list[Trial], chosen: int) -> dict[str, Any]:
    sign = METRICS[str(tune.metric)].sign
    return {
        "attempts": len(trials),
        "accepted": bool(trials[chosen].notes["accepted"]),
        "attempt": chosen + 1,
        "kept_fold": int(np.nanargmax(sign * trials[chosen].score.per_fold)) + 1,
        "mean_over_attempts": float(
            np.mean([t.score.value for t in trials if t.score.status == OK])
        ),
    }
