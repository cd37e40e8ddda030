"""How far a model's answer at one point moves when the cases are resampled, without refitting.

A flexible model's answer follows the cases near the point. Resampling their out-of-fold errors
therefore moves it much as a refit would, at the cost of one sum.
"""

from collections.abc import Sequence

import numpy as np

from geoml_cli.queries.hazard import chance_of
from geoml_cli.queries.past_cases import nearest_cases
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import read_predictions
from geoml_cli.seeds import Seeds

RESAMPLES = 200


def resampled_shifts(
    run: Run, model: StoredModel, X: np.ndarray, grades: Sequence[int], blocks: np.ndarray
) -> np.ndarray:
    """A shift per resample at the one row of X: of the value, or of the log-odds of `grades`.

    `blocks` has a number for each row of the table. A block's rows are drawn together.
    """
    file = f"models/{model.name}/out_of_fold.csv"
    if not run.has(file):
        return np.empty(0)
    positions, past = read_predictions(run, file, model.table)
    # The neighbourhood grows more slowly than the table, as a smoother's does.
    near = nearest_cases(model, X, round(len(positions) ** (2 / 3)), positions)[0]
    actual, past = model.table.y[positions[near]], past.take(near)
    errors, information = actual - past.predicted, float(len(near))
    if grades:
        chances = chance_of(grades, past.class_scores).clip(0.01, 0.99)
        errors, information = np.isin(actual, grades) - chances, (chances * (1 - chances)).sum()
    block_of = np.unique(blocks[positions[near]], return_inverse=True)[1]
    random = np.random.default_rng(Seeds(model.recipe.seed).of("resamples"))
    times_drawn = random.poisson(size=(RESAMPLES, block_of.max() + 1))[:, block_of]
    return (times_drawn - 1) @ errors / information
