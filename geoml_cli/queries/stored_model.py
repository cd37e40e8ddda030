"""Refits a run's model from its recipe, and proves that it is the model that was scored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from geoml_cli.config.data_schema import Data
from geoml_cli.errors import GeomlError, InputError
from geoml_cli.evaluation.conformal import HeldOut
from geoml_cli.evaluation.outcomes import Prediction
from geoml_cli.evaluation.predictive import Distribution, learn_distribution
from geoml_cli.evaluation.scale import NEAR_ZERO, sign_of
from geoml_cli.evaluation.site_grades import GradeShift, learn_shift
from geoml_cli.fitting.fit_cache import cached_fit
from geoml_cli.fitting.pipeline import fit_pipeline, predict_features
from geoml_cli.fitting.recipe import Recipe
from geoml_cli.formula import inputs_of, with_derived
from geoml_cli.messages import Message
from geoml_cli.parallel import one_thread
from geoml_cli.queries.applicability import Applicability
from geoml_cli.queries.chances import Chances, Trend
from geoml_cli.queries.extrapolation import Extrapolation
from geoml_cli.queries.links import Links, formulas_behind
from geoml_cli.queries.typed_names import TypedNames
from geoml_cli.report.results import RunResults
from geoml_cli.report.verdict import Verdict
from geoml_cli.runs.declarations import StoredDeclarations
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import is_baseline
from geoml_cli.runs.stored_table import read_held_out, read_predictions, read_table
from geoml_cli.tables.table import Table, typical_value
from geoml_cli.text import suggestion
from geoml_cli.versions import result_versions

# How far a refitted score may be from the stored one, as a share of its size. Another processor
# rounds differently, and an optimiser can carry that into the fourth digit.
TOLERANCE = 1e-3
# Queries predict about this many rows at a time, so that memory stays bounded.
BATCH_ROWS = 20_000


@dataclass(frozen=True)
class LocalCases:
    """Cases with known outcomes from the site in question. local_cases.py gathers them."""

    # Laid out as `Table.X`, with each case's value or class index.
    X: np.ndarray
    actual: np.ndarray
    # The columns behind the features.
    values: dict[str, np.ndarray]
    site: str | None = None
    # The positions of those that are rows of the run's table.
    positions: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    # What the user must be told about the reading.
    notes: tuple[Message, ...] = ()
    # Whether they correct the answers, and whether they show that the answers hold around them.
    correct: bool = True
    extend_range: bool = True


@dataclass(frozen=True)
class StoredModel:
    """A run's fitted model, with the table and keys that every question to it needs."""

    run: RunFolder
    name: str
    data: Data
    # The whole table, with any rows that the model was not fitted on.
    table: Table
    recipe: Recipe
    pipeline: Pipeline
    # With these, `distribution`, `shift` and `applicability` are those of their site.
    local: LocalCases | None = None
    # With this, designs may lie beyond the cases, and answers there allow for the doubt in the
    # constants. Only the range of a true limit is found without that margin.
    extrapolation: Extrapolation | None = None
    adds_margin: bool = True

    def without(self, positions: np.ndarray) -> "StoredModel":
        """Return the same model, fitted without the table's rows at these positions."""
        kept = np.setdiff1d(self.positions, positions)
        if len(kept) == len(self.positions):
            return self
        recipe = replace(self.recipe, rows=self.table.rows[kept].tolist())
        fit = partial(_refit, recipe, self.data, self.table, self.blocks)
        pipeline = cached_fit(fit, recipe, *_fit_inputs(self.data, self.table, self.blocks))
        return replace(self, recipe=recipe, pipeline=pipeline)

    @cached_property
    def is_refitted(self) -> bool:
        """Whether it was fitted again, without the rows of the local site."""
        return len(self.recipe.rows) < len(self.run.recipe(self.name)["rows"])

    @cached_property
    def positions(self) -> np.ndarray:
        """The positions in the table of the rows that the model was fitted on."""
        return self.recipe.positions_in(self.table)

    @cached_property
    def cases(self) -> np.ndarray:
        """Those rows, laid out as `Table.X`."""
        return self.table.X[self.positions]

    @cached_property
    def typical_row(self) -> np.ndarray:
        """Each feature's median among those rows, or its commonest category."""
        columns = zip(self.table.features, self.cases.T, strict=True)
        return np.array([typical_value(v, name in self.table.categories) for name, v in columns])

    @cached_property
    def blocks(self) -> np.ndarray:
        """The block of each row of the table."""
        return self.run.blocks(self.table.rows)

    @cached_property
    def held_out(self) -> HeldOut:
        """The predictions for training rows by fits that did not see them."""
        known = read_held_out(self.run, self.name, self.table)
        is_fitted = np.isin(known.positions, self.positions)
        return replace(known.take(is_fitted), positions=known.positions[is_fitted])

    @cached_property
    def distribution(self) -> Distribution:
        """The distribution of a value around the model's prediction."""
        anywhere = learn_distribution(self.held_out)
        if not self.local:
            return anywhere
        return anywhere.updated(self.predict(self.local.X)[0].predicted, self.local.actual)

    @cached_property
    def shift(self) -> GradeShift | None:
        """How the local cases shift the grades' chances, or None if they do not."""
        if not (self.local and self.local.correct and self.chances):
            return None
        chances = Prediction(self.held_out.prediction.predicted, self.chances.held_out())
        known, own = replace(self.held_out, prediction=chances), self.local
        shift = learn_shift(known, self.unshifted_chances(own.X), own.actual, self.table.ordered)
        return shift if shift.spread else None

    def unshifted_chances(self, X: np.ndarray) -> np.ndarray:
        """Return the grades' chances before any local cases shift them."""
        assert self.chances is not None
        return self.chances.of(self.predict(X)[0].class_scores, X)

    @cached_property
    def trend(self) -> Trend:
        return Trend(self.recipe, self.table, self.blocks)

    @cached_property
    def chances(self) -> Chances | None:
        """The grades' chances, or None for values and for scores that are no probabilities."""
        if not self.table.classes or not self.recipe.gives_probabilities:
            return None
        rows = np.searchsorted(self.positions, self.held_out.positions)
        return Chances(self.held_out, rows, self.trend, self.table.ordered)

    @property
    def corrects_chances(self) -> bool:
        """Whether the model's own probabilities failed on held-out cases."""
        return self.chances is not None and self.chances.are_corrected

    @property
    def chance_columns(self) -> list[str]:
        """The column that holds each class's chance: its score, unless that is changed."""
        prefix = "chance" if self.corrects_chances or self.shift or self.extrapolation else "score"
        return [f"{prefix}_{name}" for name in self.table.classes]

    @property
    def is_fitted_on_logs(self) -> bool:
        """Whether the model, or a member, was fitted to the logarithm of its target."""
        recipes = [self.recipe, *self.recipe.members.values()]
        is_power_law = getattr(self.pipeline["model"].estimator_, "is_product_", False)
        return is_power_law or any(each.preprocess.target == "log" for each in recipes)

    @cached_property
    def skill_warnings(self) -> list[Message]:
        """A warning, unless the model clearly beat a guess in its test."""
        return Verdict(RunResults(self.run), self.name).skill_warnings()

    def correction_notes(self) -> list[Message]:
        """Return a sentence on the correction of the chances, if there is one."""
        if not self.corrects_chances:
            return []
        if self.trend.is_the_model:
            return [Message("solve.corrected", model=self.name)]
        return [Message("solve.corrected_with_trend", model=self.name)]

    def require_chances(self) -> None:
        """Refuse a model whose scores cannot be compared with a chosen risk."""
        if not self.recipe.gives_probabilities:
            models = self.run.metrics["models"]
            able = [n for n, m in models.items() if m["probabilities"] and not is_baseline(m)]
            advice = advice_to_ask(able)
            if self.recipe.model.learns:
                raise InputError("queries.no_probabilities", model=self.name, advice=advice)
            raise InputError("queries.rule_has_no_probabilities", model=self.name, advice=advice)
        if not len(self.held_out.actual):
            raise InputError("solve.untested_chances", model=self.name)

    @cached_property
    def used_features(self) -> list[str]:
        """The features that the predictions depend on, in the table's order."""
        used = self.recipe.model.features_used(self.recipe.params, self.recipe.features)
        return [name for name in self.table.features if name in used]

    @cached_property
    def used(self) -> np.ndarray:
        """For each column of `Table.X`, whether it is one of `used_features`."""
        return np.isin(self.table.features, self.used_features)

    @cached_property
    def formulas(self) -> dict[str, str]:
        """Those of `data.derive` that lead to `used_features`."""
        return formulas_behind(self.data.derive, self.used_features)

    @cached_property
    def inputs(self) -> list[str]:
        """The training file's columns behind `used_features`."""
        behind = (inputs_of(self.formulas, [name]) for name in self.used_features)
        return list(dict.fromkeys(name for names in behind for name in names))

    @cached_property
    def links(self) -> Links:
        """The relations among the columns: those of `data.derive`, and those of the cases."""
        table, at = self.table, self.positions
        formulas = formulas_behind(self.data.derive, table.features)
        inputs = [n for n in inputs_of(formulas, table.features) if n not in table.categories]
        return Links.of(
            {name: self.past_values(name) for name in inputs},
            {n: table.numbers(n)[at] for n in table.features if n not in table.categories},
            formulas,
        )

    @cached_property
    def feature_links(self) -> Links:
        """The relations that tie `used_features` to one another."""
        keys = list(map(self.links.key, self.used_features))
        links = self.links.among(keys)
        return links if self.links.cases.keys() <= set(keys) else links.with_found_among(keys)

    @cached_property
    def related_features(self) -> list[str]:
        """The features that the model does not use, but that a relation ties to its inputs."""
        tied = self.links.tied_to(self.inputs) if self.links.found else set()
        others = tied - {*self.inputs, *self.data.derive}
        return [name for name in self.table.features if name in others]

    @cached_property
    def optional_inputs(self) -> list[str]:
        """The features that a case need not give: `related_features`, and what others determine."""
        given = {*self.inputs, *self.related_features}
        own = [name for name in self.used_features if name not in self.formulas]
        found = [name for name in own if name in self.links.among(given).deducible(given - {name})]
        return [*found, *self.related_features]

    def followers(self, varied: Collection[str], given: Collection[str] = ()) -> list[str]:
        """Return the columns that move with the `varied` ones, and so cannot be held as well.

        `given` names any of the `related_features` that are known.
        """
        known = {*self.inputs, *given}
        links = self.links.among(known)
        if set(varied) & self.formulas.keys() - known:
            known, links = set(self.used_features), self.feature_links
        return [step.name for step in links.moving(varied, known) if not step.moves_a_part]

    @cached_property
    def applicability(self) -> Applicability:
        categorical = np.isin(self.table.features, list(self.table.categories))
        cases = self.cases
        if self.local and self.local.extend_range:
            cases = np.vstack([cases, self.local.X])
        return Applicability(cases, self.used, categorical)

    def supports(self, X: np.ndarray) -> np.ndarray:
        """Say for each row whether a design may lie there."""
        if self.extrapolation:
            return self.extrapolation.reaches(X)
        return self.applicability.supports(X)

    @cached_property
    def names(self) -> TypedNames:
        return TypedNames(self.data)

    def past_values(self, name: str, positions: np.ndarray | None = None) -> np.ndarray:
        """Return an input's or else a derived column's values, by default in the fitted rows."""
        table, at = self.table, self.positions if positions is None else positions
        if name in table.inputs:
            return table.inputs[name].to_numpy()[at]
        if name in table.features:
            return table.numbers(name)[at]
        if name in self.formulas and name not in self.inputs:
            parts = {part: self.past_values(part, at) for part in self.inputs}
            return with_derived(self.formulas, parts)[name]
        return np.full(len(at), np.nan)

    def seen_values(self, name: str) -> np.ndarray:
        """Return the `past_values` and then the local cases', which all show where answers hold."""
        values, local = self.past_values(name), self.local
        if not local or not local.extend_range:
            return values
        if name in local.values:
            return np.concatenate([values, local.values[name]])
        if name in self.used_features:
            return np.concatenate([values, local.X[:, self.table.features.index(name)]])
        return values

    @cached_property
    def listed_positions(self) -> np.ndarray:
        """The table's rows that can be named as past cases: those fitted, and the site's own."""
        return np.union1d(self.positions, self.local.positions) if self.local else self.positions

    def limits(self, name: str) -> tuple[float, float]:
        """Return a column's `data.limits`, infinite at an open end."""
        low, high = self.data.limits.get(name, (None, None))
        return -np.inf if low is None else low, np.inf if high is None else high

    def was_ever_blank(self, name: str) -> bool:
        """Say whether the model was fitted on some row that lacked this input."""
        needs = [name in (n, *inputs_of(self.formulas, [n])) for n in self.table.features]
        # A further table may give a derived feature without its inputs, which is no blank.
        lacking = np.isnan(self.past_values(name)) & np.isnan(self.cases[:, needs]).any(axis=1)
        return self.recipe.accepts_gaps and bool(lacking.any())

    def fill_value(self, name: str) -> float:
        """Return what stands in for a blank input: NaN unless the model imputes."""
        if not (method := self.recipe.preprocess.impute):
            return np.nan
        typical = typical_value(self.past_values(name), name in self.table.categories, method)
        # As in the pipeline, a feature without any value is filled with zero.
        return float(np.nan_to_num(typical))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The target's possible values: within its limits, and of the sign that all cases have."""
        low, high = self.limits(self.table.target)
        y = self.table.y[self.positions]
        sign, tiny = sign_of(y), float(np.abs(y).min()) * NEAR_ZERO
        return max(low, tiny) if sign > 0 else low, min(high, -tiny) if sign < 0 else high

    def predict(self, X: np.ndarray) -> tuple[Prediction, np.ndarray]:
        """Return the predictions, and which of them lay beyond the `bounds`.

        Those are clipped to the bounds. X is laid out as `Table.X`.
        """
        prediction = predict_features(self.pipeline, X)
        if self.table.classes:
            return prediction, np.zeros(len(X), bool)
        possible = prediction.predicted.clip(*self.bounds)
        return Prediction(possible, None), possible != prediction.predicted


