"""Predictions for new rows, each with how far it can be trusted."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from geoml_cli.config.schema import Preprocess
from geoml_cli.derived import inputs_of
from geoml_cli.errors import InputError
from geoml_cli.evaluation import conformal
from geoml_cli.fitting.prepare import take
from geoml_cli.fitting.transform import Transform
from geoml_cli.models.fitted import Sheet
from geoml_cli.models.neighbours import nearest
from geoml_cli.queries.applicability import UnusualCombinations, far_outside, outside_range
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.read import Run
from geoml_cli.runs.stored_table import spelt
from geoml_cli.runs.tables import serious_findings
from geoml_cli.tables.load import NewRows
from geoml_cli.text import listing

SEPARATOR = "; "
SYNTHETIC = "model trained on synthetic data"
UNUSUAL = "no training case has a similar combination of values"
IMPOSSIBLE = "the model's value has an impossible sign, so the training value nearest zero is given"
COUNTS = {
    "refused": "Rows with no prediction: {} of {}. The column caution says why.",
    "outside": "Rows outside the training range: {} of {}. See the column outside_range.",
    "unusual": "Rows in range but far from every training case: {} of {}. See the column caution.",
    "impossible": "Rows where the model's value has an impossible sign: {} of {}.",
}


def check_confidence(model: StoredModel, confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(
            f"--confidence {confidence}: expected a share between 0 and 1, such as 0.9."
        )
    known, needed = len(model.known.actual), conformal.units_needed(confidence)
    # A set can fall back on holding every class, but an interval would have no ends.
    if known < needed and not model.table.classes:
        most = (
            f"at most {conformal.supported_confidence(known):g}"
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
    for grade, name in enumerate(model.table.classes):
        if (rows := int((model.known.actual == grade).sum())) < conformal.units_needed(confidence):
            lines.append(
                f"Class {name} has too few training rows ({rows}) for confidence {confidence:g}, "
                "so it is never ruled out."
            )
    if shortfall := _site_shortfall(model, confidence):
        lines.append(f"At a new site, {shortfall}, even using the largest error at any site.")
    return lines + [f"In the training data: {line}" for line in serious_findings(run.data)]


def _site_shortfall(model: StoredModel, confidence: float) -> str | None:
    """What confidence the sites can support, if it is less than was asked."""
    known, needed = model.known, conformal.units_needed(confidence)
    if known.sites is None:
        return None
    members = [known.actual == grade for grade in range(len(model.table.classes))]
    counted = [known.sites[rows] for rows in members] or [known.sites]
    sites = min((len(set(found)) for found in counted if len(found) >= needed), default=needed)
    if sites >= needed:
        return None
    return f"{sites} sites support a confidence of only {conformal.supported_confidence(sites):g}"


class Predictor:
    """Answers for new rows, in pieces. Each row's answer depends on that row alone."""

    def __init__(
        self, model: StoredModel, rows: NewRows, confidence: float, cases: int, extrapolate: bool
    ) -> None:
        self.model, self.rows, self.confidence, self.cases = model, rows, confidence, cases
        self.used = np.isin(model.table.features, model.trained.prepared.transform.features)
        self.far = dict(self._far_rows())
        self.refused = rows.refused if extrapolate else self.far | rows.refused
        self.counts: Counter[str] = Counter(refused=len(self.refused))

    def count_lines(self) -> list[str]:
        """How many of the rows answered so far need a second look."""
        total = len(self.rows.X)
        return [
            text.format(self.counts[key], total) for key, text in COUNTS.items() if self.counts[key]
        ]

    def _far_rows(self) -> Iterator[tuple[int, str]]:
        """Inputs are checked as well, since a formula can hide a wrong sign or unit."""
        table, positions = self.model.table, self.model.positions
        features = [n for n, on in zip(table.features, self.used, strict=True) if on]
        columns = [
            (name, table.X[positions, at], self.rows.X[:, at])
            for at, name in enumerate(table.features)
            if name in features and name not in table.categories
        ] + [
            (name, table.inputs[name].to_numpy()[positions], self.rows.inputs[name])
            for name in inputs_of(self.model.data.derive, features)
            if name in table.inputs and name in self.rows.inputs
        ]
        found: dict[int, dict[str, str]] = {}
        for name, cases, values in columns:
            for row in np.flatnonzero(far_outside(cases, values)).tolist():
                span = f"{np.nanmin(cases):g} to {np.nanmax(cases):g}"
                found.setdefault(row, {})[name] = f"{name} = {values[row]:g} (cases: {span})"
        for row, values_by_name in found.items():
            yield row, f"far outside the training range: {listing(values_by_name.values())}"

    @cached_property
    def _numeric(self) -> np.ndarray:
        return self.used & ~np.isin(self.model.table.features, list(self.model.table.categories))

    @cached_property
    def _combinations(self) -> UnusualCombinations:
        return UnusualCombinations(self.model.table.X[self.model.positions][:, self._numeric])

    def columns(self, piece: slice) -> Sheet:
        """The columns that follow the input's own. A row without a prediction has None."""
        model, X = self.model, self.rows.X[piece]
        numbers = range(len(self.rows.X))[piece]
        answered = np.array([row not in self.refused for row in numbers])
        # A refused row may hold nothing that the model can take, so a training row stands in.
        usable = np.where(answered[:, None], X, model.table.X[model.positions[0]])
        answers, impossible = self._answers(usable)
        outside = _outside(model, X) & self.used
        unusual = answered & ~outside.any(axis=1)
        unusual &= self._numeric.sum() > 1 and self._combinations.find(usable[:, self._numeric])
        impossible &= answered
        self.counts["outside"] += int((answered & outside.any(axis=1)).sum())
        self.counts.update(unusual=int(unusual.sum()), impossible=int(impossible.sum()))
        sheet = {name: _only(answered, values) for name, values in answers.items()}
        sheet["outside_range"] = _joined(outside, model.table.features)
        if model.trained.recipe.preprocess.impute:
            sheet["imputed"] = _joined(np.isnan(usable), model.table.features)
        if self.cases:
            sheet["nearest_cases"] = _only(answered, _nearest_cases(model, usable, self.cases))
        everywhere = [
            _site_shortfall(model, self.confidence),
            SYNTHETIC if model.data.synthetic else "",
        ]
        by_row = zip(
            (self.refused.get(row) or self.far.get(row) for row in numbers),
            np.where(unusual, UNUSUAL, ""),
            np.where(impossible, IMPOSSIBLE, ""),
            strict=True,
        )
        sheet["caution"] = [SEPARATOR.join(filter(None, [*own, *everywhere])) for own in by_row]
        return sheet

    def _answers(self, X: np.ndarray) -> tuple[Sheet, np.ndarray]:
        table, known = self.model.table, self.model.known
        prediction, impossible = self.model.predict(X)
        sheet: Sheet = {"predicted": spelt(prediction.predicted, table.classes)}
        if prediction.scores is None:
            ends = conformal.prediction_intervals(known, prediction.predicted, self.confidence)
            return sheet | {"lower": ends[0], "upper": ends[1]}, impossible
        sheet |= {f"score_{n}": s for n, s in zip(table.classes, prediction.scores.T, strict=True)}
        inside = conformal.prediction_sets(known, prediction, self.confidence, table.ordered)
        return sheet | {"prediction_set": _joined(inside, table.classes)}, impossible


def _only(answered: np.ndarray, values: Any) -> list[Any]:
    return np.where(answered, np.array(values, dtype=object), np.array(None)).tolist()


def _joined(flags: np.ndarray, names: tuple[str, ...]) -> list[str]:
    return [
        SEPARATOR.join(n for n, on in zip(names, row, strict=True) if on) for row in flags.tolist()
    ]


def _outside(model: StoredModel, X: np.ndarray) -> np.ndarray:
    """Rows by features: a number beyond those trained on, or a category not among them."""
    known = model.table.X[model.positions]
    outside = outside_range(known, X)
    for at, name in enumerate(model.table.features):
        if name in model.table.categories:
            outside[:, at] = ~np.isin(X[:, at], known[:, at]) & ~np.isnan(X[:, at])
    return outside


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
