"""Why a model gives its answer for a row: in numbers, in a sentence and in a figure.

The numbers are Shapley values: how far each feature moves a prediction from the average one.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import comb

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.models.declaration import ResultTable
from geoml_cli.models.scores import PIECE_CELLS
from geoml_cli.queries.forecast import Forecast
from geoml_cli.queries.hazard import grade_index, hazard_grades
from geoml_cli.queries.past_cases import case_text
from geoml_cli.queries.predict import Predictor
from geoml_cli.queries.rows import Rows
from geoml_cli.queries.stored_model import BATCH_ROWS, StoredModel
from geoml_cli.runs.design_record import PastCase
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.seeds import Seeds
from geoml_cli.text import named_outcome, rounded, shown

if TYPE_CHECKING:
    from geoml_cli.report.panel import Plot

# About this many predictions explain one row.
BUDGET = 26_000
# Up to this many features, every subset of them is tried.
MOST_EXACT = 8
FEWEST_BACKGROUND, MOST_BACKGROUND = 100, 500
# Rows are explained in pieces of about this many predictions, after each of which progress shows.
PIECE_PREDICTIONS = 500_000
# No set or interval is shown, so none should be refused or warned of.
LOWEST_CONFIDENCE = 0.5


class Shapley(NamedTuple):
    """For each row, `base` plus its `values` is its `output`."""

    # (rows,): the predicted value, or the score of the row's grade.
    output: np.ndarray
    # (rows,): the mean of that over the background.
    base: np.ndarray
    # (rows, features), in the order of `Table.features`. Zero for one that is unused or follows.
    values: np.ndarray
    # (rows, features): the standard errors of sampled values. None where they are exact.
    errors: np.ndarray | None


def free_features(model: StoredModel) -> list[str]:
    """Return the used features that others do not determine. The credit is shared among these."""
    links = model.feature_links
    keys = list(map(links.key, model.used_features))
    held = {step.name for step in links.steps([], keys) if step.link is None}
    return [name for name in model.used_features if links.key(name) in held]


def with_followers(model: StoredModel, X: np.ndarray) -> np.ndarray:
    """Compute the features that are not free from those that are. Features are X's last axis."""
    links, features, free = model.feature_links, model.table.features, free_features(model)
    given = {}
    for name in free:
        values = X[..., features.index(name)].ravel()
        fill = model.pipeline["preprocess"].fill_[features.index(name)]
        given[links.key(name)] = np.where(np.isnan(values), fill, values)
    columns, X = links.settle(given, {}), X.copy()
    for name in set(model.used_features) - set(free):
        at, computed = features.index(name), columns[links.key(name)].reshape(X.shape[:-1])
        # Where a mixture leaves a formula without a value, the feature keeps the one that it had.
        X[..., at] = np.where(np.isfinite(computed), computed, X[..., at])
    return X


def background_of(model: StoredModel) -> np.ndarray:
    """Return the positions of the training rows that stand in for absent features."""
    size = np.clip(BUDGET >> len(model.used_features), FEWEST_BACKGROUND, MOST_BACKGROUND)
    random = np.random.default_rng(Seeds(model.recipe.seed).of("background"))
    return np.sort(random.permutation(model.positions)[:size])


