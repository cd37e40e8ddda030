"""How often prediction sets or intervals held the truth on test rows, and how wide they were."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.evaluation.conformal import (
    DEFAULT_CONFIDENCE,
    HeldOut,
    prediction_intervals,
    prediction_sets,
)


def check_rows(known: HeldOut, tested: HeldOut, ordered: bool) -> pd.DataFrame:
    """For each tested row: `actual`, `site`, whether it was `covered`, and the answer's `size`."""
    actual = tested.actual
    if tested.prediction.scores is None:
        lower, upper = prediction_intervals(known, tested.prediction.predicted, DEFAULT_CONFIDENCE)
        covered, size = (lower <= actual) & (actual <= upper), upper - lower
    else:
        inside = prediction_sets(known, tested.prediction, DEFAULT_CONFIDENCE, ordered)
        covered, size = inside[np.arange(len(actual)), actual], inside.sum(axis=1)
    return pd.DataFrame({"actual": actual, "site": tested.sites, "covered": covered, "size": size})


def summarise(rows: pd.DataFrame, classes: Sequence[str], repeats: int) -> dict[str, Any] | None:
    """The coverage of `check_rows`, or None if some interval has no ends."""
    if not np.isfinite(rows["size"]).all():
        return None
    by_class = rows.groupby("actual")["covered"].mean() if classes else {}
    return {
        "confidence": DEFAULT_CONFIDENCE,
        "coverage": float(rows["covered"].mean()),
        "mean_size": float(rows["size"].mean()),
        "all_classes": float((rows["size"] == len(classes)).mean()) if classes else None,
        "per_class": {classes[grade]: float(share) for grade, share in by_class.items()},
        "per_site": {
            site: {"rows": len(covered) // repeats, "coverage": float(covered.mean())}
            for site, covered in rows.groupby("site")["covered"]
        },
    }
