"""Predictions for new rows, each with how far it can be trusted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.errors import InputError
from geoml_cli.evaluation import conformal
from geoml_cli.fitting.pipeline import typed_labels
from geoml_cli.messages import Message
from geoml_cli.models.declaration import ResultTable
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.applicability import far_outside
from geoml_cli.queries.forecast import (
    DRAWS,
    Forecast,
    Tails,
    UncertainInputs,
    check_confidence,
    check_tails,
    exact_forecast,
)
from geoml_cli.queries.local_findings import local_record, unlike_local_cases
from geoml_cli.queries.past_cases import case_record, nearest_cases
from geoml_cli.queries.rows import Inputs, Rows
from geoml_cli.queries.stored_model import BATCH_ROWS, StoredModel
from geoml_cli.runs.design_record import PastCase
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.runs.text import model_warnings, serious_findings
from geoml_cli.text import listing, shown

SEPARATOR = "; "
# A caution is given if more than this share of the draws lie outside the training range.
STRAY_DRAWS = 0.05
# The warnings that, for grades, concern only the prediction set.
ABOUT_SETS = (
    *("queries.never_ruled_out", "queries.local_cases", "queries.new_site"),
    *("results.sets_short", "results.grade_short"),
)


def warnings_about(model: StoredModel, confidence: float) -> Iterator[str]:
    """Yield what the user must know of a model before acting on any of its answers."""
    run = model.run
    if model.data.synthetic:
        yield Message("queries.synthetic_model")
    yield from model.skill_warnings
    yield from model_warnings(run.metrics, model.name)
    yield from model.correction_notes()
    needed, actual = conformal.units_needed(confidence), model.held_out.actual
    if rare := [
        name for at, name in enumerate(model.table.classes) if (actual == at).sum() < needed
    ]:
        yield Message("queries.never_ruled_out", names=rare, needed=needed, confidence=confidence)
    if count := run.metrics["split"].get("local_cases"):
        yield Message("queries.local_cases", count=count)
    if shortfall := _site_shortfall(model, confidence):
        yield Message("queries.new_site", shortfall=shortfall)
    for finding in serious_findings(run.data):
        yield Message("queries.in_training_data", finding=finding)
    if local := local_record(model):
        yield from local["warnings"]


def design_warnings(model: StoredModel, confidence: float) -> Iterator[str]:
    """Yield the warnings that bear on a design, which uses no prediction set."""
    for warning in warnings_about(model, confidence):
        if not (model.table.classes and getattr(warning, "code", "") in ABOUT_SETS):
            yield warning


def how_to_read(model: StoredModel, uncertain: bool = False) -> Iterator[str]:
    """Yield what the columns of `predict` mean for a decision, where that is easily mistaken."""
    classes = model.table.classes
    if not classes:
        # With uncertain inputs, the prediction is the mean over the draws.
        if (model.local or model.is_fitted_on_logs) and not uncertain:
            yield Message("queries.is_median")
    elif model.chances:
        prefix = model.chance_columns[0].removesuffix(classes[0])
        yield Message("queries.design_by_chance", prefix=prefix)
    else:
        yield Message("queries.set_without_chances")


def _site_shortfall(model: StoredModel, confidence: float) -> str:
    """Say what confidence the training sites can support for sets, if less than was asked."""
    known, needed = model.held_out, conformal.units_needed(confidence)
    if known.sites is None:
        return ""
    by_class = [known.sites[known.actual == grade] for grade in range(len(model.table.classes))]
    # A class with too few rows is never ruled out, so its sites do not matter.
    counts = [len(set(sites)) for sites in by_class if len(sites) >= needed]
    if (sites := min(counts, default=needed)) >= needed:
        return ""
    return Message("queries.few_sites", sites=sites, most=conformal.supported_confidence(sites))


def far_from_cases(inputs: Inputs) -> dict[int, str]:
    """Return the positions of the rows that lie far outside the cases, each with the reason.

    Inputs are checked as well as features, since a formula can hide a wrong sign or unit.
    """
    model, given = inputs.model, inputs.rows.columns
    columns = [
        (model.table.features[at], model.applicability.cases[:, at], inputs.X[:, at])
        for at in np.flatnonzero(model.applicability.numeric)
    ]
    steps = [name for name in model.formulas if name not in model.table.features]
    for name in [*(name for name in model.inputs if name in model.table.inputs), *steps]:
        if name in given:
            columns.append((name, model.seen_values(name), given[name]))
    found: dict[int, dict[str, str]] = {}
    for name, cases, values in columns:
        span = {"low": np.fmin.reduce(cases), "high": np.fmax.reduce(cases)}
        for row in np.flatnonzero(far_outside(cases, values)).tolist():
            value = Message("queries.far_value", name=name, value=values[row], **span)
            found.setdefault(row, {})[name] = value
    return {
        row: Message("queries.far_outside", values=listing(by_name.values()))
        for row, by_name in found.items()
    }


class Predictor:
    """Answers for new rows. Each row's answer depends on that row alone."""

    # Whether it derives other cases from each row. A row that breaks a relation is then refused.
    varies_rows = False

    def __init__(
        self,
        model: StoredModel,
        rows: Rows,
        confidence: float = conformal.DEFAULT_CONFIDENCE,
        nearest: int = 0,
        extrapolate: bool = False,
        draws: int = DRAWS,
        tails: Tails = Tails(),  # noqa: B008  (it is immutable)
    ) -> None:
        check_confidence(model, confidence)
        check_tails(model, tails, draws if rows.spreads else None)
        self.model, self.table, self.rows = model, model.table, rows
        self.confidence, self.nearest, self.tails = confidence, nearest, tails
        self.inputs = inputs = Inputs(model, rows)
        # The features as the model gets them, with any blanks filled.
        self.X = inputs.X
        # Each of these holds a reason by the row's position. The `refused` get no prediction.
        self.far = far_from_cases(inputs)
        self.gaps = {row: Message("queries.blank", names=n) for row, n in inputs.blanks.items()}
        self.contradictions = inputs.overruled | inputs.broken
        self.refused = {} if extrapolate else dict(self.far)
        if rows.spreads or self.varies_rows:
            self.refused |= inputs.broken
        self.refused |= inputs.unanswerable | rows.refused
        self.counts: Counter[str] = Counter(refused=len(self.refused))
        self.uncertain = UncertainInputs(inputs, draws) if rows.spreads else None
        self.piece_rows = self.uncertain.rows_per_batch if self.uncertain else BATCH_ROWS
        self._kept: list[tuple[slice, ResultTable]] = []

    def require_answer(self) -> None:
        """Raise the reason why a single case gets no answer, if it gets none."""
        if reason := self.refused.get(0):
            is_far = reason == self.far.get(0)
            code = "queries.case_refused" if is_far else "queries.case_unanswered"
            raise InputError(code, reason=reason)

    def warnings(self) -> Iterator[str]:
        """Yield the warnings about the model, and then the notes on how the rows were read."""
        yield from warnings_about(self.model, self.confidence)
        yield from self.rows.notes

    def count_lines(self) -> list[str]:
        """Say how many of the rows answered so far need a second look."""
        return [
            Message(f"queries.count_{kind}", count=count, rows=len(self.rows))
            for kind, count in self.counts.items()
            if count
        ]

    def pieces(self, progress: Progress = SILENT) -> Iterator[tuple[slice, ResultTable]]:
        """Yield the answers' columns for some rows at a time. A refused row has None in them."""
        if self._kept:
            yield from self._kept
            return
        count = len(self.rows)
        if count > self.piece_rows:
            progress.start(Message("queries.answering", rows=count), count)
        for start in range(0, count, self.piece_rows):
            piece = slice(start, min(start + self.piece_rows, count))
            yield piece, self._columns(piece)
            progress.advance(piece.stop - start)

    def answers(self, progress: Progress = SILENT) -> pd.DataFrame:
        """Return all the `pieces` as one table. They are kept, and not computed again."""
        self._kept = list(self.pieces(progress))
        return pd.concat([pd.DataFrame(columns) for _, columns in self._kept], ignore_index=True)

    def frame(self, given: pd.DataFrame | None, progress: Progress = SILENT) -> pd.DataFrame:
        """Return the answers beside the `given` DataFrame, or else beside the cells as read."""
        answers = self.answers(progress)
        if classes := self.table.classes:
            labels = dict(zip(classes, typed_labels(classes), strict=True))
            answers["predicted"] = answers["predicted"].map(labels)
        if given is None:
            given = pd.DataFrame(self.rows.cells, columns=self.rows.header)
        given = given.set_axis(distinct_names(given.columns, answers.columns), axis="columns")
        frame = pd.concat([given, answers.infer_objects().set_axis(given.index)], axis="columns")
        if local := local_record(self.model):
            frame.attrs["local"] = local
        return frame

    def _columns(self, piece: slice) -> ResultTable:
        """Answer some rows, and add the columns that say how far to trust each."""
        X, features = self.X[piece], self.table.features
        numbers = range(len(self.rows))[piece]
        answered = np.array([row not in self.refused for row in numbers])
        # A refused row may hold nothing that the model can take, so a training row stands in.
        usable = np.where(answered[:, None], X, self.model.cases[0])
        if self.uncertain and answered.any():
            sources = np.where(answered, numbers, numbers[answered.argmax()])
            forecast = self.uncertain.forecast(self.confidence, sources, {})
        else:
            forecast = exact_forecast(self.model, usable, self.confidence)
        answers, impossible = self._answers(usable, forecast, numbers), forecast.impossible
        outside = self.model.applicability.outside(X)
        outside[[row in self.inputs.unanswerable for row in numbers]] = False
        unusual = self.model.applicability.unusual(X) & ~outside.any(axis=1) & answered
        flags = {"outside": outside.any(axis=1), "unusual": unusual, "impossible": impossible}
        texts = unlike_local_cases(self.model, usable)
        unlike_local = [text if on else "" for text, on in zip(texts, answered, strict=True)]
        flags["unlike_local"] = np.array(unlike_local) != ""
        for kind, reasons in (("blank", self.gaps), ("contradicted", self.contradictions)):
            flags[kind] = np.array([row in reasons for row in numbers])
        self.counts.update({kind: int((rows & answered).sum()) for kind, rows in flags.items()})
        columns = {name: _only(answered, values) for name, values in answers.items()}
        columns["outside_range"] = _joined(outside, features)
        if self.model.recipe.preprocess.impute:
            imputed = np.isnan(self.inputs.X_as_given[piece]) & answered[:, None] & self.model.used
            columns["imputed"] = _joined(imputed, features)
        if self.nearest:
            columns["nearest_cases"] = _only(answered, self._nearest(usable))
        by_row = zip(
            map(self._own_caution, numbers),
            _where(unusual, Message("queries.unusual")),
            _where(impossible & answered, Message("queries.impossible")),
            _stray_draws(forecast, answered),
            unlike_local,
            self._untested_tails(answers, answered),
            strict=True,
        )
        if self.model.data.synthetic:
            # The warning is printed once, but a file of answers must bear the mark as well.
            columns["trained_on"] = ["synthetic"] * len(X)
        return columns | {"caution": list(map(_one_caution, by_row))}

    def _untested_tails(self, answers: ResultTable, answered: np.ndarray) -> list[str]:
        """Caution the rows with a chance of passing a bound that is too small to have been seen."""
        chances = [answers[name] for name in ("chance_above", "chance_below") if name in answers]
        if self.table.classes or not chances:
            return [""] * len(answered)
        least = self.model.distribution.least_chance
        least = max(least, 1 / self.uncertain.draws) if self.uncertain else least
        text = Message("queries.untested_tail", least=least)
        return _where((np.min(chances, axis=0) < least) & answered, text)

    def _own_caution(self, row: int) -> str:
        """Say why a row has no answer, or else what is wrong with its inputs."""
        if row in self.refused:
            return self.refused[row]
        blanks = self.inputs.describe_blanks(row) if row in self.gaps else ""
        return _one_caution([self.far.get(row, ""), blanks, self.contradictions.get(row, "")])

    def _answers(self, X: np.ndarray, forecast: Forecast, rows: range) -> ResultTable:
        """Return the answers' own columns. `rows` are the positions of X among all the rows."""
        classes, (predicted, scores) = self.table.classes, forecast.prediction
        columns: ResultTable = {"predicted": as_labels(predicted, classes)}
        if (outcome := forecast.outcome) is not None:
            columns |= {"lower": forecast.region[:, 0], "upper": forecast.region[:, 1]}
            columns |= {fractile_column(p): outcome.quantile(p) for p in self.tails.fractiles}
            if self.tails.above is not None:
                columns["chance_above"] = outcome.chance_above(self.tails.above)
            if self.tails.below is not None:
                columns["chance_below"] = outcome.chance_below(self.tails.below)
        elif scores is not None:
            columns |= {f"score_{name}": s for name, s in zip(classes, scores.T, strict=True)}
            columns |= dict(zip(self.model.chance_columns, forecast.chances.T, strict=True))
            columns["prediction_set"] = _joined(forecast.region, classes)
        if not self.uncertain:
            return columns
        if scores is None:
            columns["predicted_sd"] = forecast.deviation
        shares = {n: forecast.shares.get(n, np.zeros(len(X))) for n in self.uncertain.spreads}
        by_row = pd.DataFrame(shares)
        columns |= {f"share_{name}": share for name, share in shares.items()}
        return columns | {"matters_most": by_row.idxmax(axis=1).where(by_row.any(axis=1), "")}

    def _nearest(self, X: np.ndarray) -> list[str]:
        positions = self.model.listed_positions
        found = positions[nearest_cases(self.model, X, self.nearest, positions)]
        texts = {at: self._describe(case_record(self.model, at)) for at in np.unique(found)}
        return [SEPARATOR.join(texts[at] for at in row) for row in found]

    def _describe(self, case: PastCase) -> str:
        return f"{case['name']} ({shown(case['outcome'])})"