def shapley_values(
    model: StoredModel, X: np.ndarray, grade: int | np.ndarray | None, corrected: bool = False
) -> Shapley:
    """Compute interventional Shapley values for the rows of X, which is laid out as `Table.X`.

    `grade` is the index of the class whose score is explained, for all rows or for each. It is None
    for values. An index whose parts are features too follows them, and they get its credit.
    With `corrected`, it is the chance by which a design is judged that is explained.
    """
    predict = partial(_outputs, model, corrected)
    features, links = model.table.features, model.feature_links
    used = np.flatnonzero(np.isin(features, free_features(model)))
    followers = np.setdiff1d(np.flatnonzero(model.used), used)
    tied = links.tied_to(links.key(features[at]) for at in followers)
    parts = [at for at in used if links.key(features[at]) in tied]
    background = with_followers(model, model.table.X[background_of(model)])
    grades = np.broadcast_to(0 if grade is None else grade, len(X))
    outputs = predict(np.vstack([X, background]))
    output, base = outputs[np.arange(len(X)), grades], outputs[len(X) :].mean(axis=0)[grades]
    exact = len(used) <= MOST_EXACT
    seed = Seeds(model.recipe.seed).of("orders")
    subsets, combine = _all_subsets(len(used)) if exact else _orders(len(used), background, seed)
    taken = np.zeros((len(subsets), *background.shape), bool)
    taken[..., used] = subsets
    # With all its parts, a row keeps its own index, however that was rounded.
    whole = taken[..., parts].all(axis=-1, keepdims=True)
    taken[..., followers] = whole
    values, errors = np.zeros(X.shape), np.zeros(X.shape)
    # Sampled orders seldom give the same mixture twice.
    outputs_of = partial(_outputs_of_distinct, predict, model.used) if exact else predict
    step = max(1, PIECE_CELLS // taken.size)
    for start in range(0, len(X), step):
        rows = range(len(X))[start : start + step]
        mixed = np.where(taken, X[rows, None, None], background)
        if len(followers):
            mixed = np.where(whole, mixed, with_followers(model, mixed))
        outputs = outputs_of(mixed.reshape(-1, X.shape[1])).reshape(*mixed.shape[:3], -1)
        for row, own in zip(rows, outputs, strict=True):
            values[row, used], errors[row, used] = combine(own[..., grades[row]])
    return Shapley(output, base, values, None if exact else errors)


def _outputs(model: StoredModel, corrected: bool, X: np.ndarray) -> np.ndarray:
    """Predict in batches. Return a column for each class's score, or one of values."""
    parts = []
    for start in range(0, len(X), BATCH_ROWS):
        batch = X[start : start + BATCH_ROWS]
        if corrected and model.chances:
            parts.append(model.unshifted_chances(batch))
        else:
            predicted, scores = model.predict(batch)[0]
            parts.append(predicted[:, None] if scores is None else scores)
    return np.concatenate(parts)


def _outputs_of_distinct(
    predict: Callable[[np.ndarray], np.ndarray], used: np.ndarray, X: np.ndarray
) -> np.ndarray:
    """Return `predict(X)`, predicting once each row that is distinct in the `used` columns.

    Mixtures repeat: the empty subset gives the background, the full one gives the row itself, and
    measurements are rounded.
    """
    columns = np.flatnonzero(used).tolist()
    groups = pd.DataFrame(X).groupby(columns, dropna=False).ngroup().to_numpy()
    distinct = np.empty((groups.max() + 1, X.shape[1]))
    distinct[groups] = X
    return predict(distinct)[groups]


# First, booleans of shape (subsets, background rows, features): does the feature take the row's
# value? Second, a function from the outputs for those to the Shapley values and standard errors.
Subsets = tuple[np.ndarray, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]]


def _all_subsets(count: int) -> Subsets:
    members = (np.arange(2**count)[:, None] >> np.arange(count)) % 2 == 1
    others = members.sum(axis=1, keepdims=True) - members
    weights = np.where(members, 1, -1) / (count * comb(count - 1, others))
    return members[:, None], lambda outputs: (outputs.mean(axis=1) @ weights, np.zeros(count))