def advice_to_ask(able: list[str]) -> Message:
    """Name the models that can answer a question, or say how to add one."""
    return Message("solve.other_model", names=able) if able else Message("solve.add_model")


def load_model(
    run: RunFolder, name: str | None, estimators: Mapping[str, Any] = {}, fast: bool = True
) -> StoredModel:
    """Refit one of a run's models, by default that which `predict` uses.

    `estimators` are the user's own, by the names under which they were run.
    Without `fast`, the pipeline holds public estimators in place of their stand-ins.
    """
    name = name or str(run.metrics["default_model"])
    if name not in run.metrics["models"]:
        hint = suggestion(name, run.metrics["models"])
        raise InputError("queries.no_model", name=name, hint=hint)
    table, file = read_table(run), f"models/{name}/model.json"
    run.check_unedited("data.csv", "data.json", "inputs.csv", "blocks.csv", "metrics.json")
    run.check_unedited(f"models/{name}/out_of_fold.csv")
    stored = run.recipe(name)
    with run.reading(file):
        recipe = Recipe.from_json(stored, name, StoredDeclarations(run, estimators))
    data = read_data_keys(run)
    if len(recipe.positions_in(table)) != len(recipe.rows):
        raise run.damaged("data.csv", Message("queries.rows_absent"))
    blocks = run.blocks(table.rows)

    def checked_fit() -> Pipeline:
        pipeline = _refit(recipe, data, table, blocks, fast)
        _check_reproduced(StoredModel(run, name, data, table, recipe, pipeline), name in estimators)
        return pipeline

    with run.reading("predictions.csv") as path:
        scored = path.read_bytes()
    pipeline = cached_fit(
        checked_fit, recipe, *_fit_inputs(data, table, blocks), fast, name, scored
    )
    loaded = StoredModel(run, name, data, table, recipe, pipeline)
    run.check_unedited(file)
    # A caller who takes the bare pipeline must get no answer for a blank that was never seen.
    pipeline["derive"].never_blank_ = [n for n in loaded.inputs if not loaded.was_ever_blank(n)]
    return loaded


