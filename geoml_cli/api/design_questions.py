"""The questions that lead from a finished run to a design: `solve`, `chart` and `export`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from geoml_cli.api import arguments
from geoml_cli.api import question_steps as steps
from geoml_cli.api.arguments import PathLike, as_list, as_path
from geoml_cli.api.configs import plain
from geoml_cli.api.question_steps import Ends, Place, ReadingKeys
from geoml_cli.api.questions import Questions
from geoml_cli.errors import InputError
from geoml_cli.messages import LOGGER, Message, speaking, warn
from geoml_cli.progress import SILENT, Progress
from geoml_cli.runs.design_record import Design
from geoml_cli.runs.text import SYNTHETIC, serious_findings

if TYPE_CHECKING:
    import pandas as pd

    from geoml_cli.config.output_schema import SavedDesign
    from geoml_cli.queries.stored_model import StoredModel


class DesignQuestions(Questions):
    """The methods of `Run` that find, draw or export a design."""

    @steps.on_one_thread
    def solve(
        self,
        vary: str | Sequence[str] | Mapping[str, Ends | None] = (),
        *,
        design: str | None = None,
        maximize: str | None = None,
        minimize: str | None = None,
        values: Mapping[str, Any] = {},
        table: pd.DataFrame | PathLike | None = None,
        risk: float | None = None,
        grade: object = None,
        at_most: float | None = None,
        at_least: float | None = None,
        confidence: float | None = None,
        spread: Mapping[str, Any] = {},
        draws: int | None = None,
        model: str | None = None,
        nearest: int | None = None,
        extrapolate: bool = False,
        local: pd.DataFrame | PathLike | None = None,
        site: str | None = None,
        reading: ReadingKeys = (),
        output: PathLike | None = None,
        force: bool = False,
        stream: IO[str] | None = None,
        as_json: bool = False,
        progress: Progress = SILENT,
    ) -> Design | list[Design]:
        """Find the best design that meets a requirement and lies among the cases.

        Parameters
        ----------
        vary : str, list or dict
            The inputs to change. A dict gives each its (low, high).
        design : str, optional
            The name of a question under the config's `designs`, to ask in place of a new one.
        extrapolate : bool
            Let an equation or a formula design beyond the cases, with a wider margin.
        maximize, minimize : str
            The objective, which is an input or a formula of inputs. Give one of the two.
        values, table : dict, DataFrame or path
            The other inputs. Each row of a `table` gets its own design.
        risk, grade : optional
            The chance allowed of breaking a bound, or (0.1) of a grade (the worst) or worse.
        at_most, at_least, confidence : float
            Bounds in the target's unit. Without `risk`, the whole interval (0.9) must meet them.
        spread, draws, model, nearest, local, site, reading, force, progress
            As for `predict`, but the 3 nearest cases are listed by default.
        output : path, optional
            A calculation note (.html) to write. With `table`, also a .csv or .xlsx file.
        stream, as_json : text stream, bool
            Where to write what `geoml solve` prints as well, and whether as JSON.

        Returns
        -------
        dict or list of dict
            The design, or one for each row of `table`. If `found` is False, `reason` says why.

        Examples
        --------
        >>> case = pd.read_csv("data/subsidence_synthetic.csv").head(1)
        >>> asked = {"maximize": "seam_thickness", "at_most": 1.0, "model": "linear"}
        >>> [design["found"] for design in run.solve("seam_thickness", table=case, **asked)]
        [True]
        """
        from geoml_cli.queries.design_question import Question
        from geoml_cli.queries.designs import Request
        from geoml_cli.queries.local_findings import against_design
        from geoml_cli.queries.predict import design_warnings

        numbers = {"risk": risk, "at_most": at_most, "at_least": at_least, "confidence": confidence}
        numbers |= {"nearest": nearest, "draws": draws}
        given: dict[str, Any] = {name: x for name, x in numbers.items() if x is not None}
        steps.check_numbers(**given)
        if design is not None and (given or reading):
            raise InputError("designs.with_question")
        values, spread = steps.as_dict(values, "--value"), steps.as_dict(spread, "--spread")
        place, reading = steps.as_place(local, site, reading, table is not None)
        if table is None and reading:
            raise InputError("queries.set_with_values")
        source = None if table is None else steps.as_table(table, reading)
        question = Question(
            vary=steps.as_ranges(vary),
            maximize=maximize,
            minimize=minimize,
            grade=grade,
            extrapolate=extrapolate,
            **given,
        )
        request = Request(question, values, source, spread)
        if design is not None:
            request, place, model = steps.saved_question(
                self._stored, design, request, place, model
            )
        path = steps.checked_design_file(self._stored, output, source, place, force)
        problem, fixed = request.pose(self._model(model, place))
        about_model = design_warnings(problem.model, request.question.confidence)
        about_site = against_design(problem.model, problem.grades, problem.risk)
        warnings = list(dict.fromkeys([*about_model, *about_site, *fixed.rows.notes]))
        found = request.designs(
            problem,
            fixed,
            lambda name: self._model(name, place),
            SILENT if source is None else progress,
        )
        # A table that goes to a file is not printed as well, unless JSON is asked for.
        stream = None if path and source and not as_json else stream
        with steps.remarks_on(problem.model, model, warnings, is_one_case=source is None):
            designs = steps.deliver_designs(
                problem, fixed, found, source, stream, as_json, progress
            )
        if path:
            from geoml_cli.queries.note.files import write_design_file
            from geoml_cli.queries.note.solution import Solution

            general = self._model(model)
            solution = Solution(request, problem, fixed, designs, warnings, general, *place)
            write_design_file(solution, path)
            LOGGER.info(Message("note.written", path=path))
        return designs[0] if source is None else designs

    @steps.on_one_thread
    def chart(
        self,
        x: str,
        y: str | None = None,
        *,
        levels: float | Sequence[float] = (),
        risk: float | None = None,
        grade: object = None,
        model: str | None = None,
        hold: Mapping[str, Any] = {},
        local: pd.DataFrame | PathLike | None = None,
        site: str | None = None,
        reading: ReadingKeys = (),
        log_x: bool | None = None,
        log_y: bool | None = None,
        x_range: tuple[float, float] | None = None,
        y_range: tuple[float, float] | None = None,
        formats: Collection[str] = (),
        output: PathLike | None = None,
        force: bool = False,
    ) -> Path:
        """Draw a design chart: a model's answers over one or two features, with the others held.

        Parameters
        ----------
        x, y : str
            The features on the axes. Without `y`, that axis shows the prediction.
        levels, grade : list of float, optional
            The contours: values of the target, or chances of `grade` (the worst) or worse.
        risk : float, optional
            For values: the chance of passing each one-sided bound. By default, 0.05.
        hold : dict
            The values of other features. By default, their training median or commonest category.
        log_x, log_y, x_range, y_range : bool, (low, high)
            Whether an axis is logarithmic, and its ends. By default, both suit the cases.
        formats : list of str
            Formats besides SVG: "png", "pdf" or "tiff".
        output : path, optional
            The folder to write. By default, chart_<x>_<y>.
        model, local, site, reading, force
            As for `predict`.

        Returns
        -------
        Path
            The folder, which holds chart.svg, grid.csv and boundaries.csv.

        Examples
        --------
        >>> run.chart("depth", model="linear").name
        'chart_depth'
        """
        from geoml_cli.queries.charts import checked_chart, write_chart

        run, formats = self._stored, arguments.figure_formats(formats)
        folder = as_path(output, "--output") if output else None
        place = steps.as_place_alone(local, site, reading)
        axes = {"x": x, "y": y, "log_x": log_x, "log_y": log_y}
        ends = {"x_range": x_range, "y_range": y_range}
        contours = {"levels": as_list(levels), "risk": risk, "grade": grade}
        wanted = checked_chart(
            run, plain({**axes, **ends, **contours, "model": model, "hold": hold})
        )
        warn([SYNTHETIC] if run.metrics["synthetic"] else [])
        warn(serious_findings(run.data))

        def load(name: str | None) -> StoredModel:
            steps.tell_local_findings(fitted := self._model(name, place))
            return fitted

        folder, remarks = write_chart(run, wanted, load, folder, formats, force)
        warn(remarks)
        return folder

    @steps.on_one_thread
    def export(
        self,
        output: PathLike,
        model: str | None = None,
        confidence: float = 0.9,
        force: bool = False,
        *,
        local: pd.DataFrame | PathLike | None = None,
        site: str | None = None,
        fractiles: float | Sequence[float] = (),
        above: float | None = None,
        below: float | None = None,
        reading: ReadingKeys = (),
    ) -> Path:
        """Write a model that is an equation as a workbook with live formulas.

        Parameters
        ----------
        output : path
            The .xlsx file to write.
        model, confidence, force, local, site, fractiles, above, below, reading
            As for `predict`.

        Returns
        -------
        Path
            The workbook, which is in the run's language.

        Examples
        --------
        >>> run.export("calculator.xlsx", model="linear").name
        'calculator.xlsx'
        """
        from geoml_cli.queries.designs import local_table
        from geoml_cli.queries.export.workbook import check_workbook, write_workbook

        steps.check_numbers(confidence=confidence)
        path, tails = as_path(output, "--output"), steps.as_tails(fractiles, above, below)
        place = steps.as_place_alone(local, site, reading)
        check_workbook(self._stored, model, path, force, place.files)
        fitted = self._model(model, place)
        steps.tell_local_findings(fitted)

        def model_for(saved: SavedDesign) -> StoredModel:
            own = Place(local_table(self._stored, saved), saved.site)
            return fitted if fitted.local else self._model(model, own)

        with speaking(self._stored.language):
            warnings = write_workbook(fitted, path, confidence, tails, model_for)
        warn(warnings)
        return path
