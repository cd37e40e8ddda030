"""Predictions for new rows, each with how far it can be trusted."""

from typing import Any

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.errors import InputError
from geoml_cli.evaluation import conformal
from geoml_cli.experiment.stored_model import StoredModel
from geoml_cli.models.fitted import Sheet
from geoml_cli.models.neighbours import nearest
from geoml_cli.preprocess.prepare import take
from geoml_cli.preprocess.transform import Transform
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import spelt
from geoml_cli.runs.tables import serious_findings

SEPARATOR = "; "
SYNTHETIC = "model trained on synthetic data"


def check_confidence(model: StoredModel, confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(
            f"--confidence {confidence}: expected a share between 0 and 1, such as 0.9."
        )
    known, needed = len(model.known_actual), conformal.rows_needed(confidence)
    # A set can fall back on holding every class, but an interval would have no ends.
    if known < needed and not model.table.classes:
        most = (
            f"at most {np.floor(known / (known + 1) * 100) / 100:g}"
            if known
            else "a run with more rows"
        )
        raise InputError(
            f"--confidence {confidence:g} needs {needed} out-of-fold training rows, "
            f"but this run has {known}. Use {most}."
        )


def why_chosen(model: StoredModel) -> str:
    among = " among those with costs or min_recall" * model.trained.recipe.decision.guards_hazard
    return f"the best{among} on out-of-fold training rows"


def cautions(run: Run, model: StoredModel, confidence: float) -> list[str]:
    """What the user must know of this model before acting on its predictions."""
    lines = [f"This is a {SYNTHETIC}; it says nothing about real ground."] * model.data.synthetic
    lines += [note for note in run.metrics["notes"] if note.startswith(f"Model {model.name}:")]
    if len(model.known_actual) < conformal.rows_needed(confidence):
        lines.append(f"Too few training rows for confidence {confidence:g}: no grade is ruled out.")
    return lines + [f"In the training data: {line}" for line in serious_findings(run.data)]


def predict(model: StoredModel, X: np.ndarray, confidence: float, cases: int = 0) -> Sheet:
    """The columns that follow the input's own. Each row's values depend on that row alone."""
    table = model.table
    predicted, scores = model.trained.predict(X)
    sheet: Sheet = {"predicted": spelt(predicted, table.classes)}
    if scores is None:
        half = conformal.half_width(model.known_actual, model.known.predicted, confidence)
        sheet |= {"lower": predicted - half, "upper": predicted + half}
    else:
        assert model.known.scores is not None
        sheet |= {f"score_{name}": s for name, s in zip(table.classes, scores.T, strict=True)}
        inside = conformal.prediction_sets(
            model.known.scores, model.known_actual, scores, predicted, confidence, table.ordered
        )
        sheet["prediction_set"] = _joined(inside, table.classes)
    sheet["outside_range"] = _joined(_outside(model, X), table.features)
    if model.trained.recipe.preprocess.impute:
        sheet["imputed"] = _joined(np.isnan(X), table.features)
    if cases:
        sheet["nearest_cases"] = _nearest_cases(model, X, cases)
    return sheet | ({"caution": [SYNTHETIC] * len(X)} if model.data.synthetic else {})


def _joined(flags: np.ndarray, names: tuple[str, ...]) -> list[str]:
    return [
        SEPARATOR.join(n for n, on in zip(names, row, strict=True) if on) for row in flags.tolist()
    ]


def _outside(model: StoredModel, X: np.ndarray) -> np.ndarray:
    """Rows by features: a number beyond those trained on, or a category not among them."""
    known = model.table.X[model.positions]
    outside = (np.fmin.reduce(known) > X) | (np.fmax.reduce(known) < X)
    for at, name in enumerate(model.table.features):
        if name in model.table.categories:
            outside[:, at] = ~np.isin(X[:, at], known[:, at]) & ~np.isnan(X[:, at])
    return outside & np.isin(model.table.features, model.trained.prepared.transform.features)


def _nearest_cases(model: StoredModel, X: np.ndarray, count: int) -> list[str]:
    """Training rows by Euclidean distance, with each feature scaled to its training range."""
    table, positions = model.table, model.positions
    training = take(table, positions)
    scale = Transform(
        training, model.trained.prepared.transform.features, Preprocess(impute="median")
    )
    _, indices = nearest(scale(training.X), scale(X), min(count, len(positions)))
    outcomes: Any = spelt(table.y, table.classes) if table.classes else [f"{v:g}" for v in table.y]
    names = table.ids or [f"row {row}" for row in table.rows]
    return [
        SEPARATOR.join(f"{names[at]} ({outcomes[at]})" for at in row)
        for row in positions[indices].tolist()
    ]