def fractile_column(chance: float) -> str:
    return f"fractile_{chance:.10g}"


def _where(rows: np.ndarray, caution: Message) -> list[str]:
    return [caution if applies else "" for applies in rows.tolist()]


def _one_caution(cautions: Sequence[str]) -> str:
    """Join a row's cautions as one message, so that a stored design can be worded again."""
    first, *others = [caution for caution in cautions if caution] or [""]
    return Message("queries.cautions", first=first, rest=_one_caution(others)) if others else first


def _stray_draws(forecast: Forecast, answered: np.ndarray) -> list[str]:
    if forecast.outside is None:
        return [""] * len(answered)
    shares = np.where(answered, forecast.outside, 0)
    return [Message("queries.stray_draws", share=s) if s > STRAY_DRAWS else "" for s in shares]


def distinct_names(given: Sequence[Any], answers: Sequence[str]) -> list[Any]:
    """Return the input's own headers, with a prefix where a name is taken."""
    names: list[Any] = []
    for name in given:
        while name in answers or name in names:
            name = f"input_{name}"
        names.append(name)
    return names


def _only(answered: np.ndarray, values: Any) -> list[Any]:
    """Return the values, with None in the rows that are not answered."""
    return np.where(answered, np.array(values, dtype=object), np.array(None)).tolist()


def _joined(flags: np.ndarray, names: tuple[str, ...]) -> list[str]:
    """Join, for each row of flags, the names of those that are set."""
    return [
        SEPARATOR.join(n for n, on in zip(names, row, strict=True) if on) for row in flags.tolist()
    ]