def _refit(
    recipe: Recipe, data: Data, table: Table, blocks: np.ndarray, fast: bool = True
) -> Pipeline:
    # As in the run itself, since the number of threads changes the order of a sum.
    with one_thread():
        return fit_pipeline(recipe, data, table, blocks, fast)


def _fit_inputs(data: Data, table: Table, blocks: np.ndarray) -> tuple:
    """Return all that a fit reads besides its recipe."""
    names = table.features, table.categories, table.classes, table.ordered, table.groups
    return data.model_dump_json(), repr(names), table.rows, table.X, table.y, blocks


def read_data_keys(run: RunFolder) -> Data:
    """Return the config's `data`, as the run understood it."""
    with run.reading("data.json"):
        return Data.model_validate(run.data_keys())


def _check_reproduced(model: StoredModel, is_users: bool) -> None:
    """Refuse a refit whose predictions differ from those that the run stored."""
    run, name, table = model.run, model.name, model.table
    positions, stored = read_predictions(run, "predictions.csv", table, model=name, role="final")
    fresh = predict_features(model.pipeline, table.X[positions])
    old, new = (p.class_scores if table.classes else p.predicted for p in (stored, fresh))
    # A score near zero is judged against the usual size.
    usual = np.abs(old).mean() if table.classes else np.median(np.abs(old))
    if np.allclose(new, old, rtol=TOLERANCE, atol=TOLERANCE * usual):
        return
    if is_users:
        raise GeomlError("queries.other_estimator", model=name, folder=run.folder)
    recorded = run.provenance["versions"]
    versions = [
        f"{key} {now}"
        if recorded.get(key) == now
        else Message("queries.other_version", name=key, then=recorded.get(key), now=now)
        for key, now in result_versions(frozenset(model.recipe.model.packages)).items()
    ]
    raise GeomlError("queries.not_reproduced", model=name, folder=run.folder, versions=versions)
