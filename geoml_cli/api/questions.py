"""The questions that a finished run answers. Each is checked, assembled and warned of here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from geoml_cli.api import question_steps as steps
from geoml_cli.api.arguments import PathLike, as_path, check_type
from geoml_cli.api.question_steps import Cases, Place, ReadingKeys
from geoml_cli.messages import LOGGER, Message, warn
from geoml_cli.progress import SILENT, Progress
from geoml_cli.queries.verify_record import Verification
from geoml_cli.runs.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline

    from geoml_cli.queries.stored_model import StoredModel


class Questions:
    """The methods of `Run` that ask one of its models about new cases.

    Each imports queries/ only when it is called, so that commands such as `list` stay quick.
    """

    def __init__(self, stored: RunFolder, estimators: Mapping[str, Any]) -> None:
        self._stored = stored
        self._estimators = estimators
        self._fitted: dict[str, StoredModel] = {}

    def estimator(self, model: str | None = None) -> Pipeline:
        """Return a model as a fitted scikit-learn pipeline.

        Unlike `predict`, it answers for any row, however far from the cases.

        Parameters
        ----------
        model : str, optional
            The model's name. By default, the one that `predict` uses.

        Returns
        -------
        Pipeline
            It takes a DataFrame of the inputs in the training table's units, and gives the table's
            own labels or values.

        Examples
        --------
        >>> cases = pd.read_csv("data/subsidence_synthetic.csv")
        >>> run.estimator("linear").predict(cases.head(2)).shape
        (2,)
        """
        from geoml_cli.queries.stored_model import load_model

        return load_model(self._stored, model, self._estimators, fast=False).pipeline

    @steps.on_one_thread
    def predict(
        self,
        table: Cases,
        model: str | None = None,
        confidence: float = 0.9,
        nearest: int = 0,
        extrapolate: bool = False,
        *,
        local: pd.DataFrame | PathLike | None = None,
        site: str | None = None,
        fractiles: float | Sequence[float] = (),
        above: float | None = None,
        below: float | None = None,
        reading: ReadingKeys = (),
        spread: Mapping[str, Any] = {},
        draws: int = 1_000,
        profile: str | None = None,
        figure: PathLike | None = None,
        output: PathLike | IO[str] | None = None,
        as_json: bool = False,
        force: bool = False,
        progress: Progress = SILENT,
    ) -> pd.DataFrame | None:
        """Predict new rows, each with its set or interval and any caution.

        Parameters
        ----------
        table : DataFrame, path or dict
            The rows, or one case. An uncertain value is written "80+-15" or "3..5".
        model : str, optional
            The model's name. By default, the best on out-of-fold training rows.
        confidence, nearest : float, int
            The confidence of the set or interval, and the number of past cases to list.
        extrapolate : bool
            Also answer far outside the training range. An equation or formula is less sure there.
        local, site : DataFrame or path, str, optional
            Cases with outcomes from the site in question, or its name in the run's own table.
            The answers are then for that site, and `attrs["local"]` says what was learned.
        fractiles, above, below : list of float, float, float, optional
            For values: the fractiles to add, and bounds whose chance of being passed is added.
        reading : dict
            The reading keys for a file, such as {"sheet": "May"}, or "local.sheet" for `local`.
        spread, draws : dict, int
            The standard deviations of uncertain inputs, and how often they are drawn.
        profile, figure : str, path, optional
            A column of chainages or depths to draw the forecast along, and the figure's file.
        output, as_json : path or text stream, bool
            Where to write the rows piece by piece: a .csv, .json or .xlsx file, or a stream, which
            gets CSV or else JSON.
        force, progress : bool, Progress
            Whether to replace a file that geoml did not write, and where to report the work.

        Returns
        -------
        DataFrame or None
            The input's columns and index, then answers in the target's unit. None with `output`.

        Examples
        --------
        >>> answers = run.predict("data/subsidence_synthetic.csv", model="linear")
        >>> bool((answers["lower"] < answers["upper"]).all())
        True
        """
        from geoml_cli.queries.beyond_cases import extrapolating
        from geoml_cli.queries.predict import Predictor, how_to_read
        from geoml_cli.queries.profile import Profile, figure_path
        from geoml_cli.queries.reading import read_rows
        from geoml_cli.queries.sentences import what_to_test

        steps.check_numbers(nearest, draws, confidence=confidence)
        tails = steps.as_tails(fractiles, above, below)
        place, reading = steps.as_place(local, site, reading, not isinstance(table, Mapping))
        source, spread = steps.as_source(table, reading), steps.as_dict(spread, "--spread")
        figure = figure_path(profile, as_path(figure, "--figure") if figure else None)
        target = steps.checked_outputs(
            self._stored, source, output, as_json, figure, force, place.files
        )
        fitted = self._model(model, place)
        if extrapolate and fitted.recipe.model.extrapolates:
            fitted = extrapolating(fitted)
        rows = read_rows(fitted, source, spread)
        predictor = Predictor(fitted, rows, confidence, nearest, extrapolate, draws, tails)
        hints = list(how_to_read(fitted, bool(rows.spreads)))
        if isinstance(source, Mapping) and not fitted.table.classes:
            name = fitted.table.target
            hints.insert(0, Message("queries.interval_of", confidence=confidence, target=name))
        with steps.remarks_on_answers(predictor, source, model, hints):
            if profile and figure:
                steps.draw(predictor, Profile(predictor, profile).plot, figure, progress)
            if isinstance(source, Mapping) and rows.spreads:
                hints += what_to_test(predictor.answers().to_dict("records")[0])
            return steps.deliver(predictor, source, target, as_json, progress)

    @steps.on_one_thread
    def explain(
        self,
        table: Cases,
        model: str | None = None,
        *,
        reading: ReadingKeys = (),
        grade: object = None,
        nearest: int = 0,
        extrapolate: bool = False,
        figure: PathLike | None = None,
        output: PathLike | IO[str] | None = None,
        as_json: bool = False,
        force: bool = False,
        progress: Progress = SILENT,
    ) -> pd.DataFrame | None:
        """Give each feature's contribution to each row's prediction, as a Shapley value.

        Parameters
        ----------
        table, model, reading, nearest, extrapolate, output, as_json, force, progress
            As for `predict`. The values must be exact.
        grade : optional
            The class whose chance is explained. By default the most severe or, if the classes
            have no order, the predicted one.
        figure : path, optional
            An .svg, .png or .pdf file to draw the contributions in.

        Returns
        -------
        DataFrame or None
            `base` and the `shap_` columns add up to `output`. `attrs["background"]` holds the
            numbers, from 1, of the training rows behind `base`. None with `output`.

        Examples
        --------
        >>> cases = pd.read_csv("data/subsidence_synthetic.csv")
        >>> "shap_depth" in run.explain(cases.head(1), model="linear")
        True
        """
        from geoml_cli.queries.explain import Explainer
        from geoml_cli.queries.reading import read_rows

        steps.check_numbers(nearest)
        source = steps.as_source(table, reading)
        figure = as_path(figure, "--figure") if figure else None
        target = steps.checked_outputs(self._stored, source, output, as_json, figure, force)
        fitted = self._model(model)
        explainer = Explainer(fitted, read_rows(fitted, source), grade, nearest, extrapolate)
        with steps.remarks_on_answers(explainer, source, model, [explainer.method]):
            if figure:
                steps.draw(explainer, explainer.plot, figure, progress)
            if isinstance(source, Mapping):
                LOGGER.info(explainer.answers()["reason"][0])
            frame = steps.deliver(explainer, source, target, as_json, progress)
        if frame is not None:
            frame.attrs["background"] = explainer.background
        return frame

    @steps.on_one_thread
    def verify(
        self,
        table: pd.DataFrame | PathLike,
        model: str | None = None,
        *,
        local: pd.DataFrame | PathLike | None = None,
        site: str | None = None,
        reading: ReadingKeys = (),
    ) -> Verification:
        """Score a model on new cases with known outcomes, beside its scores on the test rows.

        Parameters
        ----------
        table : DataFrame or path
            The cases, with the target. Those that the model was trained on are ignored,
            and so are the local cases.
        model, local, site, reading
            As for `predict`.

        Returns
        -------
        dict
            The `checks`, and a `verdict`: "holds", "worse", "biased" or "too_few".

        Examples
        --------
        >>> cases = pd.read_csv("data/subsidence_synthetic.csv")
        >>> run.verify(cases.head(2), model="linear")["verdict"]
        'too_few'
        """
        from geoml_cli.queries.verify import verify

        place, reading = steps.as_place(local, site, reading, has_table=True)
        source, fitted = steps.as_table(table, reading), self._model(model, place)
        steps.tell_local_findings(fitted)
        verdict = verify(fitted, source)
        warn(verdict["warnings"])
        return verdict

    def _model(self, name: str | None, place: Place | None = None) -> StoredModel:
        """Return a fitted model, updated for the site if `place` names one. It is fitted once."""
        from geoml_cli.queries.local_cases import at_site
        from geoml_cli.queries.stored_model import load_model

        name = name or self._stored.metrics["default_model"]
        check_type(name, "--model", str)
        if name not in self._fitted:
            self._fitted[name] = load_model(self._stored, name, self._estimators)
        if place and (place.cases or place.name is not None):
            return at_site(self._fitted[name], place.cases, place.name)
        return self._fitted[name]