def _orders(count: int, background: np.ndarray, seed: int) -> Subsets:
    """Add the features in random orders and their reverses, drawn anew for each background row."""
    size = len(background)
    pairs = max(2, BUDGET // (2 * (count + 1) * size))
    forward = np.random.default_rng(seed).random((pairs, size, count)).argsort(axis=-1)
    # By direction, pair, background row and feature: the step at which the feature joins.
    turns = np.stack([forward, count - 1 - forward])
    members = turns < np.arange(count + 1).reshape(-1, 1, 1, 1, 1)

    def combine(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains = np.moveaxis(np.diff(outputs.reshape(members.shape[:-1]), axis=0), 0, -1)
        by_pair = np.take_along_axis(gains, turns, axis=-1).mean(axis=0)
        variance = by_pair.var(axis=0, ddof=1).mean(axis=0) / (pairs * size)
        return by_pair.mean(axis=(0, 1)), np.sqrt(variance)

    return members.reshape(-1, size, count), combine


class Explainer(Predictor):
    """Answers with Shapley values, and refuses and cautions the same rows as `Predictor`."""

    varies_rows = True

    def __init__(
        self,
        model: StoredModel,
        rows: Rows,
        grade: object = None,
        nearest: int = 0,
        extrapolate: bool = False,
    ) -> None:
        if rows.spreads:
            raise InputError("explain.uncertain", names=list(rows.spreads))
        super().__init__(model, rows, LOWEST_CONFIDENCE, nearest, extrapolate)
        # The class to explain. Without one, each row's predicted class is explained.
        self.grade = None if grade is None else grade_index(self.table.classes, grade)
        if grade is None and self.table.ordered:
            (self.grade,) = hazard_grades(self.table)
        # The numbers of the training rows that `base` is the mean of.
        self.background = self.table.row_numbers(background_of(model))
        self.free = free_features(model)
        subsets = 2 ** min(len(self.free), MOST_EXACT)
        self.piece_rows = PIECE_PREDICTIONS // (subsets * len(self.background))

    @property
    def method(self) -> str:
        """A sentence on how the values are found."""
        features, rows = len(self.free), len(self.background)
        if features <= MOST_EXACT:
            return Message("explain.exact", rows=rows)
        return Message("explain.sampled", features=features, rows=rows)

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if followers := [name for name in self.model.used_features if name not in self.free]:
            yield Message("explain.followers", names=followers)

    def _answers(self, X: np.ndarray, forecast: Forecast, rows: range) -> ResultTable:
        classes, predicted = self.table.classes, forecast.prediction.predicted
        grades = predicted if self.grade is None else np.full(len(X), self.grade)
        found = shapley_values(self.model, X, grades if classes else None, corrected=True)
        columns: ResultTable = {"output": found.output, "base": found.base}
        for prefix, values in (("shap", found.values), ("error", found.errors)):
            if values is not None:
                named = zip(self.table.features, values.T, strict=True)
                columns |= {f"{prefix}_{name}": column for name, column in named}
        columns["predicted"] = as_labels(predicted, classes)
        labels = as_labels(grades, classes)
        if classes:
            columns["grade"] = labels
        reasons = [
            self._reason(row, labels[at], found.values[at], found.output[at], found.base[at])
            for at, row in enumerate(rows)
        ]
        return columns | {"reason": reasons}

    def _describe(self, case: PastCase) -> str:
        return case_text(case, self.table.target)

    def _subject(self, grade: object, label: Callable[[str], str] = str) -> str:
        """Name what is explained: the target, or the chance or score of a grade."""
        if not self.table.classes:
            return label(self.table.target)
        if isinstance(grade, str):
            grade = named_outcome(label(self.table.target), grade)
        if self.model.recipe.gives_probabilities:
            return Message("explain.chance", grade=grade)
        return Message("explain.score", grade=grade)

    def _setting(self, row: int, at: int, label: Callable[[str], str] = str) -> str:
        name, value = self.table.features[at], self.X[row, [at]]
        levels = self.table.categories.get(name, ())
        if levels and value < 0:
            return Message("explain.new_category", name=label(name))
        setting = f"{label(name)} = {shown(as_labels(value, levels)[0])}"
        is_filled = np.isnan(self.inputs.X_as_given[row, at]) and not np.isnan(value)
        return Message("explain.filled", setting=setting) if is_filled else setting

    def _reason(
        self,
        row: int,
        grade: object,
        values: np.ndarray,
        output: float,
        base: float,
        label: Callable[[str], str] = str,
    ) -> str:
        """Name a row's two strongest effects, given the Shapley value of each feature."""
        strongest = [at for at in np.argsort(-np.abs(values))[:2] if abs(values[at]) > 1e-12]
        # A tenth of the largest effect is precise enough for all the numbers.
        step = max(abs(output - base), np.abs(values).max()) / 10
        effects = [
            Message(
                "explain.raises" if values[at] > 0 else "explain.lowers",
                setting=self._setting(row, at, label),
                subject=self._subject(grade, label),
                size=rounded(abs(values[at]), step),
            )
            for at in strongest
        ]
        return Message(
            f"explain.reason_{len(effects)}",
            subject=self._subject(grade, label),
            output=rounded(output, step),
            base=rounded(base, step),
            **dict(zip(("first", "second"), effects, strict=False)),
        )

    def plot(self, answers: pd.DataFrame) -> "Plot":
        """Plot bars for one answered row, or a dot for each of several."""
        from geoml_cli.report.figures import explanations
        from geoml_cli.report.results import labels_of

        labels = labels_of(self.model.run)
        model = labels.model(self.model.name)
        answers = answers.dropna(subset="output")
        used = np.flatnonzero(np.isin(self.table.features, self.free))
        names = [self.table.features[at] for at in used]
        values = answers[[f"shap_{name}" for name in names]].to_numpy(float)
        grades = set(answers.get("grade", [None]))
        grade = labels.grade(str(*grades)) if len(grades) == 1 else Message("explain.own_grade")
        subject, unit = self._subject(grade, labels.column), labels.unit(self.table.target)
        X = self.inputs.X_as_given[answers.index]
        if len(answers) != 1:
            # Categories have no low and high, so their dots are left without a colour.
            numbers = np.where(self.model.applicability.numeric, X, np.nan)[:, used]
            names = list(map(labels.column, names))
            return explanations.of_rows(model, subject, unit, names, values, numbers)
        settings = [self._setting(answers.index[0], at, labels.column) for at in used.tolist()]
        errors = answers.reindex(columns=[f"error_{name}" for name in names]).to_numpy(float)
        answer = answers.iloc[0]
        effects = answer[[f"shap_{name}" for name in self.table.features]].to_numpy(float)
        note = self._reason(
            answers.index[0], grade, effects, answer["output"], answer["base"], labels.column
        )
        return explanations.of_row(model, subject, unit, settings, values[0], errors[0], note)
