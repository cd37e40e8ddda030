"""Finished runs: `Run`, and the commands `list`, `show` and `report`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from copy import deepcopy
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.api import arguments
from geoml_cli.api.arguments import RUNS, PathLike, as_list, as_path, check_type
from geoml_cli.api.configs import model_entries
from geoml_cli.api.design_questions import DesignQuestions
from geoml_cli.api.run_text import run_lines
from geoml_cli.errors import InputError
from geoml_cli.messages import warn
from geoml_cli.progress import SILENT, Progress
from geoml_cli.runs import read
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.read import run_folders
from geoml_cli.runs.record import MetricsRecord
from geoml_cli.runs.text import missed_gates, warnings
from geoml_cli.text import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from geoml_cli.api.pack import Packed


class Run(DesignQuestions):
    """A finished run, as `run` and `open_run` return it. It also serves as the path of its folder.

    Examples
    --------
    >>> run.metrics["rows"], (run.folder / "predictions.csv").is_file()
    (34, True)
    """

    def __init__(self, stored: RunFolder, models: Mapping[str, Any] | None = None) -> None:
        entries = model_entries(models)
        super().__init__(stored, {name: estimator for name, (estimator, _) in entries.items()})

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        from geoml_cli.report.page import run_html

        return run_html(self._stored)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def folder(self) -> Path:
        """The run folder."""
        return self._stored.folder

    @cached_property
    def metrics(self) -> MetricsRecord:
        """The content of metrics.json. Errors are in the target's unit."""
        return deepcopy(self._stored.metrics)

    @property
    def scores(self) -> pd.DataFrame:
        """The test scores, with a line for each model and a column for each metric.

        Where a metric has a 95% interval, its ends are in columns such as `rmse_low` and
        `rmse_high`. An undefined score is NaN.

        Examples
        --------
        >>> linear = run.scores.loc["linear"]
        >>> bool(linear["rmse_low"] < linear["rmse"] < linear["rmse_high"])
        True
        """
        import pandas as pd

        lines: dict[str, dict[str, Any]] = {}
        for name, model in self.metrics["models"].items():
            line = lines[name] = {}
            for metric, score in model["test"].items():
                if metric != "per_class":
                    line[metric] = score
                if metric in model["intervals"]:
                    ends = model["intervals"][metric] or (None, None)
                    line[f"{metric}_low"], line[f"{metric}_high"] = ends
        return pd.DataFrame.from_dict(lines, orient="index", dtype=float).rename_axis("model")

    @property
    def pairs(self) -> pd.DataFrame:
        """The paired comparison of every two models, on the same test rows.

        `difference` is the better model's `metric` minus the worse one's, and `low` and `high`
        are the ends of its 95% interval. `p_value` is adjusted for comparing every pair.

        Examples
        --------
        >>> list(run.pairs.columns[:4])
        ['better', 'worse', 'metric', 'difference']
        """
        import pandas as pd

        comparison, rows = self.metrics["comparison"], []
        for pair in comparison["pairs"]:
            low, high = pair["interval"] or (None, None)
            rows.append({**pair, "metric": comparison["metric"], "low": low, "high": high})
        columns = ["better", "worse", "metric", "difference", "low", "high", "p_value"]
        frame = pd.DataFrame(rows, columns=[*columns, "within_noise"])
        return frame.astype({"low": float, "high": float})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """predictions.csv: a row for each model, repeat and row of the table."""
        from geoml_cli.fitting.pipeline import typed_labels

        classes = self._stored.data["classes"] or []
        outcomes = ["actual", "predicted"] if classes else []
        frame = self._stored.frame("predictions.csv", text=["model", "role", *outcomes])
        labels = dict(zip(classes, typed_labels(classes), strict=True))
        return frame.assign(**{name: frame[name].map(labels) for name in outcomes})

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the scores. Each text also has a `code`."""
        return warnings(self._stored)

    @property
    def missed_gates(self) -> list[str]:
        """A sentence for each gate under `require` that the run missed."""
        return missed_gates(self._stored.metrics)

    def summary(self, details: bool = False) -> str:
        """Return the results as the text that `geoml run` prints.

        Parameters
        ----------
        details : bool
            Add all that `geoml show` adds: every metric, the constants, the classes and the sites.

        Returns
        -------
        str
            Plain text with aligned tables. The run's `warnings` are not part of it.

        Examples
        --------
        >>> "linear" in run.summary()
        True
        """
        return "\n".join(map(printable, run_lines(self._stored, details)))

    def report(
        self,
        formats: Collection[str] = (),
        *,
        language: str | None = None,
        labels: Mapping[Any, str] | None = None,
        metrics: Collection[str] = (),
        digits: int | None = None,
        figures: Collection[str] = (),
        widths: Collection[float] = (),
        font: str | None = None,
        editable_text: bool = False,
        separate_panels: bool = False,
        jobs: int | None = None,
    ) -> Path:
        """Build the figures, tables and report.html in the run folder.

        A file that you have added or edited there is kept, with a warning.

        Parameters
        ----------
        formats : list of str
            Formats of the figures besides SVG: "png", "pdf" or "tiff".
        language : str, optional
            "en" or "zh". Default: the config's.
        labels : dict, optional
            What to print for columns, grades and models. They add to the config's.
        metrics : list of str
            The metrics of the main table and figure.
        digits : int, optional
            Significant digits in tables and figures.
        figures : list of str
            The figures to draw, such as "confusion_test", "usual" or "all". Default: the config's.
        widths : list of float
            Column widths that the figures may have, in millimetres. Default: the config's.
        font : str, optional
            An installed font for the figures.
        editable_text : bool
            Keep text in SVG files as text.
        separate_panels : bool
            Write each panel as a figure of its own.
        jobs : int, optional
            Cores to use. Default: all.

        Returns
        -------
        Path
            The file report.html.

        Examples
        --------
        >>> run.report(jobs=1).name
        'report.html'
        """
        from geoml_cli.config.output_schema import NARROWEST, WIDEST
        from geoml_cli.report.build import PAGE, build_report

        formats, widths = arguments.figure_formats(formats), as_list(widths)
        for width in widths:
            check_type(width, "--width", Real)
            if not NARROWEST <= float(width) <= WIDEST:
                raise InputError("report.bad_width", width=width, low=NARROWEST, high=WIDEST)
        given = arguments.wording(language, labels, metrics, digits) | {
            "figures": list(map(str, as_list(figures))),
            "widths": [float(width) for width in widths],
            "font": font and str(font),
            "editable_text": editable_text,
            "separate_panels": separate_panels,
        }
        changes = {key: value for key, value in given.items() if value}
        self._stored.check_unedited()
        warn(build_report(self._stored, arguments.workers_for(jobs).jobs, formats, changes))
        return self.folder / PAGE

    def pack(
        self,
        output: PathLike,
        *,
        report: bool = True,
        jobs: int | None = None,
        force: bool = False,
        progress: Progress = SILENT,
    ) -> Packed:
        """Write a copy for a reviewer, with a README, pinned requirements and no local paths.

        The study is run again from only the rows and columns that it used, so this takes as long
        as the run did. If the results have changed, as after an upgrade, there is a warning.

        Parameters
        ----------
        output : str or Path
            The file to write, whose name ends in .zip.
        report : bool
            Include the figures and report.html.
        jobs : int, optional
            Cores to use. Default: all.
        force : bool
            Replace that file even if geoml did not write it.
        progress : geoml_cli.progress.Progress, optional
            Is told of each stage of the work.

        Returns
        -------
        dict
            The `output`, the `columns` that it holds, and whether its results `agree` with these.

        Examples
        --------
        >>> run.pack("study.zip", report=False, jobs=1)["agree"]
        True
        """
        from geoml_cli.api.pack import pack

        path, workers = as_path(output, "--output"), arguments.workers_for(jobs)
        return pack(self._stored, self._estimators, path, report, workers, force, progress)

    def figure(
        self, name: str, *, language: str | None = None, labels: Mapping[Any, str] | None = None
    ) -> Figure:
        """Draw one of the report's figures, without writing any file.

        Parameters
        ----------
        name : str
            The stem of its file, such as "predicted", or of one panel, such as "predicted_linear".
        language : str, optional
            "en" or "zh". Default: the config's.
        labels : dict, optional
            What to print for columns, grades and models. They add to the config's.

        Returns
        -------
        matplotlib.figure.Figure
            It has its printed size, and its `axes` are the panels.

        Examples
        --------
        >>> run.figure("predicted_linear").axes[0].get_title("left")
        'linear, test rows'
        """
        from geoml_cli.report.build import report_figure

        self._stored.check_unedited()
        return report_figure(self._stored, str(name), arguments.wording(language, labels))


def open_run(
    reference: PathLike = "latest", *, out: PathLike = RUNS, models: Mapping[str, Any] | None = None
) -> Run:
    """Open a stored run.

    Parameters
    ----------
    reference : str or Path
        The run's folder, a unique prefix of its name, "latest" or "previous".
    out : str or Path
        The folder that holds the runs.
    models : dict, optional
        A run stores no objects. To predict with an estimator that was passed to `run`, pass it
        again, unfitted, under the same name.

    Returns
    -------
    Run

    Examples
    --------
    >>> geoml.open_run(run.folder).metrics == run.metrics
    True
    """
    return Run(open_stored(reference, out), models)


def open_stored(reference: PathLike, out: PathLike, allow_edits: bool = False) -> RunFolder:
    """Find and check the folder of a run."""
    return read.open_run(
        arguments.as_reference(reference, "reference"), as_path(out, "--out"), allow_edits
    )


def list_runs(out: PathLike = RUNS) -> list[dict[str, Any]]:
    """List the runs in a folder, oldest first.

    Parameters
    ----------
    out : str or Path
        The folder that holds the runs.

    Returns
    -------
    list of dict
        Each run's folder under `run`, its `metrics`, and the values that a sweep gave it under
        `swept`. A run that cannot be read gives a warning, and its `metrics` are None.

    Examples
    --------
    >>> geoml.list_runs()[0]["run"] == run.folder
    True
    """
    found: list[dict[str, Any]] = []
    for folder in run_folders(as_path(out, "--out")):
        try:
            stored = open_folder(folder)
            metrics = stored.metrics
            stored.check_unedited("metrics.json")
            found.append({"run": folder, "metrics": metrics, "swept": stored.swept})
        except InputError as error:
            warn([error.message])
            found.append({"run": folder, "metrics": None, "swept": {}})
    return found
